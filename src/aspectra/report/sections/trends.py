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
    name, title = "trends", "Trends"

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

    def headline(self, history: History) -> str:
        """The state now, such as "Up again since Oct 2025"."""
        now, during = history.changes[-1], self.subject.calendar.during
        if history.state == "over":
            return f"Back down: it was high {during(history.episode[0].first, now.first - 1)}"
        since = f"{history.state.capitalize()} {during(now.first, now.last, lasting=True)}"
        return f"{since}, but still high" if history.state == "easing" else since

    def stories(self, measure: int) -> list[History]:
        """Without general opinion: recent before old, specific before all, and then by people."""
        subject = self.subject
        told = (each for each in subject.timeline.histories.values() if each.measure == measure)
        specific = (each for each in told if not subject.items[each.item].general and each.state != "steady")
        recent, items = subject.calendar.is_recent, subject.items
        return sorted(specific, key=lambda h: (not recent(h.changes[-1].first), items[h.item].aspect == ANY))

    def tables(self) -> dict[str, Table]:
        subject, periods = self.subject, ("period", "first_date", "last_date", *COLUMNS)
        changes = ("aspect", "measure", "period", "lasting", "baseline", "value", "change", "change_low")
        drifts = [(d.kind, d.entity, *self._labels(d), d.baseline, d.value) for d in subject.timeline.drifts]
        themes = subject.ranking(subject.items.themes)
        return {
            "trends": Table(("aspect", *periods), self._period_rows(subject.aspects, 1)),
            "theme_trends": Table(("aspect", "theme", *periods), self._period_rows(themes, 2)),
            "changes": Table(
                (*changes, "change_high", "until", "theme", "sample_shift"), self._change_rows()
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
        changes = [(*key, c) for key, history in timeline.histories.items() for c in history.changes]
        for item, measure, c in sorted(changes, key=lambda row: (not row[2].lasting, -row[2].people)):
            (aspect, theme), (since, until) = subject.names(item), self._labels(c)
            old = subject.level(item, measure, c.before, c.first - 1).value
            new = subject.level(item, measure, c.first, c.last).value
            if aspect is not None and old is not None and new is not None:
                name = "unthemed_" * (subject.items[item].theme == NO_THEME) + _MEASURES[measure]
                factor, shifts = subject.estimates.factor(item, measure), ", ".join(timeline.drifts_at(c))
                figures = old, new, new - old, max(c.low * factor, -1), min(c.high * factor, 1)
                yield [aspect, name, since, c.lasting, *figures, until, theme, shifts or None]
