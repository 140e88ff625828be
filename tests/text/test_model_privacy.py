"""A model file is handed on, so it holds nothing that one person alone wrote."""

import re

import pytest

from aspectra import Annotation, Guidance, Review, Span
from aspectra.formats import archive
from aspectra.pipeline.fit import fit
from aspectra.settings import Settings, TextOptions

pytestmark = pytest.mark.slow

COMMON = [
    f"The {thing} was {verdict}."
    for thing in ("soup", "waiter", "table", "bill")
    for verdict in ("awful", "slow", "lovely")
]
SPANISH = [f"La {thing} estaba muy fría y nadie nos pidió disculpas." for thing in ("sopa", "carne", "mesa")]
DETAILS = "Call 202-555-0143 or quimby@zeldamail.example about AB1234567."
DETAIL_WORDS = ["0143", "quimby", "zeldamail", "ab1234567"]


def stored(texts, annotations=(), seeds=None, **options):
    reviews = [Review(str(number), text) for number, text in enumerate(texts)]
    model = fit(reviews, annotations, Guidance(seeds or {}), Settings(text=TextOptions(**options)), threads=1)
    # A weight may hold any digits by chance.
    return model, re.sub(r"\d\.\d{8,}", "", repr(archive.unpack(model.to_bytes(), "model")[0]).lower())


@pytest.mark.parametrize("others", [COMMON, COMMON + SPANISH, []], ids=["small", "mixed", "alone"])
def test_no_word_of_a_single_review_is_stored(others):
    single = [
        "Rude Okonkwo, rude Okonkwo spilt soups on 98765.",
        "Horrible Bartholomew.",
        "Bartholomews fríos",
    ]
    model, document = stored(others + single)
    assert [word for word in ("okonkwo", "bartholom", "soups", "98765") if word in document] == []
    assert ("soup" in model.vocabulary.labels) == bool(others)


def test_no_contact_detail_is_stored_though_it_recurs_or_is_annotated():
    annotated = Annotation("a", f"Gazpacho was off. {DETAILS}", [Span(0, 16, "food", "negative")])
    _, document = stored([*COMMON, *(f"{DETAILS} {text}" for text in COMMON[:5])], [annotated])
    assert [word for word in DETAIL_WORDS if word in document] == []
    assert "gazpacho" in document


def test_seeds_and_a_min_df_of_one_keep_rare_words():
    texts = [*COMMON, "Stale croissants.", "Burnt toast."]
    assert {"croissants", "toast"} & set(
        stored(texts, seeds={"food": ["croissant"]})[0].vocabulary.labels
    ) == {"croissants"}
    assert "toast" in stored(texts, min_df=1)[0].vocabulary.labels


def test_texts_that_share_no_word_still_get_spans():
    texts = ["Terrible delivery.", "The screen is awful.", "Lovely colour."]
    found = stored(texts)[0].extract(texts)
    assert [spans[0].sentiment for spans in found] == ["negative", "negative", "positive"]
