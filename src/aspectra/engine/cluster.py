"""The engine of a Dask cluster. Shards stay on the workers; arguments, results and count changes travel."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np
from distributed import Client

from aspectra.engine.base import Block, Finish, Join, Shared, Source, State
from aspectra.engine.sites import Sites, WorkerLost
from aspectra.engine.supply import FromFiles, FromHere
from aspectra.engine.threads import ThreadEngine, thaw, thread_count
from aspectra.errors import AspectraError, warn
from aspectra.formats.review_files import ReviewFiles
from aspectra.progress import Progress, silent
from aspectra.records import Review

T = TypeVar("T")
R = TypeVar("R")

# Workers that keep dying are short of memory, or of something else that trying again won't mend.
_MOST_LOSSES = 10


class Sparse(NamedTuple):
    """The cells of an array that are not zero, in the narrowest types that hold them."""

    cells: np.ndarray
    values: np.ndarray


class ClusterEngine:
    """A `Driver` for one source of reviews. `threads` is for each worker, whose own count is the default."""

    def __init__(self, client: Client, threads: int | None = None) -> None:
        self.shared: Shared = {}
        self._client, self._threads = client, threads and thread_count(threads)
        self._sites: Sites | None = None
        self._supply: FromFiles | FromHere | None = None
        self._shard_counts: tuple[int, ...] = ()
        self.n_reviews = self.n_words = 0
        self._losses = 0

    @property
    def sites(self) -> Sites:
        if self._sites is None:
            self._sites = Sites(self._client, self._threads)
        return self._sites

    def close(self) -> None:
        if self._sites is not None:
            self._sites.close()
        self._sites, self.shared = None, {}

    def surviving(self, work: Callable[[], R]) -> R:
        while True:
            try:
                return work()
            except WorkerLost as lost:
                self._recover(lost)

    def take(self, source: Source, progress: Progress) -> None:
        self._supplied(source, progress, quiet=False).deal(self.sites)
        progress("Reading reviews on the workers", 0, None)

    def on_sites(self, task: Callable[..., R], *args: Any) -> list[R]:
        results = self.sites.call_all(task, *args)
        self._shard_counts, reviews, words = zip(*self.sites.call_all(_holding), strict=True)
        self.n_reviews, self.n_words = sum(reviews), sum(words)
        return results

    def stream(
        self, source: Source, task: Callable[[list[Review]], T], finish: Finish[T, R]
    ) -> Iterator[tuple[Block, R]]:
        """Sites work through their blocks at once, and hold the results on disk until their turn comes."""
        supply = self.surviving(lambda: self._supplied(source, silent, quiet=True))
        blocks, done = supply.blocks(), 0
        while True:
            try:
                supply.deal(self.sites)
                for site, count in enumerate(self.sites.call_all(_work_through, task, done)):
                    for number in range(count):
                        result = self.sites.call_one(site, _result, number)
                        block = next(blocks)
                        done += len(block.reviews)
                        yield block, finish(block.reviews, result)
                break
            except WorkerLost as lost:
                self._recover(lost)
        # Reading to the end brings out the reader's last warnings.
        if next(blocks, None):
            raise AspectraError(
                "The files of reviews grew during the run. Run it again once they are complete."
            )

    def states(self) -> Iterator[State]:
        return (
            self.sites.call_one(site, ThreadEngine.changed_state, shard) for site, shard in self._places()
        )

    def set_state(self, shard: int, state: State) -> None:
        site, number = self._places()[shard]
        self.sites.call_one(site, ThreadEngine.set_state, number, state)

    def update(self, change: Callable[..., None], *args: Any) -> None:
        self.sites.update(change, args)
        change(self.shared, *args)

    def prepare(self, task: Callable[..., State], *args: Any) -> None:
        self.sites.call_all(ThreadEngine.prepare, task, *args)

    def each(self, task: Callable[..., R], *args: Any) -> Iterator[R]:
        return chain.from_iterable(self.sites.call_all(_each, task, args))

    def run(
        self, task: Callable[..., R], *args: Any, batch: tuple[int, int] = (0, 1), join: Join[R] | None = None
    ) -> Iterator[R]:
        return chain.from_iterable(self.sites.call_all(_run, task, args, batch, join))

    def total(
        self,
        task: Callable[..., None],
        shapes: list[tuple[int, ...]],
        *args: Any,
        batch: tuple[int, int] = (0, 1),
    ) -> list[np.ndarray]:
        totals = [np.zeros(shape, np.int64) for shape in shapes]
        for sums in self.sites.call_all(_total, task, shapes, args, batch):
            for total, (cells, values) in zip(totals, sums, strict=True):
                total.reshape(-1)[cells] += values
        return totals

    def _supplied(self, source: Source, progress: Progress, quiet: bool) -> FromFiles | FromHere:
        if self._supply is None:
            files = source.reviews
            if (
                isinstance(files, ReviewFiles)
                and files.separable
                and all(path.is_file() or path.is_dir() for path in files.paths)
            ):
                self._supply = FromFiles(source, files, self.sites, progress, quiet)
            else:
                self._supply = FromHere(source, progress)
        return self._supply

    def _places(self) -> list[tuple[int, int]]:
        return [(site, shard) for site, count in enumerate(self._shard_counts) for shard in range(count)]

    def _recover(self, lost: WorkerLost) -> None:
        self._losses += 1
        if self._losses > _MOST_LOSSES:
            raise AspectraError(
                f"Workers were lost {self._losses} times, last the one at {lost}. See their logs: they may "
                "be short of memory, or out of this machine's reach."
            ) from lost
        warn(f"The worker at {lost} was lost. Its work is being done again, and the result will be the same.")
        self.close()


def _holding(site: ThreadEngine) -> tuple[int, int, int]:
    return len(site.parts), site.n_reviews, site.n_words


def _each(site: ThreadEngine, task: Callable[..., R], args: tuple[Any, ...]) -> list[R]:
    return list(site.each(task, *args))


def _run(
    site: ThreadEngine,
    task: Callable[..., R],
    args: tuple[Any, ...],
    batch: tuple[int, int],
    join: Join[R] | None,
) -> list[R]:
    results = list(site.run(task, *args, batch=batch))
    return [join(results)] if join and results else results


def _total(
    site: ThreadEngine,
    task: Callable[..., None],
    shapes: list[tuple[int, ...]],
    args: tuple[Any, ...],
    batch: tuple[int, int],
) -> list[Sparse]:
    return [_sparse(sums.reshape(-1)) for sums in site.total(task, shapes, *args, batch=batch)]


def _sparse(sums: np.ndarray) -> Sparse:
    cells = np.flatnonzero(sums != 0)
    values = sums[cells]
    narrow = np.min_scalar_type(-1 - int(np.abs(values).max(initial=0)))
    return Sparse(cells.astype(np.min_scalar_type(-1 - len(sums))), values.astype(narrow))


def _work_through(site: ThreadEngine, task: Callable[[list[Review]], Any], first: int) -> int:
    left = (block for block in site.blocks if block.first >= first)
    site.shared["results"] = list(site.map(lambda block: site.arena.freeze(task(block.reviews)), left))
    return len(site.shared["results"])


def _result(site: ThreadEngine, number: int) -> Any:
    return thaw(site.shared["results"][number])
