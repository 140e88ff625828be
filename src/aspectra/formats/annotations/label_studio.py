"""Label Studio's JSON, JSON-MIN and CSV exports, and its pre-annotations.

Current versions count code points and early ones UTF-16 units, so each region's quoted text decides.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from aspectra.errors import AspectraError
from aspectra.formats.annotations import sentiments
from aspectra.formats.annotations.drafts import Draft
from aspectra.formats.annotations.fields import Record, as_details, as_id, as_texts, details_of
from aspectra.formats.annotations.offsets import Offsets
from aspectra.formats.annotations.sentiments import joint_label, known_sentiment, says_absent, says_nothing
from aspectra.formats.decoding import parse_json
from aspectra.formats.reviews.names import names_text
from aspectra.formats.reviews.table import cell_text, listed, quoted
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
    labelled = any("labels" in item for value in record.values() for item in _structured(value))
    return isinstance(record.get("data"), dict) or "annotation_id" in record or labelled


def read(records: Sequence[Record]) -> Iterator[Draft]:
    flat = [record for record in records if not isinstance(record.get("data"), dict)]
    controls = _plain_controls(flat) if flat else []
    tasks = [one if isinstance(one.get("data"), dict) else _in_full(one, controls) for one in records]
    # Predictions are a model's guesses. They count only in a file that is nothing but pre-annotations.
    started = flat or any(task.get(key) for task in tasks for key in ("annotations", "completions", "drafts"))
    found = [
        (task, entry, annotator, list(map(_result, entry.children("result", "a result's "))))
        for task in tasks
        for (annotator, _), entry in _latest(task, not started).items()
    ]
    ranks = _text_ranks([(task["data"], results) for task, _, _, results in found])
    aspects = _aspect_controls([result for _, _, _, results in found for result in results])
    for task, entry, annotator, results in found:
        # The text is the field that holds the quoted regions, or else the one that does so in other tasks.
        data = task.child("data", "the data's ")
        texts = {key: value for key, value in data.items() if isinstance(value, str)}
        text = data.text(max(texts, key=lambda k: (_quoted_in(texts[k], results), ranks[k]), default="text"))
        draft = Draft(as_id(data.get("id", task.get("id")), task.number), text, where=task.where)
        draft.key = as_id(task.get("id"), task.number)
        draft.annotator, draft.final = annotator, bool(entry.get("ground_truth"))
        _fill(draft, results, aspects)
        for mark in draft.spans if started else ():
            mark.sentiment_confidence = None  # The person may have changed the sentiment that this was about.
        if not started and entry.get("model_version") != _VERSIONS[None]:
            draft.labelled_by = "model"
        yield draft


def _latest(task: Record, predicted: bool) -> dict[tuple[str, bool], Record]:
    """Each annotator's last word on the task, apart from any that is its ground truth."""
    kind = "annotations" if task.get("annotations") else "completions"
    if not (entries := task.children("predictions")[-1:] if predicted else task.children(kind)):
        task.where.note("task", "skipped, with no annotation")
    elif predicted:
        task.where.note("task", "read from predictions, as the file has no annotations")
    latest = {}
    for number, entry in enumerate(sorted(entries, key=lambda entry: str(entry.get("updated_at") or "")), 1):
        verdicts = sorted(entry.children("reviews"), key=lambda review: str(review.get("created_at") or ""))
        action, person = entry.get("last_action"), entry.get("completed_by")
        is_refused = action != "updated" and verdicts and verdicts[-1].get("accepted") is False
        if is_refused or action == "rejected" or entry.get("was_cancelled") or entry.get("skipped"):
            task.where.note("annotation", "skipped as cancelled or rejected")
            continue
        person = person.get("email") or person.get("id") if isinstance(person, dict) else person
        latest[cell_text(person) or f"unnamed {number}", bool(entry.get("ground_truth"))] = entry
    return latest


def _result(record: Record) -> _Result:
    """A path in a taxonomy is chosen as its first step, with the sentiment that it may end in."""
    value = record.child("value", "a region's ")
    if "hypertextlabels" in value or "paragraphlabels" in value:
        raise record.where.error("the regions are in HTML or a dialogue. Annotate with <Text> and <Labels>.")
    paths = filter(None, (as_texts(path, value.name("taxonomy")) for path in value.listed("taxonomy")))
    steps = [joint_label(path[0], known_sentiment(path[-1]) if len(path) > 1 else None) for path in paths]
    place = str((value.get("start"), value.get("end"))) if "start" in value else ""
    return _Result(record, str(record.get("from_name", "")), value, place, [*value.texts("choices"), *steps])


def _are_sentiments(choices: Sequence[str]) -> bool:
    return any(map(known_sentiment, choices)) and all(known_sentiment(c) or says_nothing(c) for c in choices)


def _aspect_controls(results: Sequence[_Result]) -> dict[str, str]:
    """The aspect that each control stands for, where a project asks for the sentiment of each by name."""
    choices: dict[str, list[str]] = defaultdict(list)
    for result in results:
        choices[result.control] += [] if result.place else result.chosen
    given = {control: some for control, some in choices.items() if some}
    feelings = [key for key, some in given.items() if _are_sentiments(some) or all(map(says_absent, some))]
    # One such control alone is the review's sentiment, whatever its name.
    return {key: name for key in feelings if (name := _SENTIMENT_NAME.sub("", key)) and len(feelings) > 1}


