"""Work in a process of its own, so that neither it nor its failure ever holds up the page."""

import multiprocessing
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar

from aspectra.errors import AspectraError

T = TypeVar("T")


class Worker(Generic[T]):
    """`result` is what `work` gave for the latest task, and `problem` says why that failed, if it did.

    One task runs at a time. Of those that arrive meanwhile, only the newest is done.
    """

    def __init__(self, work: Callable[[Any], T]) -> None:
        self.result: T | None = None
        self.problem: str | None = None
        self._wanted = self._done = None
        self._changed = threading.Event()
        # A fork would copy the server's threads and its listening socket.
        context = multiprocessing.get_context("spawn")
        self._pipe, their_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(their_end,), daemon=True)
        # Ctrl-C reaches both processes, and only the server should answer it. Except on Windows, the new one
        # inherits this, which covers its start.
        on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self._process.start()
        finally:
            signal.signal(signal.SIGINT, on_interrupt)
        their_end.close()
        threading.Thread(target=self._relay, args=(work,), daemon=True).start()

    @property
    def busy(self) -> bool:
        return self._wanted is not self._done and not self._pipe.closed

    def submit(self, task: Any) -> None:
        if task != self._wanted:
            self._wanted = task
            self._changed.set()

    def close(self) -> None:
        self._process.terminate()
        self._process.join(timeout=3)
        self._process.kill()
        self._changed.set()

    def _relay(self, work: Callable[[Any], T]) -> None:
        with suppress(EOFError, OSError):
            self._pipe.send(work)
            while self._changed.wait():
                self._changed.clear()
                self._pipe.send(task := self._wanted)
                result, self.problem = self._pipe.recv()
                self.result = self.result if self.problem else result
                self._done = task
        self.problem = "The model has stopped. Your work is still saved. Restart to get new suggestions."
        self._pipe.close()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Unlike the default, an exit removes the temporary files of a fit that is under way.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # The pipe closes when the server ends, even by a kill, so this process never stays behind.
    with suppress(EOFError, ConnectionError):
        work = pipe.recv()
        while True:
            task = pipe.recv()
            try:
                pipe.send((work(task), None))
            except (AspectraError, OSError) as error:
                pipe.send((None, str(error)))
