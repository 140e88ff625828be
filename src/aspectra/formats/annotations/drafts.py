"""What a format's reader hands over, and the steps that make annotations of it.

`interpret_labels` tells aspects from sentiments, `widen_sentences` finds spans where only targets or whole
sentences were labelled, and `settle` makes one annotation of all that was said about a review.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from operator import attrgetter

from aspectra.errors import AspectraError
from aspectra.formats.annotations.checks import Range, validate
from aspectra.formats.annotations.merging import (
    by_range,
    join,
    labels_of,
    pooled_labels,
    separate,
    subtract,
    trim,
    union,
    vote,
)
from aspectra.formats.annotations.sentiments import known_sentiment, split_label
from aspectra.formats.reviews.table import is_missing
from aspectra.records import SENTIMENTS, Annotation, Span, aspect_key
from aspectra.wording import counted

# The text modules are imported where they are used: they load Numba, which most formats never need.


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
class Draft(Annotation):
    """One annotator's view of one review. Its spans may overlap, and their labels are as the file has them.

    Drafts with the same `key` are about the same review. A `final` one overrules the others.
    `labels` are given to the review as a whole, as in a classification project. `sentences`, each with its
    offset, are still to be widened into spans.
    """

    spans: list[Span] = field(default_factory=list)
    unscored: list[Range] = field(default_factory=list)
    where: str = field(kw_only=True)
    labels: list[str] = field(default_factory=list)
    sentences: list[tuple[int, Sentence]] = field(default_factory=list)
    key: str | None = None
    annotator: str = ""
    final: bool = False


# The fields that a draft shares with an annotation.
parts_of = attrgetter(*Annotation.__dataclass_fields__)


def join_sentences(id: str, sentences: Sequence[Sentence], where: str) -> Draft:
    """A review of these sentences, with a space between them."""
    draft = Draft(id, " ".join(sentence.text for sentence in sentences), where=where)
    offset = 0
    for sentence in sentences:
        draft.sentences.append((offset, sentence))
        draft.spans += shift(sentence.spans, offset)
        offset += len(sentence.text) + 1
    return draft


def shift(marks: Iterable[Span], offset: int) -> list[Span]:
    return [replace(mark, start=mark.start + offset, end=mark.end + offset) for mark in marks]


class Notes:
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


def interpret_labels(drafts: Sequence[Draft], notes: Notes) -> list[Draft]:
    """Drafts whose labels are free text, as in any general tool, with aspect and sentiment told apart."""
    if not any(draft.spans for draft in drafts):
        return [_classified(draft, notes) for draft in drafts]
    if all(known_sentiment(mark.aspect) for draft in drafts for mark in draft.spans):
        for draft in drafts:
            notes.add("review", "with sentiments as the only labels, which are read as aspects", draft.where)
        return list(drafts)
    interpreted = []
    for draft in drafts:
        marks, stray = _read_labels(draft.spans)
        for _ in stray:
            notes.add("span", "with a sentiment but no aspect, left unscored", draft.where)
        unscored = draft.unscored + [(mark.start, mark.end) for mark in stray]
        interpreted.append(replace(draft, spans=marks, unscored=unscored))
    return interpreted


def _classified(draft: Draft, notes: Notes) -> Draft:
    """A review from a project without spans: its labels apply to the whole text."""
    marks, stray = _read_labels([Span(0, 1, label) for label in draft.labels if not is_missing(label)])
    if stray:
        notes.add("review", "with a sentiment but no aspect, left unscored", draft.where)
    sentence = Sentence(draft.text, draft.where, implicit=marks, annotated=not stray)
    return replace(draft, sentences=[(0, sentence)], review_labels=labels_of(marks) or draft.review_labels)


def _read_labels(marks: Sequence[Span]) -> tuple[list[Span], list[Span]]:
    """The marks that name an aspect, with their sentiments, and the sentiment marks that found no aspect.

    A mark labelled only with a sentiment gives it to the aspect marks that it overlaps.
    """
    feelings = [mark for mark in marks if known_sentiment(mark.aspect)]
    named = [mark for mark in marks if not known_sentiment(mark.aspect)]
    felt = {
        each: [*by_range([m for m in feelings if known_sentiment(m.aspect) == each])] for each in SENTIMENTS
    }
    spans = []
    for mark in named:
        aspect, own = split_label(mark.aspect)
        beside = [sentiment for sentiment, ranges in felt.items() if _meets(mark, ranges)]
        sentiment = mark.sentiment or own or (beside[0] if len(beside) == 1 else None)
        spans.append(replace(mark, aspect=aspect, sentiment=sentiment))
    covered = list(by_range(named))
    return spans, [mark for mark in feelings if not _meets(mark, covered)]


def _meets(mark: Span, ranges: Sequence[Range]) -> bool:
    return next(subtract(mark.start, mark.end, ranges), None) != (mark.start, mark.end)


def as_targets(draft: Draft) -> Draft:
    """The draft with its marks, which were to be spans, as the targets of their sentences."""
    from aspectra.text.words import sentences

    pieces = by_range(sorted(draft.spans, key=lambda mark: mark.start), sentences(draft.text))
    found = [
        (a, Sentence(draft.text[a:b], draft.where, shift(marks, -a))) for (a, b), marks in pieces.items()
    ]
    return replace(draft, spans=[], sentences=draft.sentences + found)


def widen_sentences(drafts: Sequence[Draft], notes: Notes) -> None:
    """Adds to each draft the marks and unscored ranges that its sentences come to."""
    language = None
    if any(sentence.targets for draft in drafts for _, sentence in draft.sentences):
        from aspectra.text.language import detect_language

        language = detect_language([draft.text for draft in drafts])
    for draft in drafts:
        for offset, sentence in draft.sentences:
            marks, unscored = _widen(sentence, language, notes)
            draft.spans += shift(marks, offset)
            draft.unscored += [(start + offset, end + offset) for start, end in unscored]
        pieces = [sentence for _, sentence in draft.sentences]
        if not draft.review_labels and any(map(_is_unplaced, pieces)):
            draft.review_labels = labels_of(
                mark for piece in pieces for mark in (*piece.implicit, *piece.targets, *piece.spans)
            )
        if draft.review_labels and not (draft.spans or draft.unscored):
            draft.unscored += filter(None, [trim(draft.text, 0, len(draft.text))])


def _is_unplaced(piece: Sentence) -> bool:
    """Whether its labels say only that their aspects come up somewhere in it."""
    if piece.targets or piece.spans or not piece.implicit:
        return False
    from aspectra.text.words import sentences

    return len(_aspects(piece.implicit)) > 1 or len(sentences(piece.text)) > 1


def _widen(sentence: Sentence, language: str | None, notes: Notes) -> tuple[list[Span], list[Range]]:
    """Each target's clause as a span. The rest is unscored, as it may well go on about the same aspects."""
    text, targets, implicit = sentence.text, sentence.targets, sentence.implicit
    whole = trim(text, 0, len(text))
    if whole is None or not sentence.annotated:
        return [], [whole] if whole else []
    aspects = _aspects([*targets, *implicit])
    if not aspects:
        return [], []
    if len(aspects) == 1 and not targets:
        return [join(implicit, *whole)], []
    if not targets:
        notes.add(
            "text", "with several aspects and no place marked, read as whole-text labels", sentence.where
        )
        return [], [whole]
    from aspectra.text.words import clauses

    pieces = by_range(targets, clauses(text, language))  # No cut splits a target.
    free = [bounds for bounds, inside in pieces.items() if not inside]
    unplaced = aspects - _aspects(targets)
    # With no clause to spare, an aspect that has no target must be inside another's clause.
    crowded = bool(unplaced) and not free
    marks, settled = [], []
    for bounds, inside in pieces.items():
        if len(_aspects(inside)) == 1 and not crowded:
            marks.append(join(inside, *bounds))
            settled.append(bounds)
        else:
            marks += inside
    if unplaced or len(settled) + len(free) < len(pieces):
        notes.add("sentence", "left unscored where several aspects can't be told apart", sentence.where)
    if len(aspects) == 1 and implicit:
        marks += [join(implicit, *bounds) for bounds in free]
        settled += free
    return marks, [kept for piece in subtract(*whole, union(settled)) if (kept := trim(text, *piece))]


