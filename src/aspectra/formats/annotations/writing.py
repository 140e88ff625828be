"""Writes annotations in a chosen format, and says what that format can't hold."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from aspectra.errors import AspectraError, near_matches, warn
from aspectra.formats.annotations import doccano, jsonl, label_studio, paper
from aspectra.formats.annotations.fields import details_of, known_sentiment, split_label
from aspectra.formats.files import StrPath, extension, is_stream
from aspectra.formats.output.tables import open_output
from aspectra.records import Annotation, Span
from aspectra.wording import counted

# What a terminal obeys: control characters but tab and line feed, and overrides of the text's direction.
_STEERING = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class _Loss(NamedTuple):
    """Something that a review may have and a format may lack."""

    name: str
    affects: Callable[[Annotation], Any]


def _of_spans(name: str, affects: Callable[[Span], Any]) -> _Loss:
    return _Loss(name, lambda annotation: any(map(affects, annotation.spans)))


def _has_unscored(annotation: Annotation) -> bool:
    """With whole-text labels alone, reading makes the range anew."""
    return bool(annotation.unscored and (annotation.spans or not annotation.review_labels))


_EVERY_TOOL = (
    _Loss("answers of yes or no, which are left out", lambda annotation: annotation.asked is not None),
    _Loss("unscored ranges, which become text about no aspect", _has_unscored),
    _of_spans("confidences and explanations", lambda span: span.confidence is not None or span.explanation),
    _of_spans("the mark of discovered aspects", lambda span: span.discovered),
    _Loss("other keys", lambda annotation: annotation.extra or any(span.extra for span in annotation.spans)),
)
_ONE_LABEL = (
    _of_spans("fine labels and rationales", lambda span: span.fine_labels or span.rationales),
    _of_spans(
        "aspect names that read as a sentiment",
        lambda span: known_sentiment(span.aspect) or split_label(span.aspect)[1],
    ),
)
_PAPER = (
    _of_spans("neutral sentiment", lambda span: span.sentiment == "neutral"),
    _of_spans("themes, requests and sentiments' confidences", details_of),
    _Loss("that a model made the labels, which then pass for a person's", lambda one: one.labelled_by),
    _Loss("whole-text labels", lambda annotation: annotation.review_labels),
    _of_spans(
        "the marks , | and # inside a fine label or rationale",
        lambda span: set(",|#") & set("".join((*span.fine_labels, *span.rationales))),
    ),
    _Loss(
        "exact spacing and line breaks, so offsets move", lambda annotation: not paper.keeps_text(annotation)
    ),
)


def _json_lines(records: Iterable[dict[str, Any]]) -> Iterator[str]:
    return (_escaped(json.dumps(record, ensure_ascii=False)) for record in records)


def _escaped(text: str) -> str:
    """In JSON's own notation, so that JSON loses nothing by it."""
    return _STEERING.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _json_array(records: Iterable[dict[str, Any]]) -> list[str]:
    return ["[", ",\n".join(_json_lines(records)), "]"]


class _Format(NamedTuple):
    title: str
    lines: Callable[[Sequence[Annotation]], Iterable[str]]
    losses: Sequence[_Loss] = ()


_FORMATS = {
    "jsonl": _Format("JSON Lines", lambda reviews: _json_lines(map(jsonl.to_record, reviews))),
    "paper": _Format("The paper's format", lambda reviews: map(paper.to_text, reviews), _PAPER + _EVERY_TOOL),
    "label-studio": _Format(
        "Label Studio",
        lambda reviews: _json_array(map(label_studio.to_task, reviews)),
        _ONE_LABEL + _EVERY_TOOL,
    ),
    "doccano": _Format(
        "doccano", lambda reviews: _json_lines(map(doccano.to_example, reviews)), _ONE_LABEL + _EVERY_TOOL
    ),
}
_BY_EXTENSION = {".jsonl": "jsonl", ".ndjson": "jsonl", ".txt": "paper", ".json": "label-studio", "": "jsonl"}


def choose_format(path: StrPath | None, format: str | None) -> str:
    """The format that was asked for, or else the one that the file's extension stands for."""
    names = ", ".join(_FORMATS)
    if format is not None:
        key = format.strip().lower().replace("_", "-")
        if key not in _FORMATS:
            raise AspectraError(
                f"{format!r} is not a format to write. Use one of {names}.{near_matches(key, _FORMATS)}"
            )
        return key
    suffix = "" if path is None else extension(path)
    if suffix not in _BY_EXTENSION:
        raise AspectraError(
            f"{path}: annotations can't be written as {suffix}. Use .jsonl, .txt for the paper's format or "
            f".json for Label Studio, or give `to` with one of {names}."
        )
    return _BY_EXTENSION[suffix]


def write_annotations(
    annotations: Iterable[Annotation], path: StrPath | None, format: str | None = None
) -> None:
    """Writes to `path`, or to standard output if it is None. One warning lists what the format can't hold."""
    title, lines, losses = _FORMATS[choose_format(path, format)]
    reviews = list(annotations)
    # Another format would make "no complaint of this" into "about nothing".
    held = [review for review in reviews if review.asked is None or not losses]
    text = "".join(f"{line}\n" for line in lines(held))
    if (path is None or str(path) == "-" or is_stream(Path(path))) and _STEERING.search(text):
        text = _escaped(text)
        warn("Control characters are spelled out, as they could steer a terminal. A file keeps them.")
    # Half an emoji in an unknown key can only be written as JSON's own escape.
    data = text.encode("utf-8", "backslashreplace")
    with open_output(path) as file:
        file.write(data)
    counts = {loss.name: sum(bool(loss.affects(review)) for review in reviews) for loss in losses}
    if lost := [f"{name} ({counted(count, 'review')})" for name, count in counts.items() if count]:
        warn(f"{title} can't hold: {'; '.join(lost)}. aspectra's own JSON Lines holds everything.")
