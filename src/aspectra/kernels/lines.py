"""Writes reviews and their spans as JSON Lines.

orjson needs a dict for each span, which costs over a tenth of extraction's speed, and it holds the GIL.
polars can't leave out a key that has no value.
"""

from typing import NamedTuple

import numpy as np

from aspectra.kernels import inner, kernel, whole

_ID, _TEXT, _SPANS, _START, _END, _SURE, _DIGITS = (
    np.frombuffer(part, np.uint8)
    for part in (
        *(b'{"id":', b',"text":', b',"spans":[', b'{"start":', b',"end":'),
        *(b',"sentiment_confidence":', b"0123456789abcdef"),
    )
)
_QUOTE, _BACKSLASH, _POINT, _COMMA, _BRACE, _BRACKET, _LINE_FEED, _U = b'"\\.,}]\nu'
# The letter that follows the backslash, for the characters that have a short escape.
_SHORT = np.zeros(128, np.uint8)
_SHORT[list(b'\b\t\n\f\r"\\')] = list(b'btnfr"\\')
# No less than the keys, numbers and punctuation of a review or of a span.
_FRAME_BYTES = 120


class Strings(NamedTuple):
    """String i is data[edges[i] : edges[i + 1]]. Those past the last are empty."""

    data: np.ndarray
    edges: np.ndarray


class Spans(NamedTuple):
    """Review r has the spans edges[r] : edges[r + 1], which don't overlap. All are int64."""

    edges: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    labels: np.ndarray
    notes: np.ndarray
    thousandths: np.ndarray
    sentiment_thousandths: np.ndarray


def span_lines(
    ids: Strings,
    texts: Strings,
    spans: Spans,
    labels: Strings,
    notes: Strings,
    reasons: Strings,
    cells: Strings,
) -> np.ndarray:
    """uint8: a line for each review. `ids` and `texts` hold code points, and the others ready JSON.

    A span's label goes before its confidence, and its note after its text. `reasons` has what ends each span,
    and `cells` what ends each review.
    """
    size = 6 * len(ids.data) + 12 * len(texts.data) + _FRAME_BYTES * (len(spans.edges) + len(spans.starts))
    size += np.diff(labels.edges)[spans.labels].sum() + np.diff(notes.edges)[spans.notes].sum()
    out = np.empty(size + len(reasons.data) + len(cells.data), np.uint8)
    return out[: _put_lines(out, ids, texts, spans, (labels, notes, reasons, cells))]


@inner
def _put(out: np.ndarray, at: int, data: np.ndarray) -> int:
    for place in range(len(data)):
        out[np.uint64(at + place)] = data[place]
    return at + len(data)


@inner
def _put_nth(out: np.ndarray, at: int, strings: Strings, number: int) -> int:
    if number + 1 >= len(strings.edges):
        return at
    return _put(out, at, strings.data[strings.edges[number] : strings.edges[number + 1]])


@inner
def _put_whole(out: np.ndarray, at: int, number: int) -> int:
    end, rest = at + 1, number
    while rest >= 10:
        end, rest = end + 1, rest // 10
    for place in range(end - 1, at - 1, -1):
        out[place] = _DIGITS[number % 10]
        number //= 10
    return end


@inner
def _put_fraction(out: np.ndarray, at: int, thousandths: int) -> int:
    _put_whole(out, at + 1, 1000 + thousandths % 1000)
    out[at], out[at + 1] = _DIGITS[thousandths // 1000], _POINT
    return at + 5 - (thousandths % 10 == 0) - (thousandths % 100 == 0)


@inner
def _put_string(out: np.ndarray, at: int, codes: np.ndarray) -> int:
    """Code points as a JSON string in UTF-8."""
    out[at] = _QUOTE
    at += 1
    for place in range(len(codes)):
        code = np.int64(codes[place])
        if 0x20 <= code < 0x7F and not _SHORT[code]:
            out[np.uint64(at)] = code
            at += 1
        elif code < 0x80 and _SHORT[code]:
            out[at], out[at + 1] = _BACKSLASH, _SHORT[code]
            at += 2
        # A terminal obeys control characters, some readers end a line at U+2028 and U+2029, and UTF-8
        # can't hold half an emoji.
        elif code < 0xA0 or 0x2028 <= code <= 0x2029 or 0xD800 <= code < 0xE000:
            out[at], out[at + 1] = _BACKSLASH, _U
            for digit in range(4):
                out[at + 5 - digit] = _DIGITS[code >> 4 * digit & 15]
            at += 6
        else:
            size = whole(2 + (code >= 0x800) + (code >= 0x10000))
            out[at] = (0xF00 >> size & 0xFF) | code >> 6 * (size - 1)
            for byte in range(1, size):
                out[at + byte] = 0x80 | (code >> 6 * (size - 1 - byte) & 0x3F)
            at += size
    out[at] = _QUOTE
    return at + 1


@kernel(allocates=False)
def _put_lines(
    out: np.ndarray, ids: Strings, texts: Strings, spans: Spans, ready: tuple[Strings, ...]
) -> int:
    labels, notes, reasons, cells = ready
    at = whole(0)
    for review in range(len(spans.edges) - 1):
        text = texts.data[texts.edges[review] : texts.edges[review + 1]]
        at = _put_string(out, _put(out, at, _ID), ids.data[ids.edges[review] : ids.edges[review + 1]])
        at = _put_string(out, _put(out, at, _TEXT), text)
        at = _put(out, at, _SPANS)
        for span in range(spans.edges[review], spans.edges[review + 1]):
            start, end = spans.starts[span], spans.ends[span]
            if span > spans.edges[review]:
                out[at] = _COMMA
                at += 1
            at = _put_whole(out, _put(out, at, _START), start)
            at = _put_whole(out, _put(out, at, _END), end)
            at = _put_fraction(out, _put_nth(out, at, labels, spans.labels[span]), spans.thousandths[span])
            at = _put_string(out, _put(out, at, _TEXT), text[start:end])
            at = _put_nth(out, at, notes, spans.notes[span])
            if spans.sentiment_thousandths[span]:
                at = _put_fraction(out, _put(out, at, _SURE), spans.sentiment_thousandths[span])
            at = _put_nth(out, at, reasons, span)
            out[at] = _BRACE
            at += 1
        out[at] = _BRACKET
        at = _put_nth(out, at + 1, cells, review)
        out[at], out[at + 1] = _BRACE, _LINE_FEED
        at += 2
    return at
