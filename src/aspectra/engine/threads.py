"""The engine of one process: its shards are memory-mapped, and its tasks run on threads."""

import math
import mmap
import os
import pickle
import tempfile
import threading
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from numbers import Integral
from typing import IO, Any

import numpy as np

from aspectra.engine.base import Block, Finish, Part, R, Shared, Source, State, T, Task, Work
from aspectra.errors import AspectraError
from aspectra.formats.spool import no_room
from aspectra.progress import Progress, silent
from aspectra.text.shard import Shard

# Waking a thread costs as much as sampling a few thousand words.
_LEAST_WORDS = 10_000
# Each thread of `total` has sums of its own. Together they hold at most this many numbers: a gigabyte.
_MOST_SUMS = 1 << 27
# One mapping for each array would run into the limit on open files, so many share a large, sparse one.
_FIRST_BYTES, _MOST_BYTES = 1 << 24, 1 << 30
_CACHE_LINE = 64

Shapes = list[tuple[int, ...]]
Slice = tuple[int, int]
"""(b, n) is the b-th of n fixed slices of every shard."""


def thread_count(threads: int | None) -> int:
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not isinstance(threads, Integral) or threads < 1:
        raise AspectraError(f"`n_jobs` is {threads!r}. Give a whole number, 1 or more.")
    return int(threads)


