"""Reads text with fitted topics. Nothing is random, and each document is read on its own."""

from collections.abc import Iterator

import numpy as np

from aspectra.config import WordModelConfig
from aspectra.kernels.gibbs_fold import fold_in, multiply
from aspectra.models.lda.tokens import UNITS
from aspectra.text.shard import Shard

_CELLS_AT_ONCE = 1 << 20


class Reader:
    def __init__(
        self, beta: np.ndarray, alpha: np.ndarray, unit: str, rounds: int = WordModelConfig.rounds
    ) -> None:
        # Only ratios within a row matter, and scaling it keeps tiny priors from underflowing in float32.
        self._beta = np.ascontiguousarray(beta / beta.max(axis=1, keepdims=True), np.float32)
        self._alpha, self._gap, self._rounds = alpha, UNITS[unit], rounds

    def project(self, shard: Shard, votes: np.ndarray) -> np.ndarray:
        """float32[T, C]: for each word that has a term, its topics' `votes` (K × C), averaged."""
        blocks = [multiply(topics, votes) for _, topics in self._read(shard)]
        return np.concatenate([np.empty((0, votes.shape[1]), np.float32), *blocks])

    def word_topics(self, shard: Shard) -> np.ndarray:
        best = np.full(shard.n_words, -1, np.int32)
        for words, topics in self._read(shard):
            best[words] = topics.argmax(axis=1)
        return best

    def mixture(self, shard: Shard) -> np.ndarray:
        """float64[R, K]: each review's expected topic counts plus α, as shares."""
        counts = np.tile(self._alpha, (shard.n_reviews, 1))
        for words, topics in self._read(shard):
            np.add.at(counts, shard.review_of(words), topics.astype(np.float64))
        return counts / counts.sum(axis=1, keepdims=True)

    def class_counts(self, shard: Shard, classes: np.ndarray, n_classes: int) -> np.ndarray:
        """float64[K, C]: the expected number of words in each topic that have each class."""
        counts = np.zeros((n_classes, len(self._alpha)))
        for words, topics in self._read(shard):
            known = classes[words] >= 0
            np.add.at(counts, classes[words][known], topics[known].astype(np.float64))
        return counts.T

    def _read(self, shard: Shard) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Blocks of whole documents: the positions of the words with terms, and their topics' chances."""
        words = np.flatnonzero(shard.terms >= 0)
        docs = np.cumsum(shard.gaps >= self._gap)[words]
        edges = np.append(np.flatnonzero(np.diff(docs, prepend=-1)), len(words))
        size, alpha = (
            max(1, _CELLS_AT_ONCE // len(self._alpha)),
            np.maximum(self._alpha, 1e-20).astype(np.float32),
        )
        low = 0
        while low < len(edges) - 1:
            high = min(int(np.searchsorted(edges, edges[low] + size)), len(edges) - 1)
            block = words[edges[low] : edges[high]]
            docs = edges[low : high + 1] - edges[low]
            yield block, fold_in(shard.terms[block], docs, self._beta, alpha, self._rounds)
            low = high
