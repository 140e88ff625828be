"""Precision, recall and F1 by word, segment and review, and the accuracy of sentiment. All are in percent."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress, groupby
from statistics import fmean
from typing import NamedTuple

import numpy as np

from aspectra.evaluation.words import covering, is_scored, paired_words, word_starts
from aspectra.records import SENTIMENTS, Annotation, Sentiment, Span, aspect_key

HIT, PREDICTED, TRUE = range(3)
_Said = set[tuple[str, Sentiment | None]]


@dataclass(frozen=True)
class Figures:
    """`support` counts the annotated words, segments or reviews."""

    precision: float
    recall: float
    f1: float
    support: int

    @classmethod
    def of(cls, counts: np.ndarray) -> "Figures":
        hit, predicted, true = counts.tolist()
        return cls(_percent(hit, predicted), _percent(hit, true), _percent(2 * hit, predicted + true), true)


@dataclass(frozen=True)
class Level:
    """The figures at one level, such as words: `micro` pools the aspects and `macro` averages them."""

    aspects: dict[str, Figures]
    micro: Figures
    macro: Figures
    predicted: int


@dataclass(frozen=True)
class Scores:
    """`confusion[annotated][predicted]` counts words, with None for "no aspect".

    `by_review` is int64[R, A, 3]: each review's HIT, PREDICTED and TRUE words of each aspect.
    `sentiment` is None if no predicted span meets a positive or negative annotated one. `against` is the same
    accuracy on words whose polarity is the rarer one in their review. `mention_pairs` and `complaint_pairs`
    score what a report counts: (review, aspect) pairs with any span, and with a negative one.
    """

    words: Level
    segments: Level
    sentiment: float | None
    sentiment_words: int
    confusion: dict[str | None, dict[str | None, int]]
    by_review: np.ndarray
    against: float | None
    against_words: int
    mention_pairs: Level
    complaint_pairs: Level

    @property
    def complaints(self) -> float | None:
        """Complaint F1, or None if the annotations have no complaint."""
        pooled = self.complaint_pairs.micro
        return pooled.f1 if pooled.support else None

    @property
    def overcount(self) -> float | None:
        """The number of complaints found, as a percentage of the number annotated."""
        pooled = self.complaint_pairs.micro
        return 100 * self.complaint_pairs.predicted / pooled.support if pooled.support else None

    @property
    def micro(self) -> float:
        return self.words.micro.f1

    @property
    def macro(self) -> float:
        return self.words.macro.f1

    @property
    def aspects(self) -> dict[str, Figures]:
        return self.words.aspects


class Classes:
    """Numbers the aspects that the annotations' spans name, and on request their whole-text labels too.

    Any other aspect, and no span at all, is `none`.
    """

    def __init__(self, gold: Sequence[Annotation], whole_text: bool = False) -> None:
        used = {span.aspect for review in gold for span in review.spans}
        used.update(*(review.review_labels or () for review in gold if whole_text))
        names = {aspect_key(name): name for name in sorted(used)}
        numbers = {key: number for number, key in enumerate(sorted(names))}
        self.names = [names[key] for key in numbers]
        self.none = len(numbers)
        self.number = cache(lambda name: numbers.get(aspect_key(name), self.none))

    def of(self, span: Span | None) -> int:
        return self.none if span is None else self.number(span.aspect)


class _Overlap(NamedTuple):
    """The scored words that an annotated and a predicted span share. Either span may be absent."""

    true: Span | None
    predicted: Span | None
    words: int


def score(gold: Sequence[Annotation], predicted: Sequence[Sequence[Span]]) -> Scores:
    """Scores each review's predicted spans against its annotation."""
    classes = Classes(gold)
    size = classes.none + 1
    by_review = np.zeros((len(gold), size, 3), np.int64)
    segments = np.zeros((size, 3), np.int64)
    confusion = np.zeros((size, size), np.int64)
    feelings: Counter[bool] = Counter()
    against: Counter[bool] = Counter()
    all_classes = Classes(gold, whole_text=True)
    mentions, complaints = np.zeros((2, all_classes.none + 1, 3), np.int64)
    for counts, review, spans in zip(by_review, gold, predicted, strict=True):
        starts = word_starts(review.text)
        _count_pairs(*_pairs(review, spans, starts), all_classes, mentions, complaints)
        sides = Counter(span.sentiment for span in review.spans)
        overlaps = _overlaps(review, spans, starts)
        _count_segments(overlaps, classes, segments)
        for want, got, words in overlaps:
            true, said = classes.of(want), classes.of(got)
            confusion[true, said] += words
            counts[true, TRUE] += words
            counts[said, PREDICTED] += words
            counts[true, HIT] += words * (true == said)
            if want and got and want.sentiment in ("positive", "negative"):
                feelings[want.sentiment == got.sentiment] += words
                if sides[want.sentiment] < max(sides["positive"], sides["negative"]):
                    against[want.sentiment == got.sentiment] += words
    names = [*classes.names, None]
    return Scores(
        words=_level(classes.names, by_review.sum(axis=0)[:-1]),
        segments=_level(classes.names, segments[:-1]),
        sentiment=_percent(feelings[True], feelings.total()) if feelings else None,
        sentiment_words=feelings.total(),
        confusion={
            name: dict(zip(names, row, strict=True))
            for name, row in zip(names, confusion.tolist(), strict=True)
        },
        by_review=by_review[:, :-1],
        against=_percent(against[True], against.total()) if against else None,
        against_words=against.total(),
        mention_pairs=_level(all_classes.names, mentions[:-1]),
        complaint_pairs=_level(all_classes.names, complaints[:-1]),
    )


