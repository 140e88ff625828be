"""A fitted model at work: the spans of a batch, of a list of reviews, or of a stream."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import length_hint
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from aspectra.engine import open_engine
from aspectra.engine.base import Block, Finish, Source, blocks, runs
from aspectra.errors import AspectraError, warn
from aspectra.formats import archive
from aspectra.formats.files import StrPath, atomic_write
from aspectra.models.base import SpanTable
from aspectra.pipeline import description, model_file
from aspectra.pipeline.annotated import annotations_for, themed
from aspectra.pipeline.aspects import Aspect
from aspectra.pipeline.mismatch import if_suited
from aspectra.pipeline.origin import text_hash
from aspectra.pipeline.parts import Parts
from aspectra.pipeline.spans import Found, found_of, interleaved, placed, spans_of
from aspectra.pipeline.steps import classified, joined
from aspectra.progress import Progress, silent
from aspectra.records import Annotation, Review, Span
from aspectra.teachers.reading import use_threads
from aspectra.text.batch import Batch
from aspectra.text.shard import REVIEW, split_at

if TYPE_CHECKING:
    from distributed import Client

R = TypeVar("R")

BLOCK_CHARS, ENCODED_BLOCK_CHARS = 2_000_000, 40_000
# A text of this many terms has a span, and so passes through every stage.
_WARMING_TERMS = 200


def _paired(reviews: list[Review], result: R) -> tuple[list[Review], R]:
    return reviews, result


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel(Parts):
    """No method changes it, and a review's result is the same alone, in any batch and on any engine."""

    given: Mapping[str, Annotation] = field(default_factory=dict)
    """Annotations by `review_key`, whose spans stand in for the model's. They are never saved."""

    @classmethod
    def load(cls, path: StrPath) -> Self:
        return cls.from_bytes(archive.read(path), str(path))

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "The model") -> Self:
        return cls(**model_file.decode(data, name))

    def save(self, path: StrPath) -> None:
        with atomic_write(path) as file:
            file.write(self.to_bytes())

    def to_bytes(self) -> bytes:
        return model_file.encode(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(),), {"given": self.given}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def with_annotations(self, annotations: Iterable[Annotation]) -> Self:
        """A model that gives these reviews their annotated spans, and reads any others itself."""
        from aspectra.formats.annotations import merge_annotations, review_key
        from aspectra.formats.annotations.checks import aspects_of, renamed, validate

        valid = [validate(one, f"Annotation {number}") for number, one in enumerate(annotations, 1)]
        # A label on a whole review marks no place, and neither does the lack of one among such labels.
        whole = {
            one.labelled_by for one in valid if one.review_labels and not one.spans and one.asked is None
        }
        placed = [
            replace(
                one, spans=[s for s in one.spans if self.current_name(s.aspect) or not self.knows(s.aspect)]
            )
            for one in merge_annotations(valid)
            if one.spans or not (one.asked or one.labelled_by in whole)
        ]
        names = {name: self.current_name(name) or name for one in placed for name in aspects_of(one)}
        added = [Aspect(name, False) for name in sorted(names) if not self.knows(name)]
        return replace(
            self,
            naming=self.naming._replace(shown=[*self.naming.shown, *added]),
            given={review_key(one.text): renamed(one, names) for one in placed},
        )

    def states_fault(self, name: str) -> bool:
        """Whether a name such as "slow delivery" says that something is wrong, unlike "delivery"."""
        batch = self.vocabulary.batch([name.replace("_", " ")])
        return bool((self.sentiment.leaning(batch, split_at(batch.shard, REVIEW)) < -1).any())

    def held_out(self, reviews: Sequence[Review]) -> tuple[np.ndarray, Found]:
        """The model's own spans, and whether (bool[R]) they owe nothing to each review's labels."""
        fair, own = (
            np.array([not self.trained_on(review.text) for review in reviews], bool),
            replace(self, given={}),
        )
        if not self.cross_fitted:
            return fair, own._find(list(reviews), 0.0, False)
        places = self.cross_fitted.places([review.text for review in reviews])
        tested = self._shown(self.cross_fitted.found).of_reviews(places[places >= 0])
        rest = own._find(
            [review for review, place in zip(reviews, places, strict=True) if place < 0], 0.0, False
        )
        return fair | (places >= 0), interleaved(rest, tested, places >= 0, False)

    def typicality(self, quotes: Sequence[str], names: Sequence[str]) -> np.ndarray:
        """float32[n], from 0 to 1: how typical each span's text is of the theme with that name."""
        numbers = {name: number for number, name in enumerate(self.theme_names)}
        return self.themes.typicality(quotes, np.array([numbers[name] for name in names], int))

    def describe(self) -> dict[str, Any]:
        """What `topics --json` prints."""
        return description.describe(self)

    def trained_on(self, text: str) -> bool:
        """Whether this review was among the annotated ones."""
        return text_hash(text) in self._annotated

    def find(self, batch: Batch, explain: bool = False) -> SpanTable:
        """The whole of extraction, for one batch."""
        spans = classified(batch, self.model, self.space, self.naming.general, explain)
        return joined(batch, self.themes(batch, self.sentiment(batch, spans)), self.themes, self.naming)

    def extract(
        self, texts: Iterable[str | Review], *, min_confidence: float = 0.0, explain: bool = False
    ) -> list[list[Span]]:
        """Each text's spans, worked out on the calling thread."""
        find = self._finding(min_confidence, explain)
        reviews = (text if isinstance(text, Review) else Review("", text) for text in texts)
        return [
            spans
            for block in blocks(reviews, self._block_chars)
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
        for block, (_, found) in self._streamed(reviews, find, _paired, threads, client, progress):
            yield from zip(block.reviews, self._spans(block, found), strict=True)

    def stream_found(
        self,
        reviews: Iterable[Review],
        *,
        finish: Finish[Found, Any] = _paired,
        min_confidence: float = 0.0,
        explain: bool = False,
        threads: int | None = None,
        client: "Client | None" = None,
        progress: Progress = silent,
        processes: bool = False,
    ) -> Iterator[Any]:
        """Blocks of reviews with their spans in arrays, or what `finish` makes of the two on any worker."""
        find = self._finding(min_confidence, explain)
        results = self._streamed(reviews, find, finish, threads, client, progress, processes)
        return (result for _, result in results)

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
        for block, (_, mixtures) in self._streamed(
            reviews, self._mixture, _paired, threads, client, progress
        ):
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

    @property
    def _block_chars(self) -> int:
        """A block keeps an encoder's reading of it from one step to the next."""
        return ENCODED_BLOCK_CHARS if self.settings.encoder else BLOCK_CHARS

    @cached_property
    def _annotated(self) -> frozenset[str]:
        return frozenset(self.origin.annotated)

    def _finding(self, min_confidence: float, explain: bool) -> Callable[[list[Review]], Found]:
        if not 0 <= min_confidence <= 1:
            raise AspectraError(f"`min_confidence` is {min_confidence}. Give a probability, from 0 to 1.")
        return partial(self._find, min_confidence=min_confidence, explain=explain)

    def _find(self, reviews: list[Review], min_confidence: float, explain: bool) -> Found:
        given = annotations_for(reviews, self.given)
        rest = [review for place, review in enumerate(reviews) if place not in given] if given else reviews
        batch = self.vocabulary.batch_of(rest)
        spans = self.find(batch, explain)
        spans = spans.where(spans.confidence >= min_confidence) if min_confidence else spans
        found = self._shown(placed(batch, spans, self.sentiment.answered(batch)))
        if not given:
            return found
        annotated = found_of([one.spans for one in given.values()], self.aspects, self.theme_names)
        annotated = themed(self, [one.text for one in given.values()], annotated)
        return interleaved(found, annotated, np.isin(np.arange(len(reviews)), list(given)), explain)

    def _shown(self, found: Found) -> Found:
        aspects, themes = self.shown_as(found.classes, found.patterns)
        return found._replace(aspects=aspects, themes=themes)

    def _spans(self, block: Block, found: Found) -> Iterator[list[Span]]:
        return spans_of(found, block.texts, self.aspects, self.theme_names)

    def _mixture(self, reviews: list[Review]) -> np.ndarray:
        return self.mixture(review.text for review in reviews)

    def _streamed(
        self,
        reviews: Iterable[Review],
        task: Callable[[list[Review]], Any],
        finish: Finish[Any, R],
        threads: int | None,
        client: "Client | None",
        progress: Progress,
        processes: bool = False,
    ) -> Iterator[tuple[Block, R]]:
        use_threads(threads)
        progress("Extracting", 0, None)
        unmatched = bool(self.given)
        # An encoder has threads of its own, and is too large to hold a copy of for each core.
        processes = processes and not (client or self.settings.encoder)
        if processes:
            # The kernels and the lexicon load here, once for all workers, while a reader is still starting.
            made_up = [Review("", ". ".join(self.vocabulary.labels[:_WARMING_TERMS]))]
            finish(made_up, task(made_up))
        with open_engine(threads, client, processes) as engine:
            results = engine.stream(Source(reviews, self._block_chars), task, finish)
            for block, result in if_suited(self.vocabulary, results):
                unmatched = unmatched and not annotations_for(block.reviews, self.given)
                yield block, result
                progress("Extracting", block.first + len(block.reviews), length_hint(reviews) or None)
        if unmatched:
            warn("None of the reviews in `annotations` is among these reviews, so the model marked them all.")
