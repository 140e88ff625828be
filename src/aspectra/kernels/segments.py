"""Segmentation LDA as a semi-Markov chain.

A review is a row of pieces, the runs of words between places where a cut may fall. A segment is up to
`longest` pieces with one topic. Given θ, a cutting of the review with a topic for each segment has the weight

    Π over segments of  θ[k] · P(no cut inside, a cut at its end) · Π over its pieces of emission[piece, k]

where a cut falls at a gap with probability hazard[kind of gap, words in the segment so far].
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from aspectra.kernels.random import pick, stream, uniform
from aspectra.kernels.scan import SENTENCE

FIXED_POINT = 1 << 16

# Sums over topics may be reordered, so that they are vectorised. The order is the same in every run.
_FAST = {"reassoc", "contract"}


class Pieces(NamedTuple):
    """P pieces of R reviews.

    review_start  int64[R + 1]  review r is the pieces review_start[r] : review_start[r + 1]
    edges         int64[P + 1]  piece p is the words edges[p] : edges[p + 1]
    gaps          uint8[P]      the kind of gap before each piece
    """

    review_start: np.ndarray
    edges: np.ndarray
    gaps: np.ndarray


class Chain(NamedTuple):
    """lift[w, k] (float32) is p(w | k) / p(w); `owner` is each topic's class; θ ~ Dir(alpha)."""

    lift: np.ndarray
    owner: np.ndarray
    alpha: np.ndarray
    hazard: np.ndarray
    longest: int


class Draws(NamedTuple):
    """A sampler's place: each piece's topic (-1 at first), and whether a segment begins there.

    One token of term w adds `own[w] · per_token[k]` to lift[w, k], which cannot fall below `floor`.
    """

    topics: np.ndarray
    begins: np.ndarray
    own: np.ndarray
    per_token: np.ndarray
    floor: float


@njit(cache=True, nogil=True, fastmath=_FAST, inline="always")
def _emit(terms: np.ndarray, evidence: np.ndarray, chain: Chain, out: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] = evidence[chain.owner[k]]
    for term in terms:
        if term >= 0:
            for k in range(len(out)):
                out[k] *= chain.lift[term, k]


@njit(cache=True, nogil=True, fastmath=_FAST)
def _filter(emission: np.ndarray, prior: np.ndarray, theta: np.ndarray, back: np.ndarray) -> float:
    """The forward pass over one review. Returns the log of its total weight.

    back[p, l] becomes the probability that a segment which ends with piece p has l + 1 pieces. Rows of
    `emission` are rescaled on the way, so that the weight up to every cut is 1 and nothing overflows.
    """
    product = np.empty_like(theta)
    log_weight = 0.0
    for p in range(len(emission)):
        product[:] = theta
        total = 0.0
        back[p] = 0.0
        for length in range(prior.shape[1]):
            if prior[p, length] == 0:
                break
            mass = 0.0
            for k in range(len(theta)):
                product[k] *= emission[p - length, k]
                mass += product[k]
            back[p, length] = mass * prior[p, length]
            total += back[p, length]
        scale = 1 / total
        for length in range(prior.shape[1]):
            back[p, length] *= scale
        for k in range(len(theta)):
            emission[p, k] *= scale
        log_weight += np.log(total)
    return log_weight


@njit(cache=True, nogil=True)
def _cut_prior(edges: np.ndarray, gaps: np.ndarray, hazard: np.ndarray, prior: np.ndarray) -> None:
    """prior[p, l]: the probability that a segment which begins with piece p - l ends with piece p."""
    prior[: len(gaps)] = 0.0
    for first in range(len(gaps)):
        survival = 1.0
        for p in range(first, min(first + prior.shape[1], len(gaps))):
            if p + 1 == len(gaps) or gaps[p + 1] >= SENTENCE or p - first + 1 == prior.shape[1]:
                prior[p, p - first] = survival
                break
            cut = hazard[gaps[p + 1], min(edges[p + 1] - edges[first], hazard.shape[1] - 1)]
            prior[p, p - first] = survival * cut
            survival *= 1 - cut


