"""Logistic regression on a piece's words, its neighbours' and its point, beside the aspects' centres."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from aspectra.config import SegmentConfig
from aspectra.kernels.meaning import products, unit
from aspectra.kernels.pieces import leads, spread
from aspectra.models.base import Centres
from aspectra.models.meaning.space import Space
from aspectra.models.meaning.usage import Features
from aspectra.models.segment.cuts import gaps_before
from aspectra.text.batch import Batch
from aspectra.text.shard import GAPS, REVIEW, SENTENCE, Segments, Shard

# The prior's variance, with few labels and with many.
VARIANCES = (2.0, 4.0)
VECTOR_SCALE = 0.55
STEPS = 50
LAYOUT = 6
# With many labels, the prior's standard deviations for a piece, its sentence and review, and its layout,
# beside that of a word's own weight.
OWN_SCALE, WIDER_SCALES, LAYOUT_SCALE = 1.2, (0.8, 0.5), 0.5
# How fast neighbours lose their say as a piece's best class gains a lead, for words of unit length.
CLEAR_LEAD = 2.5


class Context(NamedTuple):
    """Mixes each piece's scores with its neighbours', and scales them as if the words had unit length.

    `own_scale` does that for the piece's own words, so that a short piece can be as clear as a long one.
    """

    links: np.ndarray
    scale: np.ndarray
    own_scale: np.ndarray

    @classmethod
    def of(
        cls, words: sparse.csr_array, gaps: np.ndarray, carry: np.ndarray, config: SegmentConfig
    ) -> "Context":
        links = carry.astype(np.float32)[gaps]
        squares = sparse.csr_array((np.square(words.data), words.indices, words.indptr), words.shape)
        own = squares @ np.ones((words.shape[1], 1), np.float32)
        lengths = spread(own, np.square(links)), own
        return cls(links, *(1 / np.sqrt(each + np.float32(config.short_piece)) for each in lengths))

    def mix(self, scores: np.ndarray) -> np.ndarray:
        return spread(scores, self.links) * self.scale

    def consult(self, scores: np.ndarray) -> np.ndarray:
        """As `mix`, but the more clearly a piece's own words name a class, the less its neighbours count.

        So one strong word doesn't take the whole of "good sushi and not expensive".
        """
        neighbours = spread(scores, self.links) - scores
        clarity = CLEAR_LEAD * leads(scores)[:, None] * self.own_scale
        return (scores + neighbours / (1 + clarity)) * self.scale


def wider_contexts(words: sparse.csr_array, gaps: np.ndarray, config: SegmentConfig) -> list[Context]:
    """A piece's whole sentence, and its whole review."""
    return [Context.of(words, gaps, np.less(GAPS, gap), config) for gap in (SENTENCE, REVIEW)]


def layout_of(shard: Shard, segments: Segments) -> np.ndarray:
    """float32[S, LAYOUT]: where each segment's sentence stands in its review, and the three lengths."""
    opens = np.flatnonzero(shard.gaps >= SENTENCE)
    ends, reviews = np.append(opens[1:], shard.n_words), shard.review_of(opens)
    low, high = shard.review_start[reviews], shard.review_start[reviews + 1]
    place = ((opens + ends) / 2 - low) / (high - low)
    sentences = np.column_stack([opens == low, ends == high, place, np.log(ends - opens), np.log(high - low)])
    own = sentences[np.searchsorted(opens, segments.first, "right") - 1]
    return np.column_stack([own, np.log(segments.last - segments.first)]).astype(np.float32)


class Weights(NamedTuple):
    """For D features and C classes, in float32. Only many labels can teach the last two, else they are empty.

    table   [D, C]       what a word says of its own piece, with its vector's part folded in
    dense   [n, C]       what its point and its encoder's vector say: see `Nearness.read`
    bias    [C]
    wider   [2, D, C]    what it says of its sentence, and of its review
    layout  [LAYOUT, C]
    """

    table: np.ndarray
    dense: np.ndarray
    bias: np.ndarray
    wider: np.ndarray
    layout: np.ndarray


class Nearness(NamedTuple):
    """What is known of C classes before any label: how near a piece is to the `centres` of each."""

    space: Space
    centres: Centres
    n_classes: int

    @property
    def plain(self) -> "Nearness":
        """Without the encoder."""
        points = unit(self.centres.points[:, : len(self.space.centre)])
        return Nearness(self.space.plain, self.centres._replace(points=points), self.n_classes)

    def read(self, batch: Batch, segments: Segments, config: SegmentConfig) -> tuple[np.ndarray, np.ndarray]:
        """Each segment's log-odds of each class, and the vector that labels may learn more from."""
        points = self.space.points(batch, segments)
        cosines = np.full((self.n_classes, len(points)), config.bar, np.float32)
        cosines[self.centres.classes[self.centres.classes < self.n_classes - 1]] = -1
        for own, row in zip(self.centres.classes, products(self.centres.points, points), strict=True):
            np.maximum(cosines[own], row, out=cosines[own])
        encoded = self.space.encoded(batch, segments)
        vectors = (
            np.hstack([unit(points[:, : len(self.space.centre)]), encoded]) if self.space.encoding else points
        )
        return np.float32(config.sharpness) * (cosines.T - np.float32(config.bar)), vectors


