"""Finding the changes in a share over time that are more than noise.

This is circular binary segmentation (Olshen and others, 2004) with a binomial likelihood: the stretch of
periods that differs most from those around it is cut out, again and again, while the cuts are significant.
"""

from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from aspectra.report.statistics import LEVEL, contrast, difference_interval, log_likelihood, p_value, ratio

# With enough reviews any wobble is significant. A change must be two points, or half as much again.
SMALLEST_CHANGE, SMALLEST_FACTOR = 0.02, 1.5
# A series that wobbles is tested against its own wobble. But where its odds change by SMALLEST_FACTOR, no
# more wobble is allowed for than this part of its level: the rest of a spike would otherwise hide its peak.
_MOST_WOBBLE = 0.15
# And it is tested as one of many series only if its odds change by less than this factor.
LARGE_FACTOR = 2.0
# The log likelihood that an edge must gain to be placed by a unit of time that is one shorter.
_FINER_COST = 2.0
# Each cut adds a step or an episode.
MOST_CUTS = 6
# The dispersion of a short series is estimated as if it had this many more periods, of plain sampling noise.
_PRIOR_PERIODS = 4
# A complaint is new if it had less than this part of its share before.
NEW = 0.1
# A share is back at a level when it has gone all but this part of the way there.
NEAR = 0.25


State = Literal["new", "up", "up again", "spike", "down", "easing", "over", "steady", "added"]


class Change(NamedTuple):
    """A share went from `baseline` to `value` in period `first`, and stayed there through period `last`.

    It had been at `baseline` since period `before`. `lasting` says that no change follows, `low` and `high`
    bound value − baseline, and `reviews` are those at the new level.
    """

    before: int
    first: int
    last: int
    lasting: bool
    baseline: float
    value: float
    low: float
    high: float
    reviews: float

    @property
    def people(self) -> float:
        """How many more or fewer there were than at the old level."""
        return abs(self.value - self.baseline) * self.reviews

    @property
    def rise(self) -> bool:
        return self.value > self.baseline


class History(NamedTuple):
    """The changes in the share of an item's complaints or mentions, in order of time."""

    item: int
    measure: int
    changes: list[Change]

    @property
    def state(self) -> State:
        """How things stand in the last period."""
        *earlier, now = self.changes
        if not now.rise:
            if not self.episode:
                return "down"
            usual, peak = self.episode[0].baseline, max(change.value for change in self.episode)
            return "over" if now.value - usual < NEAR * (peak - usual) else "easing"
        if not earlier:
            return "new" if now.baseline < NEW * now.value else "up"
        # Every other share dips while one spikes, and the end of such a dip is no news.
        dip, usual = earlier[-1], earlier[-1].baseline
        brief = 2 * (now.first - dip.first) < dip.first - dip.before + now.last - now.first
        if len(earlier) == 1 and brief and not dip.rise and now.value - usual < NEAR * (usual - dip.value):
            return "steady"
        falls = (change for change in earlier if not change.rise)
        was_high = any(c.baseline > min(SMALLEST_FACTOR * c.value, (1 - NEAR) * now.value) for c in falls)
        return "up again" if was_high or any(a.rise > b.rise for a, b in pairwise(earlier)) else "up"

    @property
    def levels(self) -> list[tuple[int, int]]:
        """The first and last period of each."""
        first = self.changes[0]
        return [(first.before, first.first - 1), *((change.first, change.last) for change in self.changes)]

    @property
    def episode(self) -> list[Change]:
        """The rises, and any falls after them, that came just before the last change."""
        earlier = self.changes[:-1]
        rises = [i for i, change in enumerate(earlier) if change.rise and not (i and earlier[i - 1].rise)]
        episode = earlier[rises[-1] :] if rises else []
        # A fall to the old level has already ended it.
        ended = any(not c.rise and not differ(c.value, episode[0].baseline) for c in episode)
        return [] if ended or any(c.value < episode[0].baseline for c in episode) else episode

    @property
    def people(self) -> float:
        """Those whom the last change affects or, if it ended an episode, those whom that did."""
        if self.changes[-1].rise or not self.episode:
            return self.changes[-1].people
        return sum((change.value - self.episode[0].baseline) * change.reviews for change in self.episode)


def find_changes(
    hits: np.ndarray, totals: np.ndarray, searches: int, fineness: np.ndarray | None = None
) -> list[Change]:
    """Every change of level in a series, in order of time. `fineness` is as in `Calendar`.

    The tests allow for every stretch tried in each of `searches` series (Bonferroni), and for periods
    that differ among themselves more than sampling alone would make them (quasi-likelihood).
    """
    periods = np.flatnonzero(totals)
    if len(periods) < 2:
        return []
    series = _Series(hits[periods], totals[periods])
    fineness = np.zeros(len(totals)) if fineness is None else fineness
    # After periods with no reviews, a level starts at the roundest date that it can.
    opens = [0, *(b - int(fineness[b:a:-1].argmin()) for a, b in pairwise(periods.tolist())), len(totals)]
    costs = _FINER_COST * fineness[opens[:-1]]
    edges = series.cut(LEVEL / searches)
    if len(edges) == 2:
        return []
    edges = series.ended(series.merged(series.refined(edges, costs)), costs)
    changes, (dispersion, _) = [], series.dispersion(edges)
    for before, start, stop in zip(edges, edges[1:], edges[2:], strict=False):
        new, old = series.sums(start, stop), series.sums(before, start)
        bounds = difference_interval(*(float(count / dispersion) for count in (*new, *old)))
        places = opens[before], opens[start], opens[stop] - 1, stop == len(periods)
        levels = float(old[0] / old[1]), float(new[0] / new[1])
        changes.append(Change(*places, *levels, *bounds, float(new[1])))
    return changes


