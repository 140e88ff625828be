"""The annotations file. It is the only copy: a change has happened once it is on disk, and not before."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from aspectra.annotate.disk import ConflictError, Watched, locked
from aspectra.annotate.sample import Row
from aspectra.errors import AspectraError
from aspectra.formats.annotations import aspects_of, jsonl, validate
from aspectra.formats.decoding import parse_json, read_text
from aspectra.pipeline.beside import write
from aspectra.pipeline.origin import row_key
from aspectra.records import Annotation, Sentiment, Span, aspect_key

Rename = Callable[[str], str | None]
"""From an aspect's name to its new one, or to None if it is gone."""
Feeling = Sentiment | Literal["mixed"] | None
Ticks = dict[str, Feeling]
"""The aspects of a whole review. One that gets both praise and complaint is "mixed"."""


class Entry(NamedTuple):
    """One line of the file. Lines that the user did not touch are written back as they were."""

    key: str
    annotation: Annotation
    line: str

    @classmethod
    def of(cls, annotation: Annotation) -> "Entry":
        record = jsonl.to_record(validate(annotation, f"Review {annotation.id}"))
        # Half an emoji has no UTF-8, but Python's escape for it is also JSON's.
        line = json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace").decode()
        return cls(row_key(annotation.text), annotation, line)

    @property
    def revision(self) -> str:
        return hashlib.sha256(self.line.encode()).hexdigest()[:20]


class Store(Watched[list[Entry]]):
    """Each change names the revision that it is based on, or `None` for a review that no person has saved.

    A change to a review reaches its copies: the other lines with the same text and the same labels.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, self._entries_in, [])

    def annotations(self) -> list[Annotation]:
        return [entry.annotation for entry in self.read()]

    def entries(self) -> list[Entry]:
        """The lines with a person's labels."""
        return [entry for entry in self.read() if not entry.annotation.labelled_by]

    def taught(self) -> list[Entry]:
        """The lines with a language model's labels."""
        return [entry for entry in self.read() if entry.annotation.labelled_by]

    def saved(self) -> dict[str, Entry]:
        """A person's first line for each review."""
        first: dict[str, Entry] = {}
        for entry in self.entries():
            first.setdefault(entry.key, entry)
        return first

    def revision(self, key: str) -> str | None:
        return next((entry.revision for entry in self.entries() if entry.key == key), None)

    def put(self, new: Annotation, revision: str | None) -> list[Entry]:
        """Save a review's labels in its record. A language model's lines make way, and are returned."""
        key = row_key(new.text)
        with self._editing() as lines:
            for place in (copies := self._copies(lines, key, revision)):
                lines[place] = Entry.of(relabelled(lines[place].annotation, new.spans, ticks_of(new)))
            replaced = [entry for entry in self.taught() if entry.key == key]
            lines[:] = [entry for entry in lines if entry not in replaced]
            lines += [] if copies else [Entry.of(new)]
        return replaced

    def remove(self, key: str, revision: str, restoring: Sequence[Entry] = ()) -> None:
        with self._editing() as lines:
            for place in reversed(self._copies(lines, key, revision)):
                del lines[place]
            lines += restoring

    def add(self, annotations: Iterable[Annotation]) -> None:
        with self._editing() as lines:
            lines += map(Entry.of, annotations)

    def cover(self, rows: Sequence[Row]) -> None:
        """Give each of these rows a line: a copy of its text's labels, or no labels if it is blank."""
        with self._editing() as lines:
            spare, saved = Counter(entry.key for entry in self.entries()), self.saved()
            for key, review in rows:
                spare[key] -= 1
                if spare[key] < 0 and (key in saved or not review.text.strip()):
                    labels = saved[key].annotation if key in saved else Annotation("", review.text)
                    lines.append(Entry.of(replace(labels, id=review.id)))

    def rewrite(self, change: Callable[[Annotation], Annotation | None]) -> None:
        """Change every record, or remove it by None."""
        with self._editing() as lines:
            changed = [(entry, change(entry.annotation)) for entry in lines]
            lines[:] = [entry if new == entry.annotation else Entry.of(new) for entry, new in changed if new]

    def rename(self, old: str, new: str | None, merging: bool = False) -> None:
        """Move every label of one aspect to another. None removes them."""
        both = {aspect_key(old), aspect_key(new or old)}

        def change(annotation: Annotation) -> Annotation:
            moved = renamed(annotation, lambda name: new if aspect_key(name) == aspect_key(old) else name)
            # A "no" for one half of a merged aspect says nothing of the whole.
            if merging and moved.asked and not both <= set(map(aspect_key, annotation.asked or ())):
                return replace(moved, asked=[n for n in moved.asked if n != new or n in ticks_of(moved)])
            return moved

        self.rewrite(change)

    @contextmanager
    def _editing(self) -> Iterator[list[Entry]]:
        with locked(self.path):
            before = self.read()
            yield (lines := list(before))
            if lines != before:
                write(self.path, "".join(f"{entry.line}\n" for entry in lines).encode())

    def _copies(self, lines: Sequence[Entry], key: str, revision: str | None) -> list[int]:
        if self.revision(key) != revision:
            raise ConflictError("This review has changed on disk since this page loaded it.")
        first = revision and replace(self.saved()[key].annotation, id="")
        return [place for place, entry in enumerate(lines) if replace(entry.annotation, id="") == first]

    def _entries_in(self, path: Path) -> list[Entry]:
        known, entries = {entry.line: entry for entry in self._value}, list[Entry]()
        for number, line in enumerate(re.split(r"\r\n?|\n", read_text(path)), 1):
            if line.strip():
                entries.append(known.get(line) or _parsed(line, f"{path}, line {number}", len(entries) + 1))
        return entries


