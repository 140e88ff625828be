"""Everything that extraction needs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import length_hint
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from aspectra.engine.blocks import Block, Source, blocks, runs
from aspectra.engine.driver import open_engine
from aspectra.errors import AspectraError
from aspectra.formats import archive
from aspectra.formats.files import StrPath, atomic_write
from aspectra.models.base import Factor, Model, SpanTable, Stage
from aspectra.models.sentiment import SentimentModel
from aspectra.pipeline import description, storage
from aspectra.pipeline.aspects import Aspect, Naming
from aspectra.pipeline.lines import lines_of
from aspectra.pipeline.spans import Found, join, marked, placed, spans_of
from aspectra.pipeline.storage import Origin, text_hash
from aspectra.progress import Progress, silent
from aspectra.records import Guidance, Review, Span
from aspectra.settings import Settings
from aspectra.teachers.onnx import load_encoder
from aspectra.text.batch import Batch
from aspectra.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from distributed import Client

R = TypeVar("R")

BLOCK_CHARS = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    """No method changes it, and a review's result is the same alone, in any batch and on any engine."""

    settings: Settings
    vocabulary: Vocabulary
    model: Model
    sentiment: SentimentModel
    naming: Naming
    guidance: Guidance
    factors: Sequence[Factor]
    origin: Origin

    @classmethod
    def load(cls, path: StrPath) -> Self:
        return cls.from_bytes(archive.read(path), str(path))

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "The model") -> Self:
        return cls(**storage.decode(data, name))

    def save(self, path: StrPath) -> None:
        with atomic_write(path) as file:
            file.write(self.to_bytes())

    def to_bytes(self) -> bytes:
        return storage.encode(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(),)

    @cached_property
    def aspects(self) -> list[Aspect]:
        return self.naming.aspects

    @cached_property
    def theme_names(self) -> list[str]:
        return []

    @property
    def stages(self) -> list[Stage]:
        """What happens to spans once they have an aspect, in order."""
        return [self.sentiment, join]

    def describe(self) -> dict[str, Any]:
        """What `topics --json` prints."""
        return description.describe(self)

    def trained_on(self, text: str) -> bool:
        """Whether this review was among the annotated ones."""
        return text_hash(text) in self._annotated

    def find(self, batch: Batch, explain: bool = False) -> SpanTable:
        """The whole of extraction, for one batch."""
        spans = marked(batch, self.model, self.naming, explain)
        for stage in self.stages:
            if len(spans.aspects):
                spans = stage(batch, spans)
        return spans

    def extract(
        self, texts: Iterable[str | Review], *, min_confidence: float = 0.0, explain: bool = False
    ) -> list[list[Span]]:
        """Each text's spans, worked out on the calling thread."""
        find = self._finding(min_confidence, explain)
        reviews = (text if isinstance(text, Review) else Review("", text) for text in texts)
        return [
            spans
            for block in blocks(reviews, BLOCK_CHARS)
            for spans in self._spans(block, find(block.reviews))
        ]

    def stream(
        self,
        reviews: Iterable[Review],
        *,
        min_confidence: float = 0.0,
        explain: bool = False,
        threads: int | None = None,
        client: "Client | None" = None,
        progress: Progress = silent,
    ) -> Iterator[tuple[Review, list[Span]]]:
        """Each review with its spans, in order, in parallel and in flat memory."""
        find = self._finding(min_confidence, explain)
        for block, found in self._streamed(reviews, find, threads, client, progress):
            yield from zip(block.reviews, self._spans(block, found), strict=True)

    def stream_lines(
        self,
        reviews: Iterable[Review],
        *,
        min_confidence: float = 0.0,
        threads: int | None = None,
        client: "Client | None" = None,
        progress: Progress = silent,
    ) -> Iterator[memoryview]:
        """What `stream` gives, as pieces of a JSON Lines file. Building no `Span` makes it much quicker."""
        find = self._finding(min_confidence, explain=False)
        for block, found in self._streamed(reviews, find, threads, client, progress):
            yield lines_of(found, block.reviews, self.aspects, self.theme_names)

    def mixture(self, texts: Iterable[str]) -> np.ndarray:
        """float64[R, K]: each review's θ."""
        rows = [self.model.mixture(self.vocabulary.batch(run)) for run in runs(texts, len, BLOCK_CHARS)]
        return np.concatenate([np.empty((0, len(self.model.topics.alpha))), *rows])

    def stream_mixtures(
        self,
        reviews: Iterable[Review],
        *,
        threads: int | None = None,
        client: "Client | None" = None,
        progress: Progress = silent,
    ) -> Iterator[tuple[Review, list[float]]]:
        for block, mixtures in self._streamed(reviews, self._mixture, threads, client, progress):
            yield from zip(block.reviews, mixtures.tolist(), strict=True)

    def word_topics(self, texts: Iterable[str]) -> list[list[tuple[int, int, int]]]:
        """The start, end and most likely topic of each word that has a topic."""
        found = []
        for run in runs(texts, len, BLOCK_CHARS):
            batch = self.vocabulary.batch(run)
            shard, topics = batch.shard, self.model.word_topics(batch)
            places = np.flatnonzero(topics >= 0)
            words = np.column_stack([shard.starts, shard.ends, topics])[places]
            for rows in np.split(words, np.searchsorted(places, shard.review_start[1:-1])):
                found.append([(start, end, topic) for start, end, topic in rows.tolist()])
        return found

    @cached_property
    def _annotated(self) -> frozenset[str]:
        return frozenset(self.origin.annotated)

    def _finding(self, min_confidence: float, explain: bool) -> Callable[[list[Review]], Found]:
        if not 0 <= min_confidence <= 1:
            raise AspectraError(f"`min_confidence` is {min_confidence}. Give a probability, from 0 to 1.")
        return partial(self._find, min_confidence=min_confidence, explain=explain)

    def _find(self, reviews: list[Review], min_confidence: float, explain: bool) -> Found:
        batch = self.vocabulary.batch_of(reviews)
        spans = self.find(batch, explain)
        return placed(batch, spans.where(spans.confidence >= min_confidence) if min_confidence else spans)

    def _spans(self, block: Block, found: Found) -> Iterator[list[Span]]:
        return spans_of(found, block.texts, self.aspects, self.theme_names)

    def _mixture(self, reviews: list[Review]) -> np.ndarray:
        return self.mixture(review.text for review in reviews)

    def _streamed(
        self,
        reviews: Iterable[Review],
        task: Callable[[list[Review]], R],
        threads: int | None,
        client: "Client | None",
        progress: Progress,
    ) -> Iterator[tuple[Block, R]]:
        if self.settings.encoder and client is None:
            load_encoder(self.settings.encoder).threads = threads
        progress("Extracting", 0, None)
        with open_engine(threads, client) as engine:
            for block, result in engine.stream(Source(reviews, BLOCK_CHARS), task):
                yield block, result
                progress("Extracting", block.first + len(block.reviews), length_hint(reviews) or None)
