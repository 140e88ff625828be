"""Each share period by period, and the story of those that changed."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from aspectra.report.changes import Change, History
from aspectra.report.counts import ANY, COMPLAINT, MENTION, NO_THEME
from aspectra.report.estimates import COLUMNS
from aspectra.report.section import Section, Table
from aspectra.report.statistics import Share
from aspectra.report.timeline import Drift

_MEASURES = {COMPLAINT: "complaint_share", MENTION: "mention_share"}


class Trends(Section):
    name = "trends"
    title = "Trends"

    def applies(self) -> bool:
        return len(self.subject.calendar.periods) > 1 and bool(self.subject.timeline.counts.any())

    @cached_property
    def reviews(self) -> np.ndarray:
        return self.subject.calendar.by_period(self.subject.timeline.reviews)

    @cached_property
    def counts(self) -> np.ndarray:
        return self.subject.calendar.by_period(self.subject.timeline.counts)

    def shares(self, item: int, measure: int) -> list[Share]:
        """With ranges for chance alone: the model errs alike in every period."""
        hits = self.counts[:, item, measure]
        estimates = self.subject.estimates.parts(item, measure, hits, self.reviews)
        return [Share.of((each.value or 0) * n, n) for each, n in zip(estimates, self.reviews, strict=True)]

    @property
    def themes(self) -> list[int]:
        items = self.subject.items
        return self.subject.ranking((theme for theme in items.themes if not items[theme].general), COMPLAINT)

    def stories(self, measure: int) -> list[History]:
        """Without general opinion: recent before old, specific before all, and then by people."""
        subject = self.subject
        told = (each for each in subject.timeline.histories.values() if each.measure == measure)
        specific = (each for each in told if not subject.items[each.item].general and each.state != "steady")
        recent, items = subject.calendar.is_recent, subject.items
        return sorted(specific, key=lambda h: (not recent(h.changes[-1].first), items[h.item].aspect == ANY))

    def tables(self) -> dict[str, Table]:
        subject, timeline = self.subject, self.subject.timeline
        dates = ("period", "first_date", "last_date")
        figures = ("baseline", "value", "change", "change_low", "change_high")
        drifts = [(d.kind, d.entity, *self._labels(d), d.baseline, d.value) for d in timeline.drifts]
        return {
            "trends": Table(("aspect", *dates, *COLUMNS), self._period_rows(subject.aspects, 1)),
            "theme_trends": Table(
                ("aspect", "theme", *dates, *COLUMNS),
                self._period_rows(subject.ranking(subject.items.themes), 2),
            ),
            "changes": Table(
                ("aspect", "measure", "period", "lasting", *figures, "until", "theme", "sample_shift"),
                self._change_rows(),
            ),
            "sample_shifts": Table(("kind", "entity", "period", "until", "baseline", "value"), drifts),
        }

    def _labels(self, stretch: Change | Drift) -> tuple[str, str | None]:
        first, last = self.subject.calendar.ends(stretch.first, stretch.last)
        return first.label, None if stretch.lasting else last.label

    def _period_rows(self, items: Sequence[int], n_names: int) -> Iterator[list[Any]]:
        subject = self.subject
        for item in items:
            cells = subject.estimates.cells(item, self.counts[:, item], self.reviews)
            for period, own in zip(subject.calendar.periods, cells, strict=True):
                dates = period.label, period.first.isoformat(), period.last.isoformat()
                yield [*subject.names(item)[:n_names], *dates, *own]

    def _change_rows(self) -> Iterator[list[Any]]:
        """What holds now comes first, and then what affects most people."""
        subject, timeline = self.subject, self.subject.timeline
        changes = [
            (*key, change) for key, history in timeline.histories.items() for change in history.changes
        ]
        for item, measure, c in sorted(changes, key=lambda row: (not row[2].lasting, -row[2].people)):
            (aspect, theme), (since, until) = subject.names(item), self._labels(c)
            old = subject.level(item, measure, c.before, c.first - 1).value
            new = subject.level(item, measure, c.first, c.last).value
            if aspect is not None and old is not None and new is not None:
                name = "unthemed_" * (subject.items[item].theme == NO_THEME) + _MEASURES[measure]
                factor, shifts = subject.estimates.factor(item, measure), ", ".join(timeline.drifts_at(c))
                figures = old, new, new - old, max(c.low * factor, -1), min(c.high * factor, 1)
                yield [aspect, name, since, c.lasting, *figures, until, theme, shifts or None]
