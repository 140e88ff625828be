"""Groups unit vectors by their direction."""

import numpy as np
from scipy import sparse

from aspectra.kernels.meaning import unit

# Fewer reviews than this make no aspect or theme.
LEAST_REVIEWS = 3
# Groups with a lower cosine than this never merge: spoilt food is no part of a draining battery.
RELATED = 0.12
# A cluster whose words have this mean cosine with their sum is a single wording. It says the same as
# another cluster if their centres have that cosine.
WORDING, CLOSE = 0.93, 0.3
# Two groups overlap if their centres are no farther apart than this times their points' distances from them.
# Together they may hold this share of all points, so that the loose remarks of a subject still have themes.
OVERLAP, SMALL = 0.7, 0.45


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


def are_wordings(words: np.ndarray, labels: np.ndarray, size: int) -> np.ndarray:
    """Whether each cluster repeats one wording. `words` are its points' own, with no context."""
    lengths = np.linalg.norm(totals(words, np.ones(len(words)), labels, size), axis=1)
    return lengths >= WORDING * np.bincount(labels, minlength=size)


def merged(
    sums: np.ndarray,
    most: int,
    alike: float,
    wordings: np.ndarray | None = None,
    sizes: np.ndarray | None = None,
) -> np.ndarray:
    """Each cluster's group, numbered from 0. `sums` are the clusters' `totals`.

    Groups whose centres have a cosine of `alike` merge. A group of single `wordings` needs only CLOSE, since
    its centre averages nothing out. Given the clusters' `sizes`, so do small groups that overlap. While more
    than `most` groups are RELATED to another, the two merge whose points lose the least cosine by it, which
    is Ward's criterion.
    """
    sums, groups = sums.astype(np.float64), np.arange(len(sums))
    varied = np.ones(len(sums)) if wordings is None else ~wordings
    while len(sums) > 1:
        dots, narrow = sums @ sums.T, np.bincount(groups, varied) == 0
        lengths, others = np.sqrt(np.diag(dots)), ~np.eye(len(sums), dtype=bool)
        cosines = np.where(others, dots / np.outer(lengths, lengths).clip(1e-12), -np.inf)
        needed = np.where(narrow | narrow[:, None], CLOSE, alike)
        if sizes is not None:
            needed = np.minimum(needed, _overlapping(lengths, np.bincount(groups, sizes)))
        merit = cosines - needed
        if merit.max() < 0:
            if (cosines.max(axis=1) >= RELATED).sum() <= most:
                break
            together = np.sqrt((np.add.outer(lengths**2, lengths**2) + 2 * dots).clip(0))
            merit = np.where(cosines >= RELATED, together - np.add.outer(lengths, lengths), -np.inf)
        kept, gone = sorted(np.unravel_index(merit.argmax(), merit.shape))
        sums[kept] += sums[gone]
        sums, groups = np.delete(sums, gone, axis=0), np.where(groups == gone, kept, groups - (groups > gone))
    return groups


def _overlapping(lengths: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The cosine from which each pair of groups overlaps: k-means cuts a loose cloud anywhere."""
    spreads = 1 - lengths / sizes.clip(1)
    return np.where(
        np.add.outer(sizes, sizes) <= SMALL * sizes.sum(), 1 - OVERLAP * np.add.outer(spreads, spreads), 1
    )
