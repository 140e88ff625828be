"""The choices that reading reviews takes."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Columns left at `None` are found by name and content. A column is given by its name or its number.

    The fields from `ids` on say what the caller uses, so that a fault in anything else cannot disturb it.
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
    dedupe: bool = False
    ids: bool = True
    ratings: bool = True
    dates: bool = False
    duplicates: bool = True
    keep_columns: bool = False
    by: Sequence[str] = ()

    @property
    def has_period(self) -> bool:
        return self.since is not None or self.until is not None

    def selection(self) -> str:
        """Which rows are chosen, as a phrase. Empty if all are."""
        parts = [f"{bound} {day}" for bound in ("since", "until") if (day := getattr(self, bound))]
        parts += [each.replace("=", " = ", 1).replace("! = ", " ≠ ", 1) for each in self.where]
        return ", ".join([*parts, "without duplicates"] if self.dedupe else parts)
