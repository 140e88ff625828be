"""What models are fitted from, and the seams between them: `Labels`, `Model` and `Stage`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from aspectra.engine.base import Checkpoint, State
from aspectra.engine.threads import Engine
from aspectra.models.meaning.space import Space
from aspectra.models.meaning.usage import Usage
from aspectra.progress import Progress
from aspectra.records import SENTIMENTS, Guidance
from aspectra.settings import Settings
from aspectra.teachers.encoder import Pretrained
from aspectra.text.batch import Batch
from aspectra.text.shard import SENTENCE, Segments, Shard
from aspectra.text.vocabulary import Vocabulary

UNSCORED = -1
# Who gave a label. Only PERSON's validate a model; WHOLE_REVIEW is anyone's label that marks no place.
PERSON, LANGUAGE_MODEL, TEACHER, SEED, WHOLE_REVIEW = range(5)


class Labels(NamedTuple):
    """What is said of S segments of a batch. With A named aspects, class A is "no aspect".

    A row of zeros says nothing, and neither is anything said of words outside the segments.

    aspects     float32[S, A + 1]  a distribution over classes
    sentiments  float32[S, 3]      a distribution over SENTIMENTS
    requests    float32[S, 2]      a distribution over "no request" and "a request"
    weights     float32[S]         how much it counts, where a person's label counts 1
    sources     uint8[S]           PERSON, LANGUAGE_MODEL and so on
    unasked     bool[S, A + 1]     the classes that a label on a whole review says nothing of
    """

    batch: Batch
    segments: Segments
    aspects: np.ndarray
    sentiments: np.ndarray
    requests: np.ndarray
    weights: np.ndarray
    sources: np.ndarray
    unasked: np.ndarray

    @classmethod
    def of(cls, batch: Batch, segments: Segments, aspects: np.ndarray, source: int) -> Self:
        """Labels of weight 1 that give aspects alone."""
        size = len(aspects)
        sentiments, requests = np.zeros((size, len(SENTIMENTS)), np.float32), np.zeros((size, 2), np.float32)
        weights, sources = np.ones(size, np.float32), np.full(size, source, np.uint8)
        return cls(
            batch, segments, aspects, sentiments, requests, weights, sources, np.zeros(aspects.shape, bool)
        )

    def where(self, chosen: np.ndarray) -> "Labels":
        segments = Segments(self.segments.first[chosen], self.segments.last[chosen])
        return Labels(self.batch, segments, *(column[chosen] for column in self[2:]))

    def word_labels(self) -> np.ndarray:
        """int64[N]: the number of each word's label, or -1."""
        first, last = self.segments
        words = np.arange(self.batch.shard.n_words)
        before = np.searchsorted(first, words, "right") - 1
        return np.where(words < np.append(last, 0)[before], before, -1)

    def word_classes(self) -> np.ndarray:
        """int32[N]: each word's class, or UNSCORED where none is more likely than not."""
        classes = np.where(self.aspects.max(axis=1) > 0.5, self.aspects.argmax(axis=1), UNSCORED)
        return np.append(classes, UNSCORED)[self.word_labels()].astype(np.int32)


class Factor(NamedTuple):
    """A constraint: `kind` is "must_link" or "cannot_link" (always a pair); `terms` are its words' terms."""

    kind: str
    words: tuple[str, ...]
    terms: tuple[int, ...]


class Previous(NamedTuple):
    """The model that a fit updates, and its named aspects. Its terms come first in the new vocabulary."""

    model: "Model"
    aspects: Sequence[str]


class Centres(NamedTuple):
    """Points of the space (float32[n, dimensions]), and the class that each stands for."""

    points: np.ndarray
    classes: np.ndarray

    def where(self, chosen: np.ndarray) -> "Centres":
        return Centres(self.points[chosen], self.classes[chosen])


class Meaning(NamedTuple):
    """What a fit learns before it reads any aspect's labels: words, the aspects' places, and sentiment."""

    usage: Usage
    space: Space
    centres: Centres
    feeling: "Stage"


@dataclass(frozen=True)
class Training:
    """`engine` holds the unannotated reviews, and `annotated` the rest; either may have none.

    `aspects` are the named aspects, sorted, and then any that were found by meaning.
    `sample` is a bounded, even sample of the engine's reviews.
    Each text of `seeds` is a seed or an aspect's name, as one word whose term is -1 if the corpus lacks it.
    `taught` holds what teachers say of reviews of the sample. `tuned_on` numbers the annotated reviews that
    the `encoder` was tuned on.
    """

    settings: Settings
    guidance: Guidance
    vocabulary: Vocabulary
    aspects: Sequence[str]
    engine: Engine
    sample: Batch
    annotated: Labels
    seeds: Labels
    factors: Sequence[Factor]
    progress: Progress
    checkpoint: Checkpoint
    previous: Previous | None
    taught: Sequence[Labels] = ()
    encoder: Pretrained | None = None
    tuned_on: Sequence[int] = ()
    meaning: Meaning | None = None
    guided: frozenset[str] = frozenset()
    """The aspects that the user names, unlike those that an earlier fit found."""
    complete: bool = False
    """Whether the aspects are all that is wanted, so that none is discovered beside them."""

    @property
    def excluded_terms(self) -> list[list[int]]:
        """The terms that the user says are not of each aspect."""
        words = (self.guidance.excluded.get(name, ()) for name in self.aspects)
        return [sorted({term for word in some for term in self.vocabulary.terms_of(word)}) for some in words]

    @property
    def seed_terms(self) -> list[list[int]]:
        """The terms of each aspect's seeds and name."""
        terms, owners = self.seeds.batch.shard.terms, self.seeds.word_classes()
        return [terms[(owners == aspect) & (terms >= 0)].tolist() for aspect in range(len(self.aspects))]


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


