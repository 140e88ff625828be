"""An id for every review, and the same one for no two."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, starmap
from typing import Any

from aspectra.errors import warn
from aspectra.formats.reviews.table import quoted
from aspectra.formats.spool import as_tuple, spool
from aspectra.records import Review

# A review, and the id that its place in the input gives it.
Entry = tuple[Review, str]


@dataclass
class Counts:
    """What a reading has met. `total` is the number that it will give, where it had to read ahead."""

    rows: int = 0
    left_out: int = 0
    duplicates: int = 0
    total: int = 0
    id_column: str | None = None


def with_ids(entries: Iterator[Entry], name: str, counts: Counts, guessed: bool) -> Iterator[Review]:
    """Number the reviews that have no id, and all of them if `guessed` ids repeat, even in the last row."""
    hashes = array("q")

    def hashed(review: Review, number: str) -> tuple[str, tuple[Any, ...]]:
        review.id = review.id or number
        hashes.append(hash(review.id))
        return number, as_tuple(review)

    for review, number in entries:
        if guessed and review.id:
            break
        review.id = review.id or number
        if guessed:
            hashes.append(hash(number))
        yield review
    else:
        return
    held = spool(starmap(hashed, chain([(review, number)], entries)))
    import numpy as np

    counts.total = len(hashes)
    ordered = np.sort(hashes)
    repeats = ordered[1:][ordered[1:] == ordered[:-1]]
    renumber = unnamed = len(repeats) > 0
    for number, values in held:
        review = Review(*values)
        # Hashes differ from run to run, so the example is the first in the file, not the first in `repeats`.
        if unnamed and repeats.searchsorted(key := hash(review.id), "right") > repeats.searchsorted(key):
            unnamed, counts.id_column = False, None
            warn(
                f"{name}: the id {quoted(review.id)} is repeated, so reviews are numbered by row instead. "
                "To keep a column's ids as they are, name it with `id_column`."
            )
        if renumber:
            review.id = number
        yield review
