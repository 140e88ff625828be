"""aspectra's own format: JSON Lines, the same for annotations and for extracted spans."""

from collections.abc import Mapping
from typing import Any

from aspectra.errors import AspectraError
from aspectra.formats.annotations.checks import are_names, validate
from aspectra.formats.annotations.fields import DETAILS, Record, as_details, as_id, as_sentiment, details_of
from aspectra.records import SENTIMENTS, Annotation, Span

_REVIEW_KEYS = frozenset({"id", "text", "spans", "unscored"})
_SPAN_KEYS = frozenset(Span.__dataclass_fields__) - {"extra", *DETAILS}


def recognises(record: Record) -> bool:
    spans = record.get("spans")
    return isinstance(spans, list) and any(isinstance(span, dict) and "aspect" in span for span in spans)


def to_record(annotation: Annotation) -> dict[str, Any]:
    spans = [_span_record(span, annotation.text) for span in annotation.spans]
    optional = _given(
        unscored=list(map(list, annotation.unscored)),
        labelled_by=annotation.labelled_by,
        review_labels=dict(annotation.review_labels or {}),
    )
    if annotation.asked is not None:
        optional["asked"] = list(annotation.asked)
    others = _other_keys(annotation.extra or {}, _REVIEW_KEYS)
    return {"id": annotation.id, "text": annotation.text, "spans": spans} | optional | others


def _span_record(span: Span, text: str) -> dict[str, Any]:
    record = {"start": span.start, "end": span.end, "aspect": span.aspect} | _given(sentiment=span.sentiment)
    if span.confidence is not None:
        # People read extracted spans, so they show their words. Reading goes by the offsets alone.
        record |= {"confidence": span.confidence, "text": text[span.start : span.end]}
    record |= _given(discovered=span.discovered) | details_of(span)
    record |= _given(
        explanation={key: list(words) for key, words in (span.explanation or {}).items()},
        fine_labels=list(span.fine_labels),
        rationales=list(span.rationales),
    )
    return record | _other_keys(span.extra or {}, _SPAN_KEYS)


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def from_record(parsed: Any, where: str, number: int = 1) -> Annotation:
    """The validated annotation in a parsed line. Without an id, it takes `number` as one."""
    record = Record.of(parsed, number, where)
    text, extra = record.text("text"), _other_keys(record.fields, _REVIEW_KEYS)
    by = extra.pop("labelled_by") if extra.get("labelled_by") == "model" else None
    labels = extra.pop("review_labels") if _are_review_labels(extra.get("review_labels")) else None
    asked = extra.pop("asked") if are_names(extra.get("asked")) else None
    if "spans" not in record and not labels:
        raise AspectraError(
            f'{where}: "spans" is missing. Is this a file of reviews, not of annotations? '
            'For a review about no aspect, write "spans": [].'
        )
    spans, unscored = list(map(_span, record.children("spans", "a span's "))), record.items("unscored")
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in unscored):
        raise AspectraError(f'{where}: "unscored" must hold [start, end] pairs, such as [[0, 12]].')
    id = as_id(record.get("id"), number)
    return validate(Annotation(id, text, spans, unscored, extra or None, by, labels, asked), where)


def _are_review_labels(value: Any) -> bool:
    items = value.items() if isinstance(value, dict) else ()
    return bool(items) and all(name.strip() and felt in (None, *SENTIMENTS) for name, felt in items)


def _span(item: Record) -> Span:
    confidence = item.get("confidence")
    if confidence is not None and not (type(confidence) in (int, float) and 0 <= confidence <= 1):
        raise AspectraError(f"{item.name('confidence')} must be a number from 0 to 1, or left out.")
    reasons, details = item.get("explanation") and item.child("explanation"), as_details(item.fields)
    return Span(
        *item.bounds(),
        aspect=item.text("aspect"),
        sentiment=as_sentiment(item.get("sentiment"), item.name("sentiment")),
        confidence=confidence,
        discovered=item.get("discovered") is True,
        explanation={key: list(reasons.texts(key)) for key in reasons.fields} if reasons else None,
        fine_labels=item.texts("fine_labels"),
        rationales=item.texts("rationales"),
        extra=_other_keys(item.fields, _SPAN_KEYS.union(details)) or None,
        **details,
    )


def _other_keys(record: Mapping[str, Any], known: frozenset[str]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in known}
