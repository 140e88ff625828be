"""The engine of a Dask cluster, and how reviews reach its workers.

Shards stay on the sites; arguments, results and count changes travel. Each site holds a run of the very
blocks that threads would cut, so the result is the same.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import accumulate, chain, islice, pairwise
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
from distributed import Client

from aspectra.engine.base import Block, Filter, Finish, R, Source, State, T, Task, Work, runs
from aspectra.engine.sites import Sites, WorkerLost, workers_of
from aspectra.engine.threads import Engine, Shapes, Slice, thaw, thread_count
from aspectra.errors import AspectraError, AspectraWarning, warn
from aspectra.formats.reviews import ReviewFiles
from aspectra.formats.reviews.repeats import Seen, repeats_note
from aspectra.formats.reviews.sources import open_table
from aspectra.progress import Progress, silent
from aspectra.records import Review

# Workers that keep dying are short of memory, or of something else that trying again won't mend.
_MOST_LOSSES = 10


class ClusterEngine(Engine):
    """The coordinator, which holds no shard and passes each call on. It takes one source of reviews."""

    def __init__(self, client: Client, threads: int | None = None) -> None:
        """`threads` is for each worker, whose own count is the default."""
        super().__init__(1)
        self._client, self._site_threads = client, threads and thread_count(threads)
        self._files: _Files | None = None
        self._frozen: list[np.ndarray] = []
        self._places: list[tuple[int, int]] = []
        self._losses = 0

    @cached_property
    def sites(self) -> Sites:
        return Sites(self._client, self._site_threads)

    def close(self) -> None:
        """The next call finds the workers afresh."""
        if sites := vars(self).pop("sites", None):
            sites.close()
        self.shared = {}
        self.arena.close()

    def surviving(self, work: Callable[[], R]) -> R:
        while True:
            try:
                return work()
            except WorkerLost as lost:
                self._recover(lost)

    def stream(self, source: Source, task: Work[T], finish: Finish[T, R]) -> Iterator[tuple[Block, R]]:
        """Sites work through their blocks at once, and hold the results on disk until their turn comes."""
        self.surviving(partial(self._plan, source, silent))
        blocks, done = source.blocks() if self._files else map(thaw, self._frozen), 0
        while True:
            try:
                self._deal()
                for site, number in _places(self.sites.call_all(_work_through, task, done)):
                    result, block = self.sites.call_one(site, _result, number), next(blocks)
                    done += len(block.reviews)
                    yield block, finish(block.reviews, result)
                break
            except WorkerLost as lost:
                self._recover(lost)
        # Reading to the end brings out the reader's last warnings.
        if next(blocks, None):
            raise AspectraError("The files of reviews grew during the run. Run it again once they are whole.")

    def take(self, source: Source, progress: Progress = silent) -> None:
        if not (self._files or self._frozen):
            self._plan(source, progress)
            if self._files:
                self._files.tell()
        self._deal()
        progress("Reading reviews on the workers", 0, None)

    def on_sites(self, task: Task[R], *args: Any) -> list[R]:
        results = self.sites.call_all(task, *args)
        sizes = self.sites.call_all(attrgetter("n_shards", "n_reviews", "n_words"))
        shards, reviews, words = zip(*sizes, strict=True)
        self._places, self.n_reviews, self.n_words = _places(shards), sum(reviews), sum(words)
        return results

    def update(self, change: Task[None], *args: Any) -> None:
        self.sites.queue(Engine.update, change, *args)
        change(self.shared, *args)

    def prepare(self, task: Task[State], *args: Any) -> None:
        self.sites.call_all(Engine.prepare, task, *args)

    def run(self, task: Task[R], *args: Any, batch: Slice = (0, 1)) -> list[R]:
        return list(chain(*self.sites.call_all(methodcaller("run", task, *args, batch=batch))))

    def total(self, task: Task[None], shapes: Shapes, *args: Any, batch: Slice = (0, 1)) -> list[np.ndarray]:
        totals = [np.zeros(shape, np.int64) for shape in shapes]
        for sums in self.sites.call_all(_sparse, methodcaller("total", task, shapes, *args, batch=batch)):
            for total, (cells, values) in zip(totals, sums, strict=True):
                total.reshape(-1)[cells] += values
        return totals

    @property
    def n_shards(self) -> int:
        return len(self._places)

    def changed_state(self, shard: int) -> State:
        site, number = self._places[shard]
        return self.sites.call_one(site, Engine.changed_state, number)

    def set_state(self, shard: int, state: State) -> None:
        site, number = self._places[shard]
        self.sites.call_one(site, Engine.set_state, number, state)

    def _plan(self, source: Source, progress: Progress) -> None:
        if isinstance(source.reviews, ReviewFiles) and source.reviews.separable:
            self._files = _Files(source, source.reviews, self.sites, progress)
        else:
            # Reviews that only this process has are held on its disk, to be sent again if a worker dies.
            self._frozen = [self.arena.freeze(block) for block in source.blocks(progress)]

    def _deal(self) -> None:
        """Give each site a run of the blocks, in proportion to its threads."""
        n_blocks = self._files.n_blocks if self._files else len(self._frozen)
        threads = list(accumulate(self.sites.threads, initial=0))
        for site, (low, high) in enumerate(pairwise(round(n_blocks * n / threads[-1]) for n in threads)):
            if self._files:
                self.sites.call_one(site, _read_own, *self._files.share(low, high))
            for frozen in self._frozen[low:high]:
                self.sites.call_one(site, _receive, frozen)

    def _recover(self, lost: WorkerLost) -> None:
        workers_of(self._client)
        self._losses += 1
        if self._losses > _MOST_LOSSES:
            raise AspectraError(
                f"Workers were lost {self._losses} times, last the one at {lost}. See their logs: they may "
                "be short of memory, or out of this machine's reach."
            ) from lost
        warn(f"The worker at {lost} was lost. Its work is being done again, and the result will be the same.")
        self.close()


def _places(counts: Iterable[int]) -> list[tuple[int, int]]:
    """The site of each of the things that the sites have so many of, and its number there."""
    return [(site, number) for site, count in enumerate(counts) for number in range(count)]


def _sparse(site: Engine, total: Task[list[np.ndarray]]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each sum's cells that are not zero, and their values, in the narrowest types that hold them."""

    def narrowed(values: np.ndarray) -> np.ndarray:
        return values.astype(np.min_scalar_type(-1 - int(np.abs(values).max(initial=0))))

    found = [(sums, np.flatnonzero(sums != 0)) for sums in total(site)]
    return [(narrowed(cells), narrowed(sums.take(cells))) for sums, cells in found]


