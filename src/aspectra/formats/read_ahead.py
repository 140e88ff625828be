"""Reading large files of reviews in a process of their own.

Reading is plain Python, so on a thread it would hold the GIL against those that label. In a process it also
gets ahead while the command is still loading Numba and the model.
"""

import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
import warnings
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import starmap
from pathlib import Path
from typing import IO, Any

from aspectra.errors import AspectraError, warn
from aspectra.formats.files import StrPath
from aspectra.formats.reviews import ReviewFiles
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.stream import Note
from aspectra.formats.spool import as_tuple
from aspectra.records import Review

# Smaller files are read in less time than another Python takes to start.
_LEAST_BYTES = 1 << 22
_BATCH_CHARS = 500_000
_BATCHES_AHEAD = 64
# It finds its modules where this process does, and never in the folder of the user's files.
_START = f"""import pickle, sys
sys.path, job = pickle.load(sys.stdin.buffer)
from {__name__} import _serve
_serve(job)"""


class ReadAhead(ReviewFiles):
    """Its first reading begins at once, if there is more than one thread and much to read."""

    def __init__(
        self, paths: Iterable[StrPath], options: ReadOptions, note: Note | None, threads: int | None
    ) -> None:
        super().__init__(paths, options, note)
        self._reader: Any = None
        if (
            threads != 1
            and all(map(_is_plain, self.paths))
            and sum(map(os.path.getsize, self.paths)) >= _LEAST_BYTES
        ):
            with suppress(OSError):
                self._reader = self._started()

    def __iter__(self) -> Iterator[Review]:
        reader, self._reader = self._reader, None
        return self._received(reader.stdout) if reader else super().__iter__()

    def _started(self) -> Any:
        pipes: dict[str, Any] = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.DEVNULL,
        }
        reader: Any = subprocess.Popen([sys.executable, "-P", "-c", _START], pipesize=1 << 20, **pipes)
        weakref.finalize(self, _stop, reader)
        with reader.stdin as request:
            pickle.dump((sys.path, pickle.dumps((self.paths, self.options))), request)
        return reader

    def _received(self, pipe: IO[bytes]) -> Iterator[Review]:
        while True:
            size = int.from_bytes(pipe.read(8))
            if not size or len(message := pipe.read(size)) < size:
                raise AspectraError(
                    f"{self.name}: the process that was reading it ended early, perhaps for lack of memory. "
                    "Try again with `n_jobs=1`, which needs none."
                )
            kind, value, self.counts = pickle.loads(message)
            if kind == "reviews":
                yield from starmap(Review, value)
            elif kind == "warning":
                warn(value)
            elif kind == "note" and self.note:
                self.note(value)
            elif kind == "error":
                raise value
            elif kind == "end":
                return


def _is_plain(path: Path) -> bool:
    """Standard input and other open descriptors are this process's alone."""
    return str(path) != "-" and not str(path).startswith(("/dev/std", "/dev/fd", "/proc/")) and path.is_file()


def _stop(reader: Any) -> None:
    with reader:
        reader.kill()


def _serve(job: bytes) -> None:
    """The reading process. It ends by itself when the command does, at its next write."""
    paths, options = pickle.loads(job)
    files = ReviewFiles(paths, options, lambda note: send("note", note))
    waiting: queue.Queue[bytes] = queue.Queue(_BATCHES_AHEAD)

    def send(kind: str, value: Any = None) -> None:
        waiting.put(pickle.dumps((kind, value, files.counts), pickle.HIGHEST_PROTOCOL))

    def read() -> None:
        batch: list[tuple[Any, ...]] = []
        chars = 0
        try:
            for review in files:
                batch.append(as_tuple(review))
                chars += len(review.text) + 100 * (1 + len(review.columns or ()))
                if chars > _BATCH_CHARS:
                    send("reviews", batch)
                    batch, chars = [], 0
            send("reviews", batch)
            send("end")
        except Exception as error:
            send("error", error)
        finally:
            waiting.put(b"")

    gc.set_threshold(100_000)
    warnings.showwarning = lambda message, *_, **__: send("warning", str(message))
    threading.Thread(target=read, daemon=True).start()
    with open(sys.stdout.fileno(), "wb") as pipe:  # noqa: PTH123
        for message in iter(waiting.get, b""):
            pipe.writelines([len(message).to_bytes(8), message])
            pipe.flush()
