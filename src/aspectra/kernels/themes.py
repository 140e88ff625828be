"""Turns runs of words into vectors, and gives each span the best theme that it qualifies for."""

import numpy as np

from aspectra.kernels import kernel
from aspectra.kernels.scan import CONJUNCTION

# A word's role. From VAGUE on it can be part of a cue. A VERDICT judges the WHOLE that is reviewed.
FUNCTION, NEGATOR, JUDGEMENT, VERDICT, WHOLE, VAGUE, SPECIFIC = range(7)


@kernel
def word_keys(rows: np.ndarray, roles: np.ndarray, gaps: np.ndarray, reach: int) -> np.ndarray:
    """2 · row for a content word, plus 1 if it is the first within `reach` words of a negator; else -1."""
    keys, left = np.empty(len(rows), np.int32), 0
    for word in range(len(rows)):
        left = 0 if gaps[word] >= CONJUNCTION else left - 1
        keys[word], role = -1, roles[rows[word]]
        if role == NEGATOR:
            left = reach + 1
        elif role != FUNCTION:
            keys[word] = 2 * rows[word] + (left > 0)
            left = 0
    return keys


@kernel(fastmath=True)
def summed(rows: np.ndarray, vectors: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """out[s] = Σ vectors[rows[w]] over the words first[s] : last[s]."""
    out = np.zeros((len(first), vectors.shape[1]), np.float32)
    for run in range(len(first)):
        for word in range(first[run], last[run]):
            row = rows[word]
            for axis in range(vectors.shape[1]):
                out[run, axis] += vectors[row, axis]
    return out


@kernel(fastmath=True, inline="always")
def _dot(left: np.ndarray, i: int, right: np.ndarray, j: int) -> np.float32:
    total = np.float32(0)
    for axis in range(left.shape[1]):
        total += left[i, axis] * right[j, axis]
    return total


@kernel(fastmath=True)
def blended(own: np.ndarray, around: np.ndarray, owners: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """out[s] = unit(unit(own[s]) + weights[r] · unit(around[r])), where r = owners[s]."""
    out = np.empty_like(own)
    for span in range(len(own)):
        review = owners[span]
        one = np.float32(1 / np.sqrt(_dot(own, span, own, span) + 1e-12))
        other = np.float32(weights[review] / np.sqrt(_dot(around, review, around, review) + 1e-12))
        for axis in range(own.shape[1]):
            out[span, axis] = one * own[span, axis] + other * around[review, axis]
        scale = np.float32(1 / np.sqrt(_dot(out, span, out, span) + 1e-12))
        for axis in range(own.shape[1]):
            out[span, axis] *= scale
    return out


@kernel(fastmath=True)
def products(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """points @ centres.T. BLAS would round a row differently according to its place in the batch."""
    out = np.empty((len(points), len(centres)), np.float32)
    for point in range(len(points)):
        for centre in range(len(centres)):
            out[point, centre] = _dot(points, point, centres, centre)
    return out


@kernel(fastmath=True)
def choose(
    keys: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    points: np.ndarray,
    groups: np.ndarray,
    index: tuple[np.ndarray, ...],
    centres: np.ndarray,
    allowed: np.ndarray,
    bars: np.ndarray,
) -> np.ndarray:
    """Each span's best pattern, or -1, among those with allowed[groups[span], pattern].

    A pattern's score is the cosine of span and centre, plus the bonus of the best cue that the span holds
    whole, and must reach bars[pattern]. Only patterns that share a key with the span are scored, and those
    that are listed under the last key. `index` is `Index` of models/themes/model.py.
    """
    key_start, key_patterns, key_bits, cue_start, cue_bits, cue_bonus = index
    chosen = np.empty(len(first), np.int32)
    held, touched = np.zeros(len(centres), np.int64), np.empty(len(centres), np.int64)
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
        chosen[span], best = -1, -1.0
        for place in range(n):
            pattern, bonus = touched[place], 0.0
            for cue in range(cue_start[pattern], cue_start[pattern + 1]):
                if held[pattern] & cue_bits[cue] == cue_bits[cue]:
                    bonus = max(bonus, cue_bonus[cue])
            held[pattern] = 0
            score = _dot(points, span, centres, pattern) + bonus
            if score >= bars[pattern] and score > best:
                chosen[span], best = pattern, score
    return chosen
