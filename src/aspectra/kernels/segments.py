"""Segmentation LDA as a semi-Markov chain.

A review is a row of pieces, the runs of words between places where a cut may fall. A segment is up to
`longest` pieces with one topic. Given θ, a cutting of the review with a topic for each segment has the weight

    Π over segments of  θ[k] · P(no cut inside, a cut at its end) · Π over its pieces of emission[piece, k]

where a cut falls at a gap with probability hazard[kind of gap, words in the segment so far].
"""

import math
from typing import NamedTuple

import numpy as np

from aspectra.kernels import inner, kernel
from aspectra.kernels.lanes import LANES, load, store, total, zeros
from aspectra.kernels.random import gamma, pick, stream, uniform
from aspectra.kernels.scan import SENTENCE

FIXED_POINT = 1 << 16

_THETA, _PRODUCT, _USED = range(3)
_loops = kernel(allocates=False, error_model="numpy")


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


class _Room(NamedTuple):
    """What the review in hand is worked out in. Columns past the last topic are padding, and stay zero.

    emission, sums  [piece, topic]
    prior[p, l]     the probability that a segment which begins with piece p - l ends with piece p
    back[p, l]      the probability that a segment which ends with piece p has l + 1 pieces
    rows            θ, a running product, and each topic's expected segments
    by_piece        a number for each piece
    tokens          the piece and the term of each word that has a term
    """

    emission: np.ndarray
    sums: np.ndarray
    prior: np.ndarray
    back: np.ndarray
    rows: np.ndarray
    by_piece: np.ndarray
    tokens: np.ndarray

    @classmethod
    def of(cls, pieces: Pieces, low: int, high: int, chain: Chain) -> "_Room":
        starts, width = pieces.review_start[low : high + 1], chain.lift.shape[1]
        size, words = (np.diff(edges).max(initial=0) + 1 for edges in (starts, pieces.edges[starts]))
        shapes = *[(size, width)] * 2, *[(size, chain.longest)] * 2, (3, width), size
        return cls._make([*map(np.zeros, shapes), np.empty((words, 2), np.int64)])


def padded(chain: Chain) -> Chain:
    """The chain as the kernels read it. A caller that reads it many times saves a copy by doing this once."""
    if spare := -chain.lift.shape[1] % LANES:
        return chain._replace(lift=np.pad(chain.lift, ((0, 0), (0, spare))))
    return chain


def posteriors(
    terms: np.ndarray, pieces: Pieces, evidence: np.ndarray, chain: Chain
) -> tuple[np.ndarray, np.ndarray]:
    """Each piece's topic posterior (float32[P, K]) with θ at its prior mean, and each review's θ after that.

    emission[p, k] is evidence[p, owner[k]] times the lifts of the piece's terms.
    """
    chain, n_reviews = padded(chain), len(pieces.review_start) - 1
    found = np.empty((len(pieces.gaps), len(chain.alpha)), np.float32)
    used, room = np.tile(chain.alpha, (n_reviews, 1)), _Room.of(pieces, 0, n_reviews, chain)
    room.rows[_THETA, : len(chain.alpha)] = chain.alpha / chain.alpha.sum()
    _posteriors(terms, pieces, evidence, chain, found, used, room)
    return found, used / used.sum(axis=1, keepdims=True)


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
    chain = padded(chain)
    _sweep(terms, pieces, evidence, chain, draws, place, sums, _Room.of(pieces, *place[3:], chain))


def compile_kernels() -> None:
    """Put the two largest kernels into the cache, by running them on a review of one word."""
    terms, one, evidence = np.zeros(1, np.int32), np.ones(1, np.float32), np.ones((1, 1), np.float32)
    pieces = Pieces(np.arange(2, dtype=np.int64), np.arange(2, dtype=np.int64), np.zeros(1, np.uint8))
    chain = Chain(evidence, terms, np.ones(1), np.ones((1, 1)), 1)
    draws = Draws(np.full(1, -1, np.int16), np.zeros(1, np.uint8), one, one, 0.0)
    sums = np.zeros((1, 1), np.int64), np.zeros(1, np.int64), np.zeros(1, np.int64)
    sweep(terms, pieces, evidence, chain, draws, (0, 0, 0, 0, 1), sums)
    posteriors(terms, pieces, evidence, chain)


