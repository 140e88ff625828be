"""Label Studio's JSON, JSON-MIN and CSV exports, and its pre-annotations.

Current versions count code points and early ones UTF-16 units, so each region's quoted text decides.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from aspectra.errors import AspectraError
from aspectra.formats.annotations.drafts import Draft, Notes
from aspectra.formats.annotations.fields import Record, as_details, as_id, as_text, as_texts, details_of
from aspectra.formats.annotations.offsets import Offsets
from aspectra.formats.annotations.sentiments import (
    joint_label,
    known_sentiment,
    says_absent,
    says_mixed,
    split_label,
)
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


class _Result(NamedTuple):
    """What one control says. `place` is empty if that is of the whole text."""

    record: Record
    control: str
    value: Record
    place: str
    chosen: list[str]


def recognises(record: Record) -> bool:
    labelled = any("labels" in item for value in record.fields.values() for item in _structured(value))
    return isinstance(record.get("data"), dict) or "annotation_id" in record or labelled


def read(records: Sequence[Record], notes: Notes) -> Iterator[Draft]:
    flat = [record for record in records if not isinstance(record.get("data"), dict)]
    controls = _plain_controls(flat, notes) if flat else []
    tasks = [record._replace(fields=_in_full(record, controls, notes)) for record in records]
    # Predictions are a model's guesses. They count only in a file that is nothing but pre-annotations.
    started = flat or any(task.get(key) for task in tasks for key in ("annotations", "completions", "drafts"))
    found = [
        (task, entry, annotator, list(map(_result, entry.children("result", "a result's "))))
        for task in tasks
        for (annotator, _), entry in _latest(task, not started, notes).items()
    ]
    ranks = _text_ranks([(task.get("data"), results) for task, _, _, results in found])
    aspects = _aspect_controls([result for _, _, _, results in found for result in results])
    for task, entry, annotator, results in found:
        draft = _draft(task, results, _text(task, results, ranks), aspects, notes)
        draft.annotator, draft.final = annotator, bool(entry.get("ground_truth"))
        if started:
            # The person may have changed the sentiment that this was about.
            draft.spans = [replace(mark, sentiment_confidence=None) for mark in draft.spans]
        elif entry.get("model_version") != _VERSIONS[None]:
            draft.labelled_by = "model"
        yield draft


def _latest(task: Record, predicted: bool, notes: Notes) -> dict[tuple[str, bool], Record]:
    """Each annotator's last word on the task, apart from any that is its ground truth."""
    if predicted:
        entries = task.children("predictions")[-1:]
    else:
        entries = task.children("annotations" if task.get("annotations") else "completions")
    if not entries:
        notes.add("task", "skipped, with no annotation", task.where)
    elif predicted:
        notes.add("task", "read from predictions, as the file has no annotations", task.where)
    latest = {}
    for number, entry in enumerate(sorted(entries, key=lambda entry: str(entry.get("updated_at") or "")), 1):
        if _is_withdrawn(entry):
            notes.add("annotation", "skipped as cancelled or rejected", task.where)
        else:
            latest[_annotator(entry) or f"unnamed {number}", bool(entry.get("ground_truth"))] = entry
    return latest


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
    objects = (item for item in _listed(value) if isinstance(item, dict))
    return [item for item in objects if item.keys() & {"labels", "choices", "taxonomy"}]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_unread(fields: _Object) -> bool:
    """A task that nobody annotated has a row too. One with nothing to mark differs by its annotation's id."""
    annotated = re.search(r"\w", str(fields.get("annotation_id") or ""))
    return not annotated and not any(map(_structured, fields.values()))


def _plain_controls(rows: Sequence[Record], notes: Notes) -> list[str]:
    """The fields of JSON-MIN that hold choices. A single choice is a bare string, like the task's data."""
    values: dict[str, list[str]] = defaultdict(list)
    structured, spans, data = set[str](), set[str](), {"id", *COLUMNS}
    for fields, *_ in rows:
        for key, value in fields.items():
            values[key] += (item for item in _listed(value) if isinstance(item, str) and item.strip())
            structured.update([key] if _structured(value) else [])
            spans.update(key for item in _structured(value) if "labels" in item and "start" in item)
            data.update([key] if value and _is_unread(fields) else [])
        # The exporter writes the task's data, its id, the results and its own keys, in this order.
        keys = [key for key in fields if key not in COLUMNS]
        if "id" in keys[:-1] and list(fields)[: len(keys)] == keys:
            data.update(keys[: keys.index("id")])
    plain = [key for key in values if key not in {*structured, *COLUMNS}]
    data.add(max(plain, key=lambda key: (names_text(key), len("".join(values[key]))), default=""))  # the text
    for fields, _, where, _ in rows:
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
        event = f"read as the labels, {quoted(likely[0])}: if that is wrong, export as JSON"
        notes.add("column", event, rows[0].where)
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
        items = _listed(fields[key])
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


def _is_withdrawn(entry: Record) -> bool:
    verdict = max(
        entry.children("reviews"), key=lambda review: str(review.get("created_at") or ""), default=None
    )
    action = entry.get("last_action")
    rejected = action == "rejected" or (action != "updated" and verdict and verdict.get("accepted") is False)
    return bool(entry.get("was_cancelled") or entry.get("skipped") or rejected)


def _annotator(entry: Record) -> str:
    person = entry.get("completed_by")
    if isinstance(person, dict):
        person = person.get("email") or person.get("id")
    return "" if person is None else str(person)


