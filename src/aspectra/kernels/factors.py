"""Jensen–Shannon factors over words' topic distributions p(k | v) = n_vk / n_v."""

import math
from typing import NamedTuple

import numpy as np

from aspectra.kernels import inner, kernel
from aspectra.kernels.gibbs_state import NO_CLASS, Counts, Priors, Tokens

# A topic whose factors cost this many nats more than the best one's has no chance in a float64 sum.
_HOPELESS = 60.0
# Running sums leave less than this where the true value is 0.
_DUST = 1e-14


class FactorGraph(NamedTuple):
    """F factors over W words, as the words' topics now stand. Words are numbered by their place in `terms`.

    terms         int64[W]       each word's term, ascending
    word_of       int64[V]       the reverse: the word at each constrained term's index
    factor_start  int64[W + 1]   word v is in the factors factors[factor_start[v] : factor_start[v + 1]]
    p             float64[W, K]  each word's topic distribution
    shares        float64[F]     1 / the number of words in each factor
    means         float64[F, K]  each factor's mean distribution
    misses        float64[F]     D_f − l_f, where D_f = H(mean) − mean of H
    """

    terms: np.ndarray
    word_of: np.ndarray
    factor_start: np.ndarray
    factors: np.ndarray
    p: np.ndarray
    shares: np.ndarray
    means: np.ndarray
    misses: np.ndarray


class _Word(NamedTuple):
    """The word whose tokens are being drawn, and the J `factors` that hold it. `step` is 1 / n_v.

    While the other words stand still, D_f is a sum of one term for each topic, so moving a token changes two
    columns of `gains`, float64[J, K]: what one more token in topic k adds to D_f.
    """

    p: np.ndarray
    step: float
    factors: np.ndarray
    gains: np.ndarray
    shares: np.ndarray
    means: np.ndarray
    misses: np.ndarray


@inner
def _bits(p: float) -> float:
    """One term of an entropy."""
    return -p * math.log2(p) if p > _DUST else 0.0


