"""Groups the topics that no named aspect owns into a few distinct, discovered aspects."""

import numpy as np

from aspectra.kernels.meaning import unit
from aspectra.models.meaning.clusters import merged

# Free topics whose pieces have this cosine are about one subject.
ALIKE, MOST = 0.3, 5
# A topic's pieces must lie this close, beside the median topic's, and an aspect have this share of terms.
LEAST_COHERENCE, LEAST_SHARE = 0.7, 0.02


def discover(
    counts: np.ndarray, posteriors: np.ndarray, points: np.ndarray, owner: np.ndarray, n_named: int
) -> np.ndarray:
    """Each topic's class: its owner, or a new one from `n_named + 1` on, the largest first.

    `posteriors[piece, topic]` and `points` are of a sample. A free topic whose pieces point every which way,
    or that stays too small, remains "no aspect".
    """
    sizes, sums = counts.sum(axis=0, dtype=np.float64), posteriors.T @ (points - points.mean(axis=0))
    coherence = np.linalg.norm(sums, axis=1) / (posteriors.sum(axis=0) + 5)
    free = np.flatnonzero((owner == n_named) & (coherence >= LEAST_COHERENCE * np.median(coherence)))
    groups, classes = merged(sums[free], len(free), ALIKE), owner.copy()
    shares = np.bincount(groups, sizes[free]) / sizes.sum()
    for number, group in enumerate(np.argsort(-shares, kind="stable")[:MOST]):
        if shares[group] >= LEAST_SHARE:
            classes[free[groups == group]] = n_named + 1 + number
    return classes


def subjects_of(classes: np.ndarray, posteriors: np.ndarray, points: np.ndarray) -> np.ndarray:
    """float32[K, d]: the direction of each topic's class. Far pieces count little in it."""
    beliefs = posteriors @ (classes == classes[:, None])
    subjects = unit(beliefs.T @ (points - points.mean(axis=0)))
    for _ in range(3):
        subjects = unit((beliefs * (points @ subjects.T).clip(0)).T @ points)
    return subjects.astype(np.float32)
