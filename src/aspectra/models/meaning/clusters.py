"""Groups unit vectors by their direction."""

import numpy as np
from scipy import sparse

from aspectra.kernels.meaning import unit

# Fewer reviews than this make no aspect or theme.
LEAST_REVIEWS = 3
# A cluster whose points have this mean cosine with it is a single wording. It says the same as another
# cluster if a point of each has that cosine on average.
TIGHT, CLOSE = 0.9, 0.4


def totals(points: np.ndarray, weights: np.ndarray, labels: np.ndarray, size: int) -> np.ndarray:
    """float32[size, d]: the weighted sum of the points with each label. A label of -1 is left out."""
    rows = np.flatnonzero(labels >= 0)
    adding = sparse.csr_array((weights[rows].astype(np.float32), (labels[rows], rows)), (size, len(labels)))
    return adding @ points


def k_means(points: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Up to k centres by spherical k-means, from points that are drawn by their weight."""
    chances = weights.astype(np.float64) + 1e-12
    drawn = rng.choice(len(points), min(k, len(points)), replace=False, p=chances / chances.sum())
    return settled(points, weights, points[drawn])


def settled(points: np.ndarray, weights: np.ndarray, centres: np.ndarray, steps: int = 8) -> np.ndarray:
    """The centres after some steps of k-means. One that is left with no point is gone."""
    for _ in range(steps if len(centres) else 0):
        sums = totals(points, weights, (points @ centres.T).argmax(axis=1), len(centres))
        if not sums.any():
            return sums[:0]
        centres = unit(sums[sums.any(axis=1)])
    return centres


def merged(sums: np.ndarray, most: int, alike: float, sizes: np.ndarray | None = None) -> np.ndarray:
    """Each cluster's group, numbered from 0. `sums` are the clusters' `totals`.

    Groups whose centres have a cosine of `alike` merge. Given the clusters' `sizes`, a TIGHT one also joins a
    group that is CLOSE, since a single wording's centre averages nothing out. While there are more than
    `most` groups, the two merge whose points lose the least cosine by it, which is Ward's criterion.
    """
    sums, groups = sums.astype(np.float64), np.arange(len(sums))
    while len(sums) > 1:
        dots = sums @ sums.T
        lengths, others = np.sqrt(np.diag(dots)), ~np.eye(len(sums), dtype=bool)
        merit = np.where(others, dots / np.outer(lengths, lengths).clip(1e-12), -np.inf)
        if merit.max() < alike and sizes is not None:
            weights = np.bincount(groups, sizes).clip(1e-9)
            tight = lengths >= TIGHT * weights
            merit = np.where(
                others & (tight | tight[:, None]), dots / np.outer(weights, weights) * alike / CLOSE, -np.inf
            )
        if merit.max() < alike:
            if len(sums) <= most:
                break
            together = np.sqrt((np.add.outer(lengths**2, lengths**2) + 2 * dots).clip(0))
            merit = np.where(others, together - np.add.outer(lengths, lengths), -np.inf)
        kept, gone = sorted(np.unravel_index(merit.argmax(), merit.shape))
        sums[kept] += sums[gone]
        sums, groups = np.delete(sums, gone, axis=0), np.where(groups == gone, kept, groups - (groups > gone))
    return groups