@kernel
def _held_by_word(
    tokens: Tokens, word_of: np.ndarray, n_words: int, n_topics: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The held tokens by word: where each word starts, their positions, their rows of n_dk, and n_dk."""
    terms, topics, _, doc_start, doc_held = tokens
    docs = np.flatnonzero(doc_held < doc_start[1:])
    doc_topic, start = np.zeros((len(docs), n_topics), np.int32), np.zeros(n_words + 1, np.int64)
    for row, d in enumerate(docs):
        for i in range(doc_start[d], doc_start[d + 1]):
            doc_topic[row, topics[i]] += 1
        for i in range(doc_held[d], doc_start[d + 1]):
            start[word_of[terms[i]] + 1] += 1
    start = np.cumsum(start)
    positions, rows, free = np.empty(start[-1], np.int64), np.empty(start[-1], np.int64), start.copy()
    for row, d in enumerate(docs):
        for i in range(doc_held[d], doc_start[d + 1]):
            v = word_of[terms[i]]
            positions[free[v]], rows[free[v]] = i, row
            free[v] += 1
    return start, positions, rows, doc_topic


@inner
def _changes(word: _Word, k: int, step: float, out: np.ndarray) -> None:
    """What adding `step` to p(k | v) does to each D_f."""
    own = _bits(word.p[k] + step) - _bits(word.p[k])
    for j, f in enumerate(word.factors):
        mean, share = word.means[f, k], word.shares[f]
        out[j] = _bits(mean + share * step) - _bits(mean) - share * own


@inner
def _find_gains(word: _Word) -> None:
    """The same as `_changes` for every topic, without its logarithms where the word has no token."""
    lone = _bits(word.step)
    for j, f in enumerate(word.factors):
        part, share = word.shares[f] * word.step, word.shares[f]
        empty = _bits(part)
        for k in range(len(word.p)):
            mean = word.means[f, k]
            word.gains[j, k] = (_bits(mean + part) - _bits(mean) if mean > _DUST else empty) - share * lone
    for k in range(len(word.p)):
        if word.p[k]:
            _changes(word, k, word.step, word.gains[:, k])


@inner
def _weigh(word: _Word, old: int, precision: float, losses: np.ndarray, out: np.ndarray) -> None:
    """For each topic that a token now in `old` may take, the product of the factors, over the largest."""
    _changes(word, old, -word.step, losses)
    out[:] = staying = 0.0
    for j, f in enumerate(word.factors):
        staying += word.misses[f] ** 2
        without = word.misses[f] + losses[j]
        for k in range(len(out)):
            out[k] += (without + word.gains[j, k]) ** 2
    out[old] = least = staying
    for k in range(len(out)):
        least = min(least, out[k])
    for k in range(len(out)):
        cost = precision * (out[k] - least)
        out[k] = math.exp(-cost) if cost < _HOPELESS else 0.0


@inner
def _move(word: _Word, old: int, new: int, losses: np.ndarray) -> None:
    """`losses` is what `_weigh` found for `old`."""
    word.p[old] -= word.step
    word.p[new] += word.step
    for j, f in enumerate(word.factors):
        word.misses[f] += losses[j] + word.gains[j, new]
        word.means[f, old] -= word.shares[f] * word.step
        word.means[f, new] += word.shares[f] * word.step
        word.gains[j, old] = -losses[j]
    _changes(word, new, word.step, word.gains[:, new])


@kernel(error_model="numpy")
def redraw_held(
    graph: FactorGraph, tokens: Tokens, counts: Counts, priors: Priors, uniforms: np.ndarray, sigma: float
) -> None:
    """Redraw the held tokens word by word, keeping `counts` and `graph` current. Leaving the token out:

        p(z = k) ∝ (n_dk + α_k) · (n_kw + η)/(n_k + Vη) · (m_kc + φ)/(m_k + Cφ) · Π_f exp(−(D_f − l_f)² / 2σ²)

    where D_f has the token in topic k, and only a token with a class has the third term.
    """
    alpha, eta, phi = priors
    topics, classes = tokens.topics, tokens.classes
    word_topic, totals, class_topic = counts
    n_topics, eta_sum, phi_sum = len(alpha), len(word_topic) * eta, len(class_topic) * phi
    start, positions, doc_rows, doc_topic = _held_by_word(tokens, graph.word_of, len(graph.terms), n_topics)
    classed, most = class_topic.sum(axis=0), np.diff(graph.factor_start).max()
    gains, losses = np.empty((most, n_topics)), np.empty((n_topics, most))
    # Most tokens stay, so the factors' weights for a token from each topic are kept until one moves.
    factor_weights, weighed_at, version = np.empty((n_topics, n_topics)), np.full(n_topics, -1), 0
    scale, running = 1 / (totals[:n_topics] + eta_sum), np.empty(n_topics)

    for v, term in enumerate(graph.terms):
        if start[v] == start[v + 1]:
            continue
        own = graph.factors[graph.factor_start[v] : graph.factor_start[v + 1]]
        step = 1 / word_topic[term].sum()
        word = _Word(graph.p[v], step, own, gains, graph.shares, graph.means, graph.misses)
        _find_gains(word)
        version += 1
        for at in range(start[v], start[v + 1]):
            i, d = positions[at], doc_rows[at]
            old, c = int(np.int64(topics[i])), classes[i] if len(classes) else NO_CLASS
            if weighed_at[old] != version:
                _weigh(word, old, 0.5 / sigma**2, losses[old], factor_weights[old])
                weighed_at[old] = version
            total, kept_scale = 0.0, scale[old]
            scale[old] = 1 / (totals[old] - 1 + eta_sum)
            for k in range(n_topics):
                mine = k == old
                weight = (doc_topic[d, k] - mine + alpha[k]) * (word_topic[term, k] - mine + eta) * scale[k]
                if c != NO_CLASS:
                    weight *= (class_topic[c, k] - mine + phi) / (classed[k] - mine + phi_sum)
                total += weight * factor_weights[old, k]
                running[k] = total
            new = 0
            for k in range(n_topics - 1):
                new += running[k] <= uniforms[i] * total
            if new == old:
                scale[old] = kept_scale
                continue

            for k, sign in ((old, -1), (new, 1)):
                doc_topic[d, k] += sign
                word_topic[term, k] += sign
                totals[k] += sign
                if c != NO_CLASS:
                    class_topic[c, k] += sign
                    classed[k] += sign
            topics[i], scale[new] = new, 1 / (totals[new] + eta_sum)
            _move(word, old, new, losses[old])
            version += 1


@kernel
def divide_topics(
    rival_start: np.ndarray,
    rivals: np.ndarray,
    by_count: np.ndarray,
    by_share: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    """bool[G, K]: the topics that each group of words keeps, so that no two rivals keep the same one.

    `by_count` and `by_share` rank the flattened cells of `shares`. Each group first gets its best free
    topic, the largest counts choosing first. Any other topic goes to whoever has the larger share in it.
    """
    n_groups, n_topics = shares.shape
    granted, barred = np.zeros(shares.shape, np.bool_), np.zeros(shares.shape, np.bool_)
    placed = np.zeros(n_groups, np.bool_)
    for first_round, ranking in ((True, by_count), (False, by_share)):
        for cell in ranking:
            g, k = divmod(cell, n_topics)
            if not barred[g, k] and (not placed[g] if first_round else shares[g, k] > 0):
                granted[g, k] = placed[g] = True
                for rival in rivals[rival_start[g] : rival_start[g + 1]]:
                    barred[rival, k] = True
    for g in range(n_groups):
        if not placed[g]:  # its rivals hold every topic
            granted[g, shares[g].argmax()] = True
    return granted
