"""Extraction in worker processes, for a program that owns its process, as a command does.

About a third of labelling a block is Python or NumPy that holds the GIL, so threads could never fill more
than three cores with it. Fitting shares its tables between sweeps, and stays on threads.
"""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from itertools import chain, islice
from typing import Any

from aspectra.engine.base import Block, Finish, R, Source, T, Work
from aspectra.engine.threads import Engine, in_order
from aspectra.errors import AspectraError
from aspectra.records import Review

# A fork starts at once, with the model and the kernels that are loaded. Elsewhere a worker takes seconds to
# start, which only a long run repays.
_METHOD, _BLOCKS_HERE = ("fork", 0) if sys.platform == "linux" else ("spawn", 30)
_MOST_WORKERS = 61  # on Windows

_work: Any = None


class ProcessEngine(Engine):
    def stream(self, source: Source, task: Work[T], finish: Finish[T, R]) -> Iterator[tuple[Block, R]]:
        blocks = source.blocks()
        yield from self._finished(islice(blocks, _BLOCKS_HERE), task, finish)
        ahead = list(islice(blocks, min(self.threads, _MOST_WORKERS)))
        try:
            context = multiprocessing.get_context(_METHOD)
            pool = len(ahead) > 1 and ProcessPoolExecutor(len(ahead), context, _adopt, (task, finish))
        except (OSError, NotImplementedError):  # Some containers have no semaphores.
            pool = False
        if not pool:
            yield from self._finished(chain(ahead, blocks), task, finish)
            return
        try:
            yield from in_order(partial(_submit, pool), chain(ahead, blocks), 2 * len(ahead))
        except BrokenProcessPool:
            raise AspectraError(
                "A worker process was killed, perhaps for lack of memory. Try again with a lower `n_jobs`."
            ) from None
        finally:
            pool.shutdown(cancel_futures=True)


def _submit(pool: ProcessPoolExecutor, block: Block) -> Future[Any]:
    # Python warns of any fork beside a thread. A worker takes no lock that those threads use.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return pool.submit(_run, block.reviews)


def _adopt(*work: Any) -> None:
    """Make this process a worker. Its parent answers Ctrl-C, and it never outlives its parent."""
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(reviews: Sequence[Review]) -> Any:
    task, finish = _work
    return finish(reviews, task(reviews))
