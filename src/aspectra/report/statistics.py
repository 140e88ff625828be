"""Intervals and tests for counts, element by element on arrays, and least squares on a stream.

They rest on `scipy.special` alone. `scipy.stats` has several of them, and the tests compare with it, but
importing it would add half a second to every report.
"""

import math
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtri, stdtrit, xlogy

# Of every test, and what every interval leaves out.
LEVEL = 0.05
_Z = float(ndtri(1 - LEVEL / 2))
# The jackknife leaves out one of this many groups of rows at a time.
_GROUPS = 100


def ratio(hits: ArrayLike, total: ArrayLike) -> np.ndarray:
    """hits / total, and NaN where the total is zero."""
    return np.divide(hits, np.where(np.asarray(total) > 0, total, np.nan))


def wilson(hits: float, total: float) -> tuple[float, float]:
    """The ends of one share's 95% Wilson interval, which stays sound for few reviews and near 0 or 1."""
    centre = (hits + _Z**2 / 2) / (total + _Z**2)
    half = _Z * math.sqrt(hits * max(1 - hits / total, 0) + _Z**2 / 4) / (total + _Z**2)
    return max(centre - half, 0.0), min(centre + half, 1.0)


class Share(NamedTuple):
    """A share with its 95% interval. All three are None when there was nothing to count."""

    value: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, hits: float, total: float) -> Self:
        hits, total = float(hits), float(total)
        return cls(hits / total, *wilson(hits, total)) if total else cls(None, None, None)

    @staticmethod
    def columns(name: str) -> tuple[str, str, str]:
        return f"{name}_share", f"{name}_low", f"{name}_high"


def difference_interval(
    hits: float, total: float, other_hits: float, other_total: float
) -> tuple[float, float]:
    """Newcombe's 95% interval for one share minus another."""
    share, other = hits / total, other_hits / other_total
    (low, high), (other_low, other_high) = wilson(hits, total), wilson(other_hits, other_total)
    return (
        share - other - math.hypot(share - low, other_high - other),
        share - other + math.hypot(high - share, other - other_low),
    )


def contrast(hits: ArrayLike, total: ArrayLike, all_hits: ArrayLike, all_total: ArrayLike) -> np.ndarray:
    """How far a group's share is from that of everything outside it, as G with Yates's correction.

    G is χ² with one degree of freedom when the shares are equal. Unlike Pearson's statistic, it doesn't
    overstate the evidence from a small group with a rare outcome.
    """
    hits, total, all_hits, all_total = (
        np.asarray(x, dtype=float) for x in (hits, total, all_hits, all_total)
    )
    expected = total * all_hits / np.maximum(all_total, 1)
    hits = hits - np.clip(hits - expected, -0.5, 0.5)
    apart = log_likelihood(hits, total) + log_likelihood(all_hits - hits, all_total - total)
    return np.maximum(2 * (apart - log_likelihood(all_hits, all_total)), 0)


def p_value(statistic: ArrayLike) -> np.ndarray:
    return chdtrc(1, statistic)


def discoveries(p_values: np.ndarray) -> np.ndarray:
    """Which of many tests stand when 5% of those that do may be chance (Benjamini and Hochberg)."""
    ordered = np.sort(p_values, axis=None)
    passed = ordered[ordered <= LEVEL * np.arange(1, ordered.size + 1) / ordered.size]
    return p_values <= passed.max(initial=-1)


def log_likelihood(hits: np.ndarray, total: np.ndarray) -> np.ndarray:
    hits, misses = np.maximum(hits, 0), np.maximum(total - hits, 0)
    return xlogy(hits, hits) + xlogy(misses, misses) - xlogy(total, total)


class Effect(NamedTuple):
    value: float
    low: float
    high: float


class Moments:
    """Sums of products of [1, features, target] for each of 100 groups that the rows are dealt into.

    Ratings pile up at the top of their scale, so the textbook intervals would be wrong. Leaving out a
    group at a time (the jackknife) gives sound ones from these sums alone, without keeping any row.
    """

    def __init__(self, n_features: int) -> None:
        self.rows = 0
        self.sums = np.zeros((_GROUPS, n_features + 2, n_features + 2))

    def add(self, features: np.ndarray, target: np.ndarray) -> None:
        rows = np.column_stack([np.ones(len(target)), features, target])
        for offset in range(min(_GROUPS, len(rows))):
            dealt = rows[offset::_GROUPS]
            self.sums[(self.rows + offset) % _GROUPS] += dealt.T @ dealt
        self.rows += len(rows)


class Regression:
    """The target's regression on an intercept and the features, which `features` gives a number each."""

    def __init__(self, moments: Moments, features: list[int]) -> None:
        self.features = features
        groups = moments.sums[: min(moments.rows, _GROUPS)]
        # The fit to all rows comes first, and then each fit that leaves out a group.
        sums = groups.sum(axis=0) - np.concatenate([np.zeros_like(groups[:1]), groups])
        self._gram, self._products = sums[:, :-1, :-1], sums[:, :-1, -1:]

    @cached_property
    def _inverse(self) -> np.ndarray:
        return np.linalg.pinv(self._gram, rtol=1e-11, hermitian=True)

    def effect(self, weights: dict[int, int]) -> Effect | None:
        """A weighted sum of features' coefficients with its 95% interval, if the rows can tell it."""
        if not weights.keys() <= set(self.features):
            return None
        vector = np.array([0, *(weights.get(feature, 0) for feature in self.features)])
        solved = vector @ self._inverse
        # Features that always come together have no separate effects, though pinv would share one out.
        if not np.allclose(np.einsum("gi,gij->gj", solved, self._gram), vector, atol=1e-5):
            return None
        value, *left_out = np.einsum("gi,gi->g", solved, self._products[:, :, 0]).tolist()
        freedom = len(left_out) - 1
        half = float(stdtrit(freedom, 1 - LEVEL / 2) * np.sqrt(freedom * np.var(left_out)))
        return Effect(value, value - half, value + half)
