"""One pass over the model's spans, which counts them and keeps them to be read again."""

import datetime
import pickle
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from aspectra.formats.annotations import review_key
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.spans import Found, interleaved
from aspectra.records import Annotation, Review
from aspectra.report.counts import MEASURES, Block, Items, Tape
from aspectra.text.private import full_names, masked

Extracted = Iterable[tuple[Sequence[Review], Found]]
OfBlock = Callable[[Block], np.ndarray]


@dataclass
class Tally:
    """`by` names the columns to compare by. An aspect or a theme is known by its position in `items`.

    The spans of `annotations` stand in for the model's own, and `checked` is a random sample.
    """

    model: FittedModel
    seed: int = 0
    by: Sequence[str] = ()
    _: KW_ONLY
    checked: Sequence[Annotation] = ()
    annotations: Sequence[Annotation] = ()
    mask: bool = True

    def __post_init__(self) -> None:
        self.fast_model = self.model
        self._labelled_keys = {review_key(each.text) for each in (*self.checked, *self.annotations)}
        if self.annotations:
            self.model = self.model.with_annotations(self.annotations)

    def read(self, extracted: Extracted) -> None:
        """`count` the rows that say something. The rest are `ratings_alone` or `non_answers`."""
        self.ratings_alone = self.non_answers = 0
        self._other_ratings = np.zeros(2)
        self.unanswered_labels: set[str] = set()
        self.count(_whole_people(self._answered(extracted)))

    def count(self, extracted: Extracted, new: Sequence[str] = ()) -> None:
        """Keep the answers in `blocks`, and count them. `new` names the problems that the model lacks.

        reviews      the base of every share: the `answers` or, in a survey, the people who gave them
        labelled     by their number, the answers that are among `checked` or `annotations`
        counts       int64[I, 4]    the reviews that count for each item by each measure
        rated        int64[I, 4]    those of them with a rating
        rating_sums  float64[I, 4]
        """
        self.items, self.is_survey = Items(self.model, new), False
        self.answers = self.reviews = self.rated_reviews = 0
        self._rating_sum, self._spans = 0.0, np.zeros(2)
        self.counts, self.rated = np.zeros((2, len(self.items), len(MEASURES)), np.int64)
        self.rating_sums = np.zeros(self.counts.shape)
        self.labelled: dict[int, Review] = {}
        self.days: Counter[datetime.date] = Counter()
        self._random = np.random.default_rng(self.seed % 2**64)
        self.blocks = Tape(self._counted(*each) for each in extracted)

    def _answered(self, extracted: Extracted) -> Extracted:
        for reviews, found in extracted:
            says = found.answered | (np.diff(found.edges) > 0)
            for review in compress(reviews, ~says):
                alone = review.rating is not None and not review.text.strip()
                self.ratings_alone += alone
                self.non_answers += not alone
                if review.rating is not None and review.respondent is None:
                    self._other_ratings += review.rating, 1
                self.unanswered_labels |= {review_key(review.text)} & self._labelled_keys
            if says.any():
                kept = found._replace(edges=found.edges[np.append(says, True)], answered=says[says])
                yield list(compress(reviews, says)), kept

    def _counted(self, reviews: Sequence[Review], found: Found) -> Block:
        block = Block(self.answers, reviews, found, self.items, self.by, self._random.random(len(reviews)))
        for number, review in enumerate(reviews if self._labelled_keys else (), self.answers):
            if review_key(review.text) in self._labelled_keys:
                self.labelled[number] = review
        firsts, marks = block.by_person()
        ratings, days = block.ratings[firsts], block.days[firsts]
        rated = np.isfinite(ratings)
        self.is_survey |= reviews[0].respondent is not None
        self._spans += (found.sentiments >= 0).sum(), (found.sentiments < 0).sum()
        self.answers += len(reviews)
        self.reviews += len(firsts)
        self.rated_reviews += int(rated.sum())
        self._rating_sum += float(ratings[rated].sum())
        self.counts += marks.sum(axis=0).reshape(self.counts.shape)
        self.rated += (rated.astype(int) @ marks).reshape(self.counts.shape)
        self.rating_sums += (np.where(rated, ratings, 0) @ marks).reshape(self.counts.shape)
        self.days.update(map(datetime.date.fromordinal, days[days > 0].tolist()))
        return block

    def split(self, size: int, parts: OfBlock, facts: OfBlock) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The reviews[P], counts[P, I, 4] and summed facts[P, F] of periods or groups. Part -1 is none."""
        reviews, counts = np.zeros(size + 1, np.int64), np.zeros((size + 1, self.counts.size), np.int32)
        sums = np.zeros((size + 1, facts(next(iter(self.blocks))).shape[1]))
        for block in self.blocks if size else ():
            firsts, marks = block.by_person(own := parts(block))
            rows, columns = marks.nonzero()
            np.add.at(reviews, own[firsts], 1)
            np.add.at(counts, (own[firsts[rows]], columns), np.int32(1))
            np.add.at(sums, own, facts(block))
        return reviews[:-1], counts[:-1].reshape(size, *self.counts.shape), sums[:-1]

    @property
    def noun(self) -> str:
        """What the shares are of."""
        return "respondent" if self.is_survey else "review"

    @property
    def knows_sentiment(self) -> bool:
        """A model with no evidence of sentiment gives its spans none."""
        return bool(self._spans[0] >= self._spans[1])

    @property
    def all_ratings(self) -> tuple[int, float | None]:
        """The number and mean of the export's ratings, with those of the rows that say nothing."""
        total, count = self._other_ratings + np.array([self._rating_sum, self.rated_reviews])
        return int(count), float(total / count) if count else None

    @property
    def mean_rating(self) -> float | None:
        return self._rating_sum / self.rated_reviews if self.rated_reviews else None

    def mean_ratings(self, item: int, measure: int) -> tuple[float | None, float | None]:
        """Of the reviews that count for an item, and of all the others."""
        count, total = int(self.rated[item, measure]), float(self.rating_sums[item, measure])
        others = self.rated_reviews - count
        return total / count if count else None, (self._rating_sum - total) / others if others else None

    def shown(self, text: str, author: str | None = None) -> str:
        """A text as it may be handed on. Every offset still holds."""
        return masked(text, author, self._authors) if self.mask else text

    def shown_id(self, review_id: str) -> str:
        """A long number is what an id should be, but an address is not."""
        return self.shown(review_id) if "@" in review_id else review_id

    @cached_property
    def _authors(self) -> "_Names":
        return _Names(self.blocks)


