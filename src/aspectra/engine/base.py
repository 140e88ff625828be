"""The one interface through which models reach a corpus."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from aspectra.text.shard import Shard

R = TypeVar("R")

Shared = dict[str, Any]
"""The tables that every task reads. Each worker process has its own copy."""

State = dict[str, np.ndarray]

Join = Callable[[list[R]], R]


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
    must not depend on its part, and only integers may be added up across parts. `batch=(b, n)` is the
    b-th of n fixed slices of every shard.
    """

    n_reviews: int
    n_words: int
    shared: Shared
    """The coordinator's copy. Read it freely, and change it only through `update`."""

    def update(self, change: Callable[..., None], *args: Any) -> None:
        """Call `change(shared, *args)` on every copy of the shared tables."""

    def prepare(self, task: Callable[..., State], *args: Any) -> None:
        """Add the arrays that `task(shard, shared, *args)` returns to each shard's state."""

    def each(self, task: Callable[..., R], *args: Any) -> Iterator[R]:
        """Yield `task(part, shared, *args)` for every whole shard, in the corpus's order."""

    def run(
        self, task: Callable[..., R], *args: Any, batch: tuple[int, int] = (0, 1), join: Join[R] | None = None
    ) -> Iterator[R]:
        """Yield `task(part, shared, *args)` for the parts of a batch, in the corpus's order.

        Results that have to travel may first be made into one by `join`.
        """

    def total(
        self,
        task: Callable[..., None],
        shapes: list[tuple[int, ...]],
        *args: Any,
        batch: tuple[int, int] = (0, 1),
    ) -> list[np.ndarray]:
        """Let `task(part, shared, sums, *args)` add into int64 arrays of these shapes, and return them."""


class Checkpoint(Protocol):
    """Saves a fit's own arrays together with every shard's state."""

    def restore(self) -> State | None:
        """Put back the shards' state and return the arrays saved with it, if there is a checkpoint.

        Call it once, after `prepare` and before the first sweep.
        """

    def offer(self, arrays: Callable[[], State]) -> None:
        """Call it between sweeps. When a checkpoint is due, it saves what `arrays` returns."""


class NoCheckpoint:
    def restore(self) -> State | None:
        return None

    def offer(self, arrays: Callable[[], State]) -> None:
        """Nothing is ever due."""


def put(shared: Shared, values: dict[str, Any]) -> None:
    """The change for `Engine.update` that sets whole tables."""
    shared.update(values)
