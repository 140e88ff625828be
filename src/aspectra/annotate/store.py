"""The annotations file. It is the only copy: a change has happened once it is on disk, and not before."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from aspectra.annotate.sample import review_key
from aspectra.annotate.sharing import ConflictError, Watched, locked
from aspectra.errors import AspectraError
from aspectra.formats.annotations import jsonl, validate
from aspectra.formats.decoding import read_text
from aspectra.formats.files import atomic_write
from aspectra.formats.parsing import parse_json
from aspectra.records import Annotation, Span, aspect_key


class Entry(NamedTuple):
    """One line of the file. Lines that the user did not touch are written back as they were."""

    key: str
    annotation: Annotation
    line: str

    @property
    def revision(self) -> str:
        return hashlib.sha256(self.line.encode()).hexdigest()[:20]


class Store:
    """Each change names the revision that it is based on, or `None` for a review that was not yet saved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._parsed: dict[str, Entry] = {}
        self._file: Watched[list[Entry]] = Watched(path, self._parse, [])

    def entries(self) -> list[Entry]:
        return self._file.read()

    def find(self, key: str) -> Entry | None:
        return next((entry for entry in self.entries() if entry.key == key), None)

    def put(self, annotation: Annotation, revision: str | None) -> None:
        """Save a review's spans. What else its record holds already is kept."""
        key = review_key(annotation.text)
        with locked(self.path):
            old = self._unchanged(key, revision)
            if old:
                spans = [_with_unknown_keys(span, old.annotation.spans) for span in annotation.spans]
                annotation = replace(old.annotation, spans=spans)
            line = _line(jsonl.to_record(validate(annotation, f"Review {annotation.id}")))
            lines = [line if entry is old else entry.line for entry in self.entries()]
            self._write(lines if old else [*lines, line])

    def remove(self, key: str, revision: str | None) -> None:
        with locked(self.path):
            if old := self._unchanged(key, revision):
                self._write(entry.line for entry in self.entries() if entry is not old)

    def rename(self, old: str, new: str) -> None:
        """Move every span of one aspect to another, which may exist already."""

        def renamed(entry: Entry) -> str:
            if all(aspect_key(span.aspect) != aspect_key(old) for span in entry.annotation.spans):
                return entry.line
            record = json.loads(entry.line, strict=False)
            for span in record["spans"]:
                if aspect_key(str(span["aspect"])) == aspect_key(old):
                    span["aspect"] = new
            return _line(record)

        with locked(self.path):
            self._write([renamed(entry) for entry in self.entries()])

    def _unchanged(self, key: str, revision: str | None) -> Entry | None:
        entry = self.find(key)
        if (entry.revision if entry else None) != revision:
            raise ConflictError("This review has changed on disk since this page loaded it.")
        return entry

    def _write(self, lines: Iterable[str]) -> None:
        content = "".join(f"{line}\n" for line in lines).encode()
        with atomic_write(self.path) as file:
            file.write(content)

    def _parse(self, path: Path) -> list[Entry]:
        entries = []
        for number, line in enumerate(re.split(r"\r\n?|\n", read_text(path)), 1):
            if line in self._parsed:
                # A new tuple, so that two equal lines remain two entries.
                entries.append(self._parsed[line]._replace())
            elif line.strip():
                annotation = _annotation(line, f"{path}, line {number}", len(entries) + 1)
                entries.append(Entry(review_key(annotation.text), annotation, line))
        self._parsed = {entry.line: entry for entry in entries}
        return entries


def _annotation(line: str, where: str, number: int) -> Annotation:
    try:
        return jsonl.from_record(parse_json(line, where), where, number)
    except AspectraError as error:
        if number > 1:
            raise
        raise AspectraError(
            f"{error} If another tool wrote the file, run `aspectra convert` on it first."
        ) from None


def _line(record: object) -> str:
    # Half an emoji has no UTF-8, but Python's escape for it is also JSON's.
    return json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _with_unknown_keys(span: Span, before: Sequence[Span]) -> Span:
    """The span with the unknown keys of the one that it was: relabelled in place, or resized."""
    for old in before:
        overlaps = old.start < span.end and span.start < old.end
        in_place = (old.start, old.end) == (span.start, span.end)
        if in_place or (overlaps and aspect_key(old.aspect) == aspect_key(span.aspect)):
            return replace(span, extra=old.extra)
    return span
