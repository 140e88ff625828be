"""The constrained pass against the joint distribution, written out plainly."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy.special import gammaln, softmax
from scipy.stats import entropy

from aspectra.kernels.gibbs_state import NO_CLASS, Counts, Priors, Tokens
from aspectra.models.base import Factor
from aspectra.models.constraints import FactorPass

N_TERMS, N_CLASSES, WIDTH = 5, 2, 8
FACTORS = [Factor("must_link", (), (1, 4, 2)), Factor("cannot_link", (), (2, 3))]


def make_tokens(docs, n_topics, with_classes):
    """Term 0 is free, and so comes first in its document."""
    rng = np.random.default_rng(0)
    terms = np.concatenate([sorted(doc, key=bool) for doc in docs]).astype(np.int32)
    start = np.cumsum([0] + [len(doc) for doc in docs])
    held = start[:-1] + [list(doc).count(0) for doc in docs]
    classes = rng.integers(NO_CLASS, N_CLASSES, len(terms) if with_classes else 0).astype(np.int16)
    return Tokens(terms, rng.integers(n_topics, size=len(terms)).astype(np.uint16), classes, start, held)


def count(tokens):
    word_topic, class_topic = np.zeros((N_TERMS, WIDTH), np.int32), np.zeros((N_CLASSES, WIDTH), np.int64)
    np.add.at(word_topic, (tokens.terms, tokens.topics), 1)
    known = np.flatnonzero(tokens.classes != NO_CLASS)
    np.add.at(class_topic, (tokens.classes[known], tokens.topics[known]), 1)
    return Counts(word_topic, word_topic.sum(axis=0, dtype=np.int64), class_topic)


def log_joint(tokens, priors, sigma):
    """log p(w, z, c) with θ, β and γ integrated out, plus the factors, up to a constant."""
    n_topics, counts = len(priors.alpha), count(tokens)
    total = 0.0
    for table, prior in ((counts.word_topic, priors.eta), (counts.class_topic, priors.phi)):
        smoothed = table[:, :n_topics] + prior
        total += gammaln(smoothed).sum() - gammaln(smoothed.sum(axis=0)).sum()
    for doc in np.split(tokens.topics, tokens.doc_start[1:-1]):
        total += gammaln(np.bincount(doc, minlength=n_topics) + priors.alpha).sum()
    for factor in FACTORS:
        rows = counts.word_topic[list(factor.terms)]
        p = rows / rows.sum(axis=1, keepdims=True)
        divergence = entropy(p.mean(axis=0), base=2) - entropy(p, base=2, axis=1).mean()
        total -= (divergence - (factor.kind == "cannot_link")) ** 2 / (2 * sigma**2)
    return total


def plain_pass(tokens, priors, uniforms, sigma):
    for i in np.argsort(tokens.terms, kind="stable"):
        if tokens.terms[i]:
            logs = []
            for tokens.topics[i] in range(len(priors.alpha)):
                logs.append(log_joint(tokens, priors, sigma))
            tokens.topics[i] = np.searchsorted(np.cumsum(softmax(logs)), uniforms[i], side="right")


@pytest.mark.parametrize("with_classes", [False, True])
@pytest.mark.parametrize("sigma", [0.01, 0.2])
def test_every_draw_is_the_joint_distributions_conditional(sigma, with_classes):
    rng = np.random.default_rng(1)
    priors = Priors(np.array([0.1, 0.3, 0.2, 0.6, 0.4]), 0.2, 0.3)
    fast = make_tokens([[0, 0], *rng.integers(N_TERMS, size=(5, 6))], 5, with_classes)
    plain, counts = fast._replace(topics=fast.topics.copy()), count(fast)
    for _ in range(2):
        uniforms = rng.random(len(fast.terms), np.float32)
        FactorPass(FACTORS, sigma).resample(fast, counts, priors, uniforms, sigma)
        plain_pass(plain, priors, uniforms, sigma)
        np.testing.assert_array_equal(fast.topics, plain.topics)
        np.testing.assert_equal(tuple(counts), tuple(count(fast)))


@pytest.mark.parametrize("with_classes", [False, True])
def test_the_chain_matches_the_enumerated_posterior(with_classes, monkeypatch):
    monkeypatch.setattr("aspectra.models.constraints.factors._BLOCK_CELLS", 2)  # a document a block
    priors, sigma, sweeps = Priors(np.array([0.5, 0.9]), 0.7, 0.5), 0.6, 20_000
    tokens = make_tokens([[0, 1, 2], [2, 3, 4]], 2, with_classes)
    states = [(tokens.topics[0], *rest) for rest in product(range(2), repeat=5)]

    def posterior(sigma):
        return softmax([log_joint(tokens._replace(topics=np.array(z)), priors, sigma) for z in states])

    factor_pass, counts, seen = FactorPass(FACTORS, sigma), count(tokens), Counter()
    for uniforms in np.random.default_rng(0).random((sweeps, 6), np.float32):
        factor_pass.resample(tokens, counts, priors, uniforms, sigma)
        seen[tuple(tokens.topics.tolist())] += 1
    sampled = np.array([seen[z] for z in states]) / sweeps
    assert np.abs(sampled - posterior(sigma)).sum() / 2 < 0.025
    assert np.abs(sampled - posterior(np.inf)).sum() / 2 > 0.2


def test_sigma_reaches_its_value_by_the_end_of_the_burn_in():
    sigmas = [FactorPass(FACTORS, 0.01).sigma_at(sweep, 10) for sweep in range(1, 13)]
    assert sigmas == sorted(sigmas, reverse=True)
    assert sigmas[0] > 0.1 and sigmas[9:] == [0.01] * 3
