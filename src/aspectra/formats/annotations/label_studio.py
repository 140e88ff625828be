"""Label Studio's JSON, JSON-MIN and CSV exports, and its pre-annotations.

Current versions count code points and early ones UTF-16 units, so each region's quoted text decides.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from aspectra.errors import AspectraError
from aspectra.formats.annotations.drafts import Draft, Notes
from aspectra.formats.annotations.fields import (
    Record,
    as_details,
    as_id,
    as_list,
    as_object,
    as_objects,
    as_offset,
    as_text,
    as_texts,
    details_of,
    joint_label,
    known_sentiment,
    says_absent,
    says_mixed,
    split_label,
)
from aspectra.formats.annotations.offsets import Offsets
from aspectra.formats.decoding import parse_json
from aspectra.formats.reviews.names import names_text
from aspectra.formats.reviews.table import quoted
from aspectra.records import Annotation, Span

_Object = dict[str, Any]
COLUMNS = ("annotator", "annotation_id", "lead_time", "created_at", "updated_at", "agreement", "history")
# What a control for aspects is called, best first. A category is often the product's, so it comes last.
_ASPECT_NAMES = ("aspect", "topic", "label", "choice", "theme", "class", "tag", "categor")
_SENTIMENT_NAME = re.compile(r"[\W_]*(?:sentiment|polarity|feeling)s?[\W_]*", re.IGNORECASE)
# Our own pre-annotations: who made their labels, and the control for whole-text labels.
_VERSIONS, _WHOLE_TEXT = {None: "aspectra", "model": "aspectra, model-labelled"}, "review_labels"


def recognises(fields: _Object) -> bool:
    labelled = any("labels" in item for value in fields.values() for item in _structured(value))
    return isinstance(fields.get("data"), dict) or "annotation_id" in fields or labelled


def read(records: Sequence[Record], notes: Notes) -> Iterator[Draft]:
    flat = [record for record in records if not isinstance(record.fields.get("data"), dict)]
    controls = _plain_controls(flat, notes) if flat else []
    tasks = [record._replace(fields=_in_full(record, controls, notes)) for record in records]
    # Predictions are a model's guesses. They count only in a file that is nothing but pre-annotations.
    started = flat or any(
        task.fields.get(key) for task in tasks for key in ("annotations", "completions", "drafts")
    )
    found = []
    for task in tasks:
        fields, _, where = task
        if started:
            entries = as_objects(
                fields.get("annotations") or fields.get("completions"), f'{where}: "annotations"'
            )
        else:
            entries = as_objects(fields.get("predictions"), f'{where}: "predictions"')[-1:]
        if not entries:
            notes.add("task", "skipped, with no annotation", where)
        elif not started:
            notes.add("task", "read from predictions, as the file has no annotations", where)
        latest = {}
        for index, entry in enumerate(sorted(entries, key=lambda entry: str(entry.get("updated_at") or ""))):
            if _is_withdrawn(entry, where):
                notes.add("annotation", "skipped as cancelled or rejected", where)
            else:
                latest[_annotator(entry) or f"unnamed {index + 1}", bool(entry.get("ground_truth"))] = entry
        found += [
            (task, entry, annotator, _results(entry, where)) for (annotator, _), entry in latest.items()
        ]
    ranks = _text_ranks([(task.fields["data"], results) for task, _, _, results in found])
    aspects = _aspect_controls([(task.where, result) for task, _, _, results in found for result in results])
    for task, entry, annotator, results in found:
        draft = _draft(task, results, _text(task, results, ranks), aspects, notes)
        draft.annotator, draft.final = annotator, bool(entry.get("ground_truth"))
        if not started and entry.get("model_version") != _VERSIONS[None]:
            draft.labelled_by = "model"
        elif started:
            # The person may have changed the sentiment that this was about.
            draft.marks = [replace(mark, sentiment_confidence=None) for mark in draft.marks]
        yield draft


def from_rows(rows: Sequence[Record]) -> list[Record] | None:
    """The records of the CSV export, which is JSON-MIN with JSON in its cells, or None for another table."""
    if "annotation_id" not in rows[0].fields:
        return None
    return [row._replace(fields={key: _parsed(cell) for key, cell in row.fields.items()}) for row in rows]


def _parsed(cell: Any) -> Any:
    if isinstance(cell, str) and cell.startswith(('[{"', '["', '{"')):
        with suppress(AspectraError):  # a review may start like that too
            return parse_json(cell, "")
    return cell


def _structured(value: Any) -> list[_Object]:
    """The results in a field of JSON-MIN, which sets each control's beside the task's data."""
    items = value if isinstance(value, list) else [value]
    return [
        item for item in items if isinstance(item, dict) and item.keys() & {"labels", "choices", "taxonomy"}
    ]


def _is_unread(fields: _Object) -> bool:
    """A task that nobody annotated has a row too. One with nothing to mark differs by its annotation's id."""
    annotated = re.search(r"\w", str(fields.get("annotation_id") or ""))
    return not annotated and not any(map(_structured, fields.values()))


