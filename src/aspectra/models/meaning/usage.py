"""What is known of words before any label: their rarity, and vectors from the company that they keep."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from aspectra.kernels.meaning import unit
from aspectra.kernels.pieces import listed_features
from aspectra.text.shard import CONJUNCTION, SENTENCE, Shard
from aspectra.text.vocabulary import Vocabulary

STOP_WEIGHT = 0.7
PHRASE_WEIGHT = 0.4
DIMENSIONS = 100
# Pairs grow with the square of a sentence's length, so text without punctuation is cut into windows.
WINDOW = 40
# A word seen this often has half a vector's squared length: a few sentences say little about its meaning.
HALF_TRUST = 3


@dataclass(frozen=True)
class Features:
    """D features: the V terms, then the forms that are no terms, such as stop words, numbers and symbols.

    of_form  int32[F]    each form's feature
    weights  float32[D]
    """

    of_form: np.ndarray
    weights: np.ndarray

    @cached_property
    def _padded(self) -> np.ndarray:
        return np.append(self.of_form, np.int32(-1))

    def of_words(self, shard: Shard) -> np.ndarray:
        """int32[N, 2]: each word's own feature, and that of a phrase which it begins; -1 for none."""
        own = self._padded[shard.forms]
        return np.column_stack([own, np.where(shard.terms == own, -1, shard.terms)])

    def matrix(self, shard: Shard, edges: np.ndarray) -> sparse.csr_array:
        """A row for each run of words. A feature that a run repeats has several entries."""
        columns, rows = listed_features(shard.forms, shard.terms, self._padded, edges)
        return sparse.csr_array(
            (self.weights.take(columns), columns, rows), (len(edges) - 1, len(self.weights))
        )


def unweighted(vocabulary: Vocabulary) -> Features:
    others = vocabulary.form_terms < 0
    of_form = np.where(others, len(vocabulary.terms) + np.cumsum(others) - 1, vocabulary.form_terms)
    return Features(of_form.astype(np.int32), np.ones(len(vocabulary.terms) + others.sum(), np.float32))


def weighted(vocabulary: Vocabulary, occurrences: np.ndarray, n_clauses: int) -> Features:
    """Weights from the number of clauses that hold each feature; a typical term's is 1."""
    n_terms = len(vocabulary.terms)
    weights = np.log((n_clauses + 2) / (occurrences + 1))
    weights[n_terms:] *= STOP_WEIGHT
    weights[np.flatnonzero([" " in term for term in vocabulary.terms])] *= PHRASE_WEIGHT
    weights /= np.average(weights[:n_terms], weights=np.sqrt(occurrences[:n_terms]) + 1e-6)
    return Features(unweighted(vocabulary).of_form, weights.astype(np.float32))


class Usage(NamedTuple):
    """`occurrences[D]` counts the clauses that hold each feature. `vectors` has unit rows, or zeros.

    So has `taught`, which holds a teacher's vectors. With no teacher, it has no columns.
    """

    occurrences: np.ndarray
    n_clauses: int
    vectors: np.ndarray
    taught: np.ndarray

    def trusted(self) -> np.ndarray:
        """The vectors, with those of rare words shortened."""
        trust = np.sqrt(self.occurrences / (self.occurrences + HALF_TRUST), dtype=np.float32)
        return self.vectors * trust[:, None]


def learn_usage(shards: Sequence[Shard], features: Features) -> Usage:
    """The vectors are an SVD of the positive mutual information of words in one clause or sentence."""
    clauses, sentences = (
        sparse.vstack([_presence(shard, features, gap) for shard in shards], format="csr")
        for gap in (CONJUNCTION, SENTENCE)
    )
    occurrences = np.bincount(clauses.indices, minlength=len(features.weights))
    contexts = sparse.vstack([clauses, sentences], format="csr")
    contexts.data *= np.repeat(np.diff(contexts.indptr).clip(1) ** -0.25, np.diff(contexts.indptr))
    pairs = (contexts.T @ contexts).tocoo()
    # A word is no context of itself. Zero would have no logarithm.
    pairs.data[pairs.row == pairs.col] = 1e-9
    totals = pairs.sum(axis=1)
    smoothed = totals**0.75 / ((totals**0.75).sum() or 1)
    pairs.data = np.log(pairs.data / totals[pairs.row] / smoothed[pairs.col]).clip(0).astype(np.float32)
    pairs.eliminate_zeros()

    basis, strengths = leading(pairs.tocsr(), DIMENSIONS)
    vectors = unit(basis * strengths**0.75)
    typical = occurrences * np.log((clauses.shape[0] + 2) / (occurrences + 1))
    vectors = unit(vectors - typical @ vectors / max(typical.sum(), 1e-9)) * (occurrences > 0)[:, None]
    return Usage(
        occurrences, clauses.shape[0], vectors.astype(np.float32), np.zeros((len(vectors), 0), np.float32)
    )


def combined(old: Usage, places: np.ndarray, new: Usage) -> Usage:
    """Both corpora's usage, where `places` holds each old feature's new number.

    Two words' similarity becomes the mean of their old and new ones, weighted by how often each was seen.
    """
    occurrences, moved = np.zeros_like(new.occurrences), np.zeros((len(new.vectors), old.vectors.shape[1]))
    np.add.at(occurrences, places, old.occurrences)
    moved[places] = old.vectors
    both = np.hstack([moved * np.sqrt(occurrences)[:, None], new.vectors * np.sqrt(new.occurrences)[:, None]])
    basis, strengths = leading(unit(both).astype(np.float32), DIMENSIONS)
    return Usage(
        occurrences + new.occurrences,
        old.n_clauses + new.n_clauses,
        unit(basis * strengths).astype(np.float32),
        new.taught,
    )


def leading(matrix: sparse.csr_array | np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """The first left singular vectors and their values, by subspace iteration (Halko et al. 2011).

    With its import, scikit-learn's `randomized_svd` takes 1.7 times as long on 20,000 words, and 60 MB more.
    """
    from scipy import linalg  # extraction starts sooner without it

    shape = matrix.shape[1], min(rank + 10, *matrix.shape)
    reach = matrix @ np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(3):
        reach = matrix @ (matrix.T @ linalg.lu(reach, permute_l=True)[0])
    basis = linalg.qr(reach, mode="economic")[0]
    projected = (matrix.T @ basis).astype(np.float64)
    squares, turn = linalg.eigh(projected.T @ projected)
    return basis @ turn[:, ::-1][:, :rank].astype(np.float32), np.sqrt(squares[::-1][:rank].clip(0))


def _presence(shard: Shard, features: Features, gap: int) -> sparse.csr_array:
    """Which features each run of words between such gaps holds."""
    positions = np.arange(shard.n_words)
    opened = np.maximum.accumulate(np.where(shard.gaps >= gap, positions, 0))
    matrix = features.matrix(
        shard, np.append(np.flatnonzero((positions - opened) % WINDOW == 0), shard.n_words)
    )
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix
