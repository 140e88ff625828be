"""Prodigy's `db-out` JSON Lines. Its offsets are those of spaCy's tokens, where an emoji counts as one."""

from collections.abc import Iterator, Sequence
from typing import Any

from aspectra.errors import AspectraError
from aspectra.formats.annotations.drafts import Draft, Notes
from aspectra.formats.annotations.fields import Record, as_id, as_objects, as_offset, as_text, as_texts
from aspectra.formats.annotations.offsets import Offsets
from aspectra.records import Span

_ANSWERS = ("accept", "reject", "ignore")
# These views ask yes or no about a suggested span, which says nothing about the rest of the text.
_BINARY_VIEWS = ("ner", "spans")


def recognises(fields: dict[str, Any]) -> bool:
    spans = fields.get("spans")
    labelled = isinstance(spans, list) and any(isinstance(span, dict) and "label" in span for span in spans)
    return labelled or "_input_hash" in fields or fields.get("answer") in _ANSWERS


def read(records: Sequence[Record], notes: Notes) -> Iterator[Draft]:
    for fields, number, where in records:
        if not _is_accepted(fields, where):
            notes.add("record", "skipped as rejected or ignored", where)
            continue
        text = as_text(fields.get("text"), f'{where}: "text"')
        meta = fields.get("meta")
        id = fields.get("id", meta.get("id") if isinstance(meta, dict) else None)
        # Prodigy knows an input by its text alone.
        draft = Draft(as_id(id, number), text, where, key="", final=fields.get("_view_id") == "review")
        draft.annotator = str(fields.get("_annotator_id") or fields.get("_session_id") or "")
        if fields.get("_view_id") in _BINARY_VIEWS:
            draft.unscored.append((0, len(text)))
        if "spans" not in fields:
            chosen = fields.get("accept", fields.get("label"))
            draft.labels += filter(str.strip, as_texts(chosen, f"{where}: the chosen label"))
        offsets = Offsets(text)
        for span in as_objects(fields.get("spans"), f'{where}: "spans"'):
            if not _is_accepted(span, where):
                notes.add("span", "skipped as rejected or ignored", where)
                continue
            start, end = (as_offset(span.get(key), f'{where}: a span\'s "{key}"') for key in ("start", "end"))
            label = as_text(span.get("label"), f'{where}: a span\'s "label"')
            draft.marks.append(Span(*offsets.locate((start, end), span.get("text"), where, notes), label))
        yield draft


def _is_accepted(fields: dict[str, Any], where: str) -> bool:
    answer = as_text(fields.get("answer", "accept"), f'{where}: "answer"').strip().lower()
    if answer not in _ANSWERS:
        raise AspectraError(f'{where}: "answer" is {answer[:40]!r}. It must be accept, reject or ignore.')
    return answer == "accept"