def _plain_controls(rows: Sequence[Record], notes: Notes) -> list[str]:
    """The fields of JSON-MIN that hold choices. A single choice is a bare string, like the task's data."""
    values: dict[str, list[str]] = defaultdict(list)
    structured, spans, data = set[str](), set[str](), {"id", *COLUMNS}
    for fields, _, _ in rows:
        for key, value in fields.items():
            texts = [
                item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)
            ]
            values[key] += filter(str.strip, texts)
            structured.update([key] if _structured(value) else [])
            spans.update(key for item in _structured(value) if "labels" in item and "start" in item)
            data.update([key] if value and _is_unread(fields) else [])
        # The exporter writes the task's data, its id, the results and its own keys, in this order.
        keys = [key for key in fields if key not in COLUMNS]
        if "id" in keys[:-1] and list(fields)[: len(keys)] == keys:
            data.update(keys[: keys.index("id")])
    data.add(
        max(
            values,
            key=lambda key: (
                key not in {*structured, *COLUMNS},
                names_text(key),
                len("".join(values[key])),
            ),
        )
    )
    for fields, _, where in rows:
        if broken := [key for key in sorted(spans) if fields.get(key) and not _structured(fields[key])]:
            raise AspectraError(
                f"{where}: {quoted(broken[0])} holds no list of regions. Export the project again."
            )
    candidates = [key for key in values if values[key] and key not in data and key not in structured]
    feelings = [key for key in candidates if _are_sentiments(values[key])]
    others = [key for key in candidates if key not in feelings and max(map(len, values[key])) <= 80]
    named = [key for name in _ASPECT_NAMES for key in others if name in key.lower()]
    if structured or (len(feelings) > 1 and not named):
        return [*sorted(structured), *feelings]
    likely = named[:1] or [key for key in others if len(set(values[key])) > 1 or len(others) == 1]
    if len(likely) > 1:
        raise AspectraError(
            f"{rows[0].where}: the labels could be in {' or '.join(map(quoted, likely[:5]))}, as this export "
            "doesn't tell them from the tasks' data. Export the project as JSON."
        )
    if likely and len(others) > 1:
        notes.add(
            "column",
            f"read as the labels, {quoted(likely[0])}: if that is wrong, export as JSON",
            rows[0].where,
        )
    return [*likely, *feelings]


def _are_sentiments(choices: Sequence[str]) -> bool:
    others = (choice for choice in choices if not known_sentiment(choice))
    return any(map(known_sentiment, choices)) and all(
        says_absent(each) or says_mixed(each) for each in others
    )


def _in_full(record: Record, controls: Sequence[str], notes: Notes) -> _Object:
    """A task in the shape of the full export."""
    fields = record.fields
    if isinstance(fields.get("data"), dict):
        return fields
    results: list[_Object] = [
        {"from_name": key, "value": item} for key in fields for item in _structured(fields[key])
    ]
    labelled = [each["value"] for each in results if "labels" in each["value"] and "start" in each["value"]]
    regions = list({str((each["start"], each.get("end"))): each for each in labelled}.values())
    for key in filter(fields.get, controls):
        items = fields[key] if isinstance(fields[key], list) else [fields[key]]
        places: Sequence[_Object] = [{}] * len(items)
        if regions and len(items) == len(regions):
            # A single choice on a region loses its offsets, but keeps its place in the order.
            places = [{"start": each["start"], "end": each.get("end")} for each in regions]
        elif regions and any(isinstance(item, str) for item in items):
            event = "with choices for only some regions, which this export doesn't place: export as JSON"
            notes.add("task", event, record.where)
        results += [
            {"from_name": key, "value": place | {"choices": [item]}}
            for item, place in zip(items, places, strict=True)
            if isinstance(item, str)
        ]
    entry = {"result": results, "completed_by": fields.get("annotator")}
    data = {key: value for key, value in fields.items() if key not in (*controls, *COLUMNS)}
    return {"id": fields.get("id"), "data": data, "annotations": [] if _is_unread(fields) else [entry]}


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


def _results(entry: _Object, where: str) -> list[_Object]:
    results = as_objects(entry.get("result"), f'{where}: "result"')
    return [
        each | {"value": as_object(each.get("value", {}), f'{where}: a result\'s "value"')}
        for each in results
    ]


def _chosen(value: _Object, where: str) -> list[str]:
    """A result's choices. A path in a taxonomy is its first step, with the sentiment that it may end in."""
    paths = [
        as_texts(path, f'{where}: "taxonomy"')
        for path in as_list(value.get("taxonomy"), f'{where}: "taxonomy"')
    ]
    steps = [
        joint_label(path[0], known_sentiment(path[-1]) if len(path) > 1 else None) for path in paths if path
    ]
    return [*as_texts(value.get("choices"), f'{where}: "choices"'), *steps]


