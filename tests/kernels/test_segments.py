from collections import Counter

import numpy as np
import pytest
from scipy import stats

from aspectra.kernels import segments
from aspectra.kernels.pieces import piece_edges
from aspectra.kernels.random import gamma, stream
from aspectra.kernels.scan import COMMA, CONJUNCTION, REVIEW, SENTENCE, SPACE
from aspectra.kernels.segments import Chain, Draws, Pieces
from tests.kernels import plain_segments as plain
from tests.kernels.plain_segments import LONGEST

N_TERMS = 5
GAPS = {
    "one piece": [REVIEW],
    "two sentences": [REVIEW, COMMA, SENTENCE, CONJUNCTION, SPACE],
    "longer than a segment": [REVIEW] + [COMMA] * LONGEST,
}


def review(gaps, owner=(0, 1, 1)):
    rng = np.random.default_rng(len(gaps))
    edges = np.append(0, np.cumsum(rng.integers(1, 4, len(gaps))))
    terms = rng.integers(-1, N_TERMS, edges[-1], np.int32)
    chain = Chain(
        lift=rng.uniform(0.3, 2, (N_TERMS, len(owner))).astype(np.float32),
        owner=np.array(owner, np.int32),
        alpha=rng.uniform(0.3, 1.5, len(owner)),
        hazard=rng.uniform(0.1, 0.7, (REVIEW + 1, 6)),
        longest=LONGEST,
    )
    pieces = Pieces(np.array([0, len(gaps)]), edges, np.array(gaps, np.uint8))
    return terms, pieces, rng.uniform(0.5, 2, (len(gaps), 2)).astype(np.float32), chain


def repeated(terms, pieces, evidence, chain, times):
    edges = np.append(0, np.cumsum(np.tile(np.diff(pieces.edges), times)))
    many = Pieces(np.arange(times + 1) * len(pieces.gaps), edges, np.tile(pieces.gaps, times))
    return np.tile(terms, times), many, np.tile(evidence, (times, 1)), chain


def fresh(pieces, chain, own=0.0):
    size, ones = len(pieces.gaps), np.ones(len(chain.alpha), np.float32)
    own = np.full(N_TERMS, own, np.float32)
    return Draws(np.full(size, -1, np.int16), np.zeros(size, np.uint8), own, ones, 0.2)


def sweep(terms, pieces, evidence, chain, draws, number=0, reviews=None):
    low, high = reviews or (0, len(pieces.review_start) - 1)
    sums = np.zeros(chain.lift.shape, np.int64), np.zeros(len(chain.alpha), np.int64), np.zeros(1, np.int64)
    segments.sweep(terms, pieces, evidence, chain, draws, (0, number, 0, low, high), sums)
    return sums


@pytest.mark.parametrize("gaps", GAPS.values(), ids=GAPS)
def test_posteriors_equal_the_enumeration(gaps):
    case = *_, chain = review(gaps, (0, 1) if len(gaps) > LONGEST else (0, 1, 1))
    listed, theta = list(plain.outcomes(*case)), chain.alpha / chain.alpha.sum()
    expected, used, _ = plain.given_theta(listed, theta)
    found, mixtures = segments.posteriors(*case)
    np.testing.assert_allclose(found, expected, atol=1e-6)
    np.testing.assert_allclose(mixtures[0], (chain.alpha + used) / (chain.alpha + used).sum(), atol=1e-6)


@pytest.mark.parametrize("gaps", GAPS.values(), ids=GAPS)
def test_the_likelihood_equals_the_enumeration_and_adds_over_reviews(gaps):
    terms, pieces, evidence, chain = review(gaps, (0, 1))
    listed = list(plain.outcomes(terms, pieces, np.ones_like(evidence), chain))
    *_, total = plain.given_theta(listed, chain.alpha / chain.alpha.sum())
    # So large an alpha holds θ at its mean.
    case = repeated(terms, pieces, np.ones_like(evidence), chain._replace(alpha=1e14 * chain.alpha), 3)
    *_, weight = sweep(*case, fresh(case[1], chain))
    assert weight / segments.FIXED_POINT == pytest.approx(3 * np.log(total), abs=3 / segments.FIXED_POINT)


