"""Refits, in a process of their own so that neither their work nor their failure ever holds up the page."""

import multiprocessing
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from aspectra.annotate.sample import text_key
from aspectra.errors import AspectraError, AspectraWarning
from aspectra.formats.annotations import review_key
from aspectra.records import Annotation, Guidance, Review, Span
from aspectra.settings import Settings

if TYPE_CHECKING:
    from aspectra.pipeline.model import FittedModel

T = TypeVar("T")

# The text that a refit reads. This much takes a few seconds, whatever the size of the corpus.
FIT_CHARS = 1_500_000
# Reviews ranked by each refit: more than anyone annotates or skips before the next one ends.
RANKED = 50
# The lengths of a theme's quote: more than its name, and two lines of the panel at most.
_QUOTE_CHARS = range(20, 90)


class Lesson(NamedTuple):
    """Everything that the user has told the model, and the `taught` labels that they have yet to correct."""

    annotations: Sequence[Annotation]
    guidance: Guidance
    taught: Sequence[Annotation] = ()


class Advice(NamedTuple):
    """What the page needs of a refit. `order` and `spans` go by review key; the rest is from `describe`."""

    order: list[str]
    spans: dict[str, list[Span]]
    aspects: list[dict[str, Any]]
    estimate: dict[str, Any] | None
    annotated: int
    warnings: list[str]
    themes: Sequence[dict[str, Any]] = ()


def advise(pool: Mapping[str, Review], lesson: Lesson, seed: int, threads: int | None) -> Advice:
    # Imported here so that only the fitting process pays for them, and the page opens at once.
    from aspectra.annotate.selection import rank
    from aspectra.pipeline.fit import fit

    annotated = [annotation.text for annotation in lesson.annotations]
    taught = {text_key(each.text): Review(each.id, each.text) for each in lesson.taught}
    reviews = _within_budget(taught | dict(pool), set(map(text_key, annotated)))
    annotations = [*lesson.annotations, *lesson.taught]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", AspectraWarning)
        model = fit(reviews.values(), annotations, lesson.guidance, Settings(seed=seed), threads=threads)
    # A review that is labelled already is quicker to correct than another is to mark, so those come first.
    keys = [key for key in reviews if key in taught or not taught]
    best = rank(model, [reviews[key].text for key in keys], annotated, RANKED)
    described, extracted = model.describe(), model.extract(reviews.values())
    return Advice(
        order=[keys[index] for index in best],
        spans={
            key: [span for span in found if not span.discovered]
            for key, found in zip(reviews, extracted, strict=True)
        },
        # What fits no aspect is no subject, and so is not offered to be named.
        aspects=[aspect for aspect in described["aspects"] if aspect["name"] != model.other_aspect],
        estimate=model.model.estimate,
        annotated=len(set(map(review_key, annotated))),
        warnings=list(
            dict.fromkeys(str(item.message) for item in caught if item.category is AspectraWarning)
        ),
        themes=_quoted(described["themes"], list(chain.from_iterable(extracted)), model),
    )


def _quoted(
    themes: list[dict[str, Any]], spans: Sequence[Span], model: "FittedModel"
) -> list[dict[str, Any]]:
    """Each theme with a typical span of a few words, since a name alone says too little to judge it by."""
    short = [(span.theme, span.text) for span in spans if span.theme and len(span.text) in _QUOTE_CHARS]
    typicality = model.typicality([text for _, text in short], [theme for theme, _ in short])
    quotes = dict(short[place] for place in typicality.argsort(kind="stable"))
    return [theme | {"quote": quotes.get(theme["name"])} for theme in themes]


def _within_budget(pool: Mapping[str, Review], annotated: set[str]) -> dict[str, Review]:
    reviews, room = {}, FIT_CHARS
    for key, review in pool.items():
        if key not in annotated and len(review.text) <= room:
            reviews[key] = review
            room -= len(review.text)
    return reviews


class Learner(Generic[T]):
    """`advice` is the latest refit's result, and `problem` says why the latest one failed, if it did.

    One refit runs at a time. Of the lessons that arrive meanwhile, only the newest is fitted.
    """

    def __init__(self, advise: Callable[[Lesson], T]) -> None:
        self.advice: T | None = None
        self.problem: str | None = None
        self._advise = advise
        self._wanted: Lesson | None = None
        self._fitted: Lesson | None = None
        self._changed = threading.Event()
        # A fork would copy the server's threads and its listening socket.
        context = multiprocessing.get_context("spawn")
        self._pipe, their_end = context.Pipe()
        self._process = context.Process(target=_work, args=(their_end,), daemon=True)
        # Ctrl-C reaches both processes, and only the server should answer it. Except on Windows, the new one
        # inherits this, which covers its start.
        on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self._process.start()
        finally:
            signal.signal(signal.SIGINT, on_interrupt)
        their_end.close()
        threading.Thread(target=self._relay, daemon=True).start()

    @property
    def busy(self) -> bool:
        return self._wanted is not self._fitted and not self._pipe.closed

    def teach(self, lesson: Lesson) -> None:
        if lesson != self._wanted:
            self._wanted = lesson
            self._changed.set()

    def close(self) -> None:
        self._process.terminate()
        self._process.join(timeout=3)
        self._process.kill()
        self._changed.set()

    def _relay(self) -> None:
        try:
            self._pipe.send(self._advise)
            while self._changed.wait():
                self._changed.clear()
                lesson = self._wanted
                self._pipe.send(lesson)
                result = self._pipe.recv()
                if isinstance(result, str):
                    self.problem = result
                else:
                    self.advice, self.problem = result, None
                self._fitted = lesson
        except (EOFError, OSError):
            self.problem = "The model has stopped. Your work is still saved. Restart to get new suggestions."
            self._pipe.close()


def _work(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Unlike the default, an exit removes the temporary files of a fit that is under way.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # The pipe closes when the server ends, even by a kill, so this process never stays behind.
    with suppress(EOFError, ConnectionError):
        advise = pipe.recv()
        while True:
            lesson = pipe.recv()
            try:
                result = advise(lesson)
            except (AspectraError, OSError) as error:
                result = str(error)
            pipe.send(result)
