"""Everything that extraction needs."""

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
from aspectra.models.base import Factor, Model, SpanTable, Stage, with_aspects
from aspectra.models.breaks import Breaks
from aspectra.models.sentiment import SentimentModel
from aspectra.models.themes.model import Themes
from aspectra.pipeline import description, storage, themes
from aspectra.pipeline.aspects import Aspect, Naming
from aspectra.pipeline.spans import Found, found_of, interleaved, join, marked, moved_to, placed, spans_of
from aspectra.pipeline.storage import Origin, text_hash
from aspectra.pipeline.themes import Theme
from aspectra.progress import Progress, silent
from aspectra.records import Annotation, Guidance, Review, Span, aspect_key
from aspectra.settings import Settings
from aspectra.teachers.reading import use_threads
from aspectra.text.batch import Batch
from aspectra.text.shard import REVIEW, split_at
from aspectra.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from distributed import Client

R = TypeVar("R")

BLOCK_CHARS, ENCODED_BLOCK_CHARS = 1_000_000, 40_000
# A text of this many terms has a span, and so passes through every stage.
_WARMING_TERMS = 200


def _paired(reviews: list[Review], result: R) -> tuple[list[Review], R]:
    return reviews, result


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
    themes: Themes | None = None
    breaks: Breaks | None = None
    given: Mapping[str, Annotation] = field(default_factory=dict)
    """Annotations by `review_key`, whose spans stand in for the model's. They are never saved."""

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
        return self.from_bytes, (self.to_bytes(),), {"given": self.given}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def with_annotations(self, annotations: Iterable[Annotation]) -> Self:
        """A model that gives these reviews their annotated spans, and reads any others itself."""
        from aspectra.formats.annotations import merge_annotations, review_key
        from aspectra.formats.annotations.checks import aspects_of, renamed, validate

        valid = [validate(one, f"Annotation {number}") for number, one in enumerate(annotations, 1)]
        placed = [one for one in merge_annotations(valid) if one.spans or not one.review_labels]
        # A class answers to the name that it was fitted under too.
        pairs = zip(self.naming.classes, self.naming.shown, strict=False)
        known = {aspect_key(name): aspect.name for name, aspect in pairs if aspect}
        known |= {aspect_key(aspect.name): aspect.name for aspect in self.aspects}
        names = {name: known.get(aspect_key(name), name) for one in placed for name in aspects_of(one)}
        added = [Aspect(name, False) for name in sorted(names) if aspect_key(name) not in known]
        return replace(
            self,
            naming=self.naming._replace(shown=[*self.naming.shown, *added]),
            given={review_key(one.text): renamed(one, names) for one in placed},
        )

    @cached_property
    def aspects(self) -> list[Aspect]:
        return self.naming.aspects

    @cached_property
    def theme_list(self) -> list[Theme]:
        return themes.listed(self)

    @cached_property
    def theme_names(self) -> list[str]:
        return [theme.name for theme in self.theme_list]

    @property
    def general_aspect(self) -> str | None:
        """The aspect that holds general opinion."""
        return next((theme.aspect for theme in self.theme_list if theme.general), None)

    @property
    def other_aspect(self) -> str | None:
        """The aspect that holds the complaints which fit no other."""
        aspect = self.naming.shown[self.themes.other] if self.themes and self.themes.other >= 0 else None
        return aspect.name if aspect and aspect.discovered else None

    def states_fault(self, name: str) -> bool:
        """Whether a name such as "slow delivery" says that something is wrong, unlike "delivery"."""
        batch = self.vocabulary.batch([name.replace("_", " ")])
        return bool((self.sentiment.leaning(batch, split_at(batch.shard, REVIEW)) < -1).any())

    def held_out(self, reviews: Sequence[Review]) -> tuple[np.ndarray, Found]:
        """The model's own spans, and whether (bool[R]) they owe nothing to each review's labels."""
        fair = np.array([not self.trained_on(review.text) for review in reviews], bool)
        return fair, replace(self, given={})._find(list(reviews), 0.0, False)

    def typicality(self, quotes: Sequence[str], names: Sequence[str]) -> np.ndarray:
        """float32[n], from 0 to 1: how typical each span's text is of the theme with that name."""
        return themes.typicality(self, quotes, names)

    def stages(self, n_named: int, sift: Stage) -> list[Stage]:
        """What happens to spans before they get themes, in order. `sift` deals with those of no aspect."""
        return [self.sentiment, sift, join]

    def describe(self) -> dict[str, Any]:
        """What `topics --json` prints."""
        return description.describe(self)

    def trained_on(self, text: str) -> bool:
        """Whether this review was among the annotated ones."""
        return text_hash(text) in self._annotated

    def find(self, batch: Batch, explain: bool = False) -> SpanTable:
        """The whole of extraction, for one batch."""
        if not self.themes:
            n_named = sum(not aspect.discovered for aspect in self.aspects)
            return self.staged(batch, self.naming, self.stages(n_named, with_aspects), explain)
        strays, give_themes = themes.stages(self)
        classes = themes.unedited(len(self.naming.shown))
        stages = [*self.stages(len(self.naming.classes), strays), give_themes, join]
        return self.staged(batch, classes, stages, explain)

    def staged(
        self, batch: Batch, naming: Naming, stages: Sequence[Stage], explain: bool = False
    ) -> SpanTable:
        spans = marked(self.breaks(batch) if self.breaks else batch, self.model, naming, explain)
        for stage in stages:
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
        """An encoder must remember a block's tokens from one stage to the next."""
        return ENCODED_BLOCK_CHARS if self.settings.encoder else BLOCK_CHARS

    @cached_property
    def _annotated(self) -> frozenset[str]:
        return frozenset(self.origin.annotated)

    def _finding(self, min_confidence: float, explain: bool) -> Callable[[list[Review]], Found]:
        if not 0 <= min_confidence <= 1:
            raise AspectraError(f"`min_confidence` is {min_confidence}. Give a probability, from 0 to 1.")
        return partial(self._find, min_confidence=min_confidence, explain=explain)

    def _find(self, reviews: list[Review], min_confidence: float, explain: bool) -> Found:
        given = self._given(reviews)
        rest = [review for place, review in enumerate(reviews) if place not in given] if given else reviews
        batch = self.vocabulary.batch_of(rest)
        spans = self.find(batch, explain)
        spans = spans.where(spans.confidence >= min_confidence) if min_confidence else spans
        found = placed(batch, spans, np.diff(batch.shard.review_start) > 0)
        if not given:
            return found
        annotated = found_of([one.spans for one in given.values()], self.aspects, self.theme_names)
        annotated = themes.themed(self, [one.text for one in given.values()], annotated)
        return interleaved(found, annotated, np.isin(np.arange(len(reviews)), list(given)), explain)

    def _given(self, reviews: Sequence[Review]) -> dict[int, Annotation]:
        """The annotation of each review that has one, by the review's place."""
        if not self.given:
            return {}
        from aspectra.formats.annotations import review_key

        matches = ((self.given.get(review_key(review.text)), review.text) for review in reviews)
        return {place: moved_to(one, text) for place, (one, text) in enumerate(matches) if one}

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
            for block, result in engine.stream(Source(reviews, self._block_chars), task, finish):
                unmatched = unmatched and not self._given(block.reviews)
                yield block, result
                progress("Extracting", block.first + len(block.reviews), length_hint(reviews) or None)
        if unmatched:
            warn("None of the reviews in `annotations` is among these reviews, so the model marked them all.")