class Classifier(NamedTuple):
    features: Features
    nearness: Nearness
    weights: Weights
    carry: np.ndarray
    config: SegmentConfig

    def scores(self, batch: Batch, segments: Segments) -> np.ndarray:
        """float32[S, C]: each class's log-odds, for segments that cover every word of the batch."""
        table, dense, bias, wider, layout = self.weights
        near, vectors = self.nearness.read(batch, segments, self.config)
        words, context = self._read(batch, segments)
        scores = near + context.consult(words @ table) + products(vectors, dense.T) + bias
        if len(wider):
            contexts = wider_contexts(words, batch.shard.gaps[segments.first], self.config)
            for context, table in zip(contexts, wider, strict=True):
                scores += context.mix(words @ table)
            # Not BLAS, whose rounding depends on a row's place in the batch.
            scores += np.einsum("pd,dc->pc", layout_of(batch.shard, segments), layout)
        return scores

    def shifted(self, shift: np.ndarray) -> "Classifier":
        return self._replace(weights=self.weights._replace(bias=self.weights.bias + shift))

    def support(self, batch: Batch, segments: Segments, classes: np.ndarray) -> np.ndarray:
        """float32[N]: what each word adds to the score of its segment's class, above the mean class's."""
        lengths, ids = segments.last - segments.first, self.features.of_words(batch.shard)
        table = self.weights.table + self.weights.wider[:1].sum(axis=0)
        table = (table - table.mean(axis=1, keepdims=True)) * self.features.weights[:, None]
        scale = np.repeat(self._read(batch, segments)[1].scale[:, 0], lengths)
        return scale * (table[ids, np.repeat(classes, lengths)[:, None]] * (ids >= 0)).sum(axis=1)

    def _read(self, batch: Batch, segments: Segments) -> tuple[sparse.csr_array, Context]:
        words = self.features.matrix(batch.shard, np.append(segments.first, batch.shard.n_words))
        return words, Context.of(
            words, gaps_before(batch.shard, segments, self.config), self.carry, self.config
        )


def softmax(scores: np.ndarray) -> np.ndarray:
    # NumPy is slow to reduce many short rows, and quick to combine a few long columns.
    weights = np.exp(scores - reduce(np.maximum, scores.T)[:, None])
    return weights / reduce(np.add, weights.T)[:, None]


class Examples(NamedTuple):
    """A row for each piece: its words, the gap before it, its layout, its `Nearness` and its targets.

    `targets[row, class]` sums to the row's weight. A seed stands in no review, so its layout is NaN.
    """

    words: sparse.csr_array
    gaps: np.ndarray
    layout: np.ndarray
    near: np.ndarray
    vectors: np.ndarray
    targets: np.ndarray

    @classmethod
    def stacked(cls, parts: Sequence["Examples"]) -> "Examples":
        words, *others = zip(*parts, strict=True)
        return cls(sparse.vstack(words, format="csr"), *map(np.concatenate, others))


def train(
    examples: Examples,
    vectors: np.ndarray,
    carry: np.ndarray,
    config: SegmentConfig,
    point_scale: np.ndarray,
    wide: bool,
) -> Weights:
    """The most probable weights under a Gaussian prior.

    A word's weight is its own plus a linear function of its vector. An unseen word has only that.
    """
    from scipy.optimize import minimize  # extraction starts sooner without it

    targets = _balanced(examples.targets)
    weights, in_review = targets.sum(axis=1, keepdims=True), np.isfinite(examples.layout[:, :1])
    contexts, scales = [Context.of(examples.words, examples.gaps, carry, config)], [1.0]
    layout, usual = examples.layout[:, :0], np.zeros(0, np.float32)
    if wide:
        wider = wider_contexts(examples.words, examples.gaps, config)
        contexts += [context._replace(scale=context.scale * in_review) for context in wider]
        scales, usual = [OWN_SCALE, *WIDER_SCALES], np.nanmean(examples.layout, axis=0)
        layout = np.nan_to_num(examples.layout - usual) * np.float32(LAYOUT_SCALE)
    dense = np.hstack([examples.vectors * point_scale, layout, np.ones_like(weights)])
    seen = np.unique(examples.words.indices)
    words, basis = examples.words[:, seen], vectors[seen] * np.float32(VECTOR_SCALE)
    transposed, size = words.T.tocsr(), len(seen) + basis.shape[1]

    def unpack(flat: np.ndarray) -> list[np.ndarray]:
        """For each context its words' and its vectors' weights; then the dense ones."""
        rows = flat.reshape(-1, targets.shape[1]).astype(np.float32)
        return np.split(rows, size * np.arange(1, len(contexts) + 1))

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        *blocks, rest = unpack(flat)
        scores = examples.near + dense @ rest
        for context, scale, block in zip(contexts, scales, blocks, strict=True):
            scores += context.mix(words @ (scale * block[: len(seen)] + basis @ block[len(seen) :]))
        guess = softmax(scores)
        errors, gradient = guess * weights - targets, []
        for context, scale in zip(contexts, scales, strict=True):
            by_word = transposed @ spread(errors * context.scale, context.links)
            gradient += [scale * by_word, basis.T @ by_word]
        misfit = -np.sum(targets * np.log(guess + 1e-30), dtype=np.float64)
        penalty = flat @ flat / (2 * VARIANCES[wide])
        return misfit + penalty, np.vstack([*gradient, dense.T @ errors]).ravel() + flat / VARIANCES[wide]

    start = np.zeros((len(contexts) * size + dense.shape[1]) * targets.shape[1])
    options = {"maxiter": STEPS, "maxcor": 5, "ftol": 1e-5}
    *blocks, rest = unpack(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)
    tables = np.stack([vectors @ block[len(seen) :] * np.float32(VECTOR_SCALE) for block in blocks])
    tables[:, seen] += [scale * block[: len(seen)] for scale, block in zip(scales, blocks, strict=True)]
    by_vector, by_layout, bias = np.split(rest, [examples.vectors.shape[1], -1])
    by_layout *= np.float32(LAYOUT_SCALE)
    return Weights(
        tables[0], by_vector * point_scale[:, None], bias[0] - usual @ by_layout, tables[1:], by_layout
    )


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