@inner
def _emit(terms: np.ndarray, edges: np.ndarray, evidence: np.ndarray, chain: Chain, room: _Room) -> int:
    """Fill in a review's emissions and tokens, and return the number of tokens."""
    emission, tokens, lift, owner = room.emission, room.tokens, chain.lift, chain.owner
    count = 0
    for p in range(len(evidence)):
        for k in range(len(owner)):
            emission[p, k] = evidence[p, np.uint32(owner[k])]
        # With no branch, since half of the words have no term and nothing predicts which.
        for word in range(edges[p], edges[p + 1]):
            tokens[count, 0], tokens[count, 1] = p, terms[word]
            count += terms[word] >= 0
    for token in range(count):
        p, term = tokens[token, 0], tokens[token, 1]
        for k in range(0, len(owner), LANES):
            store(emission, p, k, load(emission, p, k) * load(lift, term, k))
    return count


@inner
def _filter(edges: np.ndarray, gaps: np.ndarray, hazard: np.ndarray, room: _Room) -> float:
    """The forward pass over one review, which fills `prior` and `back`. Returns the log of its total weight.

    Rows of `emission` are rescaled on the way, so that the weight up to every cut is 1 and nothing overflows.
    """
    emission, _, prior, back, rows, uncut, _ = room
    longest, reach, weight, log_weight = prior.shape[1], 0, 1.0, 0.0
    for p in range(len(gaps)):
        reach += reach < longest
        closes = p + 1 == len(gaps) or gaps[p + 1] >= SENTENCE
        uncut[p], mass = 1.0, 0.0
        for length in range(longest):
            prior[p, length] = back[p, length] = 0.0
        for length in range(reach):
            cut = 1.0
            if not closes and length + 1 < longest:
                words = edges[p + 1] - edges[p - length]
                cut = hazard[gaps[p + 1], words if words < hazard.shape[1] else -1]
            chance = prior[p, length] = uncut[p - length] * cut
            uncut[p - length] *= 1 - cut
            lanes = zeros()
            for k in range(0, rows.shape[1], LANES):
                product = load(rows, _PRODUCT if length else _THETA, k) * load(emission, p - length, k)
                store(rows, _PRODUCT, k, product)
                lanes = lanes + product
            back[p, length] = share = total(lanes) * chance
            mass += share
        scale = 1 / mass
        for length in range(longest):
            back[p, length] *= scale
        for k in range(0, rows.shape[1], LANES):
            store(emission, p, k, load(emission, p, k) * scale)
        weight *= mass
        if not 1e-50 < weight < 1e50:
            weight, log_weight = 1.0, log_weight + math.log(weight)
        reach *= not closes
    return log_weight + math.log(weight)


@inner
def _smooth(size: int, room: _Room) -> None:
    """The backward pass: sums[p + 1] becomes piece p's posterior."""
    emission, sums, prior, back, rows, ends, _ = room
    for p in range(size + 1):
        ends[p] = p == size
        for k in range(0, rows.shape[1], LANES):
            store(sums, p, k, zeros())
            store(rows, _USED, k, zeros())
    for p in range(size - 1, -1, -1):
        for length in range(prior.shape[1]):
            if prior[p, length] == 0:
                break
            ends[p - length] += ends[p + 1] * back[p, length]
            weight = ends[p + 1] * prior[p, length]
            # A segment's posterior is added at its last piece and taken off before its first.
            for k in range(0, rows.shape[1], LANES):
                product = load(rows, _PRODUCT if length else _THETA, k) * load(emission, p - length, k)
                store(rows, _PRODUCT, k, product)
                share = product * weight
                store(rows, _USED, k, load(rows, _USED, k) + share)
                store(sums, p + 1, k, load(sums, p + 1, k) + share)
                store(sums, p - length, k, load(sums, p - length, k) - share)
        for k in range(0, rows.shape[1], LANES):
            store(sums, p, k, load(sums, p, k) + load(sums, p + 1, k))


