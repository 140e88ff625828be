import numpy as np
import pytest
from scipy.spatial import distance
from scipy.stats import entropy

from aspectra.models.lda.fit import DISTANCES, assign, distances, seed_evidence

REFERENCES = {
    "js": lambda p, q: distance.jensenshannon(p, q) ** 2,
    "l2": distance.euclidean,
    "l1": distance.cityblock,
    "kl": entropy,
    "cross-entropy": lambda p, q: entropy(p) + entropy(p, q),
    "cosine": distance.cosine,
    "jaccard": lambda p, q: distance.jaccard(p >= 1 / 12, q >= 1 / 12),
    "hamming": lambda p, q: distance.hamming(p >= 1 / 12, q >= 1 / 12),
}


@pytest.mark.parametrize("name", DISTANCES)
def test_each_distance_agrees_with_scipy(name):
    rng = np.random.default_rng(0)
    beta = rng.dirichlet(np.ones(12), 4).T
    words = rng.poisson([1.0, 2.0, 0.0], (12, 3)).astype(float)
    expected = [[REFERENCES[name](p / p.sum(), q) for p in words.T[:2]] + [np.inf] for q in beta.T]
    np.testing.assert_allclose(distances(name, words, beta), expected)


def test_seeds_claim_only_the_topics_where_they_are_dense():
    counts = np.array([[9, 1, 0], [11, 99, 50]])
    assert seed_evidence(counts, [[0], []]).argmax(axis=1).tolist() == [0, 2, 2]


def test_unclaimed_topics_become_aspects_unless_they_are_empty():
    gamma = np.array([[0.2, 0.8], [0.9, 0.1], [0.5, 0.5], [0, 1], [0, 1]])
    used = np.array([True, True, True, False, True])
    assert assign(gamma, used).tolist() == [2, 0, 3, 1, 4]
    assert assign(gamma, used, earlier=[5, -1, 5]).tolist() == [2, 0, 2, 1, 3]
