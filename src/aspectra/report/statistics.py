"""Intervals and tests for counts, element by element on arrays.

They rest on `scipy.special`, since importing `scipy.stats` would add half a second to every report.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, chdtrc, xlogy

# Of every test, and what every interval leaves out.
LEVEL = 0.05


def ratio(hits: ArrayLike, total: ArrayLike) -> np.ndarray:
    """hits / total, and NaN where the total is zero."""
    return np.divide(hits, np.where(np.asarray(total) > 0, total, np.nan))


class Share(NamedTuple):
    """A share with the ends of its range. All three are None when there was nothing to count."""

    value: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, hits: float, total: float) -> Self:
        """With Jeffreys's 95% interval, which stays sound for few reviews and near 0 or 1."""
        if not total:
            return cls(None, None, None)
        share, ends = float(hits / total), [LEVEL / 2, 1 - LEVEL / 2]
        low, high = betaincinv(hits + 0.5, total - hits + 0.5, ends).tolist()
        return cls(share, min(low, share), max(high, share))

    @staticmethod
    def columns(name: str) -> tuple[str, str, str]:
        return f"{name}_share", f"{name}_low", f"{name}_high"


def difference_interval(
    hits: float, total: float, other_hits: float, other_total: float
) -> tuple[float, float]:
    """Newcombe's 95% interval for one share minus another, from the intervals of the two."""
    ends = np.array([Share.of(hits, total), Share.of(other_hits, other_total)], float).tolist()
    (share, low, high), (other, other_low, other_high) = ends
    return (
        share - other - math.hypot(share - low, other_high - other),
        share - other + math.hypot(high - share, other - other_low),
    )


def contrast(hits: ArrayLike, total: ArrayLike, all_hits: ArrayLike, all_total: ArrayLike) -> np.ndarray:
    """How far a group's share is from that of everything outside it, as G with Yates's correction.

    G is χ² with one degree of freedom when the shares are equal. Unlike Pearson's statistic, it doesn't
    overstate the evidence from a small group with a rare outcome.
    """
    hits, total, all_hits, all_total = (np.asarray(x, float) for x in (hits, total, all_hits, all_total))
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
