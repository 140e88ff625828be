"""Segmentation LDA's sampler. A sweep draws every review's θ, cuts and topics, from the last one's counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aspectra.config import SegmentConfig
from aspectra.engine.base import Part, Shared, State, put
from aspectra.kernels import segments
from aspectra.kernels.segments import FIXED_POINT, Chain, Draws, Pieces
from aspectra.models.base import Factor, Training
from aspectra.models.segment.classifier import Classifier, softmax
from aspectra.models.segment.cuts import pieces_of, segments_of
from aspectra.text.batch import Batch
from aspectra.text.shard import Shard

# The classifier is regularised, so its scores are sharpened before they guide the sampler.
CONVICTION = 5.0
TOLERANCE = 2e-3
# The moving average spans this many tokens, within these bounds on sweeps: a small corpus's fit is noisy.
WINDOW_TOKENS = 250_000
WINDOW_SWEEPS = (2, 30)
# The burn-in ends after this many windows, or tokens. Further sweeps of a large corpus gain no accuracy.
MOST_WINDOWS, MOST_TOKENS = 8, 10_000_000


class Counts(NamedTuple):
    """terms[V, K] and segments[K]."""

    terms: np.ndarray
    segments: np.ndarray


@dataclass(frozen=True)
class Prior:
    """Everything about the topics that a sweep doesn't change.

    owner          int32[K]    each topic's class
    unigram        float64[V]  p(w) in the corpus
    smoothing      the tokens' worth of p(w) in every topic (V · η)
    concentration  the segments' worth of the corpus's mixture in every review's θ (K · α)
    base           the counts of an earlier fit's reviews
    """

    owner: np.ndarray
    unigram: np.ndarray
    smoothing: float
    concentration: float
    hazard: np.ndarray
    base: Counts
    factors: Sequence[Factor]
    sigma: float
    config: SegmentConfig

    def total(self, drawn: Counts) -> Counts:
        """The drawn counts and the base, with the constraints applied."""
        # Imported here, since extraction needs this module and starts sooner without that one.
        from aspectra.models.constraints import constrain_counts

        terms = constrain_counts(self.base.terms + drawn.terms, self.factors, self.sigma)
        return Counts(terms, self.base.segments + drawn.segments)

    def chain(self, counts: Counts) -> Chain:
        used, config = counts.segments + 0.5, self.config
        lift = lift_of(counts.terms, self.unigram, self.smoothing, config.background)
        return Chain(
            lift, self.owner, self.concentration * used / used.sum(), self.hazard, config.longest_segment
        )

    def sweep_tables(self, drawn: Counts) -> "SweepTables":
        counts, background = self.total(drawn), self.config.background
        return segments.padded(self.chain(counts)), (
            *_token_effect(counts.terms, self.unigram, self.smoothing, background),
            background,
        )

    @property
    def sum_shapes(self) -> list[tuple[int, ...]]:
        return [self.base.terms.shape, self.base.segments.shape, (1,)]


SweepTables = tuple[Chain, tuple[np.ndarray, np.ndarray, float]]
"""What a sweep reads: the chain, and what it takes to leave a token's own count out (see `Draws`)."""


def unigram_of(term_counts: np.ndarray) -> np.ndarray:
    return (term_counts + 0.01) / (term_counts + 0.01).sum()


def lift_of(counts: np.ndarray, unigram: np.ndarray, smoothing: float, background: float) -> np.ndarray:
    """p(w | k) / p(w). A word comes from p(w) or from the topic, which is smoothed toward p(w) too."""
    own, per_token = _token_effect(counts, unigram, smoothing, background)
    lift = (counts * own[:, None] + np.float32(smoothing)) * per_token + np.float32(background)
    return np.ascontiguousarray(lift, np.float32)


def _token_effect(
    counts: np.ndarray, unigram: np.ndarray, smoothing: float, background: float
) -> tuple[np.ndarray, np.ndarray]:
    per_token = (1 - background) / (counts.sum(axis=0, dtype=np.float64) + smoothing)
    return (1 / unigram).astype(np.float32), per_token.astype(np.float32)


class Supervision(NamedTuple):
    """The sampler's partly observed classes: the annotation, or else the classifier's guess.

    `shares` holds each class's share of the words, and `phi` the likelihood of a class that is ruled out.
    """

    classifier: Classifier
    shares: np.ndarray
    phi: float

    def beliefs(self, batch: Batch, pieces: Pieces, words: np.ndarray | None = None) -> np.ndarray:
        beliefs = softmax(CONVICTION * self.classifier.scores(batch, segments_of(pieces)))
        if words is not None:
            known = words.any(axis=1)
            beliefs[known] = words[known] / words[known].sum(axis=1, keepdims=True)
        return beliefs

    def evidence(self, beliefs: np.ndarray) -> np.ndarray:
        return ((beliefs + self.phi) / self.shares).astype(np.float32)


@dataclass(frozen=True)
class Assignments:
    """Some reviews with their cuts and topics. `evidence[p, c]` is class c's likelihood for piece p."""

    terms: np.ndarray
    pieces: Pieces
    evidence: np.ndarray
    topics: np.ndarray
    begins: np.ndarray
    first: int = 0

    @classmethod
    def fresh(cls, terms: np.ndarray, pieces: Pieces, evidence: np.ndarray, first: int = 0) -> "Assignments":
        size = len(pieces.gaps)
        return cls(terms, pieces, evidence, np.full(size, -1, np.int16), np.zeros(size, np.uint8), first)

    def draw(
        self,
        tables: SweepTables,
        seed: int,
        sweep: int,
        sums: Sequence[np.ndarray],
        reviews: range | None = None,
    ) -> None:
        reviews = range(len(self.pieces.review_start) - 1) if reviews is None else reviews
        chain, draws = tables[0], Draws(self.topics, self.begins, *tables[1])
        place = seed, sweep, self.first, reviews.start, reviews.stop
        segments.sweep(
            self.terms, self.pieces, self.evidence, chain, draws, place, (sums[0], sums[1], sums[2])
        )


