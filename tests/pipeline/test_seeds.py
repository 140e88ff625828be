import json
from dataclasses import replace

from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.seeds import suggest_seeds
from aspectra.records import Guidance


def test_suggested_seeds_are_an_aspects_own_words_and_no_general_opinions(demo_model):
    suggested = suggest_seeds(FittedModel.load(demo_model))
    assert suggested.keys() == {"food", "service", "price", "ambience"}
    assert {"waiter", "staff"} <= set(suggested["service"]) and "music" in suggested["ambience"]
    words = [word for some in suggested.values() for phrase in some for word in phrase.split()]
    assert len(words) == len(set(words))
    assert not {"food", "service", "prices", "good", "great", "lovely", "bad"} & set(words)


def test_what_the_user_has_ruled_on_is_not_suggested_again(demo_model):
    guidance = Guidance({"service": ["Waiters"]}, excluded={"service": ["staff"]})
    suggested = suggest_seeds(replace(FittedModel.load(demo_model), guidance=guidance))["service"]
    assert "waitress" in suggested and not {"waiter", "staff"} & set(suggested)


def test_topics_shows_them(run, demo_model):
    aspects = json.loads(run("topics", demo_model, "--json").out)["aspects"]
    assert all(bool(aspect["suggested_seeds"]) != aspect["discovered"] for aspect in aspects)
    assert "waiter" in run("topics", demo_model).out.partition("Seed words to consider")[2]
