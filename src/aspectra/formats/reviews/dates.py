"""Dates in the usual spellings. A date that can be read in several ways keeps all its readings.

No library gives those readings, and they find dates in ratings and names. docs/reviews.md has the comparison.
"""

import calendar
import functools
import re
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from typing import TypeVar

from aspectra.errors import AspectraError
from aspectra.formats.reviews.names import fold
from aspectra.formats.reviews.table import Table, is_missing, quoted
from aspectra.formats.spool import spool

T = TypeVar("T")

ORDERS = ("dmy", "mdy", "ymd")
# A date under each order in which it is valid, or under `_PLAIN` if it has only one reading by its form.
Readings = dict[str, date]
_PLAIN = "plain"

_MONTH_NAMES = """
    january jan januar jänner janvier janv enero ene gennaio gen janeiro januari stycznia ocak января янв
    february feb februar février févr fév febrero febbraio fevereiro februari lutego şubat февраля фев
    march mar märz mär mrz mars marzo março maart mrt marts marca mart maret марта мар
    april apr avril avr abril abr aprile kwietnia nisan апреля апр
    may mai mayo maggio mag maio mei maj maja mayıs мая май
    june jun juni juin junio giugno giu junho czerwca haziran июня июн
    july jul juli juillet juil julio luglio lug julho lipca temmuz июля июл
    august aug août agosto ago augustus augusti sierpnia ağustos agustus августа авг
    september sep sept septembre septiembre settembre set setembro września eylül сентября сен
    october oct oktober okt octobre octubre ottobre ott outubro out października ekim октября окт
    november nov novembre noviembre novembro listopada kasım ноября ноя
    december dec dezember dez décembre diciembre dic dicembre dezembro desember grudnia aralık декабря дек
"""
_MONTHS = {
    fold(name): month
    for month, names in enumerate(_MONTH_NAMES.strip().splitlines(), 1)
    for name in names.split()
}
_TIME = re.compile(
    r"t?\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\.?)? ?(?:z|utc|gmt)? ?(?:[+-]\d\d:?\d\d)?"
)
_YEAR_FIRST = re.compile(r"(?<![\d./-])(\d{4}) ?[-/.年년] ?(\d\d?)(?: ?[-/.月월] ?(\d\d?))?(?!\d)")
_YEAR_LAST = re.compile(r"(?<![\d./-])(\d\d?)([-/. ]) ?(\d\d?)(?:\2|,) ?(\d{4}|\d\d)(?!\d|[./-]\d)")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_OTHER_ORDER = (
    "the date {} has its day and month in another order than the rest, and was read in that order. "
    "Dates that fit both were read like the rest."
)


def _date(digits: str, month: int, day: int) -> date | None:
    year = int(digits)
    if len(digits) <= 2:  # Not 0001, which databases write for no date.
        year += 2000 if year < 69 else 1900
    try:
        return date(year, month, day) if 1900 <= year <= 2200 else None
    except ValueError:
        return None


def _from_number(text: str) -> date | None:
    number = float(text)
    if len(text) == 8 and text.isdecimal():
        return _date(text[:4], int(text[4:6]), int(text[6:]))
    if 25_569 <= number < 73_050:  # A spreadsheet's count of days, from 1970 to 2099.
        return date(1899, 12, 30) + timedelta(days=int(number))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 3e8 <= number / per_second < 4e9:
            return date(1970, 1, 1) + timedelta(seconds=number / per_second)
    return None


def _from_words(text: str) -> date | None:
    months = [_MONTHS[word] for word in re.findall(r"[^\W\d]+", text) if word in _MONTHS]
    numbers = re.findall(r"\d+", text)
    if not months or not 1 <= len(numbers) <= 2:
        return None
    # The last one, since "mar." is also Tuesday in French, Spanish and Italian.
    month = months[-1]
    if len(numbers) == 1:
        return _date(numbers[0], month, 1) if len(numbers[0]) == 4 else None
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return _date(year, month, int(day)) if len(year) in (2, 4) and len(day) <= 2 else None


