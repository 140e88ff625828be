"""From labelled segments to readable spans."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, repeat
from typing import NamedTuple

import numpy as np

from aspectra.fitted.naming import Aspect, Naming
from aspectra.kernels.scan import widen
from aspectra.models.base import Model
from aspectra.models.sentiment import SentimentModel
from aspectra.records import SENTIMENTS, Span
from aspectra.text.batch import Batch
from aspectra.text.shard import JOINED, SENTENCE, Segments
from aspectra.text.words import code_points

_MOST_REASONS = 5
SENTIMENT_OF = (*SENTIMENTS, None)

Reasons = Sequence[Sequence[int]]


class Found(NamedTuple):
    """Spans as arrays, which are cheap to send. Review r has spans edges[r] : edges[r + 1]."""

    edges: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    aspects: np.ndarray
    sentiments: np.ndarray
    confidence: np.ndarray
    explanations: list[dict[str, list[str]]] | None


class Finder(NamedTuple):
    model: Model
    sentiment: SentimentModel
    naming: Naming

    def find(self, batch: Batch, min_confidence: float, explain: bool) -> Found:
        """Neighbouring segments of one sentence join if they have the same aspect and the same sentiment."""
        shard = batch.shard
        if not shard.n_words:
            none = np.empty(0, np.int32)
            return Found(np.zeros(shard.n_reviews + 1, np.int64), none, none, none, none, none, None)
        labelled = self.model.label(batch, explain)
        aspects = self.naming.numbers(labelled.classes)
        usable = np.diff(np.searchsorted(np.flatnonzero(shard.terms >= 0), shard.review_start)) > 0
        marked = np.flatnonzero((aspects >= 0) & usable[shard.review_of(labelled.segments.first)])
        first, last, aspects = (
            labelled.segments.first[marked],
            labelled.segments.last[marked],
            aspects[marked],
        )
        sentiments, felt = self.sentiment.label(batch, Segments(first, last), explain)

        opens = shard.gaps[first] >= SENTENCE
        opens[:1] = True
        opens[1:] |= (first[1:] != last[:-1]) | (np.diff(aspects) != 0) | (np.diff(sentiments) != 0)
        heads = np.flatnonzero(opens)
        tails = np.append(heads, len(first))[1:]
        weighted = np.add.reduceat(labelled.confidence[marked].astype(np.float64) * (last - first), heads)
        confidence = np.round(weighted / (last[tails - 1] - first[heads]), 3)
        sure = confidence >= min_confidence
        heads, tails = heads[sure], tails[sure]

        explanations = None
        if labelled.reasons is not None and felt is not None:
            decided = [labelled.reasons[segment] for segment in marked.tolist()]
            explanations = [
                {"aspect": _spelled(batch, decided[a:b]), "sentiment": _spelled(batch, felt[a:b])}
                for a, b in zip(heads, tails, strict=True)
            ]
        edges = np.searchsorted(first[heads], shard.review_start)
        starts, ends = shard.starts[first[heads]], shard.ends[last[tails - 1] - 1]
        widen(*code_points(batch.texts), edges, starts, ends)
        return Found(edges, starts, ends, aspects[heads], sentiments[heads], confidence[sure], explanations)


def _spelled(batch: Batch, reasons: Reasons) -> list[str]:
    """The segments' reasons as they are written, with the whole phrase where a word opens one."""
    shard = batch.shard
    words: dict[str, str] = {}
    ranked = sorted(chain.from_iterable(map(enumerate, reasons)))
    for _, word in ranked:
        last = word
        while last + 1 < shard.n_words and shard.gaps[last + 1] == JOINED and shard.terms[last + 1] < 0:
            last += 1
        spelling = batch.texts[int(shard.review_of(np.asarray(word)))][shard.starts[word] : shard.ends[last]]
        words[spelling.lower()] = words.get(spelling.lower(), spelling)
        if len(words) == _MOST_REASONS:
            break
    return list(words.values())


def spans_of(found: Found, texts: Sequence[str], aspects: Sequence[Aspect]) -> Iterator[list[Span]]:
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
        )
    )
    return (spans[low:high] for low, high in pairwise(found.edges.tolist()))
