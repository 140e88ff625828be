"""Tells an annotation file's format by its content, and reads it."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from aspectra.errors import warn
from aspectra.formats import decoding, files
from aspectra.formats.annotations import (
    brat,
    doccano,
    jsonl,
    label_studio,
    paper,
    prodigy,
    research,
    spreadsheet,
)
from aspectra.formats.annotations.checks import unify_aspects, warn_of_slips
from aspectra.formats.annotations.drafts import Draft, interpret_labels, parts_of, settle, widen_sentences
from aspectra.formats.annotations.fields import Place, Record, json_records
from aspectra.formats.reviews.delimited import read_delimited
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.sources import read_binary
from aspectra.formats.reviews.table import Table
from aspectra.records import Annotation
from aspectra.wording import counted

_EXPORTED = re.compile(r"[^/]+\.(?:jsonl?|csv)")
_JSON = re.compile(r'\s*+(?:\{|\[\s*+(?:[\[\]{"\d]|$))')


def read_annotations(
    path: files.StrPath, *, encoding: str | None = None, annotator: str | None = None, widen: bool = False
) -> list[Annotation]:
    """The annotated reviews in a file of any supported format, or in a brat folder.

    `annotator` takes one person's work from an export of several. `widen` takes each span as a target word
    and extends it to its clause. What is skipped or left unscored is counted in a warning.
    """
    file = Place(files.display_name(path), {})
    drafts = list(_read(Path(path), encoding, file))
    names = ", ".join(sorted({draft.annotator for draft in drafts} - {""}))
    if annotator is not None and not (drafts := [draft for draft in drafts if draft.annotator == annotator]):
        remedy = f"Choose one of: {names}." if names else "The file names none, so leave it out."
        raise file.error(f"nothing is by the annotator {annotator!r}. {remedy}")
    if widen or any(draft.sentences for draft in drafts):
        widen_sentences(drafts, widen)
    annotations, notes = unify_aspects(settle(drafts)), []
    for (noun, event), (first, *more) in file.notes.items():
        example = ("first: " if more else "") + first.removeprefix(f"{file}, ")
        notes.append(f"{counted(1 + len(more), noun)} {event} ({example})")
    if not annotations:
        causes = "; ".join(["has no annotated reviews", *notes])
        raise file.error(f"{causes}. Mark some, for instance with `aspectra annotate`.")
    for note in notes:
        warn(f"{file}: {note}.")
    warn_of_slips(annotations, file.name)
    if not widen and _are_targets(annotations):
        warn(
            f"{file}: the spans are only a word or two, so the words around them count as about no aspect. "
            "If they mark targets, extend them to their clauses by converting the file with `widen=True`."
        )
    return annotations


def _are_targets(annotations: Sequence[Annotation]) -> bool:
    """Whether spans are both short and sparse. Counting spaces alone would misjudge Chinese and Thai."""
    spans = [span.text for annotation in annotations for span in annotation.spans]
    sparse = sum(map(len, spans)) < 0.25 * sum(len(annotation.text) for annotation in annotations)
    return len(spans) >= 20 and sparse and sum(len(text.split()) <= 2 for text in spans) > 0.8 * len(spans)


def _read(path: Path, encoding: str | None, file: Place) -> Iterator[Draft]:
    if brat.files(path):
        yield from interpret_labels(brat.read(path, encoding, file))
        return
    if path.is_dir():
        raise file.error("is a folder without brat's .ann files. Name the annotation file itself.")
    with files.open_bytes(path) as data:
        members = _zipped_files(data, file) if files.first_bytes(data, 4) == b"PK\x03\x04" else {}
        for member, packed in members.items():
            drafts = _from_bytes(io.BytesIO(packed), encoding, file.at(member))
            yield from (replace(draft, annotator=Path(member).stem) for draft in drafts)
        yield from () if members else _from_bytes(data, encoding, file)


def _zipped_files(data: IO[bytes], file: Place) -> dict[str, bytes]:
    """doccano's download is a zip with a file for each annotator. A workbook is a zip too, but of XML."""
    try:
        with zipfile.ZipFile(data) as archive:
            members = [each for each in archive.infolist() if _EXPORTED.fullmatch(each.filename)]
            files.check_size(sum(each.file_size for each in members), file.name)
            return {each.filename: archive.read(each) for each in members}
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise file.error(f"cannot be unzipped ({error}). Export or save it again.") from None


def _from_bytes(data: IO[bytes], encoding: str | None, file: Place) -> Iterable[Draft]:
    table = Table(file.name)
    if (rows := read_binary(table, data, ReadOptions())) is None:
        text = decoding.decode(data, file.name, decoding.find_encoding(data, encoding))
        if (drafts := _from_text(text, file)) is not None:
            return drafts
        rows = read_delimited(table, text, io.StringIO(text, newline=""), ReadOptions())
    records = [Record(cells, file.at(f"{table.unit} {number}"), number) for number, cells in rows]
    table.warn()
    # A tool is known by its own columns, which may since have been tidied in a spreadsheet.
    plain = {key: "_".join(key.lower().split()) for record in records[:1] for key in record}
    known = {key: name for key, name in plain.items() if name in (*label_studio.COLUMNS, *doccano.COLUMNS)}
    exported = [Record({known.get(key, key): r[key] for key in r}, r.where, r.number) for r in records]
    for tool in (label_studio, doccano) if records else ():
        if own := tool.from_rows(exported):
            return interpret_labels(tool.read(own))
    return spreadsheet.read(records, file)


def _from_text(text: str, file: Place) -> Iterable[Draft] | None:
    """None if it can only be a table."""
    if _JSON.match(text):
        return _from_json(json_records(text, file), file)
    if text.lstrip().startswith("<"):
        return research.read_semeval(text.lstrip(), file)
    lines = [line for line, _ in file.lines(text)]
    if len(lines) > 1 and _JSON.match(lines[1]):
        raise file.error(f"starts with {lines[0][:40]!r}, which is not JSON. Remove that line.")
    body = [line for line in lines if not paper.TITLE.match(line) and not line.startswith("*")]
    if 2 * sum(line.partition("#")[2].startswith("#") for line in body) > len(body):
        return research.read_hu_liu(text, file)
    return paper.read(text, file) if any(map(paper.TITLE.match, lines)) else None


def _from_json(records: Sequence[Record], file: Place) -> Iterable[Draft]:
    if not any(map(jsonl.recognises, records)):
        for tool in (label_studio, prodigy, doccano):  # The first to know a record reads them all.
            if any(map(tool.recognises, records)):
                return interpret_labels(tool.read(records))
        if all("aspect" in record for record in records):
            return spreadsheet.read(records, file)
    annotations = [(jsonl.from_record(one, one.where, one.number), one.where) for one in records]
    return [Draft(*parts_of(annotation), where=where) for annotation, where in annotations]
