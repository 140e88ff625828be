"""Links from figures to their reviews, and the choice of reviews that lets the page follow every link."""

from bisect import insort
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import numpy as np

from aspectra.formats.output import encodable
from aspectra.report.counts import ANY, COMPLAINT, MENTION, NO_THEME, PRAISE, REQUEST, column
from aspectra.report.groups import Grouping
from aspectra.report.section import Subject

# The reviews that the list tries to hold for a figure on the first screen, a called-out one, and any other.
HEADLINE, CALLED_OUT, PLAIN = 30, 5, 1
_SAYS = {MENTION: "", COMPLAINT: "negative", PRAISE: "positive", REQUEST: "request"}
# The ways in which reviews are split into parts: not at all, by steps of time, and by each grouping.
_WHOLE, _STEPS, _GROUPS = range(3)

# The reviews behind a figure: a split, a part of it, and a column of the marks.
Cell = tuple[int, int, int]
# A review's lot, number and characters.
Draw = tuple[float, int, int]


class Links:
    """Writes addresses, and notes what they lead to."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._quotas: dict[Cell, int] = defaultdict(int)
        self._quoted: list[int] = []

    def figure(
        self,
        item: int,
        measure: int,
        quota: int = CALLED_OUT,
        *,
        steps: tuple[int, int] | None = None,
        place: tuple[Grouping, int] | None = None,
        search: str = "",
    ) -> str:
        """For an item's reviews: all, those of a first through a last step, or those of a group."""
        subject, (_, aspect, theme, _) = self._subject, self._subject.items[item]
        split, part, total = _WHOLE, 0, subject.counts[item, measure]
        filters: dict[str, Any] = {
            "aspect": "" if aspect == ANY or theme >= 0 else aspect,
            "theme": {ANY: "", NO_THEME: "none"}.get(theme, item),
            "sentiment": _SAYS[measure],
            "search": search,
        }
        if steps:
            hits = subject.timeline.counts[steps[0] : steps[1] + 1, item, measure]
            split, part, total = _STEPS, steps[0] + int(hits.argmax()), hits.sum()
            filters |= zip(("from", "to"), subject.calendar.dates(*steps), strict=True)
        elif place:
            grouping, part = place
            split, total = _GROUPS + grouping.number, grouping.counts[part, item, measure]
            filters[f"group{grouping.number}"] = grouping.names[part]
        cell = split, part, column(item, measure)
        self._quotas[cell] = max(quota, self._quotas[cell])
        return _address(filters | {"of": "" if search else total})

    def group(self, grouping: Grouping, group: int) -> str:
        return _address({f"group{grouping.number}": grouping.names[group], "of": grouping.reviews[group]})

    def reviews(self, numbers: Sequence[int]) -> str:
        self._quoted += numbers
        return _address({"review": " ".join(map(str, numbers))})

    def chosen(self, most: int, room: int) -> dict[int, None]:
        """The numbers of reviews with `room` characters in all, the most needed first."""
        held, sample = self._drawn(most, room // 8)
        # Every cell gets a part of its quota before any gets all, and the sample takes the room that is left.
        turns = (
            (rank / self._quotas[cell], draw) for cell in held for rank, draw in enumerate(held[cell], 1)
        )
        chosen = dict.fromkeys(self._quoted)
        for _, number, size in [draw for _, draw in sorted(turns)] + sample:
            if len(chosen) >= most or room < 0:
                break
            room -= 0 if number in chosen else size
            chosen[number] = None
        return chosen

    def _drawn(self, most: int, longest: int) -> tuple[dict[Cell, list[Draw]], list[Draw]]:
        """The reviews with the lowest lots: each cell's quota, and `most` of all."""
        subject, held, sample = self._subject, defaultdict[Cell, list[Draw]](list), list[Draw]()
        sizes = 1, len(subject.calendar.starts), *(len(each.reviews) for each in subject.groupings)
        # A cell takes only a lot below its bar, which falls once it is full. The last row is for part -1.
        bars = [np.zeros((size + 1, subject.counts.size)) for size in sizes]
        for split, *place in self._quotas:
            bars[split][*place] = 1
        for block in subject.blocks:
            lots = np.where(block.sizes <= longest, block.lots, 1)
            numbers = range(block.first, block.first + len(lots))
            draws = list(zip(lots.tolist(), numbers, block.sizes.tolist(), strict=True))
            sample = sorted(sample + [draw for draw in draws if draw[0] < 1])[:most]
            rows, columns = block.marks.nonzero()
            splits = [np.zeros(len(lots), int), subject.timeline.positions(block)]
            for split, parts in enumerate(splits + [each.positions(block) for each in subject.groupings]):
                low = lots[rows] < bars[split][parts[rows], columns]
                for row, part, mark in np.column_stack([rows, parts[rows], columns])[low].tolist():
                    own, quota = held[split, part, mark], self._quotas[split, part, mark]
                    insort(own, draws[row])
                    if len(own) > quota:
                        bars[split][part, mark] = own.pop()[0]
        return held, sample


def _address(filters: Mapping[str, Any]) -> str:
    given = {key: encodable(str(value)) for key, value in filters.items() if value != ""}
    return f"#reviews?{urlencode(given)}"
