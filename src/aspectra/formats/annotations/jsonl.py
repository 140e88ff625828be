"""aspectra's own format: JSON Lines, the same for annotations and for extracted spans."""

from collections.abc import Mapping
from typing import Any

from aspectra.errors import AspectraError
from aspectra.formats.annotations.checks import are_names, validate
from aspectra.formats.annotations.fields import (
    DETAILS,
    as_details,
    as_id,
    as_list,
    as_object,
    as_objects,
    as_offset,
    as_sentiment,
    as_text,
    as_texts,
    details_of,
)
from aspectra.records import SENTIMENTS, Annotation, Span

_REVIEW_KEYS = frozenset({"id", "text", "spans", "unscored"})
_SPAN_KEYS = frozenset(Span.__dataclass_fields__) - {"extra", *DETAILS}


def recognises(fields: dict[str, Any]) -> bool:
    spans = fields.get("spans")
    return isinstance(spans, list) and any(isinstance(span, dict) and "aspect" in span for span in spans)


def to_record(annotation: Annotation) -> dict[str, Any]:
    record: dict[str, Any] = {
        "id": annotation.id,
        "text": annotation.text,
        "spans": [_span_record(span, annotation.text) for span in annotation.spans],
    }
    if annotation.unscored:
        record["unscored"] = [list(bounds) for bounds in annotation.unscored]
    if annotation.labelled_by:
        record["labelled_by"] = annotation.labelled_by
    if annotation.review_labels:
        record["review_labels"] = dict(annotation.review_labels)
    if annotation.asked is not None:
        record["asked"] = list(annotation.asked)
    if annotation.extra:
        record.update(_other_keys(annotation.extra, _REVIEW_KEYS))
    return record


def _span_record(span: Span, text: str) -> dict[str, Any]:
    record: dict[str, Any] = {"start": span.start, "end": span.end, "aspect": span.aspect}
    if span.sentiment:
        record["sentiment"] = span.sentiment
    if span.confidence is not None:
        record["confidence"] = span.confidence
        # People read extracted spans, so they show their words. Reading goes by the offsets alone.
        record["text"] = text[span.start : span.end]
    if span.discovered:
        record["discovered"] = True
    record |= details_of(span)
    if span.explanation:
        record["explanation"] = {key: list(words) for key, words in span.explanation.items()}
    if span.fine_labels:
        record["fine_labels"] = list(span.fine_labels)
    if span.rationales:
        record["rationales"] = list(span.rationales)
    if span.extra:
        record.update(_other_keys(span.extra, _SPAN_KEYS))
    return record


def from_record(record: Any, where: str, number: int = 1) -> Annotation:
    """The validated annotation in a parsed line. Without an id, it takes `number` as one."""
    record = as_object(record, f"{where}: the record")
    text = as_text(record.get("text"), f'{where}: "text"')
    if "spans" not in record and not _are_review_labels(record.get("review_labels")):
        raise AspectraError(
            f'{where}: "spans" is missing. Is this a file of reviews, not of annotations? '
            'For a review about no aspect, write "spans": [].'
        )
    spans = [_span(item, where) for item in as_objects(record.get("spans"), f'{where}: "spans"')]
    unscored = [_range(item, where) for item in as_list(record.get("unscored"), f'{where}: "unscored"')]
    extra = _other_keys(record, _REVIEW_KEYS)
    by = extra.pop("labelled_by") if extra.get("labelled_by") == "model" else None
    labels = extra.pop("review_labels") if _are_review_labels(extra.get("review_labels")) else None
    asked = extra.pop("asked") if are_names(extra.get("asked")) else None
    id = as_id(record.get("id"), number)
    return validate(Annotation(id, text, spans, unscored, extra or None, by, labels, asked), where)


def _are_review_labels(value: Any) -> bool:
    items = value.items() if isinstance(value, dict) else ()
    return bool(items) and all(name.strip() and felt in (None, *SENTIMENTS) for name, felt in items)


def _span(item: dict[str, Any], where: str) -> Span:
    where = f"{where}: a span's"
    confidence = item.get("confidence")
    if confidence is not None and not (type(confidence) in (int, float) and 0 <= confidence <= 1):
        raise AspectraError(f'{where} "confidence" must be a number from 0 to 1, or left out.')
    reasons = as_object(item.get("explanation") or {}, f'{where} "explanation"')
    details = as_details(item)
    extra = _other_keys(item, _SPAN_KEYS.union(details))
    return Span(
        start=as_offset(item.get("start"), f'{where} "start"'),
        end=as_offset(item.get("end"), f'{where} "end"'),
        aspect=as_text(item.get("aspect"), f'{where} "aspect"'),
        sentiment=as_sentiment(item.get("sentiment"), f'{where} "sentiment"'),
        confidence=confidence,
        discovered=item.get("discovered") is True,
        explanation={key: list(as_texts(words, f'{where} "explanation"')) for key, words in reasons.items()}
        or None,
        fine_labels=as_texts(item.get("fine_labels"), f'{where} "fine_labels"'),
        rationales=as_texts(item.get("rationales"), f'{where} "rationales"'),
        extra=extra or None,
        **details,
    )


def _range(item: Any, where: str) -> tuple[int, int]:
    if not isinstance(item, list | tuple) or len(item) != 2:
        raise AspectraError(f'{where}: "unscored" must hold [start, end] pairs, such as [[0, 12]].')
    start, end = (as_offset(value, f"{where}: an unscored offset") for value in item)
    return start, end


def _other_keys(record: Mapping[str, Any], known: frozenset[str]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in known}
