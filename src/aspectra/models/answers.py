"""What answers of yes or no teach: a small correction to the aspects' scores, by meaning."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from aspectra.models.base import SpanTable, Training
from aspectra.models.segment.cuts import pieces_of, segments_of
from aspectra.models.segment.model import SegmentModel
from aspectra.records import Annotation, Review
from aspectra.text.shard import SENTENCE

# The prior's standard deviations for the weight of a point, and for an aspect's bias.
WEIGHT_SCALE, BIAS_SCALE = 2.5, 2.5
# Scores are first scaled to this spread over the classes, since a model that is too sure would learn nothing.
SPREAD = 1.5
# The chances that a remark on an aspect is not what the person saw, and that they saw one which is not there.
_MISREAD, _UNSEEN = 0.35, 0.02
_STEPS = 30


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
    scores: np.ndarray, points: np.ndarray, negativity: np.ndarray, answers: Answers
) -> tuple[np.ndarray, np.ndarray]:
    """W (float32[d, C]) and b (float32[C]), by which `scores + points @ W + b` best explain the answers.

    A review complains of a class if any remark does: p = 1 − Π (1 − negativity · softmax(scores)[class]).
    """
    classes, truth, owners, rows = answers
    features = np.column_stack([WEIGHT_SCALE * points[rows], np.full(len(rows), BIAS_SCALE)]).astype(float)
    shape, asked = (features.shape[1], scores.shape[1]), (np.arange(len(rows)), classes[owners])
    scale = np.float32(scores.std(axis=1).mean() / SPREAD + 1e-6)
    offsets, gates = scores[rows] / scale, (1 - _MISREAD) * negativity[rows]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        chances = softmax(offsets + features @ flat.reshape(shape), axis=1)
        says = gates * chances[asked]
        log_no = np.bincount(owners, np.log1p(-says), len(truth)) - _UNSEEN
        slopes = np.where(truth, 1 / np.expm1(-log_no), -1)[owners] * -says / (1 - says)
        by_score = -chances * slopes[:, None]
        by_score[asked] += slopes
        fit = np.where(truth, np.log(-np.expm1(log_no)), log_no).sum()
        return flat @ flat / 2 - fit, flat + (features.T @ by_score).ravel()

    found = minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options={"maxiter": _STEPS})
    weights = scale * found.x.reshape(shape).astype(np.float32)
    return WEIGHT_SCALE * weights[:-1], BIAS_SCALE * weights[-1]


def with_answers(model: SegmentModel, training: Training, records: Sequence[Annotation]) -> SegmentModel:
    """The model after the records that have `asked`. Only its classifier's last weights change."""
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
    segments, size = segments_of(pieces), len(pieces.gaps)
    felt = training.meaning.feeling(
        batch, SpanTable.of(segments, np.arange(size, dtype=np.int32), np.ones(size))
    )
    negativity, sentences = np.zeros(size), np.cumsum(pieces.gaps >= SENTENCE)
    negativity[felt.aspects] = felt.sentiment_probabilities[:, 0] * (felt.sentiments == 0)
    # The pieces of one sentence are one remark.
    negativity /= np.bincount(sentences, negativity > 0)[sentences].clip(1)
    (asked, classes, truth), remarks = map(np.array, zip(*given, strict=True)), np.flatnonzero(negativity)
    owners, places = np.nonzero(asked[:, None] == batch.shard.review_of(segments.first[remarks]))
    scores, points = classifier.scores(batch, segments), training.meaning.space.plain.points(batch, segments)
    weights, shift = correction(scores, points, negativity, Answers(classes, truth, owners, remarks[places]))
    old = classifier.weights
    dense = old.dense + np.pad(weights, ((0, len(old.dense) - len(weights)), (0, 0)))
    return replace(
        model, classifier=classifier._replace(weights=old._replace(dense=dense, bias=old.bias + shift))
    )
