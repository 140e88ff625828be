"""Least squares on a stream, with intervals that don't assume equal variances."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from aspectra.report.statistics import LEVEL

_GROUPS = 100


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
