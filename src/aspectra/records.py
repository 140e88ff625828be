"""The plain values that every other part passes around."""

import datetime
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Literal

Sentiment = Literal["negative", "neutral", "positive"]
SENTIMENTS: tuple[Sentiment, ...] = ("negative", "neutral", "positive")

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
# Composing accents takes time that grows with the square of their number.
_LONGEST_NAME = 1000
_STRAY = " ,;:!?。、'\"‘’“”«»"


def aspect_key(name: str) -> str:
    """What two spellings of one aspect's name have in common: `Food`, `food.` and `ｆｏｏｄ` are one."""
    plain = " ".join(
        unicodedata.normalize("NFKC", name[:_LONGEST_NAME]).casefold().translate(_INVISIBLE).split()
    )
    return plain.strip(_STRAY).rstrip(f".{_STRAY}") or plain


@dataclass(slots=True)
class Review:
    """One row of an export. `columns` holds the row's other cells, where they were asked for.

    In a survey, `question` is what was asked, and the answers of one person share a `respondent`.
    `author` is the name in an author column. `body` is the body's place in a text that also holds a title,
    pros or cons. A review shares one of its `fingerprints` with each repeat of it.
    """

    id: str
    text: str
    rating: float | None = None
    date: datetime.date | None = None
    entity: str | None = None
    pros: str | None = None
    cons: str | None = None
    columns: Mapping[str, Any] | None = None
    question: str | None = None
    respondent: str | None = None
    author: str | None = None
    body: tuple[int, int] | None = None
    fingerprints: tuple[int, ...] = field(default=(), compare=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """As a tuple, it is pickled several times faster."""
        return Review, _review_values(self)


_review_values = attrgetter(*Review.__dataclass_fields__)


@dataclass(slots=True)
class Span:
    """A stretch of a review about one aspect. Offsets count code points, and `end` is exclusive.

    Extraction fills `text`, `confidence`, `discovered` and, on request, `explanation`, which maps
    "aspect" and "sentiment" to the words that decided each. `extra` keeps a file's unknown keys.
    `request` says that it asks for something, and `sentiment_confidence` is its sentiment's probability.
    """

    start: int
    end: int
    aspect: str
    sentiment: Sentiment | None = None
    text: str = field(default="", compare=False)
    confidence: float | None = None
    discovered: bool = False
    explanation: Mapping[str, Sequence[str]] | None = None
    fine_labels: tuple[str, ...] = ()
    rationales: tuple[str, ...] = ()
    extra: Mapping[str, Any] | None = None
    theme: str | None = None
    request: bool = False
    sentiment_confidence: float | None = None


@dataclass(slots=True)
class Annotation:
    """A review with its spans, marked by a person or extracted by a model.

    Spans are in order and don't overlap. `unscored` holds ranges whose labels are incomplete.
    `labelled_by` is "model" for a language model's labels, and None for a person's. `review_labels` maps
    aspects to sentiments where the review was classified as a whole, with no place marked.

    With `asked`, the record only says whether the review complains of each of those aspects: yes where
    `review_labels` has it as negative, and otherwise no. It says nothing of praise, or of other aspects.
    """

    id: str
    text: str
    spans: Sequence[Span] = ()
    unscored: Sequence[tuple[int, int]] = ()
    extra: Mapping[str, Any] | None = None
    labelled_by: str | None = None
    review_labels: Mapping[str, Sentiment | None] | None = None
    asked: Sequence[str] | None = None


@dataclass(frozen=True)
class Guidance:
    """What an aspects file holds: each aspect's seed words (there may be none), and word constraints.

    `descriptions` has a line about an aspect, `excluded` the words that are not of an aspect, and `themes`
    a few phrases or sentences for each theme that the user defines. `homes` gives such a theme's aspect,
    which then takes what is near the theme, or "" if that is to have no aspect. `centres` says by
    weighted words where an aspect, or a theme with a home, lies in meaning; its name is then only a label.
    """

    aspects: Mapping[str, Sequence[str]] = field(default_factory=dict)
    must_link: Sequence[Sequence[str]] = ()
    cannot_link: Sequence[Sequence[str]] = ()
    descriptions: Mapping[str, str] = field(default_factory=dict)
    excluded: Mapping[str, Sequence[str]] = field(default_factory=dict)
    themes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    homes: Mapping[str, str] = field(default_factory=dict)
    centres: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
