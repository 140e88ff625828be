"""The fitted segment model: the classifier gives the evidence, and the chain of topics has the last word."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from aspectra.config import SegmentConfig, check_arrays
from aspectra.engine.base import State
from aspectra.kernels import segments
from aspectra.kernels.meaning import products
from aspectra.kernels.segments import Chain, Pieces
from aspectra.models.base import Centres, Labelled, SpanTable, Topics
from aspectra.models.meaning.space import Space
from aspectra.models.meaning.usage import Features, Usage, unweighted
from aspectra.models.segment.classifier import LAYOUT, Classifier, Nearness, Weights, softmax
from aspectra.models.segment.cuts import LONG, pieces_of, segments_of
from aspectra.models.segment.topics import lift_of, unigram_of
from aspectra.text.batch import Batch
from aspectra.text.shard import GAPS, Segments
from aspectra.text.vocabulary import Vocabulary

MOST_REASONS = 3
# A reason has at least this share of the strongest word's support.
LEAST_SUPPORT = 0.25


def posteriors(
    batch: Batch, pieces: Pieces, classifier: Classifier, chain: Chain
) -> tuple[np.ndarray, np.ndarray]:
    """Each piece's distribution over topics, and each review's θ."""
    scores, config = classifier.scores(batch, segments_of(pieces)), classifier.config
    evidence = softmax(config.scorer_weight * scores) + config.least_evidence
    return segments.posteriors(batch.shard.terms, pieces, evidence.astype(np.float32), chain)


def pooled(topics: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """float32[C, P]: the probability of each group of topics, never 0.

    Python's `sum` adds these rows in one order, where NumPy's would take another for a single piece.
    """
    sums = np.full((n_groups, len(topics)), 1e-6, np.float32)
    for group, column in zip(groups, np.ascontiguousarray(topics.T), strict=True):
        sums[group] += column
    return sums


def margins(chances: np.ndarray) -> np.ndarray:
    """The log odds of each piece's best class, from its `pooled` chances."""
    best = (chances.max(axis=0) / sum(chances)).astype(np.float64).clip(1e-6, 1 - 1e-6)
    return np.log(best / (1 - best))


def calibrated(margin: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-calibration[0] * margin - calibration[1]))


@dataclass
class SegmentModel:
    """`subjects` has the direction of each topic's discovered aspect, or zeros.

    `usage` and `segments` (how many each topic has) serve only a later fit.
    """

    config: SegmentConfig
    topics: Topics
    chain: Chain
    classifier: Classifier
    calibration: np.ndarray
    usage: Usage
    segments: np.ndarray
    subjects: np.ndarray
    estimate: dict[str, Any] | None = None
    held_out: SpanTable | None = None

    @property
    def features(self) -> Features:
        return self.classifier.features

    def label(self, batch: Batch, explain: bool = False) -> Labelled:
        """A piece with no named aspect goes to a likely discovered one, or else to "no aspect" itself."""
        pieces, topics, _ = self._read(batch)
        unnamed = len(self.classifier.weights.bias) - 1
        chances = pooled(topics, self.topics.classes, max(self.topics.classes.max(), unnamed) + 1)
        named = np.vstack([chances[:unnamed], sum(chances[unnamed:])])
        classes, confidence = named.argmax(axis=0), calibrated(margins(named), self.calibration)
        rest = np.flatnonzero(classes == unnamed)
        by_class = chances[unnamed:, rest]
        best = by_class.max(axis=0)
        found, is_likely = by_class.argmax(axis=0), best >= (self.config.least_discovered if unnamed else 0)
        if self.subjects.any():
            first, last = segments_of(pieces)
            points = self.classifier.nearness.space.plain.points(batch, Segments(first[rest], last[rest]))
            subjects = self.subjects[(self.topics.classes == np.c_[unnamed : len(chances)]).argmax(axis=1)]
            nearness = products(points, subjects)[np.arange(len(rest)), found]
            is_likely &= (nearness >= self.config.least_nearness) | ~subjects.any(axis=1)[found]
        classes[rest] += found * is_likely
        confidence[rest] *= best / np.maximum(sum(by_class), 1e-12)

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
        return pieces, *posteriors(batch, pieces, self.classifier, self.chain)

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
        return {"config": asdict(self.config), "clauses": self.usage.n_clauses}, {
            **classifier.weights._asdict(),
            "weights": classifier.features.weights,
            "centres": classifier.nearness.centres.points,
            "centre_classes": classifier.nearness.centres.classes,
            "carry": classifier.carry,
            "hazard": self.chain.hazard,
            "calibration": self.calibration,
            "occurrences": self.usage.occurrences,
            "vectors": self.usage.vectors,
            "segments": self.segments,
            "subjects": self.subjects,
        }

    @classmethod
    def restore(
        cls, topics: Topics, values: dict[str, Any], arrays: State, vocabulary: Vocabulary, space: Space
    ) -> Self:
        config, plain = SegmentConfig.restore(values["config"]), unweighted(vocabulary)
        _check(arrays, topics, len(plain.weights), space)
        smoothing, n_classes = topics.eta * len(topics.counts), topics.gamma.shape[1]
        lift = lift_of(topics.counts, unigram_of(vocabulary.term_counts), smoothing, config.background)
        owner = np.minimum(topics.classes, n_classes - 1).astype(np.int32)
        classifier = Classifier(
            Features(plain.of_form, arrays["weights"]),
            Nearness(space, Centres(arrays["centres"], arrays["centre_classes"]), n_classes),
            Weights(*(arrays[name] for name in Weights._fields)),
            arrays["carry"],
            config,
        )
        usage = Usage(arrays["occurrences"], values["clauses"], arrays["vectors"], arrays["vectors"][:, :0])
        chain = Chain(lift, owner, topics.alpha, arrays["hazard"], config.longest_segment)
        calibration, sizes, subjects = (arrays[name] for name in ("calibration", "segments", "subjects"))
        return cls(config, topics, chain, classifier, calibration, usage, sizes, subjects)


def _check(arrays: State, topics: Topics, n_features: int, space: Space) -> None:
    (n_topics, n_classes), wide, owners = (
        topics.gamma.shape,
        bool(len(arrays["wider"])),
        arrays["centre_classes"],
    )
    shapes = {
        "table": ((n_features, n_classes), "f4"),
        "dense": ((space.n_dense, n_classes), "f4"),
        "bias": ((n_classes,), "f4"),
        "wider": ((2 * wide, n_features, n_classes), "f4"),
        "layout": ((LAYOUT * wide, n_classes), "f4"),
        "weights": ((n_features,), "f4"),
        "centres": ((len(owners), space.dimensions), "f4"),
        "centre_classes": ((len(owners),), "i4"),
        "carry": ((len(GAPS),), "f8"),
        "hazard": ((len(GAPS), LONG + 1), "f8"),
        "calibration": ((2,), "f8"),
        "occurrences": ((n_features,), "i8"),
        "segments": ((n_topics,), "f8"),
        "subjects": ((n_topics, len(space.centre)), "f4"),
    }
    check_arrays(arrays, shapes)
    if ((owners < 0) | (owners >= n_classes)).any():
        raise ValueError("a centre points outside the model")
