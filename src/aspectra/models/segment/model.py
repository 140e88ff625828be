"""The fitted segment model."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from aspectra.engine.base import State
from aspectra.kernels import segments
from aspectra.kernels.segments import Chain
from aspectra.models.base import Labelled, Topics, Training
from aspectra.models.segment.cuts import LONG
from aspectra.models.segment.decoder import CAUTION, Decoder
from aspectra.models.segment.encoding import Encoding
from aspectra.models.segment.features import Features, View, unweighted
from aspectra.models.segment.head import Head, calibrated, margins
from aspectra.models.segment.reasons import reasons
from aspectra.models.segment.sampler import background_of, lift_of
from aspectra.models.segment.vectors import Usage
from aspectra.text.batch import Batch
from aspectra.text.shard import GAPS, Segments
from aspectra.text.vocabulary import Vocabulary

# Beside named aspects, much of what is left is about nothing. A discovered aspect must be this probable.
LEAST_DISCOVERED = 0.4


@dataclass
class SegmentModel:
    """`usage` and `segments` (how many each topic has) serve only a later update."""

    topics: Topics
    features: Features
    encoding: Encoding | None
    decoder: Decoder
    calibration: np.ndarray
    usage: Usage
    segments: np.ndarray
    estimate: dict[str, Any] | None = None

    @classmethod
    def fit(cls, training: Training) -> "SegmentModel":
        # Extraction starts sooner without the optimisers that fitting imports.
        from aspectra.models.segment.learning import learn

        return learn(training)

    def label(self, batch: Batch, explain: bool = False) -> Labelled:
        """A piece with no named aspect goes to a likely discovered one, or else to "no aspect" itself."""
        view = self._view(batch)
        topics, _ = self.decoder.posteriors(view)
        scores = self.decoder.class_scores(topics)
        classes, confidence = scores.argmax(axis=1), calibrated(margins(scores), self.calibration)
        unnamed = scores.shape[1] - 1
        rest = np.flatnonzero(classes == unnamed)
        by_class = segments.pool(topics[rest], self.topics.classes, self.topics.classes.max() + 1)[
            :, unnamed:
        ]
        best = by_class.max(axis=1)
        classes[rest] += by_class.argmax(axis=1) * (best >= (LEAST_DISCOVERED if unnamed else 0))
        confidence[rest] *= best / np.maximum(by_class.sum(axis=1), 1e-12)

        why = None
        if explain:
            owned = np.where(self.topics.classes == classes[:, None], topics, -1).argmax(axis=1)
            why = reasons(view, self.features, self.decoder, owned)
        edges = view.pieces.edges
        return Labelled(Segments(edges[:-1], edges[1:]), classes.astype(np.int32), confidence, why)

    def word_topics(self, batch: Batch) -> np.ndarray:
        view = self._view(batch)
        topics = np.repeat(self.decoder.posteriors(view)[0].argmax(axis=1), np.diff(view.pieces.edges))
        return np.where(batch.shard.terms >= 0, topics, -1).astype(np.int32)

    def mixture(self, batch: Batch) -> np.ndarray:
        return self.decoder.posteriors(self._view(batch))[1]

    def _view(self, batch: Batch) -> View:
        return self.features.view(batch, self.encoding)

    def state(self) -> tuple[dict[str, Any], State]:
        decoder, encoding = self.decoder, self.encoding
        values = {
            "encoder": encoding
            and {"name": encoding.name, "fingerprint": encoding.fingerprint, "scale": encoding.scale},
            "clauses": self.usage.n_clauses,
        }
        return values, decoder.head._asdict() | {
            "weights": self.features.weights,
            "centre": encoding.centre if encoding else np.empty(0, np.float32),
            "carry": decoder.carry,
            "hazard": decoder.chain.hazard,
            "calibration": self.calibration,
            "occurrences": self.usage.occurrences,
            "vectors": self.usage.vectors,
            "segments": self.segments,
        }

    @classmethod
    def restore(cls, topics: Topics, values: dict[str, Any], arrays: State, vocabulary: Vocabulary) -> Self:
        plain = unweighted(vocabulary)
        _check(arrays, topics, len(plain.weights))
        smoothing = topics.eta * len(topics.counts) + CAUTION
        lift = lift_of(topics.counts, background_of(vocabulary.term_counts), smoothing)
        owner = np.minimum(topics.classes, topics.gamma.shape[1] - 1).astype(np.int32)
        head = Head(*(arrays[name] for name in Head._fields))
        return cls(
            topics=topics,
            features=Features(plain.of_form, arrays["weights"]),
            encoding=values["encoder"] and Encoding(**values["encoder"], centre=arrays["centre"]),
            decoder=Decoder(head, arrays["carry"], Chain(lift, owner, topics.alpha, arrays["hazard"])),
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
