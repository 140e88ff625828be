"""A file's records and their values, typed, with errors that say where and what was expected."""

import io
import re
import reprlib
from collections.abc import Iterator
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

from aspectra.errors import AspectraError
from aspectra.formats.annotations.sentiments import known_sentiment, says_nothing
from aspectra.formats.decoding import parse_json
from aspectra.formats.files import encodable
from aspectra.formats.reviews.table import cell_text
from aspectra.records import Sentiment, Span

# What a span may say besides its aspect and sentiment, with each value's type.
DETAILS = {"theme": str, "request": bool, "sentiment_confidence": float}
_TYPES: dict[type, str] = {str: "text in quotes", list: "a list, in [ ]", dict: "an object, in { }"}


class Place(NamedTuple):
    """A file, or a place in one. Those of one reading share their `notes`: the places of each event."""

    name: str
    notes: dict[tuple[str, str], list[str]]

    def __str__(self) -> str:
        return self.name

    def at(self, spot: str) -> "Place":
        return Place(f"{self.name}, {spot}", self.notes)

    def error(self, message: str) -> AspectraError:
        return AspectraError(f"{self.name}: {message}")

    def note(self, noun: str, event: str) -> None:
        """For one warning of each kind, such as "3 tasks" "skipped, as nobody annotated them"."""
        self.notes.setdefault((noun, event), []).append(self.name)

    def lines(self, text: str) -> Iterator[tuple[str, "Place"]]:
        """Each line that isn't blank, stripped. Unlike in `splitlines`, only CR and LF end one."""
        for number, line in enumerate(io.StringIO(text, newline=None), 1):
            if line := line.removeprefix("\ufeff").strip():
                yield line, self.at(f"line {number}")


class Record(dict[str, Any]):
    """A parsed JSON object. Its methods give the value of a key, or an error if that is of another type.

    `number` is its number in the file, and `owner` what messages call it, such as "a span's ".
    """

    def __init__(self, value: Any, where: Place, number: int = 1, owner: str = "") -> None:
        super().__init__(typed(value, dict, f"{where}: the record"))
        self.where, self.number, self.owner = where, number, owner

    def name(self, key: str) -> str:
        return f'{self.where}: {self.owner}"{key}"'

    def has_in(self, key: str, inner: str) -> bool:
        """Whether the list under `key` holds an object with the key `inner`."""
        items = self.get(key)
        return isinstance(items, list) and any(isinstance(item, dict) and inner in item for item in items)

    def text(self, key: str) -> str:
        return encodable(typed(self.get(key), str, self.name(key)))

    def texts(self, key: str) -> tuple[str, ...]:
        return as_texts(self.get(key), self.name(key))

    def bounds(self) -> tuple[int, int]:
        return as_offset(self.get("start"), self.name("start")), as_offset(self.get("end"), self.name("end"))

    def listed(self, key: str) -> list[Any]:
        return [] if self.get(key) is None else typed(self[key], list, self.name(key))

    def child(self, key: str, owner: str = "") -> "Record":
        return Record(typed(self.get(key, {}), dict, self.name(key)), self.where, owner=owner or self.owner)

    def children(self, key: str, owner: str = "") -> list["Record"]:
        items = (typed(item, dict, f"{self.name(key)} has an item that") for item in self.listed(key))
        return [Record(item, self.where, owner=owner) for item in items]


def json_records(text: str, file: Place) -> list[Record]:
    """Takes an array, an object a line, or objects that each start a line and run over several."""
    first, _ = next(file.lines(text))
    if first.startswith("["):
        numbered = enumerate(parse_json(text, file.name), 1)
        return [Record(value, file.at(f"record {number}"), number) for number, value in numbered]
    records, line = list[Record](), 1
    for block in re.split(r"\n" if first.endswith("}") else r"\n(?=\{)", re.sub(r"\r\n?", "\n", text)):
        if body := block.removeprefix("\ufeff").strip():
            value = parse_json(body, file.name, line)
            records.append(Record(value, file.at(f"line {line}"), len(records) + 1))
        line += block.count("\n") + 1
    return records


def _refusal(value: Any, what: str, expected: str) -> AspectraError:
    found = "missing" if value is None else reprlib.repr(value)
    return AspectraError(f"{what} is {found}. It must be {expected}.")


def typed(value: Any, kind: type, what: str) -> Any:
    if not isinstance(value, kind):
        raise _refusal(value, what, _TYPES[kind])
    return value


def as_texts(value: Any, what: str) -> tuple[str, ...]:
    """One string stands for a list of one, and a missing list is an empty one."""
    items = [] if value is None else [value] if isinstance(value, str) else value
    if not (isinstance(items, list) and all(isinstance(item, str) for item in items)):
        raise _refusal(value, what, "a list of texts")
    return tuple(items)


def as_offset(value: Any, what: str) -> int:
    """A whole number, also as the 12.0 or "12" that a data frame or a spreadsheet makes of it."""
    if type(value) is int:
        return value
    with suppress(ValueError):
        if isinstance(value, str | Real) and type(value) is not bool and float(value).is_integer():
            return int(float(value))
    raise _refusal(value, what, "a whole number")


def as_id(value: Any, number: int) -> str:
    """A record's id, or else its number in the file."""
    return encodable(cell_text(value) or str(number))


def as_sentiment(value: Any, what: str) -> Sentiment | None:
    if value is None or (isinstance(value, str) and (known_sentiment(value) or says_nothing(value))):
        return known_sentiment(value or "")
    raise _refusal(value, what, "positive, negative or neutral, or left out")


def details_of(span: Span) -> dict[str, Any]:
    return {key: value for key in DETAILS if (value := getattr(span, key)) or type(value) is float}


def as_details(value: Any) -> dict[str, Any]:
    """The details in an object. In 1.0 these keys were free for any use, so another type is no fault."""
    found = value if isinstance(value, dict) else {}
    return {key: found[key] for key, kind in DETAILS.items() if type(found.get(key)) is kind}
