"""Telling a repeat of a review, as overlapping exports hold, from another person's use of the same words.

A review has a fingerprint for each way in which it can be recognised, and shares one with every repeat:

- a long text, with its writer and its time;
- a short text with the rest of its row, if that names a writer and a day, or a time to the second;
- its text with its id, unless the id only counts the rows;
- failing the first two, its row with those before it, since exports overlap by runs of rows.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from hashlib import blake2b
from itertools import chain, islice
from operator import methodcaller
from zlib import adler32, crc32

from aspectra.formats.reviews.dates import parse_date
from aspectra.formats.reviews.table import Cells, cell_text, is_missing, joined
from aspectra.records import Review
from aspectra.wording import counted

# Two inputs that start with this many equal rows are taken for two exports of the same reviews.
_OPENING = 5
# In bytes without spaces. Two people seldom write the same text of this length.
_LONG_TEXT = 50
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?")
_NOBODY = re.compile(r"anon|user$|customer$|guest$|unknown|kunde$|cliente?$")
_LOWER_CASE, _ASCII = bytes(range(256)).lower(), bytes(range(128))
_bytes = methodcaller("encode", "utf-8", "surrogatepass")

# Gives the one or two fingerprints of each row of a file in turn, the surest first.
Fingerprinter = Callable[[Review, Cells], tuple[int, ...]]


def fingerprinter(
    first_rows: Sequence[Cells], id: str, date: str, writer: list[str], others: list[str], is_survey: bool
) -> Fingerprinter:
    """For a file with these columns. In a survey many tick the same boxes, so no text counts as long."""

    def varies(column: str) -> bool:
        """A time or a name that many rows share, as an import's or a shop's, tells nobody apart."""
        values = [text for row in first_rows if not is_missing(text := cell_text(row.get(column)))]
        return 3 * len(set(values)) > len(values)

    are_timed, are_signed = varies(date), any(map(varies, writer))
    before, count = _hash(*(cell_text(cell) for row in first_rows[:_OPENING] for cell in row.values())), 0

    def fingerprints(review: Review, cells: Cells) -> tuple[int, ...]:
        nonlocal before, count
        letters = _letters(review.text)
        said = letters + _bytes(review.question) if review.question else letters
        text = crc32(said) << 31 ^ adler32(said)  # Two checksums take half the time of a hash.
        name = joined(cells, writer)[:200] if writer else ""
        who, moment, is_exact, mark = _origin(name, cell_text(cells.get(date))[:100])
        id_, count = cell_text(cells.get(id)).strip(), count + 1
        if is_missing(id_) or (not moment and id_ in (str(count), str(count - 1))):
            id_ = ""
        if (is_long := len(letters) >= _LONG_TEXT) and not is_survey:
            before = text ^ mark
            return (before, text ^ crc32(_bytes(id_))) if id_ else (before,)
        rest = (cell_text(cells.get(column)) for column in others)
        row = _hash(text, moment, *sorted(cell for cell in rest if not is_missing(cell)))
        by_id = (_hash(text, id_, moment or row),) if id_ else ()
        if (who and moment and are_signed) or (is_exact and are_timed and not id_):
            before = row
            return row, *by_id
        in_run = _hash(row, before)
        before = row if is_long else in_run
        return by_id if id_ and is_survey else (*by_id, in_run)

    return fingerprints


def _letters(text: str) -> bytes:
    """Without case and spaces. Folding all of a text is slow, and seldom needed for what is not ASCII."""
    letters = _bytes(text).translate(_LOWER_CASE, b" \t\r\n")
    rest = "" if text.isascii() else letters.translate(None, _ASCII).decode(errors="ignore")
    return letters if rest == rest.casefold() else _bytes(text.casefold()).translate(None, b" \t\r\n")


def _hash(*parts: object) -> int:
    """The same in every run, since a model keeps it."""
    return int.from_bytes(blake2b(_bytes("\0".join(map(str, parts)))).digest()[:8]) >> 1


@lru_cache(maxsize=8192)
def _origin(name: str, date: str) -> tuple[str, str, bool, int]:
    """The writer, the time however it is spelt, whether that is exact to the second, and their checksum."""
    writer, moment, seconds = "" if _NOBODY.search(name.casefold()) else name.casefold(), "", 0
    if day := next(iter(parse_date(date).values()), None):
        if clock := _CLOCK.search(date):
            seconds = int(clock[1]) % 12 * 3600 + int(clock[2]) * 60 + int(clock[3] or 0)
        elif len(date) > 8 and date[:10].isdecimal():
            seconds = int(date[:10]) % 43200
        moment = f"{day.year} {sorted((day.month, day.day))} {seconds}"
    return writer, moment, seconds % 60 > 0, crc32(_bytes(f"{writer}\0{moment}"))


class Seen:
    """Fingerprints, packed into buckets. They take eight bytes each, where a set would take seventy."""

    def __init__(self) -> None:
        self._buckets: dict[int, bytearray] = defaultdict(bytearray)

    def is_new(self, fingerprints: Iterable[int]) -> bool:
        """Whether none of them has been here before. From now on they have."""
        is_new = True
        for fingerprint in fingerprints:
            bucket, packed = self._buckets[fingerprint & 0xFFF], fingerprint.to_bytes(8)
            if bucket.find(packed) < 0:
                bucket += packed
            else:
                is_new = False
        return is_new


def repeats_note(name: str, count: int) -> str:
    return f"{name}: {counted(count, 'repeated review')} left out. --no-dedupe keeps repeats."


class Unrepeated:
    """A program's own reviews without their repeats. `duplicates` counts those of the latest reading."""

    def __init__(self, reviews: Iterable[Review]) -> None:
        self._reviews, self.duplicates = reviews, 0

    def __iter__(self) -> Iterator[Review]:
        def cells(one: Review) -> Cells:
            rest = one.author, one.rating, one.entity, *(one.columns or {}).values()
            others = "\0".join(sorted(text for text in map(cell_text, rest) if not is_missing(text)))
            return {"id": one.id, "author": one.author, "date": one.date, "others": others, "text": one.text}

        reviews, seen, self.duplicates = iter(self._reviews), Seen(), 0
        first = list(islice(reviews, 1000))
        is_survey = any(review.respondent for review in first)
        of = fingerprinter(list(map(cells, first)), "id", "date", ["author"], ["others"], is_survey)
        for review in chain(first, reviews):
            if not review.fingerprints:
                review = replace(review, fingerprints=of(review, cells(review)))
            if seen.is_new(review.fingerprints):
                yield review
            else:
                self.duplicates += 1
