import re
from dataclasses import replace

import pytest

from aspectra import Guidance, TextOptions
from aspectra.pipeline.editing import drop
from aspectra.pipeline.model import FittedModel
from aspectra.records import Review
from tests.fits import texts
from tests.models.themes.planted import (
    COMPLAINTS,
    GENERAL,
    NEW,
    REMARKS,
    fitted,
    model,
    reviews,
    span,
    theme_of,
)

SEEDS = Guidance({"crashes": ["crash", "app"], "cost": ["expensive", "subscription"]})


def test_each_planted_remark_has_one_theme_of_its_own():
    found = {kind: {span(model(), text).theme for text in wordings} for kind, wordings in REMARKS.items()}
    assert None not in set.union(*found.values())
    assert len(set.union(*found.values())) == sum(map(len, found.values())), "no theme mixes two remarks"
    assert all(len(themes) == 1 for themes in found.values())


def test_names_are_phrases_from_the_reviews_that_say_what_is_wrong():
    telling = {
        "crash": "crash",
        "login": "login",
        "battery": "drain",
        "price": "expensive|overpriced",
        "support": "rude",
    }
    written = " ".join(review.text.lower() for review in reviews())
    for kind, word in telling.items():
        name = theme_of(model(), kind).lower()
        assert re.search(word, name) and " " in name and name in written


def test_a_complaint_takes_no_praise():
    kinds = {theme.name: theme.kind for theme in model().theme_list}
    assert kinds[theme_of(model(), "price")] == "complaint"
    assert span(model(), "The subscription is not expensive at all").theme != theme_of(model(), "price")


def test_a_subject_that_is_both_blamed_and_praised_makes_two_themes():
    endings = ["indoors", "downtown", "upstairs", "outside", "underground"]
    sides = {side: [f"{side} reception {end}" for end in endings] for side in ("Poor", "Great")}
    both = fitted(reviews(REMARKS | sides))
    assert [span(both, f"{side} reception").theme for side in sides] == ["poor reception", "great reception"]


def test_a_complaint_that_fits_no_theme_has_none_and_is_counted():
    odd = ["The zebra icon is ugly", "A stupid penguin mascot", "Horrible trumpet jingle", "Dull origami"]
    mixed = fitted([*reviews(size=396), *(Review(text, text) for text in odd)], text=TextOptions(min_df=1))
    assert [(span(mixed, text).sentiment, span(mixed, text).theme) for text in odd] == [
        ("negative", None)
    ] * 4
    left = [
        any(s.sentiment == "negative" and not s.theme for s in one)
        for one in mixed.extract(reviews(size=396))
    ]
    assert mixed.describe()["unthemed_complaint_share"] == pytest.approx((sum(left) + 4) / 400)


def test_grain_sets_how_many_there_are():
    source = [Review(str(number), text) for number, text in enumerate(texts())]
    none, coarse, fine = (len(fitted(source, grain=grain).theme_names) for grain in (0, 0.3, 1))
    assert none == 0 < coarse < fine


def test_general_opinion_stays_out_of_specific_aspects_and_comes_last():
    seeded = fitted(guidance=SEEDS)
    assert {(span(seeded, t).aspect, span(seeded, t).theme) for t in GENERAL} == {
        ("general", "general opinion")
    }
    assert span(seeded, "This app crashes on startup").aspect == "crashes"
    assert seeded.describe()["themes"][-1]["name"] == "general opinion"


def test_a_clear_complaint_with_no_aspect_is_still_shown():
    seeded = fitted(guidance=Guidance({"app crashes": ["crash"], "cost": ["expensive", "subscription"]}))
    assert all(one for one in seeded.extract([text for texts in COMPLAINTS.values() for text in texts]))
    assert span(seeded, "Good app").aspect == "general"

    seeded = fitted(guidance=SEEDS)
    seeded.model.config = replace(seeded.model.config, least_discovered=2)  # so that no topic takes it
    stray = span(seeded, "There are too many ads")
    assert (stray.aspect, stray.discovered, stray.sentiment) == ("other complaints", True, "negative")
    assert drop(seeded, "other complaints").extract(["There are too many ads"]) == [[]]