def _aspect_controls(results: Sequence[tuple[str, _Object]]) -> dict[str, str]:
    """The aspect that each control stands for, where a project asks for the sentiment of each by name."""
    choices: dict[str, list[str]] = defaultdict(list)
    for where, result in results:
        if "start" not in result["value"]:
            choices[str(result.get("from_name", ""))] += _chosen(result["value"], where)
    feelings = [
        name for name in choices if _are_sentiments(choices[name]) or all(map(says_absent, choices[name]))
    ]
    aspects = {name: _SENTIMENT_NAME.sub("", name) for name in feelings if choices[name]}
    # One such control alone is the review's sentiment, whatever its name.
    return {name: aspect for name, aspect in aspects.items() if aspect} if len(aspects) > 1 else {}


def _draft(
    task: Record, results: Sequence[_Object], text: str, aspects: dict[str, str], notes: Notes
) -> Draft:
    fields, number, where = task
    draft = Draft(as_id(fields["data"].get("id", fields.get("id")), number), text, where)
    draft.key = as_id(fields.get("id"), number)
    offsets = Offsets(text)
    choices: dict[str, list[str]] = defaultdict(list)
    for result in results:
        value, control = result["value"], str(result.get("from_name", ""))
        chosen = _chosen(value, where)
        if "start" in value:
            choices[str((value["start"], value.get("end")))] += chosen
        elif control == _WHOLE_TEXT:
            draft.review_labels = dict(map(split_label, chosen)) or None
        elif control in aspects:
            present = (choice for choice in chosen if not says_absent(choice))
            draft.labels += [joint_label(aspects[control], known_sentiment(choice)) for choice in present]
        else:
            draft.labels += [choice for choice in chosen if not (says_absent(choice) or says_mixed(choice))]
    for result in results:
        value = result["value"]
        if "hypertextlabels" in value or "paragraphlabels" in value:
            raise AspectraError(
                f"{where}: the regions are in HTML or a dialogue, and their offsets don't count plain text. "
                "Annotate with a <Text> tag and <Labels>."
            )
        for label in filter(str.strip, as_texts(value.get("labels"), f'{where}: "labels"')):
            start, end = (
                as_offset(value.get(key), f'{where}: a region\'s "{key}"') for key in ("start", "end")
            )
            chosen = choices[str((value["start"], value["end"]))]
            sentiment = next(filter(None, map(known_sentiment, chosen)), None)
            fine = tuple(
                choice for choice in chosen if not known_sentiment(choice) and choice.lower() != "request"
            )
            details = as_details(result.get("meta"))
            details |= {"request": True} if "request" in map(str.lower, chosen) else {}
            bounds = offsets.locate((start, end), value.get("text"), where, notes)
            draft.marks.append(Span(*bounds, label, sentiment, fine_labels=fine, **details))
    return draft


def _quoted_in(text: str, results: Sequence[_Object]) -> int:
    quotes = [each["value"].get("text") for each in results if "labels" in each["value"]]
    return sum(isinstance(quote, str) and quote in text for quote in quotes[:20])


def _text_ranks(tasks: Sequence[tuple[_Object, Sequence[_Object]]]) -> dict[str, tuple[int, ...]]:
    """How well each field of the data does as the annotated text, which the export doesn't name."""
    quotes, named, size = Counter[str](), Counter[str](), Counter[str]()
    for data, results in tasks:
        for key, text in data.items():
            if isinstance(text, str):
                quotes[key] += _quoted_in(text, results)
                named[key] |= any(each.get("to_name") == key for each in results)
                size[key] += len(text)
    return {key: (quotes[key], named[key], key == "text", names_text(key), size[key]) for key in size}


def _text(task: Record, results: Sequence[_Object], ranks: dict[str, tuple[int, ...]]) -> str:
    """The field that holds the quoted regions, or else the one that does so in the other tasks."""
    texts = {key: value for key, value in task.fields["data"].items() if isinstance(value, str)}
    best = max(texts, key=lambda key: (_quoted_in(texts[key], results), ranks[key]), default="")
    return as_text(texts.get(best), f'{task.where}: the text under "data"')


def to_task(annotation: Annotation) -> _Object:
    """A task whose spans are a prediction, for a <Labels name="label"> and a <Choices name="sentiment">."""
    result: list[_Object] = []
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
            | ({"meta": details_of(span)} if details_of(span) else {})
            for name, kind, label in controls
            if label
        ]
    if annotation.review_labels:
        whole = {"choices": [joint_label(*label) for label in annotation.review_labels.items()]}
        result.append({"from_name": _WHOLE_TEXT, "to_name": "text", "type": "choices", "value": whole})
    return {
        "data": {"id": annotation.id, "text": annotation.text},
        "predictions": [{"model_version": _VERSIONS[annotation.labelled_by and "model"], "result": result}],
    }
