"""Where the sampler starts: how many topics each class owns, and their first counts."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from aspectra import limits
from aspectra.errors import warn
from aspectra.kernels import segments
from aspectra.kernels.pieces import spread
from aspectra.kernels.segments import Pieces
from aspectra.models.segment.features import View
from aspectra.models.segment.guide import Guide
from aspectra.models.segment.material import Material
from aspectra.models.segment.sampler import Counts, Prior, Reviews, background_of, sample_briefly
from aspectra.models.segment.vectors import unit_rows

# Each topic starts with this share of the corpus's tokens as background, within these bounds. That starves
# spare topics, which would otherwise split a subject; more would merge a small corpus's subjects.
SMOOTHING_SHARE = 1 / 30
SMOOTHING_TOKENS = (100.0, 1000.0)
CONCENTRATION = 10.0
LEAST_FREE = 4
LEAST_TOPICS, MOST_TOPICS = 14, 64
LEAST_GAIN = 0.01
LEAST_TOKENS = 400
TRIAL_SWEEPS = 8
POINTS_PER_TOPIC = 200


class Start(NamedTuple):
    """`groups` are the annotated reviews and the sample."""

    prior: Prior
    counts: Counts
    groups: list[Reviews]


def start(material: Material, guide: Guide, owner: np.ndarray, base: Counts | None = None) -> Start:
    """Each class's pieces, as the teacher sees them, are dealt among its topics by k-means."""
    training, settings = material.training, material.training.settings
    n_terms = len(training.vocabulary.terms)
    smoothing = float(np.clip(SMOOTHING_SHARE * training.vocabulary.term_counts.sum(), *SMOOTHING_TOKENS))
    prior = Prior(
        owner=owner,
        background=background_of(training.vocabulary.term_counts),
        smoothing=settings.eta * n_terms if settings.eta else smoothing,
        concentration=settings.alpha * len(owner) if settings.alpha else CONCENTRATION,
        hazard=guide.cuts.hazard,
        base=base or Counts(np.zeros((n_terms, len(owner)), np.float32), np.zeros(len(owner))),
        factors=training.factors,
        sigma=settings.inference.sigma,
    )
    views = [(material.annotated, guide.words), (material.sample, None)]
    # The annotated reviews' random streams follow the engine's.
    firsts = [training.engine.n_reviews, 0]
    believed = [guide.teacher.beliefs(view, words) for view, words in views]
    groups = [
        Reviews.fresh(view.shard.terms, view.pieces, guide.teacher.evidence(beliefs), first)
        for (view, _), beliefs, first in zip(views, believed, firsts, strict=True)
    ]
    beliefs = np.vstack(believed)
    links = guide.cuts.carry.astype(np.float32)
    points = np.vstack([spread(view.words @ material.vectors, links[view.pieces.gaps]) for view, _ in views])
    points, rng = unit_rows(points), np.random.default_rng(settings.seed)
    memberships = np.zeros((len(points), len(owner)), np.float32)
    for own_class in np.unique(owner):
        topics = np.flatnonzero(owner == own_class)
        nearest = _k_means(points, beliefs[:, own_class], len(topics), rng)
        memberships[np.arange(len(points)), topics[nearest]] = beliefs[:, own_class]
    # Topics that an earlier fit filled start from its counts alone.
    memberships[:, prior.base.segments > 0] = 0
    terms = sparse.vstack([_term_matrix(view, n_terms) for view, _ in views])
    return Start(prior, Counts(terms.T @ memberships, memberships.sum(axis=0, dtype=np.float64)), groups)


def _term_matrix(view: View, n_terms: int) -> sparse.csr_array:
    places = np.flatnonzero(view.shard.terms >= 0)
    parts = (
        np.ones(len(places), np.float32),
        view.shard.terms[places],
        np.searchsorted(places, view.pieces.edges),
    )
    return sparse.csr_array(parts, (len(view.pieces.gaps), n_terms))


def _k_means(points: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Each point's nearest of k directions, which are fitted to points drawn by weight."""
    chances = np.square(weights, dtype=np.float64) + 1e-12
    drawn = points[rng.choice(len(points), POINTS_PER_TOPIC * k, p=chances / chances.sum())]
    centres = drawn[:k]
    for _ in range(10):
        centres = unit_rows(np.eye(k, dtype=np.float32)[(drawn @ centres.T).argmax(axis=1)].T @ drawn)
    return (points @ centres.T).argmax(axis=1)


def share_out(shares: np.ndarray, n_topics: int) -> np.ndarray:
    """Each topic's class. Every class has one, and the rest go by share; "no aspect" is served first."""
    sizes = np.ones(len(shares), int)
    sizes[-1] += np.clip(n_topics - 2 * len(shares), 0, LEAST_FREE - 1)
    for _ in range(n_topics - sizes.sum()):
        sizes[np.argmax(shares / (sizes + 0.5))] += 1
    return np.repeat(np.arange(len(shares), dtype=np.int32), sizes)


def choose_owners(material: Material, guide: Guide) -> np.ndarray:
    """The number of topics grows by half for as long as held-out reviews become clearly more likely."""
    training, shares = material.training, guide.teacher.shares
    if wanted := training.settings.n_topics:
        if wanted < len(shares):
            warn(f'Using {len(shares)} topics, not {wanted}: each aspect needs one, as does "no aspect".')
        return share_out(shares, max(wanted, len(shares)))

    size = max(2 * len(shares) + LEAST_FREE - 1, LEAST_TOPICS)
    term_counts = training.vocabulary.term_counts
    most = min(MOST_TOPICS, limits.MAX_TOPIC_TERMS // len(term_counts), term_counts.sum() // LEAST_TOKENS)
    fit = cache(lambda size: _held_out_fit(material, guide, share_out(shares, size)))
    while (larger := size * 3 // 2) <= most and fit(larger) > fit(size) + LEAST_GAIN:
        size = larger
    return share_out(shares, size)


def _held_out_fit(material: Material, guide: Guide, owner: np.ndarray) -> float:
    """The log-likelihood a token of the sample's last quarter, after a short fit on the rest."""
    prior, counts, (annotated, sample) = start(material, guide, owner)
    review_start, edges, gaps = sample.pieces
    cut = (len(review_start) - 1) * 3 // 4
    seen = Reviews.fresh(sample.terms, Pieces(review_start[: cut + 1], edges, gaps), sample.evidence)
    counts = sample_briefly(prior, counts, [annotated, seen], TRIAL_SWEEPS, material.training.settings.seed)
    tokens = np.count_nonzero(sample.terms[edges[review_start[cut]] :] >= 0)
    unseen = Pieces(review_start[cut:], edges, gaps)
    return segments.log_likelihood(sample.terms, unseen, prior.chain(counts)) / max(int(tokens), 1)
