"""The interface: `Engine` for models, and `Driver` for the pipeline that fills it with blocks of reviews."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from aspectra.progress import Progress, silent
from aspectra.records import Review
from aspectra.text.shard import Shard

T = TypeVar("T")
R = TypeVar("R")

# Roughly what a review costs in memory besides its text, so that a block of empty ones ends too.
_REVIEW_CHARS = 100

Shared = dict[str, Any]
"""The tables that every task reads. Each worker process has its own copy."""

State = dict[str, np.ndarray]

Task = Callable[..., R]
Shapes = list[tuple[int, ...]]
Slice = tuple[int, int]
"""(b, n) is the b-th of n fixed slices of every shard."""
Join = Callable[[list[R]], R]
Work = Callable[[list[Review]], T]
Finish = Callable[[list[Review], T], R]


class Part(NamedTuple):
    """Reviews `low` to `high` of a shard, and the arrays that a model keeps beside that shard.

    A task writes only to its own reviews' places in `state`.
    """

    shard: Shard
    state: State
    low: int
    high: int


class Engine(Protocol):
    """Tasks are module-level functions that release the GIL for their real work.

    How reviews are dealt into parts depends on the number of workers, so a task's effect on a review
    must not depend on its part, and only integers may be added up across parts.
    """

    n_reviews: int
    n_words: int
    shared: Shared
    """The coordinator's copy. Read it freely, and change it only through `update`."""

    def update(self, change: Task[None], *args: Any) -> None:
        """Call `change(shared, *args)` on every copy of the shared tables."""

    def prepare(self, task: Task[State], *args: Any) -> None:
        """Add the arrays that `task(shard, shared, *args)` returns to each shard's state."""

    def each(self, task: Task[R], *args: Any) -> Iterator[R]:
        """Yield `task(part, shared, *args)` for every whole shard, in the corpus's order."""

    def run(
        self, task: Task[R], *args: Any, batch: Slice = (0, 1), join: Join[R] | None = None
    ) -> Iterator[R]:
        """Yield `task(part, shared, *args)` for the parts of a batch, in the corpus's order.

        Results that have to travel may first be made into one by `join`.
        """

    def total(self, task: Task[None], shapes: Shapes, *args: Any, batch: Slice = (0, 1)) -> list[np.ndarray]:
        """Let `task(part, shared, sums, *args)` add into int64 arrays of these shapes, and return them."""


class Block(NamedTuple):
    """`first` is the number of its first review in the corpus."""

    first: int
    reviews: list[Review]

    @property
    def texts(self) -> list[str]:
        return [review.text for review in self.reviews]


class Source(NamedTuple):
    """Reviews, in blocks of about `block_chars` characters. Those that `leave_out` picks are in no block."""

    reviews: Iterable[Review]
    block_chars: int
    leave_out: Callable[[Review], bool] | None = None

    def kept(self) -> Iterator[Review]:
        return (review for review in self.reviews if not (self.leave_out and self.leave_out(review)))

    def blocks(self, progress: Progress = silent, first: int = 0) -> Iterator[Block]:
        progress("Reading reviews", 0, None)
        for block in blocks(self.kept(), self.block_chars, first):
            progress("Reading reviews", block.first + len(block.reviews), None)
            yield block


def runs(items: Iterable[T], length: Callable[[T], int], block_chars: int) -> Iterator[list[T]]:
    """The cuts depend on the reviews' lengths alone: not on files, threads or workers."""
    run: list[T] = []
    chars = 0
    for item in items:
        run.append(item)
        chars += length(item) + _REVIEW_CHARS
        if chars >= block_chars:
            yield run
            run, chars = [], 0
    if run:
        yield run


def blocks(reviews: Iterable[Review], block_chars: int, first: int = 0) -> Iterator[Block]:
    for run in runs(reviews, lambda review: len(review.text), block_chars):
        yield Block(first, run)
        first += len(run)


class Driver(Engine, Protocol):
    """The corpus is held by sites, each a `ThreadEngine` with a consecutive run of its blocks."""

    def take(self, source: Source, progress: Progress) -> None:
        """Give each site its `blocks`, which it can read once."""

    def on_sites(self, task: Task[R], *args: Any) -> list[R]:
        """`task(site, *args)` for each site, in the corpus's order."""

    def stream(self, source: Source, task: Work[T], finish: Finish[T, R]) -> Iterator[tuple[Block, R]]:
        """Each block with `finish(reviews, task(reviews))`, in order. Only `finish` sees ids."""

    def states(self) -> Iterator[State]:
        """For one shard at a time, the arrays of its state that have changed since `prepare`."""

    def set_state(self, shard: int, state: State) -> None: ...

    def surviving(self, work: Callable[[], R]) -> R:
        """Call `work`. Whenever a worker dies, call it again with the engine emptied."""

    def close(self) -> None: ...


class Checkpoint:
    """Saves a fit's own arrays together with every shard's state. This one, unlike a file, keeps nothing."""

    def restore(self) -> State | None:
        """Put back the shards' state and return the arrays saved with it, if there is a checkpoint.

        Call it once, after `prepare` and before the first sweep.
        """
        return None

    def offer(self, arrays: Callable[[], State]) -> None:
        """Call it between sweeps. When a checkpoint is due, it saves what `arrays` returns."""


def put(shared: Shared, values: dict[str, Any]) -> None:
    """The change for `Engine.update` that sets whole tables."""
    shared.update(values)
