"""Reading large files of reviews in a process of their own.

Reading is plain Python, so on a thread it would hold the GIL against those that label. In a process it also
gets ahead while the command is still loading Numba and the model.
"""

import gc
import os
import queue
import signal
import sys
import threading
import warnings
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from copy import copy
from pathlib import Path
from types import ModuleType
from typing import Any

from aspectra.errors import AspectraError, warn
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.stream import Note, ReviewFiles
from aspectra.records import Review

# Smaller files are read in less time than another Python takes to start.
_LEAST_BYTES = 1 << 22
_BATCH_CHARS = 500_000
_BATCHES_AHEAD = 64


class ReadAhead(ReviewFiles):
    """Its first reading begins at once, if there is more than one thread and much to read."""

    def __init__(self, paths: Any, options: ReadOptions, note: Note | None, threads: int | None) -> None:
        super().__init__(paths, options, note)
        self._pipe: Any = None
        if threads == 1 or not all(map(_is_plain, self.paths)):
            return
        if sum(map(os.path.getsize, self.paths)) >= _LEAST_BYTES:
            import multiprocessing

            if not (context := multiprocessing.get_context("spawn")).current_process().daemon:
                self._pipe, theirs = context.Pipe()
                self._reader = context.Process(target=_serve, args=(self.paths, options, theirs), daemon=True)
                with theirs, _apart():
                    self._reader.start()
                weakref.finalize(self, self._reader.kill)

    def __iter__(self) -> Iterator[Review]:
        pipe, self._pipe = self._pipe, None
        return self._received(pipe) if pipe else super().__iter__()

    def _received(self, pipe: Any) -> Iterator[Review]:
        while True:
            try:
                message, self.counts = pipe.recv()
            except (EOFError, OSError):
                raise AspectraError(
                    f"{self.name}: the process that was reading it ended early, perhaps for lack of memory. "
                    "Try again with `n_jobs=1`, which needs none."
                ) from None
            match message:
                case list():
                    yield from message
                case str() if self.note:
                    self.note(message)
                case Warning():
                    warn(str(message))
                case Exception():
                    raise message
                case None:
                    return


def _is_plain(path: Path) -> bool:
    """Standard input and other open descriptors are this process's alone."""
    return not str(path).startswith(("-", "/dev/std", "/dev/fd", "/proc/")) and path.is_file()


def _apart() -> ExitStack:
    """A process that starts meanwhile ignores Ctrl-C, and runs neither the user's script nor their files."""
    undo = ExitStack()
    undo.callback(sys.modules.update, __main__=sys.modules["__main__"])
    sys.modules["__main__"] = ModuleType("__main__")
    if not os.environ.get("PYTHONSAFEPATH"):
        os.environ["PYTHONSAFEPATH"] = "1"
        undo.callback(os.environ.pop, "PYTHONSAFEPATH")
    with suppress(ValueError):  # Only the main thread may set a handler.
        undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
    return undo


def _serve(paths: list[Path], options: ReadOptions, pipe: Any) -> None:
    """Send batches, notes and warnings, and then None or an error. It ends when the pipe is closed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows does not hand that down.
    waiting: queue.Queue[Any] = queue.Queue(_BATCHES_AHEAD)

    def send(message: object, *_: object) -> None:
        waiting.put((message, copy(files.counts)))

    def read() -> None:
        batch, chars = [], 0
        try:
            for review in files:
                batch.append(review)
                chars += len(review.text) + 100 * (1 + len(review.columns or ()))
                if chars > _BATCH_CHARS:
                    send(batch)
                    batch, chars = [], 0
            send(batch)
            send(None)
        except Exception as error:
            send(error)

    files = ReviewFiles(paths, options, send)
    gc.set_threshold(100_000)
    warnings.showwarning = send  # type: ignore[assignment]
    threading.Thread(target=read, daemon=True).start()
    with suppress(OSError):
        while True:
            pipe.send(item := waiting.get())
            if not isinstance(item[0], list | str | Warning):
                return
