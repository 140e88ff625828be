"""The discriminative head: a linear score for each class, from a piece's words and its neighbours'."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from aspectra.kernels.pieces import leads, spread
from aspectra.models.segment.features import View
from aspectra.text.shard import CONJUNCTION

NEIGHBOURS = 0.6
SHORT = 0.5
USUAL_CALIBRATION = np.array([0.26, -0.5])


class Context(NamedTuple):
    """Mixes each piece's scores with its neighbours', and scales them as if the words had unit length."""

    links: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, words: sparse.csr_array, gaps: np.ndarray, carry: np.ndarray) -> "Context":
        links = (carry * np.where(np.arange(len(carry)) >= CONJUNCTION, NEIGHBOURS, 1)).astype(np.float32)[
            gaps
        ]
        squares = sparse.csr_array((np.square(words.data), words.indices, words.indptr), words.shape)
        lengths = spread(squares @ np.ones((words.shape[1], 1), np.float32), np.square(links))
        return cls(links, 1 / np.sqrt(lengths + np.float32(SHORT)))

    def mix(self, scores: np.ndarray) -> np.ndarray:
        return spread(scores, self.links) * self.scale

    def consult(self, scores: np.ndarray) -> np.ndarray:
        """As `mix`, but the more clearly a piece's own words name a class, the less its neighbours count.

        So one strong word doesn't take the whole of "good sushi and not expensive".
        """
        neighbours = spread(scores, self.links) - scores
        return (scores + neighbours / (1 + leads(scores)[:, None])) * self.scale


class Head(NamedTuple):
    """With C classes: `table` is float32[D, C], `dense` float32[encoded dimensions, C] and `bias` float32[C].

    Word vectors are folded into the table, so that scoring a word is one look-up.
    """

    table: np.ndarray
    dense: np.ndarray
    bias: np.ndarray

    def scores(self, view: View, carry: np.ndarray) -> np.ndarray:
        scores = Context.of(view.words, view.pieces.gaps, carry).consult(view.words @ self.table) + self.bias
        if len(self.dense):
            # Not BLAS, whose rounding depends on a row's place in the batch.
            scores += np.einsum("pd,dc->pc", view.encoded, self.dense)
        return scores


def softmax(scores: np.ndarray) -> np.ndarray:
    # NumPy is slow to reduce many short rows, and quick to combine a few long columns.
    weights = np.exp(scores - reduce(np.maximum, scores.T)[:, None])
    return weights / reduce(np.add, weights.T)[:, None]


def margins(scores: np.ndarray) -> np.ndarray:
    """The log odds of each row's best class."""
    best = reduce(np.maximum, softmax(scores).T).astype(np.float64).clip(1e-6, 1 - 1e-6)
    return np.log(best / (1 - best))


def calibrated(margin: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-calibration[0] * margin - calibration[1]))