def _receive(site: Engine, frozen: np.ndarray) -> None:
    held = site.shared.setdefault("received", [])
    held.append(site.arena.keep(frozen))
    site.blocks = map(thaw, held)


def _work_through(site: Engine, task: Work[Any], first: int) -> int:
    left = (block for block in site.blocks if block.first >= first)
    site.shared["results"] = list(site.map(lambda block: site.arena.freeze(task(block.reviews)), left))
    return len(site.shared["results"])


def _result(site: Engine, number: int) -> Any:
    return thaw(site.shared["results"][number])


class _Files:
    """Workers read the files twice: to measure the reviews for a plan of blocks, then for their own share."""

    def __init__(self, source: Source, files: ReviewFiles, sites: Sites, progress: Progress) -> None:
        self._whole, self._parts, self._source = files, files.parts(), source
        self._notes: list[str] = []
        self._warnings: list[str] = []
        self._file_starts = [0]
        lengths = chain.from_iterable(self._lengths(self._measured(sites, progress)))
        self._block_starts = [0, *accumulate(map(len, runs(lengths, int, source.block_chars)))]
        self.n_blocks = len(self._block_starts) - 1

    def tell(self) -> None:
        """What reading the files here would have told the user."""
        notes = self._notes[:1]
        if repeats := sum(len(part.skipped) for part in self._parts):
            notes.append(repeats_note(self._whole.name, repeats))
        for message in self._warnings:
            warn(message)
        if self._whole.note:
            for note in notes:
                self._whole.note(note)

    def share(self, low: int, high: int) -> tuple[list[tuple[Source, int, int]], int]:
        """The files that these blocks lie in, with a range of each; and the number of the first review."""
        first, last = self._block_starts[low], self._block_starts[high]
        pieces = [
            (self._source._replace(reviews=part), max(first - start, 0), min(last, end) - start)
            for part, (start, end) in zip(self._parts, pairwise(self._file_starts), strict=True)
            if max(first, start) < min(last, end)
        ]
        return pieces, first

    def _lengths(self, measured: Iterator[Any]) -> Iterator[np.ndarray]:
        """For each file, those of the reviews that the blocks will hold."""
        whole, n_rows, seen, noted = self._whole, 0, Seen(), dict[Any, Any]()
        for path, part, (rows, notes, warned, own) in zip(whole.paths, self._parts, measured, strict=True):
            n_rows += len(rows)
            noted |= {key: note for key, note in own.items() if key not in noted}
            self._notes += notes
            self._warnings += warned if len(rows) else [f"{path}: holds no reviews."]
            kept = rows[:, 0] >= 0
            if whole.options.dedupe:
                is_new = np.fromiter((seen.is_new(set(marks.tolist())) for marks in rows[:, 1:]), bool)
                part.skipped = frozenset(np.flatnonzero(~is_new).tolist())
                kept &= is_new
            self._file_starts.append(self._file_starts[-1] + int(kept.sum()))
            yield rows[kept, 0]
        if not n_rows:
            raise AspectraError(f"{whole.name}: is empty: it holds no reviews. Check the path.")
        if self._source.leave_out:
            self._source.leave_out.notes = noted

    def _measured(self, sites: Sites, progress: Progress) -> Iterator[Any]:
        for done in range(0, len(self._parts), len(sites)):
            progress("Measuring files", done, len(self._parts))
            wave = enumerate(self._parts[done : done + len(sites)])
            yield from sites.call({site: (_measure, part, self._source.leave_out) for site, part in wave})