def _result(record: Record) -> _Result:
    """A path in a taxonomy is chosen as its first step, with the sentiment that it may end in."""
    value = record.child("value", "a region's ")
    paths = filter(None, (as_texts(path, value.name("taxonomy")) for path in value.items("taxonomy")))
    steps = [joint_label(path[0], known_sentiment(path[-1]) if len(path) > 1 else None) for path in paths]
    place = str((value.get("start"), value.get("end"))) if "start" in value else ""
    return _Result(record, str(record.get("from_name", "")), value, place, [*value.texts("choices"), *steps])


def _aspect_controls(results: Sequence[_Result]) -> dict[str, str]:
    """The aspect that each control stands for, where a project asks for the sentiment of each by name."""
    choices: dict[str, list[str]] = defaultdict(list)
    for result in results:
        choices[result.control] += [] if result.place else result.chosen
    feelings = [
        name for name, some in choices.items() if _are_sentiments(some) or all(map(says_absent, some))
    ]
    aspects = {name: _SENTIMENT_NAME.sub("", name) for name in feelings if choices[name]}
    # One such control alone is the review's sentiment, whatever its name.
    return {name: aspect for name, aspect in aspects.items() if aspect} if len(aspects) > 1 else {}


def _draft(
    task: Record, results: Sequence[_Result], text: str, aspects: dict[str, str], notes: Notes
) -> Draft:
    id, key = (
        as_id(each, task.number) for each in (task.get("data").get("id", task.get("id")), task.get("id"))
    )
    draft, offsets = Draft(id, text, where=task.where, key=key), Offsets(text)
    choices: dict[str, list[str]] = defaultdict(list)
    for _, control, _, place, chosen in results:
        if place:
            choices[place] += chosen
        elif control == _WHOLE_TEXT:
            draft.review_labels = dict(map(split_label, chosen)) or None
        elif control in aspects:
            present = (choice for choice in chosen if not says_absent(choice))
            draft.labels += [joint_label(aspects[control], known_sentiment(choice)) for choice in present]
        else:
            draft.labels += [choice for choice in chosen if not (says_absent(choice) or says_mixed(choice))]
    for record, _, value, place, _ in results:
        if "hypertextlabels" in value or "paragraphlabels" in value:
            raise AspectraError(
                f"{task.where}: the regions are in HTML or a dialogue, and their offsets don't count plain "
                "text. Annotate with a <Text> tag and <Labels>."
            )
        for label in filter(str.strip, value.texts("labels")):
            chosen = choices[place]
            sentiment = next(filter(None, map(known_sentiment, chosen)), None)
            fine = tuple(each for each in chosen if not known_sentiment(each) and each.lower() != "request")
            details = as_details(record.get("meta"))
            details |= {"request": True} if "request" in map(str.lower, chosen) else {}
            bounds = offsets.locate(value.bounds(), value.get("text"), task.where, notes)
            draft.spans.append(Span(*bounds, label, sentiment, fine_labels=fine, **details))
    return draft


def _quoted_in(text: str, results: Sequence[_Result]) -> int:
    quotes = [each.value.get("text") for each in results if "labels" in each.value]
    return sum(isinstance(quote, str) and quote in text for quote in quotes[:20])


def _text_ranks(tasks: Sequence[tuple[_Object, Sequence[_Result]]]) -> dict[str, tuple[int, ...]]:
    """How well each field of the data does as the annotated text, which the export doesn't name."""
    quotes, named, size = Counter[str](), Counter[str](), Counter[str]()
    for data, results in tasks:
        for key, text in data.items():
            if isinstance(text, str):
                quotes[key] += _quoted_in(text, results)
                named[key] |= any(each.record.get("to_name") == key for each in results)
                size[key] += len(text)
    return {key: (quotes[key], named[key], key == "text", names_text(key), size[key]) for key in size}


def _text(task: Record, results: Sequence[_Result], ranks: dict[str, tuple[int, ...]]) -> str:
    """The field that holds the quoted regions, or else the one that does so in the other tasks."""
    texts = {key: value for key, value in task.get("data").items() if isinstance(value, str)}
    best = max(texts, key=lambda key: (_quoted_in(texts[key], results), ranks[key]), default="")
    return as_text(texts.get(best), f'{task.where}: the text under "data"')


def to_task(annotation: Annotation) -> _Object:
    """A task whose spans are a prediction, for a <Labels name="label"> and a <Choices name="sentiment">."""
    result: list[_Object] = []
    for number, span in enumerate(annotation.spans, 1):
        region = {"start": span.start, "end": span.end, "text": annotation.text[span.start : span.end]}
        meta = {"meta": details_of(span)} if details_of(span) else {}
        for name, kind, label in (("label", "labels", span.aspect), ("sentiment", "choices", span.sentiment)):
            if label:
                control = {"id": f"s{number}", "from_name": name, "to_name": "text", "type": kind}
                result.append(control | {"value": region | {kind: [label]}} | meta)
    if annotation.review_labels:
        whole = {"choices": [joint_label(*label) for label in annotation.review_labels.items()]}
        result.append({"from_name": _WHOLE_TEXT, "to_name": "text", "type": "choices", "value": whole})
    return {
        "data": {"id": annotation.id, "text": annotation.text},
        "predictions": [{"model_version": _VERSIONS[annotation.labelled_by and "model"], "result": result}],
    }
