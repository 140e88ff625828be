"""Estimators of a held-out document's likelihood p(w | β, α), after Wallach et al. (2009)."""

import math
from typing import NamedTuple

import numpy as np

from aspectra.kernels import kernel

# Earlier tokens that each particle redraws at a step. Wallach et al. redraw all, which takes quadratic time.
REDRAWS = 8


class FixedTopics(NamedTuple):
    """beta float64[V, K], each column a distribution over terms; alpha float64[K]."""

    beta: np.ndarray
    alpha: np.ndarray


@kernel(inline="always")
def _draw(topics: FixedTopics, term: int, counts: np.ndarray, uniform: float) -> tuple[int, float]:
    """A topic from (n_k + α_k) β_kw, and the sum of those weights."""
    total = 0.0
    for k in range(len(counts)):
        total += (counts[k] + topics.alpha[k]) * topics.beta[term, k]
    left = uniform * total
    for k in range(len(counts) - 1):
        left -= (counts[k] + topics.alpha[k]) * topics.beta[term, k]
        if left < 0:
            return k, total
    return len(counts) - 1, total


@kernel
def left_to_right(
    topics: FixedTopics, doc_start: np.ndarray, terms: np.ndarray, n_particles: int, rng: np.random.Generator
) -> float:
    """Σ_d Σ_n log p(w_n | w_<n), each term averaged over particles that hold the topics of w_<n.

    Particles are weighted by how well they predicted, so the estimate tends to the exact value as they
    grow in number. Unweighted ones, with one round of redraws a step, would keep a bias.
    """
    total, alpha_sum = 0.0, topics.alpha.sum()
    for d in range(len(doc_start) - 1):
        words = terms[doc_start[d] : doc_start[d + 1]]
        z = np.zeros((n_particles, len(words)), np.int32)
        counts = np.zeros((n_particles, len(topics.alpha)), np.int32)
        weights = np.full(n_particles, 1 / n_particles)
        for n in range(len(words)):
            for p in range(n_particles):
                for redraw in range(min(n, REDRAWS)):
                    i = redraw if n <= REDRAWS else int(rng.random() * n)
                    counts[p, z[p, i]] -= 1
                    z[p, i], _ = _draw(topics, words[i], counts[p], rng.random())
                    counts[p, z[p, i]] += 1
                z[p, n], mass = _draw(topics, words[n], counts[p], rng.random())
                counts[p, z[p, n]] += 1
                weights[p] *= mass / (n + alpha_sum)
            predicted = weights.sum()
            total += math.log(predicted)
            weights /= predicted
            if (weights**2).sum() * n_particles > 2:  # fewer than half the particles still count
                points = (rng.random() + np.arange(n_particles)) / n_particles
                kept = np.minimum(np.searchsorted(np.cumsum(weights), points), n_particles - 1)
                z, counts = z[kept], counts[kept]
                weights[:] = 1 / n_particles
    return total


@kernel
def harmonic_mean(
    topics: FixedTopics, doc_start: np.ndarray, terms: np.ndarray, n_samples: int, rng: np.random.Generator
) -> float:
    """Σ_d log of the harmonic mean of p(w_d | z_d) over Gibbs samples of z_d, after as many of burn-in."""
    total = 0.0
    for d in range(len(doc_start) - 1):
        words = terms[doc_start[d] : doc_start[d + 1]]
        z, counts = np.zeros(len(words), np.int32), np.zeros(len(topics.alpha), np.int32)
        log_inverse = -np.inf
        for sweep in range(2 * n_samples):
            for i in range(len(words)):
                if sweep:
                    counts[z[i]] -= 1
                z[i], _ = _draw(topics, words[i], counts, rng.random())
                counts[z[i]] += 1
            if sweep >= n_samples:
                log_likelihood = 0.0
                for i in range(len(words)):
                    log_likelihood += math.log(topics.beta[words[i], z[i]])
                log_inverse = np.logaddexp(log_inverse, -log_likelihood)
        total += math.log(n_samples) - log_inverse
    return total
