"""One pass over the model's spans, which counts them and keeps them to be read again."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from aspectra.formats.reviews.table import cell_text
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.spans import Found
from aspectra.records import Review
from aspectra.report.counts import MEASURES, Block, Items, Tape


@dataclass
class Tally:
    """`by` names the columns to compare by. An aspect or a theme is known by its position in `items`."""

    model: FittedModel
    seed: int = 0
    by: Sequence[str] = ()

    def read(self, extracted: Iterable[tuple[Sequence[Review], Found]]) -> None:
        """Count the reviews, and keep them in `blocks` for the sections.

        counts       int64[I, 4]    the reviews that count for each item by each measure
        rated        int64[I, 4]    those of them with a rating
        rating_sums  float64[I, 4]
        """
        self.items = Items(self.model)
        self.reviews = self.rated_reviews = 0
        self._rating_sum = 0.0
        self.counts, self.rated = np.zeros((2, len(self.items), len(MEASURES)), np.int64)
        self.rating_sums = np.zeros(self.counts.shape)
        self._days: Counter[int] = Counter()
        self.blocks = Tape(self._counted(extracted))

    def _counted(self, extracted: Iterable[tuple[Sequence[Review], Found]]) -> Iterator[Block]:
        random = np.random.default_rng(self.seed % 2**64)
        for reviews, found in extracted:
            ratings = np.array([review.rating for review in reviews], float)
            days = np.array([review.date.toordinal() if review.date else 0 for review in reviews])
            labels = [[cell_text(review.entity) for review in reviews]]
            labels += [
                [cell_text((review.columns or {}).get(name)) for review in reviews] for name in self.by
            ]
            ids, texts = [review.id for review in reviews], [review.text for review in reviews]
            marks, rated = self.items.marks(found), np.isfinite(ratings)
            yield Block(
                self.reviews, ids, texts, ratings, days, labels, random.random(len(ids)), found, marks
            )
            self.reviews += len(reviews)
            self.rated_reviews += int(rated.sum())
            self._rating_sum += float(ratings[rated].sum())
            self.counts += marks.sum(axis=0).reshape(self.counts.shape)
            self.rated += (rated.astype(int) @ marks).reshape(self.counts.shape)
            self.rating_sums += (np.where(rated, ratings, 0) @ marks).reshape(self.counts.shape)
            self._days.update(days[days > 0].tolist())

    @property
    def mean_rating(self) -> float | None:
        return self._rating_sum / self.rated_reviews if self.rated_reviews else None

    def mean_ratings(self, item: int, measure: int) -> tuple[float | None, float | None]:
        """Of the reviews that count for an item, and of all the others."""
        count, total = int(self.rated[item, measure]), float(self.rating_sums[item, measure])
        others = self.rated_reviews - count
        return total / count if count else None, (self._rating_sum - total) / others if others else None
