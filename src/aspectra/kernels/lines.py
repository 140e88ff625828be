"""Writes reviews and their spans as JSON Lines, without a Python object for each span."""

from typing import NamedTuple

import numpy as np
from numba import njit

_ID, _TEXT, _SPANS, _START, _END, _NEXT, _LAST, _SURE, _DIGITS = (
    np.frombuffer(part, np.uint8)
    for part in (
        *(b'{"id":', b',"text":', b',"spans":[', b'{"start":', b',"end":', b",", b"]}\n"),
        *(b',"sentiment_confidence":', b"0123456789abcdef"),
    )
)
_QUOTE, _BACKSLASH, _POINT, _BRACE, _U = b'"\\.}u'
# The letter that follows the backslash, for the characters that have a short escape.
_SHORT = np.zeros(128, np.uint8)
_SHORT[list(b'\b\t\n\f\r"\\')] = list(b'btnfr"\\')
# No less than the keys, numbers and punctuation of a review or of a span.
_FRAME_BYTES = 120


class Strings(NamedTuple):
    """String i is data[edges[i] : edges[i + 1]]."""

    data: np.ndarray
    edges: np.ndarray


class Spans(NamedTuple):
    """Review r has the spans edges[r] : edges[r + 1], which don't overlap."""

    edges: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    labels: np.ndarray
    notes: np.ndarray
    thousandths: np.ndarray
    sentiment_thousandths: np.ndarray


@njit(cache=True, nogil=True)
def _put(out: np.ndarray, at: int, data: np.ndarray) -> int:
    for place in range(len(data)):
        out[np.uint64(at + place)] = data[place]
    return at + len(data)


@njit(cache=True, nogil=True)
def _put_digits(out: np.ndarray, at: int, number: int, base: int, width: int) -> int:
    """At least `width` digits."""
    while base**width <= number:
        width += 1
    for place in range(at + width - 1, at - 1, -1):
        out[place] = _DIGITS[number % base]
        number //= base
    return at + width


@njit(cache=True, nogil=True)
def _put_fraction(out: np.ndarray, at: int, thousandths: int) -> int:
    at = _put_digits(out, at, thousandths // 1000, 10, 1)
    out[at] = _POINT
    at = _put_digits(out, at + 1, thousandths % 1000, 10, 3)
    return at - (thousandths % 10 == 0) - (thousandths % 100 == 0)


@njit(cache=True, nogil=True)
def _put_string(out: np.ndarray, at: int, codes: np.ndarray) -> int:
    """Code points as a JSON string in UTF-8."""
    out[at] = _QUOTE
    at += 1
    for place in range(len(codes)):
        code = int(np.int64(codes[place]))
        if 0x20 <= code < 0x80 and not _SHORT[code]:
            out[np.uint64(at)] = code
            at += 1
        elif code < 0x80 and _SHORT[code]:
            out[at], out[at + 1] = _BACKSLASH, _SHORT[code]
            at += 2
        # Some readers end a line at U+0085, U+2028 and U+2029, and UTF-8 can't hold half an emoji.
        elif code < 0x20 or code in (0x85, 0x2028, 0x2029) or 0xD800 <= code < 0xE000:
            out[at], out[at + 1] = _BACKSLASH, _U
            at = _put_digits(out, at + 2, code, 16, 4)
        else:
            size = 2 + (code >= 0x800) + (code >= 0x10000)
            out[at] = (0xF00 >> size & 0xFF) | code >> 6 * (size - 1)
            for byte in range(1, size):
                out[at + byte] = 0x80 | (code >> 6 * (size - 1 - byte) & 0x3F)
            at += size
    out[at] = _QUOTE
    return at + 1


@njit(cache=True, nogil=True)
def span_lines(ids: Strings, texts: Strings, spans: Spans, labels: Strings) -> np.ndarray:
    """uint8: a line for each review. `ids` and `texts` hold code points.

    `labels` holds bytes: the JSON that stands between a span's end and its confidence, and after its text.
    """
    size = 6 * len(ids.data) + 12 * len(texts.data) + _FRAME_BYTES * (len(spans.edges) + len(spans.starts))
    for span in range(len(spans.labels)):
        label, note = spans.labels[span], spans.notes[span]
        size += labels.edges[label + 1] - labels.edges[label] + labels.edges[note + 1] - labels.edges[note]
    out, at = np.empty(size, np.uint8), 0
    for review in range(len(spans.edges) - 1):
        text = texts.data[texts.edges[review] : texts.edges[review + 1]]
        at = _put_string(out, _put(out, at, _ID), ids.data[ids.edges[review] : ids.edges[review + 1]])
        at = _put_string(out, _put(out, at, _TEXT), text)
        at = _put(out, at, _SPANS)
        for span in range(spans.edges[review], spans.edges[review + 1]):
            start, end, label = spans.starts[span], spans.ends[span], spans.labels[span]
            if span > spans.edges[review]:
                at = _put(out, at, _NEXT)
            at = _put_digits(out, _put(out, at, _START), start, 10, 1)
            at = _put_digits(out, _put(out, at, _END), end, 10, 1)
            at = _put(out, at, labels.data[labels.edges[label] : labels.edges[label + 1]])
            at = _put_fraction(out, at, spans.thousandths[span])
            at = _put_string(out, _put(out, at, _TEXT), text[start:end])
            note = spans.notes[span]
            at = _put(out, at, labels.data[labels.edges[note] : labels.edges[note + 1]])
            if spans.sentiment_thousandths[span]:
                at = _put_fraction(out, _put(out, at, _SURE), spans.sentiment_thousandths[span])
            out[at] = _BRACE
            at += 1
        at = _put(out, at, _LAST)
    return out[:at]
