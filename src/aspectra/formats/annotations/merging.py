"""Marks that overlap, from one annotator, several annotators or several files, as spans that don't."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise

from aspectra.errors import warn
from aspectra.formats.annotations.checks import Range, unify_aspects
from aspectra.records import Annotation, Sentiment, Span, aspect_key
from aspectra.text.marks import normalize
from aspectra.wording import counted

_WORD = re.compile(r"\w")


def trim(text: str, start: int, end: int) -> Range | None:
    """The range without the space around it, or None if it holds no word."""
    if not _WORD.search(text, start, end):
        return None
    piece = text[start:end]
    return start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())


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
    by_aspect = defaultdict(list)
    for mark in sorted(marks, key=lambda mark: mark.start):
        by_aspect[aspect_key(mark.aspect)].append(mark)
    runs = (run for same in by_aspect.values() for run in by_range(same).items())
    joined = sorted((join(inside, *bounds) for bounds, inside in runs), key=lambda mark: mark.start)
    claimed, reach = [], 0
    for mark in joined:
        if mark.start < reach:
            claimed.append((mark.start, min(mark.end, reach)))
        reach = max(reach, mark.end)
    disputed = union(claimed, touching=True)
    spans = []
    for mark in joined:
        pieces = list(subtract(mark.start, mark.end, disputed))
        if pieces == [(mark.start, mark.end)]:
            spans.append(mark)
        else:
            trimmed = filter(None, (trim(text, *piece) for piece in pieces))
            spans += [replace(mark, start=start, end=end) for start, end in trimmed]
    return sorted(spans, key=lambda span: span.start), [bounds for bounds in disputed if trim(text, *bounds)]


def vote(views: Sequence[Annotation]) -> Annotation:
    """What most annotators of one review say. Where no label has a majority, the text is unscored."""
    text = views[0].text
    views = [replace(view, unscored=union(view.unscored)) for view in views]
    edges = {0, len(text)}
    for view in views:
        edges.update(*view.unscored, *((span.start, span.end) for span in view.spans))
    runs: list[tuple[dict[int, Span], int, int]] = []
    unscored = []
    for start, end in pairwise(sorted(edges)):
        marks = [span for view in views if (span := _span_at(view.spans, start))]
        blanks = sum(not _span_at(view.spans, start) and not _is_unscored(view, start) for view in views)
        voters = len(marks) + blanks
        key, votes = (Counter(aspect_key(mark.aspect) for mark in marks).most_common(1) or [("", 0)])[0]
        if 2 * votes > voters:
            winners = {id(mark): mark for mark in marks if aspect_key(mark.aspect) == key}
            # A span goes on for as long as one of the annotators' own spans does.
            if runs and runs[-1][2] == start and any(mark in runs[-1][0] for mark in winners):
                earlier, start, _ = runs.pop()
                earlier.update(winners)
                winners = earlier
            runs.append((winners, start, end))
        elif 2 * blanks <= voters:
            unscored.append((start, end))
    spans = [join([*won.values()], *bounds) for won, start, end in runs if (bounds := trim(text, start, end))]
    unscored = [kept for bounds in union(unscored, touching=True) if (kept := trim(text, *bounds))]
    labels = _vote_on_labels(views) if any(view.review_labels for view in views) else {}
    if len(labels) > 1 and [(span.start, span.end) for span in spans] == [trim(text, 0, len(text))]:
        # That span stood for one annotator's only label, and the others saw more.
        spans, unscored = [], [(spans[0].start, spans[0].end)]
    return replace(views[0], spans=spans, unscored=unscored, review_labels=labels or None)


def labels_of(marks: Iterable[Span]) -> dict[str, Sentiment | None]:
    """The marks as whole-text labels."""
    return pooled_labels({mark.aspect: mark.sentiment} for mark in marks)


def pooled_labels(
    views: Iterable[Mapping[str, Sentiment | None]], least: float = 1
) -> dict[str, Sentiment | None]:
    """The whole-text labels that `least` of the views give, each with the commonest sentiment."""
    votes = defaultdict(list)
    for view in views:
        for aspect, sentiment in view.items():
            votes[aspect_key(aspect)].append((aspect, sentiment))
    kept = [given for given in votes.values() if len(given) >= least]
    return {given[0][0]: common_sentiment(sentiment for _, sentiment in given) for given in kept}


def _vote_on_labels(views: Sequence[Annotation]) -> dict[str, Sentiment | None]:
    """Half of the votes are enough: a label only says "somewhere", while its absence says "nowhere"."""
    complete = [
        view.review_labels or labels_of(view.spans)
        for view in views
        if view.review_labels or not view.unscored
    ]
    return pooled_labels(complete, len(complete) / 2)


def _span_at(spans: Sequence[Span], offset: int) -> Span | None:
    index = bisect_right(spans, offset, key=lambda span: span.end)
    return spans[index] if index < len(spans) and spans[index].start <= offset else None


def _is_unscored(view: Annotation, offset: int) -> bool:
    return not any(subtract(offset, offset + 1, view.unscored))


def review_key(text: str) -> str:
    """What two copies of one review have in common. Ids can't tell: each export numbers its own rows."""
    return " ".join(normalize("NFC", text).casefold().split())


def merge_annotations(*files: Iterable[Annotation]) -> list[Annotation]:
    """One annotation for each review, where it first appears. They must have passed `validate`.

    A person's labels win over a model's, spans over whole-text labels, and those over answers of yes or no.
    Where people differ, the majority decides each word and a tie is left unscored; a repeat of the same
    labels has one vote. No label depends on the order of the input.
    """
    copies = defaultdict(list)
    for annotation in unify_aspects(list(chain(*files))):
        copies[review_key(annotation.text)].append(annotation)
    views = [_distinct(same) for same in copies.values()]
    if disputed := [each[0].id for each in views if len(each) > 1 and not each[0].labelled_by]:
        warn(
            f"Found {counted(len(disputed), 'review')} annotated more than once, and differently, such as "
            f"review {disputed[0]}. The majority decides each word, and a tie is left unscored."
        )
    return [vote(each) if len(each) > 1 else each[0] for each in views]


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
    complaints: dict[str, Sentiment | None] = {aspect: "negative" for aspect in asked if lead[aspect] > 0}
    return replace(min(copies, key=lambda copy: copy.text), asked=asked, review_labels=complaints or None)
