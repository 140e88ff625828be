"""Spans placed in their texts: as arrays, and as the records that users get."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from aspectra.kernels.scan import widen
from aspectra.models.base import SpanTable
from aspectra.pipeline.aspects import Aspect
from aspectra.records import SENTIMENTS, Span
from aspectra.text.batch import Batch
from aspectra.text.shard import JOINED
from aspectra.text.words import code_points

_MOST_REASONS = 5
SENTIMENT_OF = (*SENTIMENTS, None)


class Found(NamedTuple):
    """A `SpanTable` placed in its texts, cheap to send. Review r has spans edges[r] : edges[r + 1].

    `answered` (bool[R]) marks the reviews that say something, unlike an empty one or "N/A". `aspects` and
    `themes` are as the user's edits show the model's `classes` and `patterns`, which annotated spans lack.
    """

    edges: np.ndarray
    answered: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    aspects: np.ndarray
    confidence: np.ndarray
    sentiments: np.ndarray
    sentiment_probabilities: np.ndarray
    requests: np.ndarray
    themes: np.ndarray
    explanations: list[dict[str, list[str]]] | None = None
    classes: np.ndarray = np.empty(0, np.int32)
    patterns: np.ndarray = np.empty(0, np.int32)

    @property
    def columns(self) -> list[Any]:
        """The columns that every span has, from `starts` to `themes`."""
        return list(self[2:10])

    def of_reviews(self, reviews: np.ndarray) -> "Found":
        """The spans of these reviews, in this order, without explanations."""
        sizes = np.diff(self.edges)[reviews]
        edges = np.append(0, np.cumsum(sizes))
        rows = np.arange(edges[-1]) + np.repeat(self.edges[reviews] - edges[:-1], sizes)
        return Found(edges, self.answered[reviews], *(column[rows] for column in self.columns))

    @property
    def sentiment_confidence(self) -> np.ndarray:
        """float64[S]: the probability of each span's own sentiment, or 0."""
        own = self.sentiment_probabilities[np.arange(len(self.sentiments)), self.sentiments]
        return np.round(own.astype(np.float64) * (self.sentiments >= 0), 3)


def placed(batch: Batch, spans: SpanTable, answered: np.ndarray) -> Found:
    """The spans with offsets into their texts, which take in the brackets and marks that belong to them.

    Their aspects and themes are still classes and patterns.
    """
    shard, (first, last) = batch.shard, spans.segments
    edges = np.searchsorted(first, shard.review_start)
    starts, ends = shard.starts[first], shard.ends[last - 1]
    widen(*code_points(batch.texts), edges, starts, ends)
    explanations = None
    if spans.aspect_reasons is not None and spans.sentiment_reasons is not None:
        explanations = [
            {"aspect": _spelled(batch, aspect), "sentiment": _spelled(batch, sentiment)}
            for aspect, sentiment in zip(spans.aspect_reasons, spans.sentiment_reasons, strict=True)
        ]
    return Found(
        edges,
        answered,
        starts,
        ends,
        spans.aspects,
        spans.confidence,
        spans.sentiments,
        spans.sentiment_probabilities,
        spans.requests,
        spans.themes,
        explanations,
        spans.aspects,
        spans.themes,
    )


def _spelled(batch: Batch, reasons: Sequence[int]) -> list[str]:
    """The words as they are written, with the whole phrase where a word opens one."""
    shard = batch.shard
    words: dict[str, str] = {}
    for word in reasons:
        last = word
        while last + 1 < shard.n_words and shard.gaps[last + 1] == JOINED and shard.terms[last + 1] < 0:
            last += 1
        spelling = batch.texts[int(shard.review_of(np.asarray(word)))][shard.starts[word] : shard.ends[last]]
        words[spelling.lower()] = words.get(spelling.lower(), spelling)
        if len(words) == _MOST_REASONS:
            break
    return list(words.values())


def spans_of(
    found: Found, texts: Sequence[str], aspects: Sequence[Aspect], themes: Sequence[str]
) -> Iterator[list[Span]]:
    """Each review's spans."""
    starts, ends = found.starts.tolist(), found.ends.tolist()
    reviews = np.repeat(np.arange(len(texts)), np.diff(found.edges)).tolist()
    names, discovered = [aspect.name for aspect in aspects], [aspect.discovered for aspect in aspects]
    numbers = found.aspects.tolist()
    # A column at a time, which is several times quicker than a loop over spans.
    spans = list(
        map(
            Span,
            starts,
            ends,
            map(names.__getitem__, numbers),
            map(SENTIMENT_OF.__getitem__, found.sentiments.tolist()),
            [texts[review][start:end] for review, start, end in zip(reviews, starts, ends, strict=True)],
            found.confidence.tolist(),
            map(discovered.__getitem__, numbers),
            found.explanations or repeat(None),
            repeat(()),
            repeat(()),
            repeat(None),
            map([*themes, None].__getitem__, found.themes.tolist()),
            found.requests.tolist(),
            [probability or None for probability in found.sentiment_confidence.tolist()],
        )
    )
    return (spans[low:high] for low, high in pairwise(found.edges.tolist()))


def found_of(reviews: Sequence[Sequence[Span]], aspects: Sequence[Aspect], themes: Sequence[str]) -> Found:
    """The reverse of `spans_of`, for annotated spans. They are taken as certain."""
    spans = list(chain.from_iterable(reviews))
    aspect_of = {aspect.name: number for number, aspect in enumerate(aspects)}
    theme_of: dict[str | None, int] = {name: number for number, name in enumerate(themes)}
    sentiments = np.array([SENTIMENTS.index(s.sentiment) if s.sentiment else -1 for s in spans], np.int8)
    return Found(
        edges=np.cumsum([0, *map(len, reviews)]),
        answered=np.ones(len(reviews), bool),
        starts=np.array([span.start for span in spans], np.int32),
        ends=np.array([span.end for span in spans], np.int32),
        aspects=np.array([aspect_of[span.aspect] for span in spans], np.int32),
        confidence=np.ones(len(spans)),
        sentiments=sentiments,
        sentiment_probabilities=(sentiments[:, None] == np.arange(len(SENTIMENTS))).astype(np.float32),
        requests=np.array([span.request for span in spans], bool),
        themes=np.array([theme_of.get(span.theme, -1) for span in spans], np.int32),
    )


def interleaved(one: Found, other: Found, from_other: np.ndarray, explain: bool) -> Found:
    """The spans of two sets of reviews, where `from_other` says which set each review in turn is from."""
    sizes = np.append(np.diff(one.edges), np.diff(other.edges))
    reviews = np.repeat(np.argsort(from_other, kind="stable"), sizes)
    order = np.argsort(reviews, kind="stable")
    edges = np.searchsorted(reviews[order], np.arange(len(from_other) + 1))
    columns: list[Any] = [
        np.concatenate(pair)[order] for pair in zip(one.columns, other.columns, strict=True)
    ]
    explained = (one.explanations or []) + [{} for _ in other.starts]
    answered = np.ones(len(from_other), bool)
    answered[~from_other], answered[from_other] = one.answered, other.answered
    return Found(edges, answered, *columns)._replace(
        explanations=[explained[row] for row in order] if explain else None
    )