class Arena:
    """Arrays that live on disk, so that a process's own memory stays flat however large the corpus is.

    Its files have no names: the system frees each with its last array, even after a kill.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._mapped: mmap.mmap | bytes = b""
        self._used = 0

    def keep(self, array: np.ndarray) -> np.ndarray:
        """A writable, memory-mapped copy."""
        if array.size == 0:
            return array.copy()
        try:
            with self._lock:
                return self._append(np.ascontiguousarray(array))
        except OSError as error:
            raise no_room(error) from None

    def freeze(self, value: Any) -> np.ndarray:
        """Any value, for `thaw` to give back."""
        return self.keep(np.frombuffer(pickle.dumps(value, pickle.HIGHEST_PROTOCOL), np.uint8))

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file, self._mapped = None, b""

    def _append(self, array: np.ndarray) -> np.ndarray:
        if self._file is None or self._used + array.nbytes > len(self._mapped):
            size = max(array.nbytes, _FIRST_BYTES, min(2 * len(self._mapped), _MOST_BYTES))
            self.close()
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it outlives this call)
            self._file.truncate(size)
            self._mapped, self._used = mmap.mmap(self._file.fileno(), size), 0
        # Through the file, a full disk is an error. Through the mapping, it would be a crash.
        self._file.seek(self._used)
        self._file.write(array.reshape(-1).view(np.uint8).data)
        self._file.flush()
        kept = np.frombuffer(self._mapped, array.dtype, array.size, self._used).reshape(array.shape)
        self._used += array.nbytes + -array.nbytes % _CACHE_LINE
        return kept


def thaw(frozen: np.ndarray) -> Any:
    return pickle.loads(frozen.data)


class Engine:
    """Holds a corpus, and runs tasks over it. A cluster has one of these on each worker, called a site.

    Tasks are module-level functions that release the GIL for their real work. How reviews are dealt into
    parts depends on the number of workers, so a task's effect on a review must not depend on its part, and
    only integers may be added up across parts. Read `shared` freely, and change it only through `update`.
    """

    def __init__(self, threads: int | None = None) -> None:
        self.threads = thread_count(threads)
        self.shared: Shared = {}
        self.arena = Arena()
        self.blocks: Iterable[Block] = ()
        self.parts: list[Part] = []
        self.n_reviews = self.n_words = 0
        self._pool = ThreadPoolExecutor(self.threads, thread_name_prefix="aspectra")
        # In a round, the calling thread works too. A pool with one thread to spare would wake that as well,
        # and it would push a working one off its core.
        self._helpers = ThreadPoolExecutor(max(1, self.threads - 1), thread_name_prefix="aspectra-round")
        self._prepared: dict[tuple[int, str], int] = {}
        self._cuts: dict[tuple[Slice, int], list[Part]] = {}

    def close(self) -> None:
        for pool in (self._pool, self._helpers):
            pool.shutdown(cancel_futures=True)
        self.arena.close()

    def surviving(self, work: Callable[[], R]) -> R:
        """Call `work`. Whenever a worker dies, call it again with the engine emptied."""
        return work()

    def stream(self, source: Source, task: Work[T], finish: Finish[T, R]) -> Iterator[tuple[Block, R]]:
        """Each block with `finish(reviews, task(reviews))`, in order. Only `finish` is sure to see ids."""
        return self._finished(source.blocks(), task, finish)

    def take(self, source: Source, progress: Progress = silent) -> None:
        """Give each site a consecutive run of the corpus as its `blocks`, which it can read once."""
        self.blocks = source.blocks(progress)

    def on_sites(self, task: Task[R], *args: Any) -> list[R]:
        """`task(site, *args)` for each site, in the corpus's order."""
        return [task(self, *args)]

    def map(self, task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """On this site's threads, in order. It reads only a little ahead, so `items` may outgrow memory."""
        if self.threads == 1:
            return map(task, items)
        results = in_order(lambda item: self._pool.submit(task, item), items, self.threads)
        return (result for _, result in results)

    def add(self, shard: Shard) -> None:
        """Append a shard to this site, without its offsets."""
        none = np.empty(0, np.int32)
        kept = map(self.arena.keep, (shard.review_start, shard.forms, shard.terms, shard.gaps, none, none))
        self.parts.append(Part(Shard._make([*kept, shard.first]), {}, 0, shard.n_reviews))
        self.n_reviews += shard.n_reviews
        self.n_words += shard.n_words
        self._cuts.clear()

    def update(self, change: Task[None], *args: Any) -> None:
        """Call `change(shared, *args)` on every copy of the shared tables."""
        change(self.shared, *args)

    def prepare(self, task: Task[State], *args: Any) -> None:
        """Add the arrays that `task(shard, shared, *args)` returns to each shard's state."""
        states = self.map(lambda part: task(part.shard, self.shared, *args), self.parts)
        for shard, state in enumerate(states):
            for name, array in state.items():
                kept = self.parts[shard].state[name] = self.arena.keep(array)
                self._prepared[shard, name] = zlib.crc32(kept.data)

    def run(self, task: Task[R], *args: Any, batch: Slice = (0, 1)) -> list[R]:
        """`task(part, shared, *args)` for a batch's parts, which are the same each time, in order."""

        def work(parts: Iterator[tuple[int, Part]]) -> list[tuple[int, R]]:
            return [(place, task(part, self.shared, *args)) for place, part in parts]

        results = dict(chain(*self._share(work, batch, self.threads)))
        return [results[place] for place in range(len(results))]

    def total(self, task: Task[None], shapes: Shapes, *args: Any, batch: Slice = (0, 1)) -> list[np.ndarray]:
        """Let `task(part, shared, sums, *args)` add into int64 arrays of these shapes, and return them."""

        def add_up(parts: Iterator[tuple[int, Part]]) -> list[np.ndarray]:
            sums = [np.zeros(shape, np.int64) for shape in shapes]
            for _, part in parts:
                task(part, self.shared, sums, *args)
            return sums

        totals, *others = self._share(add_up, batch, _MOST_SUMS // sum(map(math.prod, shapes)))
        for sums in others:
            for total, addend in zip(totals, sums, strict=True):
                total += addend
        return totals

    @property
    def n_shards(self) -> int:
        return len(self.parts)

    def changed_state(self, shard: int) -> State:
        """Most arrays stay as `prepare` made them, and a checkpoint can leave those out."""
        state = self.parts[shard].state.items()
        return {name: array for name, array in state if zlib.crc32(array.data) != self._prepared[shard, name]}

    def set_state(self, shard: int, state: State) -> None:
        for name, array in state.items():
            self.parts[shard].state[name][...] = array

    def _finished(
        self, blocks: Iterable[Block], task: Work[T], finish: Finish[T, R]
    ) -> Iterator[tuple[Block, R]]:
        return self.map(lambda block: (block, finish(block.reviews, task(block.reviews))), blocks)

    def _share(self, work: Task[R], batch: Slice, most_threads: int) -> list[R]:
        """Call `work` on several threads, each of which takes the batch's next part when it is free.

        Cores seldom run equally fast, and with fixed shares every round would wait for the slowest.
        """
        words = self.n_words // batch[1]
        threads = min(self.threads, most_threads, words // _LEAST_WORDS)
        if threads < 1 or 5 * words < len(self.parts) * _LEAST_WORDS:
            # With parts this small, threads would only pass the GIL to and fro.
            threads = 1
        if (batch, threads) not in self._cuts:
            self._cuts[batch, threads] = list(_cut(self.parts, batch, threads))
        waiting = deque(enumerate(self._cuts[batch, threads]))

        def taken() -> Iterator[tuple[int, Part]]:
            with suppress(IndexError):
                while True:
                    yield waiting.popleft()

        futures = [self._helpers.submit(work, taken()) for _ in range(threads - 1)]
        try:
            return [work(taken()), *(future.result() for future in futures)]
        finally:
            # After an error or Ctrl-C, the other threads stop too.
            waiting.clear()


def in_order(submit: Callable[[T], Future[R]], items: Iterable[T], ahead: int) -> Iterator[tuple[T, R]]:
    """Each item with its result. While one is awaited, `ahead` more are being worked on."""
    waiting: deque[tuple[T, Future[R]]] = deque()
    for item in items:
        waiting.append((item, submit(item)))
        if len(waiting) > ahead:
            yield waiting[0][0], waiting.popleft()[1].result()
    yield from ((item, future.result()) for item, future in waiting)


def _cut(parts: list[Part], batch: Slice, threads: int) -> Iterator[Part]:
    """A batch's slice of every shard, in parts that shrink toward the end so that threads finish together."""
    number, batches = batch
    left = sum(part.shard.n_words for part in parts) / batches
    for part in parts:
        low, high = (part.high * edge // batches for edge in (number, number + 1))
        while low < high:
            words = part.shard.n_words * (high - low) / part.high
            pieces = 1 if threads == 1 else max(1, round(words / max(left / (2 * threads), _LEAST_WORDS)))
            end = low + math.ceil((high - low) / pieces)
            yield part._replace(low=low, high=end)
            low, left = end, left - words / pieces
