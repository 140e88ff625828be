"""LDA and SS-LDA as aspect models: how fitted topics read text.

    β_k ~ Dir(η)   γ_k ~ Dir(φ)   θ_d ~ Dir(α)   z ~ θ_d   w ~ β_z   c ~ γ_z

A token's class c is observed in annotated reviews and hidden elsewhere. LDA has no γ and no c.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from aspectra.config import Config
from aspectra.engine.base import State
from aspectra.kernels.arrays import run_sums
from aspectra.kernels.gibbs_fold import fold_in
from aspectra.kernels.meaning import products
from aspectra.models.base import Labelled, SpanTable, Topics
from aspectra.text.batch import Batch
from aspectra.text.shard import CONJUNCTION, REVIEW, SENTENCE, Segments, Shard, split_at

UNITS = {"sentence": SENTENCE, "review": REVIEW}
"""The weakest gap that starts a new document."""

_CELLS_AT_ONCE = 1 << 20
_REASONS = 3


@dataclass(frozen=True)
class WordModelConfig(Config):
    # Rounds of inference on each document.
    rounds: int = 10
    # A clause has few words, so its sentence adds this many votes of its own.
    sentence_votes: float = 2.0


@dataclass
class WordModel:
    """Each term has a topic and each topic a class. If `soft`, a topic votes for classes by its γ.

    Nothing is random, and each document is read on its own.
    """

    topics: Topics
    unit: str
    soft: bool
    config: WordModelConfig = WordModelConfig()
    estimate: dict[str, Any] | None = None
    held_out: SpanTable | None = None

    def __post_init__(self) -> None:
        # Only ratios within a row matter, and scaling it keeps tiny priors from underflowing in float32.
        beta = self.topics.beta
        self._beta = np.ascontiguousarray(beta / beta.max(axis=1, keepdims=True), np.float32)
        self._alpha = np.maximum(self.topics.alpha, 1e-20).astype(np.float32)

    def read(self, shard: Shard) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Blocks of whole documents: the positions of the words with terms, and their topics' chances."""
        words, edges = documents_of(shard, self.unit)
        cuts = np.searchsorted(edges, np.arange(0, len(words), 1 + _CELLS_AT_ONCE // len(self._alpha)))
        for low, high in pairwise([*cuts, len(edges) - 1]):
            block, docs = words[edges[low] : edges[high]], edges[low : high + 1] - edges[low]
            yield block, fold_in(shard.terms[block], docs, self._beta, self._alpha, self.config.rounds)

    def label(self, batch: Batch, explain: bool = False) -> Labelled:
        """Each clause takes the class with most votes, and neighbours in a sentence that agree are joined."""
        shard, by_topic, none = batch.shard, self._votes(), self.topics.gamma.shape[1] - 1
        words, clauses = np.flatnonzero(shard.terms >= 0), split_at(shard, CONJUNCTION)
        blocks = [products(topics, by_topic.T) for _, topics in self.read(shard)]
        votes = np.concatenate([by_topic[:0], *blocks])

        # Whether each clause opens a sentence. The end of the text closes the last.
        opens = np.append(shard.gaps[clauses.first] >= SENTENCE, True)
        scores = run_sums(votes, np.append(np.searchsorted(words, clauses.first), len(words)))
        in_sentence = _shares(run_sums(scores, np.flatnonzero(opens)), none)
        scores += self.config.sentence_votes * in_sentence[opens[:-1].cumsum() - 1]
        # A named aspect has to beat all that is unnamed together, however many aspects that is split into.
        best = np.column_stack([scores[:, :none], scores[:, none:].sum(axis=1)]).argmax(axis=1)
        classes = np.where(best < none, best, none + scores[:, none:].argmax(axis=1)).astype(np.int32)

        edges = np.flatnonzero(opens | (np.diff(classes, prepend=-1, append=-1) != 0))
        segments = Segments(clauses.first[edges[:-1]], clauses.last[edges[1:] - 1])
        classes = classes[edges[:-1]]
        confidence = _shares(run_sums(scores, edges), none)[np.arange(len(classes)), classes]
        reasons = _reasons(words, votes, segments, classes) if explain else None
        return Labelled(segments, classes, confidence.astype(np.float64), reasons)

    def word_topics(self, batch: Batch) -> np.ndarray:
        best = np.full(batch.shard.n_words, -1, np.int32)
        for words, topics in self.read(batch.shard):
            best[words] = topics.argmax(axis=1)
        return best

    def mixture(self, batch: Batch) -> np.ndarray:
        """Each review's expected topic counts plus α, as shares."""
        counts = np.tile(self.topics.alpha, (batch.shard.n_reviews, 1))
        for words, topics in self.read(batch.shard):
            np.add.at(counts, batch.shard.review_of(words), topics.astype(np.float64))
        return counts / counts.sum(axis=1, keepdims=True)

    def state(self) -> tuple[dict[str, Any], State]:
        return {"unit": self.unit, "soft": self.soft, "config": asdict(self.config)}, {}

    @classmethod
    def restore(cls, topics: Topics, values: dict[str, Any], *_: object) -> Self:
        return cls(topics, values["unit"], values["soft"], WordModelConfig.restore(values["config"]))

    def _votes(self) -> np.ndarray:
        """float32[K, classes]: what a token in each topic gives to each class, discovered ones included."""
        gamma, classes = self.topics.gamma, self.topics.classes
        none, each = gamma.shape[1] - 1, np.arange(len(classes))
        votes = np.zeros((len(classes), max(none, classes.max()) + 1), np.float32)
        if self.soft:
            votes[:, :none] = gamma[:, :none]
            votes[each, np.maximum(classes, none)] = gamma[:, none]
        else:
            votes[each, classes] = 1
        return votes


def documents_of(shard: Shard, unit: str) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the words that have terms. Document d is those from edges[d] to edges[d + 1]."""
    words = np.flatnonzero(shard.terms >= 0)
    docs = np.cumsum(shard.gaps >= UNITS.get(unit, SENTENCE))[words]
    return words, np.append(np.flatnonzero(np.diff(docs, prepend=-1)), len(words))


def _shares(scores: np.ndarray, none: int) -> np.ndarray:
    """Rows that add up to one. Text without a single term has no aspect."""
    totals = scores.sum(axis=1, keepdims=True)
    shares = scores / np.where(totals > 0, totals, 1)
    shares[totals[:, 0] == 0, none] = 1
    return shares


def _reasons(
    words: np.ndarray, votes: np.ndarray, segments: Segments, classes: np.ndarray
) -> list[list[int]]:
    """The words of each segment that gave its class the most votes."""
    return [
        words[low + np.argsort(-votes[low:high, chosen], kind="stable")[:_REASONS]].tolist()
        for low, high, chosen in zip(*np.searchsorted(words, segments), classes, strict=True)
    ]