def _parsed(line: str, where: str, number: int) -> Entry:
    try:
        annotation = jsonl.from_record(parse_json(line, where), where, number)
    except AspectraError as error:
        advice = " If another tool wrote the file, run `aspectra convert` on it first." * (number == 1)
        raise AspectraError(f"{error}{advice}") from None
    return Entry(row_key(annotation.text), annotation, line)


def ticks_of(annotation: Annotation) -> Ticks:
    mixed = (annotation.extra or {}).get("mixed")
    labels = (annotation.review_labels or {}).items()
    return {name: "mixed" if isinstance(mixed, list) and name in mixed else tick for name, tick in labels}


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


def _left_to_ticks(record: Annotation) -> list[tuple[int, int]]:
    ends = [0, *sorted(at for span in record.spans for at in (span.start, span.end)), len(record.text)]
    gaps = zip(ends[::2], ends[1::2], strict=True)
    return [(start, end) for start, end in gaps if start < end] if record.review_labels else []


def _with_unknown_keys(span: Span, before: Sequence[Span]) -> Span:
    """The span with the unknown keys of the one that it was: relabelled in place, or resized."""
    for old in before:
        overlaps = old.start < span.end and span.start < old.end
        in_place = (old.start, old.end) == (span.start, span.end)
        if in_place or (overlaps and aspect_key(old.aspect) == aspect_key(span.aspect)):
            return replace(span, extra=old.extra, theme=old.theme if old.aspect == span.aspect else None)
    return span


def renamed_ticks(ticks: Ticks, rename: Rename) -> Ticks:
    """Where two aspects become one, their sentiments add up."""
    joined: Ticks = {}
    for aspect, tick in ticks.items():
        if name := rename(aspect):
            felt = {tick, joined.get(name)} - {None, "neutral"}
            joined[name] = "mixed" if len(felt) > 1 else felt.pop() if felt else tick or joined.get(name)
    return joined


def renamed(record: Annotation, rename: Rename) -> Annotation:
    if all(rename(name) == name for name in aspects_of(record)):
        return record
    spans = [replace(span, aspect=name) for span in record.spans if (name := rename(span.aspect))]
    asked = record.asked and list(dict.fromkeys(filter(None, map(rename, record.asked))))
    return with_ticks(replace(record, spans=spans, asked=asked), renamed_ticks(ticks_of(record), rename))
