"""Tells an annotation file's format by its content, and reads it."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from aspectra.errors import AspectraError, warn
from aspectra.formats import decoding, files
from aspectra.formats.annotations import (
    brat,
    doccano,
    hu_liu,
    jsonl,
    label_studio,
    paper,
    prodigy,
    semeval,
    spreadsheet,
)
from aspectra.formats.annotations.checks import unify_aspects
from aspectra.formats.annotations.drafts import Draft, Record, Tally
from aspectra.formats.annotations.fields import numbered_lines
from aspectra.formats.annotations.json_records import json_records
from aspectra.formats.annotations.labels import interpret_labels
from aspectra.formats.annotations.settling import by_annotator, settle
from aspectra.formats.annotations.widening import as_targets, widen_sentences
from aspectra.formats.reviews.delimited import read_delimited
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.sources import read_binary_table
from aspectra.formats.reviews.table import Table
from aspectra.records import Annotation

# Each has `recognises(fields)` and `read(records, tally)`. The first to know a file's records reads it.
_JSON_TOOLS = (label_studio, prodigy, doccano)
_JSON = re.compile(r'\s*+(?:\{|\[\s*+(?:[\[\]{"\d]|$))')


def read_annotations(
    path: files.StrPath, *, encoding: str | None = None, annotator: str | None = None, widen: bool = False
) -> list[Annotation]:
    """The annotated reviews in a file of any supported format, or in a brat folder.

    `annotator` takes one person's work from an export of several. `widen` takes each span as a target word
    and extends it to its clause. What is skipped or left unscored is counted in a warning.
    """
    name = files.display_name(path)
    tally = Tally(name)
    drafts = _read(path, encoding, tally)
    if annotator is not None:
        drafts = by_annotator(drafts, annotator, name)
    if widen:
        drafts = [as_targets(draft) for draft in drafts]
    widen_sentences(drafts, tally)
    annotations = unify_aspects(settle(drafts, tally))
    if not annotations:
        causes = "; ".join(["has no annotated reviews", *tally.lines()])
        raise AspectraError(f"{name}: {causes}. Mark some, for instance with `aspectra annotate`.")
    for line in tally.lines():
        warn(f"{name}: {line}.")
    if not widen and _are_targets(annotations):
        warn(
            f"{name}: the spans are only a word or two, so the words around them count as about no aspect. "
            "If they mark targets, extend them to their clauses with `aspectra convert --widen`."
        )
    return annotations


def _are_targets(annotations: Sequence[Annotation]) -> bool:
    """Whether spans are both short and sparse. Counting spaces alone would misjudge Chinese and Thai."""
    spans = [span.text for annotation in annotations for span in annotation.spans]
    short = sum(len(text.split()) <= 2 for text in spans)
    sparse = sum(map(len, spans)) < 0.25 * sum(len(annotation.text) for annotation in annotations)
    return len(spans) >= 20 and short > 0.8 * len(spans) and sparse


def _read(path: files.StrPath, encoding: str | None, tally: Tally) -> list[Draft]:
    name = files.display_name(path)
    if brat.files(Path(path)):
        return interpret_labels(list(brat.read(Path(path), encoding, tally)), tally)
    if Path(path).is_dir():
        raise AspectraError(
            f"{name}: is a folder without brat's .ann files. Name the annotation file itself."
        )
    with files.open_bytes(path) as file:
        if table := read_binary_table(name, file, ReadOptions()):
            return _from_table(table, tally)
        text = decoding.decode(file, name, decoding.find_encoding(file, name, encoding))
    return _from_text(text, name, tally) if text.replace("\ufeff", "").strip() else []


def _from_text(text: str, name: str, tally: Tally) -> list[Draft]:
    if _JSON.match(text):
        return _from_json(json_records(text, name), name, tally)
    if text.lstrip().startswith("<"):
        return list(semeval.read(text.lstrip(), name, tally))
    lines = [line for line, _ in numbered_lines(text, name)]
    if len(lines) > 1 and _JSON.match(lines[1]):
        raise AspectraError(f"{name}: starts with {lines[0][:40]!r}, which is not JSON. Remove that line.")
    body = [line for line in lines if not paper.TITLE.match(line) and not line.startswith("*")]
    if 2 * sum(line.partition("#")[2].startswith("#") for line in body) > len(body):
        return list(hu_liu.read(text, name, tally))
    if any(map(paper.TITLE.match, lines)):
        return list(paper.read(text, name, tally))
    return _from_table(
        read_delimited(name, text[: 1 << 20], io.StringIO(text, newline=""), (), plain=False), tally
    )


def _from_json(records: Sequence[Record], name: str, tally: Tally) -> list[Draft]:
    if not any(jsonl.recognises(record.fields) for record in records):
        for tool in _JSON_TOOLS:
            if any(tool.recognises(record.fields) for record in records):
                return interpret_labels(list(tool.read(records, tally)), tally)
        if records and all("aspect" in record.fields for record in records):
            return _from_table(Table(name, ((each.number, each.fields) for each in records), "record"), tally)
    drafts = []
    for fields, number, where in records:
        review = jsonl.from_record(fields, where, number)
        draft = Draft(review.id, review.text, where, [*review.spans], [*review.unscored], extra=review.extra)
        drafts.append(replace(draft, labelled_by=review.labelled_by, review_labels=review.review_labels))
    return drafts


def _from_table(table: Table, tally: Tally) -> list[Draft]:
    rows = list(table.rows)
    if rows and "annotation_id" in rows[0][1]:
        records = [label_studio.from_row(cells, number, table.where(number)) for number, cells in rows]
        return interpret_labels(list(label_studio.read(records, tally)), tally)
    return list(spreadsheet.read(replace(table, rows=iter(rows)), tally))
