"""The arrays of a collapsed Gibbs chain, and the changes that keep its counts in step with its tokens."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from aspectra.kernels import kernel

UNSET = 0xFFFF
"""The topic of a token that the chain has not reached yet. No count includes it."""

NO_CLASS = -1


class Tokens(NamedTuple):
    """T tokens in D documents. A document is what shares a topic mixture.

    terms      int32[T]
    topics     uint16[T]
    classes    int16[T]      each token's class or NO_CLASS; empty where no token has one
    doc_start  int64[D + 1]  document d is the tokens doc_start[d] : doc_start[d + 1], at least one
    doc_held   int64[D]      from here to its end, its tokens are left to the constraints' pass
    """

    terms: np.ndarray
    topics: np.ndarray
    classes: np.ndarray
    doc_start: np.ndarray
    doc_held: np.ndarray


class Counts(NamedTuple):
    """Tokens in each topic. Rows are padded with zeros from K to W, a whole number of vectors.

    word_topic   int32[V, W]  n_kw, pseudo-counts included
    topic        int64[W]     n_k
    class_topic  int64[C, W]  m_kc
    """

    word_topic: np.ndarray
    topic: np.ndarray
    class_topic: np.ndarray


class Priors(NamedTuple):
    """The Dirichlet priors of θ (float64[K]), β and γ."""

    alpha: np.ndarray
    eta: float
    phi: float


class Moves(NamedTuple):
    """What some tokens' new topics add to `Counts`. `steps` go to `cells` of the flattened `word_topic`."""

    cells: np.ndarray
    steps: np.ndarray
    topic: np.ndarray
    class_topic: np.ndarray


@register_jitable
def documents(tokens: Tokens, low: int, high: int) -> Tokens:
    """Documents `low` to `high`, whose topics and classes are views. Kernels can call it too."""
    terms, topics, classes, doc_start, doc_held = tokens
    start, stop = doc_start[low], doc_start[high]
    edges = doc_start[low : high + 1] - start, doc_held[low:high] - start
    return Tokens(terms[start:stop], topics[start:stop], classes[start:stop], *edges)


@register_jitable
def snapshot(tokens: Tokens) -> Tokens:
    terms, topics, classes, doc_start, doc_held = tokens
    return Tokens(terms, topics.copy(), classes.copy(), doc_start, doc_held)


@kernel
def find_moves(before: Tokens, after: Tokens, n_classes: int, width: int) -> Moves:
    """The moves that lead from one state of the same tokens to another. No token loses its topic."""
    terms, old_topics, new_topics = after.terms, before.topics, after.topics
    # About half of the tokens move, so a branch on that would be mispredicted: always write.
    moved, n_moved = np.empty(len(terms), np.uint32), np.uint64(0)
    for i in range(len(terms)):
        moved[n_moved] = i
        n_moved += np.uint64(old_topics[i] != new_topics[i])
    cells, steps = np.empty((np.int64(n_moved), 2), np.uint32), np.empty((np.int64(n_moved), 2), np.int8)
    topic, class_topic = np.zeros(width, np.int64), np.zeros((n_classes, width), np.int64)
    for n in range(len(cells)):
        i = moved[n]
        new, placed = new_topics[i], old_topics[i] != UNSET
        old = old_topics[i] if placed else new
        cells[n, 0], steps[n, 0] = terms[i] * width + old, -1 * placed
        cells[n, 1], steps[n, 1] = terms[i] * width + new, 1
        topic[old] -= placed
        topic[new] += 1
    for i in range(len(after.classes)):
        if old_topics[i] != UNSET and before.classes[i] != NO_CLASS:
            class_topic[before.classes[i], old_topics[i]] -= 1
        if new_topics[i] != UNSET and after.classes[i] != NO_CLASS:
            class_topic[after.classes[i], new_topics[i]] += 1
    return Moves(cells.reshape(-1), steps.reshape(-1), topic, class_topic)


@kernel
def apply_moves(tables: tuple, changes: tuple, sign: int) -> None:
    """Add `Moves` to `Counts`, or with a `sign` of -1 take them back.

    Every other thread waits for these calls, and Numba reads plain tuples in half the time of named ones.
    """
    (word_topic, topic, class_topic), moves = tables, Moves(*changes)
    table = word_topic.reshape(-1)
    for n in range(len(moves.cells)):
        table[moves.cells[n]] += sign * moves.steps[n]
    for k in range(len(topic)):
        topic[k] += sign * moves.topic[k]
        for c in range(len(class_topic)):
            class_topic[c, k] += sign * moves.class_topic[c, k]


@kernel
def tally_documents(tokens: Tokens, n_topics: int) -> np.ndarray:
    """int64[K + 1, longest + 1]: how many documents have n tokens in topic k; in the last row, in all."""
    topics, doc_start = tokens.topics, tokens.doc_start
    longest = 0
    for d in range(len(doc_start) - 1):
        longest = max(longest, doc_start[d + 1] - doc_start[d])
    tally = np.zeros((n_topics + 1, longest + 1), np.int64)
    in_doc = np.zeros(n_topics, np.int64)
    for d in range(len(doc_start) - 1):
        tally[n_topics, doc_start[d + 1] - doc_start[d]] += 1
        for i in range(doc_start[d], doc_start[d + 1]):
            in_doc[topics[i]] += 1
        for i in range(doc_start[d], doc_start[d + 1]):
            tally[topics[i], in_doc[topics[i]]] += in_doc[topics[i]] > 0
            in_doc[topics[i]] = 0
    return tally
