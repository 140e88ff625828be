import numpy as np
import pytest

from aspectra.models.lda.priors import log_probability, merge, refit, tally_columns, tally_tokens
from tests.kernels.plain_gibbs import dirichlet_multinomial, make_tokens


def converged(tally, prior, size=1):
    for _ in range(40):
        prior = refit(tally, prior, size)
    return prior


def test_an_asymmetric_alpha_is_recovered_from_documents():
    rng, alpha = np.random.default_rng(0), np.array([0.1, 0.4, 1.2])
    docs = [np.repeat(range(3), rng.multinomial(30, theta)) for theta in rng.dirichlet(alpha, 3000)]
    tally = tally_tokens(make_tokens(docs, np.concatenate(docs)), 3)
    assert converged(tally, np.ones(3)) == pytest.approx(alpha, rel=0.07)


def test_eta_is_recovered_from_topics():
    rng = np.random.default_rng(0)
    table = rng.multinomial(2000, rng.dirichlet(np.full(300, 0.05), 40)).T
    assert converged(tally_columns(table), np.ones(1), 300) == pytest.approx([0.05], rel=0.07)


def test_pseudo_counts_act_as_part_of_the_prior():
    counts, pseudo = np.random.default_rng(0).integers(4, size=(2, 6, 3))
    tally = merge([tally_columns(counts + pseudo), tally_columns(pseudo, -1)])
    expected = sum(dirichlet_multinomial(counts[:, k], pseudo[:, k] + 0.3) for k in range(3))
    assert log_probability(tally, np.array([0.3]), 6) == pytest.approx(expected)
