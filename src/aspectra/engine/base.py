"""What an engine works on: blocks of reviews as they are read, and parts of shards once it holds them."""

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


class Block(NamedTuple):
    """`first` is the number of its first review in the corpus."""

    first: int
    reviews: list[Review]

    @property
    def texts(self) -> list[str]:
        return [review.text for review in self.reviews]


class Filter(Protocol):
    """Picks the reviews to leave out. Its first note under a key stands, wherever the reviews are read."""

    notes: dict[Any, Any]

    def __call__(self, review: Review) -> bool: ...


class Source(NamedTuple):
    """Reviews, in blocks of about `block_chars` characters. Those that `leave_out` picks are in no block."""

    reviews: Iterable[Review]
    block_chars: int
    leave_out: Filter | None = None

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
