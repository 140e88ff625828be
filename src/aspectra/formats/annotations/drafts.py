"""What a format's reader hands over, and the steps that make annotations of it.

`interpret_labels` tells aspects from sentiments, `widen_sentences` finds spans where only targets or whole
sentences were labelled, and `settle` makes one annotation of all that was said about a review.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from operator import attrgetter

from aspectra.formats.annotations import merging
from aspectra.formats.annotations.checks import Range, validate
from aspectra.formats.annotations.fields import Place
from aspectra.formats.annotations.merging import by_range, grouped, join, labels_of, subtract, trim, union
from aspectra.formats.annotations.sentiments import known_sentiment, split_label
from aspectra.formats.reviews.table import is_missing
from aspectra.records import Annotation, Span, aspect_key

_NO_ASPECT = "with a sentiment but no aspect, left unscored"


@dataclass
class Sentence:
    """A piece of a review. `targets` widen to their clause, and `spans` stay as they are.

    Both have offsets into `text`. `implicit` aspects are somewhere in it, so their offsets mean nothing.
    """

    text: str
    where: Place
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
    where: Place = field(kw_only=True)
    labels: list[str] = field(default_factory=list)
    sentences: list[tuple[int, Sentence]] = field(default_factory=list)
    key: str | None = None
    annotator: str = ""
    final: bool = False


# The fields that a draft shares with an annotation.
parts_of = attrgetter(*Annotation.__dataclass_fields__)


def join_sentences(id: str, sentences: Sequence[Sentence], where: Place) -> Draft:
    """A review of these sentences, with a space between them."""
    draft, offset = Draft(id, " ".join(sentence.text for sentence in sentences), where=where), 0
    for sentence in sentences:
        draft.sentences.append((offset, sentence))
        draft.spans += _shift(sentence.spans, offset)
        offset += len(sentence.text) + 1
    return draft


def _shift(marks: Iterable[Span], offset: int) -> list[Span]:
    return [replace(mark, start=mark.start + offset, end=mark.end + offset) for mark in marks]


def interpret_labels(given: Iterable[Draft]) -> list[Draft]:
    """Drafts whose labels are free text, as in any general tool, with aspect and sentiment told apart."""
    drafts = list(given)
    labels = {mark.aspect for draft in drafts for mark in draft.spans}
    are_sentiments = all(map(known_sentiment, labels))
    for draft in drafts:
        if not labels:  # In a project without spans, labels apply to the whole text.
            marks, stray = _read_labels([Span(0, 1, each) for each in draft.labels if not is_missing(each)])
            draft.sentences = [(0, Sentence(draft.text, draft.where, implicit=marks, annotated=not stray))]
            draft.review_labels = labels_of(marks) or draft.review_labels
            if stray:
                draft.where.note("review", _NO_ASPECT)
        elif are_sentiments:
            draft.where.note("review", "with sentiments as the only labels, which are read as aspects")
        else:
            draft.spans, stray = _read_labels(draft.spans)
            for mark in stray:
                draft.unscored.append((mark.start, mark.end))
                draft.where.note("span", _NO_ASPECT)
    return drafts


def _read_labels(marks: Sequence[Span]) -> tuple[list[Span], list[Span]]:
    """The marks that name an aspect, with their sentiments, and the sentiment marks that found no aspect.

    A mark labelled only with a sentiment gives it to the aspect marks that it overlaps.
    """

    def meets(mark: Span, ranges: Sequence[Range]) -> bool:
        return next(subtract(mark.start, mark.end, ranges), None) != (mark.start, mark.end)

    feelings = grouped(marks, lambda mark: known_sentiment(mark.aspect))
    named, spans = feelings.pop(None, []), []
    felt, covered = {sentiment: [*by_range(some)] for sentiment, some in feelings.items()}, [*by_range(named)]
    for mark in named:
        aspect, own = split_label(mark.aspect)
        beside = [sentiment for sentiment, ranges in felt.items() if meets(mark, ranges)]
        sentiment = mark.sentiment or own or (beside[0] if len(beside) == 1 else None)
        spans.append(replace(mark, aspect=aspect, sentiment=sentiment))
    return spans, [mark for some in feelings.values() for mark in some if not meets(mark, covered)]


def widen_sentences(drafts: Sequence[Draft], spans_too: bool) -> None:
    """Adds to each draft what its sentences come to. With `spans_too`, its spans are taken for targets."""
    # These load Numba, which most formats never need.
    from aspectra.text.language import detect_language
    from aspectra.text.words import sentences

    for draft in drafts if spans_too else ():
        marks, draft.spans = sorted(draft.spans, key=attrgetter("start")), []
        for (a, b), targets in by_range(marks, sentences(draft.text)).items():
            draft.sentences.append((a, Sentence(draft.text[a:b], draft.where, _shift(targets, -a))))
    has_targets = any(piece.targets for draft in drafts for _, piece in draft.sentences)
    language = detect_language([draft.text for draft in drafts]) if has_targets else None
    for draft in drafts:
        is_unplaced, every_mark = False, []
        for offset, piece in draft.sentences:
            marks, unscored = _widen(piece, language)
            draft.spans += _shift(marks, offset)
            draft.unscored += [(start + offset, end + offset) for start, end in unscored]
            every_mark += [*piece.implicit, *piece.targets, *piece.spans]
            if piece.implicit and not (piece.targets or piece.spans or draft.review_labels):
                # The labels may only say that their aspects come up somewhere in it.
                is_unplaced |= len(_aspects(piece.implicit)) > 1 or len(sentences(piece.text)) > 1
        draft.review_labels = labels_of(every_mark) if is_unplaced else draft.review_labels


def _widen(sentence: Sentence, language: str | None) -> tuple[list[Span], list[Range]]:
    """Each target's clause as a span. The rest is unscored, as it may well go on about the same aspects."""
    from aspectra.text.words import clauses

    text, targets, implicit = sentence.text, sentence.targets, sentence.implicit
    whole, aspects = trim(text, [(0, len(text))]), _aspects([*targets, *implicit])
    if not (whole and sentence.annotated and aspects):
        return [], [] if sentence.annotated else whole
    if not targets and len(aspects) == 1:
        return [join(implicit, *whole[0])], []
    if not targets:
        sentence.where.note("text", "with several aspects and no place marked, read as whole-text labels")
        return [], whole
    pieces = by_range(targets, clauses(text, language))  # No cut splits a target.
    free = [bounds for bounds, inside in pieces.items() if not inside]
    unplaced = aspects - _aspects(targets)
    # With no clause to spare, an aspect that has no target must be inside another's clause.
    is_crowded = unplaced and not free
    settled = {at: inside for at, inside in pieces.items() if len(_aspects(inside)) == 1 and not is_crowded}
    if unplaced or len(settled) + len(free) < len(pieces):
        sentence.where.note("sentence", "left unscored where several aspects can't be told apart")
    if len(aspects) == 1 and implicit:
        settled |= dict.fromkeys(free, implicit)
    marks = [join(inside, *bounds) for bounds, inside in settled.items()]
    marks += [mark for bounds, inside in pieces.items() if bounds not in settled for mark in inside]
    return marks, trim(text, subtract(*whole[0], union(settled)))


