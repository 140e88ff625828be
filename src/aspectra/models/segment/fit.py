"""Fits the segment model: a classifier from the labels, then topics under its guidance."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from aspectra import limits
from aspectra.config import SegmentConfig
from aspectra.errors import warn
from aspectra.kernels.segments import Pieces
from aspectra.models.base import PERSON, Previous, SpanTable, Topics, Training
from aspectra.models.meaning.clusters import k_means
from aspectra.models.segment.cuts import HAZARD, segments_of
from aspectra.models.segment.discovery import discover, subjects_of
from aspectra.models.segment.guide import Guide, Learner, goes_by_meaning
from aspectra.models.segment.model import SegmentModel, calibrated, margins, pooled, posteriors
from aspectra.models.segment.topics import (
    Assignments,
    Counts,
    Prior,
    sample_briefly,
    sample_corpus,
    unigram_of,
)
from aspectra.text.shard import Segments

# Each topic starts with this share of the corpus's tokens as background, within these bounds. That starves
# spare topics, which would otherwise split a subject; more would merge a small corpus's subjects.
SMOOTHING_SHARE = 0.01
SMOOTHING_TOKENS = (30.0, 1000.0)
CONCENTRATION = 10.0
LEAST_FREE = 7
# There is a topic for each so many tokens, within these bounds, and two for each class.
TOPIC_TOKENS, LEAST_TOPICS, MOST_TOPICS = 20_000, 14, 32
TRIAL_SWEEPS = 8
POINTS_PER_TOPIC = 200
# Beside that of a class's surest piece.
LEAST_BELIEF = 1e-3
NEW_ASPECT_TOPICS = 2

# The sharpness of the centres where no marked span or seed word says more than they do.
SHARPNESS_ALONE = 30.0

FOLDS, LEAST_REVIEWS = 5, 10
USUAL_CALIBRATION, CALIBRATION_PRIOR = np.array([0.26, -0.5]), 10.0


def fit(training: Training) -> SegmentModel:
    previous, config = training.previous, SegmentConfig()
    old = previous.model if previous else None
    assert old is None or isinstance(old, SegmentModel)
    if goes_by_meaning(training):
        config = replace(config, sharpness=SHARPNESS_ALONE)
    learner = Learner(training, config)

    training.progress("Choosing topics", 0, None)
    guide = learner.guide(learner.words)
    if previous and old:
        owner, classes, base = _carried_over(old, previous, training)
    else:
        owner, classes, base = _choose_owners(learner, guide), None, None
    estimate, calibration, held_out = _validate(learner, owner, base)

    prior, counts, (annotated, _) = _start(learner, guide, owner, base)
    counts, trace = sample_corpus(training, guide.supervision, prior, counts, annotated)
    for aspect, terms in enumerate(training.excluded_terms):
        counts.terms[np.ix_(terms, owner == aspect)] = 0
    subjects = np.zeros((len(owner), learner.points.shape[1]), np.float32)
    if old and old.subjects.size:
        subjects[: len(old.subjects)] = old.subjects
    if classes is None and training.complete:
        classes = owner
    elif classes is None:
        topics, _ = posteriors(*learner.probe, guide.classifier, prior.chain(counts))
        points = learner.nearness.space.plain.points(learner.probe[0], segments_of(learner.probe[1]))
        classes = discover(counts.terms, topics, points, owner, len(training.aspects))
        subjects = subjects_of(classes, topics, points) * (classes > len(training.aspects))[:, None]

    chain = prior.chain(counts)
    gamma = np.eye(len(training.aspects) + 1)[owner] + guide.supervision.phi
    gamma /= gamma.sum(axis=1, keepdims=True)
    return SegmentModel(
        config=config,
        topics=Topics(counts.terms, chain.alpha, prior.smoothing / len(counts.terms), gamma, classes, trace),
        chain=chain,
        classifier=guide.classifier,
        calibration=calibration,
        usage=learner.usage._replace(vectors=learner.usage.vectors.astype(np.float16)),
        segments=counts.segments,
        subjects=subjects,
        estimate=estimate,
        held_out=held_out,
    )


def _start(
    learner: Learner, guide: Guide, owner: np.ndarray, base: Counts | None = None
) -> tuple[Prior, Counts, list[Assignments]]:
    """The sampler's start, on the annotated reviews and the sample.

    Each class's pieces, as the classifier sees them, are dealt among its topics by k-means on their meaning.
    """
    training, settings, supervision = learner.training, learner.training.settings, guide.supervision
    term_counts = training.vocabulary.term_counts
    smoothing = float(np.clip(SMOOTHING_SHARE * term_counts.sum(), *SMOOTHING_TOKENS))
    prior = Prior(
        owner=owner,
        unigram=unigram_of(term_counts),
        smoothing=settings.eta * len(term_counts) if settings.eta else smoothing,
        concentration=settings.alpha * len(owner) if settings.alpha else CONCENTRATION,
        hazard=HAZARD,
        base=base or Counts(np.zeros((len(term_counts), len(owner)), np.float32), np.zeros(len(owner))),
        factors=training.factors,
        sigma=settings.inference.sigma,
        config=learner.config,
    )
    believed = [supervision.beliefs(*learner.annotated, guide.words), supervision.beliefs(*learner.sample)]
    groups, terms = [], []
    # The annotated reviews' random streams follow the engine's.
    firsts = [training.engine.n_reviews, 0]
    for (batch, pieces), beliefs, first in zip(
        [learner.annotated, learner.sample], believed, firsts, strict=True
    ):
        groups.append(Assignments.fresh(batch.shard.terms, pieces, supervision.evidence(beliefs), first))
        terms.append(_term_matrix(batch.shard.terms, pieces, len(term_counts)))

    beliefs, points, rng = np.vstack(believed), learner.points, np.random.default_rng(settings.seed)
    memberships = np.zeros((len(points), len(owner)), np.float32)
    for own_class in np.unique(owner):
        topics = np.flatnonzero(owner == own_class)
        # A class's cost follows its own pieces, so that a scheme of many aspects stays quick.
        own = np.flatnonzero(beliefs[:, own_class] >= LEAST_BELIEF * beliefs[:, own_class].max())
        nearest = _dealt(points[own], beliefs[own, own_class], len(topics), rng)
        memberships[own, topics[nearest]] = beliefs[own, own_class]
    # Topics that an earlier fit filled start from its counts alone.
    memberships[:, prior.base.segments > 0] = 0
    counts = Counts(sparse.vstack(terms).T @ memberships, memberships.sum(axis=0, dtype=np.float64))
    return prior, counts, groups


def _term_matrix(terms: np.ndarray, pieces: Pieces, n_terms: int) -> sparse.csr_array:
    places = np.flatnonzero(terms >= 0)
    parts = (
        np.ones(len(places), np.float32),
        terms[places],
        np.searchsorted(places, pieces.edges),
    )
    return sparse.csr_array(parts, (len(pieces.gaps), n_terms))


def _dealt(points: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Each point's nearest of k directions, which are fitted to points drawn by weight."""
    if k == 1:
        return np.zeros(len(points), int)
    chances = np.square(weights, dtype=np.float64) + 1e-12
    drawn = points[rng.choice(len(points), POINTS_PER_TOPIC * k, p=chances / chances.sum())]
    centres = k_means(drawn, np.ones(len(drawn)), k, rng)
    return (points @ centres.T).argmax(axis=1) if len(centres) else np.zeros(len(points), int)


