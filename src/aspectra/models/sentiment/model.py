"""The fitted sentiment model."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from aspectra.engine.base import State
from aspectra.models.base import SpanTable
from aspectra.models.sentiment.lexicon import Lexicon, Weights
from aspectra.models.sentiment.reading import Reading
from aspectra.records import SENTIMENTS
from aspectra.text.batch import Batch
from aspectra.text.shard import Segments
from aspectra.text.vocabulary import Vocabulary

NEGATIVE, NEUTRAL, POSITIVE = range(len(SENTIMENTS))
NONE = -1


class Learnt(NamedTuple):
    """The weights, and what they say of the corpus.

    bias     the log-odds of praise before any word is read
    scale    how strong the corpus's scores are, as a fraction of the usual; little evidence gives weak ones
    clauses  how many were learnt from
    """

    weights: Weights
    bias: float = 0.0
    scale: float = 1.0
    clauses: int = 0


@dataclass(frozen=True)
class SentimentModel:
    """No method changes it, and a review's result never depends on the rest of its batch.

    A statement with less loudness than `quiet`, in surroundings that don't lean, is neutral.
    """

    learnt: Learnt
    lexicon: Lexicon
    quiet: float

    def __call__(self, batch: Batch, spans: SpanTable) -> SpanTable:
        sentiments, reasons = self.label(batch, spans.segments, spans.aspect_reasons is not None)
        return spans._replace(sentiments=sentiments, sentiment_reasons=reasons)

    def label(
        self, batch: Batch, segments: Segments, explain: bool = False
    ) -> tuple[np.ndarray, list[list[int]] | None]:
        """Each segment's index into SENTIMENTS, or NONE, and on request its deciding words' positions."""
        reading = Reading.of(batch, segments, self.learnt.weights, self.lexicon)
        labels = self._decide(reading)
        if not explain:
            return labels, None
        return labels, reading.reasons(batch.shard, segments, np.where(labels == NONE, 0, labels - NEUTRAL))

    def leaning(self, batch: Batch, segments: Segments) -> np.ndarray:
        """float64[S]: each segment's log-odds of praise, without the corpus's base rate."""
        return Reading.of(batch, segments, self.learnt.weights, self.lexicon).odds

    def _decide(self, reading: Reading) -> np.ndarray:
        # The base rate settles which way an opinion goes, but never turns a plain statement into one.
        labels = np.where(reading.odds + self.learnt.bias > 0, POSITIVE, NEGATIVE).astype(np.int8)
        scale = self.learnt.scale
        labels[reading.loudness * np.maximum(scale, np.abs(reading.odds)) < self.quiet * scale**2] = NEUTRAL
        labels[~reading.heard] = NONE
        return labels

    def state(self) -> tuple[dict[str, Any], State]:
        values: dict[str, Any] = {
            **self.learnt._asdict(),
            "lexicon": self.lexicon._asdict(),
            "quiet": self.quiet,
        }
        return values, values.pop("weights")._asdict()

    @classmethod
    def restore(cls, values: dict[str, Any], arrays: State, vocabulary: Vocabulary) -> Self:
        weights = Weights(*(arrays[name] for name in Weights._fields))
        forms = len(vocabulary.forms)
        if [(array.shape, array.dtype) for array in weights] != [((forms, 2), "f4"), ((forms,), "u1")]:
            raise ValueError("the sentiment weights do not fit the vocabulary")
        learnt = Learnt(weights, float(values["bias"]), float(values["scale"]), int(values["clauses"]))
        return cls(learnt, Lexicon(**values["lexicon"]), float(values["quiet"]))
