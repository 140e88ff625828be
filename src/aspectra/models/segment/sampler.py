"""Segmentation LDA's sweeps: each draws every review's θ, cuts and topics, given the last sweep's counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aspectra.kernels import segments
from aspectra.kernels.segments import Chain, Draws, Pieces
from aspectra.models.base import Factor

BACKGROUND = 0.2


class Counts(NamedTuple):
    """terms[V, K] and segments[K]."""

    terms: np.ndarray
    segments: np.ndarray


@dataclass(frozen=True)
class Prior:
    """Everything about the topics that a sweep doesn't change.

    owner          int32[K]  each topic's class
    background     float64[V], p(w) in the corpus
    smoothing      the tokens' worth of background in every topic (V · η)
    concentration  the segments' worth of the corpus's mixture in every review's θ (K · α)
    base           the counts of an earlier fit's reviews
    """

    owner: np.ndarray
    background: np.ndarray
    smoothing: float
    concentration: float
    hazard: np.ndarray
    base: Counts
    factors: Sequence[Factor] = ()
    sigma: float = 0.01

    def total(self, drawn: Counts) -> Counts:
        """The drawn counts and the base, with the constraints applied."""
        # Imported here, since extraction needs this module and starts sooner without that one.
        from aspectra.models.constraints import constrain_counts

        terms = constrain_counts(self.base.terms + drawn.terms, self.factors, self.sigma)
        return Counts(terms, self.base.segments + drawn.segments)

    def chain(self, counts: Counts, more_smoothing: float = 0.0) -> Chain:
        used = counts.segments + 0.5
        lift = lift_of(counts.terms, self.background, self.smoothing + more_smoothing)
        return Chain(lift, self.owner, self.concentration * used / used.sum(), self.hazard)


def background_of(term_counts: np.ndarray) -> np.ndarray:
    return (term_counts + 0.01) / (term_counts + 0.01).sum()


def lift_of(counts: np.ndarray, background: np.ndarray, smoothing: float) -> np.ndarray:
    """p(w | k) / p(w). A word comes from the background or the topic, which is smoothed toward it too."""
    own, per_token = _token_effect(counts, background, smoothing)
    lift = (counts * own[:, None] + np.float32(smoothing)) * per_token + np.float32(BACKGROUND)
    return np.ascontiguousarray(lift, np.float32)


def _token_effect(
    counts: np.ndarray, background: np.ndarray, smoothing: float
) -> tuple[np.ndarray, np.ndarray]:
    per_token = (1 - BACKGROUND) / (counts.sum(axis=0, dtype=np.float64) + smoothing)
    return (1 / background).astype(np.float32), per_token.astype(np.float32)


class Tables(NamedTuple):
    """What a sweep reads."""

    chain: Chain
    own: np.ndarray
    per_token: np.ndarray

    @classmethod
    def of(cls, prior: Prior, counts: Counts) -> "Tables":
        return cls(prior.chain(counts), *_token_effect(counts.terms, prior.background, prior.smoothing))


@dataclass(frozen=True)
class Reviews:
    """Reviews as the sampler holds them. `evidence[p, c]` is the likelihood of class c for piece p."""

    terms: np.ndarray
    pieces: Pieces
    evidence: np.ndarray
    topics: np.ndarray
    begins: np.ndarray
    first: int = 0

    @classmethod
    def fresh(cls, terms: np.ndarray, pieces: Pieces, evidence: np.ndarray, first: int = 0) -> "Reviews":
        size = len(pieces.gaps)
        return cls(terms, pieces, evidence, np.full(size, -1, np.int16), np.zeros(size, np.uint8), first)

    def draw(
        self, tables: Tables, seed: int, sweep: int, sums: Sequence[np.ndarray], reviews: range | None = None
    ) -> None:
        reviews = range(len(self.pieces.review_start) - 1) if reviews is None else reviews
        draws = Draws(self.topics, self.begins, tables.own, tables.per_token, BACKGROUND)
        place = seed, sweep, self.first, reviews.start, reviews.stop
        segments.sweep(
            self.terms, self.pieces, self.evidence, tables.chain, draws, place, (sums[0], sums[1], sums[2])
        )


def sum_shapes(prior: Prior) -> list[tuple[int, ...]]:
    return [prior.base.terms.shape, prior.base.segments.shape, (1,)]


def sample_briefly(prior: Prior, start: Counts, groups: Sequence[Reviews], sweeps: int, seed: int) -> Counts:
    """A short run in this process, on fresh reviews in memory. Returns the later sweeps' mean counts."""
    drawn, kept = start, []
    for sweep in range(sweeps):
        tables = Tables.of(prior, prior.total(drawn))
        sums = [np.zeros(shape, np.int64) for shape in sum_shapes(prior)]
        for group in groups:
            group.draw(tables, seed, sweep, sums)
        drawn = Counts(sums[0].astype(np.float32), sums[1].astype(np.float64))
        if sweep >= sweeps // 2:
            kept.append(drawn)
    return Counts(*(np.mean(arrays, axis=0) for arrays in zip(*kept, strict=True)))
