"""How much complaints and praise go with the rating."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aspectra.report.counts import COMPLAINT, PRAISE, column
from aspectra.report.section import Section, Table
from aspectra.report.statistics import Effect, Moments, Regression

# A complaint or praise in fewer rated reviews gets no effect.
FEWEST_REVIEWS = 10
# The regression's memory grows with the square of its features.
MOST_FEATURES = 100
MOST_THEMES = 30
_NO_EFFECT = (None, None, None)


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

    name = "ratings"
    title = "Ratings"
    fewest = FEWEST_REVIEWS

    @cached_property
    def _scale(self) -> tuple[float, float]:
        ends = [
            (np.nanmin(block.ratings, initial=math.inf), np.nanmax(block.ratings, initial=-math.inf))
            for block in self.subject.blocks
        ]
        return min(low for low, _ in ends), max(high for _, high in ends)

    def applies(self) -> bool:
        return self._scale[0] < self._scale[1] and self.subject.knows_sentiment

    @property
    def unit(self) -> str:
        return "stars" if self._scale[0] >= 0 and 1 < self._scale[1] <= 5 else "points"

    def _regression(self, marks: Sequence[tuple[int, int]]) -> Regression:
        """On those of these items and measures that enough rated reviews have. A feature is a `column`."""
        rated = self.subject.rated
        common = sorted(
            (mark for mark in marks if rated[mark] >= FEWEST_REVIEWS), key=lambda mark: -rated[mark]
        )
        features = [column(*mark) for mark in common[:MOST_FEATURES]]
        moments = Moments(len(features))
        for block in self.subject.blocks:
            firsts, said = block.by_person()
            rows = np.isfinite(block.ratings[firsts])
            moments.add(said[:, features].toarray()[rows], block.ratings[firsts][rows])
        return Regression(moments, features)

    @cached_property
    def aspect_links(self) -> list[Link]:
        """Every mentioned aspect, the one whose praise and complaints lie furthest apart first."""
        aspects = self.subject.aspects
        effect = self._regression(
            [(aspect, side) for aspect in aspects for side in (COMPLAINT, PRAISE)]
        ).effect
        links = []
        for aspect in aspects:
            bad, good = column(aspect, COMPLAINT), column(aspect, PRAISE)
            links.append(Link(aspect, effect({bad: 1}), effect({good: 1}), effect({good: 1, bad: -1})))
        return sorted(links, key=lambda link: -link.gap.value if link.gap else math.inf)

    @cached_property
    def theme_links(self) -> list[Link]:
        """The commonest complaints, the one that goes with the lowest rating first."""
        subject = self.subject
        themes = subject.ranking(
            (t for t in subject.items.themes if not subject.items[t].general), COMPLAINT
        )[:MOST_THEMES]
        others = [t for t in (*subject.items.themes, *subject.items.unthemed) if t not in themes]
        marks = [(item, COMPLAINT) for item in themes + subject.ranking(others, COMPLAINT)[:MOST_THEMES]]
        if not themes:
            return []
        effect = self._regression(marks + [(aspect, PRAISE) for aspect in subject.aspects]).effect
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
        subject = self.subject

        def ends(*names: str) -> list[str]:
            return [f"{name}{end}" for name in names for end in ("", "_low", "_high")]

        def rated(item: int, measure: int) -> list[object]:
            return [subject.rated[item, measure], subject.mean_ratings(item, measure)[0]]

        opinions = [
            [*subject.names(item), *rated(item, COMPLAINT), *rated(item, PRAISE)]
            + [cell for effect in effects for cell in effect or _NO_EFFECT]
            for item, *effects in self.aspect_links + self.theme_links
        ]
        effects = ends("complaint", "praise", "gap")
        counts = ("complaints", "complaint_mean_rating", "praises", "praise_mean_rating")
        return {"rating_effects": Table(("aspect", "theme", *counts, *effects), opinions)}