def parse_date(text: str) -> Readings:
    """Empty if it is no date."""
    # Without its time, a day is parsed once however many reviews it has.
    return _parse(text[:10] if _ISO.match(text) else text) if len(text) <= 100 else {}


@functools.lru_cache(maxsize=8192)
def _parse(text: str) -> Readings:
    text = _TIME.sub(" ", fold(text)).strip()
    if _NUMBER.fullmatch(text):
        readings = {_PLAIN: _from_number(text)}
    elif match := _YEAR_FIRST.search(text):
        readings = {_PLAIN: _date(match[1], int(match[2]), int(match[3] or 1))}
    elif match := _YEAR_LAST.search(text):
        a, b, last = int(match[1]), int(match[3]), match[4]
        year_first = _date(match[1], b, int(last)) if len(last) == 2 else None
        readings = {"dmy": _date(last, b, a), "mdy": _date(last, a, b), "ymd": year_first}
    else:
        readings = {_PLAIN: _from_words(text)}
    return {order: day for order, day in readings.items() if day}


def _customary_orders(text: str) -> set[str]:
    """The orders in which people write a date of this shape: nobody means January by 01.02.2024."""
    match = _YEAR_LAST.search(text)
    return {".": {"dmy"}, "/": {"dmy", "mdy"}}.get(match[2] if match else "", set(ORDERS))


def parse_period(text: str, order: str | None) -> tuple[date, date] | None:
    """The first and last day of a year, a month or a day. None if it is no date, or could be several."""
    numbers = re.findall(r"\d+", text := text.strip())
    if len(text) == 4 and text.isdecimal():
        return (first, first.replace(month=12, day=31)) if (first := _date(text, 1, 1)) else None
    orders = {_PLAIN, *([order] if order else _customary_orders(text))}
    if len(days := {day for each, day in parse_date(text).items() if each in orders}) != 1:
        return None
    first = days.pop()
    is_month = len(numbers) == 1 + (not re.search(r"[^\W\d年月]", text)) and not _NUMBER.fullmatch(text)
    return first, first.replace(day=calendar.monthrange(first.year, first.month)[1]) if is_month else first


def read_dates(
    rows: Iterator[tuple[T, int, str]], table: Table, order: str | None, strict: bool = True
) -> Iterator[tuple[T, int, date | None]]:
    """Read the date of each (item, line, date as written), in the order that most of the file's dates show.

    From the first date that depends on the order, the rest of the file is read ahead.
    Unless it is `strict`, a date that is unclear is none, with no warning or error.
    """
    fitting = Counter[str]()

    def parsed() -> Iterator[tuple[T, int, str, Readings]]:
        for item, number, text in rows:
            if (readings := parse_date(text)) and _PLAIN not in readings:
                fitting.update(["all", *readings])
            elif strict and not readings and not is_missing(text):
                table.fault(number, "no date could be read from {}. Write it as 2024-01-31.", text)
            yield item, number, text, readings

    pending, orders = parsed(), [order] if order else []
    while row := next(pending, None):
        item, number, text, readings = row
        if not readings or _PLAIN in readings:
            yield item, number, readings.get(_PLAIN)
            continue
        if not orders:
            pending = spool(pending)
            # An order is out once twice as many dates speak against it as against the best.
            against = sorted((fitting["all"] - fitting[each], each) for each in ORDERS)
            orders = [each for count, each in against if count < max(1, 2 * against[0][0])]
        if strict and orders[0] not in readings:
            table.fault(number, _OTHER_ORDER, text)
        possible = readings.keys() & orders or set(readings)
        likely = possible & _customary_orders(text) or possible
        days = sorted({readings[each] for each in likely})
        if strict and len(days) > 1:
            raise AspectraError(
                f"{table.where(number)}: the date {quoted(text)} could be "
                f"{' or '.join(f'{day.day} {day:%B %Y}' for day in days)}, and the other dates don't settle "
                f"it. Give {' or '.join(f'`date_order={each!r}`' for each in sorted(possible))}."
            )
        # Where the order is open, 03/03 is clear by chance, and would stand for the whole file's period.
        yield item, number, days[0] if strict or len(likely) == 1 else None
