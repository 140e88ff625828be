"""Telling a repeat of a review, as overlapping exports hold, from another person's use of the same words.

A review has a fingerprint for each way in which it can be recognised, and shares one with every repeat:

- a long text, with its writer and its time;
- a short text with the rest of its row, if that names a writer and a day, or a time to the second;
- its text with its id, unless the id only counts the rows;
- failing the first two, its row with those before it, since exports overlap by runs of rows.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from hashlib import blake2b
from itertools import chain, islice
from typing import TypeVar
from zlib import crc32

from aspectra.formats.reviews.dates import parse_date
from aspectra.formats.reviews.table import cell_text, is_missing
from aspectra.formats.spool import batches
from aspectra.records import Review
from aspectra.wording import counted

T = TypeVar("T")

# Two inputs that start with this many equal rows are taken for two exports of the same reviews.
OPENING = 5
# In bytes without spaces. Two people seldom write the same text of this length.
_LONG_TEXT = 50
# The reviews in one query. Each has two fingerprints at most, and SQLite may take only 500 rows.
_AT_ONCE = 250
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?")
_NOBODY = re.compile(r"anon|user$|customer$|guest$|unknown|kunde$|cliente?$")
_LOWER_CASE = bytes(range(256)).lower()


def _hash(*parts: object) -> int:
    """The same in every run, since a model keeps it."""
    return _digest("\0".join(map(str, parts)).encode(errors="surrogatepass"))


def _digest(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


def _marked(text: int, mark: str) -> int:
    """A text's hash with a mark. A checksum is enough to tell the few copies of one long text apart."""
    return text ^ crc32(mark.encode(errors="surrogatepass")) << 16


@lru_cache(maxsize=4096)
def _moment(written: str) -> tuple[str, bool]:
    """A date however it is spelt, and whether it is exact to the second."""
    days = parse_date(written)
    if not (day := days.get("dmy") or days.get("mdy")):
        return "", False
    if clock := _CLOCK.search(written):
        seconds = int(clock[1]) % 12 * 3600 + int(clock[2]) * 60 + int(clock[3] or 0)
    else:
        seconds = int(written[:10]) % 43200 if len(written) > 8 and written[:10].isdecimal() else 0
    return f"{day.year} {sorted((day.month, day.day))} {seconds}", seconds % 60 > 0


class Fingerprints:
    """For the rows of one file, in order. In a `survey`, many tick the same boxes, so no text is long.

    `timed` and `signed` say that its rows have times and writers of their own, which few other rows share.
    """

    def __init__(
        self, opening: Iterable[str], survey: bool, timed: bool = False, signed: bool = True
    ) -> None:
        self._survey, self._timed, self._signed = survey, timed, signed
        self._before = _hash(*opening)
        self._rows = 0

    def __call__(
        self, review: Review, id_: str, writer: str, date: str, others: Iterable[object]
    ) -> tuple[int, ...]:
        """One or two. The surest comes first."""
        folded = review.text if review.text.isascii() else review.text.casefold()
        letters = folded.encode(errors="surrogatepass").translate(_LOWER_CASE, b" \t\r\n")
        text, is_long = _marked(_digest(letters), review.question or ""), len(letters) >= _LONG_TEXT
        moment, is_exact = _moment(date[:100])
        writer = "" if writer and _NOBODY.search(writer.casefold()) else writer.casefold()
        self._rows += 1
        if is_missing(id_) or (not moment and id_ in (str(self._rows), str(self._rows - 1))):
            id_ = ""
        if is_long and not self._survey:
            self._before = _marked(text, f"{writer}\0{moment}")
            return (self._before, _marked(text, id_)) if id_ else (self._before,)
        row = _hash(text, moment, *sorted(cell for cell in map(cell_text, others) if not is_missing(cell)))
        by_id = (_hash(text, id_, moment or row),) if id_ else ()
        if (writer and moment and self._signed) or (is_exact and self._timed and not id_):
            self._before = row
            return row, *by_id
        in_run = _hash(row, self._before)
        self._before = row if is_long else in_run
        return by_id if id_ and self._survey else (*by_id, in_run)


class Seen:
    """Fingerprints in a temporary file, so that memory stays flat."""

    def __init__(self) -> None:
        import sqlite3

        # A database without a name is a temporary file. Whichever thread asks for the next review uses it.
        self._seen = sqlite3.connect("", check_same_thread=False)
        self._seen.execute("CREATE TABLE seen (fingerprint INTEGER PRIMARY KEY)")

    def sift(
        self, items: Iterable[T], fingerprints: Callable[[T], Collection[int]]
    ) -> Iterator[tuple[T, bool]]:
        """Each item, and whether none of its fingerprints has been here before. From now on they have."""
        for batch in batches(items, _AT_ONCE):
            own = list(map(fingerprints, batch))
            values = list(chain.from_iterable(own))
            rows = f"VALUES {','.join(['(?)'] * len(values))}"
            seen = set(
                chain(*self._seen.execute(f"SELECT * FROM seen WHERE fingerprint IN ({rows})", values))
            )
            self._seen.execute(f"INSERT OR IGNORE INTO seen {rows}", values)
            for item, some in zip(batch, own, strict=True):
                yield item, seen.isdisjoint(some)
                seen.update(some)

    def close(self) -> None:
        self._seen.close()


def repeats_note(name: str, count: int) -> str:
    return f"{name}: {counted(count, 'repeated review')} left out. --no-dedupe keeps repeats."


class Unrepeated:
    """A program's own reviews without their repeats. `duplicates` counts those of the latest reading."""

    def __init__(self, reviews: Iterable[Review]) -> None:
        self._reviews = reviews
        self.duplicates = 0

    def __iter__(self) -> Iterator[Review]:
        self.duplicates = 0
        reviews = iter(self._reviews)
        first = list(islice(reviews, OPENING))
        survey = any(review.respondent for review in first)
        fingerprints = Fingerprints((f"{review.id} {review.text}" for review in first), survey)

        def marked(review: Review) -> Review:
            others = (review.author, review.rating, review.entity, *(review.columns or {}).values())
            marks = str(review.id), review.author or "", cell_text(review.date), others
            return (
                review if review.fingerprints else replace(review, fingerprints=fingerprints(review, *marks))
            )

        with closing(Seen()) as seen:
            for review, is_new in seen.sift(map(marked, chain(first, reviews)), lambda one: one.fingerprints):
                self.duplicates += not is_new
                if is_new:
                    yield review
