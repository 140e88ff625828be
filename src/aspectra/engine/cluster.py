"""The engine of a Dask cluster: a `ThreadEngine` on each worker, which is called a site.

Shards stay on the sites; arguments, results and count changes travel. Each site holds a run of the very
blocks that threads would cut, so the result is the same.
"""

import pickle
import time
import warnings
from asyncio import CancelledError
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import accumulate, chain, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from distributed import Client, get_worker

from aspectra._version import __version__
from aspectra.engine.base import Block, Finish, Join, Shapes, Shared, Slice, Source, State, Task, Work, runs
from aspectra.engine.threads import Arena, ThreadEngine, thaw, thread_count
from aspectra.errors import AspectraError, AspectraWarning, warn
from aspectra.formats.reviews import ReviewFiles
from aspectra.formats.reviews.repeats import Seen, repeats_note
from aspectra.formats.reviews.sources import open_table
from aspectra.progress import Progress, silent
from aspectra.records import Review

T = TypeVar("T")
R = TypeVar("R")

# Workers that keep dying are short of memory, or of something else that trying again won't mend.
_MOST_LOSSES = 10
_WAIT_FOR_WORKERS = 60
_ANSWER_SECONDS = 30
_POLL_SECONDS = 1

Args = tuple[Any, ...]
Call = tuple[Task[Any], Args]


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
    def sites(self) -> "Sites":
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

    def on_sites(self, task: Task[R], *args: Any) -> list[R]:
        results = self.sites.call_all(task, *args)
        self._shard_counts, reviews, words = zip(*self.sites.call_all(_holding), strict=True)
        self.n_reviews, self.n_words = sum(reviews), sum(words)
        return results

    def stream(self, source: Source, task: Work[T], finish: Finish[T, R]) -> Iterator[tuple[Block, R]]:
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
        for site, shard in self._places():
            yield self.sites.call_one(site, ThreadEngine.changed_state, shard)

    def set_state(self, shard: int, state: State) -> None:
        site, number = self._places()[shard]
        self.sites.call_one(site, ThreadEngine.set_state, number, state)

    def update(self, change: Task[None], *args: Any) -> None:
        self.sites.update(change, args)
        change(self.shared, *args)

    def prepare(self, task: Task[State], *args: Any) -> None:
        self.sites.call_all(ThreadEngine.prepare, task, *args)

    def each(self, task: Task[R], *args: Any) -> Iterator[R]:
        return chain.from_iterable(self.sites.call_all(_each, task, args))

    def run(
        self, task: Task[R], *args: Any, batch: Slice = (0, 1), join: Join[R] | None = None
    ) -> Iterator[R]:
        return chain.from_iterable(self.sites.call_all(_run, task, args, batch, join))

    def total(self, task: Task[None], shapes: Shapes, *args: Any, batch: Slice = (0, 1)) -> list[np.ndarray]:
        totals = [np.zeros(shape, np.int64) for shape in shapes]
        for sums in self.sites.call_all(_total, task, shapes, args, batch):
            for total, (cells, values) in zip(totals, sums, strict=True):
                total.reshape(-1)[cells] += values
        return totals

    def _supplied(self, source: Source, progress: Progress, quiet: bool) -> "FromFiles | FromHere":
        if self._supply is None:
            files = source.reviews
            if isinstance(files, ReviewFiles) and files.separable:
                self._supply = FromFiles(source, files, self.sites, progress, quiet)
            else:
                self._supply = FromHere(source, progress)
        return self._supply

    def _places(self) -> list[tuple[int, int]]:
        return [(site, shard) for site, count in enumerate(self._shard_counts) for shard in range(count)]

    def _recover(self, lost: "WorkerLost") -> None:
        _workers(self._client)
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


def _each(site: ThreadEngine, task: Task[R], args: Args) -> list[R]:
    return list(site.each(task, *args))


def _run(site: ThreadEngine, task: Task[R], args: Args, batch: Slice, join: Join[R] | None) -> list[R]:
    results = list(site.run(task, *args, batch=batch))
    return [join(results)] if join and results else results


def _total(site: ThreadEngine, task: Task[None], shapes: Shapes, args: Args, batch: Slice) -> list[Any]:
    return [_sparse(sums.reshape(-1)) for sums in site.total(task, shapes, *args, batch=batch)]