@_loops
def _posteriors(
    terms: np.ndarray,
    pieces: Pieces,
    evidence: np.ndarray,
    chain: Chain,
    found: np.ndarray,
    used: np.ndarray,
    room: _Room,
) -> None:
    rows, sums, n_topics = room.rows, room.sums, len(chain.alpha)
    for review in range(len(used)):
        first, last = pieces.review_start[review], pieces.review_start[review + 1]
        edges = pieces.edges[first:]
        _emit(terms, edges, evidence[first:last], chain, room)
        _filter(edges, pieces.gaps[first:last], chain.hazard, room)
        _smooth(last - first, room)
        for k in range(n_topics):
            used[review, k] += rows[_USED, k]
        for p in range(last - first):
            row, into = sums[p + 1], found[first + p]
            for k in range(n_topics):
                into[k] = row[k] if row[k] > 0 else 0.0


@_loops
def _sweep(
    terms: np.ndarray,
    pieces: Pieces,
    evidence: np.ndarray,
    chain: Chain,
    draws: Draws,
    place: tuple[int, int, int, int, int],
    sums: tuple[np.ndarray, np.ndarray, np.ndarray],
    room: _Room,
) -> None:
    seed, number, offset, low, high = place
    counts, used, log_weight = sums
    emission, _, _, back, rows, _, tokens = room
    n_topics = len(chain.alpha)
    theta = rows[_THETA]
    for review in range(low, high):
        first, last = pieces.review_start[review], pieces.review_start[review + 1]
        edges, topics, begins = pieces.edges[first:], draws.topics[first:last], draws.begins[first:last]
        key, count = (
            stream(seed, number, offset + review),
            _emit(terms, edges, evidence[first:last], chain, room),
        )
        for k in range(n_topics):
            theta[k] = chain.alpha[k]
        for p in range(last - first):
            old = topics[p]
            if old >= 0:
                theta[old] += begins[p]
                emission[p, old] = evidence[first + p, chain.owner[old]]
        for token in range(count):
            p, term = tokens[token, 0], tokens[token, 1]
            old = topics[p]
            if old >= 0:
                without = chain.lift[term, old] - draws.own[term] * draws.per_token[old]
                emission[p, old] *= without if without > draws.floor else draws.floor
        mass = 0.0
        for k in range(n_topics):
            theta[k] = gamma(theta[k], stream(key, np.int64(1), k)) + 1e-30
            mass += theta[k]
        for k in range(0, n_topics, LANES):
            store(rows, _THETA, k, load(rows, _THETA, k) * (1 / mass))
        log_weight[0] += np.int64(_filter(edges, pieces.gaps[first:last], chain.hazard, room) * FIXED_POINT)

        end = last - first
        while end:
            start = end - 1 - pick(back[end - 1], uniform(key, 2 * end))
            lanes = zeros()
            for k in range(0, n_topics, LANES):
                product = load(rows, _THETA, k)
                for p in range(start, end):
                    product = product * load(emission, p, k)
                store(rows, _PRODUCT, k, product)
                lanes = lanes + product
            topic = pick(rows[_PRODUCT], uniform(key, 2 * end + 1) * total(lanes))
            for p in range(start, end):
                topics[p], begins[p] = topic, p == start
            used[topic] += 1
            end = start
        for token in range(count):
            counts[tokens[token, 1], topics[tokens[token, 0]]] += 1
