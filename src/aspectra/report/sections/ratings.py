"""How much complaints and praise go with the rating."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from aspectra.report.counts import COMPLAINT, PRAISE, column
from aspectra.report.section import Section, Table
from aspectra.report.statistics import LEVEL

# A complaint or praise in fewer rated reviews gets no effect.
FEWEST_REVIEWS = 10
# The regression's memory grows with the square of its features.
MOST_FEATURES, MOST_THEMES = 100, 30


class Effect(NamedTuple):
    value: float
    low: float
    high: float


class Regression:
    """Least squares on a stream of `rows`: a design whose first column is ones, and its targets.

    Ratings pile up at the top of their scale, so the intervals are those for unequal variances (HC3).
    """

    def __init__(self, rows: Callable[[], Iterator[tuple[np.ndarray, np.ndarray]]]) -> None:
        sums = sum(design.T @ np.column_stack([design, target]) for design, target in rows())
        self._gram, products = np.hsplit(np.asarray(sums), [-1])
        self._inverse = np.linalg.pinv(self._gram, rtol=1e-11, hermitian=True)
        self._coefficients, self._covariance = self._inverse @ products[:, 0], np.zeros(self._gram.shape)
        for design, target in rows():
            pulls = design @ self._inverse
            errors = (target - design @ self._coefficients) / (1 - (pulls * design).sum(axis=1)).clip(1e-6)
            self._covariance += pulls.T @ (pulls * errors[:, None] ** 2)

    def effect(self, weights: np.ndarray) -> Effect | None:
        """A weighted sum of the coefficients with its 95% interval, if the rows can tell it."""
        # Features that always come together have no separate effects, though pinv would share one out.
        if not np.allclose(weights @ self._inverse @ self._gram, weights, atol=1e-5):
            return None
        value, variance = float(weights @ self._coefficients), max(weights @ self._covariance @ weights, 0)
        half = float(stdtrit(self._gram[0, 0] - 1, 1 - LEVEL / 2) * np.sqrt(variance))
        return Effect(value, value - half, value + half)


class Link(NamedTuple):
    """How ratings differ with a complaint about an item, with praise, and between the two (`gap`).

    The first two compare with reviews that take no side on it and say the same of everything else.
    """

    item: int
    complaint: Effect | None
    praise: Effect | None = None
    gap: Effect | None = None

    @property
    def measured(self) -> bool:
        return bool(self.complaint or self.praise or self.gap)


class Ratings(Section):
    """Regressions on many marks at once, so that none is credited with what goes with another."""

    name, title, fewest = "ratings", "Ratings", FEWEST_REVIEWS

    @cached_property
    def _scale(self) -> tuple[float, float]:
        known = (block.ratings[np.isfinite(block.ratings)] for block in self.subject.blocks)
        ends = [end for ratings in known if len(ratings) for end in (ratings.min(), ratings.max())]
        return min(ends, default=0), max(ends, default=0)

    def applies(self) -> bool:
        return self._scale[0] < self._scale[1] and self.subject.knows_sentiment

    @property
    def unit(self) -> str:
        return "stars" if self._scale[0] >= 0 and 1 < self._scale[1] <= 5 else "points"

    def _effects(self, marks: Sequence[tuple[int, int]]) -> Callable[[dict[int, int]], Effect | None]:
        """Regress on those of these items and measures that enough rated reviews have. Ask by `column`."""
        rated = self.subject.rated
        common = sorted((mark for mark in marks if rated[mark] >= FEWEST_REVIEWS), key=lambda m: -rated[m])
        features = [column(*mark) for mark in common[:MOST_FEATURES]]

        def rows() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for block in self.subject.blocks:
                firsts, said = block.by_person()
                design = np.column_stack([np.ones(len(firsts)), said[:, features].toarray()])
                known = np.isfinite(ratings := block.ratings[firsts])
                yield design[known], ratings[known]

        def effect(weights: dict[int, int]) -> Effect | None:
            vector = np.array([0, *(weights.get(feature, 0) for feature in features)])
            return regression.effect(vector) if weights.keys() <= set(features) else None

        regression = Regression(rows)
        return effect

    @cached_property
    def aspect_links(self) -> list[Link]:
        """Every mentioned aspect, the one whose praise and complaints lie furthest apart first."""
        aspects = self.subject.aspects
        effect = self._effects([(aspect, side) for aspect in aspects for side in (COMPLAINT, PRAISE)])
        links = []
        for aspect in aspects:
            bad, good = column(aspect, COMPLAINT), column(aspect, PRAISE)
            links.append(Link(aspect, effect({bad: 1}), effect({good: 1}), effect({good: 1, bad: -1})))
        return sorted(links, key=lambda link: -link.gap.value if link.gap else math.inf)

    @cached_property
    def theme_links(self) -> list[Link]:
        """The commonest complaints, the one that goes with the lowest rating first."""
        subject = self.subject
        if not (themes := subject.themes()[:MOST_THEMES]):
            return []
        others = [t for t in (*subject.items.themes, *subject.items.unthemed) if t not in themes]
        marks = [(item, COMPLAINT) for item in themes + subject.ranking(others, COMPLAINT)[:MOST_THEMES]]
        effect = self._effects(marks + [(aspect, PRAISE) for aspect in subject.aspects])
        links = [Link(theme, effect({column(theme, COMPLAINT): 1})) for theme in themes]
        return sorted(links, key=lambda link: link.complaint.value if link.complaint else math.inf)

    @cached_property
    def reach(self) -> float:
        """How far the charts run on each side of zero: a round number that holds every interval."""
        links = self.aspect_links + self.theme_links
        effects = [effect for link in links for effect in (link.complaint, link.praise) if effect]
        furthest = max([1e-9, *(max(-effect.low, effect.high) for effect in effects)])
        step = 10 ** math.floor(math.log10(furthest)) / 2
        return math.ceil(furthest / step) * step

    def tables(self) -> dict[str, Table]:
        subject, rows = self.subject, []
        for item, *effects in self.aspect_links + self.theme_links:
            row: list[object] = [*subject.names(item)]
            for side in (COMPLAINT, PRAISE):
                row += subject.rated[item, side], subject.mean_ratings(item, side)[0]
            rows.append(row + [cell for effect in effects for cell in effect or (None, None, None)])
        header = ["aspect", "theme", "complaints", "complaint_mean_rating", "praises", "praise_mean_rating"]
        header += [f"{name}{end}" for name in Link._fields[1:] for end in ("", "_low", "_high")]
        return {"rating_effects": Table(header, rows)}
