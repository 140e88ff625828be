"""The fitted segment model: the scorers give the evidence, and the chain of topics has the last word."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import reduce
from typing import Any, Self

import numpy as np

from aspectra.config import SegmentConfig
from aspectra.engine.base import State
from aspectra.kernels import segments
from aspectra.kernels.segments import Chain, Pieces
from aspectra.models.base import Labelled, Scorer, SpanTable, Topics, Training
from aspectra.models.segment.classifier import LAYOUT, Classifier, Weights, softmax
from aspectra.models.segment.cuts import LONG, pieces_of, segments_of
from aspectra.models.segment.encoding import EncoderScorer
from aspectra.models.segment.features import Features, Usage, unweighted
from aspectra.models.segment.topics import lift_of, unigram_of
from aspectra.text.batch import Batch
from aspectra.text.shard import GAPS
from aspectra.text.vocabulary import Vocabulary

MOST_REASONS = 3
# A reason has at least this share of the strongest word's support.
LEAST_SUPPORT = 0.25


def posteriors(
    batch: Batch, pieces: Pieces, scorers: Sequence[Scorer], chain: Chain, config: SegmentConfig
) -> tuple[np.ndarray, np.ndarray]:
    """Each piece's distribution over topics, and each review's θ."""
    scores = reduce(np.add, (scorer.scores(batch, segments_of(pieces)) for scorer in scorers))
    shares = np.bincount(chain.owner, chain.alpha, scores.shape[1]) / chain.alpha.sum()
    evidence = (
        softmax(config.scorer_weight * scores) + config.least_evidence
    ) / shares**config.shares_in_scores
    return segments.posteriors(batch.shard.terms, pieces, evidence.astype(np.float32), chain, 1)


def class_scores(topics: np.ndarray, owner: np.ndarray, n_classes: int) -> np.ndarray:
    """float32[P, C]: log probabilities."""
    return np.log(segments.pool(topics, owner, n_classes) + np.float32(1e-6))


def margins(scores: np.ndarray) -> np.ndarray:
    """The log odds of each row's best class."""
    best = reduce(np.maximum, softmax(scores).T).astype(np.float64).clip(1e-6, 1 - 1e-6)
    return np.log(best / (1 - best))


def calibrated(margin: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-calibration[0] * margin - calibration[1]))


