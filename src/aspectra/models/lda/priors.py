"""The probability of a chain's counts, and the priors that make it highest."""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from aspectra.kernels.gibbs_state import Tokens, tally_documents

_STEPS = 5
_SMALLEST, _LARGEST = 1e-4, 100.0


class Histogram(NamedTuple):
    """Draws from Dirichlet-multinomials, summed up: `times[i]` of their cells hold `counts[i]` tokens.

    `groups[i]` is the prior that those cells have; the group after the last stands for whole draws.
    A negative `times` takes out what pseudo-counts alone would contribute.
    """

    groups: np.ndarray
    counts: np.ndarray
    times: np.ndarray


def tally_tokens(tokens: Tokens, n_topics: int) -> Histogram:
    """Of documents, each of which is one draw with a prior for each topic."""
    table = tally_documents(tokens, n_topics)
    groups, counts = np.nonzero(table)
    return Histogram(groups, counts, table[groups, counts])


def merge(tallies: list[Histogram]) -> Histogram:
    """Their sum, in an order that doesn't depend on how the documents were split up."""
    groups, counts, times = map(np.concatenate, zip(*tallies, strict=True))
    keys, places = np.unique(groups << 40 | counts, return_inverse=True)
    return Histogram(keys >> 40, keys & (2**40 - 1), np.bincount(places, times).astype(np.int64))


def tally_columns(table: np.ndarray, sign: int = 1) -> Histogram:
    """Of a table in which each column is one draw, under a symmetric prior."""
    counts, times = np.unique(table[table > 0], return_counts=True)
    totals = table.sum(axis=0, dtype=np.int64)
    groups = np.repeat([0, 1], [len(counts), len(totals)])
    return Histogram(groups, np.append(counts, totals), sign * np.append(times, np.ones_like(totals)))


def log_probability(tally: Histogram, prior: np.ndarray, size: int = 1) -> float:
    """`size` is the number of cells in a draw that share each entry of `prior`."""
    priors = np.append(prior, size * prior.sum())[tally.groups]
    signs = np.where(tally.groups < len(prior), 1, -1)
    return float((signs * tally.times * (gammaln(tally.counts + priors) - gammaln(priors))).sum())


def refit(tally: Histogram, prior: np.ndarray, size: int = 1) -> np.ndarray:
    """A prior under which the tally is more probable: a few steps of Minka's fixed-point iteration."""
    for _ in range(_STEPS):
        priors = np.append(prior, size * prior.sum())[tally.groups]
        slopes = tally.times * (digamma(tally.counts + priors) - digamma(priors))
        sums = np.bincount(tally.groups, slopes, len(prior) + 1)
        prior = np.clip(prior * sums[:-1] / (size * sums[-1]), _SMALLEST, _LARGEST)
    return prior