def sample_briefly(
    prior: Prior, start: Counts, groups: Sequence[Assignments], sweeps: int, seed: int
) -> Counts:
    """A short run in this process, on fresh reviews in memory. Returns the later sweeps' mean counts."""
    drawn, kept = start, []
    for sweep in range(sweeps):
        tables = prior.sweep_tables(drawn)
        sums = [np.zeros(shape, np.int64) for shape in prior.sum_shapes]
        for group in groups:
            group.draw(tables, seed, sweep, sums)
        drawn = Counts(sums[0].astype(np.float32), sums[1].astype(np.float64))
        if sweep >= sweeps // 2:
            kept.append(drawn)
    return Counts(*(np.mean(arrays, axis=0) for arrays in zip(*kept, strict=True)))


def sample_corpus(
    training: Training, supervision: Supervision, prior: Prior, start: Counts, annotated: Assignments
) -> tuple[Counts, list[tuple[int, float]]]:
    """Sweep the whole corpus until it has settled. Returns the kept sweeps' mean counts, and the trace."""
    engine, settings = training.engine, training.settings
    engine.update(put, {"supervision": supervision, "prior": prior})
    engine.prepare(_prepare)

    # Everything that changes from sweep to sweep, as a checkpoint holds it. `plan` is (burn-in, sweeps).
    state = training.checkpoint.restore() or {
        "terms": np.ascontiguousarray(start.terms),
        "segments": start.segments,
        "summed_terms": np.zeros(start.terms.shape, np.int64),
        "summed_segments": np.zeros(len(prior.owner), np.int64),
        "topics": annotated.topics,
        "begins": annotated.begins,
        "fits": np.empty(0),
        "plan": np.array(
            [settings.iterations // 2, settings.iterations] if settings.iterations else [-1, -1]
        ),
    }
    annotated.topics[:], annotated.begins[:] = state["topics"], state["begins"]
    state |= {"topics": annotated.topics, "begins": annotated.begins}

    window = int(np.clip(WINDOW_TOKENS // training.vocabulary.term_counts.sum(), *WINDOW_SWEEPS))
    while (sweep := len(state["fits"])) != state["plan"][1]:
        expected = int(state["plan"][1]) if state["plan"][1] >= 0 else max(sweep, 3 * window) + window
        training.progress("Sampling segments", sweep, expected)
        engine.update(_set_tables, Counts(state["terms"], state["segments"]))
        terms, used, weight = sums = engine.total(_draw, prior.sum_shapes, settings.seed, sweep)
        annotated.draw(engine.shared["tables"], settings.seed, sweep, sums)
        tokens = max(int(terms.sum()), 1)
        fit = (weight[0] / FIXED_POINT + terms.sum(axis=1) @ np.log(prior.unigram)) / tokens
        state |= {"terms": terms.astype(np.float32), "segments": used.astype(np.float64)}
        state["fits"] = np.append(state["fits"], fit)
        if 0 <= state["plan"][0] <= sweep:
            state["summed_terms"] = state["summed_terms"] + terms
            state["summed_segments"] = state["summed_segments"] + used
        elif state["plan"][0] < 0 and _settled(state["fits"], window, tokens):
            state["plan"] = sweep + 1 + np.array([0, window])
        training.checkpoint.offer(state.copy)
    training.progress("Sampling segments", sweep, sweep)

    kept = state["plan"][1] - state["plan"][0]
    mean = Counts((state["summed_terms"] / kept).astype(np.float32), state["summed_segments"] / kept)
    return prior.total(mean), list(enumerate(state["fits"].tolist(), 1))


def _settled(fits: np.ndarray, window: int, tokens: int) -> bool:
    """Whether the fit's moving average has stopped rising. The first sweep is no fair measure."""
    if len(fits) <= 2 * window:
        return False
    rise = fits[-window:].mean() - fits[-2 * window : -window].mean()
    return rise < TOLERANCE or len(fits) >= min(MOST_WINDOWS * window, MOST_TOKENS / tokens)


def _prepare(shard: Shard, shared: Shared) -> State:
    supervision: Supervision = shared["supervision"]
    pieces = pieces_of(shard, supervision.classifier.config)
    fresh = Assignments.fresh(
        shard.terms, pieces, supervision.evidence(supervision.beliefs(Batch((), shard), pieces))
    )
    return pieces._asdict() | {"evidence": fresh.evidence, "topics": fresh.topics, "begins": fresh.begins}


def _set_tables(shared: Shared, drawn: Counts) -> None:
    shared["tables"] = shared["prior"].sweep_tables(drawn)


def _draw(part: Part, shared: Shared, sums: list[np.ndarray], seed: int, sweep: int) -> None:
    shard, state = part.shard, part.state
    pieces = Pieces(*(state[name] for name in Pieces._fields))
    reviews = Assignments(
        shard.terms, pieces, state["evidence"], state["topics"], state["begins"], shard.first
    )
    reviews.draw(shared["tables"], seed, sweep, sums, range(part.low, part.high))
