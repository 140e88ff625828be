"""doccano's JSON Lines and CSV, in the layouts of its successive versions.

Its editor counts UTF-16 units, or graphemes if the project says so, and labels that a script imported stay in
code points. The export doesn't say which, so another unit is taken where only it gives whole words.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from aspectra.errors import AspectraError
from aspectra.formats.annotations.checks import Range, check_range
from aspectra.formats.annotations.drafts import Draft, Notes
from aspectra.formats.annotations.fields import Record, as_details, as_id, as_offset, as_text, details_of
from aspectra.formats.annotations.offsets import Offsets
from aspectra.formats.annotations.sentiments import joint_label, known_sentiment, split_label
from aspectra.formats.reviews.table import cell_text
from aspectra.records import Annotation, Span

COLUMNS = ("id", "text", "data", "label", "comments", "user", "annotation_approver")
_LABEL_KEYS = ("entities", "label", "labels", "annotations")
# doccano carries unknown keys along. This one says that the unit is UTF-16, and that "no labels" is meant.
_OURS = {"written_by": "aspectra"}
_NO_PLACE = (-1, -1)


def recognises(record: Record) -> bool:
    return any(isinstance(record.get(key), list | dict) for key in _LABEL_KEYS)


def from_rows(rows: Sequence[Record]) -> list[Record] | None:
    """The records of a classification project's CSV, where # joins labels, or None for any other table."""
    header = rows[0].fields.keys()
    if "label" not in header or not {"text", "data"} & header:
        return None
    cells = [cell_text(row.fields.get("label")).strip() for row in rows]
    joined = [cell.split("#") for cell in cells if "#" in cell]
    alone = set(cells)
    # doccano sorts the labels that it joins. SemEval's ENTITY#ATTRIBUTE is one label, whose parts are none.
    are_sorted = all(each == sorted(each) for each in joined) and not "".join(cells).isupper()
    stand_alone = any(set(each) <= alone for each in joined)
    joins = joined and all(map(all, joined)) and (are_sorted or stand_alone)
    # A sheet that people keep may have these columns too, with a row for each sentence or aspect.
    ids = [(row.fields.get("id"), row.number) for row in rows]
    kept = "sentiment" in header or any(id and (id, line + 1) == after for (id, line), after in pairwise(ids))
    signs = [joins, "comments" in header, not kept]
    if "annotation_approver" not in header and sum(map(bool, signs)) < 2:
        return None
    return [
        row._replace(
            fields={key: cell_text(value) for key, value in row.fields.items()} | {"label": cell.split("#")}
        )
        for row, cell in zip(rows, cells, strict=True)
    ]


def read(records: Sequence[Record], notes: Notes) -> Iterator[Draft]:
    copies: Counter[tuple[str, str]] = Counter()
    for record in records:
        fields, where = record.fields, record.where
        text = record.text("data" if "text" not in record and "data" in record else "text")
        kind = next(filter(fields.get, _LABEL_KEYS), "")
        items = (
            record.child(kind).items("entities") if isinstance(fields.get(kind), dict) else record.items(kind)
        )
        items = [item for item in items if not isinstance(item, str) or item.strip()]
        ours = _OURS.items() <= fields.items()
        id = as_id(fields.get("id"), record.number)
        # Each annotator has a file of their own, without their name. Joined, the files repeat an id.
        copies[id, text] += 1
        if not items and not ours:
            notes.add("review", "skipped, with no labels: doccano also exports what nobody has read", where)
            continue
        # Only the earliest versions, which have an approver, name the annotator beside the text.
        named = fields.get("user", "") if "annotation_approver" in fields else ""
        users = defaultdict(list)
        for item in items:
            users[str(item.get("user", named) if isinstance(item, dict) else named)].append(item)
        # doccano adds "Comments". Without them, the file is as we wrote it, and each line stands alone.
        key = None if ours and "Comments" not in fields else id
        for user, own in users.items() or [("", [])]:
            draft = Draft(id, text, where=where, key=key, annotator=user or str(copies[id, text]))
            marks = _majority([_mark(item, where, notes) for item in own], where, notes)
            draft.labels = [mark.aspect for mark in marks if (mark.start, mark.end) == _NO_PLACE]
            marks = [mark for mark in marks if (mark.start, mark.end) != _NO_PLACE]
            draft.spans = _in_code_points(marks, Offsets(text), ours, where, notes)
            if ours and isinstance(fields.get("aspectra"), dict):
                _restore(draft, record.child("aspectra"))
            yield draft