def _fill(draft: Draft, results: Sequence[_Result], aspects: dict[str, str]) -> None:
    choices, offsets = defaultdict[str, list[str]](list), Offsets(draft.text)
    for _, control, _, place, chosen in results:
        if place:
            choices[place] += chosen
        elif control == _WHOLE_TEXT:
            draft.review_labels = dict(map(sentiments.split_label, chosen)) or None
        elif control in aspects:
            present = (choice for choice in chosen if not says_absent(choice))
            draft.labels += [joint_label(aspects[control], known_sentiment(choice)) for choice in present]
        else:
            draft.labels += [choice for choice in chosen if not says_nothing(choice)]
    for record, _, value, place, _ in results:
        for label in filter(str.strip, value.texts("labels")):
            chosen = choices[place]
            sentiment = next(filter(None, map(known_sentiment, chosen)), None)
            fine = tuple(each for each in chosen if not known_sentiment(each) and each.lower() != "request")
            details = as_details(record.get("meta"))
            details |= {"request": True} if "request" in map(str.lower, chosen) else {}
            bounds = offsets.locate(value.bounds(), value.get("text"), draft.where)
            draft.spans.append(Span(*bounds, label, sentiment, fine_labels=fine, **details))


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


def from_rows(rows: Sequence[Record]) -> list[Record] | None:
    """The records of the CSV export, which is JSON-MIN with JSON in its cells, or None for another table."""
    if "annotation_id" not in rows[0]:
        return None
    for row in rows:
        for key, cell in row.items():
            if isinstance(cell, str) and cell.startswith(('[{"', '["', '{"')):
                with suppress(AspectraError):  # A review may start like that too.
                    row[key] = parse_json(cell, "")
    return list(rows)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _structured(value: Any) -> list[_Object]:
    """The results in a field of JSON-MIN, which sets each control's beside the task's data."""
    objects = (item for item in _listed(value) if isinstance(item, dict))
    return [item for item in objects if item.keys() & {"labels", "choices", "taxonomy"}]


def _regions(value: Any) -> list[_Object]:
    return [item for item in _structured(value) if "labels" in item and "start" in item]


def _is_unread(row: Record) -> bool:
    """A task that nobody annotated has a row too. One with nothing to mark differs by its annotation's id."""
    has_id = re.search(r"\w", str(row.get("annotation_id") or ""))
    return not has_id and not any(map(_structured, row.values()))


def _plain_controls(rows: Sequence[Record]) -> list[str]:
    """The fields of JSON-MIN that hold choices. A single choice is a bare string, like the task's data."""
    values, data = defaultdict[str, list[str]](list), {"id", *COLUMNS}
    structured = {key for row in rows for key in row if _structured(row[key])}
    with_regions = sorted({key for row in rows for key in row if _regions(row[key])})
    for row in rows:
        if broken := [key for key in with_regions if row.get(key) and not _structured(row[key])]:
            raise row.where.error(f"{quoted(broken[0])} holds no list of regions. Export the project again.")
        keys = [key for key in row if key not in COLUMNS]
        for key in keys:
            values[key] += (item for item in _listed(row[key]) if isinstance(item, str) and item.strip())
        data.update(filter(row.get, keys) if _is_unread(row) else ())
        # The exporter writes the task's data, its id, the results and its own keys, in this order.
        if "id" in keys[:-1] and list(row)[: len(keys)] == keys:
            data.update(keys[: keys.index("id")])
    plain = [key for key in values if key not in structured]
    data.add(max(plain, key=lambda key: (names_text(key), len("".join(values[key]))), default=""))  # the text
    candidates = [key for key in plain if values[key] and key not in data]
    feelings = [key for key in candidates if _are_sentiments(values[key])]
    others = [key for key in candidates if key not in feelings and max(map(len, values[key])) <= 80]
    named = [key for name in _ASPECT_NAMES for key in others if name in key.lower()]
    if structured or (len(feelings) > 1 and not named):
        return [*sorted(structured), *feelings]
    likely = named[:1] or [key for key in others if len(set(values[key])) > 1 or len(others) == 1]
    if len(likely) > 1:
        raise rows[0].where.error(
            f"the labels could be in {listed(likely, ' or ')}. Export the project as JSON."
        )
    if likely and len(others) > 1:
        rows[0].where.note("column", f"read as the labels, {quoted(likely[0])}: if wrong, export as JSON")
    return [*likely, *feelings]


def _in_full(row: Record, controls: Sequence[str]) -> Record:
    """A task of JSON-MIN in the shape of the full export."""
    values = [(key, item) for key in row for item in _structured(row[key])]
    bounds = [{"start": one["start"], "end": one.get("end")} for key in row for one in _regions(row[key])]
    regions = {str(each): each for each in bounds}
    for key in filter(row.get, controls):
        items = _listed(row[key])
        # A single choice on a region loses its offsets, but keeps its place in the order.
        places = regions.values() if len(items) == len(regions) else [{}] * len(items)
        placed = zip(items, places, strict=True)
        choices = [(key, place | {"choices": [item]}) for item, place in placed if isinstance(item, str)]
        if regions and choices and len(items) != len(regions):
            row.where.note("task", "with choices for only some regions, which are not placed: export as JSON")
        values += choices
    results = [{"from_name": key, "value": value} for key, value in values]
    entries = [] if _is_unread(row) else [{"result": results, "completed_by": row.get("annotator")}]
    data = {key: value for key, value in row.items() if key not in (*controls, *COLUMNS)}
    return Record({"id": row.get("id"), "data": data, "annotations": entries}, row.where, row.number)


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
    prediction = {"model_version": _VERSIONS[annotation.labelled_by and "model"], "result": result}
    return {"data": {"id": annotation.id, "text": annotation.text}, "predictions": [prediction]}