@dataclass
class SegmentModel:
    """`usage` and `segments` (how many each topic has) serve only a later fit.

    `held_out` has the cross-validated class of each piece that a person annotated. It is not stored.
    """

    config: SegmentConfig
    topics: Topics
    chain: Chain
    classifier: Classifier
    encoder: EncoderScorer | None
    calibration: np.ndarray
    usage: Usage
    segments: np.ndarray
    estimate: dict[str, Any] | None = None
    held_out: SpanTable | None = None

    @classmethod
    def fit(cls, training: Training) -> "SegmentModel":
        # Extraction starts sooner without the optimisers that fitting imports.
        from aspectra.models.segment.fit import fit

        return fit(training, SegmentConfig())

    @property
    def features(self) -> Features:
        return self.classifier.features

    def label(self, batch: Batch, explain: bool = False) -> Labelled:
        """A piece with no named aspect goes to a likely discovered one, or else to "no aspect" itself."""
        pieces, topics, _ = self._read(batch)
        unnamed = len(self.classifier.weights.bias) - 1
        scores = class_scores(topics, self.chain.owner, unnamed + 1)
        classes, confidence = scores.argmax(axis=1), calibrated(margins(scores), self.calibration)
        rest = np.flatnonzero(classes == unnamed)
        pooled = segments.pool(topics[rest], self.topics.classes, self.topics.classes.max() + 1)
        by_class = pooled[:, unnamed:]
        best = by_class.max(axis=1)
        classes[rest] += by_class.argmax(axis=1) * (best >= (self.config.least_discovered if unnamed else 0))
        confidence[rest] *= best / np.maximum(by_class.sum(axis=1), 1e-12)

        reasons = None
        if explain:
            owned = np.where(self.topics.classes == classes[:, None], topics, -1).argmax(axis=1)
            reasons = self._reasons(batch, pieces, owned)
        return Labelled(segments_of(pieces), classes.astype(np.int32), confidence, reasons)

    def word_topics(self, batch: Batch) -> np.ndarray:
        pieces, topics, _ = self._read(batch)
        best = np.repeat(topics.argmax(axis=1), np.diff(pieces.edges))
        return np.where(batch.shard.terms >= 0, best, -1).astype(np.int32)

    def mixture(self, batch: Batch) -> np.ndarray:
        return self._read(batch)[2]

    def _read(self, batch: Batch) -> tuple[Pieces, np.ndarray, np.ndarray]:
        pieces = pieces_of(batch.shard, self.config)
        scorers: list[Scorer] = [self.classifier, self.encoder] if self.encoder else [self.classifier]
        return pieces, *posteriors(batch, pieces, scorers, self.chain, self.config)

    def _reasons(self, batch: Batch, pieces: Pieces, topics: np.ndarray) -> list[list[int]]:
        """For each piece, the words that add most to its topic's log odds, by classifier and by chain."""
        edges, terms = pieces.edges, batch.shard.terms
        piece = np.repeat(np.arange(len(topics)), np.diff(edges))
        support = self.classifier.support(batch, segments_of(pieces), self.chain.owner[topics])
        support = self.config.scorer_weight * support + np.log(self.chain.lift[terms, topics[piece]]) * (
            terms >= 0
        )

        order = np.lexsort((-support, piece))
        best = support[order[edges[:-1]]][piece]
        rank = np.arange(len(piece)) - edges[piece]
        kept = order[(rank < MOST_REASONS) & (support[order] > np.maximum(LEAST_SUPPORT * best, 0))]
        ends = np.searchsorted(piece[kept], np.arange(1, len(topics)))
        return [words.tolist() for words in np.split(kept, ends)]

    def state(self) -> tuple[dict[str, Any], State]:
        classifier = self.classifier
        none = {"centre": np.empty(0, np.float32), "dense": classifier.weights.table[:0]}
        encoder, encoder_arrays = self.encoder.state() if self.encoder else (None, none)
        values = {
            "config": asdict(self.config),
            "encoder": encoder,
            "clauses": self.usage.n_clauses,
        }
        return values, {
            **classifier.weights._asdict(),
            "weights": classifier.features.weights,
            "carry": classifier.carry,
            **encoder_arrays,
            "hazard": self.chain.hazard,
            "calibration": self.calibration,
            "occurrences": self.usage.occurrences,
            "vectors": self.usage.vectors,
            "segments": self.segments,
        }

    @classmethod
    def restore(cls, topics: Topics, values: dict[str, Any], arrays: State, vocabulary: Vocabulary) -> Self:
        config, plain = SegmentConfig.restore(values["config"]), unweighted(vocabulary)
        _check(arrays, topics, len(plain.weights))
        smoothing = topics.eta * len(topics.counts) + config.caution
        lift = lift_of(topics.counts, unigram_of(vocabulary.term_counts), smoothing, config.background)
        owner = np.minimum(topics.classes, topics.gamma.shape[1] - 1).astype(np.int32)
        features = Features(plain.of_form, arrays["weights"])
        return cls(
            config=config,
            topics=topics,
            chain=Chain(lift, owner, topics.alpha, arrays["hazard"], config.longest_segment),
            classifier=Classifier(
                features, Weights(*(arrays[name] for name in Weights._fields)), arrays["carry"], config
            ),
            encoder=values["encoder"]
            and EncoderScorer.restore(values["encoder"], arrays, config.sentence_share),
            calibration=arrays["calibration"],
            usage=Usage(arrays["occurrences"], values["clauses"], arrays["vectors"]),
            segments=arrays["segments"],
        )


def _check(arrays: State, topics: Topics, n_features: int) -> None:
    """The kernels don't check bounds, so a damaged file must not get as far as them."""
    n_topics, n_classes = topics.gamma.shape
    shapes = {
        "table": (n_features, n_classes),
        "dense": (len(arrays["centre"]), n_classes),
        "bias": (n_classes,),
        "wider": (2 * bool(len(arrays["wider"])), n_features, n_classes),
        "layout": (LAYOUT * bool(len(arrays["wider"])), n_classes),
        "weights": (n_features,),
        "carry": (len(GAPS),),
        "hazard": (len(GAPS), LONG + 1),
        "calibration": (2,),
        "occurrences": (n_features,),
        "segments": (n_topics,),
    }
    for name, shape in shapes.items():
        if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
            raise ValueError(f"the array {name} is not {shape} finite numbers")
