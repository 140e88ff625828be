"""What a model is fitted from, and what a fitted one offers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from aspectra.engine.base import Checkpoint, Engine, State
from aspectra.progress import Progress
from aspectra.records import Review
from aspectra.settings import Settings
from aspectra.text.batch import Batch
from aspectra.text.shard import Segments
from aspectra.text.vocabulary import Vocabulary

UNSCORED = -1


class Annotated(NamedTuple):
    """The annotated reviews. With A named aspects, class A is "no aspect".

    classes     int32[N]  each word's class, or UNSCORED
    spans       the annotated spans, as runs of words
    aspects     int32[S]  each span's class
    sentiments  int8[S]   index into SENTIMENTS, or -1
    """

    batch: Batch
    classes: np.ndarray
    spans: Segments
    aspects: np.ndarray
    sentiments: np.ndarray


class Factor(NamedTuple):
    """A constraint: `kind` is "must_link" or "cannot_link" (always a pair); `terms` are its words' terms."""

    kind: str
    words: tuple[str, ...]
    terms: tuple[int, ...]


class Previous(NamedTuple):
    """The model that a fit updates. `terms` maps its terms into the new vocabulary, which has them all."""

    model: "Model"
    aspects: Sequence[str]
    terms: np.ndarray


@dataclass(frozen=True)
class Training:
    """`engine` holds the unannotated reviews, and `annotated` the rest; either may have none.

    `sample` is a bounded, even sample of the engine's reviews, with `sample_reviews` their records.
    `aspects` are the named aspects, sorted, and `seeds` holds the terms of each one's seed words and name.
    `seed_words` holds the seed words as they were given, whether or not the corpus has them.
    """

    settings: Settings
    vocabulary: Vocabulary
    engine: Engine
    annotated: Annotated
    sample: Batch
    sample_reviews: Sequence[Review]
    aspects: Sequence[str]
    seeds: Sequence[Sequence[int]]
    seed_words: Sequence[Sequence[str]]
    factors: Sequence[Factor]
    progress: Progress
    checkpoint: Checkpoint
    previous: Previous | None


@dataclass
class Topics:
    """K topics over V terms. With A named aspects, class A is "no aspect" and later ones are discovered.

    counts   float32[V, K]      tokens of each term in each topic, averaged over the kept sweeps
    alpha    float64[K]
    gamma    float64[K, A + 1]  each topic's distribution over the named aspects and "no aspect"
    classes  int32[K]           the class that each topic belongs to
    trace    (sweep, log probability a token) during the fit
    """

    counts: np.ndarray
    alpha: np.ndarray
    eta: float
    gamma: np.ndarray
    classes: np.ndarray
    trace: list[tuple[int, float]] = field(default_factory=list)

    @property
    def beta(self) -> np.ndarray:
        """float64[V, K]: each column is a topic's distribution over terms."""
        smoothed = self.counts.astype(np.float64) + self.eta
        return smoothed / smoothed.sum(axis=0)


class Labelled(NamedTuple):
    """Segments that cover every word of a batch, with each one's class (int32) and its probability.

    `reasons`, when asked for, holds the positions of the words that decided each class, strongest first.
    """

    segments: Segments
    classes: np.ndarray
    confidence: np.ndarray
    reasons: Sequence[Sequence[int]] | None = None


class Model(Protocol):
    """A fitted model. No method changes it, and a review's result never depends on the rest of its batch."""

    topics: Topics
    estimate: dict[str, Any] | None
    """Cross-validated F1 in percent, if any: {"micro", "macro", "aspects": {name: F1}, "reviews"}."""

    @classmethod
    def fit(cls, training: Training) -> Self: ...

    def label(self, batch: Batch, explain: bool = False) -> Labelled: ...

    def word_topics(self, batch: Batch) -> np.ndarray:
        """int32[N]: each word's most likely topic, or -1 for a word that has none."""

    def mixture(self, batch: Batch) -> np.ndarray:
        """float64[R, K]: each review's θ."""

    def state(self) -> tuple[dict[str, Any], State]:
        """What the model file stores besides `topics` and `estimate`: JSON values and arrays."""

    @classmethod
    def restore(
        cls, topics: Topics, values: dict[str, Any], arrays: State, vocabulary: Vocabulary
    ) -> Self: ...
