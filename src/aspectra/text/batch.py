"""Reviews' texts together with their words."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from aspectra.records import Review
from aspectra.text.shard import Segments, Shard
from aspectra.text.words import Words


class Batch(NamedTuple):
    """`reviews` holds the texts' records, with their ratings, pros and cons; bare texts have none.

    `words` has the spelling of every word, which the shard lacks for those that the vocabulary doesn't know.
    `readings` keeps what models have worked out of the texts, so that no later step reads them again.
    """

    texts: Sequence[str]
    shard: Shard
    reviews: Sequence[Review] = ()
    words: Words | None = None
    readings: dict[Any, Any] | None = None

    def strings(self, segments: Segments) -> list[str]:
        """The text of each segment, from its first word to its last."""
        reviews = self.shard.review_of(segments.first).tolist()
        starts = self.shard.starts[segments.first].tolist()
        ends = self.shard.ends[segments.last - 1].tolist()
        return [self.texts[r][a:b] for r, a, b in zip(reviews, starts, ends, strict=True)]

    def spellings(self, words: np.ndarray) -> tuple[list[str], np.ndarray]:
        """The distinct forms at these word positions, and each position's place among them."""
        if self.words is None:
            return [""], np.zeros(len(words), np.int64)
        distinct, places = np.unique(self.words.numbers[words], return_inverse=True)
        return [self.words.forms[number] for number in distinct.tolist()], places
