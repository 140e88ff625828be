"""Reviews' texts together with their words."""

from collections.abc import Sequence
from typing import NamedTuple

from aspectra.records import Review
from aspectra.text.shard import Segments, Shard


class Batch(NamedTuple):
    """`reviews` holds the texts' records, with their ratings, pros and cons; bare texts have none."""

    texts: Sequence[str]
    shard: Shard
    reviews: Sequence[Review] = ()

    def strings(self, segments: Segments) -> list[str]:
        """The text of each segment, from its first word to its last."""
        reviews = self.shard.review_of(segments.first).tolist()
        starts = self.shard.starts[segments.first].tolist()
        ends = self.shard.ends[segments.last - 1].tolist()
        return [self.texts[r][a:b] for r, a, b in zip(reviews, starts, ends, strict=True)]
