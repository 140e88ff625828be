"""The arrays of a collapsed Gibbs chain, and the changes that keep its counts in step with its tokens."""

from typing import NamedTuple

import numpy as np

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
    """What some tokens' new topics do to `Counts`. A cell is an index into the flattened `word_topic`.

    left, entered       uint32[...]  cells that lose one token, and cells that gain one
    topic, class_topic               to be added to the tables of the same names
    """

    left: np.ndarray
    entered: np.ndarray
    topic: np.ndarray
    class_topic: np.ndarray


@kernel
def find_moves(before: Tokens, after: Tokens, n_classes: int, width: int) -> Moves:
    """The moves that lead from one state of the same tokens to another. No token loses its topic."""
    terms, old_topics, new_topics = after.terms, before.topics, after.topics
    # About half of the tokens move, so a branch on that would be mispredicted: always write.
    moved, n_moved = np.empty(len(terms), np.uint32), np.uint64(0)
    for i in range(len(terms)):
        moved[n_moved] = i
        n_moved += np.uint64(old_topics[i] != new_topics[i])
    left, entered, n_left = np.empty(n_moved, np.uint32), np.empty(n_moved, np.uint32), np.uint64(0)
    topic = np.zeros(width, np.int64)
    for n in range(len(entered)):
        i = moved[n]
        old, new, row = old_topics[i], new_topics[i], terms[i] * width
        entered[n] = row + new
        topic[new] += 1
        if old != UNSET:
            left[n_left] = row + old
            n_left += np.uint64(1)
            topic[old] -= 1
    class_topic = np.zeros((n_classes, width), np.int64)
    for i in range(len(after.classes)):
        if old_topics[i] != UNSET and before.classes[i] != NO_CLASS:
            class_topic[before.classes[i], old_topics[i]] -= 1
        if new_topics[i] != UNSET and after.classes[i] != NO_CLASS:
            class_topic[after.classes[i], new_topics[i]] += 1
    return Moves(left[:n_left], entered, topic, class_topic)


def apply_moves(counts: Counts, moves: Moves, sign: int) -> None:
    """Add the moves to the counts, or with a `sign` of -1 take them back."""
    # Every other thread waits for these calls, and Numba reads plain tuples in half the time of named ones.
    _apply_moves(tuple(counts), tuple(moves), sign)


@kernel
def _apply_moves(tables: tuple, changes: tuple, sign: int) -> None:
    counts, moves = Counts(*tables), Moves(*changes)
    cells, left, entered = counts.word_topic.reshape(-1), moves.left, moves.entered
    # A token's two cells share a row, and often a cache line.
    for i in range(len(left)):
        cells[left[i]] -= sign
        cells[entered[i]] += sign
    for cell in entered[len(left) :]:
        cells[cell] += sign
    for k in range(len(moves.topic)):
        counts.topic[k] += sign * moves.topic[k]
        for c in range(len(moves.class_topic)):
            counts.class_topic[c, k] += sign * moves.class_topic[c, k]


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
