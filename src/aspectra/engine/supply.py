"""How a cluster's sites come by their blocks: each gets a run of the very blocks that threads would cut."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aspectra.engine.base import Block, Source, blocks, reported, runs
from aspectra.engine.sites import Sites
from aspectra.engine.threads import Arena, ThreadEngine, thaw
from aspectra.errors import AspectraError, AspectraWarning, warn
from aspectra.formats.review_files import ReviewFiles
from aspectra.formats.reviews.sources import open_table
from aspectra.progress import Progress


class Measured(NamedTuple):
    """The length of each review that a file gives, or None for an empty file, and what reading it said."""

    lengths: np.ndarray | None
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
        lengths = chain.from_iterable(self._measure(files, sites, progress, quiet))
        self._block_starts = [0, *accumulate(map(len, runs(lengths, int, source.block_chars)))]

    def blocks(self) -> Iterator[Block]:
        return blocks(self._source.kept(), self._source.block_chars)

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
        self, given: ReviewFiles, sites: Sites, progress: Progress, quiet: bool
    ) -> Iterator[list[int]]:
        empty: list[Path] = []
        for done in range(0, len(self._files), len(sites)):
            progress("Measuring files", done, len(self._files))
            wave = enumerate(self._files[done : done + len(sites)])
            calls = {site: (_measure, (self._source._replace(reviews=file), file)) for site, file in wave}
            for number, (lengths, notes, warned) in enumerate(sites.call(calls), done):
                if lengths is None:
                    empty.append(given.paths[number])
                    lengths, warned = np.empty(0, np.int32), [f"{given.paths[number]}: holds no reviews."]
                if len(empty) == len(self._files):
                    raise AspectraError(f"{given.name}: is empty: it holds no reviews. Check the path.")
                for message in () if quiet else warned:
                    warn(message)
                if notes and given.note and not quiet and number == len(empty):
                    given.note(notes[0])
                self._file_starts.append(self._file_starts[-1] + len(lengths))
                yield from (lengths[at : at + 100_000].tolist() for at in range(0, len(lengths), 100_000))


class FromHere:
    """Reviews that only this process has are held on its disk, to be sent again if a worker dies."""

    def __init__(self, source: Source, progress: Progress) -> None:
        arena = Arena()
        self._held = [
            arena.freeze(block) for block in reported(blocks(source.kept(), source.block_chars), progress)
        ]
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
    notes: list[str] = []
    file.note = notes.append
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", AspectraWarning)
        try:
            lengths = np.fromiter((len(review.text) for review in source.kept()), np.int32)
        except AspectraError:
            # One empty file among several is no error.
            with open_table(file.paths[0], file.options) as table:
                if next(iter(table.rows), None):
                    raise
            return Measured(None, [], [])
    return Measured(lengths, notes, [str(one.message) for one in caught if one.category is AspectraWarning])


def _read_own(
    site: ThreadEngine, pieces: list[tuple[Source, int, int]], first: int, block_chars: int
) -> None:
    def read() -> Iterator[Block]:
        reviews = chain.from_iterable(islice(source.kept(), low, high) for source, low, high in pieces)
        missing = sum(high - low for _, low, high in pieces)
        for block in blocks(reviews, block_chars, first):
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
