import pickle
from functools import cache
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aspectra import Annotation, AspectraWarning, Review, Span
from aspectra.formats.reviews import ReadOptions, ReviewFiles
from tests.fits import MODELS, quick_fit, reviews, texts

fitted = cache(quick_fit)

PIECES = [
    "pizza",
    "rude waiter",
    " ",
    " but ",
    ". ",
    ",",
    '"',
    "'",
    "(",
    ")",
    "\r\n",
    "😀",
    "e\u0301",
    "<br>",
    "好吃",
    "\ud83d",
]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("model", MODELS)
def test_a_review_gets_the_same_spans_alone_and_in_any_batch(model):
    together = fitted(model).extract(texts(), explain=True)
    assert [fitted(model).extract([text], explain=True)[0] for text in texts()[:60]] == together[:60]
    assert fitted(model).extract(texts()[::-1], explain=True) == together[::-1]
    assert [spans for _, spans in fitted(model).stream(reviews(), explain=True, threads=3)] == together


@pytest.mark.parametrize("model", ["segment", "sslda"])
@settings(max_examples=60)
@given(batch=st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=3))
def test_spans_are_ordered_and_point_into_the_text(model, batch):
    for text, spans in zip(batch, fitted(model).extract(batch, explain=True), strict=True):
        assert all(
            span.text == text[span.start : span.end] != "" and 0 <= span.confidence <= 1 for span in spans
        )
        assert all(one.end <= other.start for one, other in pairwise(spans))


@pytest.mark.parametrize("model", MODELS)
def test_reviews_without_usable_words_keep_their_place(model):
    empty = [Review(str(number), text) for number, text in enumerate(["", " ", "...", "and the", "qqqzzz"])]
    assert list(fitted(model).stream(empty)) == [(review, []) for review in empty]
    assert fitted(model).mixture(["", "pizza"]).sum(axis=1) == pytest.approx([1, 1])
    assert [len(words) for words in fitted(model).word_topics(["", "pizza", ""])] == [0, 1, 0]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("from_file", [False, True])
def test_progress_counts_toward_a_known_total(from_file, demo_reviews):
    source, steps = ReviewFiles([demo_reviews], ReadOptions()) if from_file else reviews(), []
    list(fitted("segment").stream(source, progress=lambda *step: steps.append(step[1:])))
    done, totals = zip(*steps[1:], strict=True)
    assert len(done) > 1 and list(done) == sorted(done) and {done[-1], *totals} == {len(reviews())}


def test_min_confidence_only_filters():
    everything = fitted("segment").extract(texts())
    sure = fitted("segment").extract(texts(), min_confidence=0.7)
    assert sure == [[span for span in spans if span.confidence >= 0.7] for spans in everything]
    assert 0 < sum(map(len, sure)) < sum(map(len, everything))


def test_explanations_quote_the_review():
    [[span]] = fitted("segment").extract(["The waiter was rude."], explain=True)
    assert "waiter" in span.explanation["aspect"]
    assert "rude" in span.explanation["sentiment"]


@pytest.mark.parametrize("explain", [False, True])
def test_annotated_reviews_get_their_own_spans_and_the_rest_the_models(explain):
    text = "Caf\u00e9 was cold.  Slow refund"
    spans = [Span(0, 13, "Food", "negative"), Span(16, 27, "refunds", request=True)]
    model = pickle.loads(pickle.dumps(fitted("segment").with_annotations([Annotation("a", text, spans)])))
    some = [texts()[0], text, texts()[1], " CAFE\u0301 was\r\ncold. Slow refund"]
    found = model.extract(some, explain=explain)
    assert found[::2] == fitted("segment").extract(some[::2], explain=explain)
    for marked, first in zip(found[1::2], ["Caf\u00e9 was cold", "CAFE\u0301 was\r\ncold"], strict=True):
        assert [(span.text, span.aspect, span.sentiment, span.request) for span in marked] == [
            (first, "food", "negative", False),
            ("Slow refund", "refunds", None, True),
        ]
    assert model.extract([text]) == model.extract(some)[1:2]


def test_annotations_of_other_reviews_get_a_warning():
    model = fitted("segment").with_annotations([Annotation("a", "Elsewhere")])
    with pytest.warns(AspectraWarning, match="None of the reviews"):
        list(model.stream(reviews()[:5]))
