"""Turns runs of words into vectors, and gives each span the best theme that it qualifies for."""

from typing import NamedTuple

import numpy as np

from aspectra.kernels import kernel
from aspectra.kernels.scan import CONJUNCTION

# A word's role. From VAGUE on it can be part of a cue. A VERDICT judges the WHOLE that is reviewed.
FUNCTION, NEGATOR, JUDGEMENT, VERDICT, WHOLE, VAGUE, SPECIFIC = range(7)


def word_keys(rows: np.ndarray, roles: np.ndarray, gaps: np.ndarray, reach: int) -> np.ndarray:
    """2 · row for a content word, plus 1 if it is the first within `reach` words of a negator; else -1."""
    keys = np.empty(len(rows), np.int32)
    _word_keys(rows, roles, gaps, reach, keys)
    return keys


@kernel(allocates=False)
def _word_keys(rows: np.ndarray, roles: np.ndarray, gaps: np.ndarray, reach: int, keys: np.ndarray) -> None:
    left = 0
    for word in range(len(rows)):
        left = 0 if gaps[word] >= CONJUNCTION else left - 1
        keys[word], role = -1, roles[rows[word]]
        if role == NEGATOR:
            left = reach + 1
        elif role != FUNCTION:
            keys[word] = 2 * rows[word] + (left > 0)
            left = 0


def summed(rows: np.ndarray, vectors: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """out[s] = Σ vectors[rows[w]] over the words first[s] : last[s]."""
    out = np.zeros((len(first), vectors.shape[1]), np.float32)
    _summed(rows, vectors, first.astype(np.int64), last.astype(np.int64), out)
    return out


@kernel(allocates=False, fastmath=True)
def _summed(
    rows: np.ndarray, vectors: np.ndarray, first: np.ndarray, last: np.ndarray, out: np.ndarray
) -> None:
    for run in range(len(first)):
        for word in range(first[run], last[run]):
            row = rows[word]
            for axis in range(vectors.shape[1]):
                out[run, axis] += vectors[row, axis]


@kernel(allocates=False, fastmath=True)
def _dot(left: np.ndarray, i: int, right: np.ndarray, j: int) -> np.float32:
    total = np.float32(0)
    for axis in range(left.shape[1]):
        total += left[i, axis] * right[j, axis]
    return total


def blended(own: np.ndarray, around: np.ndarray, owners: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """out[s] = unit(unit(own[s]) + weights[r] · unit(around[r])), where r = owners[s]."""
    out = np.empty_like(own)
    _blended(own, around, owners.astype(np.int64), weights, out)
    return out


@kernel(allocates=False, fastmath=True)
def _blended(
    own: np.ndarray, around: np.ndarray, owners: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    for span in range(len(own)):
        review = owners[span]
        one = np.float32(1 / np.sqrt(_dot(own, span, own, span) + 1e-12))
        other = np.float32(weights[review] / np.sqrt(_dot(around, review, around, review) + 1e-12))
        for axis in range(own.shape[1]):
            out[span, axis] = one * own[span, axis] + other * around[review, axis]
        scale = np.float32(1 / np.sqrt(_dot(out, span, out, span) + 1e-12))
        for axis in range(own.shape[1]):
            out[span, axis] *= scale


def products(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """points @ centres.T. BLAS would round a row differently according to its place in the batch."""
    out = np.empty((len(points), len(centres)), np.float32)
    _products(points, centres, out)
    return out


@kernel(allocates=False, fastmath=True)
def _products(points: np.ndarray, centres: np.ndarray, out: np.ndarray) -> None:
    for point in range(len(points)):
        for centre in range(len(centres)):
            out[point, centre] = _dot(points, point, centres, centre)


class Index(NamedTuple):
    """P patterns: those of each key, and the cues of each. A pattern gives each of its keys a bit.

    The patterns of the last key are compared with every span.
    """

    key_start: np.ndarray
    key_patterns: np.ndarray
    key_bits: np.ndarray
    cue_start: np.ndarray
    cue_bits: np.ndarray
    cue_bonus: np.ndarray
    centres: np.ndarray
    bars: np.ndarray
    cue_preference: float


class Spans(NamedTuple):
    """S spans: the words first : last, which have `keys`."""

    keys: np.ndarray
    first: np.ndarray
    last: np.ndarray
    points: np.ndarray
    groups: np.ndarray
    slack: np.ndarray


def choose(spans: Spans, index: Index, allowed: np.ndarray) -> np.ndarray:
    """Each span's pattern, or -1, among those that share a key with it and have allowed[group, pattern].

    With b the bonus of the best cue that the span holds whole, a pattern qualifies if
    cosine + max(b, slack) ≥ bar. The one with the most cosine + cue_preference · b - bar wins.
    """
    chosen, (held, touched) = np.empty(len(spans.first), np.int32), np.zeros((2, len(index.bars)), np.int64)
    _choose(spans, index, allowed, held, touched, chosen)
    return chosen


@kernel(allocates=False, fastmath=True)
def _choose(
    spans: Spans, index: Index, allowed: np.ndarray, held: np.ndarray, touched: np.ndarray, chosen: np.ndarray
) -> None:
    keys, first, last, points, groups, slack = spans
    key_start, key_patterns, key_bits, cue_start, cue_bits, cue_bonus, centres, bars, preference = index
    for span in range(len(first)):
        n = 0
        for word in range(first[span], last[span] + 1):
            key = keys[word] if word < last[span] else len(key_start) - 2
            if key < 0:
                continue
            for entry in range(key_start[key], key_start[key + 1]):
                pattern = key_patterns[entry]
                if allowed[groups[span], pattern]:
                    if held[pattern] == 0:
                        touched[n] = pattern
                        n += 1
                    held[pattern] |= key_bits[entry]
        chosen[span], best = -1, -1e9
        for place in range(n):
            pattern, bonus = touched[place], 0.0
            for cue in range(cue_start[pattern], cue_start[pattern + 1]):
                if held[pattern] & cue_bits[cue] == cue_bits[cue] and cue_bonus[cue] > bonus:
                    bonus = cue_bonus[cue]
            held[pattern] = 0
            margin = _dot(points, span, centres, pattern) - bars[pattern]
            if (margin + bonus >= 0 or margin + slack[span] >= 0) and margin + preference * bonus > best:
                chosen[span], best = pattern, margin + preference * bonus
