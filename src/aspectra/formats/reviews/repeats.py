"""Repeated reviews and repeated ids, found on disk so that memory stays flat."""

import tempfile
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

from aspectra.errors import warn
from aspectra.formats.reviews.table import cell_text, quoted
from aspectra.formats.spool import as_tuple, spool
from aspectra.records import Review

if TYPE_CHECKING:
    import numpy as np

# A review, the id that its place in the input gives it, and its fingerprint if it can be a duplicate.
Entry = tuple[Review, str, int | None]

# In bytes without spaces. Two people seldom write the same text of the first length, and often of the second.
_LONG_TEXT = 50
_SHORT_TEXT = 16


@dataclass
class Counts:
    """What a reading has met. `total` is the number that it will give, where it had to read ahead."""

    rows: int = 0
    left_out: int = 0
    duplicates: int = 0
    total: int = 0


def fingerprint(text: str, row: Mapping[str, Any], ignored: Sequence[frozenset[str] | None]) -> int | None:
    """What a review shares with its duplicates: the shorter its text, the more of its row.

    `ignored` are the columns that may differ for a text of middle length, and for a short one. None says
    that the rows hold too little to tell a duplicate from another person's review.
    """
    letters = text.casefold().encode(errors="surrogatepass").translate(None, b" \t\r\n")
    if len(letters) >= _LONG_TEXT:
        return hash(letters)
    if (skipped := ignored[len(letters) < _SHORT_TEXT]) is None:
        return None
    others = frozenset(cell_text(value) for column, value in row.items() if column not in skipped)
    return hash((letters, others))


class _Hashes:
    """Numbers in a temporary file. Sorting them there needs no memory for them, however many there are."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (see `close`)
        self._pending = array("q")

    def add(self, value: int) -> None:
        self._pending.append(value)
        if len(self._pending) == 4096:
            self._file.write(self._pending)
            del self._pending[:]

    def __len__(self) -> int:
        return self._file.tell() // self._pending.itemsize + len(self._pending)

    def repeats(self) -> "np.ndarray":
        """In order, each number as often as it was added again."""
        import numpy as np

        if self._file.tell():
            self._file.write(self._pending)
            self._file.flush()
            values: np.ndarray = np.memmap(self._file, dtype=np.int64, mode="r+")
        else:
            values = np.array(self._pending)
        values.sort()
        return np.array(values[1:][values[1:] == values[:-1]])

    def close(self) -> None:
        self._file.close()


def count_duplicates(entries: Iterator[Entry], name: str, counts: Counts) -> Iterator[Entry]:
    with closing(_Hashes()) as hashes:
        for entry in entries:
            if entry[2] is not None:
                hashes.add(entry[2])
            yield entry
        counts.duplicates = len(hashes.repeats())
    if count := counts.duplicates:
        some = "1 review is a duplicate" if count == 1 else f"{count:,} reviews are duplicates"
        warn(f"{name}: {some}. Give `dedupe=True` to keep only the first of each.")


def drop_duplicates(entries: Iterator[Entry], counts: Counts) -> Iterator[Entry]:
    import sqlite3

    # A database without a name is a temporary file. Whichever thread asks for the next review uses it.
    with closing(sqlite3.connect("", check_same_thread=False)) as seen:
        seen.execute("CREATE TABLE seen (fingerprint INTEGER PRIMARY KEY)")
        for entry in entries:
            if entry[2] is None or seen.execute("INSERT OR IGNORE INTO seen VALUES (?)", entry[2:]).rowcount:
                yield entry
            else:
                counts.duplicates += 1


def fill_ids(entries: Iterator[Entry]) -> Iterator[Review]:
    """Number the reviews that have no id."""
    for review, number, _ in entries:
        review.id = review.id or number
        yield review


def check_guessed_ids(entries: Iterator[Entry], name: str, counts: Counts) -> Iterator[Review]:
    """As `fill_ids`, but number all the reviews if any id is repeated, be it in the very last row."""
    with closing(_Hashes()) as hashes:
        for entry in entries:
            review, number, _ = entry
            if review.id:
                break
            review.id = number
            hashes.add(hash(number))
            yield review
        else:
            return
        held = spool(_hashed(chain([entry], entries), hashes))
        counts.total = len(hashes)
        repeats = hashes.repeats()
    renumber = unnamed = len(repeats) > 0
    for number, values in held:
        review = Review(*values)
        # Hashes differ from run to run, so the example is the first in the file, not the first in `repeats`.
        if unnamed and repeats.searchsorted(key := hash(review.id), "right") > repeats.searchsorted(key):
            unnamed = False
            warn(
                f"{name}: the id {quoted(review.id)} is repeated, so reviews are numbered from 1 instead. "
                "To keep a column's ids as they are, name it with `id_column`."
            )
        if renumber:
            review.id = number
        yield review


def _hashed(entries: Iterator[Entry], hashes: _Hashes) -> Iterator[tuple[str, tuple[Any, ...]]]:
    for review, number, _ in entries:
        review.id = review.id or number
        hashes.add(hash(review.id))
        yield number, as_tuple(review)
