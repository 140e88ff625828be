"""One pass over the model's spans, which counts them and keeps them to be read again."""

import datetime
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from aspectra.formats.annotations import review_key
from aspectra.formats.reviews.table import cell_text
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.spans import Found
from aspectra.records import Annotation, Review
from aspectra.report.counts import MEASURES, Block, Items, Tape
from aspectra.report.people import Extracted, people, whole_people
from aspectra.text.private import full_names, masked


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
        if self.annotations:
            self.model = self.model.with_annotations(self.annotations)

    def read(self, extracted: Extracted, new: Sequence[str] = ()) -> None:
        """Count the reviews that say something, and keep them in `blocks`. In a survey, count people.

        rows         how many were read; `ratings_alone` and `non_answers` of them say nothing
        answers      how many say something
        reviews      the base of every share: the answers, or the people who gave them
        labelled     by their number, the answers that are among `checked` or `annotations`
        counts       int64[I, 4]    the reviews that count for each item by each measure
        rated        int64[I, 4]    those of them with a rating
        rating_sums  float64[I, 4]
        """
        self.items = Items(self.model, new)
        self.rows = self.ratings_alone = self.non_answers = self.answers = self.reviews = 0
        self.rated_reviews, self._rating_sum, self.is_survey = 0, 0.0, False
        self._other_ratings, self._spans = np.zeros((2, 2))
        self.counts, self.rated = np.zeros((2, len(self.items), len(MEASURES)), np.int64)
        self.rating_sums = np.zeros(self.counts.shape)
        self.labelled: dict[int, Review] = {}
        self.unanswered_labels: set[str] = set()
        self._labelled_keys = {review_key(each.text) for each in (*self.checked, *self.annotations)}
        self.days: Counter[datetime.date] = Counter()
        self._random = np.random.default_rng(self.seed % 2**64)
        self.blocks = Tape(map(self._counted, whole_people(self._answered(extracted))))

    def _answered(self, extracted: Extracted) -> Extracted:
        for reviews, found in extracted:
            says = found.answered | (np.diff(found.edges) > 0)
            self.rows += len(reviews)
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

    def _counted(self, extracted: tuple[Sequence[Review], Found]) -> Block:
        reviews, found = extracted
        labels = [[cell_text(review.entity) for review in reviews]]
        labels += [[cell_text((review.columns or {}).get(name)) for review in reviews] for name in self.by]
        block = Block(
            first=self.answers,
            ids=[review.id for review in reviews],
            texts=[review.text for review in reviews],
            authors=[review.author for review in reviews],
            people=people(reviews),
            ratings=np.array([review.rating for review in reviews], float),
            days=np.array([review.date.toordinal() if review.date else 0 for review in reviews]),
            labels=labels,
            lots=self._random.random(len(reviews)),
            found=found,
            marks=self.items.marks(found),
        )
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

    @property
    def noun(self) -> str:
        """What the shares are of."""
        return "respondent" if self.is_survey else "review"

    @property
    def nouns(self) -> str:
        return f"{self.noun}s"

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

    def shown(self, block: Block, row: int) -> str:
        """A review's text as it may be handed on. Every offset still holds."""
        return self.hidden(block.texts[row], block.authors[row])

    def shown_id(self, block: Block, row: int) -> str:
        """A long number is what an id should be, but an address is not."""
        return self.hidden(block.ids[row]) if "@" in block.ids[row] else block.ids[row]

    def hidden(self, text: str, author: str | None = None) -> str:
        return masked(text, author, self._authors) if self.mask else text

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
