"""What each review makes of each aspect, and the counts of that. Every figure counts reviews, not spans."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from aspectra.records import SENTIMENTS, Review, Span
from aspectra.report.statistics import wilson

# A review's verdict on an aspect. The first three index SENTIMENTS.
NEGATIVE, NEUTRAL, POSITIVE, UNMENTIONED = range(4)
LEANING = {"negative": -1, "neutral": 0, "positive": 1, None: 0}


class Block(NamedTuple):
    """R reviews with their spans. `verdicts` is int8[R, A]: each review's verdict on each aspect."""

    reviews: Sequence[Review]
    spans: Sequence[Sequence[Span]]
    verdicts: np.ndarray

    @classmethod
    def of(cls, results: Sequence[tuple[Review, Sequence[Span]]], index: Mapping[str, int]) -> Self:
        """A verdict is the side that more of the review's spans on the aspect take; a tie is neutral."""
        verdicts = np.full((len(results), len(index)), UNMENTIONED, dtype=np.int8)
        for row, (_, spans) in zip(verdicts, results, strict=True):
            balance: dict[str, int] = {}
            for span in spans:
                balance[span.aspect] = balance.get(span.aspect, 0) + LEANING[span.sentiment]
            for aspect, value in balance.items():
                row[index[aspect]] = POSITIVE if value > 0 else NEGATIVE if value < 0 else NEUTRAL
        return cls([review for review, _ in results], [spans for _, spans in results], verdicts)

    def counts(self) -> np.ndarray:
        """bool[R, A, 3]. Summed over any reviews, it counts their verdicts by aspect and sentiment."""
        return self.verdicts[:, :, None] == np.arange(len(SENTIMENTS))


class Share(NamedTuple):
    """A share with its 95% interval. All three are None when there was nothing to count."""

    value: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, hits: int, total: int) -> Self:
        if not total:
            return cls(None, None, None)
        low, high = wilson(hits, total)
        return cls(hits / total, float(low), float(high))


class Split(NamedTuple):
    """Of some reviews, how many were negative, neutral and positive about one aspect."""

    reviews: int
    negative: int
    neutral: int
    positive: int

    @property
    def mentions(self) -> int:
        return self.negative + self.neutral + self.positive

    @property
    def mention_share(self) -> Share:
        return Share.of(self.mentions, self.reviews)

    @property
    def negative_share(self) -> Share:
        return Share.of(self.negative, self.mentions)

    @property
    def positive_share(self) -> Share:
        return Share.of(self.positive, self.mentions)

    def cells(self) -> list[float | None]:
        """The values of SPLIT_COLUMNS."""
        return [*self, self.mentions, *self.mention_share, *self.negative_share, *self.positive_share]


SPLIT_COLUMNS = (
    *Split._fields,
    "mentions",
    *(
        f"{share}_{part}"
        for share in ("mention", "negative", "positive")
        for part in ("share", "low", "high")
    ),
)


class Tally:
    """The counts over every review. `counts` is int64[A, 3]."""

    def __init__(self, n_aspects: int) -> None:
        self.reviews = self.rated = 0
        self._rating_sum = 0.0
        self.counts = np.zeros((n_aspects, len(SENTIMENTS)), dtype=np.int64)

    def add(self, block: Block) -> None:
        self.reviews += len(block.reviews)
        self.counts += block.counts().sum(axis=0)
        ratings = [review.rating for review in block.reviews if review.rating is not None]
        self.rated += len(ratings)
        self._rating_sum += sum(ratings)

    @property
    def mean_rating(self) -> float | None:
        return self._rating_sum / self.rated if self.rated else None

    def split(self, aspect: int) -> Split:
        return Split(self.reviews, *self.counts[aspect].tolist())

    def ranking(self, sentiment: int | None = None) -> list[int]:
        """The aspects that were mentioned at all, or with this sentiment, most often first."""
        counts = self.counts.sum(axis=1) if sentiment is None else self.counts[:, sentiment]
        return [aspect for aspect in np.argsort(-counts, kind="stable").tolist() if counts[aspect]]
