"""Turns runs of words into points, and finds each point's nearest centre.

None of this uses BLAS, which would round a row differently according to its place in the batch.
"""

from typing import NamedTuple

import numpy as np

from aspectra.kernels import kernel


class Table(NamedTuple):
    """Word w has the vector known[rows[w]] or, where rows[w] is negative, unknown[-1 - rows[w]]."""

    rows: np.ndarray
    known: np.ndarray
    unknown: np.ndarray


def unit(rows: np.ndarray) -> np.ndarray:
    """Each row at length 1. A row of zeros stays as it is."""
    return rows / np.sqrt(np.einsum("...d,...d->...", rows, rows))[..., None].clip(1e-9)


def points(table: Table, bounds: np.ndarray, weights: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """out[s] = unit(unit(Σ_j weights[s, j] · unit(the sum of the words within bounds[s, j])) − centre).

    A point with no known word is 0.
    """
    out = np.zeros((len(bounds), len(centre)), np.float32)
    sums = np.zeros((bounds.shape[1], len(centre)), np.float32)
    _points(table, bounds.astype(np.int64), weights.astype(np.float32), centre, sums, out)
    return out


@kernel(allocates=False, fastmath=True)
def _dot(left: np.ndarray, i: int, right: np.ndarray, j: int) -> np.float32:
    total = np.float32(0)
    for axis in range(left.shape[1]):
        total += left[i, axis] * right[j, axis]
    return total


@kernel(allocates=False, fastmath=True)
def _normalise(rows: np.ndarray, row: int) -> bool:
    square = _dot(rows, row, rows, row)
    scale = np.float32(1 / np.sqrt(square + 1e-12))
    for axis in range(rows.shape[1]):
        rows[row, axis] *= scale
    return square > 0


@kernel(allocates=False, fastmath=True)
def _points(
    table: Table,
    bounds: np.ndarray,
    weights: np.ndarray,
    centre: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    rows, known, unknown = table
    for span in range(len(out)):
        for run in range(len(sums)):
            first, last = bounds[span, run, 0], bounds[span, run, 1]
            # Neighbours share their sentence and their review, which are added up once.
            if span == 0 or first != bounds[span - 1, run, 0] or last != bounds[span - 1, run, 1]:
                for axis in range(len(centre)):
                    sums[run, axis] = 0
                for word in range(first, last):
                    row = rows[word]
                    if row >= 0:
                        for axis in range(len(centre)):
                            sums[run, axis] += known[row, axis]
                    else:
                        for axis in range(len(centre)):
                            sums[run, axis] += unknown[-1 - row, axis]
                _normalise(sums, run)
            weight = weights[span, run]
            for axis in range(len(centre)):
                out[span, axis] += weight * sums[run, axis]
        if _normalise(out, span):
            for axis in range(len(centre)):
                out[span, axis] -= centre[axis]
            _normalise(out, span)


def products(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """points @ centres.T, in float32."""
    out = np.empty((len(points), len(centres)), np.float32)
    _products(np.ascontiguousarray(points, np.float32), np.ascontiguousarray(centres, np.float32), out)
    return out


@kernel(allocates=False, fastmath=True)
def _products(points: np.ndarray, centres: np.ndarray, out: np.ndarray) -> None:
    for point in range(len(points)):
        for centre in range(len(centres)):
            out[point, centre] = _dot(points, point, centres, centre)


def nearest(
    points: np.ndarray, groups: np.ndarray, centres: np.ndarray, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's nearest centre among those with allowed[group, centre], or -1, and its cosine."""
    chosen, cosines = np.full(len(points), -1, np.int32), np.full(len(points), -1, np.float32)
    _nearest(points, groups.astype(np.int64), centres, np.ascontiguousarray(allowed), chosen, cosines)
    return chosen, cosines


@kernel(allocates=False, fastmath=True)
def _nearest(
    points: np.ndarray,
    groups: np.ndarray,
    centres: np.ndarray,
    allowed: np.ndarray,
    chosen: np.ndarray,
    cosines: np.ndarray,
) -> None:
    for point in range(len(points)):
        for centre in range(len(centres)):
            if allowed[groups[point], centre]:
                cosine = _dot(points, point, centres, centre)
                if cosine > cosines[point]:
                    chosen[point], cosines[point] = centre, cosine
