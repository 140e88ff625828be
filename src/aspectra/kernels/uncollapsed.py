"""The document step of uncollapsed Gibbs sampling: θ given the topics, then the topics given θ, β and γ."""

from typing import NamedTuple

import numpy as np

from aspectra.kernels import kernel
from aspectra.kernels.gibbs_state import NO_CLASS, UNSET, Tokens
from aspectra.kernels.random import gamma, pick, stream, uniform


class Parameters(NamedTuple):
    """One draw of beta float64[V, K] and gamma float64[C, K], whose columns sum to 1; alpha float64[K]."""

    beta: np.ndarray
    gamma: np.ndarray
    alpha: np.ndarray


@kernel(error_model="numpy")
def redraw(tokens: Tokens, drawn: Parameters, key: int, first_doc: int) -> None:
    """For each document draw θ ~ Dir(α + n_d), then each token's topic from p(z = k) ∝ θ_k β_kw γ_kc.

    Only a token with a class has the γ term. A document that has no topics yet uses θ's prior mean.
    Document d draws from the stream (`key`, `first_doc` + d).
    """
    terms, topics, classes, doc_start, _ = tokens
    n_topics = len(drawn.alpha)
    theta, weights = np.empty(n_topics), np.empty(n_topics)
    for d in range(len(doc_start) - 1):
        doc_key = stream(key, 0, first_doc + d)
        for k in range(n_topics):
            theta[k] = drawn.alpha[k]
        for i in range(doc_start[d], doc_start[d + 1]):
            if topics[i] != UNSET:
                theta[topics[i]] += 1
        if topics[doc_start[d]] != UNSET:
            for k in range(n_topics):
                theta[k] = gamma(theta[k], stream(doc_key, 1, k))
        for i in range(doc_start[d], doc_start[d + 1]):
            c = classes[i] if len(classes) else NO_CLASS
            for k in range(n_topics):
                weights[k] = (
                    theta[k] * drawn.beta[terms[i], k] * (1.0 if c == NO_CLASS else drawn.gamma[c, k])
                )
            topics[i] = pick(weights, uniform(doc_key, i - doc_start[d]) * weights.sum())
