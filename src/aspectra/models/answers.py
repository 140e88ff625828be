"""What answers of yes or no teach: a correction to the scores of the aspects that were asked about."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax

from aspectra.models.base import Remarks, SpanTable, Training
from aspectra.models.segment.classifier import Context
from aspectra.models.segment.cuts import pieces_of, segments_of
from aspectra.models.segment.model import SegmentModel
from aspectra.records import Annotation, Review
from aspectra.text.shard import SENTENCE

# The prior's standard deviations of what a remark's point, its words and an aspect's bias add to a score.
POINT_SCALE, WORD_SCALE, BIAS_SCALE = 2.5, 6.0, 0.7
# Scores are first scaled to this spread over the classes, since a model that is too sure would learn nothing.
SPREAD = 2.0
# The chances that a remark on an aspect is not what the person saw, and that they saw one which is not there.
MISREAD, UNSEEN = 0.3, 0.07
_STEPS = 25


class Answers(NamedTuple):
    """B answers, and S pairs of an answer and a remark of its review.

    classes  int[B]    what was asked about
    truth    bool[B]   whether the review complains of it
    owners   int[S]    each pair's answer
    rows     int[S]    each pair's remark
    """

    classes: np.ndarray
    truth: np.ndarray
    owners: np.ndarray
    rows: np.ndarray


def correction(
    scores: np.ndarray,
    points: np.ndarray,
    words: sparse.csr_array,
    negativity: np.ndarray,
    answers: Answers,
    usual: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """P, W and b, by which the remarks' `scores + points @ P + words @ W + b` best explain the answers.

    A review complains of a class if any remark does: p = 1 − Π (1 − negativity · softmax(scores)[class]).
    P's prior has the covariance of the `usual` complaints' points, so that a few answers move whole subjects.
    """
    classes, truth, owners, rows = answers
    middle, (variances, axes) = usual.mean(axis=0), np.linalg.eigh(np.cov(usual.T, bias=True))
    axes = POINT_SCALE * axes * np.sqrt(variances.clip(0) / (np.linalg.norm(variances) + 1e-9) ** 2)
    seen, taught = np.unique(words[rows].indices), np.unique(classes)
    dense = np.column_stack([(points[rows] - middle) @ axes, np.full(len(rows), BIAS_SCALE)])
    features = sparse.hstack([sparse.csr_array(dense), WORD_SCALE * words[rows][:, seen]], format="csr")
    shape, asked = (features.shape[1], len(taught)), (np.arange(len(rows)), classes[owners])
    scale = float(scores.std(axis=1).mean()) / SPREAD + 1e-6
    offsets, gates = scores[rows].astype(float) / scale, (1 - MISREAD) * negativity[rows]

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
    weights = np.zeros((shape[0], scores.shape[1]))
    weights[:, taught] = scale * found.x.reshape(shape)
    by_point, table = axes @ weights[: len(axes)], np.zeros((words.shape[1], scores.shape[1]), np.float32)
    table[seen] = WORD_SCALE * weights[len(axes) + 1 :]
    bias = BIAS_SCALE * weights[len(axes)] - middle @ by_point
    return by_point.astype(np.float32), table, bias.astype(np.float32)


def with_answers(
    model: SegmentModel, training: Training, sample: Remarks, records: Sequence[Annotation]
) -> SegmentModel:
    """The model after the records that have `asked`. Only its classifier's weights change."""
    assert training.meaning
    # In its row of the export, a review also has its rating and its question.
    rows = {review.text: review for review in training.sample.reviews}
    batch = training.vocabulary.batch_of([rows.get(each.text) or Review("", each.text) for each in records])
    given = [
        (number, list(training.aspects).index(name), (each.review_labels or {}).get(name) == "negative")
        for number, each in enumerate(records)
        for name in each.asked or ()
        if name in training.aspects
    ]
    if not (given and batch.shard.n_words):
        return model
    classifier, pieces = model.classifier, pieces_of(batch.shard, model.config)
    segments, size, space = segments_of(pieces), len(pieces.gaps), training.meaning.space.plain
    felt = training.meaning.feeling(
        batch, SpanTable.of(segments, np.arange(size, dtype=np.int32), np.ones(size))
    )
    negativity, sentences = np.zeros(size), np.cumsum(pieces.gaps >= SENTENCE)
    negativity[felt.aspects] = felt.sentiment_probabilities[:, 0] * (felt.sentiments == 0)
    negativity[space.are_bare(batch, segments)] = 0
    # The pieces of one sentence are one remark.
    negativity /= np.bincount(sentences, negativity > 0)[sentences].clip(1)
    (asked, classes, truth), remarks = map(np.array, zip(*given, strict=True)), np.flatnonzero(negativity)
    owners, places = np.nonzero(asked[:, None] == batch.shard.review_of(segments.first[remarks]))
    if not len(owners):
        return model
    points = space.points(batch, segments)
    usual = space.points(sample.batch, sample.where(sample.complaints).spans.segments)
    words = classifier.features.matrix(batch.shard, pieces.edges)
    words = sparse.csr_array(words * Context.of(words, pieces.gaps, classifier.carry, model.config).scale)
    by_point, table, shift = correction(
        classifier.scores(batch, segments),
        points,
        words,
        negativity,
        Answers(classes, truth, owners, remarks[places]),
        np.vstack([usual, points[remarks]]),
    )
    old = classifier.weights
    dense = old.dense + np.pad(by_point, ((0, len(old.dense) - len(by_point)), (0, 0)))
    weights = old._replace(table=old.table + table, dense=dense, bias=old.bias + shift)
    return replace(model, classifier=classifier._replace(weights=weights))
