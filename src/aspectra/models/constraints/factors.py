"""What factors do to a model: exactly in the Gibbs samplers, and by projection in the segment model."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import xlogy

from aspectra.kernels.factors import FactorGraph, divide_topics, measure, redraw_held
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


def _graph_of(factors: Sequence[Factor]) -> FactorGraph:
    sizes = np.array([len(factor.terms) for factor in factors], np.int64)
    flat = np.array([term for factor in factors for term in factor.terms], np.int64)
    terms, members, degrees = np.unique(flat, return_inverse=True, return_counts=True)
    return FactorGraph(
        terms=terms,
        word_of=np.searchsorted(terms, np.arange(flat.max(initial=-1) + 1)),
        targets=np.array([factor.kind == CANNOT_LINK for factor in factors], np.float64),
        member_start=np.append(0, np.cumsum(sizes)),
        members=members,
        factor_start=np.append(0, np.cumsum(degrees)),
        factors=np.repeat(np.arange(len(factors)), sizes)[np.argsort(members, kind="stable")],
    )


def divergences(counts: np.ndarray, factors: Sequence[Factor]) -> list[float]:
    """Each factor's Jensen–Shannon divergence in bits, from word-topic counts [V, K].

    It is 0 when the words have one topic distribution, and log2(number of words) when they share no topic.
    """
    if not factors:
        return []
    graph = _graph_of(factors)
    _, values = measure(graph, counts[graph.terms].astype(np.float64))
    return np.maximum(values, 0.0).tolist()


class FactorPass:
    """Redraws the tokens of constrained words. The factors couple them, so they go in one fixed order.

    It keeps nothing between calls: the same tokens and counts always give the same result.
    """

    def __init__(self, factors: Sequence[Factor], n_terms: int, n_topics: int, sigma: float) -> None:
        self._graph = _graph_of(factors)
        self._sigma = sigma
        self._block = _BLOCK_CELLS // n_topics
        self.held = np.zeros(n_terms, bool)
        self.held[self._graph.terms] = True

    def sigma_at(self, sweep: int, burn_in: int) -> float:
        """σ falls geometrically through the burn-in: at full strength it would freeze the random start."""
        if sweep >= burn_in or self._sigma >= _FIRST_SIGMA:
            return self._sigma
        return _FIRST_SIGMA * (self._sigma / _FIRST_SIGMA) ** (sweep / burn_in)

    def resample(
        self, tokens: Tokens, counts: Counts, priors: Priors, uniforms: np.ndarray, sweep: int, burn_in: int
    ) -> None:
        """Change `tokens.topics` and `counts` in place. Token i uses `uniforms[i]`."""
        sigma = self.sigma_at(sweep, burn_in)
        for low in range(0, len(tokens.doc_held), self._block):
            high = low + self._block
            block = tokens._replace(
                doc_start=tokens.doc_start[low : high + 1], doc_held=tokens.doc_held[low:high]
            )
            redraw_held(self._graph, block, counts, priors, uniforms, sigma)


def constrain_counts(counts: np.ndarray, factors: Sequence[Factor], sigma: float) -> np.ndarray:
    """A copy of word-topic counts [V, K] whose constrained rows keep their totals but obey the factors.

    It approximates the mode of Π_v Π_k p(k | v)^n_vk × Π_f exp(−(D_f − l_f)² / 2σ²), each row counting
    as at most `_MAX_EVIDENCE` tokens. At σ = 0, must-linked words pool their counts and cannot-linked
    ones divide the topics. Each connected set of words takes the best point on the line to that table.
    """
    moved = counts.copy()
    if not factors:
        return moved
    graph = _graph_of(factors)
    rows = counts[graph.terms].astype(np.float64)
    totals = rows.sum(axis=1, keepdims=True)
    observed, obeying = _shares(rows), _obeying(graph, rows)
    evidence = observed * np.minimum(totals, _MAX_EVIDENCE)
    word_set = _components(graph, np.ones(len(factors), bool))
    factor_set = word_set[graph.members[graph.member_start[:-1]]]

    scores = []
    for step in _STEPS:
        shares = observed + step * (obeying - observed)
        misses = measure(graph, shares)[1] - graph.targets
        fit = np.bincount(word_set, xlogy(evidence, shares).sum(axis=1))
        scores.append(fit - np.bincount(factor_set, misses**2) / (2 * sigma**2))
    best = np.take(_STEPS, np.argmax(scores, axis=0))[word_set, None]
    moved[graph.terms] = totals * (observed + best * (obeying - observed))
    return moved


def _shares(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(rows.sum(axis=1, keepdims=True), np.finfo(float).tiny)


def _components(graph: FactorGraph, chosen: np.ndarray) -> np.ndarray:
    """For each word, the number of the set that the chosen factors join it to."""
    sizes = np.diff(graph.member_start)
    leaders = np.repeat(graph.members[graph.member_start[:-1]], sizes)
    kept = np.repeat(chosen, sizes)
    links = coo_array((np.ones(kept.sum()), (leaders[kept], graph.members[kept])), (len(graph.terms),) * 2)
    return connected_components(links, directed=False)[1].astype(np.int64)


def _obeying(graph: FactorGraph, rows: np.ndarray) -> np.ndarray:
    """Topic distributions close to the rows' that meet every constraint, if there are enough topics."""
    group = _components(graph, graph.targets == 0)
    pooled = np.zeros((group.max() + 1, rows.shape[1]))
    np.add.at(pooled, group, rows)
    pair_start = graph.member_start[:-1][graph.targets == 1]
    first, second = group[graph.members[pair_start]], group[graph.members[pair_start + 1]]
    ends = (np.append(first, second), np.append(second, first))
    rivals = coo_array((np.ones(2 * len(first)), ends), (len(pooled),) * 2).tocsr()
    shares = _shares(pooled)
    granted = divide_topics(
        rivals.indptr.astype(np.int64),
        rivals.indices.astype(np.int64),
        np.argsort(-pooled, axis=None, kind="stable"),
        np.argsort(-shares, axis=None, kind="stable"),
        shares,
    )
    kept = shares * granted
    # A group that lost every topic it had moves to the free one that it was granted.
    return _shares(np.where(kept.any(axis=1, keepdims=True), kept, granted))[group]
