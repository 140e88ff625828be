"""aspectra's own format: JSON Lines, the same for annotations and for extracted spans."""

from collections.abc import Mapping
from typing import Any

from aspectra.formats.annotations import fields
from aspectra.formats.annotations.checks import are_names, validate
from aspectra.formats.annotations.fields import Place, Record, as_details, as_id, as_sentiment, details_of
from aspectra.records import SENTIMENTS, Annotation, Span

_REVIEW_KEYS = frozenset({"id", "text", "spans", "unscored"})
_SPAN_KEYS = frozenset(Span.__dataclass_fields__) - {"extra", *fields.DETAILS}


def recognises(record: Record) -> bool:
    return record.has_in("spans", "aspect")


def to_record(review: Annotation) -> dict[str, Any]:
    spans = [_span_record(span, review.text) for span in review.spans]
    record = {"id": review.id, "text": review.text, "spans": spans}
    record |= _given(unscored=list(map(list, review.unscored)), labelled_by=review.labelled_by)
    record |= _given(review_labels=dict(review.review_labels or {}))
    record |= {} if review.asked is None else {"asked": list(review.asked)}
    return record | _other_keys(review.extra or {}, _REVIEW_KEYS)


def _span_record(span: Span, text: str) -> dict[str, Any]:
    record = {"start": span.start, "end": span.end, "aspect": span.aspect} | _given(sentiment=span.sentiment)
    if span.confidence is not None:
        # People read extracted spans, so they show their words. Reading goes by the offsets alone.
        record |= {"confidence": span.confidence, "text": text[span.start : span.end]}
    record |= _given(discovered=span.discovered) | details_of(span)
    record |= _given(explanation={key: list(words) for key, words in (span.explanation or {}).items()})
    record |= _given(fine_labels=list(span.fine_labels), rationales=list(span.rationales))
    return record | _other_keys(span.extra or {}, _SPAN_KEYS)


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def from_record(parsed: Any, where: Place | str, number: int = 1) -> Annotation:
    """The validated annotation in a parsed line. Without an id, it takes `number` as one."""
    record = Record(parsed, Place(str(where), {}))
    text, extra = record.text("text"), _other_keys(record, _REVIEW_KEYS)
    by = extra.pop("labelled_by") if extra.get("labelled_by") == "model" else None
    labels = extra.pop("review_labels") if _are_review_labels(extra.get("review_labels")) else None
    asked = extra.pop("asked") if are_names(extra.get("asked")) else None
    if "spans" not in record and not labels:
        raise record.where.error('"spans" is missing. Is it a file of reviews? Write [] for no spans.')
    spans, unscored = list(map(_span, record.children("spans", "a span's "))), record.listed("unscored")
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in unscored):
        raise record.where.error('"unscored" must hold [start, end] pairs, such as [[0, 12]].')
    id = as_id(record.get("id"), number)
    return validate(Annotation(id, text, spans, unscored, extra or None, by, labels, asked), where)


def _are_review_labels(value: Any) -> bool:
    items = value.items() if isinstance(value, dict) else ()
    return bool(items) and all(name.strip() and felt in (None, *SENTIMENTS) for name, felt in items)


def _span(item: Record) -> Span:
    confidence = item.get("confidence")
    if confidence is not None and not (type(confidence) in (int, float) and 0 <= confidence <= 1):
        raise item.where.error("a span's confidence must be a number from 0 to 1, or left out.")
    reasons, details = item.get("explanation") and item.child("explanation"), as_details(item)
    return Span(
        *item.bounds(),
        aspect=item.text("aspect"),
        sentiment=as_sentiment(item.get("sentiment"), item.name("sentiment")),
        confidence=confidence,
        discovered=item.get("discovered") is True,
        explanation={key: list(reasons.texts(key)) for key in reasons} if reasons else None,
        fine_labels=item.texts("fine_labels"),
        rationales=item.texts("rationales"),
        extra=_other_keys(item, _SPAN_KEYS.union(details)) or None,
        **details,
    )


def _other_keys(record: Mapping[str, Any], known: frozenset[str]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in known}
