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

from aspectra.formats.reviews.table import cell_text
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.spans import Found
from aspectra.records import Review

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


def column(item: T, measure: T | int) -> T:
    return item * len(MEASURES) + measure  # type: ignore[operator, return-value]


def owners(found: Found) -> np.ndarray:
    """Each span's review."""
    return np.repeat(np.arange(len(found.edges) - 1), np.diff(found.edges))


def sayings(found: Found) -> np.ndarray:
    """bool[S, 4]: whether each span is a mention, a complaint, praise and a request."""
    sentiments = found.sentiments
    return np.column_stack([np.ones(len(sentiments), bool), sentiments == 0, sentiments == 2, found.requests])


class Block:
    """R reviews, starting with review number `first`, and what is counted of them as columns.

    marks    bool[R, I × 4], whether each counts for each item by each measure. See `column`.
    people   int64[R], each review's writer, from 0. In a survey, several answers have the same.
    ratings  float64[R], or NaN
    days     int64[R], as `date.toordinal` gives them, or 0
    sizes    int64[R], the characters of each text
    lengths  int64[R], the characters of its spans. A signature or quoted mail adds none.
    labels   for the entity, and then for each column to compare by, the cell of every review
    lots     float64[R], random numbers, by which reviews are sampled
    """

    def __init__(
        self,
        first: int,
        reviews: Sequence[Review],
        found: Found,
        items: Items,
        by: Sequence[str],
        lots: np.ndarray,
    ) -> None:
        self.first, self.found, self.lots = first, found, lots
        spans, owned = items.of_spans(found.aspects, found.themes)
        pairs, measures = np.nonzero(sayings(found)[spans])
        places = owners(found)[spans[pairs]], column(owned[pairs], measures)
        self.marks = sparse.csr_array(
            (np.ones(len(pairs), bool), places), (len(reviews), column(len(items), 0))
        )
        numbers: dict[str | int, int] = {}
        writers = (row if each.respondent is None else each.respondent for row, each in enumerate(reviews))
        self.people = np.array([numbers.setdefault(writer, len(numbers)) for writer in writers])
        self.authors = {review.author for review in reviews}
        self.ratings = np.array([review.rating for review in reviews], float)
        self.days = np.array([review.date.toordinal() if review.date else 0 for review in reviews])
        self.sizes = np.array([len(review.text) for review in reviews])
        self.lengths = np.diff(np.append(0, np.cumsum(found.ends - found.starts))[found.edges])
        self.labels = [[cell_text(review.entity) for review in reviews]]
        self.labels += [[cell_text((review.columns or {}).get(name)) for review in reviews] for name in by]
        # Most passes over the blocks need no text, so it stays packed.
        self._reviews = pickle.dumps(list(reviews))

    @property
    def reviews(self) -> list[Review]:
        """As they were written: `Tally.shown` gives a text that may be handed on."""
        return pickle.loads(self._reviews)

    def by_person(self, groups: np.ndarray | None = None) -> tuple[np.ndarray, sparse.csr_array]:
        """A row for each person in each group: that of their first answer, and the marks of them all."""
        if self.people.max() == len(self.people) - 1:  # Each has one answer, as outside surveys.
            return self.people, self.marks
        keys = self.people if groups is None else self.people + len(self.people) * groups
        _, firsts, owner = np.unique(keys, return_index=True, return_inverse=True)
        joined = sparse.csr_array((np.ones(len(keys), bool), (owner, np.arange(len(keys)))))
        return firsts, joined @ self.marks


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