class _Names:
    """The full names of all authors, as sorted hashes: a million take 8 MB."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        hashes = (hash(name) for block in blocks for name in full_names(block.authors))
        self._hashes = np.unique(np.fromiter(hashes, np.int64))

    def __len__(self) -> int:
        return len(self._hashes)

    def __contains__(self, name: object) -> bool:
        return hash(name) in self._hashes[self._hashes.searchsorted(hash(name)) :][:1]


def by_respondent(reviews: Iterable[Review]) -> Iterator[Review]:
    """The reviews, with each person's answers side by side. An export may be sorted by question."""
    # A nameless database spills to a temporary file. Only this process writes it, so unpickling is safe.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        database.execute("CREATE TABLE answers (person, answer)")
        for review in reviews:
            if review.respondent is None:
                yield review
            else:
                row = ascii(review.respondent), pickle.dumps(review)
                database.execute("INSERT INTO answers VALUES (?, ?)", row)
        order = "min(rowid) OVER (PARTITION BY person), rowid"
        for (answer,) in database.execute(f"SELECT answer FROM answers ORDER BY {order}"):
            yield pickle.loads(answer)


def _whole_people(extracted: Extracted) -> Extracted:
    """The same blocks, joined wherever a block's end would part a person's answers."""
    held: tuple[Sequence[Review], Found] | None = None
    for reviews, found in extracted:
        if held and reviews[0].respondent is not None and reviews[0].respondent == held[0][-1].respondent:
            later = np.arange(len(held[0]) + len(reviews)) >= len(held[0])
            reviews, found = [*held[0], *reviews], interleaved(held[1], found, later, False)
        elif held:
            yield held
        held = reviews, found
    if held:
        yield held