def _aspects(marks: Sequence[Span]) -> set[str]:
    return {aspect_key(mark.aspect) for mark in marks}


def by_annotator(drafts: Sequence[Draft], annotator: str, name: str) -> list[Draft]:
    chosen = [draft for draft in drafts if draft.annotator == annotator]
    if not chosen:
        names = sorted({draft.annotator for draft in drafts} - {""})
        remedy = f"Choose one of: {', '.join(names)}." if names else "The file names none, so leave it out."
        raise AspectraError(f"{name}: nothing is by the annotator {annotator!r}. {remedy}")
    return chosen


def settle(drafts: Sequence[Draft], notes: Notes) -> list[Annotation]:
    """One annotation for each review, in the file's order."""
    reviews: dict[object, list[Draft]] = defaultdict(list)
    for number, draft in enumerate(drafts):
        reviews[number if draft.key is None else (draft.key, draft.text)].append(draft)
    annotations = []
    for group in reviews.values():
        annotators = defaultdict(list)
        for draft in [draft for draft in group if draft.final] or group:
            annotators[draft.annotator].append(draft)
        views = [_view(own, notes) for own in annotators.values()]
        if len(views) > 1:
            event = "with several annotators: the majority decides each word, and a tie is left unscored"
            notes.add("review", event, group[0].where)
        annotations.append(validate(vote(views) if len(views) > 1 else views[0], group[0].where))
    return annotations


def _view(drafts: Sequence[Draft], notes: Notes) -> Annotation:
    """All that one annotator said about one review, perhaps in several passes."""
    first = drafts[0]
    view = Annotation(*parts_of(first))
    if len(drafts) == 1 and all(one.end <= other.start for one, other in pairwise(first.spans)):
        return view
    spans, disputed = separate(first.text, [mark for draft in drafts for mark in draft.spans])
    view.review_labels = pooled_labels(draft.review_labels or {} for draft in drafts) or None
    for _ in () if view.review_labels else disputed:
        notes.add("overlap", "of different aspects left unscored", first.where)
    # One complete pass makes up for any number of partial ones.
    unscored = (
        [bounds for draft in drafts for bounds in draft.unscored] if all(d.unscored for d in drafts) else []
    )
    ranges = [bounds for bounds in union([*unscored, *disputed], touching=True) if trim(first.text, *bounds)]
    # Passes that each gave the whole text a label add up to several labels, with no place.
    if len(view.review_labels or ()) > 1 and all(draft.labels for draft in drafts):
        spans, ranges = [], list(filter(None, [trim(first.text, 0, len(first.text))]))
    return replace(view, spans=spans, unscored=ranges)
