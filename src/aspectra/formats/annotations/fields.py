"""A file's records and their values, typed, with errors that say where and what was expected."""

import io
import re
import reprlib
from collections.abc import Iterator
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple, NoReturn

from aspectra.errors import AspectraError
from aspectra.formats.annotations.sentiments import known_sentiment, says_absent, says_mixed
from aspectra.formats.decoding import parse_json
from aspectra.formats.files import encodable
from aspectra.formats.reviews.table import cell_text
from aspectra.records import Sentiment, Span

# What a span may say besides its aspect and sentiment, with each value's type.
DETAILS = {"theme": str, "request": bool, "sentiment_confidence": float}


class Record(NamedTuple):
    """A parsed JSON object, its number in the file, and its place as messages give it.

    Its methods give the value of a key, or an error if that is of another type.
    """

    fields: dict[str, Any]
    number: int
    where: str
    owner: str = ""

    @classmethod
    def of(cls, value: Any, number: int, where: str) -> "Record":
        return cls(_typed(value, dict, f"{where}: the record", "an object, in { }"), number, where)

    def __contains__(self, key: object) -> bool:
        return key in self.fields

    def get(self, key: str, default: Any = None) -> Any:
        return self.fields.get(key, default)

    def name(self, key: str) -> str:
        return f'{self.where}: {self.owner}"{key}"'

    def text(self, key: str) -> str:
        return as_text(self.get(key), self.name(key))

    def texts(self, key: str) -> tuple[str, ...]:
        return as_texts(self.get(key), self.name(key))

    def bounds(self) -> tuple[int, int]:
        return as_offset(self.get("start"), self.name("start")), as_offset(self.get("end"), self.name("end"))

    def items(self, key: str) -> list[Any]:
        """A missing list is an empty one."""
        value = [] if self.get(key) is None else self.get(key)
        return list(_typed(value, list | tuple, self.name(key), "a list, in [ ]"))

    def child(self, key: str, owner: str = "") -> "Record":
        """A missing object is an empty one. `owner` is what messages call it, such as "a span's "."""
        value = _typed(self.get(key, {}), dict, self.name(key), "an object, in { }")
        return Record(value, self.number, self.where, owner or self.owner)

    def children(self, key: str, owner: str = "") -> list["Record"]:
        what = f"{self.name(key)} has an item that"
        values = (_typed(item, dict, what, "an object, in { }") for item in self.items(key))
        return [Record(value, self.number, self.where, owner) for value in values]


def _refuse(value: Any, what: str, expected: str) -> NoReturn:
    found = "missing" if value is None else reprlib.repr(value)
    raise AspectraError(f"{what} is {found}. It must be {expected}.")


def _typed(value: Any, kind: Any, what: str, expected: str) -> Any:
    return value if isinstance(value, kind) else _refuse(value, what, expected)


def as_text(value: Any, what: str) -> str:
    return encodable(_typed(value, str, what, "text in quotes"))


def as_texts(value: Any, what: str) -> tuple[str, ...]:
    """One string stands for a list of one, and a missing list is an empty one."""
    items = [] if value is None else [value] if isinstance(value, str) else value
    if not (isinstance(items, list | tuple) and all(isinstance(item, str) for item in items)):
        _refuse(value, what, "a list of texts")
    return tuple(items)


def as_offset(value: Any, what: str) -> int:
    """A whole number, also as the 12.0 or "12" that a data frame or a spreadsheet makes of it."""
    if type(value) is int:
        return value
    with suppress(ValueError):
        if isinstance(value, str | Real) and type(value) is not bool and float(value).is_integer():
            return int(float(value))
    _refuse(value, what, "a whole number")


def as_id(value: Any, number: int) -> str:
    """A record's id, or else its number in the file."""
    return encodable(str(number) if value is None or value == "" else cell_text(value))


def as_sentiment(value: Any, what: str) -> Sentiment | None:
    if value is None or (isinstance(value, str) and (says_absent(value) or says_mixed(value))):
        return None
    sentiment = known_sentiment(value) if isinstance(value, str) else None
    return sentiment or _refuse(value, what, "positive, negative or neutral, or left out")


def details_of(span: Span) -> dict[str, Any]:
    return {key: value for key in DETAILS if (value := getattr(span, key)) or type(value) is float}


def as_details(value: Any) -> dict[str, Any]:
    """The details in an object. In 1.0 these keys were free for any use, so another type is no fault."""
    found = value if isinstance(value, dict) else {}
    return {key: found[key] for key, kind in DETAILS.items() if type(found.get(key)) is kind}


def numbered_lines(text: str, name: str) -> Iterator[tuple[str, str]]:
    """Each line that isn't blank, stripped, with its place. Unlike `splitlines`, only CR and LF end one."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line := line.removeprefix("\ufeff").strip():
            yield line, f"{name}, line {number}"


def json_records(text: str, name: str) -> list[Record]:
    """Takes an array, an object a line, or objects that each start a line and run over several."""
    first, _ = next(numbered_lines(text, name))
    if first.startswith("["):
        values = [(value, f"{name}, record {n}") for n, value in enumerate(parse_json(text, name), 1)]
    elif first.endswith("}"):
        values = [(parse_json(line, where), where) for line, where in numbered_lines(text, name)]
    else:
        values = list(_blocks(text, name))
    return [Record.of(value, number, where) for number, (value, where) in enumerate(values, 1)]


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
