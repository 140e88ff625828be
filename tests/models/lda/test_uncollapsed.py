from collections import Counter
from itertools import product

import numpy as np
from scipy import special

from aspectra.kernels.gibbs_state import NO_CLASS, Tokens
from aspectra.kernels.random import stream
from aspectra.kernels.uncollapsed import Parameters, redraw


def test_a_documents_topics_follow_the_enumerated_posterior():
    rng, sweeps = np.random.default_rng(0), 30_000
    drawn = Parameters(rng.random((4, 3)), rng.random((2, 3)), np.array([0.3, 0.6, 1.2]))
    terms, classes = np.array([0, 2, 3], np.int32), np.array([1, NO_CLASS, 0], np.int16)
    tokens, seen = Tokens(terms, np.zeros(3, np.uint16), classes, np.array([0, 3]), np.array([3])), Counter()
    for sweep in range(sweeps):
        redraw(tokens, drawn, stream(0, sweep, 0), 0)
        seen[tuple(tokens.topics.tolist())] += 1

    states = list(product(range(3), repeat=3))
    exact = np.array(
        [
            special.gamma(np.bincount(z, minlength=3) + drawn.alpha).prod()
            * drawn.beta[terms, z].prod()
            * (drawn.gamma[1, z[0]] * drawn.gamma[0, z[2]])
            for z in states
        ]
    )
    sampled = np.array([seen[z] for z in states]) / sweeps
    assert np.abs(sampled - exact / exact.sum()).sum() / 2 < 0.02
