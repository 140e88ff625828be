"""A block's spans as JSON Lines, straight from their arrays. It gives the records that `to_record` does."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from aspectra.formats.output.json_lines import json_line
from aspectra.kernels.lines import Spans, Strings, span_lines
from aspectra.pipeline.aspects import Aspect
from aspectra.pipeline.spans import SENTIMENT_OF, Found
from aspectra.records import Review
from aspectra.text.words import code_points


def lines_of(
    found: Found, reviews: Sequence[Review], aspects: Sequence[Aspect], themes: Sequence[str]
) -> memoryview:
    labels = [_label(aspect.name, sentiment) for aspect in aspects for sentiment in SENTIMENT_OF]
    notes = [
        _members({"discovered": discovered, "theme": theme, "request": request})
        for theme in (None, *themes)
        for discovered in (False, True)
        for request in (False, True)
    ]
    discovered = np.array([aspect.discovered for aspect in aspects], bool)[found.aspects]
    spans = Spans(
        found.edges,
        found.starts,
        found.ends,
        labels=found.aspects * len(SENTIMENT_OF) + found.sentiments % len(SENTIMENT_OF),
        notes=len(labels) + 4 * (found.themes + 1) + 2 * discovered + found.requests,
        thousandths=np.rint(found.confidence * 1000).astype(np.int64),
        sentiment_thousandths=np.rint(found.sentiment_confidence * 1000).astype(np.int64),
    )
    parts = labels + notes
    return span_lines(
        Strings(*code_points([review.id for review in reviews])),
        Strings(*code_points([review.text for review in reviews])),
        spans,
        Strings(np.frombuffer(b"".join(parts), np.uint8), np.cumsum([0, *map(len, parts)])),
    ).data


def _label(aspect: str, sentiment: str | None) -> bytes:
    return _members({"aspect": aspect, "sentiment": sentiment}) + b',"confidence":'


def _members(values: dict[str, Any]) -> bytes:
    """Those that say something, as they stand inside a JSON object after an earlier member."""
    members = json_line({key: value for key, value in values.items() if value})[1:-2]
    return members and b"," + members
