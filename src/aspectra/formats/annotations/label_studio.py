"""Label Studio's JSON, JSON-MIN and CSV exports, and its pre-annotations.

Current versions count code points and early ones UTF-16 units, so each region's quoted text decides.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from aspectra.errors import AspectraError
from aspectra.formats.annotations.drafts import Draft, Record, Tally
from aspectra.formats.annotations.fields import (
    as_id,
    as_object,
    as_objects,
    as_offset,
    as_text,
    as_texts,
    known_sentiment,
)
from aspectra.formats.annotations.offsets import Offsets
from aspectra.formats.parsing import parse_json
from aspectra.records import Annotation, Span

_Object = dict[str, Any]
_MINIMAL_KEYS = ("annotator", "annotation_id", "lead_time", "created_at", "updated_at")


def recognises(fields: _Object) -> bool:
    return isinstance(fields.get("data"), dict) or "annotation_id" in fields or bool(_regions(fields))


def read(records: Sequence[Record], tally: Tally) -> Iterator[Draft]:
    tasks = [record._replace(fields=_in_full(record.fields)) for record in records]
    # Predictions are a model's guesses. They count only in a file that is nothing but pre-annotations.
    started = any(task.fields.get(key) for task in tasks for key in ("annotations", "completions", "drafts"))
    for task, number, where in tasks:
        if started:
            entries = as_objects(
                task.get("annotations") or task.get("completions"), f'{where}: "annotations"'
            )
        else:
            entries = as_objects(task.get("predictions"), f'{where}: "predictions"')[-1:]
        if not entries:
            tally.add("task", "skipped, with no annotation", where)
        elif not started:
            tally.add("task", "read from predictions, as the file has no annotations", where)
        latest = {}
        for index, entry in enumerate(sorted(entries, key=lambda entry: str(entry.get("updated_at") or ""))):
            if _is_withdrawn(entry, where):
                tally.add("annotation", "skipped as cancelled or rejected", where)
            else:
                latest[_annotator(entry) or f"unnamed {index + 1}", bool(entry.get("ground_truth"))] = entry
        for (annotator, _), entry in latest.items():
            yield _draft(Record(task, number, where), entry, annotator, tally)


def from_row(cells: _Object, number: int, where: str) -> Record:
    """A row of the CSV export, which is JSON-MIN with each control's regions in a cell."""
    regions = {key: parse_json(cell, where) for key, cell in cells.items() if str(cell).startswith('[{"')}
    return Record(cells | regions, number, where)


def _regions(fields: _Object) -> dict[str, list[Any]]:
    """JSON-MIN puts each control's regions beside the task's data, under the control's name."""
    return {
        key: value
        for key, value in fields.items()
        if isinstance(value, list) and value and isinstance(value[0], dict) and "labels" in value[0]
    }


def _in_full(fields: _Object) -> _Object:
    """A task in the shape of the full export."""
    if isinstance(fields.get("data"), dict):
        return fields
    regions = _regions(fields)
    entry = {
        "result": [{"value": value} for values in regions.values() for value in values],
        "completed_by": fields.get("annotator"),
    }
    data = {key: value for key, value in fields.items() if key not in regions and key not in _MINIMAL_KEYS}
    # JSON-MIN doesn't tell a skipped task from one with nothing to mark.
    return {"id": fields.get("id"), "data": data, "annotations": [entry] if regions else []}


def _is_withdrawn(entry: _Object, where: str) -> bool:
    reviews = as_objects(entry.get("reviews"), f'{where}: "reviews"')
    verdict = max(reviews, key=lambda review: str(review.get("created_at") or ""), default={})
    action = entry.get("last_action")
    rejected = action == "rejected" or (action != "updated" and verdict.get("accepted") is False)
    return bool(entry.get("was_cancelled") or entry.get("skipped") or rejected)


def _annotator(entry: _Object) -> str:
    person = entry.get("completed_by")
    if isinstance(person, dict):
        person = person.get("email") or person.get("id")
    return "" if person is None else str(person)


def _draft(task: Record, entry: _Object, annotator: str, tally: Tally) -> Draft:
    data, where = task.fields["data"], task.where
    results = as_objects(entry.get("result"), f'{where}: "result"')
    values = [as_object(result.get("value", {}), f'{where}: a result\'s "value"') for result in results]
    text = _text(data, results, where)
    draft = Draft(
        as_id(data.get("id", task.fields.get("id")), task.number),
        text,
        where,
        key=as_id(task.fields.get("id"), task.number),
        annotator=annotator,
        final=bool(entry.get("ground_truth")),
    )
    offsets = Offsets(text)
    choices: dict[str, list[str]] = defaultdict(list)
    for value in values:
        chosen = as_texts(value.get("choices"), f'{where}: "choices"')
        if "start" not in value:
            draft.labels += chosen
        else:
            choices[str((value["start"], value.get("end")))] += chosen
    for value in values:
        if "hypertextlabels" in value or "paragraphlabels" in value:
            raise AspectraError(
                f"{where}: the regions are in HTML or a dialogue, and their offsets don't count plain text. "
                "Annotate with a <Text> tag and <Labels>."
            )
        for label in filter(str.strip, as_texts(value.get("labels"), f'{where}: "labels"')):
            start, end = (
                as_offset(value.get(key), f'{where}: a region\'s "{key}"') for key in ("start", "end")
            )
            chosen = tuple(choices[str((value["start"], value["end"]))])
            sentiment = next(filter(None, map(known_sentiment, chosen)), None)
            fine = tuple(choice for choice in chosen if not known_sentiment(choice))
            bounds = offsets.locate((start, end), value.get("text"), where, tally)
            draft.marks.append(Span(*bounds, label, sentiment, fine_labels=fine))
    return draft


def _text(data: _Object, results: Sequence[_Object], where: str) -> str:
    """The annotated field. The export doesn't name it, so it is the one that holds the quoted regions."""
    values = [result.get("value", {}) for result in results]
    quotes = [value["text"] for value in values if "labels" in value and isinstance(value.get("text"), str)]
    names = [result.get("to_name") for result in results]
    texts = {key: value for key, value in data.items() if isinstance(value, str)}

    def fit(key: str) -> tuple[int, bool, bool, int]:
        return sum(quote in texts[key] for quote in quotes[:20]), key in names, key == "text", len(texts[key])

    return as_text(texts[max(texts, key=fit)] if texts else None, f'{where}: the text under "data"')


def to_task(annotation: Annotation) -> _Object:
    """A task whose spans are a prediction, for a <Labels name="label"> and a <Choices name="sentiment">."""
    result = []
    for number, span in enumerate(annotation.spans, 1):
        region = {"start": span.start, "end": span.end, "text": annotation.text[span.start : span.end]}
        controls = [("label", "labels", span.aspect), ("sentiment", "choices", span.sentiment)]
        result += [
            {
                "id": f"s{number}",
                "from_name": name,
                "to_name": "text",
                "type": kind,
                "value": region | {kind: [label]},
            }
            for name, kind, label in controls
            if label
        ]
    return {
        "data": {"id": annotation.id, "text": annotation.text},
        "predictions": [{"model_version": "aspectra", "result": result}],
    }
