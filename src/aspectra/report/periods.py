"""Calendar periods, and the choice of one that suits a run of dated reviews."""

import datetime
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from aspectra.errors import AspectraError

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
# The most periods that a user may ask for. The search for changes grows with their square.
_MOST_ASKED = 400
# The present is also followed in so many of each shorter period, where the typical one has so many reviews.
_LATE_PERIODS, _LATE_REVIEWS = 12, 10
# What happened within so many days of the last review is recent.
_RECENT_DAYS = 366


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

    def __str__(self) -> str:
        """As it stands in a sentence."""
        return f"the {self.label}" if self.unit == "week" else self.label


def date_range(days: Sequence[datetime.date]) -> str:
    """From the first to the last, or nothing if there are none."""
    if not days:
        return ""
    first, last = days[0], days[-1]
    whole = first.day <= 3 and (Period.holding(last, "month").last - last).days < 3
    unit = "month" if whole or (last - first).days >= 90 else "day"
    return " to ".join(dict.fromkeys(Period.holding(day, unit).label for day in (first, last)))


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
    points = {unit: len(_numbers(first, last, unit)) for unit in UNITS}
    readable = [unit for unit in UNITS if 3 <= points[unit] <= MOST_PERIODS]
    if not readable:
        return "day" if points["day"] < 3 else "year"
    return next((unit for unit in readable if reviews >= ENOUGH_REVIEWS * points[unit]), readable[-1])


class Calendar:
    """The consecutive `periods` that hold the dated reviews. `days` leaves out stray dates.

    Changes are looked for in T steps: the periods, with the last of them divided as finely as the reviews
    allow, unless `unit` is given. One step starts on the day `cut`.

    starts     each step's first day
    period_of  int64[T]
    fineness   int64[T]  0 if a step starts a period, 1 if it starts one of the next shorter unit, and so on
    """

    def __init__(
        self, reviews: Mapping[datetime.date, int], unit: str | None = None, cut: datetime.date | None = None
    ) -> None:
        self.days, self._reviews = without_strays(reviews), reviews
        self.dated = sum(reviews[day] for day in self.days)
        self.strays = sum(reviews.values()) - self.dated
        self.periods = self._given(unit) if unit else self._chosen() if self.days else []
        self._units = UNITS[UNITS.index(self.periods[0].unit) :: -1] if self.periods else ()

        starts = {period.first for period in self.periods}
        for finer in () if unit else self._units[1:]:
            sizes = self._sizes(finer)
            late = self._periods(finer)[1:][-_LATE_PERIODS:]
            if late and np.median([sizes[period] for period in late]) >= _LATE_REVIEWS:
                starts |= {period.first for period in late}
        if cut and starts and min(starts) < cut <= self.days[-1]:
            starts.add(cut)
        self.starts = sorted(starts)
        self.fineness = np.array([self._units.index(self.ends(s)[0].unit) for s in range(len(starts))], int)
        self.period_of = np.cumsum(self.fineness == 0) - 1

    def _periods(self, unit: str) -> list[Period]:
        return [Period(unit, number) for number in _numbers(self.days[0], self.days[-1], unit)]

    def _sizes(self, unit: str) -> Counter[Period]:
        sizes = Counter[Period]()
        for day in self.days:
            sizes[Period.holding(day, unit)] += self._reviews[day]
        return sizes

    def _given(self, unit: str) -> list[Period]:
        if unit not in UNITS:
            raise AspectraError(f"`period` {unit!r}: is unknown. Choose one of: {', '.join(UNITS)}.")
        if not self.days:
            raise AspectraError("`period` needs dates, and these reviews have none. Try --date-column.")
        if (count := len(_numbers(self.days[0], self.days[-1], unit))) > _MOST_ASKED:
            raise AspectraError(
                f"These reviews span {count:,} {unit}s, and a report holds {_MOST_ASKED}. "
                "Choose a longer --period, or fewer reviews with --since."
            )
        return self._periods(unit)

    def _chosen(self) -> list[Period]:
        chosen, *longer = UNITS[UNITS.index(choose_unit(self.days[0], self.days[-1], self.dated)) :]
        for unit in longer:
            # Dates that are only as exact as the month would leave most weeks empty.
            if len(self._sizes(chosen)) > len(self._periods(chosen)) / 2 or len(self._periods(unit)) < 3:
                break
            chosen = unit
        return self._periods(chosen)

    def positions(self, days: np.ndarray) -> np.ndarray:
        """The step of each ordinal day, or -1."""
        steps = np.searchsorted([start.toordinal() for start in self.starts], days, "right") - 1
        return np.where(np.isin(days, [day.toordinal() for day in self.days]), steps, -1)

    def by_period(self, counts: np.ndarray) -> np.ndarray:
        """counts[T, ...] added up to counts[P, ...]."""
        return np.add.reduceat(counts, np.flatnonzero(self.fineness == 0))

    def steps_of(self, first: int, last: int) -> tuple[int, int]:
        """The first and last step of periods `first` through `last`."""
        start, stop = np.searchsorted(self.period_of, [first, last + 1]).tolist()
        return start, stop - 1

    def _days_of(self, first: int, last: int) -> tuple[datetime.date, datetime.date]:
        if last + 1 == len(self.starts):
            return self.starts[first], self.periods[-1].last
        return self.starts[first], self.starts[last + 1] - datetime.timedelta(days=1)

    def dates(self, first: int, last: int) -> tuple[str, str]:
        """The first and last day of steps `first` through `last`, in ISO form."""
        start, end = self._days_of(first, last)
        return start.isoformat(), end.isoformat()

    def ends(self, first: int, last: int | None = None) -> tuple[Period, Period]:
        """The longest periods that start and end steps `first` through `last`, or through the present."""
        start, end = self._days_of(first, len(self.starts) - 1 if last is None else last)
        pairs = ((Period.holding(start, unit), Period.holding(end, unit)) for unit in self._units)
        return next((a, b) for a, b in pairs if a.first == start and end in (b.last, self.periods[-1].last))

    def across(self, first: int, last: int) -> tuple[float, float]:
        """Where steps `first` through `last` start and end on a chart of the periods, from 0 to 100."""
        edges = [*(each.first.toordinal() for each in self.periods), self.periods[-1].last.toordinal() + 1]
        start, end = (day.toordinal() for day in self._days_of(first, last))
        left, right = np.interp([start, end + 1], edges, np.linspace(0, 100, len(edges))).tolist()
        return left, right

    def during(self, first: int, last: int, lasting: bool = False) -> str:
        """Steps `first` through `last` in words, with "since" only for what still holds."""
        start, end = self.ends(first, last)
        if start == end:
            return f"{'on' if start.unit == 'day' else 'in'} {start}"
        if lasting:
            return f"since {start}"
        # "From 21 to 22 Feb 2015" says the month and the year once.
        return f"from {str(start).removesuffix(end.label[-9:]).removesuffix(end.label[-5:])} to {end}"

    def is_recent(self, step: int) -> bool:
        return (self.days[-1] - self.starts[step]).days <= _RECENT_DAYS


def _numbers(first: datetime.date, last: datetime.date, unit: str) -> range:
    """Of the periods from one day to another."""
    return range(Period.holding(first, unit).number, Period.holding(last, unit).number + 1)