def differ(share: float, other: float) -> bool:
    """Whether two levels are far enough apart to act on."""
    low, high = sorted((share, other))
    return high - low >= SMALLEST_CHANGE or high > SMALLEST_FACTOR * low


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

    def capped(self, dispersion: float) -> float:
        """No more than a wobble of `_MOST_WOBBLE` gives, in the typical period."""
        return min(dispersion, 1 + _MOST_WOBBLE**2 * float(self.hits.mean()))

    def cut(self, level: float) -> list[int]:
        """The edges after the last significant cut. Until all are made, the rest inflate the dispersion."""
        edges = kept = [0, self.n]
        for _ in range(MOST_CUTS):
            _, evidence, tries, factor, cuts = min(self._best_cut(*stretch) for stretch in pairwise(edges))
            edges = sorted({*edges, *cuts})
            # With nearly a level for each period, nothing is left to tell the dispersion by.
            if not cuts or p_value(evidence) * tries > level or len(edges) - 1 > max(3, self.n / 2):
                break
            dispersion, freedom = self.dispersion(edges)
            chance = fdtrc(1, freedom, evidence / dispersion) if freedom else p_value(evidence / dispersion)
            if factor >= SMALLEST_FACTOR:
                chance = min(chance, p_value(evidence / self.capped(dispersion)))
            if chance * tries <= (LEVEL if factor >= LARGE_FACTOR and freedom else level):
                kept = edges
        return kept

    def _best_cut(self, start: int, stop: int) -> tuple[float, float, int, float, list[int]]:
        """The best stretch to cut out: its score and G, how many were tried, its odds ratio and edges."""
        if stop - start < 2:
            return np.inf, 0.0, 1, 1.0, []
        first, last = np.array(np.triu_indices(stop - start, 1)) + start
        evidence = contrast(*self.sums(first, last), *self.sums(start, stop))
        # Steps and episodes each get half of the level, so that the many episodes don't hide a step.
        tries = np.where(first == start, 2 * (self.n - 1), (self.n - 1) * (self.n - 2))
        scores = 2 * np.log(tries) - evidence
        best = scores.argmin()
        inside = self.sums(first[best], last[best])
        odds = [(hits + 1) / (total - hits + 1) for hits, total in (inside, self.sums(start, stop) - inside)]
        edges = [int(first[best]), int(last[best])]
        return scores[best], evidence[best], tries[best], max(odds) / min(odds), edges

    def refined(self, edges: list[int], costs: np.ndarray) -> list[int]:
        """Each edge at its likeliest place between its neighbours, which may have been cut after it."""
        edges = list(edges)
        for i in range(1, len(edges) - 1):
            places = np.arange(edges[i - 1] + 1, edges[i + 1])
            before, after = self.sums(edges[i - 1], places), self.sums(places, edges[i + 1])
            fits = log_likelihood(*before) + log_likelihood(*after) - costs[places]
            edges[i] = int(places[fits.argmax()])
        return edges

    def merged(self, edges: list[int]) -> list[int]:
        """Without the edges between levels that are alike, as one side of a cut-out stretch can be."""
        dispersion = self.capped(self.dispersion(edges)[0])
        while len(edges) > 2:
            weak = []
            for before, edge, stop in zip(edges, edges[1:], edges[2:], strict=False):
                old, new = self.sums(before, edge), self.sums(edge, stop)
                evidence = float(contrast(*new, *(old + new))) / dispersion
                is_chance = p_value(evidence) * (stop - before - 1) > LEVEL
                if is_chance or not differ(old[0] / old[1], new[0] / new[1]):
                    weak.append((evidence, edge))
            if not weak:
                break
            edges = [edge for edge in edges if edge != min(weak)[1]]
        return edges

    def ended(self, edges: list[int], costs: np.ndarray) -> list[int]:
        """With the end of the last rise, where the latest periods are far likelier at the level before it.

        That a rise still holds is a claim too, so its end need not stand out among all stretches.
        """
        if len(edges) < 3 or edges[-1] - edges[-2] < 2:
            return edges
        places = np.arange(edges[-2] + 1, self.n)
        levels = self.sums(*edges[-3:-1]), self.sums(edges[-2], places)
        usual, raised = (np.clip(hits / totals, 1e-4, 1 - 1e-4) for hits, totals in levels)
        hits, totals = self.sums(places, self.n)
        gains = hits * np.log(usual / raised) + (totals - hits) * np.log((1 - usual) / (1 - raised))
        gains = (gains / self.dispersion(edges)[0] - costs[places]) * (raised > usual)
        has_ended = gains.max() > np.log(4 / LEVEL)
        return [*edges[:-1], int(places[gains.argmax()]), self.n] if has_ended else edges