def _aspects(marks: Sequence[Span]) -> set[str]:
    return {aspect_key(mark.aspect) for mark in marks}


def settle(drafts: Sequence[Draft]) -> list[Annotation]:
    """One annotation for each review, in the file's order."""
    annotations = []
    for group in grouped(drafts, lambda one: id(one) if one.key is None else (one.key, one.text)).values():
        annotators = grouped([draft for draft in group if draft.final] or group, attrgetter("annotator"))
        views, where = list(map(_view, annotators.values())), group[0].where
        if len(views) > 1:
            where.note("review", "with several annotators: the majority decides, and a tie is left unscored")
        annotations.append(validate(merging.vote(views), where))
    return annotations


def _view(drafts: Sequence[Draft]) -> Annotation:
    """All that one annotator said about one review, perhaps in several passes."""
    first, view = drafts[0], Annotation(*parts_of(drafts[0]))
    whole = trim(first.text, [(0, len(first.text))])
    # Whole-text labels alone say nothing of any word.
    passes = [one.unscored or (whole if one.review_labels and not one.spans else []) for one in drafts]
    if len(drafts) == 1 and all(one.end <= other.start for one, other in pairwise(first.spans)):
        return replace(view, unscored=passes[0])
    view.spans, disputed = merging.separate(first.text, [mark for draft in drafts for mark in draft.spans])
    view.review_labels = merging.pooled_labels(draft.review_labels or {} for draft in drafts) or None
    for _ in () if view.review_labels else disputed:
        first.where.note("overlap", "of different aspects left unscored")
    # One complete pass makes up for any number of partial ones.
    unscored = [bounds for ranges in passes for bounds in ranges] if all(passes) else []
    ranges = union([*unscored, *disputed], touching=True)
    view.unscored = [bounds for bounds in ranges if trim(first.text, [bounds])]
    # Passes that each gave the whole text a label add up to several labels, with no place.
    is_unplaced = len(view.review_labels or ()) > 1 and all(draft.labels for draft in drafts)
    return replace(view, spans=[], unscored=whole) if is_unplaced else view
