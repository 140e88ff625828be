"""Groups the topics that no named aspect owns into a few distinct, discovered aspects."""

import numpy as np

from aspectra.kernels.meaning import unit

ALIKE = 0.1
LEAST_COHERENCE = 0.7
LEAST_SHARE = 0.02
MOST_BESIDE_NAMED = 5
MOST_ALONE = 10


def discover(
    counts: np.ndarray, posteriors: np.ndarray, owner: np.ndarray, n_named: int, vectors: np.ndarray
) -> np.ndarray:
    """Each topic's class: its owner, or a new one from `n_named + 1` on, the largest first.

    Free topics merge while the model hesitates between them: `posteriors[piece, topic]` rise together. One
    whose characteristic words point every which way, or that stays too small, remains "no aspect".
    """
    sizes = counts.sum(axis=0, dtype=np.float64) + 1e-9
    excess = (counts / sizes - 2 * counts.sum(axis=1, keepdims=True) / sizes.sum()).clip(0).T
    coherence = np.linalg.norm(excess @ vectors[: len(counts)], axis=1) / (excess.sum(axis=1) + 1e-9)
    free = (owner == n_named) & (coherence >= LEAST_COHERENCE * np.median(coherence))
    groups = [[topic] for topic in np.flatnonzero(free).tolist()]
    profiles = unit(posteriors.T.astype(np.float64))
    confusion = profiles @ profiles.T
    # The less is named, the more of the corpus's commonest words the free topics share.
    alike = ALIKE * (1 + sizes[owner == n_named].sum() / sizes.sum())

    def large() -> list[list[int]]:
        return [group for group in groups if sizes[group].sum() >= LEAST_SHARE * sizes.sum()]

    while len(groups) > 1:
        members = np.array([np.isin(np.arange(len(owner)), group) for group in groups]) * sizes
        members /= members.sum(axis=1, keepdims=True)
        likeness = np.triu(members @ confusion @ members.T + 1, 1) - 1
        first, second = np.unravel_index(likeness.argmax(), likeness.shape)
        if likeness[first, second] < alike and len(large()) <= (MOST_BESIDE_NAMED if n_named else MOST_ALONE):
            break
        groups[first] += groups.pop(second)

    classes = owner.copy()
    for number, group in enumerate(sorted(large(), key=lambda group: -sizes[group].sum()), n_named + 1):
        classes[group] = number
    return classes
