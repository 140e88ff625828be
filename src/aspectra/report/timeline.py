"""Complaints and mentions over time: their changes, and shifts in the sample that could feign one."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aspectra.report.changes import Change, History, find_changes
from aspectra.report.counts import COMPLAINT, MENTION, Block
from aspectra.report.groups import Grouping
from aspectra.report.periods import Calendar
from aspectra.report.rounding import percent
from aspectra.report.statistics import ratio
from aspectra.report.tally import Tally

# A series with fewer is not searched for changes.
_FEWEST_HITS = 5
# How far the sample must shift to be warned of: volume and length by a factor, an entity by a share.
_VOLUME_FACTOR, LENGTH_FACTOR, _MIX_CHANGE = 2.0, 1.25, 0.1
# Reviews that get longer by this factor across a rise, or shorter across a fall, may be its cause.
_LENGTH_DOUBT = 1.1
# The entities whose shares of the reviews are followed.
_LARGEST_GROUPS = 10


class Drift(NamedTuple):
    """From step `first` through `last`, the sample itself had `value` in place of `baseline`.

    `kind` is "volume" (reviews a period), "length" (characters a review) or "mix" (an entity's share).
    """

    kind: str
    first: int
    last: int
    lasting: bool
    baseline: float
    value: float
    entity: str | None

    @property
    def size(self) -> float:
        """In multiples of the smallest shift of its kind that is warned of."""
        low, high = sorted((self.baseline, self.value))
        if self.kind == "mix":
            return (high - low) / _MIX_CHANGE
        return math.log(high / max(low, 1e-9), _VOLUME_FACTOR if self.kind == "volume" else LENGTH_FACTOR)


class Timeline:
    """For each of the calendar's T steps: int64[T] `reviews`, and their int32[T, I, 4] `counts`."""

    def __init__(self, tally: Tally, calendar: Calendar, entities: Grouping) -> None:
        self._tally, self.calendar, self._entities = tally, calendar, entities.names[:_LARGEST_GROUPS]
        typical = np.median([np.median(block.lengths) for block in tally.blocks])

        def sample(block: Block) -> np.ndarray:
            """Texts, their characters, those longer than the typical one, and those of each large entity."""
            mix = entities.positions(block)[:, None] == np.arange(len(self._entities))
            return np.column_stack([np.ones(len(mix)), block.lengths, block.lengths > typical, mix])

        self.reviews, self.counts, self._sample = tally.split(len(calendar.starts), self.positions, sample)

    def positions(self, block: Block) -> np.ndarray:
        return self.calendar.positions(block.days)

    def sums(self, item: int, measure: int, first: int, last: int) -> tuple[int, int]:
        """The hits and the reviews of steps `first` through `last`."""
        steps = slice(first, last + 1)
        return int(self.counts[steps, item, measure].sum()), int(self.reviews[steps].sum())

    def lengthening(self, before: int, first: int, last: int) -> float:
        """How many times as long the reviews of steps `first` through `last` are as those since `before`."""
        old, new = self._sample[before:first].sum(axis=0), self._sample[first : last + 1].sum(axis=0)
        return float(new[1] / new[0] / max(old[1] / old[0], 1))

    @cached_property
    def histories(self) -> dict[tuple[int, int], History]:
        """By item and measure, each series with a change that is more than noise. Most people first."""
        items, found = self._tally.items, {}
        finer = [*items.themes, *items.unthemed, items.all_unthemed] if items.themes else []
        families = [
            [(aspect, measure) for aspect in items.aspects for measure in (COMPLAINT, MENTION)],
            [(item, COMPLAINT) for item in (*finer, items.everything)],
        ]
        for family in families:
            # Each family gets half of the level, so that hundreds of themes don't blunt the aspects' tests.
            tried = [key for key in family if self.counts[:, *key].sum() >= _FEWEST_HITS]
            for key in tried:
                series = self.counts[:, *key], self.reviews
                if changes := find_changes(*series, 2 * len(tried), self.calendar.fineness):
                    found[key] = History(*key, changes)
        return dict(sorted(found.items(), key=lambda pair: -pair[1].people))

    @cached_property
    def drifts(self) -> list[Drift]:
        if len(self.calendar.periods) < 2:
            return []
        texts, characters, long, *entities = self.calendar.by_period(self._sample).T

        def shifted(
            kind: str, changes: list[Change], sums: np.ndarray, counts: np.ndarray, name: str | None = None
        ) -> list[Drift]:
            def level(first: int, stop: int) -> float:
                return float(ratio(sums[first:stop].sum(), counts[first:stop].sum()))

            found: list[Drift] = []
            for c in changes:
                # Against the last level that was told of, so that a slow slide adds up.
                baseline = found[-1].value if found else level(0, changes[0].first)
                steps = self.calendar.steps_of(c.first, c.last)
                drift = Drift(kind, *steps, c.lasting, baseline, level(c.first, c.last + 1), name)
                found += [drift] if drift.size >= 1 else []
            return found

        # An export starts and stops within a period, so a dip at either end is no sign.
        whole = np.ones(len(texts), int)
        whole[[0, -1]] = texts[[0, -1]] >= texts[[1, -2]]
        # As a small share of a large total, a count is Poisson's.
        volume = find_changes(texts * whole, whole * 20 * texts.max(), 3)
        mixes = [
            drift
            for name, counts in zip(self._entities, entities, strict=True)
            for drift in shifted("mix", find_changes(counts, texts, 3 * len(entities)), counts, texts, name)
        ]
        drifts = [
            *shifted("volume", volume, texts * whole, whole),
            *shifted("length", find_changes(long, texts, 3), characters, texts),
            # One entity's gain is the others' loss, so the largest stands for its period.
            *{drift.first: drift for drift in sorted(mixes, key=lambda drift: drift.size)}.values(),
        ]
        return sorted(drifts, key=lambda drift: drift.first)

    def told(self, drift: Drift) -> str:
        when, unit = self.calendar.during(*drift[1:4]), self.calendar.periods[0].unit
        now, before = (
            percent(x) if drift.kind == "mix" else f"{x:,.0f}" for x in (drift.value, drift.baseline)
        )
        what = {
            "volume": f"there were {now} reviews a {unit}",
            "length": f"a review's remarks averaged {now} characters",
            "mix": f"{now} of the reviews were about {drift.entity}",
        }
        return f"{when[0].upper()}{when[1:]}, {what[drift.kind]}, against {before} before."

    @property
    def warning(self) -> str:
        """Of the largest recent shift or, with none, the last."""
        recent = (drift for drift in self.drifts if self.calendar.is_recent(drift.first))
        main = max(recent, key=lambda drift: drift.size, default=self.drifts[-1])
        return f"The reviews themselves shift over time, which can pass for a trend. {self.told(main)}"

    def drifts_near(self, step: int) -> list[str]:
        """The kinds of shift in the sample that came within a period of a step."""
        period = self.calendar.period_of
        return list(dict.fromkeys(d.kind for d in self.drifts if abs(period[d.first] - period[step]) <= 1))

    def drifts_at(self, *changes: Change) -> list[str]:
        """The kinds of shift that came with any of these changes, or slowly along with one."""
        kinds = [kind for change in changes for kind in self.drifts_near(change.first)]
        for change in changes if any(drift.kind == "length" for drift in self.drifts) else ():
            factor = self.lengthening(change.before, change.first, change.last)
            kinds += ["length"] if (factor if change.rise else 1 / factor) >= _LENGTH_DOUBT else []
        return list(dict.fromkeys(kinds))


def doubt(kinds: Sequence[str]) -> str:
    """A caution for a change that came with these kinds of shift in the sample."""
    *most, last = [kind.replace("volume", "number") for kind in kinds] or [""]
    return last and f"The {', '.join(most)}{' and ' if most else ''}{last} of reviews changed then too."
