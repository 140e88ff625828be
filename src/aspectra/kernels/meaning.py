"""Turns runs of words into points, and finds each point's nearest centre.

None of this uses BLAS, which would round a row differently according to its place in the batch.
"""

from typing import NamedTuple

import numpy as np

from aspectra.kernels import inner, kernel
from aspectra.kernels.lanes import WIDE, load_wide, store, total, wide_zeros
from aspectra.kernels.scan import REVIEW, SENTENCE

_OWN, _SENTENCE, _REVIEW, _CENTRE = range(4)
_loops = kernel(allocates=False, error_model="numpy")


class Table(NamedTuple):
    """Word w has the vector known[rows[w]] or, where rows[w] is negative, unknown[-1 - rows[w]].

    The vectors are `widened`, and `gaps` has the gap before each word.
    """

    rows: np.ndarray
    gaps: np.ndarray
    known: np.ndarray
    unknown: np.ndarray


def unit(rows: np.ndarray) -> np.ndarray:
    """Each row at length 1. A row of zeros stays as it is."""
    return rows / np.sqrt(np.einsum("...d,...d->...", rows, rows))[..., None].clip(1e-9)


def widened(rows: np.ndarray) -> np.ndarray:
    """In float32, with columns of zeros up to a multiple of WIDE."""
    spare = -rows.shape[1] % WIDE
    return np.ascontiguousarray(np.pad(rows, ((0, 0), (0, spare))) if spare else rows, np.float32)


def points(
    table: Table, runs: tuple[np.ndarray, ...], centre: np.ndarray, context: tuple[float, float, float]
) -> np.ndarray:
    """unit(unit(own + a · sentence + min(b / n, c) · review) − centre), for each run of words (first, last).

    `context` is (a, b, c). Own, sentence and review are the unit sums of their words, and the review has n.
    A point with no known word is 0.
    """
    first, last = (np.ascontiguousarray(edges, np.int64) for edges in runs)
    out, room = np.empty((len(first), table.known.shape[1]), np.float32), widened(np.tile(centre, (4, 1)))
    _points(table, first, last, np.array(context, np.float32), room, out)
    return np.ascontiguousarray(out[:, : len(centre)])


@inner
def _dot(left: np.ndarray, i: int, right: np.ndarray, j: int) -> np.float32:
    lanes = wide_zeros()
    for k in range(0, left.shape[1], WIDE):
        lanes = lanes + load_wide(left, i, k) * load_wide(right, j, k)
    return total(lanes)


@inner
def _to_unit(square: np.float32) -> np.float32:
    """The factor that takes a vector with this squared length to length 1."""
    return np.float32(1) / np.sqrt(square + np.float32(1e-12))


@inner
def _add_up(table: Table, first: int, last: int, room: np.ndarray, row: int) -> np.float32:
    """Put the sum of these words in a row, and return its factor `_to_unit`."""
    square = np.float32(0)
    for k in range(0, room.shape[1], WIDE):
        lanes = wide_zeros()
        for word in range(first, last):
            own = table.rows[np.uint64(word)]
            lanes = lanes + (
                load_wide(table.known, own, k) if own >= 0 else load_wide(table.unknown, -1 - own, k)
            )
        store(room, row, k, lanes)
        square += total(lanes * lanes)
    return _to_unit(square)


@inner
def _around(gaps: np.ndarray, first: int, last: int, gap: int) -> tuple[int, int]:
    """The run, widened to the next gaps of this kind or a stronger one."""
    while gaps[np.uint64(first)] < gap:
        first -= 1
    while last < len(gaps) and gaps[np.uint64(last)] < gap:
        last += 1
    return first, last


@_loops
def _points(
    table: Table, first: np.ndarray, last: np.ndarray, context: np.ndarray, room: np.ndarray, out: np.ndarray
) -> None:
    # Neighbours share their sentence and their review, which are added up once.
    sentence = review = (0, 0)
    of_sentence = of_review = np.float32(0)
    for span in range(len(out)):
        low, high = first[span], last[span]
        if context[0] > 0 and not sentence[0] <= low < high <= sentence[1]:
            start, end = _around(table.gaps, low, high, SENTENCE)
            of_sentence = context[0] * _add_up(table, start, end, room, _SENTENCE)
            # A run over several sentences shares them with no other.
            sentence = (start, end) if _around(table.gaps, low, low + 1, SENTENCE)[1] == end else (0, 0)
        if context[2] > 0 and not review[0] <= low < review[1]:
            review = _around(table.gaps, low, high, REVIEW)
            of_review = min(context[1] / np.float32(review[1] - review[0]), context[2])
            of_review *= _add_up(table, review[0], review[1], room, _REVIEW)
        of_own, square = _add_up(table, low, high, room, _OWN), np.float32(0)
        for k in range(0, room.shape[1], WIDE):
            lanes = load_wide(room, _OWN, k) * of_own + load_wide(room, _SENTENCE, k) * of_sentence
            lanes = lanes + load_wide(room, _REVIEW, k) * of_review
            store(out, span, k, lanes)
            square += total(lanes * lanes)
        scale, taken, square = _to_unit(square), np.float32(square > 0), np.float32(0)
        for k in range(0, room.shape[1], WIDE):
            lanes = load_wide(out, span, k) * scale - load_wide(room, _CENTRE, k) * taken
            store(out, span, k, lanes)
            square += total(lanes * lanes)
        for k in range(0, room.shape[1], WIDE):
            store(out, span, k, load_wide(out, span, k) * _to_unit(square))


def products(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """points @ centres.T, in float32."""
    out = np.empty((len(points), len(centres)), np.float32)
    _products(widened(points), widened(centres), out)
    return out


@_loops
def _products(points: np.ndarray, centres: np.ndarray, out: np.ndarray) -> None:
    for point in range(len(points)):
        for centre in range(len(centres)):
            out[point, centre] = _dot(points, point, centres, centre)


def nearest(
    points: np.ndarray, groups: np.ndarray, centres: np.ndarray, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's nearest centre among those with allowed[group, centre], or -1, and its cosine."""
    found = np.full(len(points), -1, np.int32), np.full(len(points), -1, np.float32)
    listed = np.argsort(~allowed, axis=1, kind="stable"), allowed.sum(axis=1)
    _nearest(widened(points), groups.astype(np.int64), widened(centres), listed, found)
    return found


@_loops
def _nearest(
    points: np.ndarray,
    groups: np.ndarray,
    centres: np.ndarray,
    listed: tuple[np.ndarray, np.ndarray],
    found: tuple[np.ndarray, np.ndarray],
) -> None:
    (allowed, sizes), (chosen, cosines) = listed, found
    for point in range(len(points)):
        best, highest, group = -1, np.float32(-1), groups[point]
        for place in range(sizes[group]):
            cosine = _dot(points, point, centres, allowed[group, place])
            best, highest = (allowed[group, place], cosine) if cosine > highest else (best, highest)
        chosen[point], cosines[point] = best, highest
