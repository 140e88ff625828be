"""What the segment model learns from each kind of guidance."""

from functools import cache
from itertools import product

import numpy as np
import pytest

from aspectra import Annotation, Guidance, Span, read_annotations, read_aspects, read_reviews
from aspectra.pipeline.fit import fit
from aspectra.pipeline.model import FittedModel
from aspectra.settings import Settings
from tests.models.lda import planted
from tests.models.lda.planted import NAMED, SEEDS, WORDS

# No seed is among these words.
SENTENCES = {subject: "The " + " ".join(words[3:7]) + "." for subject, words in WORDS.items()}


def fitted(annotations=(), guidance=None, **options):
    settings = Settings(text=planted.TEXT, **options)
    return fit(planted.reviews(), annotations, guidance or Guidance(), settings, threads=1)


@cache
def annotated():
    return fitted(planted.annotations(20))


def aspects(model, text):
    return [span.aspect for span in model.extract([text])[0]]


def found(model):
    """The aspect that a sentence on each subject gets."""
    return {subject: "+".join(aspects(model, text)) for subject, text in SENTENCES.items()}


@pytest.mark.parametrize("make", [annotated, lambda: fitted(guidance=SEEDS)], ids=["annotations", "seeds"])
def test_named_aspects_are_recovered_and_the_unnamed_one_is_discovered(make):
    model = make()
    given = found(model)
    assert [given[name] for name in NAMED] == NAMED
    assert given["parking"] in [aspect.name for aspect in model.aspects if aspect.discovered]
    assert set(given["parking"].split()) <= {*WORDS["parking"], "and"}


def test_names_alone_are_enough():
    given = found(fitted(guidance=Guidance({"pizza": [], "bill": [], "waiter": []})))
    assert [given[name] for name in NAMED] == ["pizza", "bill", "waiter"]


def test_without_guidance_each_subject_is_discovered_and_named_by_its_words():
    names = found(fitted())
    # No dish stands out, so the common subject that they all belong to is the name.
    assert names.pop("food") == "food"
    for subject, name in names.items():
        assert name and set(name.split()) <= {*WORDS[subject], "and"}


def test_each_half_of_a_short_review_keeps_its_own_aspect(demo_model):
    others = {"the waiter was rude": "service", "too expensive": "price", "lovely decor": "ambience"}
    pairs = [
        (f"{food} {joint} {other}.", ["food", others[other]])
        for food, joint, other in product(("nice food", "excellent food"), ("but", "although"), others)
    ]
    model = FittedModel.load(demo_model)
    assert [(text, aspects(model, text)) for text, _ in pairs] == pairs


def test_a_small_corpus_keeps_its_unnamed_subjects_apart(demo_model):
    model = FittedModel.load(demo_model)
    texts = [
        "We found no parking in the garage.",
        "I made a reservation online.",
        "The delivery driver was late.",
    ]
    spans = [one[0] for one in model.extract(texts)]
    assert all(span.discovered for span in spans)
    assert spans[0].aspect != spans[1].aspect != spans[2].aspect


@pytest.mark.parametrize("joint", [" but the ", " and the ", ", "])
def test_a_sentence_is_cut_where_its_subject_changes(joint):
    changing, steady = (f"The pizza sauce cheese{joint}{end}." for end in ("waiter host staff", "soup bread"))
    first, second = annotated().extract([changing])[0]
    assert (first.aspect, second.aspect) == ("food", "service")
    assert first.text.rstrip(",") == "The pizza sauce cheese"
    assert set(aspects(annotated(), steady)) == {"food"}


def test_a_long_run_without_punctuation_is_cut_too():
    text = " ".join(WORDS["food"] + WORDS["price"])
    assert list(dict.fromkeys(aspects(annotated(), text))) == ["food", "price"]


def test_explanations_name_the_deciding_words():
    (spans,) = annotated().extract(["We had the Pizza and soup. Then came a waiter."], explain=True)
    assert {word for span in spans[:-1] for word in span.explanation["aspect"]} == {"Pizza", "soup"}
    assert spans[-1].explanation["aspect"] == ["waiter"]


def test_the_order_of_aspects_and_seeds_does_not_matter():
    backward = Guidance({name: seeds[::-1] for name, seeds in reversed(SEEDS.aspects.items())})
    one, other = (fitted(guidance=guidance, n_topics=6, iterations=4) for guidance in (SEEDS, backward))
    assert one.to_bytes() == other.to_bytes()


def test_a_must_link_carries_a_word_into_an_aspect():
    assert aspects(annotated(), "valet") != ["service"]
    linked = Guidance(must_link=[["valet", "waiter", "staff", "manager", "host"]])
    assert aspects(fitted(planted.annotations(20), linked, n_topics=8), "valet") == ["service"]


def test_the_estimate_is_high_for_true_labels_and_near_chance_for_random_ones():
    assert annotated().model.estimate["micro"] > 90

    # Each review has words of its own, so a model that had seen its labels would know them.
    rng, noise = np.random.default_rng(0), []
    for number in range(90):
        text = " ".join([f"w{number}x", f"w{number}y", f"w{number}z"] * 2)
        noise.append(Annotation(str(number), text, [Span(0, len(text), str(rng.choice(NAMED)))]))
    model = fit([], noise, settings=Settings(text=planted.TEXT, n_topics=6), threads=1)
    remembered = [aspects(model, one.text) == [one.spans[0].aspect] for one in noise]
    assert np.mean(remembered) > 0.9
    assert model.model.estimate["micro"] < 50


def test_the_encoder_labels_words_that_the_corpus_lacks(minilm):
    model = fit(
        planted.reviews(30),
        planted.annotations(9),
        settings=Settings(text=planted.TEXT, n_topics=6, encoder="minilm"),
        threads=1,
    )
    # "Street" only makes the review usable; the first sentence has no known word.
    texts = ["Lasagna with mozzarella tomatoes. Street.", "Unfriendly impolite waitress employees. Street."]
    spans = model.extract(texts)
    assert [one[0].aspect for one in spans] == ["food", "service"]
    assert FittedModel.from_bytes(model.to_bytes()).extract(texts[:1]) == spans[:1]


def test_the_papers_example_comes_out_right(data_dir):
    task = data_dir / "tasks" / "restaurants"
    annotations, seeds = read_annotations(task / "pool.jsonl")[:20], read_aspects(task / "aspects.toml")
    model = fit(read_reviews(task / "reviews.jsonl"), annotations, seeds)
    text = (
        "The sushi is very good and it's not expensive at all. You have to try their special rolls. "
        "The place is not fancy at all but staffs are friendly."
    )
    assert aspects(model, text) == ["food", "price", "food", "atmosphere", "service"]
