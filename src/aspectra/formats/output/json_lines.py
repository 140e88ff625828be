"""JSON Lines."""

import json
from collections.abc import Iterable
from typing import IO, Any

import orjson

from aspectra.formats.reviews.table import cell_text

_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
# Legal inside a JSON string, but some readers end a line at them.
_LINE_BREAKS = {char.encode(): f"\\u{ord(char):04x}".encode() for char in "\x85\u2028\u2029"}


def json_line(record: dict[str, Any]) -> bytes:
    try:
        line = orjson.dumps(record, default=cell_text, option=_OPTIONS)
    except orjson.JSONEncodeError:
        # orjson refuses half an emoji and very long integers, both of which the input may hold.
        return json.dumps(record, default=cell_text, separators=(",", ":")).encode() + b"\n"
    if not line.isascii():
        for raw, escaped in _LINE_BREAKS.items():
            if raw[-1] in line:  # Looking for one byte is much faster.
                line = line.replace(raw, escaped)
    return line


def write_json_lines(file: IO[bytes], records: Iterable[dict[str, Any]]) -> None:
    for record in records:
        file.write(json_line(record))
