"""The document step of uncollapsed Gibbs sampling: θ given the topics, then the topics given θ, β and γ."""

import math
from typing import NamedTuple

import numpy as np

from aspectra.kernels import kernel
from aspectra.kernels.gibbs_state import NO_CLASS, UNSET, Tokens
from aspectra.kernels.random import stream, uniform


class Parameters(NamedTuple):
    """One draw of beta float64[V, K] and gamma float64[C, K], whose columns sum to 1; alpha float64[K]."""

    beta: np.ndarray
    gamma: np.ndarray
    alpha: np.ndarray


@kernel(error_model="numpy")
def draw_gamma(shape: float, key: int, index: int) -> tuple[float, int]:
    """A Gamma(shape, 1) draw (Marsaglia and Tsang 2000), and the stream's next unused index."""
    scale = 1.0
    if shape < 1:
        scale = uniform(key, index) ** (1 / shape)
        shape, index = shape + 1, index + 1
    d = shape - 1 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        radius = math.sqrt(-2 * math.log(1 - uniform(key, index)))
        x, u = radius * math.cos(2 * math.pi * uniform(key, index + 1)), 1 - uniform(key, index + 2)
        index += 3
        v = (1 + c * x) ** 3
        if v > 0 and (u < 1 - 0.0331 * x**4 or math.log(u) < x * x / 2 + d * (1 - v + math.log(v))):
            return scale * d * v, index


@kernel(error_model="numpy")
def redraw(tokens: Tokens, drawn: Parameters, key: int, first_doc: int) -> None:
    """For each document draw θ ~ Dir(α + n_d), then each token's topic from p(z = k) ∝ θ_k β_kw γ_kc.

    Only a token with a class has the γ term. A document that has no topics yet uses θ's prior mean.
    Document d draws from the stream (`key`, `first_doc` + d).
    """
    terms, topics, classes, doc_start, _ = tokens
    n_topics = len(drawn.alpha)
    theta, running = np.empty(n_topics), np.empty(n_topics)
    for d in range(len(doc_start) - 1):
        doc_key, index = stream(key, 0, first_doc + d), 0
        for k in range(n_topics):
            theta[k] = drawn.alpha[k]
        for i in range(doc_start[d], doc_start[d + 1]):
            if topics[i] != UNSET:
                theta[topics[i]] += 1
        if topics[doc_start[d]] != UNSET:
            for k in range(n_topics):
                theta[k], index = draw_gamma(theta[k], doc_key, index)
        for i in range(doc_start[d], doc_start[d + 1]):
            c = classes[i] if len(classes) else NO_CLASS
            total = 0.0
            for k in range(n_topics):
                total += theta[k] * drawn.beta[terms[i], k] * (1.0 if c == NO_CLASS else drawn.gamma[c, k])
                running[k] = total
            point, chosen = uniform(doc_key, index) * total, 0
            index += 1
            for k in range(n_topics - 1):
                chosen += running[k] <= point
            topics[i] = chosen
