"""The fast scorer: logistic regression on a piece's words, their vectors, and its neighbours' words."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from aspectra.config import SegmentConfig
from aspectra.kernels.pieces import leads, spread
from aspectra.models.segment.features import Features
from aspectra.text.batch import Batch
from aspectra.text.shard import CONJUNCTION, Segments

VARIANCE = 2.0
VECTOR_SCALE = 0.55
STEPS = 40


class Context(NamedTuple):
    """Mixes each piece's scores with its neighbours', and scales them as if the words had unit length."""

    links: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(
        cls, words: sparse.csr_array, gaps: np.ndarray, carry: np.ndarray, config: SegmentConfig
    ) -> "Context":
        discounts = np.where(np.arange(len(carry)) >= CONJUNCTION, config.neighbours, 1)
        links = (carry * discounts).astype(np.float32)[gaps]
        squares = sparse.csr_array((np.square(words.data), words.indices, words.indptr), words.shape)
        lengths = spread(squares @ np.ones((words.shape[1], 1), np.float32), np.square(links))
        return cls(links, 1 / np.sqrt(lengths + np.float32(config.short_piece)))

    def mix(self, scores: np.ndarray) -> np.ndarray:
        return spread(scores, self.links) * self.scale

    def consult(self, scores: np.ndarray) -> np.ndarray:
        """As `mix`, but the more clearly a piece's own words name a class, the less its neighbours count.

        So one strong word doesn't take the whole of "good sushi and not expensive".
        """
        neighbours = spread(scores, self.links) - scores
        return (scores + neighbours / (1 + leads(scores)[:, None])) * self.scale


class Classifier(NamedTuple):
    """With D features and C classes, `table` is float32[D, C] and `bias` float32[C].

    Word vectors are folded into the table, so that scoring a word is one look-up.
    """

    features: Features
    table: np.ndarray
    bias: np.ndarray
    carry: np.ndarray
    config: SegmentConfig

    def scores(self, batch: Batch, segments: Segments) -> np.ndarray:
        words, context = self._read(batch, segments)
        return context.consult(words @ self.table) + self.bias

    def support(self, batch: Batch, segments: Segments, classes: np.ndarray) -> np.ndarray:
        """float32[N]: what each word adds to the score of its segment's class, above the mean class's."""
        lengths, ids = segments.last - segments.first, self.features.of_words(batch.shard)
        table = (self.table - self.table.mean(axis=1, keepdims=True)) * self.features.weights[:, None]
        scale = np.repeat(self._read(batch, segments)[1].scale[:, 0], lengths)
        return scale * (table[ids, np.repeat(classes, lengths)[:, None]] * (ids >= 0)).sum(axis=1)

    def _read(self, batch: Batch, segments: Segments) -> tuple[sparse.csr_array, Context]:
        words = self.features.matrix(batch.shard, np.append(segments.first, batch.shard.n_words))
        return words, Context.of(words, batch.shard.gaps[segments.first], self.carry, self.config)


def softmax(scores: np.ndarray) -> np.ndarray:
    # NumPy is slow to reduce many short rows, and quick to combine a few long columns.
    weights = np.exp(scores - reduce(np.maximum, scores.T)[:, None])
    return weights / reduce(np.add, weights.T)[:, None]


class Examples(NamedTuple):
    """A row for each piece: its words, the gap before it, its encoder's vector (or none), and its targets.

    `targets[row, class]` sums to the row's weight.
    """

    words: sparse.csr_array
    gaps: np.ndarray
    encoded: np.ndarray
    targets: np.ndarray

    @classmethod
    def stacked(cls, parts: Sequence["Examples"]) -> "Examples":
        words, *others = zip(*parts, strict=True)
        return cls(sparse.vstack(words, format="csr"), *map(np.concatenate, others))


def train(
    examples: Examples, vectors: np.ndarray, carry: np.ndarray, config: SegmentConfig
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The table, the bias, and the weights of the encoder's dimensions.

    A word's weight is its own plus a linear function of its vector. An unseen word has only that.
    """
    from scipy.optimize import minimize  # extraction starts sooner without it

    targets = _balanced(examples.targets)
    weights = targets.sum(axis=1, keepdims=True)
    context = Context.of(examples.words, examples.gaps, carry, config)
    seen = np.unique(examples.words.indices)
    words, basis = examples.words[:, seen], vectors[seen] * np.float32(VECTOR_SCALE)
    transposed = words.T.tocsr()
    blocks = np.cumsum([len(seen), basis.shape[1], examples.encoded.shape[1], 1])

    def unpack(flat: np.ndarray) -> list[np.ndarray]:
        return np.split(flat.reshape(blocks[-1], -1).astype(np.float32), blocks[:-1])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        own, shared, dense, bias = unpack(flat)
        guess = softmax(context.mix(words @ (own + basis @ shared)) + examples.encoded @ dense + bias)
        errors = guess * weights - targets
        by_word = transposed @ spread(errors * context.scale, context.links)
        gradient = np.vstack([by_word, basis.T @ by_word, examples.encoded.T @ errors, errors.sum(axis=0)])
        misfit = -np.sum(targets * np.log(guess + 1e-30), dtype=np.float64)
        return misfit + flat @ flat / (2 * VARIANCE), gradient.ravel() + flat / VARIANCE

    start = np.zeros(blocks[-1] * targets.shape[1])
    options = {"maxiter": STEPS, "maxcor": 5, "ftol": 1e-5}
    own, shared, dense, bias = unpack(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)
    table = vectors @ shared * np.float32(VECTOR_SCALE)
    table[seen] += own
    return table, bias[0], dense


def _balanced(targets: np.ndarray) -> np.ndarray:
    """Every class gets about the same weight, so that a rare aspect's words count."""
    balanced = targets / (targets.sum(axis=0) + 1)
    return (balanced * targets.sum() / max(balanced.sum(), 1e-9)).astype(np.float32)


def matching_shift(scores: np.ndarray, lengths: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What to add to each class's score so that it wins about its share of the words."""
    shift = np.zeros(len(shares), np.float32)
    weights = (lengths / max(lengths.sum(), 1)).astype(np.float32)
    for _ in range(20):
        won = weights @ softmax(4 * (scores + shift))
        shift += 0.3 * np.log((shares + 1e-4) / (won + 1e-4)).clip(-2, 2).astype(np.float32)
    return shift - shift.mean()
