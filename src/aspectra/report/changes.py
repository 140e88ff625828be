"""Finding the changes in a share over time that are more than noise.

This is circular binary segmentation (Olshen and others, 2004) with a binomial likelihood: the stretch of
periods that differs most from those around it is cut out, again and again, while the cuts are significant.
"""

import math
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from aspectra.report.statistics import LEVEL, contrast, difference_interval, log_likelihood, p_value, ratio

# With enough reviews any wobble is significant. A change must be two points, or half as much again.
SMALLEST_CHANGE = 0.02
SMALLEST_FACTOR = 1.5
# A series that wobbles is tested as one of many, unless its odds change by this factor: that is news anyway.
LARGE_FACTOR = 2.0
# Each cut adds a step or an episode.
MOST_CUTS = 6
# The dispersion of a short series is estimated as if it had this many more periods, of plain sampling noise.
_PRIOR_PERIODS = 4
# A complaint is new if it had less than this part of its share before.
NEW = 0.1
# A share is back at a level when it has gone all but this part of the way there.
NEAR = 0.25
# How far the sample must shift to be warned of: volume and length by a factor, an entity by a share.
VOLUME_FACTOR, LENGTH_FACTOR, MIX_CHANGE = 2.0, 1.25, 0.1


class Change(NamedTuple):
    """A share went from `baseline` to `value` in period `period`, and stayed there through period `last`.

    It had been at `baseline` since period `before`. `lasting` says that no change follows, and `low` and
    `high` bound value − baseline.
    """

    before: int
    period: int
    last: int
    lasting: bool
    baseline: float
    value: float
    low: float
    high: float

    @property
    def least(self) -> float:
        """The smallest size that the interval allows. Ranking by it keeps thin periods from the top."""
        return max(self.low, -self.high)

    @property
    def rise(self) -> bool:
        return self.value > self.baseline


State = Literal["new", "up", "up again", "down", "easing", "over", "steady"]


class History(NamedTuple):
    """The changes in the share of complaints or mentions of an item, in order of time."""

    item: int
    share: str
    changes: list[Change]

    @property
    def state(self) -> State:
        """How things stand in the last period."""
        *earlier, now = self.changes
        if not earlier:
            return "down" if not now.rise else "new" if now.baseline < NEW * now.value else "up"
        if now.rise:
            was_high = max(change.baseline for change in earlier) > (1 - NEAR) * now.value
            return "up again" if was_high and not earlier[-1].rise else "up"
        if not self.episode:
            return "down"
        usual, peak = self.episode[0].baseline, max(change.value for change in self.episode)
        return "over" if now.value - usual < NEAR * (peak - usual) else "easing"

    @property
    def episode(self) -> list[Change]:
        """The rises, and any falls after them, that came just before the last change."""
        earlier = self.changes[:-1]
        rises = [i for i, change in enumerate(earlier) if change.rise and not (i and earlier[i - 1].rise)]
        episode = earlier[rises[-1] :] if rises else []
        # A fall to the old level has already ended it.
        ended = any(not c.rise and not differ(c.value, episode[0].baseline) for c in episode)
        return [] if ended or any(c.value < episode[0].baseline for c in episode) else episode


class Drift(NamedTuple):
    """From `period` through `last`, the sample itself had `value` in place of `baseline`.

    `kind` is "volume" (reviews a period), "length" (characters a review) or "mix" (an entity's share).
    """

    kind: str
    period: int
    last: int
    lasting: bool
    baseline: float
    value: float
    entity: str | None = None

    @property
    def size(self) -> float:
        """In multiples of the smallest shift of its kind that is warned of."""
        low, high = sorted((self.baseline, self.value))
        if self.kind == "mix":
            return (high - low) / MIX_CHANGE
        return math.log(high / max(low, 1e-9), VOLUME_FACTOR if self.kind == "volume" else LENGTH_FACTOR)


def find_changes(hits: np.ndarray, totals: np.ndarray, searches: int) -> list[Change]:
    """Every change of level in a series, in order of time.

    The tests allow for every stretch tried in each of `searches` series (Bonferroni), and for periods
    that differ among themselves more than sampling alone would make them (quasi-likelihood).
    """
    periods = np.flatnonzero(totals)
    if len(periods) < 2:
        return []
    series = _Series(hits[periods], totals[periods])
    edges = series.merged(series.refined(series.cut(LEVEL / searches)))
    changes, (dispersion, _) = [], series.dispersion(edges)
    for before, start, stop in zip(edges, edges[1:], edges[2:], strict=False):
        new, old = series.sums(start, stop), series.sums(before, start)
        bounds = difference_interval(*(float(count / dispersion) for count in (*new, *old)))
        places = periods[[before, start, stop - 1]].tolist()
        levels = float(old[0] / old[1]), float(new[0] / new[1])
        changes.append(Change(*places, stop == len(periods), *levels, *bounds))  # type: ignore[call-arg]
    return changes


