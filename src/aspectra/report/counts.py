"""What each review says of each aspect and theme. Every figure of the report counts reviews, by these marks.

A review complains of something if it has a negative span on it, and praises it if it has a positive one.
"""

import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.spans import Found

T = TypeVar("T")

MEASURES = MENTION, COMPLAINT, PRAISE, REQUEST = range(4)
ANY, NO_THEME = -1, -2


class Item(NamedTuple):
    """Something that is counted: the spans of an aspect (or ANY) that have a theme (or ANY, or NO_THEME).

    What is `general` names nothing to act on: general opinion, and the complaints that fit no other aspect.
    """

    name: str
    aspect: int
    theme: int
    general: bool = False


class Items(list[Item]):
    """The aspects, the themes, what fits no theme in each aspect, everything, and all that fits no theme."""

    def __init__(self, model: FittedModel, new: Sequence[str] = ()) -> None:
        """`new` names the problems that the model lacks, which are the last aspects."""
        names, themes = [*(aspect.name for aspect in model.aspects), *new], model.theme_list
        vague = model.general_aspect, model.other_aspect
        self += [Item(name, a, ANY, name in vague) for a, name in enumerate(names)]
        self += [Item(t.name, names.index(t.aspect), number, t.general) for number, t in enumerate(themes)]
        self += [aspect._replace(theme=NO_THEME) for aspect in self[: len(names)]]
        self += [Item("anything", ANY, ANY), Item("anything", ANY, NO_THEME)]
        self.aspects, self.new = range(len(names)), range(len(model.aspects), len(names))
        self.themes = range(len(names), len(names) + len(themes))
        self.unthemed = range(self.themes.stop, len(self) - 2)
        self.everything, self.all_unthemed = len(self) - 2, len(self) - 1

    def of_spans(self, aspects: np.ndarray, themes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a span and an item that it counts for."""
        spans, bare = np.arange(len(aspects)), np.flatnonzero(themes < 0)
        own = np.where(themes < 0, self.unthemed.start + aspects, self.themes.start + themes)
        items = (aspects, own, np.full(len(spans), self.everything), np.full(len(bare), self.all_unthemed))
        return np.concatenate([spans, spans, spans, bare]), np.concatenate(items)

    def marks(self, found: Found) -> sparse.csr_array:
        """bool[R, I × 4]: whether each review counts for each item by each measure. See `column`."""
        spans, items = self.of_spans(found.aspects, found.themes)
        pairs, measures = np.nonzero(sayings(found)[spans])
        places = owners(found)[spans[pairs]], column(items[pairs], measures)
        shape = len(found.edges) - 1, len(self) * len(MEASURES)
        return sparse.csr_array((np.ones(len(places[0]), bool), places), shape)


def column(item: T, measure: T | int) -> T:
    return item * len(MEASURES) + measure  # type: ignore[operator, return-value]


def owners(found: Found) -> np.ndarray:
    """Each span's review."""
    return np.repeat(np.arange(len(found.edges) - 1), np.diff(found.edges))


def sayings(found: Found) -> np.ndarray:
    """bool[S, 4]: whether each span is a mention, a complaint, praise and a request."""
    sentiments = found.sentiments
    return np.column_stack([np.ones(len(sentiments), bool), sentiments == 0, sentiments == 2, found.requests])


class Block(NamedTuple):
    """R reviews as columns, starting with review number `first`.

    texts    as they were written: `Tally.shown` gives one that may be handed on
    people   int64[R], each review's writer, from 0. In a survey, several answers have the same.
    ratings  float64[R], or NaN
    days     int64[R], as `date.toordinal` gives them, or 0
    labels   for the entity, and then for each column to compare by, the cell of every review
    lots     float64[R], random numbers, by which reviews are sampled
    """

    first: int
    ids: Sequence[str]
    texts: Sequence[str]
    authors: Sequence[str | None]
    people: np.ndarray
    ratings: np.ndarray
    days: np.ndarray
    labels: Sequence[Sequence[str]]
    lots: np.ndarray
    found: Found
    marks: sparse.csr_array

    @property
    def lengths(self) -> np.ndarray:
        """int64[R]: the characters of each review's spans. A signature or quoted mail adds none."""
        return np.diff(np.append(0, np.cumsum(self.found.ends - self.found.starts))[self.found.edges])

    def by_person(self, groups: np.ndarray | None = None) -> tuple[np.ndarray, sparse.csr_array]:
        """A row for each person in each group: that of their first answer, and the marks of them all."""
        if self.people.max() == len(self.people) - 1:  # Each has one answer, as outside surveys.
            return self.people, self.marks
        keys = self.people if groups is None else self.people + len(self.people) * groups
        _, firsts, owner = np.unique(keys, return_index=True, return_inverse=True)
        joined = sparse.csr_array((np.ones(len(keys), bool), (owner, np.arange(len(keys)))))
        return firsts, joined @ self.marks

    def add_to(self, counts: np.ndarray, groups: np.ndarray) -> None:
        """Add to counts[G, I, 4] the marks of the people in each group. Group -1 is left out."""
        firsts, marks = self.by_person(groups)
        rows, columns = marks.nonzero()
        own = groups[firsts[rows]]
        np.add.at(counts.reshape(len(counts), -1), (own[own >= 0], columns[own >= 0]), counts.dtype.type(1))

    def sizes(self, groups: np.ndarray, n_groups: int) -> np.ndarray:
        """int64[G]: the people in each group. Group -1 is left out."""
        keys = np.unique((self.people + len(self.people) * groups)[groups >= 0])
        return np.bincount(keys // len(self.people), minlength=n_groups)


class Tape(Generic[T]):
    """A stream that is kept in a temporary file, so that it can be read again and again in flat memory."""

    def __init__(self, values: Iterable[T]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the tape)
        weakref.finalize(self, self._file.close)
        self._starts = []
        for value in values:
            self._starts.append(self._file.tell())
            pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)

    def __iter__(self) -> Iterator[T]:
        for start in self._starts:
            self._file.seek(start)
            # The file has no name and only this process wrote it, so unpickling is safe.
            yield pickle.load(self._file)
