"""What a reader of another tool's format hands over, and the counts of what it could not use."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from aspectra.records import Sentiment, Span
from aspectra.wording import counted

Range = tuple[int, int]


class Record(NamedTuple):
    """A parsed JSON object, its number in the file, and its place as messages give it."""

    fields: dict[str, Any]
    number: int
    where: str


@dataclass
class Sentence:
    """A piece of a review. `targets` widen to their clause, and `spans` stay as they are.

    Both have offsets into `text`. `implicit` aspects are somewhere in it, so their offsets mean nothing.
    """

    text: str
    where: str
    targets: list[Span] = field(default_factory=list)
    implicit: list[Span] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    annotated: bool = True


@dataclass
class Draft:
    """One annotator's view of one review. Its marks may overlap, and their labels are as the file has them.

    Drafts with the same `key` are about the same review. A `final` one overrules the others.
    `labels` are given to the review as a whole, as in a classification project. `sentences`, each with its
    offset, are still to be widened into marks.
    """

    id: str
    text: str
    where: str
    marks: list[Span] = field(default_factory=list)
    unscored: list[Range] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    sentences: list[tuple[int, Sentence]] = field(default_factory=list)
    key: str | None = None
    annotator: str = ""
    final: bool = False
    extra: Mapping[str, Any] | None = None
    labelled_by: str | None = None
    review_labels: Mapping[str, Sentiment | None] | None = None


def join_sentences(id: str, sentences: Sequence[Sentence], where: str) -> Draft:
    """A review of these sentences, with a space between them."""
    draft = Draft(id, " ".join(sentence.text for sentence in sentences), where)
    offset = 0
    for sentence in sentences:
        draft.sentences.append((offset, sentence))
        draft.marks += shift(sentence.spans, offset)
        offset += len(sentence.text) + 1
    return draft


def shift(marks: Iterable[Span], offset: int) -> list[Span]:
    return [replace(mark, start=mark.start + offset, end=mark.end + offset) for mark in marks]


class Tally:
    """Counts events by kind, so that a file gives one warning for each kind and not one for each record."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._counts: Counter[tuple[str, str]] = Counter()
        self._first: dict[tuple[str, str], str] = {}

    def add(self, noun: str, event: str, where: str) -> None:
        """`event` follows the counted noun: "3 tasks" "skipped, as nobody annotated them"."""
        self._counts[noun, event] += 1
        self._first.setdefault((noun, event), where.removeprefix(f"{self._name}, "))

    def lines(self) -> list[str]:
        return [
            f"{counted(count, noun)} {event} ({'first: ' if count > 1 else ''}{self._first[noun, event]})"
            for (noun, event), count in self._counts.items()
        ]
