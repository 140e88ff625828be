"""What every format of reviews is turned into: named cells, each row with its place in the file."""

import datetime
import functools
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from aspectra import limits
from aspectra.errors import AspectraError, warn
from aspectra.text.marks import normalize

Cells = Mapping[str, Any]
Row = tuple[int, dict[str, Any]]

_MISSING = frozenset(
    {"", "-", "–", "—", "--", "n/a", "#n/a", "n.a.", "na", "<na>", "nan", "nat", "null", "none", "\\n"}
    | {"(blank)", "(none)", "(not set)", "(null)", "not applicable", "undefined"}
)


@dataclass
class Table:
    """A file's rows. `unit` is what their numbers count, and `remarks` tell the user how it was read.

    `questions` has the wording of a survey's questions, where the columns are named by codes.
    """

    name: str
    rows: Iterator[Row]
    unit: str = "line"
    remarks: list[str] = field(default_factory=list)
    questions: dict[str, str] = field(default_factory=dict)

    def where(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def faults(self) -> "Faults":
        return Faults(self.name, self.unit)


@dataclass
class Faults:
    """Rows that share a fault which does not stop the reading. They are named in a single warning."""

    name: str
    unit: str
    count: int = 0
    first: list[int] = field(default_factory=list)
    example: Any = None

    def add(self, number: int, value: Any = None) -> None:
        if not self.count:
            self.example = value
        self.count += 1
        if len(self.first) < 5:
            self.first.append(number)

    def warn(self, message: str) -> None:
        if self.count:
            numbers = ", ".join(map(str, self.first))
            more = f" and {self.count - len(self.first):,} more" if self.count > len(self.first) else ""
            warn(f"{self.name}, {self.unit}{'s' if self.count > 1 else ''} {numbers}{more}: {message}")


def check_width(width: int, where: str) -> None:
    if width > limits.MAX_COLUMNS:
        raise AspectraError(
            f"{where}: has {width:,} columns, over the limit of {limits.MAX_COLUMNS:,}. "
            "Save the file with a row for each review, and only the columns that you need."
        )


def cell_text(value: Any) -> str:
    """A cell as a person would type it: nothing for a missing value, and 17 for the number 17.0."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(value).removesuffix(".0")
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def is_missing(text: str) -> bool:
    """Whether a cell is one of the ways in which exports write "no value"."""
    return text.strip().lower() in _MISSING


def filled(cells: Cells, column: str | None) -> str:
    """A cell's text, or nothing if it is missing or there is no such column."""
    return "" if column is None or is_missing(text := cell_text(cells.get(column))) else text


def joined(cells: Cells, columns: Sequence[str]) -> str:
    """The words of these cells, such as the parts of a name."""
    return " ".join([word for column in columns for word in filled(cells, column).split()]) if columns else ""


@functools.lru_cache(maxsize=4096)
def label_key(text: str) -> str:
    """What spellings of one value share, such as `Store 2` and `store2.`. Empty for a missing one."""
    if is_missing(text):
        return ""
    key = "".join(normalize("NFKC", text).casefold().split())
    key = key.removesuffix(".") or key
    # A column of whole numbers with a gap in it comes out of pandas as 5.0.
    return key[:-2] if key.endswith(".0") and key[:-2].isdecimal() else key


class Labels:
    """Gives each value of a column one spelling, and None to a missing one."""

    def __init__(self) -> None:
        self._spellings: dict[str, str] = {}

    def prefer(self, cells: Iterable[str]) -> None:
        """Take the commonest spelling among these cells, where a value has none yet."""
        for cell, _ in Counter(cells).most_common():
            self(cell)

    def __call__(self, cell: str) -> str | None:
        if not (key := label_key(cell)):
            return None
        if key not in self._spellings:
            self._spellings[key] = normalize("NFC", " ".join(cell.split()))
        return self._spellings[key]


def natural(text: str) -> tuple[str, str]:
    """A sort key that puts "Store 2" before "store 10", and version 2.9 before 2.10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), text.casefold()), text


def quoted(value: Any) -> str:
    """A cell or a column's name, short enough for a message."""
    text = " ".join(cell_text(value)[:200].split())
    return f'"{text}"' if len(text) <= 80 else f'"{text[:77]}..."'


def flatten(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested objects as columns with dotted names, such as `review.text`."""
    if not prefix and dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = value
    return flat