def differ(share: float, other: float) -> bool:
    """Whether two levels are far enough apart to act on."""
    low, high = sorted((share, other))
    return high - low >= SMALLEST_CHANGE or high > SMALLEST_FACTOR * low


class _Cut(NamedTuple):
    """A stretch to cut out, the best by `score`. `evidence` is its G, and it is one of `tries` alike."""

    score: float
    evidence: float
    tries: int
    large: bool
    edges: list[int]


class _Series:
    """Periods that all have reviews. `edges` divide them into levels, and start with 0 and end with `n`."""

    def __init__(self, hits: np.ndarray, totals: np.ndarray) -> None:
        self.hits, self.totals, self.n = hits, totals, len(hits)
        self._running = np.cumsum(np.pad(np.array([hits, totals], float), ((0, 0), (1, 0))), axis=1)

    def sums(self, start: np.ndarray | int, stop: np.ndarray | int) -> np.ndarray:
        """The hits and the totals of periods start:stop."""
        start, stop = np.broadcast_arrays(start, stop)
        return self._running[:, stop] - self._running[:, start]

    def dispersion(self, edges: list[int]) -> tuple[float, int | None]:
        """How many times the binomial variance is left around the levels, which is at least 1.

        If that is plainly more than 1, it is an estimate, and its degrees of freedom come second.
        """
        fitted = np.repeat(np.divide(*self.sums(np.array(edges[:-1]), np.array(edges[1:]))), np.diff(edges))
        expected = self.totals * fitted
        pearson = float(np.nansum(ratio((self.hits - expected) ** 2, expected * (1 - fitted))))
        freedom = self.n - len(edges) + 1
        estimated = freedom > 0 and chdtrc(freedom, pearson) < LEVEL
        freedom += _PRIOR_PERIODS
        return max(1.0, (pearson + _PRIOR_PERIODS) / freedom), freedom if estimated else None

    def cut(self, level: float) -> list[int]:
        """The edges after the last significant cut. Until all are made, the rest inflate the dispersion."""
        edges = kept = [0, self.n]
        for _ in range(MOST_CUTS):
            _, evidence, tries, large, cuts = min(self._best_cut(*stretch) for stretch in pairwise(edges))
            edges = sorted({*edges, *cuts})
            # With nearly a level for each period, nothing is left to tell the dispersion by.
            if not cuts or p_value(evidence) * tries > level or len(edges) - 1 > max(3, self.n / 2):
                break
            dispersion, freedom = self.dispersion(edges)
            chance = fdtrc(1, freedom, evidence / dispersion) if freedom else p_value(evidence / dispersion)
            if chance * tries <= (LEVEL if large and freedom else level):
                kept = edges
        return kept

    def _best_cut(self, start: int, stop: int) -> _Cut:
        if stop - start < 2:
            return _Cut(np.inf, 0.0, 1, False, [])
        first, last = np.array(np.triu_indices(stop - start, 1)) + start
        evidence = contrast(*self.sums(first, last), *self.sums(start, stop))
        # Steps and episodes each get half of the level, so that the many episodes don't hide a step.
        tries = np.where(first == start, 2 * (self.n - 1), (self.n - 1) * (self.n - 2))
        scores = 2 * np.log(tries) - evidence
        best = scores.argmin()
        inside = self.sums(first[best], last[best])
        odds = [(hits + 1) / (total - hits + 1) for hits, total in (inside, self.sums(start, stop) - inside)]
        edges = [int(first[best]), int(last[best])]
        return _Cut(scores[best], evidence[best], tries[best], max(odds) >= LARGE_FACTOR * min(odds), edges)

    def refined(self, edges: list[int]) -> list[int]:
        """Each edge at its likeliest place between its neighbours, which may have been cut after it."""
        edges = list(edges)
        for i in range(1, len(edges) - 1):
            places = np.arange(edges[i - 1] + 1, edges[i + 1])
            before, after = self.sums(edges[i - 1], places), self.sums(places, edges[i + 1])
            edges[i] = int(places[(log_likelihood(*before) + log_likelihood(*after)).argmax()])
        return edges

    def merged(self, edges: list[int]) -> list[int]:
        """Without the edges between levels that are alike, as one side of a cut-out stretch can be."""
        dispersion, _ = self.dispersion(edges)
        while len(edges) > 2:
            weak = []
            for before, edge, stop in zip(edges, edges[1:], edges[2:], strict=False):
                old, new = self.sums(before, edge), self.sums(edge, stop)
                evidence = float(contrast(*new, *(old + new))) / dispersion
                if p_value(evidence) * (stop - before - 1) > LEVEL or not differ(
                    old[0] / old[1], new[0] / new[1]
                ):
                    weak.append((evidence, edge))
            if not weak:
                break
            edges = [edge for edge in edges if edge != min(weak)[1]]
        return edges
