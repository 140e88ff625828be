"""Marks that overlap, from one annotator, several annotators or several files, as spans that don't."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import TypeVar

from aspectra.errors import warn
from aspectra.formats.annotations.checks import Range, unify_aspects
from aspectra.records import Annotation, Sentiment, Span, aspect_key
from aspectra.text.marks import normalize
from aspectra.wording import counted

K = TypeVar("K")
T = TypeVar("T")
Labels = Mapping[str, Sentiment | None]


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def trim(text: str, ranges: Iterable[Range]) -> list[Range]:
    """Those that hold a word, without the space around them."""
    pieces = ((start, end, part) for start, end in ranges if re.search(r"\w", part := text[start:end]))
    return [(end - len(part.lstrip()), start + len(part.rstrip())) for start, end, part in pieces]


def union(ranges: Iterable[Range], *, touching: bool = False) -> list[Range]:
    """The ranges in order, with those that overlap joined, and on request those that only touch."""
    joined: list[Range] = []
    for start, end in sorted(ranges):
        if joined and start < joined[-1][1] + touching:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def by_range(marks: Sequence[Span], ranges: Iterable[Range] = ()) -> dict[Range, list[Span]]:
    """The union of the marks and the ranges, each piece with the marks that lie in it."""
    pieces = union([*ranges, *((mark.start, mark.end) for mark in marks)])
    inside: dict[Range, list[Span]] = {piece: [] for piece in pieces}
    for mark in marks:
        inside[pieces[bisect_right(pieces, mark.start, key=lambda piece: piece[0]) - 1]].append(mark)
    return inside


def subtract(start: int, end: int, holes: Sequence[Range]) -> Iterator[Range]:
    """What is left of a range without `holes`, which are in order and apart."""
    for index in range(bisect_right(holes, start, key=lambda hole: hole[1]), len(holes)):
        first, last = holes[index]
        if first >= end:
            break
        if start < first:
            yield start, first
        start = last
    if start < end:
        yield start, end


def common_sentiment(sentiments: Iterable[Sentiment | None]) -> Sentiment | None:
    """The sentiment that most of those who give one give."""
    votes = Counter(filter(None, sentiments))
    return next((sentiment for sentiment, count in votes.items() if 2 * count > votes.total()), None)


def join(marks: Sequence[Span], start: int, end: int) -> Span:
    """One span for several marks of the same aspect."""
    return replace(
        marks[0],
        start=start,
        end=end,
        sentiment=common_sentiment(mark.sentiment for mark in marks),
        request=2 * sum(mark.request for mark in marks) >= len(marks),
        fine_labels=tuple(dict.fromkeys(chain.from_iterable(mark.fine_labels for mark in marks))),
        rationales=tuple(dict.fromkeys(chain.from_iterable(mark.rationales for mark in marks))),
    )


def separate(text: str, marks: Sequence[Span]) -> tuple[list[Span], list[Range]]:
    """The spans in order, and the ranges that two aspects claim. Overlapping marks of one aspect join."""
    by_aspect = grouped(sorted(marks, key=lambda mark: mark.start), lambda mark: aspect_key(mark.aspect))
    runs = (run for same in by_aspect.values() for run in by_range(same).items())
    joined = sorted((join(inside, *bounds) for bounds, inside in runs), key=lambda mark: mark.start)
    claimed, reach = [], 0
    for mark in joined:
        if mark.start < reach:
            claimed.append((mark.start, min(mark.end, reach)))
        reach = max(reach, mark.end)
    disputed, spans = union(claimed, touching=True), []
    for mark in joined:
        pieces = list(subtract(mark.start, mark.end, disputed))
        pieces = pieces if pieces == [(mark.start, mark.end)] else trim(text, pieces)
        spans += [replace(mark, start=start, end=end) for start, end in pieces]
    return sorted(spans, key=lambda span: span.start), [bounds for bounds in disputed if trim(text, [bounds])]


def vote(views: Sequence[Annotation]) -> Annotation:
    """What most annotators of one review say. Where no label has a majority, the text is unscored."""
    if len(views) == 1:
        return views[0]
    text = views[0].text
    marked = [(span.start, span.end) for view in views for span in view.spans]
    edges = sorted({0, len(text)}.union(*marked, *(bounds for view in views for bounds in view.unscored)))
    place = {edge: number for number, edge in enumerate(edges)}
    # What each says of the pieces between the edges: a span, None for "unscored", or nothing for "no aspect".
    pieces = [
        dict.fromkeys(n for start, end in union(view.unscored) for n in range(place[start], place[end]))
        | {n: span for span in view.spans for n in range(place[span.start], place[span.end])}
        for view in views
    ]
    runs: list[tuple[dict[int, Span], int, int]] = []
    unscored = []
    for number, (start, end) in enumerate(pairwise(edges)):
        marks = [span for own in pieces if (span := own.get(number))]
        blanks = sum(number not in own for own in pieces)
        most = max(grouped(marks, lambda mark: aspect_key(mark.aspect)).values(), key=len, default=[])
        if 2 * len(most) > len(marks) + blanks:
            winners = {id(mark): mark for mark in most}
            # A span goes on for as long as one of the annotators' own spans does.
            if runs and runs[-1][2] == start and winners.keys() & runs[-1][0]:
                earlier, start, _ = runs.pop()
                winners = earlier | winners
            runs.append((winners, start, end))
        elif blanks <= len(marks):
            unscored.append((start, end))
    spans = [join([*won.values()], *bounds) for won, a, b in runs for bounds in trim(text, [(a, b)])]
    unscored = trim(text, union(unscored, touching=True))
    voters = [view for view in views if view.review_labels or not view.unscored]
    whole = [view.review_labels or labels_of(view.spans) for view in voters]
    # Half of the votes are enough: a label only says "somewhere", while its absence says "nowhere".
    labels = pooled_labels(whole, len(whole) / 2) if any(view.review_labels for view in views) else {}
    all_of_it = trim(text, [(0, len(text))])
    if len(labels) > 1 and spans and [(span.start, span.end) for span in spans] == all_of_it:
        # That span stood for one annotator's only label, and the others saw more.
        spans, unscored = [], all_of_it
    return replace(views[0], spans=spans, unscored=unscored, review_labels=labels or None)


def labels_of(marks: Iterable[Span]) -> Labels:
    """The marks as whole-text labels."""
    return pooled_labels({mark.aspect: mark.sentiment} for mark in marks)


def pooled_labels(views: Iterable[Labels], least: float = 1) -> Labels:
    """The whole-text labels that `least` of the views give, each with the commonest sentiment."""
    votes = grouped((label for view in views for label in view.items()), lambda label: aspect_key(label[0]))
    kept = [given for given in votes.values() if len(given) >= least]
    return {given[0][0]: common_sentiment(sentiment for _, sentiment in given) for given in kept}


def review_key(text: str) -> str:
    """What two copies of one review have in common. Ids can't tell: each export numbers its own rows."""
    return " ".join(normalize("NFC", text).casefold().split())