def _majority(marks: Sequence[Span], where: str, notes: Notes) -> list[Span]:
    """A shared project's export lists everyone's labels together, and only their repeats show it."""
    votes = Counter((mark.start, mark.end, mark.aspect) for mark in marks)
    if len(votes) == len(marks):
        return list(marks)
    event = (
        "with repeated labels, as a shared project mixes its annotators: the majority decides each place. "
        'For a file for each, turn off "Share annotations" and export again'
    )
    notes.add("review", event, where)
    most: Counter[Range] = Counter()
    for (start, end, _), count in votes.items():
        most[start, end] = max(most[start, end], count)
    # A whole text may have several labels, so there half of the votes will do. A sentiment has no rival.
    return [
        Span(start, end, label)
        for (start, end, label), count in votes.items()
        if count >= most[start, end] / (2 if (start, end) == _NO_PLACE else 1) or known_sentiment(label)
    ]


def _restore(draft: Draft, written: Record) -> None:
    """Puts back what doccano can't show. It holds only for labels that nobody has changed since."""
    details = {str(each.get("label")): as_details(each.fields) for each in written.children("spans")}
    labels = [str([mark.start, mark.end, mark.aspect]) for mark in draft.spans]
    draft.spans = [
        replace(mark, **details.get(label, {})) for mark, label in zip(draft.spans, labels, strict=True)
    ]
    if set(labels) == set(details):
        draft.labelled_by = "model" if written.get("labelled_by") == "model" else None
        draft.review_labels = dict(map(split_label, written.texts("review_labels"))) or None


def _mark(item: Any, where: str, notes: Notes) -> Span:
    if isinstance(item, str):
        item = [*_NO_PLACE, item]
    elif isinstance(item, dict):
        bounds = [item.get(f"{edge}_offset", item.get(edge)) for edge in ("start", "end")]
        item = [*(_NO_PLACE if bounds == [None, None] else bounds), item.get("label")]
    if not isinstance(item, list) or len(item) != 3:
        raise AspectraError(
            f'{where}: a label must be [start, end, "name"]. Export a sequence labelling project.'
        )
    start, end, label = item
    if type(label) is int:
        notes.add("span", 'named by a number: export as "JSON (Text-Labels)" for the names', where)
        label = f"label {label}"
    what = f"{where}: a label's"
    return Span(
        as_offset(start, f"{what} start"), as_offset(end, f"{what} end"), as_text(label, f"{what} name")
    )


def _in_code_points(
    marks: Sequence[Span], offsets: Offsets, ours: bool, where: str, notes: Notes
) -> list[Span]:
    def ranges(convert: Callable[[int], int]) -> list[Range]:
        return [(convert(mark.start), convert(mark.end)) for mark in marks]

    chosen = ranges(offsets.from_utf16)
    if not ours and not offsets.are_whole_words(chosen):
        for unit, convert in (("code points", int), ("graphemes", offsets.from_graphemes)):
            if offsets.are_whole_words(ranges(convert)):
                chosen = ranges(convert)
                notes.add("review", f"read with offsets in {unit}, as UTF-16 units would cut words", where)
                break
    for start, end in chosen:
        check_range(start, end, offsets.text, f"{where}: the span")
    return [Span(*bounds, mark.aspect) for bounds, mark in zip(chosen, marks, strict=True)]


def to_example(annotation: Annotation) -> dict[str, Any]:
    units = Offsets(annotation.text).to_utf16
    labels = [
        [units(span.start), units(span.end), joint_label(span.aspect, span.sentiment)]
        for span in annotation.spans
    ]
    example: dict[str, Any] = {"id": annotation.id, "text": annotation.text, "label": labels} | _OURS
    if annotation.labelled_by or annotation.review_labels or any(map(details_of, annotation.spans)):
        example["aspectra"] = {
            "labelled_by": annotation.labelled_by,
            "review_labels": [joint_label(*label) for label in (annotation.review_labels or {}).items()],
            "spans": [
                {"label": [span.start, span.end, label[2]]} | details_of(span)
                for span, label in zip(annotation.spans, labels, strict=True)
            ],
        }
    return example
