"""Held-out perplexity: exp(−log-likelihood a token)."""

import math

import numpy as np

from aspectra.errors import AspectraError
from aspectra.kernels.perplexity import FixedTopics, harmonic_mean, left_to_right
from aspectra.models.base import Topics
from aspectra.models.lda.model import documents_of
from aspectra.text.shard import Shard

# Each method's kernel, and its number of particles or samples.
METHODS = {"left-to-right": (left_to_right, 10), "harmonic": (harmonic_mean, 30)}


def perplexity(
    topics: Topics, shard: Shard, *, unit: str, method: str = "left-to-right", seed: int = 0
) -> float:
    """The perplexity of the shard's terms when each `unit` ("review" or "sentence") has its own mixture.

    Words outside the vocabulary are skipped, so only models with the same vocabulary can be compared.
    The harmonic mean is the SS-LDA paper's estimator, and is biased low.
    """
    if method not in METHODS:
        raise AspectraError(f"There is no perplexity method {method!r}. Choose from: {', '.join(METHODS)}.")
    words, edges = documents_of(shard, unit)
    if not len(words):
        raise AspectraError(
            "Perplexity is undefined: these reviews have none of the model's words. "
            "Check that they are in the model's language."
        )
    (estimate, n_samples), rng = METHODS[method], np.random.default_rng(seed)
    fixed = FixedTopics(topics.beta, topics.alpha.astype(np.float64))
    return math.exp(-estimate(fixed, edges, shard.terms[words], n_samples, rng) / len(words))
