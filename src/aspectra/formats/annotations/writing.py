"""Writes annotations in a chosen format, and says what that format can't hold."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from aspectra.errors import AspectraError, near_matches, warn
from aspectra.formats.annotations import doccano, jsonl, label_studio, paper
from aspectra.formats.annotations.fields import details_of
from aspectra.formats.annotations.sentiments import known_sentiment, split_label
from aspectra.formats.files import StrPath, extension, is_stream
from aspectra.formats.output.tables import open_output
from aspectra.records import Annotation, Span
from aspectra.wording import counted

# What a terminal obeys: control characters but tab and line feed, and overrides of the text's direction.
_STEERING = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# What a review may have and a format may lack, each with the test for it.
_Losses = dict[str, Callable[[Annotation], Any]]


def _any_span(test: Callable[[Span], Any]) -> Callable[[Annotation], bool]:
    return lambda review: any(map(test, review.spans))


_EVERY_TOOL: _Losses = {
    "answers of yes or no, which are left out": lambda review: review.asked is not None,
    # With whole-text labels alone, reading makes the range anew.
    "unscored ranges, which become text about no aspect": lambda review: (
        review.unscored and (review.spans or not review.review_labels)
    ),
    "confidences and explanations": _any_span(lambda span: span.confidence is not None or span.explanation),
    "the mark of discovered aspects": _any_span(lambda span: span.discovered),
    "other keys": lambda review: review.extra or any(span.extra for span in review.spans),
}
_ONE_LABEL: _Losses = {
    "fine labels and rationales": _any_span(lambda span: span.fine_labels or span.rationales),
    "aspect names that read as a sentiment": _any_span(
        lambda span: known_sentiment(span.aspect) or split_label(span.aspect)[1]
    ),
}
_PAPER: _Losses = {
    "neutral sentiment": _any_span(lambda span: span.sentiment == "neutral"),
    "themes, requests and sentiments' confidences": _any_span(details_of),
    "that a model made the labels, which then pass for a person's": lambda review: review.labelled_by,
    "whole-text labels": lambda review: review.review_labels,
    "the marks , | and # inside a fine label or rationale": _any_span(
        lambda span: set(",|#") & set("".join((*span.fine_labels, *span.rationales)))
    ),
    "exact spacing and line breaks, so offsets move": lambda review: not paper.keeps_text(review),
}
# Each format's title, what it makes of a review, and its losses.
_FORMATS: dict[str, tuple[str, Callable[[Annotation], Any], _Losses]] = {
    "jsonl": ("JSON Lines", jsonl.to_record, {}),
    "paper": ("The paper's format", paper.to_text, _PAPER | _EVERY_TOOL),
    "label-studio": ("Label Studio", label_studio.to_task, _ONE_LABEL | _EVERY_TOOL),
    "doccano": ("doccano", doccano.to_example, _ONE_LABEL | _EVERY_TOOL),
}
_BY_EXTENSION = {".jsonl": "jsonl", ".ndjson": "jsonl", ".txt": "paper", ".json": "label-studio", "": "jsonl"}


def choose_format(path: StrPath | None, format: str | None) -> str:
    """The format that was asked for, or else the one that the file's extension stands for."""
    names, suffix = ", ".join(_FORMATS), "" if path is None else extension(path)
    if format is None and suffix not in _BY_EXTENSION:
        raise AspectraError(
            f"{path}: annotations can't be written as {suffix}. Use .jsonl, .txt for the paper's format or "
            f".json for Label Studio, or give `to` with one of {names}."
        )
    key = _BY_EXTENSION[suffix] if format is None else format.strip().lower().replace("_", "-")
    if key not in _FORMATS:
        hint = near_matches(key, _FORMATS)
        raise AspectraError(f"{format!r} is not a format to write. Use one of {names}.{hint}")
    return key


def write_annotations(
    annotations: Iterable[Annotation], path: StrPath | None, format: str | None = None
) -> None:
    """Writes to `path`, or to standard output if it is None. One warning lists what the format can't hold."""
    title, written, losses = _FORMATS[format := choose_format(path, format)]
    reviews = list(annotations)
    # Another format would make "no complaint of this" into "about nothing".
    lines = [written(review) for review in reviews if review.asked is None or not losses]
    if format != "paper":
        lines = [_escaped(json.dumps(record, ensure_ascii=False)) for record in lines]
    if format == "label-studio":
        lines = ["[", ",\n".join(lines), "]"]
    text = "".join(f"{line}\n" for line in lines)
    if (path is None or str(path) == "-" or is_stream(Path(path))) and _STEERING.search(text):
        text = _escaped(text)
        warn("Control characters are spelled out, as they could steer a terminal. A file keeps them.")
    with open_output(path) as file:
        # Half an emoji in an unknown key can only be written as JSON's own escape.
        file.write(text.encode("utf-8", "backslashreplace"))
    counts = {name: sum(map(bool, map(affects, reviews))) for name, affects in losses.items()}
    if lost := [f"{name} ({counted(count, 'review')})" for name, count in counts.items() if count]:
        warn(f"{title} can't hold: {'; '.join(lost)}. aspectra's own JSON Lines holds everything.")


def _escaped(text: str) -> str:
    """In JSON's own notation, so that JSON loses nothing by it."""
    return _STEERING.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
