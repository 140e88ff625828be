"""Finds where a sentence turns from one verdict to another: "great food | terrible service".

People who annotate whole sentences teach a model never to cut inside one, and a plain space is no candidate
for a cut at all. So the model is shown a sentence's end wherever two neighbouring stretches each have a
keyword of a different class and an opinion word of their own.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from aspectra.engine.base import State
from aspectra.models.base import Topics, Training
from aspectra.text.batch import Batch
from aspectra.text.shard import CONJUNCTION, JOINED, REVIEW, SENTENCE, Segments, split_at
from aspectra.text.vocabulary import Vocabulary

# A keyword has this share of its tokens in one class, after adding some tokens of doubt.
KEYWORD_SHARE, DOUBT = 0.8, 2.0
# The log-odds, of praise or of complaint, that an opinion word has by itself.
OPINION = 1.0


class Breaks(NamedTuple):
    """`keywords` (int32[V]) holds each term's class, or -1. `opinions` (bool[F]) marks forms."""

    keywords: np.ndarray
    opinions: np.ndarray

    @classmethod
    def fit(
        cls, training: Training, topics: Topics, leaning: Callable[[Batch, Segments], np.ndarray]
    ) -> Self:
        """`leaning` gives segments their log-odds of praise."""
        counts = topics.counts @ np.eye(topics.classes.max() + 1, dtype=np.float32)[topics.classes]
        keywords = counts.argmax(axis=1).astype(np.int32)
        vague = counts.max(axis=1) < KEYWORD_SHARE * (counts.sum(axis=1) + DOUBT)
        keywords[vague | (keywords == len(training.aspects))] = -1
        for aspect, terms in enumerate(training.seed_terms):
            keywords[terms] = aspect

        alone = training.vocabulary.batch(training.vocabulary.forms)
        words, opinions = split_at(alone.shard, REVIEW), np.zeros(len(alone.texts), bool)
        opinions[alone.shard.review_of(words.first)] = np.abs(leaning(alone, words)) >= OPINION
        return cls(keywords, opinions)

    def __call__(self, batch: Batch) -> Batch:
        shard = batch.shard
        classes, felt = (
            np.append(self.keywords, -1)[shard.terms],
            np.append(self.opinions, False)[shard.forms],
        )
        keywords, opinions = np.flatnonzero(classes >= 0), np.flatnonzero(felt)
        edges = np.append(np.flatnonzero(shard.gaps >= CONJUNCTION), shard.n_words)

        def judged(first: np.ndarray, last: np.ndarray) -> np.ndarray:
            return np.searchsorted(opinions, first) < np.searchsorted(opinions, last)

        # Between clauses, where "expensive" may be both the keyword and the opinion.
        clauses = np.searchsorted(edges, keywords, "right") - 1
        turns = np.flatnonzero((np.diff(classes[keywords]) != 0) & (np.diff(clauses) != 0))
        one, other = clauses[turns], clauses[turns + 1]
        between = edges[other][judged(edges[one], edges[one + 1]) & judged(edges[other], edges[other + 1])]

        # Inside a clause, verdicts are built alike: each has as many words before its keyword as the first.
        keywords, clauses = keywords[~felt[keywords]], clauses[~felt[keywords]]
        turns = np.flatnonzero((np.diff(classes[keywords]) != 0) & (np.diff(clauses) == 0))
        one, other, clause = keywords[turns], keywords[turns + 1], clauses[turns]
        lead = keywords[np.searchsorted(clauses, clause)] - edges[clause]
        cuts = np.maximum(other - lead, one + 1)
        inside = cuts[
            judged(one - lead, cuts) & judged(cuts, edges[clause + 1]) & (shard.gaps[cuts] != JOINED)
        ]

        gaps, breaks = shard.gaps.copy(), np.append(between, inside)
        gaps[breaks] = np.maximum(gaps[breaks], SENTENCE)
        return batch._replace(shard=shard._replace(gaps=gaps))

    def state(self) -> tuple[dict[str, Any], State]:
        return {}, self._asdict()

    @classmethod
    def restore(cls, arrays: State, vocabulary: Vocabulary) -> Self:
        breaks = cls(**arrays)
        if [array.shape for array in breaks] != [(len(vocabulary.terms),), (len(vocabulary.forms),)]:
            raise ValueError("the keywords do not fit the vocabulary")
        return breaks