Reasons = Sequence[Sequence[int]]
"""For each segment, the positions of the words that decided it, strongest first."""


class Labelled(NamedTuple):
    """Segments that cover every word of a batch, with each one's class (int32) and its probability."""

    segments: Segments
    classes: np.ndarray
    confidence: np.ndarray
    reasons: Reasons | None = None


class SpanTable(NamedTuple):
    """S spans of a batch, as columns. A -1 is "none", and the reasons are there only on request.

    aspects                  int32[S]       each span's class, which `Naming` shows as an aspect
    confidence               float64[S]     the probability that a word of the span has that aspect
    sentiments               int8[S]        index into SENTIMENTS
    sentiment_probabilities  float32[S, 3]  zeros where there are none
    requests                 bool[S]
    themes                   int32[S]       index into the themes' patterns
    """

    segments: Segments
    aspects: np.ndarray
    confidence: np.ndarray
    sentiments: np.ndarray
    sentiment_probabilities: np.ndarray
    requests: np.ndarray
    themes: np.ndarray
    aspect_reasons: Reasons | None = None
    sentiment_reasons: Reasons | None = None

    @classmethod
    def of(
        cls, segments: Segments, aspects: np.ndarray, confidence: np.ndarray, reasons: Reasons | None = None
    ) -> Self:
        """Spans that no stage has seen yet."""
        size = len(aspects)
        return cls(
            segments,
            aspects,
            confidence.astype(np.float64),
            sentiments=np.full(size, -1, np.int8),
            sentiment_probabilities=np.zeros((size, len(SENTIMENTS)), np.float32),
            requests=np.zeros(size, bool),
            themes=np.full(size, -1, np.int32),
            aspect_reasons=reasons,
            sentiment_reasons=None if reasons is None else [()] * size,
        )

    def where(self, chosen: np.ndarray) -> "SpanTable":
        """The spans that a mask or an array of row numbers picks."""
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        picked: list[Any] = [
            column.take(rows, axis=0)
            if isinstance(column, np.ndarray)
            else column and [column[row] for row in rows.tolist()]
            for column in self[1:]
        ]
        return SpanTable(Segments(self.segments.first[rows], self.segments.last[rows]), *picked)

    def runs(self, shard: Shard, *columns: np.ndarray) -> tuple[np.ndarray, Segments]:
        """The first row and the words of each run of neighbours in a sentence that agree in these columns."""
        first, last = self.segments
        opens = (shard.gaps[first] >= SENTENCE) | (first != np.append(-1, last)[:-1])
        for column in columns:
            opens[1:] |= column[1:] != column[:-1]
        heads = np.flatnonzero(opens)
        return heads, Segments(first[heads], last[np.append(heads, len(first))[1:] - 1])


class Remarks(NamedTuple):
    """The sample's spans with their sentiments, and what each counts when meaning is learnt from them."""

    batch: Batch
    spans: SpanTable
    weights: np.ndarray

    @property
    def complaints(self) -> np.ndarray:
        return (self.spans.sentiments == SENTIMENTS.index("negative")) | self.spans.requests

    def where(self, chosen: np.ndarray) -> "Remarks":
        return Remarks(self.batch, self.spans.where(chosen), self.weights[chosen])


class Stage(Protocol):
    """Adds to spans after their aspects are found. Its result for a review never depends on the batch."""

    def __call__(self, batch: Batch, spans: SpanTable) -> SpanTable: ...


class Model(Protocol):
    """A fitted model. No method changes it, and a review's result never depends on the rest of its batch."""

    topics: Topics
    estimate: dict[str, Any] | None
    """Cross-validated F1 in percent, if any: {"micro", "macro", "aspects": {name: F1}, "reviews"}."""
    held_out: SpanTable | None
    """Straight after a fit: the annotated reviews' spans, each found without its own review's labels."""

    def label(self, batch: Batch, explain: bool = False) -> Labelled: ...

    def word_topics(self, batch: Batch) -> np.ndarray:
        """int32[N]: each word's most likely topic, or -1 for a word that has none."""

    def mixture(self, batch: Batch) -> np.ndarray:
        """float64[R, K]: each review's θ."""

    def state(self) -> tuple[dict[str, Any], State]:
        """What the model file stores besides `topics` and `estimate`: JSON values and arrays.

        The value "config" holds the model's section of the config.
        """

    @classmethod
    def restore(
        cls, topics: Topics, values: dict[str, Any], arrays: State, vocabulary: Vocabulary, space: Space
    ) -> Self: ...
