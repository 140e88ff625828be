"""Whether one model is better than another, or only luckier with these test reviews."""

from typing import NamedTuple

import numpy as np

from aspectra.evaluation.f1 import HIT, PREDICTED, TRUE, Scores

RESAMPLES = 2_000


class SignTest(NamedTuple):
    """The reviews on which the first model's F1 is higher, lower and the same, and the two-sided p-value."""

    better: int
    worse: int
    ties: int
    p_value: float


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


def sign_test(first: Scores, second: Scores) -> SignTest:
    """The exact test, on each review's micro F1. Ties say nothing about which is better, and are left out."""
    from scipy.special import bdtr

    difference = _review_f1(first) - _review_f1(second)
    better, worse = int(np.sum(difference > 0)), int(np.sum(difference < 0))
    p_value = min(1.0, 2 * float(bdtr(min(better, worse), better + worse, 0.5)))
    return SignTest(better, worse, len(difference) - better - worse, p_value)


def _review_f1(scores: Scores) -> np.ndarray:
    counts = scores.by_review.sum(axis=1)
    # Saying nothing about a review that has no aspect is a perfect answer.
    return np.where(counts.any(axis=-1), _f1(counts), 100.0)


def _f1(counts: np.ndarray) -> np.ndarray:
    return 200 * counts[..., HIT] / np.maximum(counts[..., PREDICTED] + counts[..., TRUE], 1)


def bootstrap(first: Scores, second: Scores, seed: int = 0) -> dict[str, dict[str, Estimate]]:
    """For "micro" and "macro" F1: that of the "model", of the "other", and their "difference".

    These are percentile intervals. Reviews are drawn with replacement, the same ones for both models.
    """
    counts = np.stack([first.by_review, second.by_review], axis=1).astype(np.float64)
    size, flat, rng = len(counts), counts.reshape(len(counts), -1), np.random.default_rng(seed)
    draws = [np.bincount(rng.integers(size, size=size), minlength=size) @ flat for _ in range(RESAMPLES)]
    # Row 0 is the test set itself. The axes are draw, model, aspect and kind of count.
    totals = np.reshape([flat.sum(axis=0), *draws], (RESAMPLES + 1, *counts.shape[1:]))
    # As in any test set, an aspect that a draw lacks is no part of its macro average.
    present = totals[..., TRUE] > 0
    macro = (_f1(totals) * present).sum(axis=-1) / np.maximum(present.sum(axis=-1), 1)
    return {
        name: {"model": _estimate(ours), "other": _estimate(theirs), "difference": _estimate(ours - theirs)}
        for name, (ours, theirs) in (("micro", _f1(totals.sum(axis=2)).T), ("macro", macro.T))
    }


def _estimate(values: np.ndarray) -> Estimate:
    return Estimate(float(values[0]), *np.percentile(values[1:], [2.5, 97.5]).tolist())
