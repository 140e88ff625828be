"""Calendar periods, and the choice of one that suits a run of dated reviews."""

import datetime
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

UNITS = ("day", "week", "month", "quarter", "year")
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
# Not strftime's: the page is in English whatever the machine's locale.
_MONTH_NAMES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")

# What Unix, spreadsheets and databases write for "no date". However many reviews have one, it is none.
_PLACEHOLDERS = frozenset(
    {"0001-01-01", "1601-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1904-01-01"}
    | {"1969-12-31", "1970-01-01", "2099-12-31", "2999-12-31", "9999-01-01", "9999-12-31"}
)

# What a chart can show, and what the average period should hold.
MOST_PERIODS = 48
ENOUGH_REVIEWS = 30


class Period(NamedTuple):
    """A day, a week from Monday, a month, a quarter or a year. Neighbours have consecutive numbers."""

    unit: str
    number: int

    @classmethod
    def holding(cls, day: datetime.date, unit: str) -> "Period":
        if unit in _MONTHS:
            return cls(unit, (day.year * 12 + day.month - 1) // _MONTHS[unit])
        return cls(unit, (day.toordinal() - 1) // (7 if unit == "week" else 1))

    @property
    def first(self) -> datetime.date:
        if self.unit in _MONTHS:
            year, month = divmod(self.number * _MONTHS[self.unit], 12)
            return datetime.date(year, month + 1, 1)
        return datetime.date.fromordinal(self.number * (7 if self.unit == "week" else 1) + 1)

    @property
    def last(self) -> datetime.date:
        if self == Period.holding(datetime.date.max, self.unit):
            return datetime.date.max
        return Period(self.unit, self.number + 1).first - datetime.timedelta(days=1)

    @property
    def label(self) -> str:
        first = self.first
        month = f"{_MONTH_NAMES[first.month - 1]} {first.year}"
        return {
            "day": f"{first.day} {month}",
            "week": f"week of {first.day} {month}",
            "month": month,
            "quarter": f"Q{(first.month + 2) // 3} {first.year}",
            "year": str(first.year),
        }[self.unit]


def without_strays(reviews: Mapping[datetime.date, int]) -> list[datetime.date]:
    """The days in order, less placeholders such as 1970-01-01 and others that lie far from the rest."""
    days = sorted(day for day in reviews if day.isoformat() not in _PLACEHOLDERS)
    if not days:
        return []
    ordinals = np.array([day.toordinal() for day in days])
    weights = [reviews[day] for day in days]
    early, late = np.quantile(ordinals, [0.05, 0.95], weights=weights, method="inverted_cdf")
    reach = 3 * max(late - early, 365)
    return [day for day in days if early - reach <= day.toordinal() <= late + reach]


def choose_unit(first: datetime.date, last: datetime.date, reviews: int) -> str:
    """The shortest period that gives a readable number of points, with enough reviews in the average one.

    Where none has enough reviews, it is the longest that still gives three points.
    """
    points = {
        unit: Period.holding(last, unit).number - Period.holding(first, unit).number + 1 for unit in UNITS
    }
    readable = [unit for unit in UNITS if 3 <= points[unit] <= MOST_PERIODS]
    if not readable:
        return "day" if points["day"] < 3 else "year"
    return next((unit for unit in readable if reviews >= ENOUGH_REVIEWS * points[unit]), readable[-1])


class Calendar:
    """The consecutive periods that hold the dated reviews. `days` leaves out stray dates."""

    def __init__(self, reviews: Mapping[datetime.date, int]) -> None:
        self.days = without_strays(reviews)
        self.dated = sum(reviews[day] for day in self.days)
        self.strays = sum(reviews.values()) - self.dated
        self.periods: list[Period] = []
        if self.days:
            shortest = UNITS.index(choose_unit(self.days[0], self.days[-1], self.dated))
            for unit in UNITS[shortest:]:
                held = {Period.holding(day, unit).number for day in self.days}
                periods = [Period(unit, number) for number in range(min(held), max(held) + 1)]
                if self.periods and len(periods) < 3:
                    break
                self.periods = periods
                # Dates that are only as exact as the month would leave most weeks empty.
                if len(held) > len(periods) / 2:
                    break
        self._kept = {day.toordinal() for day in self.days}
        self._starts = np.array([period.first.toordinal() for period in self.periods], int)

    def holds(self, day: int) -> bool:
        return day in self._kept

    def positions(self, days: np.ndarray) -> np.ndarray:
        """The position of each ordinal day's period, or -1."""
        return np.where(np.isin(days, list(self._kept)), np.searchsorted(self._starts, days, "right") - 1, -1)
