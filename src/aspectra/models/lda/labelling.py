"""Which class each topic stands for."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import rel_entr

from aspectra.models.base import Labels

Distance = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From a class's word distribution (V × 1) to each topic's (V × K)."""


def _js(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    middle = (p + q) / 2
    return (rel_entr(p, middle) + rel_entr(q, middle)).sum(axis=0) / 2


def _cosine(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    return 1 - (p * q).sum(axis=0) / (np.linalg.norm(p) * np.linalg.norm(q, axis=0))


def _typical(p: np.ndarray) -> np.ndarray:
    """The set of words that Jaccard and Hamming compare: those at least as likely as by chance."""
    return p >= min(1 / len(p), p.max())


def _jaccard(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    return 1 - (_typical(p) & _typical(q)).sum(axis=0) / (_typical(p) | _typical(q)).sum(axis=0)


DISTANCES: dict[str, Distance] = {
    "js": _js,
    "l2": lambda p, q: np.linalg.norm(p - q, axis=0),
    "l1": lambda p, q: np.abs(p - q).sum(axis=0),
    "kl": lambda p, q: rel_entr(p, q).sum(axis=0),
    "cross-entropy": lambda p, q: -(p * np.log(q)).sum(axis=0),
    "cosine": _cosine,
    "jaccard": _jaccard,
    "hamming": lambda p, q: (_typical(p) != _typical(q)).mean(axis=0),
}
LABELLINGS = ("soft", "counts", "classes", *DISTANCES)


def class_words(terms: np.ndarray, classes: np.ndarray, n_terms: int, n_classes: int) -> np.ndarray:
    """float64[V, C]: how often each term was annotated with each class. Negative entries are skipped."""
    known = (terms >= 0) & (classes >= 0)
    cells = terms[known].astype(np.int64) * n_classes + classes[known]
    return np.bincount(cells, minlength=n_terms * n_classes).reshape(n_terms, n_classes).astype(np.float64)


def labelled_words(labels: Labels, n_terms: int) -> np.ndarray:
    """As `class_words`, with each label counting as much as its weight."""
    terms, owners = labels.batch.shard.terms, labels.word_labels()
    known = (terms >= 0) & (owners >= 0)
    words = np.zeros((n_terms, labels.aspects.shape[1]))
    np.add.at(words, terms[known], (labels.aspects * labels.weights[:, None])[owners[known]])
    return words


def distances(name: str, words: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """float64[K, C], from each class's annotated words to each topic; infinite for a class without any."""
    table = np.full((beta.shape[1], words.shape[1]), np.inf)
    for c in np.flatnonzero(words.any(axis=0)):
        table[:, c] = DISTANCES[name](words[:, c : c + 1] / words[:, c].sum(), beta)
    return table


def seed_evidence(counts: np.ndarray, seeds: Sequence[Sequence[int]]) -> np.ndarray:
    """float64[K, A + 1]: the share of each aspect's seed tokens that each topic has.

    "No aspect" has the topic's share of all tokens, so an aspect claims only the topics in which its
    seeds are denser than in the corpus.
    """
    columns = [counts[list(terms)].sum(axis=0, dtype=np.float64) for terms in seeds]
    table = np.column_stack([*columns, counts.sum(axis=0, dtype=np.float64)])
    return table / np.maximum(table.sum(axis=0), 1)


def assign(gamma: np.ndarray, used: np.ndarray, earlier: Sequence[int] = ()) -> np.ndarray:
    """int32[K]: each topic's likeliest class. A `used` topic that no aspect claims is a discovered aspect.

    `earlier` gives, for the first topics, the discovered aspect that each had in the model being
    updated, or -1. Topics that shared one still do.
    """
    none = gamma.shape[1] - 1
    # A tie goes to "no aspect".
    classes = none - gamma[:, ::-1].argmax(axis=1).astype(np.int32)
    numbers: dict[int, int] = {}
    for topic in np.flatnonzero((classes == none) & used).tolist():
        group = earlier[topic] if topic < len(earlier) and earlier[topic] >= 0 else -1 - topic
        classes[topic] = numbers.setdefault(group, none + 1 + len(numbers))
    return classes
