"""An annotated task, and models fitted and scored on it."""

from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aspectra import Annotation, Guidance, Review, Span, read_annotations, read_reviews
from aspectra.evaluation.f1 import score
from aspectra.pipeline.fit import prepare

ANNOTATED = 20


class Task(NamedTuple):
    name: str
    reviews: list[Review]
    pool: list[Annotation]
    test: list[Annotation]

    @classmethod
    def read(cls, data, name):
        folder = data / "tasks" / name
        pool, test = (read_annotations(folder / f"{part}.jsonl") for part in ("pool", "test"))
        return cls(name, read_reviews(folder / "reviews.jsonl"), pool, test)

    def draw(self, number, size=ANNOTATED):
        """The `number`-th set of annotated reviews. Sets overlap only where the pool is small."""
        return [self.pool[(number * size + i) % len(self.pool)] for i in range(size)]

    def score(self, batch, segments, classes, aspects):
        """Score a class for each segment of the test reviews. A class past `aspects` is no aspect."""
        shard, spans = batch.shard, [[] for _ in self.test]
        for review, first, last, number in zip(
            shard.review_of(segments.first), *segments, classes, strict=True
        ):
            if number < len(aspects):
                spans[review].append(
                    Span(int(shard.starts[first]), int(shard.ends[last - 1]), aspects[number])
                )
        return score(self.test, spans)


@contextmanager
def tokenised(reviews, annotations, settings):
    """Many models can be fitted from what this yields. Aspects' names are not used as seed words."""
    with prepare(reviews, annotations, Guidance(), settings, threads=1) as training:
        yield replace(training, seeds=training.seeds.where(np.empty(0, int)))