def _pairs(review: Annotation, spans: Sequence[Span], starts: Sequence[int]) -> tuple[_Said, _Said]:
    """What is annotated and what is predicted, wherever the annotation is complete."""
    # Whole-text labels name every aspect of the review, even where no place is marked.
    complete = replace(review, spans=(), unscored=() if review.review_labels else review.unscored)
    known = list(compress(starts, is_scored(starts, complete)))
    true, said = (
        {(span.aspect, span.sentiment) for span in covering(known, side) if span}
        for side in (review.spans, spans)
    )
    return true.union((review.review_labels or {}).items()), said


def _count_pairs(
    true: _Said, said: _Said, classes: Classes, mentions: np.ndarray, complaints: np.ndarray
) -> None:
    for counts, sentiments in ((mentions, (None, *SENTIMENTS)), (complaints, ("negative",))):
        want, got = (
            {classes.number(name) for name, felt in side if felt in sentiments} for side in (true, said)
        )
        for kind, aspects in ((TRUE, want), (PREDICTED, got), (HIT, want & got)):
            counts[list(aspects), kind] += 1


def _overlaps(review: Annotation, spans: Sequence[Span], starts: Sequence[int]) -> list[_Overlap]:
    runs = groupby(paired_words(review, spans, starts), key=lambda pair: (id(pair[0]), id(pair[1])))
    return [_Overlap(*run[0], len(run)) for run in (list(words) for _, words in runs)]


def _count_segments(overlaps: Sequence[_Overlap], classes: Classes, counts: np.ndarray) -> None:
    """A segment is found by a span of its aspect that shares over half of their joint words: one at most."""
    true_sizes: Counter[int] = Counter()
    predicted_sizes: Counter[int] = Counter()
    for want, got, words in overlaps:
        counts[classes.of(want), TRUE] += id(want) not in true_sizes
        counts[classes.of(got), PREDICTED] += id(got) not in predicted_sizes
        true_sizes[id(want)] += words
        predicted_sizes[id(got)] += words
    for want, got, words in overlaps:
        joint = true_sizes[id(want)] + predicted_sizes[id(got)] - words
        if classes.of(want) == classes.of(got) and 2 * words > joint:
            counts[classes.of(want), HIT] += 1


def _level(names: Sequence[str], counts: np.ndarray) -> Level:
    aspects = {name: Figures.of(row) for name, row in zip(names, counts, strict=True)}
    micro = Figures.of(counts.sum(axis=0))
    predicted = int(counts[:, PREDICTED].sum())
    if not aspects:
        return Level(aspects, micro, micro, predicted)
    columns = zip(*((each.precision, each.recall, each.f1) for each in aspects.values()), strict=True)
    precision, recall, f1 = map(fmean, columns)
    return Level(aspects, micro, Figures(precision, recall, f1, micro.support), predicted)


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
