"""Finds where a segment may be cut, lists each piece's features, and spreads scores over its neighbours."""

import numpy as np

from aspectra.kernels import kernel
from aspectra.kernels.scan import CONJUNCTION, JOINED


def piece_edges(
    forms: np.ndarray, terms: np.ndarray, gaps: np.ndarray, short_clause: int, stride: int, longest: int
) -> np.ndarray:
    """The words that begin a piece, and then the number of words.

    A piece begins at punctuation and at a conjunction. A clause of more than `short_clause` words may also
    be cut at a plain space before a term, at most every `stride` words. So may a note with no function
    word, such as "great food terrible service", at every second word. An unknown word is no function word.
    No piece has more than `longest` terms, which keeps products of probabilities in range.
    """
    edges = np.empty(len(terms) + 1, np.int64)
    return edges[: _piece_edges(forms, terms, gaps, (short_clause, stride, longest), edges)].copy()


@kernel(allocates=False)
def _piece_edges(
    forms: np.ndarray, terms: np.ndarray, gaps: np.ndarray, sizes: tuple[int, int, int], edges: np.ndarray
) -> int:
    short_clause, stride, longest = sizes
    n = start = 0
    while start < len(terms):
        end, is_note = start + 1, (terms[start] >= 0) | (forms[start] < 0)
        while end < len(terms) and gaps[end] < CONJUNCTION:
            is_note &= (terms[end] >= 0) | (forms[end] < 0) | (gaps[end] == JOINED)
            end += 1
        edges[n], held = start, 0
        step = stride if end - start > short_clause else 2 if is_note else end
        for word in range(start + 1, end):
            if terms[word] < 0 and (not is_note or end - start > short_clause or gaps[word] == JOINED):
                continue
            held += 1
            roomy = word - edges[n] >= step and end - word >= step
            if held == longest or (roomy and gaps[word] != JOINED):
                n += 1
                edges[n], held = word, 0
        n += 1
        start = end
    edges[n] = len(terms)
    return n + 1


def listed_features(
    forms: np.ndarray, terms: np.ndarray, of_form: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each word's feature and that of any phrase which it begins, in one list, and where each run's begin."""
    columns, rows = np.empty(2 * len(forms) + 1, np.int32), np.zeros(len(edges), np.int32)
    _listed_features(forms, terms, of_form, edges, columns, rows)
    return columns[: rows[-1]], rows


@kernel(allocates=False)
def _listed_features(
    forms: np.ndarray,
    terms: np.ndarray,
    of_form: np.ndarray,
    edges: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
) -> None:
    count = 0
    for run in range(len(edges) - 1):
        for word in range(edges[run], edges[run + 1]):
            own = columns[count] = of_form[forms[word]]
            count += own >= 0
            term = columns[count] = terms[word]
            count += (term >= 0) & (term != own)
        rows[run + 1] = count


def spread(values: np.ndarray, links: np.ndarray) -> np.ndarray:
    """out[p] = Σ over q of values[q] · (the product of the links between p and q).

    links[p] joins row p to row p - 1. The map is linear and symmetric, so it is its own transpose.
    """
    out = values.copy()
    _spread(values, links, out, np.zeros(values.shape[1], values.dtype))
    return out


@kernel(allocates=False)
def _spread(values: np.ndarray, links: np.ndarray, out: np.ndarray, later: np.ndarray) -> None:
    for p in range(1, len(values)):
        for c in range(values.shape[1]):
            out[p, c] += links[p] * out[p - 1, c]
    for p in range(len(values) - 2, -1, -1):
        for c in range(values.shape[1]):
            later[c] = links[p + 1] * (later[c] + values[p + 1, c])
            out[p, c] += later[c]


def leads(scores: np.ndarray) -> np.ndarray:
    """How far each row's highest score is above its second; infinite if there is no second."""
    best, second = np.full((2, len(scores)), -np.inf, scores.dtype)
    for column in np.ascontiguousarray(scores.T):
        np.maximum(second, np.minimum(best, column), out=second)
        np.maximum(best, column, out=best)
    return best - second