def _measure(site: Engine, file: ReviewFiles, leave_out: Filter | None) -> tuple[Any, ...]:
    """Each review's length (-1 if it is left out) and two fingerprints, with all notes and warnings."""

    def measured(review: Review) -> tuple[int, int, int]:
        marks = review.fingerprints or (0,)
        return -1 if leave_out and leave_out(review) else len(review.text), marks[0], marks[-1]

    notes: list[str] = []
    file.note = notes.append
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", AspectraWarning)
        try:
            rows = np.fromiter(map(measured, file), (np.int64, 3))
        except AspectraError:
            # One empty file among several is no error.
            with open_table(file.paths[0], file.options) as table:
                if next(iter(table.rows), None):
                    raise
            rows = np.empty((0, 3), np.int64)
    warned = [str(one.message) for one in caught if one.category is AspectraWarning]
    return rows, notes, warned, leave_out.notes if leave_out else {}


def _read_own(site: Engine, pieces: list[tuple[Source, int, int]], first: int) -> None:
    def read() -> Iterator[Block]:
        reviews = chain.from_iterable(islice(source.kept(), low, high) for source, low, high in pieces)
        missing = sum(high - low for _, low, high in pieces)
        for block in Source(reviews, pieces[0][0].block_chars).blocks(first=first):
            missing -= len(block.reviews)
            yield block
        if missing:
            raise AspectraError(
                "The files of reviews changed during the run, or differ between workers. "
                "Give every worker the same files at the same paths."
            )

    site.blocks = read() if pieces else ()