def _sparse(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells that are not zero, and their values, in the narrowest types that hold them."""
    cells = np.flatnonzero(sums != 0)
    values = sums[cells]
    narrow = np.min_scalar_type(-1 - int(np.abs(values).max(initial=0)))
    return cells.astype(np.min_scalar_type(-1 - len(sums))), values.astype(narrow)


def _work_through(site: ThreadEngine, task: Work[Any], first: int) -> int:
    left = (block for block in site.blocks if block.first >= first)
    site.shared["results"] = list(site.map(lambda block: site.arena.freeze(task(block.reviews)), left))
    return len(site.shared["results"])


def _result(site: ThreadEngine, number: int) -> Any:
    return thaw(site.shared["results"][number])


class WorkerLost(Exception):
    """A worker died, and its shards with it. The argument is its address."""


class Site:
    def __init__(self, threads: int | None) -> None:
        self.engine = ThreadEngine(threads or get_worker().state.nthreads)

    def call(self, message: bytes, *updates: bytes) -> bytes:
        """An error goes back as a value, so that any error of the call itself means a lost worker."""
        try:
            task, args = pickle.loads(message)
            for change, change_args in map(pickle.loads, updates):
                self.engine.update(change, *change_args)
            return _dumps((task(self.engine, *args), None))
        except Exception as error:
            return _dumps((None, error))


class Sites:
    """The sites in the order of their addresses, which is also the order of their shards.

    They are actors, whose calls go straight to the worker. Dask's futures pass through the scheduler and cost
    five times as much (`benchmarks/scale.py calls`), and a fit of `lda` makes thousands of rounds.
    """

    def __init__(self, client: Client, threads: int | None) -> None:
        self._client, patience = client, time.monotonic() + _WAIT_FOR_WORKERS
        while not (addresses := _workers(client)):
            if time.monotonic() > patience:
                raise AspectraError(
                    f"The Dask scheduler has had no workers for {_WAIT_FOR_WORKERS} seconds. "
                    "Start some with `dask worker ADDRESS`."
                )
            time.sleep(_POLL_SECONDS / 10)
        self._addresses = addresses
        self._updates: list[list[bytes]] = [[] for _ in self._addresses]
        self._futures = [
            client.submit(Site, threads, actor=True, pure=False, workers=[address])
            for address in self._addresses
        ]
        self._actors = [self._actor(site) for site in range(len(self))]
        self.threads, versions = zip(*self.call_all(_introduce), strict=True)
        if others := set(versions) - {__version__}:
            raise AspectraError(
                f"A worker has aspectra {others.pop()}, and this is {__version__}. Install the same one."
            )

    def __len__(self) -> int:
        return len(self._addresses)

    def close(self) -> None:
        for future in self._futures:
            future.release()
        self._actors.clear()

    def update(self, change: Task[None], args: Args) -> None:
        """A change rides on each site's next call, which saves a round trip."""
        message = _dumps((change, args))
        for waiting in self._updates:
            waiting.append(message)

    def call_all(self, task: Task[Any], *args: Any) -> list[Any]:
        return self.call(dict.fromkeys(range(len(self)), (task, args)))

    def call_one(self, site: int, task: Task[Any], *args: Any) -> Any:
        return self.call({site: (task, args)})[0]

    def call(self, calls: Mapping[int, Call]) -> list[Any]:
        """Run `task(engine, *args)` on these sites at once, and return the results in the same order."""
        replies = {site: self._send(site, call) for site, call in calls.items()}
        return [self._receive(site, reply) for site, reply in replies.items()]

    def _actor(self, site: int) -> Any:
        future = self._futures[site]
        while not future.done():
            with suppress(Exception):
                future.exception(timeout=_POLL_SECONDS)
            self._check_alive(site)
        try:
            return future.result()
        except Exception as error:
            self._check_alive(site)
            raise AspectraError(
                f"The worker at {self._addresses[site]} can't run aspectra ({error}). Install it there."
            ) from None

    def _send(self, site: int, call: Call) -> Any:
        updates, self._updates[site] = self._updates[site], []
        try:
            return self._actors[site].call(_dumps(call), *updates)
        except (RuntimeError, ValueError) as error:
            raise WorkerLost(self._addresses[site]) from error

    def _receive(self, site: int, reply: Any) -> Any:
        while True:
            try:
                message = reply.result(timeout=_POLL_SECONDS)
                break
            except TimeoutError:
                self._check_alive(site)
            except (Exception, CancelledError) as error:
                raise WorkerLost(self._addresses[site]) from error
        result, failure = pickle.loads(message)
        if failure:
            raise failure
        return result

    def _check_alive(self, site: int) -> None:
        if self._addresses[site] not in _workers(self._client):
            raise WorkerLost(self._addresses[site])


def _workers(client: Client) -> list[str]:
    """Their addresses. A scheduler takes its workers with it, so ask this before blaming one of them."""
    with suppress(Exception):  # Which one depends on how far the client has got with closing.
        if client.status == "running":
            return sorted(client.nthreads(callback_timeout=_ANSWER_SECONDS))
    raise AspectraError(
        "The Dask scheduler has stopped, or can no longer be reached. See its log, and start it and its "
        "workers again. A fit can then go on with `resume`."
    )


def _introduce(engine: ThreadEngine) -> tuple[int, str]:
    return engine.threads, __version__


def _dumps(value: object) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


class Measured(NamedTuple):
    """What reading a file said, and for each review its length (-1 if left out) and two fingerprints.

    `rows` is None for an empty file.
    """

    rows: np.ndarray | None
    notes: list[str]
    warned: list[str]


class FromFiles:
    """Workers read the files twice: to measure the reviews for a plan of blocks, then for their own share."""

    def __init__(
        self, source: Source, files: ReviewFiles, sites: Sites, progress: Progress, quiet: bool
    ) -> None:
        self._source = source
        self._files = files.parts()
        self._file_starts = [0]
        with closing(Seen()) as seen:
            lengths = chain.from_iterable(self._measure(files, sites, seen, progress, quiet))
            self._block_starts = [0, *accumulate(map(len, runs(lengths, int, source.block_chars)))]
        if (repeats := sum(len(file.skipped) for file in self._files)) and files.note and not quiet:
            files.note(repeats_note(files.name, repeats))

    def blocks(self) -> Iterator[Block]:
        return self._source.blocks()

    def deal(self, sites: Sites) -> None:
        calls = {}
        for site, (low, high) in enumerate(_shares(len(self._block_starts) - 1, sites.threads)):
            first, last = self._block_starts[low], self._block_starts[high]
            files = zip(self._files, pairwise(self._file_starts), strict=True)
            pieces = [
                (self._source._replace(reviews=file), max(first - start, 0), min(last, end) - start)
                for file, (start, end) in files
                if max(first, start) < min(last, end)
            ]
            calls[site] = _read_own, (pieces, first, self._source.block_chars)
        sites.call(calls)

    def _measure(
        self, given: ReviewFiles, sites: Sites, seen: Seen, progress: Progress, quiet: bool
    ) -> Iterator[list[int]]:
        empty: list[Path] = []
        for done in range(0, len(self._files), len(sites)):
            progress("Measuring files", done, len(self._files))
            wave = enumerate(self._files[done : done + len(sites)])
            calls = {site: (_measure, (self._source._replace(reviews=file), file)) for site, file in wave}
            for number, (rows, notes, warned) in enumerate(sites.call(calls), done):
                if rows is None:
                    empty.append(given.paths[number])
                    rows, warned = np.empty((0, 3), np.int64), [f"{given.paths[number]}: holds no reviews."]
                if len(empty) == len(self._files):
                    raise AspectraError(f"{given.name}: is empty: it holds no reviews. Check the path.")
                for message in () if quiet else warned:
                    warn(message)
                if notes and given.note and not quiet and number == len(empty):
                    given.note(notes[0])
                if given.options.dedupe:
                    sifted = seen.sift(rows[:, 1:], np.ndarray.tolist)
                    repeats = [n for n, (_, is_new) in enumerate(sifted) if not is_new]
                    self._files[number].skipped = frozenset(repeats)
                    rows = np.delete(rows, repeats, axis=0)
                lengths = rows[rows[:, 0] >= 0, 0]
                self._file_starts.append(self._file_starts[-1] + len(lengths))
                yield from (lengths[at : at + 100_000].tolist() for at in range(0, len(lengths), 100_000))


class FromHere:
    """Reviews that only this process has are held on its disk, to be sent again if a worker dies."""

    def __init__(self, source: Source, progress: Progress) -> None:
        arena = Arena()
        self._held = [arena.freeze(block) for block in source.blocks(progress)]
        arena.close()

    def blocks(self) -> Iterator[Block]:
        return map(thaw, self._held)

    def deal(self, sites: Sites) -> None:
        for site, (low, high) in enumerate(_shares(len(self._held), sites.threads)):
            for frozen in self._held[low:high]:
                sites.call_one(site, _receive, frozen)


def _shares(n_blocks: int, threads: Sequence[int]) -> Iterator[tuple[int, int]]:
    return pairwise(round(n_blocks * before / sum(threads)) for before in accumulate(threads, initial=0))


def _measure(site: ThreadEngine, source: Source, file: ReviewFiles) -> Measured:
    def measured(review: Review) -> tuple[int, int, int]:
        marks = review.fingerprints or (0,)
        return -1 if source.leave_out and source.leave_out(review) else len(review.text), marks[0], marks[-1]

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
            return Measured(None, [], [])
    return Measured(rows, notes, [str(one.message) for one in caught if one.category is AspectraWarning])


def _read_own(
    site: ThreadEngine, pieces: list[tuple[Source, int, int]], first: int, block_chars: int
) -> None:
    def read() -> Iterator[Block]:
        reviews = chain.from_iterable(islice(source.kept(), low, high) for source, low, high in pieces)
        missing = sum(high - low for _, low, high in pieces)
        for block in Source(reviews, block_chars).blocks(first=first):
            missing -= len(block.reviews)
            yield block
        if missing:
            raise AspectraError(
                "The files of reviews changed during the run, or differ between workers. "
                "Give every worker the same files at the same paths."
            )

    site.blocks = read()


def _receive(site: ThreadEngine, frozen: np.ndarray) -> None:
    held = site.shared.setdefault("received", [])
    held.append(site.arena.keep(frozen))
    site.blocks = map(thaw, held)
