"""Prodigy's `db-out` JSON Lines. Its offsets are those of spaCy's tokens, where an emoji counts as one."""

from collections.abc import Iterator, Sequence

from aspectra.errors import AspectraError
from aspectra.formats.annotations.drafts import Draft, Notes
from aspectra.formats.annotations.fields import Record, as_id
from aspectra.formats.annotations.offsets import Offsets
from aspectra.records import Span

_ANSWERS = ("accept", "reject", "ignore")
# These views ask yes or no about a suggested span, which says nothing about the rest of the text.
_BINARY_VIEWS = ("ner", "spans")


def recognises(record: Record) -> bool:
    spans = record.get("spans")
    labelled = isinstance(spans, list) and any(isinstance(span, dict) and "label" in span for span in spans)
    return labelled or "_input_hash" in record or record.get("answer") in _ANSWERS


def read(records: Sequence[Record], notes: Notes) -> Iterator[Draft]:
    for record in _accepted(records, "record", notes):
        text, meta, view = record.text("text"), record.get("meta"), record.get("_view_id")
        id = as_id(record.get("id", meta.get("id") if isinstance(meta, dict) else None), record.number)
        # Prodigy knows an input by its text alone.
        draft, offsets = Draft(id, text, where=record.where, key="", final=view == "review"), Offsets(text)
        draft.annotator = str(record.get("_annotator_id") or record.get("_session_id") or "")
        if view in _BINARY_VIEWS:
            draft.unscored.append((0, len(text)))
        if "spans" not in record:
            draft.labels += filter(str.strip, record.texts("accept" if "accept" in record else "label"))
        for span in _accepted(record.children("spans", "a span's "), "span", notes):
            bounds = offsets.locate(span.bounds(), span.get("text"), record.where, notes)
            draft.spans.append(Span(*bounds, span.text("label")))
        yield draft


def _accepted(records: Sequence[Record], noun: str, notes: Notes) -> Iterator[Record]:
    for record in records:
        answer = record.text("answer").strip().lower() if "answer" in record else "accept"
        if answer not in _ANSWERS:
            raise AspectraError(
                f"{record.name('answer')} is {answer[:40]!r}. It must be accept, reject or ignore."
            )
        if answer == "accept":
            yield record
        else:
            notes.add(noun, "skipped as rejected or ignored", record.where)
