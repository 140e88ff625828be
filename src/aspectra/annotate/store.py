"""The annotations file. It is the only copy: a change has happened once it is on disk, and not before.

Another tab, another process or the user's editor may change it, or the files beside it, at any time.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from filelock import FileLock, Timeout

from aspectra.annotate.sample import Row, text_key
from aspectra.errors import AspectraError
from aspectra.formats.annotations import jsonl, validate
from aspectra.formats.annotations.checks import aspects_of
from aspectra.formats.decoding import parse_json, read_text
from aspectra.formats.files import atomic_write
from aspectra.records import Annotation, Span, aspect_key

T = TypeVar("T")

_LOCK_SECONDS = 10


class ConflictError(AspectraError):
    """A change was based on something that is no longer on disk."""


def beside(path: Path, suffix: str) -> Path:
    """A hidden file that belongs to `path`, the same under whichever link `path` is reached."""
    real = path.resolve()
    return real.with_name(f".{real.name}.{suffix}")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold this from reading a file until it is replaced. The system frees it if the process is killed."""
    try:
        with FileLock(beside(path, "lock"), timeout=_LOCK_SECONDS):
            yield
    except Timeout:
        raise AspectraError(
            f"{path}: another aspectra process holds it. Stop that one, or try again."
        ) from None


class Watched(Generic[T]):
    """What a file holds now, parsed again only after its bytes have changed."""

    def __init__(self, path: Path, parse: Callable[[Path], T], empty: T) -> None:
        self._path, self._parse, self._empty = path, parse, empty
        self._content, self._value = b"", empty

    def read(self) -> T:
        # Bytes, because two writes can fall within one tick of a file's timestamp.
        content = self._path.read_bytes() if self._path.exists() else b""
        if content != self._content:
            self._value = self._parse(self._path) if content.strip() else self._empty
            self._content = content
        return self._value


Ticks = dict[str, str | None]
"""The aspects of a whole review, each with a sentiment, None, or "mixed" for both praise and complaint."""


def ticks_of(annotation: Annotation) -> Ticks:
    mixed = (annotation.extra or {}).get("mixed")
    return {
        aspect: "mixed" if isinstance(mixed, list) and aspect in mixed else sentiment
        for aspect, sentiment in (annotation.review_labels or {}).items()
    }


def with_ticks(annotation: Annotation, ticks: Ticks) -> Annotation:
    """`review_labels` has one sentiment an aspect, so a mixed one has none there and is listed apart."""
    extra = dict(annotation.extra or {})
    if "mixed" in ticks_of(annotation).values():
        del extra["mixed"]
    if mixed := [aspect for aspect, tick in ticks.items() if tick == "mixed"]:
        extra["mixed"] = mixed
    labels: dict[str, Any] = {aspect: None if tick == "mixed" else tick for aspect, tick in ticks.items()}
    return replace(annotation, review_labels=labels or None, extra=extra or None)


def relabelled(old: Annotation, spans: Sequence[Span], ticks: Ticks) -> Annotation:
    """The record with other labels. A tick may be about any unmarked words, so those are left unscored."""
    spans = [_with_unknown_keys(span, old.spans) for span in spans]
    new = with_ticks(replace(old, spans=spans, asked=None), ticks)
    if old.asked is not None or list(old.unscored) == _left_to_ticks(old):
        new.unscored = _left_to_ticks(new)
    return new


def _left_to_ticks(annotation: Annotation) -> list[tuple[int, int]]:
    if not annotation.review_labels:
        return []
    ends = [
        0,
        *sorted(at for span in annotation.spans for at in (span.start, span.end)),
        len(annotation.text),
    ]
    return [(start, end) for start, end in zip(ends[::2], ends[1::2], strict=True) if start < end]


def renamed_ticks(ticks: Ticks, rename: Callable[[str], str | None]) -> Ticks:
    """Where two aspects become one, their sentiments add up. An aspect that is renamed to None goes."""
    joined: Ticks = {}
    for aspect, tick in ticks.items():
        if name := rename(aspect):
            both = {tick, joined.get(name)}
            if both >= {"positive", "negative"}:
                both = {"mixed"}
            joined[name] = next(
                (each for each in ("mixed", "negative", "positive", "neutral") if each in both), None
            )
    return joined


def renamed(annotation: Annotation, rename: Callable[[str], str | None]) -> Annotation:
    if all(rename(name) == name for name in aspects_of(annotation)):
        return annotation
    spans = [replace(span, aspect=name) for span in annotation.spans if (name := rename(span.aspect))]
    asked = annotation.asked and list(dict.fromkeys(filter(None, map(rename, annotation.asked))))
    return with_ticks(
        replace(annotation, spans=spans, asked=asked), renamed_ticks(ticks_of(annotation), rename)
    )


