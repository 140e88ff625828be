"""What a user asks of a reading, and the rows that this chooses."""

import datetime
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from aspectra.errors import AspectraError, near_matches
from aspectra.formats.reviews.dates import ORDERS, parse_period
from aspectra.formats.reviews.table import Cells, cell_text, label_key, quoted
from aspectra.records import Review

# A review's value in one column, from the review and its row.
Cell = Callable[[Review, Cells], Any]

_CONDITION = re.compile(r"(.+?)(!?)==?(.*)", re.DOTALL)
# The most values of a column that are kept, to suggest one in a message.
_EXAMPLES = 200


@dataclass(frozen=True)
class ReadOptions:
    """Columns left at `None` are found by name and content. A column is given by its name or its number.

    The fields from `ids` on say what the caller uses, so that a fault in anything else cannot disturb it.
    `duplicates` asks for fingerprints, by which repeats can be left out later.
    Each column in `by` is put in `Review.columns` as a label: one spelling for a value, and None for none.
    """

    text_columns: Sequence[str] = ()
    id_column: str | None = None
    rating_column: str | None = None
    date_column: str | None = None
    entity_column: str | None = None
    pros_column: str | None = None
    cons_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    header: bool | None = None
    per_question: bool = False
    rating_scale: float | None = None
    since: str | datetime.date | None = None
    until: str | datetime.date | None = None
    where: Sequence[str] = ()
    dedupe: bool | None = None
    ids: bool = True
    ratings: bool = True
    dates: bool = False
    duplicates: bool = True
    keep_columns: bool = False
    by: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.date_order not in (None, *ORDERS):
            raise AspectraError(f"`date_order` {self.date_order}: is not known. Give dmy, mdy or ymd.")
        if self.rating_scale is not None and not 0 < self.rating_scale < float("inf"):
            raise AspectraError(f"`rating_scale` is {self.rating_scale:g}. Give the best rating, such as 5.")

    @property
    def has_period(self) -> bool:
        return self.since is not None or self.until is not None

    def counted_once(self) -> Self:
        """For a fit or a report, which leave out repeats unless they are told to keep them."""
        return replace(self, dedupe=self.dedupe is not False)

    def selection(self) -> str:
        """Which rows are chosen, as a phrase. Empty if all are."""
        parts = [f"{bound} {day}" for bound in ("since", "until") if (day := getattr(self, bound))]
        parts += [each.replace("=", " = ", 1).replace("! = ", " ≠ ", 1) for each in self.where]
        return ", ".join(parts)


@dataclass
class _Condition:
    """The values that a column may have, and may not. `seen` are some that it had, for a message."""

    wanted: dict[str, str] = field(default_factory=dict)
    refused: set[str] = field(default_factory=set)
    seen: dict[str, str] = field(default_factory=dict)

    def allows(self, value: Any) -> bool:
        key = label_key(text := cell_text(value))
        if key not in self.seen and (len(self.seen) < _EXAMPLES or key in self.wanted):
            self.seen[key] = text
        return key not in self.refused and (not self.wanted or key in self.wanted)


class Selection:
    """`where`, `since` and `until`. A column matches any of its values, and every column has to match."""

    def __init__(self, options: ReadOptions) -> None:
        self._conditions: dict[str, _Condition] = {}
        for given in options.where:
            if not (match := _CONDITION.fullmatch(given)):
                raise AspectraError(f"`where` {quoted(given)}: has no value. Write it as COLUMN=VALUE.")
            column, negated, value = match.groups()
            condition = self._conditions.setdefault(column.strip().casefold(), _Condition())
            if negated:
                condition.refused.add(label_key(value))
            else:
                condition.wanted[label_key(value)] = value
        self.columns = list(self._conditions)
        self._first = _period("since", options.since, options.date_order)[0]
        self._last = _period("until", options.until, options.date_order)[1]
        if self._first > self._last:
            raise AspectraError(f"`since` ({self._first}) is after `until` ({self._last}). Swap them.")
        self._earliest, self._latest = datetime.date.max, datetime.date.min

    def matches(self, cells: Sequence[Cell], review: Review, row: Cells) -> bool:
        """`cells` give the value of each of `columns`."""
        pairs = zip(self._conditions.values(), cells, strict=True)
        # Every condition sees every row, so that it knows which of its values never occur.
        return False not in [condition.allows(cell(review, row)) for condition, cell in pairs]

    def covers(self, day: datetime.date) -> bool:
        self._earliest, self._latest = min(self._earliest, day), max(self._latest, day)
        return self._first <= day <= self._last

    def unmatched(self) -> list[str]:
        """A sentence for each wanted value that no row had."""
        return [
            f"No row has {quoted(value)} in {quoted(column)}."
            + (
                near_matches(value, condition.seen.values())
                or f" It holds {', '.join(map(quoted, list(condition.seen.values())[:8]))}."
            )
            for column, condition in self._conditions.items()
            for key, value in condition.wanted.items()
            if key not in condition.seen
        ]

    def dates_seen(self) -> list[str]:
        known = self._earliest <= self._latest
        return [f"The dates run from {self._earliest} to {self._latest}."] if known else []


def _period(
    name: str, given: str | datetime.date | None, order: str | None
) -> tuple[datetime.date, datetime.date]:
    if given is None:
        return datetime.date.min, datetime.date.max
    if period := parse_period(cell_text(given), order):
        return period
    raise AspectraError(
        f"`{name}` {quoted(given)}: is not one clear date. Write it as 2024-01-31, 2024-01 or 2024."
    )
