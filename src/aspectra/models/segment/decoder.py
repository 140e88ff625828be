"""Reads unseen text: the head's scores are the evidence, and the chain of topics has the last word."""

from typing import NamedTuple

import numpy as np

from aspectra.kernels import segments
from aspectra.kernels.segments import Chain
from aspectra.models.segment.features import View
from aspectra.models.segment.head import Head, softmax

HEAD_WEIGHT = 2.0
# θ holds the classes' shares. The head, trained on balanced classes, holds them only to about this power.
SHARES_IN_HEAD = 0.5
# Small topics mostly echo the head's guesses, so unseen text is read with this many more tokens of background
# in each.
CAUTION = 1000.0


class Decoder(NamedTuple):
    head: Head
    carry: np.ndarray
    chain: Chain

    def posteriors(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """Each piece's distribution over topics, and each review's θ."""
        chain = self.chain
        shares = np.bincount(chain.owner, chain.alpha, len(self.head.bias)) / chain.alpha.sum()
        evidence = (softmax(HEAD_WEIGHT * self.head.scores(view, self.carry)) + 1e-6) / shares**SHARES_IN_HEAD
        return segments.posteriors(view.shard.terms, view.pieces, evidence.astype(np.float32), chain, 1)

    def class_scores(self, topics: np.ndarray) -> np.ndarray:
        """float32[P, C]: log probabilities."""
        return np.log(segments.pool(topics, self.chain.owner, len(self.head.bias)) + np.float32(1e-6))
