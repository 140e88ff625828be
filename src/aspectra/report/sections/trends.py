"""Complaints and mentions over time: their changes, and shifts in the sample that could feign one."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from aspectra.report.changes import Change, Drift, History, State, find_changes
from aspectra.report.counts import (
    ASPECT_COLUMNS,
    COMPLAINT,
    MENTION,
    NO_THEME,
    THEME_COLUMNS,
    aspect_cells,
    theme_cells,
)
from aspectra.report.periods import Period
from aspectra.report.section import Section, Table
from aspectra.report.statistics import ratio

SHARES = {"complaint_share": COMPLAINT, "mention_share": MENTION}
# A series with fewer is not searched for changes.
FEWEST_HITS = 5
# A change is recent within so many days of the end, or so many periods.
RECENT_DAYS, RECENT_PERIODS = 366, 3
# Reviews that get longer by this factor across a rise, or shorter across a fall, may be its cause.
_LENGTH_DOUBT = 1.1
# The entities whose shares of the reviews are followed.
_LARGEST_GROUPS = 10


class Stretch(NamedTuple):
    """The complaints of an item among the reviews of periods `first` through `last`."""

    first: int
    last: int
    complaints: int
    reviews: int

    @property
    def share(self) -> float:
        return self.complaints / self.reviews


class Movement(NamedTuple):
    state: State
    earlier: Stretch
    recent: Stretch


class Timeline(NamedTuple):
    """For each of P periods: int64[P] reviews, int64[P, I, 7] counts, and what could make the sample differ.

    characters  int64[P]
    long        int64[P]     reviews that are longer than the typical one
    entities    int64[P, G]  reviews of each of the largest entities
    """

    reviews: np.ndarray
    counts: np.ndarray
    characters: np.ndarray
    long: np.ndarray
    entities: np.ndarray


class Trends(Section):
    name = "trends"
    title = "Trends"

    @property
    def periods(self) -> list[Period]:
        return self.subject.calendar.periods

    def applies(self) -> bool:
        return len(self.periods) > 1 and bool(self.timeline.counts.any())

    @cached_property
    def timeline(self) -> Timeline:
        subject, size, entities = self.subject, len(self.periods), self.subject.groupings[0]
        reviews, characters, long = np.zeros((3, size), np.int64)
        counts = np.zeros((size, *subject.counts.shape), np.int64)
        mix = np.zeros((size, min(len(entities.names), _LARGEST_GROUPS)), np.int64)
        typical = np.median([np.median(list(map(len, block.texts))) for block in subject.blocks])
        for block in subject.blocks:
            periods, groups = subject.calendar.positions(block.days), entities.positions(block)
            block.add_to(counts, periods)
            dated, lengths = periods >= 0, np.array(list(map(len, block.texts)))
            for sums, values in (
                (reviews, np.ones_like(lengths)),
                (characters, lengths),
                (long, lengths > typical),
            ):
                np.add.at(sums, periods[dated], values[dated])
            known = dated & (groups >= 0) & (groups < mix.shape[1])
            np.add.at(mix, (periods[known], groups[known]), 1)
        return Timeline(reviews, counts, characters, long, mix)

    def series(self, item: int, share: str) -> tuple[np.ndarray, np.ndarray]:
        """Each period's hits and total."""
        return self.timeline.counts[:, item, SHARES[share]], self.timeline.reviews

    @cached_property
    def histories(self) -> dict[tuple[int, str], History]:
        """Every series with a change that is more than noise, the largest last change first."""
        subject, items = self.subject, self.subject.items
        finer = [*items.themes, *items.unthemed, items.all_unthemed] if subject.has_themes else []
        families = [
            [(aspect, share) for aspect in subject.aspects for share in SHARES],
            [(item, "complaint_share") for item in (*finer, items.everything)],
        ]
        found = []
        for family in families:
            # Each family gets half of the level, so that hundreds of themes don't blunt the aspects' tests.
            tried = [key for key in family if self.series(*key)[0].sum() >= FEWEST_HITS]
            found += [History(*key, find_changes(*self.series(*key), 2 * len(tried))) for key in tried]
        changed = sorted((each for each in found if each.changes), key=lambda each: -each.changes[-1].least)
        return {(history.item, history.share): history for history in changed}

    def is_recent(self, step: Change | Drift) -> bool:
        days = (self.periods[-1].last - self.periods[step.period].first).days
        return days <= RECENT_DAYS or len(self.periods) - step.period <= RECENT_PERIODS

    @cached_property
    def stories(self) -> list[History]:
        """Of complaints but general opinion: recent before old, rises before falls, themes first."""
        items = self.subject.items

        def order(history: History) -> tuple[bool, ...]:
            now, item = history.changes[-1], history.item
            return not self.is_recent(now), not now.rise, item not in items.themes, item in items.unthemed

        told = (each for each in self.histories.values() if each.share == "complaint_share")
        return sorted((each for each in told if not items[each.item].general), key=order)

    @property
    def growing(self) -> list[History]:
        """The stories of something in particular that has risen lately."""
        told = (each for each in self.stories if each.item != self.subject.items.everything)
        return [each for each in told if each.changes[-1].rise and self.is_recent(each.changes[-1])]

    def movement(self, item: int) -> Movement:
        """Complaints since their last change against those just before or, with none, in the last quarter."""
        hits, totals = self.series(item, "complaint_share")
        if history := self.histories.get((item, "complaint_share")):
            state, before, start = history.state, history.changes[-1].before, history.changes[-1].period
        else:
            # The shortest stretch that has a quarter of the periods and a tenth of the reviews.
            enough = np.flatnonzero(totals[::-1].cumsum()[::-1] >= totals.sum() / 10)[-1]
            state, before, start = "steady", 0, max(1, min(int(enough), len(hits) - max(1, len(hits) // 4)))
        earlier, recent = (
            Stretch(first, stop - 1, int(hits[first:stop].sum()), int(totals[first:stop].sum()))
            for first, stop in ((before, start), (start, len(hits)))
        )
        return Movement(state, earlier, recent)

    @cached_property
    def drifts(self) -> list[Drift]:
        reviews, _, characters, long, entities = self.timeline

        def shifted(kind: str, changes: list[Change], sums: np.ndarray, counts: np.ndarray) -> list[Drift]:
            def level(first: int, stop: int) -> float:
                return float(ratio(sums[first:stop].sum(), counts[first:stop].sum()))

            found: list[Drift] = []
            for c in changes:
                # Against the last level that was told of, so that a slow slide adds up.
                baseline = found[-1].value if found else level(0, changes[0].period)
                drift = Drift(kind, c.period, c.last, c.lasting, baseline, level(c.period, c.last + 1))
                found += [drift] if drift.size >= 1 else []
            return found

        # An export starts and stops within a period, so a dip at either end is no sign.
        whole = np.ones(len(reviews), int)
        whole[[0, -1]] = reviews[[0, -1]] >= reviews[[1, -2]]
        # As a small share of a large total, a count is Poisson's.
        volume = shifted(
            "volume", find_changes(reviews * whole, whole * 20 * reviews.max(), 3), reviews * whole, whole
        )
        length = shifted("length", find_changes(long, reviews, 3), characters, reviews)
        mixes = [
            drift._replace(entity=name)
            for name, counts in zip(self.subject.groupings[0].names, entities.T, strict=False)
            for drift in shifted("mix", find_changes(counts, reviews, 3 * entities.shape[1]), counts, reviews)
        ]
        # One entity's gain is the others' loss, so the largest stands for its period.
        mix = {drift.period: drift for drift in sorted(mixes, key=lambda drift: drift.size)}
        return sorted([*volume, *length, *mix.values()], key=lambda drift: drift.period)

    @property
    def main_drift(self) -> Drift:
        """The largest recent shift or, with none, the last."""
        return max(filter(self.is_recent, self.drifts), key=lambda drift: drift.size, default=self.drifts[-1])

    def drifts_at(self, *changes: Change) -> list[str]:
        """The kinds of shift in the sample that came within a period of a change, or slowly along with it."""
        kinds = [d.kind for d in self.drifts for change in changes if abs(d.period - change.period) <= 1]
        for change in changes if any(drift.kind == "length" for drift in self.drifts) else ():
            old, new = (
                self.timeline.characters[part].sum() / self.timeline.reviews[part].sum()
                for part in (slice(change.before, change.period), slice(change.period, change.last + 1))
            )
            kinds += ["length"] if (new / old if change.rise else old / new) >= _LENGTH_DOUBT else []
        return list(dict.fromkeys(kinds))

    def tables(self) -> dict[str, Table]:
        subject, (reviews, counts, *_) = self.subject, self.timeline
        periods = [(p.label, p.first.isoformat(), p.last.isoformat()) for p in self.periods]
        dates = ("period", "first_date", "last_date")

        def until(step: Change | Drift) -> str | None:
            return None if step.lasting else self.periods[step.last].label

        aspects = (
            (subject.items[aspect].name, *period, *aspect_cells(reviews[p], counts[p, aspect].tolist()))
            for aspect in subject.aspects
            for p, period in enumerate(periods)
        )
        themes = (
            (*subject.names(theme), *period, *theme_cells(reviews[p], counts[p, theme].tolist()))
            for theme in subject.ranking(subject.items.themes)
            for p, period in enumerate(periods)
        )
        changes = [
            (
                subject.names(item)[0],
                f"unthemed_{share}" if subject.items[item].theme == NO_THEME else share,
                *(
                    self.periods[c.period].label,
                    c.lasting,
                    c.baseline,
                    c.value,
                    c.value - c.baseline,
                    c.low,
                    c.high,
                ),
                *(until(c), subject.names(item)[1], ", ".join(self.drifts_at(c)) or None),
            )
            # What holds now comes first.
            for item, share, c in sorted(
                ((item, share, c) for item, share, found in self.histories.values() for c in found),
                key=lambda row: (not row[2].lasting, -row[2].least),
            )
            if subject.names(item)[0] is not None
        ]
        figures = ("baseline", "value", "change", "change_low", "change_high")
        drifts = [
            (d.kind, d.entity, self.periods[d.period].label, until(d), d.baseline, d.value)
            for d in self.drifts
        ]
        return {
            "trends": Table(("aspect", *dates, *ASPECT_COLUMNS), aspects),
            "theme_trends": Table(("aspect", "theme", *dates, *THEME_COLUMNS), themes),
            "changes": Table(
                ("aspect", "measure", "period", "lasting", *figures, "until", "theme", "sample_shift"),
                changes,
            ),
            "sample_shifts": Table(("kind", "entity", "period", "until", "baseline", "value"), drifts),
        }
