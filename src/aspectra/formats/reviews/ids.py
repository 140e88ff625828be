"""Giving every review an id: its own, or else its number."""

import tempfile
from array import array
from collections.abc import Callable, Iterator
from dataclasses import fields
from itertools import chain
from operator import attrgetter
from typing import IO, Any

from aspectra.errors import warn
from aspectra.formats.reviews.table import quoted
from aspectra.formats.spool import batches, spool
from aspectra.records import Review

# Tuples are pickled several times faster than dataclasses.
_as_tuple = attrgetter(*(field.name for field in fields(Review)))


def fill_ids(reviews: Iterator[Review]) -> Iterator[Review]:
    """Number the reviews that have no id, counting from 1."""
    for number, review in enumerate(reviews, 1):
        review.id = review.id or str(number)
        yield review


def check_guessed_ids(
    reviews: Iterator[Review], name: str, counted: Callable[[int], None] | None
) -> Iterator[Review]:
    """As `fill_ids`, but number all the reviews if any id is repeated, be it in the very last row."""
    numbered = 0
    for review in reviews:
        if review.id:
            break
        numbered += 1
        review.id = str(numbered)
        yield review
    else:
        return

    with tempfile.TemporaryFile() as hashes:
        for numbers in batches(range(1, numbered + 1), 4096):
            hashes.write(array("q", map(hash, map(str, numbers))))
        held = spool(_hashed(chain([review], reviews), numbered + 1, hashes))
        if counted:
            counted(hashes.tell() // array("q").itemsize)
        repeated = _first_repeat(hashes)
    example = None
    for number, values in enumerate(held, numbered + 1):
        review = Review(*values)
        if repeated is not None:
            if example is None and hash(review.id) == repeated:
                example = review.id
                warn(
                    f"{name}: the id {quoted(example)} is repeated, so reviews are numbered from 1 instead. "
                    "To keep a column's ids as they are, name it with --id-column."
                )
            review.id = str(number)
        yield review


def _hashed(reviews: Iterator[Review], start: int, hashes: IO[bytes]) -> Iterator[tuple[Any, ...]]:
    for batch in batches(enumerate(reviews, start), 256):
        for number, review in batch:
            review.id = review.id or str(number)
        hashes.write(array("q", [hash(review.id) for _, review in batch]))
        yield from (_as_tuple(review) for _, review in batch)


def _first_repeat(hashes: IO[bytes]) -> int | None:
    """Sorting the hashes in their file needs no memory for them, however many there are."""
    import numpy as np

    hashes.flush()
    values = np.memmap(hashes, dtype=np.int64, mode="r+")
    values.sort()
    same = values[1:] == values[:-1]
    return int(values[same.argmax()]) if same.any() else None
