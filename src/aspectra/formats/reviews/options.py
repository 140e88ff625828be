"""What a user asks of a reading, and the rows that this chooses."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

from aspectra.errors import AspectraError, near_matches
from aspectra.formats.reviews.dates import ORDERS, parse_period
from aspectra.formats.reviews.table import cell_text, label_key, listed, quoted

_CONDITION = re.compile(r"(.+?)(!?)==?(.*)", re.DOTALL)
# The most values of a column that are kept, to suggest one in a message.
_EXAMPLES = 200


@dataclass(frozen=True)
class ReadOptions:
    """Columns left at `None` are found by name and content. A column is given by its name or its number.

    The fields from `ids` on say what the caller uses, so that a fault in anything else cannot disturb it.
    With `dates=None`, only the dates that are clear are read, and nothing is said of the others.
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
    since: str | date | None = None
    until: str | date | None = None
    where: Sequence[str] = ()
    dedupe: bool | None = None
    ids: bool = True
    ratings: bool = True
    dates: bool | None = False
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


class Selection:
    """`where`, `since` and `until`. A column matches any of its values, and every column has to match."""

    def __init__(self, options: ReadOptions) -> None:
        # By column, the values that it may have, may not have, and had. Each is under its `label_key`.
        self._wanted, self._refused, self._seen = (defaultdict[str, dict[str, str]](dict) for _ in range(3))
        for given in options.where:
            if not (match := _CONDITION.fullmatch(given)):
                raise AspectraError(f"`where` {quoted(given)}: has no value. Write it as COLUMN=VALUE.")
            column, negated, value = match.groups()
            (self._refused if negated else self._wanted)[column.strip().casefold()][label_key(value)] = value
        self.columns = list(self._wanted | self._refused)
        self._first, self._last = _period("since", options)[0], _period("until", options)[1]
        if self._first > self._last:
            raise AspectraError(f"`since` ({self._first}) is after `until` ({self._last}). Swap them.")
        self._earliest, self._latest = date.max, date.min

    def allows(self, column: str, cell: str) -> bool:
        key, wanted, seen = label_key(cell), self._wanted[column], self._seen[column]
        if len(seen) < _EXAMPLES or key in wanted:
            seen.setdefault(key, cell)
        return key not in self._refused[column] and (not wanted or key in wanted)

    def covers(self, day: date) -> bool:
        self._earliest, self._latest = min(self._earliest, day), max(self._latest, day)
        return self._first <= day <= self._last

    def unmatched(self) -> Iterator[str]:
        """A sentence for each wanted value that no row had."""
        for column, wanted in self._wanted.items():
            seen = self._seen[column]
            for value in (value for key, value in wanted.items() if key not in seen):
                hint = near_matches(value, seen.values()) or f" It holds {listed([*seen.values()][:8])}."
                yield f"No row has {quoted(value)} in {quoted(column)}.{hint}"

    def dates_seen(self) -> str:
        return f"The dates run from {self._earliest} to {self._latest}." if self._latest > date.min else ""


def _period(bound: str, options: ReadOptions) -> tuple[date, date]:
    if (given := getattr(options, bound)) is None:
        return date.min, date.max
    if period := parse_period(cell_text(given), options.date_order):
        return period
    raise AspectraError(
        f"`{bound}` {quoted(given)}: is not one clear date. Write it as 2024-01-31, 2024-01 or 2024."
    )
