"""What factors do to a model: exactly in the Gibbs samplers, and by projection in the segment model."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import entr, xlogy

from aspectra.kernels.factors import FactorGraph, divide_topics, redraw_held
from aspectra.kernels.gibbs_state import Counts, Priors, Tokens
from aspectra.models.base import Factor
from aspectra.models.constraints.words import CANNOT_LINK

_FIRST_SIGMA = 1.0
_BLOCK_CELLS = 1 << 22  # bounds the table of n_dk that the kernel builds

# How far the rows may move toward the nearest table that meets every constraint.
_STEPS = (0.0, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99, 0.997, 0.999, 0.9999)
# A row's tokens were drawn from the last sweep's table, so they are far from independent evidence.
# Without a cap, no factor could move a frequent word.
_MAX_EVIDENCE = 10.0


class _Links:
    """F factors over the W words with these `terms`. Row f of `averages` takes the mean of f's words."""

    def __init__(self, factors: Sequence[Factor]) -> None:
        sizes = np.array([len(factor.terms) for factor in factors])
        self.terms, members = np.unique([term for f in factors for term in f.terms], return_inverse=True)
        self.averages = sparse.csr_array((np.repeat(1 / sizes, sizes), members, np.append(0, sizes.cumsum())))
        self.apart = np.array([factor.kind == CANNOT_LINK for factor in factors])

    def divergences(self, p: np.ndarray) -> np.ndarray:
        """D_f = H(mean) − mean of H, in bits, from the words' topic distributions [W, K]."""
        return (entr(self.averages @ p).sum(axis=1) - self.averages @ entr(p).sum(axis=1)) / np.log(2)

    def sets(self, chosen: np.ndarray | slice) -> np.ndarray:
        """For each word, the number of the set that the chosen factors join it to."""
        from scipy.sparse.csgraph import connected_components  # It loads slowly, and few fits need it.

        rows = self.averages[chosen]
        leaders = np.repeat(rows.indices[rows.indptr[:-1]], np.diff(rows.indptr))
        links = sparse.coo_array((rows.data, (leaders, rows.indices)), (len(self.terms),) * 2)
        return connected_components(links, directed=False)[1]


def _shares(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(rows.sum(axis=1, keepdims=True), np.finfo(float).tiny)


def divergences(counts: np.ndarray, factors: Sequence[Factor]) -> list[float]:
    """Each factor's Jensen–Shannon divergence in bits, from word-topic counts [V, K].

    It is 0 when the words have one topic distribution, and log2(number of words) when they share no topic.
    """
    if not factors:
        return []
    links = _Links(factors)
    highest = np.log2([len(factor.terms) for factor in factors])
    return links.divergences(_shares(counts[links.terms].astype(np.float64))).clip(0, highest).tolist()


class FactorPass:
    """Redraws the tokens of constrained words. The factors couple them, so they go in one fixed order.

    It keeps nothing between calls: the same tokens and counts always give the same result.
    """

    def __init__(self, factors: Sequence[Factor], sigma: float) -> None:
        self._links, self._sigma = _Links(factors), sigma
        terms, by_word = self._links.terms, self._links.averages.tocsc()
        word_of = np.searchsorted(terms, np.arange(terms[-1] + 1))
        self._index = terms, word_of, by_word.indptr.astype(np.int64), by_word.indices.astype(np.int64)

    def sigma_at(self, sweep: int, burn_in: int) -> float:
        """σ falls geometrically through the burn-in: at full strength it would freeze the random start."""
        if sweep >= burn_in or self._sigma >= _FIRST_SIGMA:
            return self._sigma
        return _FIRST_SIGMA * (self._sigma / _FIRST_SIGMA) ** (sweep / burn_in)

    def resample(
        self, tokens: Tokens, counts: Counts, priors: Priors, uniforms: np.ndarray, sigma: float
    ) -> None:
        """Change `tokens.topics` and `counts` in place. Token i uses `uniforms[i]`."""
        links, n_topics = self._links, len(priors.alpha)
        p = _shares(counts.word_topic[links.terms, :n_topics].astype(np.float64))
        shares, misses = 1 / np.diff(links.averages.indptr), links.divergences(p) - links.apart
        graph = FactorGraph(*self._index, p, shares, links.averages @ p, misses)
        size = _BLOCK_CELLS // n_topics
        for low in range(0, len(tokens.doc_held), size):
            starts, held = tokens.doc_start[low : low + size + 1], tokens.doc_held[low : low + size]
            block = tokens._replace(doc_start=starts, doc_held=held)
            redraw_held(graph, block, counts, priors, uniforms, sigma)


def constrain_counts(counts: np.ndarray, factors: Sequence[Factor], sigma: float) -> np.ndarray:
    """A copy of word-topic counts [V, K] whose constrained rows keep their totals but obey the factors.

    It approximates the mode of Π_v Π_k p(k | v)^n_vk × Π_f exp(−(D_f − l_f)² / 2σ²), each row counting
    as at most `_MAX_EVIDENCE` tokens. At σ = 0, must-linked words pool their counts and cannot-linked
    ones divide the topics. Each connected set of words takes the best point on the line to that table.
    """
    moved = counts.copy()
    if not factors:
        return moved
    links = _Links(factors)
    rows = counts[links.terms].astype(np.float64)
    totals, observed, obeying = rows.sum(axis=1, keepdims=True), _shares(rows), _obeying(links, rows)
    evidence, word_set = observed * np.minimum(totals, _MAX_EVIDENCE), links.sets(slice(None))
    factor_set = word_set[links.averages.indices[links.averages.indptr[:-1]]]

    def score(step: float) -> np.ndarray:
        p = observed + step * (obeying - observed)
        cost = np.bincount(factor_set, (links.divergences(p) - links.apart) ** 2) / (2 * sigma**2)
        return np.bincount(word_set, xlogy(evidence, p).sum(axis=1)) - cost

    best = np.take(_STEPS, np.argmax(list(map(score, _STEPS)), axis=0))[word_set, None]
    moved[links.terms] = totals * (observed + best * (obeying - observed))
    return moved


def _obeying(links: _Links, rows: np.ndarray) -> np.ndarray:
    """Topic distributions close to the rows' that meet every constraint, if there are enough topics."""
    group = links.sets(~links.apart)
    pooled = np.zeros((group.max() + 1, rows.shape[1]))
    np.add.at(pooled, group, rows)
    pairs, shares = group[links.averages[links.apart].indices].reshape(-1, 2), _shares(pooled)
    ends = pairs.ravel(), pairs[:, ::-1].ravel()
    rivals = sparse.csr_array((np.ones(pairs.size), ends), (len(pooled),) * 2)
    rankings = (np.argsort(-table, axis=None, kind="stable") for table in (pooled, shares))
    granted = divide_topics(
        rivals.indptr.astype(np.int64), rivals.indices.astype(np.int64), *rankings, shares
    )
    kept = shares * granted
    # A group that lost every topic it had moves to the free one that it was granted.
    return _shares(np.where(kept.any(axis=1, keepdims=True), kept, granted))[group]
