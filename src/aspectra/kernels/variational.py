"""The document step of mean-field variational inference (Blei et al. 2003), with SS-LDA's classes."""

import math
from typing import NamedTuple

import numpy as np

from aspectra.kernels import kernel
from aspectra.kernels.gibbs_state import NO_CLASS, Tokens

# Sums are kept as whole multiples of these units, so that their order can't change them.
COUNT_UNIT = 2.0**-30
LOG_UNIT = 2.0**-20

_MAX_STEPS = 30
_SETTLED = 0.002  # the share of a document's tokens that moved in its last step
_FLOOR = 1e-100  # keeps a token's weights from all underflowing


class Expectations(NamedTuple):
    """words float64[V, K] is exp E[log β_kw]; classes float64[C, K] is exp E[log γ_kc]; alpha float64[K]."""

    words: np.ndarray
    classes: np.ndarray
    alpha: np.ndarray


class Sums(NamedTuple):
    """int64 sums over documents.

    word_topic, class_topic  [V, K], [C, K]  expected counts, in COUNT_UNIT
    log_theta                [K]             E[log θ_k], in LOG_UNIT
    bound                    [1]             the documents' part of the bound, in LOG_UNIT
    """

    word_topic: np.ndarray
    class_topic: np.ndarray
    log_theta: np.ndarray
    bound: np.ndarray


@kernel(error_model="numpy", inline="always")
def digamma(x: float) -> float:
    """ψ(x) = ψ(x + 6) − Σ 1/(x + i), with the asymptotic series: good to 1e-10."""
    shift = (2 * x + 5) * (1 / (x * (x + 5)) + 1 / ((x + 1) * (x + 4)) + 1 / ((x + 2) * (x + 3)))
    r = 1 / (x + 6)
    s = r * r
    series = s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s / 132))))
    return math.log(x + 6) - r / 2 - series - shift


@kernel(error_model="numpy")
def _settle(emissions: np.ndarray, alpha: np.ndarray, mixture: np.ndarray, theta: np.ndarray) -> float:
    """Raise one document's bound by turns in q(z) and q(θ) = Dir(`mixture`), and return that bound.

    It leaves exp E[log θ] in `theta`. `emissions` [N, K] is each token's weight under each topic.
    """
    n_tokens, n_topics = emissions.shape
    received, moved = np.empty(n_topics), np.inf
    for step in range(_MAX_STEPS + 1):
        log_total = digamma(mixture.sum())
        for k in range(n_topics):
            theta[k] = math.exp(digamma(mixture[k]) - log_total) + _FLOOR
        if step == _MAX_STEPS or moved < _SETTLED * n_tokens:
            break
        received[:] = 0.0
        for n in range(n_tokens):
            scale = 1 / _dot(emissions[n], theta)
            for k in range(n_topics):
                received[k] += scale * emissions[n, k]
        moved = 0.0
        for k in range(n_topics):
            # Rounded as it will be stored, so that the next sweep starts from this very bound.
            updated = np.float32(alpha[k] + theta[k] * received[k])
            moved += abs(updated - mixture[k])
            mixture[k] = updated

    bound = -math.lgamma(mixture.sum())
    for k in range(n_topics):
        bound += math.lgamma(mixture[k]) + (alpha[k] - mixture[k]) * (digamma(mixture[k]) - log_total)
    for n in range(n_tokens):
        bound += math.log(_dot(emissions[n], theta))
    return bound


@kernel(inline="always")
def _dot(one: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for k in range(len(one)):
        total += one[k] * other[k]
    return total


@kernel(error_model="numpy")
def expect(tokens: Tokens, mixtures: np.ndarray, model: Expectations, sums: Sums, restart: bool) -> None:
    """Improve each document's q(θ) = Dir(`mixtures[d]`) and q(z), and add its share to `sums`:

        q(z_n = k) ∝ exp(E[log θ_k] + E[log β_kw] + E[log γ_kc]),   mixture_k = α_k + Σ_n q(z_n = k)

    Going on from the last sweep's mixture can't lower the bound, but clings to early choices. With
    `restart`, the document also starts afresh and keeps the better result. Zeros mean no mixture yet.
    """
    alpha = model.alpha
    n_topics = len(alpha)
    log_normaliser = math.lgamma(alpha.sum())
    for k in range(n_topics):
        log_normaliser -= math.lgamma(alpha[k])
    mixture, theta = np.empty((2, n_topics)), np.empty((2, n_topics))
    for d in range(len(mixtures)):
        start, n_tokens = tokens.doc_start[d], tokens.doc_start[d + 1] - tokens.doc_start[d]
        emissions = np.empty((n_tokens, n_topics))
        for n in range(n_tokens):
            c = tokens.classes[start + n] if len(tokens.classes) else NO_CLASS
            for k in range(n_topics):
                by_class = 1.0 if c == NO_CLASS else model.classes[c, k]
                emissions[n, k] = model.words[tokens.terms[start + n], k] * by_class + _FLOOR

        kept = fresh = -np.inf
        for k in range(n_topics):
            mixture[0, k], mixture[1, k] = mixtures[d, k], alpha[k] + n_tokens / n_topics
        if mixtures[d, 0]:
            kept = _settle(emissions, alpha, mixture[0], theta[0])
        if restart or not mixtures[d, 0]:
            fresh = _settle(emissions, alpha, mixture[1], theta[1])
        best = int(fresh > kept)

        sums.bound[0] += round((max(kept, fresh) + log_normaliser) / LOG_UNIT)
        log_total = digamma(mixture[best].sum())
        for k in range(n_topics):
            mixtures[d, k] = mixture[best, k]
            sums.log_theta[k] += round((digamma(mixture[best, k]) - log_total) / LOG_UNIT)
        for n in range(n_tokens):
            c = tokens.classes[start + n] if len(tokens.classes) else NO_CLASS
            scale = 1 / (_dot(emissions[n], theta[best]) * COUNT_UNIT)
            for k in range(n_topics):
                share = np.int64(emissions[n, k] * theta[best, k] * scale + 0.5)
                sums.word_topic[tokens.terms[start + n], k] += share
                if c != NO_CLASS:
                    sums.class_topic[c, k] += share