def test_general_opinion_goes_to_the_users_catch_all():
    own = fitted(guidance=Guidance({**SEEDS.aspects, "Overall": ["recommend"]}))
    assert {span(own, text).aspect for text in GENERAL} == {"Overall"}
    assert "general" not in [aspect.name for aspect in own.aspects]


def test_with_no_guidance_complaints_make_aspects_and_none_swallows_the_corpus():
    aspects = model().describe()["aspects"]
    assert len(aspects) >= 5 and max(aspect["share"] for aspect in aspects) < 0.35
    assert all(model().extract(reviews()))
    assert "battery" in span(model(), COMPLAINTS["battery"][0]).aspect
    owners = {theme.name: theme.aspect for theme in model().theme_list}
    assert all(s.aspect == owners[s.theme] for one in model().extract(reviews()) for s in one if s.theme)


def test_a_review_gets_the_same_themes_alone_in_a_batch_and_from_a_saved_model(demo_model):
    saved, some = FittedModel.load(demo_model), texts()[:60]
    together = saved.extract(some)
    assert sum(bool(s.theme) for one in together for s in one) > 30
    assert [saved.extract([text])[0] for text in some] == together
    again = FittedModel.from_bytes(model().to_bytes())
    assert again.extract(reviews(seed=1)) == model().extract(reviews(seed=1))


@pytest.mark.usefixtures("small_blocks")
def test_one_seed_gives_one_model_on_any_threads():
    one = fitted(threads=1)
    assert one.theme_names and fitted(threads=3).to_bytes() == one.to_bytes()


@pytest.mark.parametrize("guidance", [None, SEEDS], ids=["no guidance", "seeds"])
def test_an_update_keeps_the_old_themes_and_adds_new_ones(guidance):
    old = fitted(guidance=guidance)
    new = fitted(reviews(REMARKS | NEW, seed=1), guidance, previous=old)
    assert set(old.theme_names) < set(new.theme_names)
    themed = [text for wordings in REMARKS.values() for text in wordings if span(old, text).theme]
    assert len(themed) > 2 * len(REMARKS)
    assert [span(new, text).theme for text in themed] == [span(old, text).theme for text in themed]
    assert theme_of(new, "sync") in set(new.theme_names) - set(old.theme_names)


@pytest.mark.parametrize(
    "remarks",
    [
        [
            ["物流太慢了", "物流太慢，等了很久"],
            ["电池不耐用", "电池不耐用，掉电快"],
            ["屏幕很清晰", "屏幕清晰漂亮"],
        ],
        [
            ["Доставка очень медленная", "Медленная доставка курьером"],
            ["Батарея быстро садится", "Батарея садится за час"],
            ["Яркий экран", "Экран яркий и чёткий"],
        ],
    ],
    ids=["zh", "ru"],
)
def test_any_script(remarks):
    found = fitted(reviews(dict(zip("abc", remarks, strict=True)), size=200))
    names = [span(found, wordings[0]).theme for wordings in remarks]
    assert len(set(names) - {None}) == 3
    assert all(name.lower() in " ".join(said).lower() for name, said in zip(names, remarks, strict=True))


def test_the_model_file_holds_no_wording_of_one_review_however_often_it_is_posted():
    secret = Review("x", "Doctor Quill misdiagnosed my psoriasis")
    data = fitted([*reviews(), *[secret] * 12], text=TextOptions(phrases=False)).to_bytes()
    held = data.lower()
    assert theme_of(model(), "ads").encode() in held
    assert b"misdiagnosed my" not in held and b"quill misdiagnosed" not in held


def test_a_typical_quote_is_nearer_to_its_theme():
    quotes = ["It drains my battery", "Battery aside, the beautiful design and playlists"]
    typical, passing = model().typicality(quotes, [theme_of(model(), "battery")] * 2)
    assert typical > 0.8 > passing


def test_an_encoder_finds_a_theme_in_other_words(minilm):
    encoded = fitted(reviews(size=160), encoder="minilm")
    assert span(encoded, "The battery dies").theme == theme_of(encoded, "battery") is not None
    some = reviews(size=12, seed=2)
    assert [encoded.extract([one])[0] for one in some] == encoded.extract(some)
    assert FittedModel.from_bytes(encoded.to_bytes()).extract(some) == encoded.extract(some)