def share_out(shares: np.ndarray, n_topics: int) -> np.ndarray:
    """Each topic's class. Every class has one, and the rest go by share; "no aspect" is served first."""
    sizes = np.ones(len(shares), int)
    sizes[-1] += np.clip(n_topics - 2 * len(shares), 0, LEAST_FREE - 1)
    for _ in range(n_topics - sizes.sum()):
        sizes[np.argmax(shares / (sizes + 0.5))] += 1
    return np.repeat(np.arange(len(shares), dtype=np.int32), sizes)


def _choose_owners(learner: Learner, guide: Guide) -> np.ndarray:
    training, shares = learner.training, guide.supervision.shares
    if wanted := training.settings.n_topics:
        if wanted < len(shares) and training.guided:
            warn(f'Using {len(shares)} topics, not {wanted}: each aspect needs one, as does "no aspect".')
        return share_out(shares, max(wanted, len(shares)))

    term_counts = training.vocabulary.term_counts
    most = min(MOST_TOPICS, limits.MAX_TOPIC_TERMS // len(term_counts), term_counts.sum() // TOPIC_TOKENS)
    return share_out(shares, max(2 * len(shares) + LEAST_FREE - 1, LEAST_TOPICS, most))


def _carried_over(
    old: SegmentModel, previous: Previous, training: Training
) -> tuple[np.ndarray, np.ndarray, Counts]:
    """The old topics' owners, classes and counts under the new numbering, then topics for any new aspect."""
    aspects, n_old = list(training.aspects), len(old.segments)
    n_unnamed = max(old.topics.classes.max() + 1 - len(previous.aspects), 1)
    moved = np.array([*map(aspects.index, previous.aspects), *range(len(aspects), len(aspects) + n_unnamed)])
    added = np.repeat(
        [n for n, name in enumerate(aspects) if name not in previous.aspects], NEW_ASPECT_TOPICS
    )
    classes = np.append(moved[old.topics.classes], added).astype(np.int32)
    base = Counts(
        np.zeros((len(training.vocabulary.terms), len(classes)), np.float32), np.zeros(len(classes))
    )
    base.terms[: len(old.topics.counts), :n_old], base.segments[:n_old] = old.topics.counts, old.segments
    return np.minimum(classes, len(aspects)), classes, base


def _validate(
    learner: Learner, owner: np.ndarray, base: Counts | None
) -> tuple[dict[str, Any] | None, np.ndarray, SpanTable | None]:
    """The cross-validated F1 on people's labels, the calibration of confidence, and the spans behind both.

    Each fold refits the classifier and, briefly, the topics, so no label leaks into its score.
    """
    training, words, (batch, pieces) = (
        learner.training,
        learner.words,
        learner.annotated,
    )
    reviews = batch.shard.review_of(pieces.edges[:-1])
    fair = ~np.isin(reviews, training.tuned_on)
    numbers, places = np.unique(reviews[fair], return_inverse=True)
    if len(numbers) < LEAST_REVIEWS or not words[fair, :-1].any():
        return None, USUAL_CALIBRATION, None
    folds = np.full(len(words), -1)
    folds[fair] = places % FOLDS
    scores = np.empty_like(words)
    for fold in range(FOLDS):
        training.progress("Cross-validating", fold, FOLDS)
        guide = learner.guide(words * (folds != fold)[:, None])
        prior, counts, (annotated, sample) = _start(learner, guide, owner, base)
        # The fold's words stay out of the topics too, as those of a new review do.
        held_out = np.repeat(folds == fold, np.diff(pieces.edges))
        groups = [replace(annotated, terms=np.where(held_out, np.int32(-1), annotated.terms)), sample]
        counts = prior.total(sample_briefly(prior, counts, groups, TRIAL_SWEEPS, training.settings.seed))
        topics, _ = posteriors(batch, pieces, guide.classifier, prior.chain(counts))
        scores[folds == fold] = pooled(topics, owner, words.shape[1]).T[folds == fold]
    training.progress("Cross-validating", FOLDS, FOLDS)
    checked = fair & ~np.isin(reviews, reviews[learner.sources != PERSON])
    estimate, calibration, size = None, USUAL_CALIBRATION, len(np.unique(reviews[checked]))
    if size >= LEAST_REVIEWS and words[checked, :-1].any():
        estimate = _f1(words[checked], scores[checked].argmax(axis=1), list(training.aspects)) | {
            "reviews": size
        }
        calibration = _calibration(words[checked], scores[checked])
    tested, scores = Segments(pieces.edges[:-1][fair], pieces.edges[1:][fair]), scores[fair]
    spans = SpanTable.of(
        tested, scores.argmax(axis=1).astype(np.int32), calibrated(margins(scores.T), calibration)
    )
    return estimate, calibration, spans


def _f1(words: np.ndarray, chosen: np.ndarray, aspects: list[str]) -> dict[str, Any]:
    confusion = np.zeros((words.shape[1], words.shape[1]))
    np.add.at(confusion, chosen, words)
    present = np.flatnonzero(words[:, :-1].any(axis=0))
    hits, both = np.diag(confusion)[present], (confusion.sum(axis=0) + confusion.sum(axis=1))[present]
    each = 200 * hits / both
    return {
        "micro": float(200 * hits.sum() / both.sum()),
        "macro": float(each.mean()),
        "aspects": {aspects[number]: float(f1) for number, f1 in zip(present, each, strict=True)},
    }


def _calibration(words: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Platt's scaling on the pieces that were given a named aspect, drawn toward its usual values."""
    chosen = scores.argmax(axis=1)
    marked = np.flatnonzero((chosen < words.shape[1] - 1) & words.any(axis=1))
    # A sentence's words are right or wrong together, so twenty of them count as one observation.
    right, seen = words[marked, chosen[marked]] / 20, words[marked].sum(axis=1) / 20
    margin = margins(scores.T)[marked]

    def loss(calibration: np.ndarray) -> float:
        p = calibrated(margin, calibration).clip(1e-6, 1 - 1e-6)
        misfit = -(right @ np.log(p) + (seen - right) @ np.log1p(-p))
        return misfit + CALIBRATION_PRIOR * np.square(calibration - USUAL_CALIBRATION) @ [4, 0.25]

    return minimize(loss, USUAL_CALIBRATION, method="Nelder-Mead").x
