"""Whether spans with a confidence of 0.8 are right 80% of the time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aspectra.evaluation.f1 import Classes
from aspectra.evaluation.words import overlaps, word_starts
from aspectra.records import Annotation, Span

_BINS = 10


class Bin(NamedTuple):
    """The words whose confidence is from `low` to `high`: its mean, and the share with the right aspect."""

    low: float
    high: float
    words: int
    confidence: float
    accuracy: float


def reliability(gold: Sequence[Annotation], predicted: Sequence[Sequence[Span]]) -> list[Bin]:
    """Bins the scored words in predicted spans. An aspect that `gold` doesn't name can't be judged."""
    classes = Classes(gold)
    runs = [
        (words, got.confidence, classes.of(want) == classes.of(got))
        for review, spans in zip(gold, predicted, strict=True)
        for want, got, words in overlaps(review, spans, word_starts(review.text))
        if got and got.confidence is not None and classes.of(got) != classes.none
    ]
    words, confidence, right = np.array(runs, np.float64).reshape(-1, 3).T
    bins = np.minimum((confidence * _BINS).astype(np.int64), _BINS - 1)
    sums = np.array([np.bincount(bins, words * each, _BINS) for each in (1, confidence, right)]).T.tolist()
    return [Bin(b / _BINS, (b + 1) / _BINS, int(n), c / n, r / n) for b, (n, c, r) in enumerate(sums) if n]


def calibration_error(bins: Sequence[Bin]) -> float | None:
    """The expected calibration error: the bins' gaps between confidence and accuracy, weighted by words."""
    words = sum(each.words for each in bins)
    return sum(each.words * abs(each.confidence - each.accuracy) for each in bins) / words if words else None
