"""A block's spans as JSON Lines, straight from their arrays. It gives the records that `to_record` does."""

from collections.abc import Sequence

import numpy as np

from aspectra.fitted.naming import Aspect
from aspectra.fitted.spans import SENTIMENT_OF, Found
from aspectra.formats.output.json_lines import json_line
from aspectra.kernels.lines import Spans, Strings, span_lines
from aspectra.records import Review
from aspectra.text.words import code_points


def lines_of(found: Found, reviews: Sequence[Review], aspects: Sequence[Aspect]) -> memoryview:
    labels = [_label(aspect.name, sentiment) for aspect in aspects for sentiment in SENTIMENT_OF]
    spans = Spans(
        found.edges,
        found.starts,
        found.ends,
        labels=found.aspects * len(SENTIMENT_OF) + found.sentiments % len(SENTIMENT_OF),
        thousandths=np.rint(found.confidence * 1000).astype(np.int64),
        discovered=np.array([aspect.discovered for aspect in aspects], bool)[found.aspects],
    )
    return span_lines(
        Strings(*code_points([review.id for review in reviews])),
        Strings(*code_points([review.text for review in reviews])),
        spans,
        Strings(np.frombuffer(b"".join(labels), np.uint8), np.cumsum([0, *map(len, labels)])),
    ).data


def _label(aspect: str, sentiment: str | None) -> bytes:
    members = json_line({"aspect": aspect} | ({"sentiment": sentiment} if sentiment else {}))
    return b',%b,"confidence":' % members.removeprefix(b"{").removesuffix(b"}\n")