def merge_annotations(*files: Iterable[Annotation]) -> list[Annotation]:
    """One annotation for each review, where it first appears. They must have passed `validate`.

    A person's labels win over a model's, spans over whole-text labels, and those over answers of yes or no.
    Where people differ, the majority decides each word and a tie is left unscored; a repeat of the same
    labels has one vote. No label depends on the order of the input.
    """
    copies = grouped(unify_aspects(list(chain(*files))), lambda annotation: review_key(annotation.text))
    views = [_distinct(same) for same in copies.values()]
    if disputed := [each[0].id for each in views if len(each) > 1 and not each[0].labelled_by]:
        warn(
            f"Found {counted(len(disputed), 'review')} annotated more than once, and differently, such as "
            f"review {disputed[0]}. The majority decides each word, and a tie is left unscored."
        )
    return list(map(vote, views))


def _distinct(copies: Sequence[Annotation]) -> list[Annotation]:
    """The different views of one review that have a say."""
    if len(copies) == 1:
        return list(copies)
    copies = [copy for copy in copies if not copy.labelled_by] or copies
    if all(copy.asked is not None for copy in copies):
        return [_pooled_answers(copies)]
    copies = [copy for copy in copies if copy.asked is None]
    # Spans say all that whole-text labels do, and where.
    if any(copy.spans and not copy.review_labels for copy in copies):
        copies = [copy for copy in copies if not copy.review_labels]
    # Offsets hold for one spelling of the text alone. Take the one with the most marked.
    _, text = max((sum(span.end - span.start for span in copy.spans), copy.text) for copy in copies)
    views: dict[str, Annotation] = {}
    for copy in copies:
        if copy.text == text:
            marks = [(span.start, span.end, span.aspect, span.sentiment, span.request) for span in copy.spans]
            labels = sorted((copy.review_labels or {}).items())
            views.setdefault(repr((marks, list(copy.unscored), labels)), copy)
    return [views[key] for key in sorted(views)]


def _pooled_answers(copies: Sequence[Annotation]) -> Annotation:
    """Several answers of yes or no on one review. The majority decides each aspect, and a tie is left out."""
    lead: Counter[str] = Counter()
    for copy in copies:
        labels = copy.review_labels or {}
        for aspect in {*(copy.asked or ()), *labels}:
            lead[aspect] += 1 if labels.get(aspect) == "negative" else -1
    asked = sorted(aspect for aspect, votes in lead.items() if votes)
    complaints: Labels = {aspect: "negative" for aspect in asked if lead[aspect] > 0}
    return replace(min(copies, key=lambda copy: copy.text), asked=asked, review_labels=complaints or None)
