"""doccano's JSON Lines and CSV, in the layouts of its successive versions.

Its editor counts UTF-16 units, or graphemes if the project says so, and labels that a script imported stay in
code points. The export doesn't say which, so another unit is taken where only it gives whole words.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import Any

import regex

from aspectra.formats.annotations.checks import Range, check_range
from aspectra.formats.annotations.drafts import Draft
from aspectra.formats.annotations.fields import Place, Record, as_details, as_id, details_of
from aspectra.formats.annotations.merging import grouped
from aspectra.formats.annotations.offsets import Offsets
from aspectra.formats.annotations.sentiments import joint_label, known_sentiment, split_label
from aspectra.formats.reviews.table import cell_text
from aspectra.records import Annotation, Span

COLUMNS = ("id", "text", "data", "label", "comments", "user", "annotation_approver")
_LABEL_KEYS = ("entities", "label", "labels", "annotations")
# doccano carries unknown keys along. This one says that the unit is UTF-16, and that "no labels" is meant.
_OURS = {"written_by": "aspectra"}
_SHARED = (
    "with repeated labels, as a shared project mixes its annotators: the majority decides each place. "
    'For a file for each, turn off "Share annotations" and export again'
)
_Mark = tuple[Range, str]
_NO_PLACE = (-1, -1)
_INSIDE_WORD = regex.compile(r"(?<=\w)\w|\p{M}")


def recognises(record: Record) -> bool:
    return any(isinstance(record.get(key), list | dict) for key in _LABEL_KEYS)


def from_rows(rows: Sequence[Record]) -> list[Record] | None:
    """The records of a classification project's CSV, where # joins labels, or None for any other table."""
    header = rows[0].keys()
    if "label" not in header or not {"text", "data"} & header:
        return None
    cells = [cell_text(row.get("label")).strip() for row in rows]
    joined = [cell.split("#") for cell in cells if "#" in cell]
    # doccano sorts the labels that it joins. SemEval's ENTITY#ATTRIBUTE is one label, whose parts are none.
    are_sorted = all(each == sorted(each) for each in joined) and not "".join(cells).isupper()
    stand_alone = any(map(set(cells).issuperset, joined))
    joins = joined and all(map(all, joined)) and (are_sorted or stand_alone)
    # A sheet that people keep may have these columns too, with a row for each sentence or aspect.
    ids = [(row.get("id"), row.number) for row in rows]
    kept = "sentiment" in header or any(id and (id, line + 1) == after for (id, line), after in pairwise(ids))
    if "annotation_approver" not in header and sum([bool(joins), "comments" in header, not kept]) < 2:
        return None
    for row, cell in zip(rows, cells, strict=True):
        row.update({key: cell_text(value) for key, value in row.items()}, label=cell.split("#"))
    return list(rows)


def read(records: Sequence[Record]) -> Iterator[Draft]:
    copies: Counter[tuple[str, str]] = Counter()
    for record in records:
        text = record.text("data" if "text" not in record and "data" in record else "text")
        where, kind = record.where, next(filter(record.get, _LABEL_KEYS), "")
        holder, kind = (record.child(kind), "entities") if type(record.get(kind)) is dict else (record, kind)
        items = [item for item in holder.listed(kind) if not isinstance(item, str) or item.strip()]
        id, ours = as_id(record.get("id"), record.number), _OURS.items() <= record.items()
        # Each annotator has a file of their own, without their name. Joined, the files repeat an id.
        copies[id, text] += 1
        if not items and not ours:
            where.note("review", "skipped, with no labels: doccano also exports what nobody has read")
            continue
        # doccano adds "Comments". Without them, the file is as we wrote it, and each line stands alone.
        key = None if ours and "Comments" not in record else id
        for user, own in grouped(items, partial(_user, record)).items() or [("", [])]:
            draft = Draft(id, text, where=where, key=key, annotator=user or str(copies[id, text]))
            marks = _majority([_mark(item, where) for item in own], where)
            draft.labels = [label for bounds, label in marks if bounds == _NO_PLACE]
            draft.spans = _in_code_points([mark for mark in marks if mark[0] != _NO_PLACE], text, ours, where)
            if ours and isinstance(record.get("aspectra"), dict):
                _restore(draft, record.child("aspectra"))
            yield draft


