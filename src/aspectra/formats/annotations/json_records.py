"""The objects of a JSON or JSON Lines file, each with its place."""

import re
from collections.abc import Iterator
from typing import Any

from aspectra.errors import AspectraError
from aspectra.formats.annotations.drafts import Record
from aspectra.formats.annotations.fields import as_object, numbered_lines
from aspectra.formats.parsing import parse_json


def json_records(text: str, name: str) -> list[Record]:
    """Takes an array, an object a line, or objects that each start a line and run over several."""
    first, _ = next(numbered_lines(text, name))
    if first.startswith("["):
        values = [(value, f"{name}, record {n}") for n, value in enumerate(parse_json(text, name), 1)]
    elif first.endswith("}"):
        values = [(parse_json(line, where), where) for line, where in numbered_lines(text, name)]
    else:
        values = list(_blocks(text, name))
    return [
        Record(as_object(value, f"{where}: the record"), number, where)
        for number, (value, where) in enumerate(values, 1)
    ]


def _blocks(text: str, name: str) -> Iterator[tuple[Any, str]]:
    line = 1
    for block in re.split(r"\n(?=\{)", re.sub(r"\r\n?", "\n", text)):
        where = f"{name}, line {line}"
        if block.strip():
            try:
                yield parse_json(block, where), where
            except AspectraError:
                if "\n" in block.strip():
                    # Again with the lines before it, so that the message counts from the top of the file.
                    parse_json("\n" * (line - 1) + block, name)
                raise
        line += block.count("\n") + 1
