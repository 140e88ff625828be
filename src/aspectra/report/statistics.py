"""Intervals and tests for counts. The functions work element by element on arrays."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtri, xlogy

LEVEL = 0.05
_Z = float(ndtri(1 - LEVEL / 2))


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