def _user(record: Record, item: Any) -> str:
    # Only the earliest versions, which have an approver, name the annotator beside the text.
    named = record.get("user", "") if "annotation_approver" in record else ""
    return str(item.get("user", named) if isinstance(item, dict) else named)


def _mark(item: Any, where: Place) -> _Mark:
    if isinstance(item, str):
        item = [*_NO_PLACE, item]
    elif isinstance(item, dict):
        bounds = [item.get(f"{edge}_offset", item.get(edge)) for edge in ("start", "end")]
        item = [*(_NO_PLACE if bounds == [None, None] else bounds), item.get("label")]
    if not isinstance(item, list) or len(item) != 3:
        raise where.error('a label must be [start, end, "name"]. Export a sequence labelling project.')
    mark = Record(dict(zip(("start", "end", "name"), item, strict=True)), where, owner="a label's ")
    if type(mark["name"]) is int:
        where.note("span", 'named by a number: export as "JSON (Text-Labels)" for the names')
        mark["name"] = f"label {mark['name']}"
    return mark.bounds(), mark.text("name")


def _majority(marks: list[_Mark], where: Place) -> list[_Mark]:
    """A shared project's export lists everyone's labels together, and only their repeats show it."""
    if len(votes := Counter(marks)) < len(marks):
        where.note("review", _SHARED)
    most = {bounds: count for (bounds, _), count in reversed(votes.most_common())}
    # A whole text may have several labels, so there half of the votes will do. A sentiment has no rival.
    needed = {bounds: count / 2 if bounds == _NO_PLACE else count for bounds, count in most.items()}
    return [mark for mark, count in votes.items() if count >= needed[mark[0]] or known_sentiment(mark[1])]


def _restore(draft: Draft, written: Record) -> None:
    """Puts back what doccano can't show. It holds only for labels that nobody has changed since."""
    details = {str(each.get("label")): as_details(each) for each in written.children("spans")}
    labels = [str([mark.start, mark.end, mark.aspect]) for mark in draft.spans]
    draft.spans = [replace(one, **details.get(key, {})) for one, key in zip(draft.spans, labels, strict=True)]
    if set(labels) == set(details):
        draft.labelled_by = "model" if written.get("labelled_by") == "model" else None
        draft.review_labels = dict(map(split_label, written.texts("review_labels"))) or None


def _in_code_points(marks: list[_Mark], text: str, ours: bool, where: Place) -> list[Span]:
    def are_words(convert: Callable[[int], int]) -> bool:
        """Whether each range looks like a selection: it cuts no word and doesn't begin with a space."""
        ranges = [(convert(start), convert(end)) for (start, end), _ in marks]
        inside = all(0 <= start < end <= len(text) and not text[start].isspace() for start, end in ranges)
        return inside and not any(_INSIDE_WORD.match(text, edge) for edge in chain(*ranges))

    chosen: Callable[[int], int] = Offsets(text).from_utf16
    if not ours and not are_words(chosen):
        graphemes = dict(enumerate([0, *(match.end() for match in regex.finditer(r"\X", text))]))
        units: dict[str, Any] = {"code points": int, "graphemes": lambda offset: graphemes.get(offset, -1)}
        if unit := next((name for name in units if are_words(units[name])), None):
            chosen = units[unit]
            where.note("review", f"read with offsets in {unit}, as UTF-16 units would cut words")
    what = f"{where}: the span"
    return [Span(*check_range(chosen(a), chosen(b), text, what), label) for (a, b), label in marks]


def to_example(review: Annotation) -> dict[str, Any]:
    units = Offsets(review.text).to_utf16
    marks = [(span, joint_label(span.aspect, span.sentiment)) for span in review.spans]
    labels = [[units(span.start), units(span.end), label] for span, label in marks]
    example: dict[str, Any] = {"id": review.id, "text": review.text, "label": labels} | _OURS
    if review.labelled_by or review.review_labels or any(map(details_of, review.spans)):
        details = [{"label": [span.start, span.end, label]} | details_of(span) for span, label in marks]
        whole = [joint_label(*label) for label in (review.review_labels or {}).items()]
        example["aspectra"] = {"labelled_by": review.labelled_by, "review_labels": whole, "spans": details}
    return example