def test_sweeps_visit_cuttings_and_topics_as_often_as_the_enumeration_says():
    one, copies = review([REVIEW, COMMA, SENTENCE, CONJUNCTION], (0, 1)), 20_000
    expected = plain.stationary(plain.outcomes(*one), one[3].alpha)
    case = _, pieces, _, chain = repeated(*one, copies)
    draws = fresh(pieces, chain)
    for number in range(15):
        sweep(*case, draws, number)

    seen = Counter()
    rows = np.hstack([draws.begins.reshape(copies, 4), draws.topics.reshape(copies, 4)])
    for row, count in zip(*np.unique(rows, axis=0, return_counts=True), strict=True):
        cuts = np.flatnonzero(row[:4])
        seen[tuple(zip(cuts, [*cuts[1:], 4], row[4:][cuts], strict=True))] += count
    assert set(seen) <= set(expected)
    observed = [seen[outcome] for outcome in expected]
    assert stats.chisquare(observed, copies * np.array(list(expected.values()))).pvalue > 0.01


def test_a_sweep_counts_what_it_drew_however_the_reviews_are_divided():
    case = terms, pieces, _, chain = repeated(*review(GAPS["two sentences"]), 30)
    whole, halves = fresh(pieces, chain), fresh(pieces, chain)
    counts, used, weight = sweep(*case, whole)
    later, earlier = (sweep(*case, halves, reviews=reviews) for reviews in [(11, 30), (0, 11)])
    assert halves.topics.tolist() == whole.topics.tolist()
    assert later[2] + earlier[2] == weight

    expected = np.zeros_like(counts)
    np.add.at(expected, (terms[terms >= 0], np.repeat(whole.topics, np.diff(pieces.edges))[terms >= 0]), 1)
    assert counts.tolist() == expected.tolist()
    assert used.tolist() == np.bincount(whole.topics, whole.begins).tolist()


@pytest.mark.parametrize(("own", "lift"), [(0.0, 3.0), (2.0, 1.0), (5.0, 0.2)])
def test_a_token_does_not_vote_for_its_own_topic(own, lift):
    lifts = np.tile(np.float32([3, 1]), (N_TERMS, 1))
    chain = review([REVIEW], (0, 1))[3]._replace(lift=lifts, alpha=np.full(2, 1e6))
    word = Pieces(np.array([0, 1]), np.array([0, 1]), np.array([REVIEW], np.uint8))
    case = _, pieces, *_ = repeated(np.zeros(1, np.int32), word, np.ones((1, 2), np.float32), chain, 10_000)
    draws = fresh(pieces, chain, own)
    draws.topics[:], draws.begins[:] = 0, 1
    sweep(*case, draws)
    assert np.mean(draws.topics == 0) == pytest.approx(lift / (lift + 1), abs=0.015)


@pytest.mark.parametrize("shape", [0.05, 0.7, 1.0, 2.5, 80.0])
def test_gamma_draws(shape):
    draws = [gamma(shape, stream(0, 0, number)) for number in range(5000)]
    assert stats.kstest(draws, stats.gamma(shape).cdf).pvalue > 0.005


def test_a_huge_review_without_punctuation_stays_finite():
    terms = np.random.default_rng(0).integers(0, N_TERMS, 200_000, np.int32)
    gaps = np.append(REVIEW, np.full(len(terms) - 1, SPACE)).astype(np.uint8)
    edges = piece_edges(terms, terms, gaps, 10, 4, 12)
    pieces = Pieces(np.array([0, len(edges) - 1]), edges, gaps[edges[:-1]])
    chain = review([REVIEW])[3]
    chain.lift[:] = [1e6, 0.2, 1e5]
    case = terms, pieces, np.ones((len(pieces.gaps), 2), np.float32), chain

    found, mixtures = segments.posteriors(*case)
    np.testing.assert_allclose(found[:, 0], 1, atol=1e-3)
    assert mixtures.sum() == pytest.approx(1)
    counts, _, weight = sweep(*case, fresh(pieces, chain))
    assert weight / segments.FIXED_POINT / len(terms) == pytest.approx(np.log(1e6), abs=0.2)
    assert counts[:, 0].sum() > 0.99 * len(terms)
