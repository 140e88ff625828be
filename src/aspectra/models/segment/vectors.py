"""Word vectors from the corpus: an SVD of the positive mutual information of words in one sentence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from aspectra.models.segment.features import Features
from aspectra.text.shard import CONJUNCTION, SENTENCE, Shard

DIMENSIONS = 100
# Pairs grow with the square of a sentence's length, so text without punctuation is cut into windows.
WINDOW = 40
# A word seen this often has half a vector's squared length: a few sentences say little about its meaning.
HALF_TRUST = 3


class Usage(NamedTuple):
    """`occurrences[D]` counts the clauses that hold each feature. `vectors` has unit rows, or zeros."""

    occurrences: np.ndarray
    n_clauses: int
    vectors: np.ndarray

    def trusted(self) -> np.ndarray:
        """The vectors, with those of rare words shortened."""
        trust = np.sqrt(self.occurrences / (self.occurrences + HALF_TRUST), dtype=np.float32)
        return self.vectors * trust[:, None]


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


def learn_usage(shards: Sequence[Shard], features: Features) -> Usage:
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
    smoothed = totals**0.75 / (totals**0.75).sum()
    pairs.data = np.log(pairs.data / totals[pairs.row] / smoothed[pairs.col]).clip(0).astype(np.float32)
    pairs.eliminate_zeros()

    basis, strengths = leading(pairs.tocsr(), DIMENSIONS)
    vectors = unit_rows(basis * strengths**0.75)
    typical = occurrences * np.log((clauses.shape[0] + 2) / (occurrences + 1))
    vectors = unit_rows(vectors - typical @ vectors / max(typical.sum(), 1e-9)) * (occurrences > 0)[:, None]
    return Usage(occurrences, clauses.shape[0], vectors.astype(np.float32))


def combined(old: Usage, places: np.ndarray, new: Usage) -> Usage:
    """Both corpora's usage, where `places` holds each old feature's new number.

    Two words' similarity becomes the mean of their old and new ones, weighted by how often each was seen.
    """
    occurrences, moved = np.zeros_like(new.occurrences), np.zeros((len(new.vectors), old.vectors.shape[1]))
    np.add.at(occurrences, places, old.occurrences)
    moved[places] = old.vectors
    both = np.hstack([moved * np.sqrt(occurrences)[:, None], new.vectors * np.sqrt(new.occurrences)[:, None]])
    basis, strengths = leading(unit_rows(both).astype(np.float32), DIMENSIONS)
    return Usage(
        occurrences + new.occurrences,
        old.n_clauses + new.n_clauses,
        unit_rows(basis * strengths).astype(np.float32),
    )


def leading(matrix: sparse.csr_array | np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """The first left singular vectors and their values, by subspace iteration (Halko et al. 2011).

    Importing scikit-learn's would take a fit more time and memory than the decomposition does.
    """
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
