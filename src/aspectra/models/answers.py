"""What answers of yes or no teach: a correction to the scores of the aspects that were asked about."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax

from aspectra.kernels.meaning import unit
from aspectra.models.base import Meaning, SpanTable, Training
from aspectra.models.segment.classifier import Context
from aspectra.models.segment.cuts import pieces_of, segments_of
from aspectra.models.segment.model import SegmentModel
from aspectra.records import Annotation, Review
from aspectra.text.batch import Batch
from aspectra.text.shard import SENTENCE

# Scores are first scaled to this spread over the classes, since a model that is too sure would learn nothing.
SPREAD = 1.6
# The prior's standard deviations of what a complaint's point, its words and an aspect's bias add to a score.
POINT_SCALE, WORD_SCALE, BIAS_SCALE = 2.5, 5.0, 0.9
# The chances that a complaint is not what the person saw, and that they saw one which the model missed.
MISREAD, UNSEEN = 0.25, 0.08
# With this many answers, the middle of a class's complaints counts half as much as its scores.
HALF_TRUST = 10
_STEPS = 25


class Said(NamedTuple):
    """C complaints. A review has as many complaints as their `negativity` adds up to."""

    reviews: np.ndarray
    scores: np.ndarray
    points: np.ndarray
    words: sparse.csr_array
    negativity: np.ndarray

    @classmethod
    def stacked(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*parts, strict=True)
        return cls._make(
            sparse.vstack(each, "csr") if sparse.issparse(each[0]) else np.concatenate(each)
            for each in columns
        )


class Answer(NamedTuple):
    """Whether a review complains of a class."""

    review: int
    asked: int
    yes: bool


class Correction(NamedTuple):
    by_point: np.ndarray
    by_word: np.ndarray
    bias: np.ndarray

    def scores(self, said: Said) -> np.ndarray:
        return said.scores + said.points @ self.by_point + said.words @ self.by_word + self.bias


def correction(said: Said, answers: Sequence[Answer]) -> Correction:
    """The answers sort the complaints anew, each class moves toward its own, and the answers correct that.

    So the many complaints that nobody was asked about have a say too.
    """
    spread = float(said.scores.std(axis=1).mean()) + 1e-6
    first = _fitted(said, answers, spread / SPREAD)
    classes = first.scores(said).argmax(axis=1)
    by_point, bias = np.zeros_like(first.by_point), np.zeros_like(first.bias)
    for asked, count in zip(
        *np.unique([answer.asked for answer in answers], return_counts=True), strict=True
    ):
        if (own := classes == asked).any():
            middle = unit(said.points[own].sum(axis=0))
            cosines = said.points @ middle
            weight = count / (count + HALF_TRUST) * spread / (cosines.std() + 0.01)
            # As many complaints gain as the class has, so that it changes its shape and keeps its size.
            by_point[:, asked], bias[asked] = weight * middle, -weight * np.quantile(cosines, 1 - own.mean())
    moved = said._replace(scores=said.scores + said.points @ by_point + bias)
    second = _fitted(moved, answers, float(moved.scores.std(axis=1).mean()) / SPREAD + 1e-6)
    return Correction(by_point + second.by_point, second.by_word, bias + second.bias)


def _fitted(said: Said, answers: Sequence[Answer], scale: float) -> Correction:
    """The most probable correction, if P(yes) = 1 − Π (1 − negativity · softmax(scores / scale)[asked]).

    A point's weights have the points' own covariance as their prior, so that few answers move whole subjects.
    """
    reviews, classes, truth = map(np.array, zip(*answers, strict=True))
    owners, rows = np.nonzero(reviews[:, None] == said.reviews)
    middle, (variances, axes) = said.points.mean(axis=0), np.linalg.eigh(np.cov(said.points.T, bias=True))
    axes = POINT_SCALE * axes * np.sqrt(variances.clip(0)) / (np.linalg.norm(variances) + 1e-3)
    seen, taught = np.unique(said.words[rows].indices), np.unique(classes)
    dense = np.column_stack([(said.points[rows] - middle) @ axes, np.full(len(rows), BIAS_SCALE)])
    features = sparse.hstack([sparse.csr_array(dense), WORD_SCALE * said.words[rows][:, seen]], format="csr")
    shape, asked = (features.shape[1], len(taught)), (np.arange(len(rows)), classes[owners])
    offsets, gates = said.scores[rows].astype(float) / scale, (1 - MISREAD) * said.negativity[rows]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        moved = offsets.copy()
        moved[:, taught] += features @ flat.reshape(shape)
        chances = softmax(moved, axis=1)
        says = gates * chances[asked]
        log_no = np.bincount(owners, np.log1p(-says), len(truth)) - UNSEEN
        slopes = np.where(truth, 1 / np.expm1(-log_no), -1)[owners] * -says / (1 - says)
        by_score = -chances * slopes[:, None]
        by_score[asked] += slopes
        fit = np.where(truth, np.log(-np.expm1(log_no)), log_no).sum()
        return flat @ flat / 2 - fit, flat + (features.T @ by_score[:, taught]).ravel()

    found = minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options={"maxiter": _STEPS})
    weights = np.zeros((shape[0], said.scores.shape[1]), np.float32)
    weights[:, taught] = scale * found.x.reshape(shape)
    by_point = (axes @ weights[: len(axes)]).astype(np.float32)
    by_word = np.zeros((said.words.shape[1], weights.shape[1]), np.float32)
    by_word[seen] = WORD_SCALE * weights[len(axes) + 1 :]
    return Correction(by_point, by_word, BIAS_SCALE * weights[len(axes)] - middle @ by_point)


def with_answers(
    model: SegmentModel, training: Training, sample: Batch, records: Sequence[Annotation]
) -> SegmentModel:
    """The model after the records that have `asked`. Only its classifier's weights change."""
    assert training.meaning
    # In its row of the export, a review also has its rating and its question.
    rows = {review.text: review for review in training.sample.reviews}
    batch = training.vocabulary.batch_of([rows.get(each.text) or Review("", each.text) for each in records])
    answers = [
        Answer(number, list(training.aspects).index(name), (each.review_labels or {}).get(name) == "negative")
        for number, each in enumerate(records)
        for name in each.asked or ()
        if name in training.aspects
    ]
    if not (answers and batch.shard.n_words and sample.shard.n_words):
        return model
    answered, others = (_said(model, training.meaning, each) for each in (batch, sample))
    if not len(answered.reviews):
        return model
    said = Said.stacked([answered, others._replace(reviews=others.reviews + len(records))])
    (by_point, by_word, bias), old = correction(said, answers), model.classifier.weights
    dense = old.dense + np.pad(by_point, ((0, len(old.dense) - len(by_point)), (0, 0)))
    weights = old._replace(table=old.table + by_word, dense=dense, bias=old.bias + bias)
    return replace(model, classifier=model.classifier._replace(weights=weights))


def _said(model: SegmentModel, meaning: Meaning, batch: Batch) -> Said:
    """The pieces that complain of something. Those of one sentence are one complaint between them."""
    classifier, pieces, space = model.classifier, pieces_of(batch.shard, model.config), meaning.space.plain
    segments, size = segments_of(pieces), len(pieces.gaps)
    felt = meaning.feeling(batch, SpanTable.of(segments, np.arange(size, dtype=np.int32), np.ones(size)))
    negativity, sentences = np.zeros(size), np.cumsum(pieces.gaps >= SENTENCE)
    negativity[felt.aspects] = felt.sentiment_probabilities[:, 0] * (felt.sentiments == 0)
    negativity[space.are_bare(batch, segments)] = 0
    negativity /= np.bincount(sentences, negativity > 0)[sentences].clip(1)
    words = classifier.features.matrix(batch.shard, pieces.edges)
    words = sparse.csr_array(words * Context.of(words, pieces.gaps, classifier.carry, model.config).scale)
    columns = classifier.scores(batch, segments), space.points(batch, segments), words, negativity
    return Said._make(
        each[np.flatnonzero(negativity)] for each in (batch.shard.review_of(segments.first), *columns)
    )
