"""Finds where a sentence turns from one verdict to another: "great food | terrible service".

People who annotate whole sentences teach a model never to cut inside one, and a plain space is no candidate
for a cut at all. So the model is shown a sentence's end wherever two neighbouring stretches each have a
keyword of a different class and an opinion word of their own.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from aspectra.config import Config
from aspectra.engine.base import State
from aspectra.models.base import Topics, Training
from aspectra.text.batch import Batch
from aspectra.text.shard import CONJUNCTION, JOINED, REVIEW, SENTENCE, Segments, split_at
from aspectra.text.vocabulary import Vocabulary

# A keyword has this share of its tokens in one class, after adding some tokens of doubt.
KEYWORD_SHARE, DOUBT = 0.8, 2.0

Leaning = Callable[[Batch, Segments], np.ndarray]
"""Gives segments their log-odds of praise."""


@dataclass(frozen=True)
class BreakConfig(Config):
    # The log-odds, of praise or of complaint, that an opinion word has by itself.
    opinion: float = 1.0


class Breaks(NamedTuple):
    """`keywords` (int32[V]) holds each term's class, or -1. `opinions` (bool[F]) marks forms."""

    keywords: np.ndarray
    opinions: np.ndarray
    vocabulary: Vocabulary
    leaning: Leaning
    config: BreakConfig

    @classmethod
    def fit(cls, training: Training, topics: Topics, leaning: Leaning) -> Self:
        counts = topics.counts @ np.eye(topics.classes.max() + 1, dtype=np.float32)[topics.classes]
        keywords = counts.argmax(axis=1).astype(np.int32)
        vague = counts.max(axis=1) < KEYWORD_SHARE * (counts.sum(axis=1) + DOUBT)
        keywords[vague | (keywords == len(training.aspects))] = -1
        for aspect, terms in enumerate(training.seed_terms):
            keywords[terms] = aspect
        breaks = cls(keywords, np.empty(0, bool), training.vocabulary, leaning, BreakConfig())
        return breaks._replace(opinions=breaks._are_opinions(training.vocabulary.forms))

    def __call__(self, batch: Batch) -> Batch:
        shard = batch.shard
        edges = np.append(np.flatnonzero(shard.gaps >= CONJUNCTION), shard.n_words)
        classes = np.append(self.keywords, -1)[shard.terms]
        keywords = np.flatnonzero(classes >= 0)
        clauses = np.searchsorted(edges, keywords, "right") - 1
        # A run is a clause's neighbouring keywords of one class.
        heads = np.flatnonzero(np.diff(classes[keywords], prepend=-1) | np.diff(clauses, prepend=-1))
        first, last = keywords[heads], keywords[np.append(heads, len(keywords))[1:] - 1]
        clauses = clauses[heads]
        sentences = np.searchsorted(np.flatnonzero(shard.gaps >= SENTENCE), first, "right")
        turns = np.flatnonzero((np.diff(classes[first]) != 0) & (np.diff(sentences) == 0))
        if not len(turns):
            return batch
        felt = self._felt(batch, edges, np.append(clauses[turns], clauses[turns + 1]))
        opinions = np.concatenate([[-1], np.flatnonzero(felt), [shard.n_words]])

        def next_opinion(places: np.ndarray) -> np.ndarray:
            return opinions[np.searchsorted(opinions, places)]

        # Between clauses, where "expensive" may be both the keyword and the opinion.
        judged, inner = next_opinion(edges[clauses]) < edges[clauses + 1], np.diff(clauses) == 0
        between = edges[clauses[turns + 1]][judged[turns] & judged[turns + 1] & ~inner[turns]]

        # Inside a clause, verdicts tend to be built alike, with as many words before their first keyword.
        one = turns[inner[turns]]
        lead = first[np.searchsorted(clauses, clauses[one])] - edges[clauses[one]]
        start = first[one] - lead
        end = np.minimum(np.append(first, shard.n_words)[one + 2], edges[clauses[one] + 1])
        low = np.maximum(last[one], next_opinion(start)) + 1
        high = np.minimum(first[one + 1], opinions[np.searchsorted(opinions, end) - 1])
        cuts = np.minimum(np.maximum(first[one + 1] - lead, low), first[one + 1])
        cuts = np.where(low <= high, np.minimum(cuts, high), start)
        # A verdict needs two telling words, as "rude waiter" is one verdict whatever classes its words have.
        telling = np.flatnonzero(felt | (classes >= 0))
        before, at, after = (np.searchsorted(telling, places) for places in (start, cuts, end))
        inside = cuts[(at - before > 1) & (after - at > 1) & (shard.gaps[cuts] != JOINED)]

        gaps, breaks = shard.gaps.copy(), np.append(between, inside)
        gaps[breaks] = np.maximum(gaps[breaks], SENTENCE)
        return batch._replace(shard=shard._replace(gaps=gaps))

    def _felt(self, batch: Batch, edges: np.ndarray, clauses: np.ndarray) -> np.ndarray:
        """bool[N]: the opinion words. In these clauses, the lexicon adds some that the corpus never used."""
        felt, unknown = (
            np.append(self.opinions, False)[batch.shard.forms],
            np.flatnonzero(batch.shard.forms < 0),
        )
        unknown = unknown[np.isin(np.searchsorted(edges, unknown, "right") - 1, clauses)]
        if len(unknown):
            spellings, places = batch.spellings(unknown)
            felt[unknown] = self._are_opinions(spellings)[places]
        return felt

    def _are_opinions(self, forms: list[str]) -> np.ndarray:
        alone = self.vocabulary.batch(forms)
        words, opinions = split_at(alone.shard, REVIEW), np.zeros(len(forms), bool)
        if len(words.first):
            strong = np.abs(self.leaning(alone, words)) >= self.config.opinion
            opinions[alone.shard.review_of(words.first)] = strong
        return opinions

    def state(self) -> tuple[dict[str, Any], State]:
        return {"config": asdict(self.config)}, {"keywords": self.keywords, "opinions": self.opinions}

    @classmethod
    def restore(cls, values: dict[str, Any], arrays: State, vocabulary: Vocabulary, leaning: Leaning) -> Self:
        keywords, opinions = arrays["keywords"], arrays["opinions"]
        if (keywords.shape, opinions.shape) != ((len(vocabulary.terms),), (len(vocabulary.forms),)):
            raise ValueError("the keywords do not fit the vocabulary")
        return cls(keywords, opinions, vocabulary, leaning, BreakConfig.restore(values["config"]))