PARKING = [
    "There was nowhere to park", "Parking is a nightmare", "The parking lot was full",
    "No parking nearby at all", "We could not find a parking space", "The parking garage is awful",
    "Impossible to park here", "Terrible parking",
]  # fmt: skip


def test_one_problem_in_many_wordings_is_one_theme():
    found = fitted(reviews(REMARKS | {"parking": PARKING}))
    [(aspect, theme)] = {(span(found, text).aspect, span(found, text).theme) for text in PARKING}
    assert "park" in aspect and "park" in theme


def test_a_few_seeded_aspects_do_not_take_the_rest_of_the_corpus():
    seeded = fitted(guidance=SEEDS)
    others = [text for kind in ("ads", "login", "support", "playlists") for text in REMARKS[kind]]
    assert not {span(seeded, text).aspect for text in others} & {*SEEDS.aspects}


def test_remarks_that_name_nothing_make_no_problem_though_they_are_many():
    empty = [
        f"I {verb} think that {end}"
        for verb in ("don't", "would not")
        for end in ("it is", "they will get there")
    ]
    found = fitted(reviews(REMARKS | {"empty": [f"{text}, it is bad" for text in empty]}))
    assert not any("think" in aspect.name for aspect in found.aspects)


def test_the_verb_of_using_the_whole_is_no_problem_but_a_fault_that_recurs_is():
    verdicts = [
        f"I {will} shop {where}" for will in ("will not", "would never") for where in ("here", "elsewhere")
    ]
    found = fitted(
        reviews(REMARKS | {"verdict": verdicts, "sync": ["The sync failed again", "It failed again"]})
    )
    assert {span(found, text).aspect for text in verdicts} == {"general"}
    assert "fail" in span(found, "It failed again").aspect


def test_copies_of_one_text_are_named_by_a_word_of_their_own():
    said = ["N/A", "No comment", "The nurse was kind", "The wait was too long"] * 5
    found = fitted([Review(str(number), text) for number, text in enumerate(said)])
    assert [span(found, text).aspect in text.split() for text in said[2:4]] == [True, True]


def test_a_problem_that_is_told_in_many_small_words_is_found():
    text = "I did not get what I had been told that I would get with the voucher, so that was bad"
    assert "voucher" in span(fitted(reviews(REMARKS | {"voucher": [text]})), text).aspect


def test_a_word_that_the_fit_never_saw_is_read_by_its_meaning():
    assert "costly" not in model().vocabulary.forms and "commercials" not in model().vocabulary.forms
    assert span(model(), "Far too costly").theme == theme_of(model(), "price")
    assert span(model(), "Too many commercials").theme == theme_of(model(), "ads")


def test_a_description_guides_an_aspect_whose_name_says_nothing():
    lines = {
        "A1": "It costs too much",
        "B2": "The helpdesk treats people rudely",
        "C3": "I am unable to sign in",
    }
    described = fitted(guidance=Guidance(descriptions=lines))
    assert [span(described, REMARKS[kind][0]).aspect for kind in ("price", "support", "login")] == [*lines]


def test_most_complaints_of_each_problem_have_a_theme(demo_model):
    spans = [
        s for one in FittedModel.load(demo_model).extract(texts()) for s in one if s.sentiment == "negative"
    ]
    for aspect in ("food", "service", "price"):
        own = [bool(s.theme) for s in spans if s.aspect == aspect]
        assert sum(own) >= 0.7 * len(own) > 0


@pytest.mark.parametrize("text", ["Never again!", "Please help", "I will not return.", "Acme is the worst"])
def test_a_bare_verdict_a_plea_or_the_brand_is_no_problem(text):
    branded = [replace(review, text=f"{review.text} Shame on Acme.") for review in reviews()]
    assert span(fitted(branded), text).aspect == "general"


def test_requests_have_themes_of_their_own():
    asked = {
        "dark": ["Please add a dark mode", "Please add dark mode for night", "Could you add a dark mode"]
    }
    found = fitted(reviews(REMARKS | asked))
    theme = next(theme for theme in found.theme_list if theme.name == span(found, asked["dark"][0]).theme)
    assert theme.kind == "request" and "dark mode" in theme.name
