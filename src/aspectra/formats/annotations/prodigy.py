"""Prodigy's `db-out` JSON Lines. Its offsets are those of spaCy's tokens, where an emoji counts as one."""

from collections.abc import Iterator, Sequence

from aspectra.formats.annotations.drafts import Draft
from aspectra.formats.annotations.fields import Record, as_id
from aspectra.formats.annotations.offsets import Offsets
from aspectra.records import Span

_ANSWERS = ("accept", "reject", "ignore")


def recognises(record: Record) -> bool:
    return record.has_in("spans", "label") or "_input_hash" in record or record.get("answer") in _ANSWERS


def read(records: Sequence[Record]) -> Iterator[Draft]:
    for record in _accepted(records, "record"):
        text, meta, view = record.text("text"), record.get("meta"), record.get("_view_id")
        id = as_id(record.get("id", meta.get("id") if isinstance(meta, dict) else None), record.number)
        # Prodigy knows an input by its text alone.
        draft, offsets = Draft(id, text, where=record.where, key="", final=view == "review"), Offsets(text)
        draft.annotator = str(record.get("_annotator_id") or record.get("_session_id") or "")
        if view in ("ner", "spans"):  # A yes or no about a suggested span says nothing of the rest.
            draft.unscored.append((0, len(text)))
        if "spans" not in record:
            draft.labels += filter(str.strip, record.texts("accept" if "accept" in record else "label"))
        for span in _accepted(record.children("spans", "a span's "), "span"):
            bounds = offsets.locate(span.bounds(), span.get("text"), span.where)
            draft.spans.append(Span(*bounds, span.text("label")))
        yield draft


def _accepted(records: Sequence[Record], noun: str) -> Iterator[Record]:
    for record in records:
        if (answer := record.text("answer").strip().lower() if "answer" in record else "accept") == "accept":
            yield record
        elif answer in _ANSWERS:
            record.where.note(noun, "skipped as rejected or ignored")
        else:
            raise record.where.error(f'"answer" is {answer[:40]!r}. It must be accept, reject or ignore.')