class Entry(NamedTuple):
    """One line of the file. Lines that the user did not touch are written back as they were."""

    key: str
    annotation: Annotation
    line: str

    @property
    def revision(self) -> str:
        return hashlib.sha256(self.line.encode()).hexdigest()[:20]


class Store:
    """Each change names the revision that it is based on, or `None` for a review that no person has saved.

    A change to a review reaches its copies: the other lines with the same text and the same labels.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._parsed: dict[str, Entry] = {}
        self._file: Watched[list[Entry]] = Watched(path, self._parse, [])

    def annotations(self) -> list[Annotation]:
        return [entry.annotation for entry in self._file.read()]

    def entries(self) -> list[Entry]:
        """The lines with a person's labels."""
        return [entry for entry in self._file.read() if not entry.annotation.labelled_by]

    def taught(self) -> list[Entry]:
        """The lines with a language model's labels."""
        return [entry for entry in self._file.read() if entry.annotation.labelled_by]

    def find(self, key: str) -> Entry | None:
        return next((entry for entry in self.entries() if entry.key == key), None)

    def put(self, annotation: Annotation, revision: str | None) -> list[Entry]:
        """Save a review's labels. What else its record holds already is kept.

        A language model's lines for the review make way, and are returned.
        """
        key = text_key(annotation.text)
        with locked(self.path):
            old = self._unchanged(key, revision)
            lines, replaced = [], []
            for entry in self._file.read():
                if entry.key == key and entry.annotation.labelled_by:
                    replaced.append(entry)
                elif old and _is_copy(entry, old):
                    lines.append(
                        _line_of(relabelled(entry.annotation, annotation.spans, ticks_of(annotation)))
                    )
                else:
                    lines.append(entry.line)
            self._write(lines if old else [*lines, _line_of(annotation)])
        return replaced

    def remove(self, key: str, revision: str | None, restoring: Sequence[Entry] = ()) -> None:
        with locked(self.path):
            if old := self._unchanged(key, revision):
                kept = (entry for entry in self._file.read() if not _is_copy(entry, old))
                self._write(entry.line for entry in (*kept, *restoring))

    def cover(self, rows: Sequence[Row]) -> None:
        """Give each of these rows a line: a copy of its text's labels, or no labels if it is blank."""
        with locked(self.path):
            entries = self.entries()
            spare = Counter(entry.key for entry in entries)
            saved = {entry.key: entry.annotation for entry in reversed(entries)}
            lines = []
            for key, review in rows:
                spare[key] -= 1
                if spare[key] < 0 and (key in saved or not review.text.strip()):
                    lines.append(
                        _line_of(replace(saved.get(key) or Annotation("", review.text), id=review.id))
                    )
            if lines:
                self._write([*(entry.line for entry in self._file.read()), *lines])

    def rewrite(
        self, change: Callable[[Annotation], Annotation | None], added: Iterable[Annotation] = ()
    ) -> None:
        """Change every record, or remove it by None, and add others."""
        with locked(self.path):
            entries = self._file.read()
            changed = ((entry, change(entry.annotation)) for entry in entries)
            lines = [
                entry.line if new == entry.annotation else _line_of(new) for entry, new in changed if new
            ]
            if (lines := [*lines, *map(_line_of, added)]) != [entry.line for entry in entries]:
                self._write(lines)

    def rename(self, old: str, new: str | None, merging: bool = False) -> None:
        """Move every label of one aspect to another. None removes them."""
        both = {aspect_key(old), aspect_key(new or old)}

        def change(annotation: Annotation) -> Annotation:
            moved = renamed(annotation, lambda name: new if aspect_key(name) == aspect_key(old) else name)
            # A "no" for one half of a merged aspect says nothing of the whole.
            if merging and moved.asked and not both <= set(map(aspect_key, annotation.asked or ())):
                moved.asked = [name for name in moved.asked if name != new or name in ticks_of(moved)]
            return moved

        self.rewrite(change)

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
                entries.append(Entry(text_key(annotation.text), annotation, line))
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


def _is_copy(entry: Entry, original: Entry) -> bool:
    return replace(entry.annotation, id=original.annotation.id) == original.annotation


def _line_of(annotation: Annotation) -> str:
    record = jsonl.to_record(validate(annotation, f"Review {annotation.id}"))
    # Half an emoji has no UTF-8, but Python's escape for it is also JSON's.
    return json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _with_unknown_keys(span: Span, before: Sequence[Span]) -> Span:
    """The span with the unknown keys of the one that it was: relabelled in place, or resized."""
    for old in before:
        overlaps = old.start < span.end and span.start < old.end
        in_place = (old.start, old.end) == (span.start, span.end)
        if in_place or (overlaps and aspect_key(old.aspect) == aspect_key(span.aspect)):
            return replace(span, extra=old.extra, theme=old.theme if old.aspect == span.aspect else None)
    return span