@njit(cache=True, nogil=True, fastmath=_FAST)
def _smooth(
    emission: np.ndarray, prior: np.ndarray, theta: np.ndarray, back: np.ndarray, out: np.ndarray
) -> np.ndarray:
    """The backward pass: out[p + 1] becomes piece p's posterior. Returns each topic's expected segments."""
    ends = np.zeros(len(emission) + 1)
    ends[-1] = 1.0
    used, product = np.zeros_like(theta), np.empty_like(theta)
    for p in range(len(emission) - 1, -1, -1):
        product[:] = theta
        for length in range(prior.shape[1]):
            if prior[p, length] == 0:
                break
            ends[p - length] += ends[p + 1] * back[p, length]
            weight = ends[p + 1] * prior[p, length]
            # A segment's posterior is added at its last piece and taken off before its first.
            for k in range(len(theta)):
                product[k] *= emission[p - length, k]
                share = weight * product[k]
                used[k] += share
                out[p + 1, k] += share
                out[p - length, k] -= share
    for p in range(len(emission) - 1, 0, -1):
        for k in range(len(theta)):
            out[p, k] += out[p + 1, k]
    return used


@njit(cache=True, nogil=True)
def _workspace(
    pieces: Pieces, low: int, high: int, chain: Chain
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    most = 0
    for review in range(low, high):
        most = max(most, pieces.review_start[review + 1] - pieces.review_start[review])
    return (
        np.empty((most, len(chain.alpha))),
        np.empty((most, chain.longest)),
        np.empty((most, chain.longest)),
    )


@njit(cache=True, nogil=True, fastmath=_FAST)
def posteriors(
    terms: np.ndarray, pieces: Pieces, evidence: np.ndarray, chain: Chain, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each piece's topic posterior (float32[P, K]), and each review's θ after `rounds` re-estimates.

    emission[p, k] is evidence[p, owner[k]] times the lifts of the piece's terms.
    """
    n_reviews, n_topics = len(pieces.review_start) - 1, len(chain.alpha)
    found = np.empty((len(pieces.gaps), n_topics), np.float32)
    mixtures = np.empty((n_reviews, n_topics))
    emissions, prior, back = _workspace(pieces, 0, n_reviews, chain)
    sums = np.empty((len(emissions) + 1, n_topics))
    for review in range(n_reviews):
        first, last = pieces.review_start[review], pieces.review_start[review + 1]
        emission, theta = emissions[: last - first], chain.alpha / chain.alpha.sum()
        for p in range(first, last):
            _emit(terms[pieces.edges[p] : pieces.edges[p + 1]], evidence[p], chain, emission[p - first])
        _cut_prior(pieces.edges[first : last + 1], pieces.gaps[first:last], chain.hazard, prior)
        for _ in range(rounds):
            _filter(emission, prior, theta, back)
            sums[: last - first + 1] = 0.0
            theta = chain.alpha + _smooth(emission, prior, theta, back, sums)
            theta /= theta.sum()
        for p in range(first, last):
            for k in range(n_topics):
                found[p, k] = max(sums[p - first + 1, k], 0.0)
        mixtures[review] = theta
    return found, mixtures


@njit(cache=True, nogil=True)
def log_likelihood(terms: np.ndarray, pieces: Pieces, chain: Chain) -> float:
    """log p(words) with θ at its prior mean, less the words' log probability under the background."""
    emissions, prior, back = _workspace(pieces, 0, len(pieces.review_start) - 1, chain)
    theta, no_evidence = chain.alpha / chain.alpha.sum(), np.ones(chain.owner.max() + 1, np.float32)
    total = 0.0
    for review in range(len(pieces.review_start) - 1):
        first, last = pieces.review_start[review], pieces.review_start[review + 1]
        for p in range(first, last):
            _emit(terms[pieces.edges[p] : pieces.edges[p + 1]], no_evidence, chain, emissions[p - first])
        _cut_prior(pieces.edges[first : last + 1], pieces.gaps[first:last], chain.hazard, prior)
        total += _filter(emissions[: last - first], prior, theta, back)
    return total


@njit(cache=True, nogil=True)
def _gamma(shape: float, key: int) -> float:
    """A draw from Gamma(shape, 1), by Marsaglia and Tsang's method."""
    boost = uniform(key, 0) ** (1 / shape) if shape < 1 else 1.0
    d = shape + (2 / 3 if shape < 1 else -1 / 3)
    index = 1
    while True:
        # Leva's ratio of uniforms needs no trigonometry, and rarely a logarithm.
        u, v = 1 - uniform(key, index), 1.7156 * (uniform(key, index + 1) - 0.5)
        accept = 1 - uniform(key, index + 2)
        index += 3
        x, y = u - 0.449871, abs(v) + 0.386595
        q = x * x + y * (0.196 * y - 0.25472 * x)
        if q > 0.27597 and (q > 0.27846 or v * v > -4 * u * u * np.log(u)):
            continue
        normal = v / u
        cube = (1 + normal / np.sqrt(9 * d)) ** 3
        if cube > 0 and (
            accept < 1 - 0.0331 * normal**4 or np.log(accept) < normal**2 / 2 + d * (1 - cube + np.log(cube))
        ):
            return d * cube * boost


@njit(cache=True, nogil=True, fastmath=_FAST)
def sweep(
    terms: np.ndarray,
    pieces: Pieces,
    evidence: np.ndarray,
    chain: Chain,
    draws: Draws,
    place: tuple[int, int, int, int, int],
    sums: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Draw θ, then all cuts and topics at once, for each review of `place` = (seed, sweep, first, low, high).

    θ ~ Dir(alpha + segments per topic), and the cuts and topics follow the module's weight exactly, by
    forward filtering and backward sampling. As in a collapsed sampler, a token's own count is left out
    of its lift. `sums` gains the terms per topic, the segments per topic and the log weight.
    """
    seed, number, offset, low, high = place
    counts, used, log_weight = sums
    emissions, prior, back = _workspace(pieces, low, high, chain)
    theta, product = np.empty_like(chain.alpha), np.empty_like(chain.alpha)
    for review in range(low, high):
        first, last = pieces.review_start[review], pieces.review_start[review + 1]
        key, emission = stream(seed, number, offset + review), emissions[: last - first]
        theta[:] = chain.alpha
        for p in range(first, last):
            words, old = terms[pieces.edges[p] : pieces.edges[p + 1]], draws.topics[p]
            _emit(words, evidence[p], chain, emission[p - first])
            if old >= 0:
                theta[old] += draws.begins[p]
                without = np.float64(evidence[p, chain.owner[old]])
                for term in words:
                    if term >= 0:
                        without *= max(
                            chain.lift[term, old] - draws.own[term] * draws.per_token[old], draws.floor
                        )
                emission[p - first, old] = without
        for k in range(len(theta)):
            theta[k] = _gamma(theta[k], stream(key, 1, k)) + 1e-30
        theta /= theta.sum()
        _cut_prior(pieces.edges[first : last + 1], pieces.gaps[first:last], chain.hazard, prior)
        log_weight[0] += np.int64(_filter(emission, prior, theta, back) * FIXED_POINT)

        end = last
        while end > first:
            start = end - 1 - pick(back[end - 1 - first], uniform(key, 2 * (end - first)))
            product[:] = theta
            for p in range(start, end):
                for k in range(len(theta)):
                    product[k] *= emission[p - first, k]
            topic = pick(product, uniform(key, 2 * (end - first) + 1) * product.sum())
            draws.topics[start:end], draws.begins[start:end] = topic, 0
            draws.begins[start] = 1
            used[topic] += 1
            for term in terms[pieces.edges[start] : pieces.edges[end]]:
                if term >= 0:
                    counts[term, topic] += 1
            end = start


@njit(cache=True, nogil=True)
def pool(topics: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """The sum of each group's columns. Unlike with BLAS, a row's rounding doesn't depend on its place."""
    sums = np.zeros((len(topics), n_groups), topics.dtype)
    for p in range(len(topics)):
        for k in range(len(groups)):
            sums[p, groups[k]] += topics[p, k]
    return sums
