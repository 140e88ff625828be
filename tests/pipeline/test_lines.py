"""The kernel that writes JSON Lines, against its plain twin: `Span`, `to_record` and orjson."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aspectra import Annotation, Review
from aspectra.formats.annotations.jsonl import to_record
from aspectra.formats.output import json_line
from aspectra.pipeline.aspects import Aspect
from aspectra.pipeline.results import Records
from aspectra.pipeline.spans import Found, spans_of
from tests.fits import MODELS, quick_fit, reviews

ASPECTS = [Aspect("food", False), Aspect('"café" \\ \u2028%b', True)]
THEMES = ["cold food", '"slow" \u2028']
TEXTS = st.text(
    st.sampled_from('a"\\/\n\x00\x7f\x85\x9b\xa0\u2028\u07ff\u0800😀') | st.characters(codec="utf-8")
)


def plain_lines(results):
    return b"".join(json_line(to_record(Annotation(r.id, r.text, spans))) for r, spans in results)


def both(given_reviews, ranges, confidence):
    starts, ends = np.array([pair for pairs in ranges for pair in pairs], np.int32).reshape(-1, 2).T.copy()
    numbers = np.arange(len(starts), dtype=np.int32)
    aspects, sentiments = numbers % len(ASPECTS), (numbers // 2 % 4 - 1).astype(np.int8)
    edges = np.cumsum([0, *map(len, ranges)])
    confidence = np.resize(confidence, len(starts))
    probabilities = np.outer(confidence[::-1], [1, 0.5, 0]).astype(np.float32)
    themes = numbers % 3 - 1
    answered = np.ones(len(ranges), bool)
    found = Found(
        edges,
        answered,
        starts,
        ends,
        aspects,
        confidence,
        sentiments,
        probabilities,
        numbers % 5 == 0,
        themes,
    )
    spans = spans_of(found, [review.text for review in given_reviews], ASPECTS, THEMES)
    return bytes(Records(ASPECTS, THEMES)(given_reviews, found)), plain_lines(
        zip(given_reviews, spans, strict=True)
    )


@given(st.lists(st.builds(Review, TEXTS, TEXTS), max_size=4), st.integers(1, 5))
def test_any_text_gives_the_same_bytes(some, step):
    ranges = [[(at, at + step) for at in range(0, len(review.text) - step + 1, step)] for review in some]
    fast, plain = both(some, ranges, 0.5)
    assert fast == plain


def test_every_confidence_and_long_offsets_give_the_same_bytes():
    ranges = [[(at, at + 1) for at in range(0, 100_001, 100)]]
    fast, plain = both([Review("1", "\x01" * 100_001)], ranges, np.round(np.linspace(0, 1, 1001), 3))
    assert fast == plain


def test_half_an_emoji_is_escaped():
    fast, plain = both([Review("\udc00", "é \ud83d")], [[(2, 3)]], 1.0)
    assert json.loads(fast.decode()) == json.loads(plain)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("model", MODELS)
def test_a_model_streams_the_same_either_way(model):
    fitted = quick_fit(model)
    records = Records(fitted.aspects, fitted.theme_names)
    for options in ({}, {"min_confidence": 0.7}, {"explain": True}):
        for some in (reviews(), [Review("1", "")]):
            lines = b"".join(fitted.stream_found(some, finish=records, **options))
            assert lines == plain_lines(fitted.stream(some, **options))
