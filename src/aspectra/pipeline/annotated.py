"""Annotated spans in place of the model's."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from aspectra.models.base import SpanTable
from aspectra.models.themes.model import stances_of
from aspectra.pipeline.parts import Parts
from aspectra.pipeline.spans import Found
from aspectra.records import Annotation, Review
from aspectra.text.shard import Segments


def annotations_for(reviews: Sequence[Review], given: Mapping[str, Annotation]) -> dict[int, Annotation]:
    """The annotation of each review that has one, by the review's place. It may be of the body alone."""
    if not given:
        return {}
    from aspectra.formats.annotations import review_key

    found = {}
    for place, review in enumerate(reviews):
        for start, end in filter(None, [review.body, (0, len(review.text))]):
            if one := given.get(review_key(part := review.text[start:end])):
                spans = [
                    replace(s, start=s.start + start, end=s.end + start) for s in moved_to(one, part).spans
                ]
                found[place] = replace(one, text=review.text, spans=spans, unscored=())
    return found


def themed(fitted: Parts, texts: Sequence[str], found: Found) -> Found:
    """Annotated spans, with a theme of their own aspect where they lack one and one fits."""
    batch, themes = fitted.vocabulary.batch(texts), fitted.themes
    shard, offsets = batch.shard, np.cumsum([0, *map(len, texts)])[:-1]
    of_words, of_spans = (np.repeat(offsets, np.diff(edges)) for edges in (shard.review_start, found.edges))
    first = np.searchsorted(shard.ends + of_words, found.starts + of_spans, "right")
    last = np.searchsorted(shard.starts + of_words, found.ends + of_spans)
    rows = np.flatnonzero((first < last) & (found.themes < 0))
    spans = SpanTable.of(Segments(first[rows], last[rows]), found.aspects[rows], found.confidence[rows])
    stances = stances_of(spans._replace(sentiments=found.sentiments[rows], requests=found.requests[rows]))
    # A dropped theme's spans would have none anyway.
    patterns = np.arange(len(themes.patterns))
    owners = np.where(themes.theme_of[:-1] >= 0, fitted.shown_as(0 * patterns, patterns)[0], -1)
    allowed = owners == np.arange(len(fitted.aspects))[:, None]
    numbers = found.themes.copy()
    numbers[rows] = themes.theme_of[themes.matches(batch, spans.segments, spans.aspects, stances, allowed)]
    return found._replace(themes=numbers)


def moved_to(annotation: Annotation, text: str) -> Annotation:
    """The annotation on a copy of its review that differs in case, spacing or how accents are stored."""
    if annotation.text == text:
        return annotation
    old, new = ([word.span() for word in re.finditer(r"\S+", each)] for each in (annotation.text, text))
    opens = [start for start, _ in old]

    def moved(offset: int) -> int:
        word = max(bisect_right(opens, offset) - 1, 0)
        (start, end), (new_start, new_end) = old[word], new[word]
        return new_end if offset >= end else min(new_start + max(offset - start, 0), new_end)

    spans = [replace(span, start=moved(span.start), end=moved(span.end)) for span in annotation.spans]
    return replace(
        annotation, text=text, spans=[span for span in spans if span.start < span.end], unscored=()
    )
