"""Holding a stream on disk, for decisions that need all of it while memory stays flat."""

import errno
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, TypeVar

from aspectra.errors import AspectraError

T = TypeVar("T")


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def spool(items: Iterable[T], at_once: int = 256) -> Iterator[T]:
    """Run `items` to their end now, and return an iterator that gives them again."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the returned iterator closes it)
    try:
        for batch in batches(items, at_once):
            try:
                pickle.dump(batch, file, pickle.HIGHEST_PROTOCOL)
                file.flush()
            except OSError as error:
                raise no_room(error) from None
    except BaseException:
        with suppress(OSError):
            file.close()
        raise
    replay: Iterator[T] = _replay(file)
    weakref.finalize(replay, file.close)  # It may be dropped before its first item.
    return replay


def no_room(error: OSError) -> Exception:
    """What to raise when a temporary file could not be written or mapped."""
    if error.errno == errno.ENOMEM:
        return MemoryError()
    limit = "Raise the limit that `ulimit -f` sets on a file's size."
    remedy = limit if error.errno == errno.EFBIG else "Make room there, or set TMPDIR to another folder."
    return AspectraError(
        f"{tempfile.gettempdir()}: a working file cannot be written: {error.strerror}. {remedy}"
    )


def _replay(file: IO[bytes]) -> Iterator[T]:
    with file:
        end = file.tell()
        file.seek(0)
        while file.tell() < end:
            # The file has no name and only this process wrote it, so unpickling is safe.
            yield from pickle.load(file)
