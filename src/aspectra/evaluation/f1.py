"""Precision, recall and F1 by word, segment and review, and the accuracy of sentiment. All are in percent."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache
from itertools import compress
from statistics import fmean

import numpy as np

from aspectra.evaluation.words import Overlap, covering, is_scored, overlaps, word_starts
from aspectra.records import Annotation, Span, aspect_key

HIT, PREDICTED, TRUE = range(3)


@dataclass(frozen=True)
class Figures:
    """`support` counts the annotated words, segments or reviews."""

    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True)
class Level:
    """The figures at one level, such as words: `micro` pools the aspects and `macro` averages them."""

    aspects: dict[str, Figures]
    micro: Figures
    macro: Figures
    predicted: int


@dataclass(frozen=True)
class Scores:
    """`micro`, `macro` and `aspects` are by word. A figure that is undefined is None.

    confusion        words, by annotated and then predicted aspect, with None for "no aspect"
    by_review        int64[R, A, 3]: each review's HIT, PREDICTED and TRUE words of each aspect
    sentiment        the accuracy where a predicted span meets a positive or negative annotated one
    against          the same, on words whose polarity is the rarer one in their review
    mention_pairs    what a report counts: (review, aspect) pairs with any span
    complaint_pairs  those with a negative one. `complaints` is their F1, and `overcount` how many are
                     found for 100 annotated ones
    """

    micro: float
    macro: float
    aspects: dict[str, Figures]
    words: Level
    segments: Level
    confusion: dict[str | None, dict[str | None, int]]
    by_review: np.ndarray
    sentiment: float | None
    sentiment_words: int
    against: float | None
    against_words: int
    mention_pairs: Level
    complaint_pairs: Level
    complaints: float | None
    overcount: float | None


class Classes:
    """Numbers the aspects that the annotations' spans name, and on request their whole-text labels too.

    Any other aspect, and no span at all, is `none`.
    """

    def __init__(self, gold: Sequence[Annotation], whole_text: bool = False) -> None:
        used = {span.aspect for review in gold for span in review.spans}
        used.update(*(review.review_labels or () for review in gold if whole_text))
        names = {aspect_key(name): name for name in sorted(used)}
        numbers = {key: number for number, key in enumerate(sorted(names))}
        self.names, self.none = [names[key] for key in numbers], len(numbers)
        self.number = cache(lambda name: numbers.get(aspect_key(name), self.none))

    def of(self, span: Span | None) -> int:
        return self.none if span is None else self.number(span.aspect)

    def level(self, counts: np.ndarray) -> Level:
        """From each class's HIT, PREDICTED and TRUE."""
        aspects, micro = list(map(_figures, counts[:-1])), _figures(counts[:-1].sum(axis=0))
        precision, recall, f1, _ = map(fmean, zip(*map(astuple, aspects or [micro]), strict=True))
        macro, predicted = Figures(precision, recall, f1, micro.support), int(counts[:-1, PREDICTED].sum())
        return Level(dict(zip(self.names, aspects, strict=True)), micro, macro, predicted)


def score(gold: Sequence[Annotation], predicted: Sequence[Sequence[Span]]) -> Scores:
    """Scores each review's predicted spans against its annotation."""
    classes, all_classes = Classes(gold), Classes(gold, whole_text=True)
    size = classes.none + 1
    by_review, confusion = np.zeros((len(gold), size, 3), np.int64), np.zeros((size, size), np.int64)
    segments, pairs = np.zeros((size, 3), np.int64), np.zeros((2, all_classes.none + 1, 3), np.int64)
    felt, against = np.zeros((2, 2), np.int64)  # The words whose sentiment is right, and all of them.
    for counts, review, spans in zip(by_review, gold, predicted, strict=True):
        starts, sides = word_starts(review.text), Counter(span.sentiment for span in review.spans)
        runs = overlaps(review, spans, starts)
        _count_pairs(review, spans, starts, all_classes, pairs)
        _count_segments(runs, classes, segments)
        for want, got, length in runs:
            true, said = classes.of(want), classes.of(got)
            confusion[true, said] += length
            counts[true, TRUE] += length
            counts[said, PREDICTED] += length
            counts[true, HIT] += length * (true == said)
            if want and got and want.sentiment in ("positive", "negative"):
                judged = np.array([length * (want.sentiment == got.sentiment), length])
                felt += judged
                against += judged * (sides[want.sentiment] < max(sides["positive"], sides["negative"]))
    words, (mentions, complaints) = classes.level(by_review.sum(axis=0)), map(all_classes.level, pairs)
    names: list[str | None] = [*classes.names, None]
    rows = (dict(zip(names, row, strict=True)) for row in confusion.tolist())
    return Scores(
        words.micro.f1,
        words.macro.f1,
        words.aspects,
        words,
        segments=classes.level(segments),
        confusion=dict(zip(names, rows, strict=True)),
        by_review=by_review[:, :-1],
        sentiment=_percent(*felt.tolist()),
        sentiment_words=int(felt[1]),
        against=_percent(*against.tolist()),
        against_words=int(against[1]),
        mention_pairs=mentions,
        complaint_pairs=complaints,
        complaints=complaints.micro.f1 if complaints.micro.support else None,
        overcount=_percent(complaints.predicted, complaints.micro.support),
    )


def _count_pairs(
    review: Annotation, spans: Sequence[Span], starts: Sequence[int], classes: Classes, pairs: np.ndarray
) -> None:
    """Add the aspects that are mentioned, and those complained of, wherever the annotation is complete."""
    # Whole-text labels name every aspect of the review, even where no place is marked.
    complete = replace(review, spans=(), unscored=() if review.review_labels else review.unscored)
    known = list(compress(starts, is_scored(starts, complete)))
    true = {(span.aspect, span.sentiment) for span in covering(known, review.spans) if span}
    said = {(span.aspect, span.sentiment) for span in covering(known, spans) if span}
    true.update((review.review_labels or {}).items())
    for counts, any_sentiment in zip(pairs, (True, False), strict=True):
        want, got = (
            {classes.number(name) for name, felt in side if any_sentiment or felt == "negative"}
            for side in (true, said)
        )
        for kind, aspects in ((TRUE, want), (PREDICTED, got), (HIT, want & got)):
            counts[list(aspects), kind] += 1


def _count_segments(runs: Sequence[Overlap], classes: Classes, counts: np.ndarray) -> None:
    """A segment is found by a span of its aspect that shares over half of their joint words: one at most."""
    sizes: Counter[tuple[int, int]] = Counter()
    for want, got, words in runs:
        for kind, span in ((TRUE, want), (PREDICTED, got)):
            counts[classes.of(span), kind] += (kind, id(span)) not in sizes
            sizes[kind, id(span)] += words
    for want, got, words in runs:
        joint = sizes[TRUE, id(want)] + sizes[PREDICTED, id(got)] - words
        counts[classes.of(want), HIT] += classes.of(want) == classes.of(got) and 2 * words > joint


def _figures(counts: np.ndarray) -> Figures:
    hit, predicted, true = counts.tolist()
    precision, recall = 100 * hit / max(predicted, 1), 100 * hit / max(true, 1)
    return Figures(precision, recall, 200 * hit / max(predicted + true, 1), true)


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None
