from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

from aspectra.kernels.gibbs import padded, sweep_frozen, topics_by_rank
from aspectra.kernels.gibbs_classes import sweep_classes
from aspectra.kernels.gibbs_fold import fold_in
from aspectra.kernels.gibbs_state import NO_CLASS, UNSET, Priors, apply_moves, find_moves, tally_documents
from aspectra.kernels.simd import LANES
from tests.kernels.plain_gibbs import Plain, copy, make_tokens

TINY = [[0, 0, 1], [1, 2]]
TINY_MODEL = Plain(Priors(np.array([0.3, 0.9]), 0.4, 0.3), n_terms=3, n_classes=2)
SIZES = [1, 2, 7, 8, 9, 20, 60, 64, 67, 200]


def enumerated_posterior(classes):
    states = product(range(2), repeat=5)
    return softmax([TINY_MODEL.log_joint(make_tokens(TINY, topics, classes)) for topics in states])


def distance_from_posterior(sweep, tokens, posterior, sweeps):
    """The total variation between the posterior and the states that a chain visits."""
    counts, visits = TINY_MODEL.count(tokens), np.zeros((2,) * 5)
    for chances in np.random.default_rng(0).random((sweeps, 2, 5), np.float32):
        sweep(tokens, counts, chances)
        visits[tuple(tokens.topics)] += 1
    return np.abs(visits.ravel() / sweeps - posterior).sum() / 2


@pytest.mark.parametrize("classes", [(), (0, NO_CLASS, 1, NO_CLASS, 0)], ids=["lda", "sslda"])
def test_the_plain_sampler_matches_the_enumerated_posterior(classes):
    def sweep(tokens, counts, chances):
        TINY_MODEL.sweep(tokens, counts, chances[0], live=True)

    tokens = make_tokens(TINY, classes=classes)
    assert distance_from_posterior(sweep, tokens, enumerated_posterior(classes), 8000) < 0.035


def test_the_enumerated_posteriors_differ_by_far_more_than_that_tolerance():
    with_classes = enumerated_posterior((0, NO_CLASS, 1, NO_CLASS, 0))
    assert np.abs(with_classes - enumerated_posterior(())).sum() / 2 > 0.2


def test_sampling_the_hidden_classes_targets_the_same_posterior_as_summing_them_out():
    observed = (0, 1, 0, NO_CLASS, NO_CLASS)

    def sweep(tokens, counts, chances):
        for doc, rows in ((0, 1), (1, 2)):
            one = tokens._replace(
                doc_start=tokens.doc_start[doc : doc + 2], doc_held=tokens.doc_held[doc:][:1]
            )
            sweep_classes(one, counts, TINY_MODEL.priors, chances[:rows], True)

    tokens = make_tokens(TINY, classes=observed)
    assert distance_from_posterior(sweep, tokens, enumerated_posterior(observed), 40_000) < 0.02
    assert tokens.classes[:3].tolist() == [0, 1, 0]
    assert (tokens.classes[3:] != NO_CLASS).all()


def random_state(n_topics, n_docs=30, classed=False):
    """Documents of uneven length, some not yet placed and some with held tokens."""
    rng = np.random.default_rng(n_topics)
    docs = [rng.integers(25, size=rng.integers(1, 20)) for _ in range(n_docs)]
    size = sum(map(len, docs))
    classes = rng.integers(-1, 3, size) if classed else ()
    tokens = make_tokens(docs, rng.integers(n_topics, size=size), classes)
    for doc in range(1, n_docs, 5):
        tokens.topics[tokens.doc_start[doc] : tokens.doc_start[doc + 1]] = UNSET
    tokens.doc_held[2::5] = np.maximum(tokens.doc_held[2::5] - 4, tokens.doc_start[:-1][2::5])
    model = Plain(Priors(rng.uniform(0.02, 0.6, n_topics), 0.05, 0.2), n_terms=25, n_classes=3)
    return model, tokens, rng.random(size, np.float32)


@pytest.mark.parametrize("n_docs", [1, 3, 30])
@pytest.mark.parametrize("n_topics", SIZES)
def test_the_fast_kernel_draws_what_the_plain_batched_sampler_draws(n_topics, n_docs):
    model, tokens, chances = random_state(n_topics, n_docs)
    counts, expected = model.count(tokens), copy(tokens)
    lane_by_lane = np.argsort(np.arange(n_topics) % LANES, kind="stable")
    model.sweep(expected, counts, chances, live=False, order=lane_by_lane)
    sweep_frozen(tokens, counts, model.priors, chances)
    assert tokens.topics.tolist() == expected.topics.tolist()


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize("n_topics", [1, 7, 20])
def test_the_class_kernel_draws_what_the_plain_sampler_draws(n_topics, live):
    model, tokens, chances = random_state(n_topics, classed=True)
    counts, expected, expected_counts = model.count(tokens), copy(tokens), model.count(tokens)
    model.sweep(expected, expected_counts, chances, live)
    sweep_classes(tokens, counts, model.priors, chances[None], live)
    assert tokens.topics.tolist() == expected.topics.tolist()
    np.testing.assert_equal(counts, expected_counts)


@pytest.mark.parametrize("chance", [0.0, 1 - 2.0**-24, 1.0])
@pytest.mark.parametrize("n_topics", SIZES)
def test_a_draw_at_either_end_never_lands_on_padding(n_topics, chance):
    model, tokens, chances = random_state(n_topics)
    sweep_frozen(tokens, model.count(tokens), model.priors, np.full_like(chances, chance))
    assert tokens.topics.max() < n_topics
    assert set(topics_by_rank(n_topics, padded(n_topics))) == set(range(n_topics))


def test_moves_turn_the_old_counts_into_the_new_ones_and_back():
    model, before, chances = random_state(9, classed=True)
    counts, after = model.count(before), copy(before)
    sweep_classes(after, counts, model.priors, np.stack([chances, chances[::-1]]), False)
    moves = find_moves(before, after, *counts.class_topic.shape)
    apply_moves(tuple(counts), tuple(moves), 1)
    np.testing.assert_equal(counts, model.count(after))
    apply_moves(tuple(counts), tuple(moves), -1)
    np.testing.assert_equal(counts, model.count(before))


def test_documents_are_tallied_by_their_tokens_in_each_topic():
    tokens = make_tokens([[0, 0, 0], [0, 0], [0, 0]], [1, 0, 1, 1, 1, 0, 1])
    assert tally_documents(tokens, 2).tolist() == [[0, 2, 0, 0], [0, 1, 2, 0], [0, 0, 2, 1]]


def test_folding_in_reaches_the_fixed_point_of_its_update():
    rng = np.random.default_rng(0)
    beta, alpha = rng.dirichlet(np.full(6, 0.5), 5).T.astype(np.float32, "C"), np.full(5, 0.8, np.float32)
    terms = rng.integers(6, size=9).astype(np.int32)
    chances = fold_in(terms, np.array([0, 1, 9]), beta, alpha, 10)
    for doc in (slice(0, 1), slice(1, 9)):
        weights = beta[terms[doc]] * (alpha + chances[doc].sum(axis=0) - chances[doc])
        np.testing.assert_allclose(chances[doc], weights / weights.sum(axis=1, keepdims=True), atol=0.02)
