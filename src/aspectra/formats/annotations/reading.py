"""Tells an annotation file's format by its content, and reads it."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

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
from aspectra.formats.annotations.checks import unify_aspects, warn_of_slips
from aspectra.formats.annotations.drafts import (
    Draft,
    Notes,
    as_targets,
    by_annotator,
    interpret_labels,
    parts_of,
    settle,
    widen_sentences,
)
from aspectra.formats.annotations.fields import Record, json_records, numbered_lines
from aspectra.formats.reviews.delimited import read_delimited
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.sources import read_binary
from aspectra.formats.reviews.table import Table
from aspectra.records import Annotation

# Each has `recognises(record)` and `read(records, notes)`. The first to know a file's records reads it.
_JSON_TOOLS = (label_studio, prodigy, doccano)
_EXPORTED = re.compile(r"[^/]+\.(?:jsonl?|csv)")
_JSON = re.compile(r'\s*+(?:\{|\[\s*+(?:[\[\]{"\d]|$))')


def read_annotations(
    path: files.StrPath, *, encoding: str | None = None, annotator: str | None = None, widen: bool = False
) -> list[Annotation]:
    """The annotated reviews in a file of any supported format, or in a brat folder.

    `annotator` takes one person's work from an export of several. `widen` takes each span as a target word
    and extends it to its clause. What is skipped or left unscored is counted in a warning.
    """
    name = files.display_name(path)
    notes = Notes(name)
    drafts = _read(path, encoding, notes)
    if annotator is not None:
        drafts = by_annotator(drafts, annotator, name)
    if widen:
        drafts = [as_targets(draft) for draft in drafts]
    widen_sentences(drafts, notes)
    annotations = unify_aspects(settle(drafts, notes))
    if not annotations:
        causes = "; ".join(["has no annotated reviews", *notes.lines()])
        raise AspectraError(f"{name}: {causes}. Mark some, for instance with `aspectra annotate`.")
    for line in notes.lines():
        warn(f"{name}: {line}.")
    warn_of_slips(annotations, name)
    if not widen and _are_targets(annotations):
        warn(
            f"{name}: the spans are only a word or two, so the words around them count as about no aspect. "
            "If they mark targets, extend them to their clauses by converting the file with `widen=True`."
        )
    return annotations


def _are_targets(annotations: Sequence[Annotation]) -> bool:
    """Whether spans are both short and sparse. Counting spaces alone would misjudge Chinese and Thai."""
    spans = [span.text for annotation in annotations for span in annotation.spans]
    short = sum(len(text.split()) <= 2 for text in spans)
    sparse = sum(map(len, spans)) < 0.25 * sum(len(annotation.text) for annotation in annotations)
    return len(spans) >= 20 and short > 0.8 * len(spans) and sparse


def _read(path: files.StrPath, encoding: str | None, notes: Notes) -> list[Draft]:
    name = files.display_name(path)
    if brat.files(Path(path)):
        return interpret_labels(list(brat.read(Path(path), encoding, notes)), notes)
    if Path(path).is_dir():
        raise AspectraError(
            f"{name}: is a folder without brat's .ann files. Name the annotation file itself."
        )
    with files.open_bytes(path) as file:
        if members := _zipped_files(file, name):
            return [
                replace(draft, annotator=Path(member).stem)
                for member, data in members
                for draft in _from_bytes(io.BytesIO(data), f"{name}, {member}", encoding, notes)
            ]
        return _from_bytes(file, name, encoding, notes)


def _zipped_files(file: IO[bytes], name: str) -> list[tuple[str, bytes]]:
    """doccano's download is a zip with a file for each annotator. A workbook is a zip too, but of XML."""
    try:
        if file.read(4) != b"PK\x03\x04":
            return []
        with zipfile.ZipFile(file) as archive:
            members = [each for each in archive.infolist() if _EXPORTED.fullmatch(each.filename)]
            files.check_size(sum(each.file_size for each in members), name)
            return [(each.filename, archive.read(each)) for each in members]
    except (zipfile.BadZipFile, zlib.error, RuntimeError, NotImplementedError) as error:
        raise AspectraError(f"{name}: cannot be unzipped ({error}). Export or save it again.") from None
    finally:
        file.seek(0)


def _from_bytes(file: IO[bytes], name: str, encoding: str | None, notes: Notes) -> list[Draft]:
    if rows := read_binary(table := Table(name), file, ReadOptions()):
        table.rows = rows
        return _from_table(table, notes)
    text = decoding.decode(file, name, decoding.find_encoding(file, encoding))
    return _from_text(text, name, notes) if text.replace("\ufeff", "").strip() else []


def _from_text(text: str, name: str, notes: Notes) -> list[Draft]:
    if _JSON.match(text):
        return _from_json(json_records(text, name), name, notes)
    if text.lstrip().startswith("<"):
        return list(semeval.read(text.lstrip(), name, notes))
    lines = [line for line, _ in numbered_lines(text, name)]
    if len(lines) > 1 and _JSON.match(lines[1]):
        raise AspectraError(f"{name}: starts with {lines[0][:40]!r}, which is not JSON. Remove that line.")
    body = [line for line in lines if not paper.TITLE.match(line) and not line.startswith("*")]
    if 2 * sum(line.partition("#")[2].startswith("#") for line in body) > len(body):
        return list(hu_liu.read(text, name, notes))
    if any(map(paper.TITLE.match, lines)):
        return list(paper.read(text, name, notes))
    table = Table(name)
    table.rows = read_delimited(table, text, io.StringIO(text, newline=""), ReadOptions())
    return _from_table(table, notes)


def _from_json(records: Sequence[Record], name: str, notes: Notes) -> list[Draft]:
    if not any(map(jsonl.recognises, records)):
        for tool in _JSON_TOOLS:
            if any(map(tool.recognises, records)):
                return interpret_labels(list(tool.read(records, notes)), notes)
        if records and all("aspect" in record for record in records):
            return _from_table(Table(name, ((each.number, each.fields) for each in records), "record"), notes)
    return [
        Draft(*parts_of(jsonl.from_record(fields, where, number)), where=where)
        for fields, number, where, _ in records
    ]


def _from_table(table: Table, notes: Notes) -> list[Draft]:
    rows = list(table.rows)
    table.warn()
    # A tool is known by its own columns, which may since have been tidied in a spreadsheet.
    plain = {key: "_".join(key.lower().split()) for _, cells in rows[:1] for key in cells}
    known = {key: name for key, name in plain.items() if name in (*label_studio.COLUMNS, *doccano.COLUMNS)}
    exported = [
        Record({known.get(key, key): cell for key, cell in cells.items()}, line, table.where(line))
        for line, cells in rows
    ]
    for tool in (label_studio, doccano) if rows else ():
        if records := tool.from_rows(exported):
            return interpret_labels(list(tool.read(records, notes)), notes)
    return list(spreadsheet.read(replace(table, rows=iter(rows)), notes))
