"""CSV, TSV and plain text with a review on each line.

The csv module does the parsing. The dialect is chosen here, since sniffers cut sentences at their commas.
docs/reviews.md has the comparison.
"""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from aspectra import limits
from aspectra.errors import AspectraError
from aspectra.formats.reviews.header import (
    HEAD_ROWS,
    GridRow,
    grid_table,
    is_figure,
    is_header,
    marks_questions,
)
from aspectra.formats.reviews.table import Faults, Table

_SAMPLE_CHARS = 200_000
# The first wins a tie, and commas are the likeliest to be part of a cell.
_DELIMITERS = "\t|;,"
# A noncharacter, which no text holds: with it as the delimiter, every row is a single cell.
_ONE_COLUMN = "\uffff"
# MySQL and Spark write \" inside a quoted cell, where spreadsheets write "".
_ESCAPED_QUOTE = re.compile(r'"[^"\r\n]*\\"[^",;|\t\r\n]')

# Excel's way to name the separator, which the rows show just as well.
_SEPARATOR_HINT = re.compile(r'"?sep=."?(?=[\r\n])', re.IGNORECASE)
# Noncharacters stand in for \n, \r and \t while a row is parsed.
_GUARDS = {"n": "\ufdd0", "r": "\ufdd1", "t": "\ufdd2"}
_GUARDED = str.maketrans("\ufdd0\ufdd1\ufdd2", "\n\r\t")


class _Dialect(NamedTuple):
    delimiter: str
    escapechar: str | None = None
    skipinitialspace: bool = False


def _first_rows(sample: str, dialect: _Dialect, count: int | None = HEAD_ROWS) -> list[list[str]]:
    rows = csv.reader(io.StringIO(sample, newline=""), **dialect._asdict())
    return list(islice((row for row in rows if "".join(row).strip()), count))


def _best_dialect(sample: str) -> _Dialect:
    """The one that shows a header of review columns, and then the one that gives the most regular rows."""
    escape = "\\" if _ESCAPED_QUOTE.search(sample) else None
    dialects = [_Dialect(delimiter, escape) for delimiter in _DELIMITERS]
    dialects = [each for each in dialects if _has_header(_first_rows(sample, each))] or dialects
    return dialects[0] if len(dialects) == 1 else max(dialects, key=lambda each: _regularity(sample, each))


def _regularity(sample: str, dialect: _Dialect) -> float:
    """High where rows have several cells and few different lengths."""
    widths = Counter(map(len, _first_rows(sample, dialect, None)))
    return sum(rows * max(width - 1, 0.001) / width for width, rows in widths.items()) / (len(widths) or 1)


def _is_spaced(rows: list[list[str]]) -> bool:
    """Whether a space follows the delimiter, as it does in prose and in tables that were typed."""
    second_cells = [row[1] for row in rows if len(row) > 1 and row[1]]
    return sum(cell.startswith(" ") for cell in second_cells) > 0.8 * len(second_cells)


def _is_table(rows: list[list[str]]) -> bool:
    """Whether rows without a known header are columns, and not sentences that were cut at their commas."""
    if not rows:
        return False
    width, count = Counter(map(len, rows)).most_common(1)[0]
    regular = [row for row in rows if len(row) == width]
    if width == 1 or count < 0.6 * len(rows):
        return False
    figures = any(column and all(map(is_figure, column)) for column in zip(*regular[1:], strict=True))
    names = all(re.fullmatch(r"[\w\s?.()-]{0,40}", cell, re.ASCII) for cell in regular[0])
    return figures or (not _is_spaced(regular) and (names or (len(rows[0]) > 1 and count > 0.9 * len(rows))))


def _has_header(rows: list[list[str]]) -> bool:
    for index, row in enumerate(rows):
        if index and len(row) > 1 and marks_questions(row):
            return True
        if is_header(row):
            # "Nice hotel, comments" is a sentence if the rows around it are cut at random.
            below = rows[index + 1 :]
            alike = sum(len(other) == len(row) for other in below)
            if len(rows) == 1 or not _is_spaced([row]) or alike > len(below) / 2:
                return True
    return False


class _Lines:
    """Lines that remember the current row, so that one with faulty quotes can be read again."""

    def __init__(self, name: str, lines: Iterator[str]) -> None:
        self._name = name
        self._lines = lines
        self._again: deque[str] = deque()
        self._chars = 0
        self.row: list[str] = []
        self.number = 1

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._again.popleft() if self._again else next(self._lines)
        self.row.append(line)
        self._chars += len(line)
        if self._chars > limits.MAX_ROW_CHARS or len(self.row) > limits.MAX_REVIEW_CHARS:
            raise AspectraError(
                f"{self._name}, line {self.number}: a quoted cell starts here and runs past the limit of "
                f"{limits.MAX_REVIEW_CHARS:,} characters for a review. Close the quote, or split the review."
            )
        return line

    def give_back(self) -> None:
        """Cut the row down to its first line. The others will be given again."""
        self._again.extendleft(reversed(self.row[1:]))
        del self.row[1:]

    def end_row(self) -> None:
        self.number += len(self.row)
        self.row, self._chars = [], 0


def _grid(name: str, text: Iterator[str], dialect: _Dialect) -> Iterator[GridRow]:
    """The rows that are not blank. A line whose quotes are part of a review is kept as it stands."""
    lines, stray = _Lines(name, text), Faults(name, "line")
    reader = csv.reader(
        map(_guard_escapes, lines) if dialect.escapechar else lines, strict=True, **dialect._asdict()
    )
    width = 0
    while True:
        try:
            cells = next(reader)
            if dialect.escapechar:
                cells = [cell.translate(_GUARDED) for cell in cells]
        except StopIteration:
            break
        except csv.Error:
            cells = None
        if cells is None or (dialect.delimiter == "\t" and _are_whole_rows(lines.row, width)):
            cells = lines.row[0].rstrip("\r\n").split(dialect.delimiter)
            if not _has_quotes_as_text(lines.row, cells, width, dialect.delimiter):
                raise AspectraError(
                    f"{name}, line {lines.number}: a quoted cell is not closed properly. If the file was cut "
                    'off, export it again. Otherwise close the quote, and write "" for a quote inside a cell.'
                )
            stray.add(lines.number)
            lines.give_back()
        # In a single column, "" is how an empty review differs from a blank line.
        if any(map(str.strip, cells)) or (width == 1 and lines.row[0].startswith('""')):
            width = len(cells)
            yield lines.number, cells
        lines.end_row()
    stray.warn("quotes that don't enclose a cell were kept as part of the text.")


def _guard_escapes(line: str) -> str:
    """The csv module drops any backslash, which would make "pizzanwould" of a line break between words."""
    return re.sub(
        r"\\([^\r\n])",
        lambda m: _GUARDS.get(m[1]) or (m[0] if m[1] in f'"\\{_DELIMITERS}' else f"\\{m[0]}"),
        line,
    )


def _are_whole_rows(lines: list[str], width: int) -> bool:
    """Whether a review's opening quote ran on over whole rows of a TSV file, up to some other quote."""
    return width > 1 and len(lines) > 1 and all(line.count("\t") == width - 1 for line in lines)


def _has_quotes_as_text(lines: list[str], cells: list[str], width: int, delimiter: str) -> bool:
    """Whether the first of a faulty row's lines is a row by itself. TSV is often written without quoting."""
    balanced = len(lines) == 1 and lines[0].count('"') % 2 == 0
    return delimiter == _ONE_COLUMN or (width in (0, len(cells)) and (balanced or delimiter == "\t"))


def read_delimited(
    name: str,
    head: str,
    lines: Iterator[str],
    wanted: Sequence[str],
    *,
    plain: bool,
    header: bool | None = None,
) -> Table:
    """`head` is the start of the file. A `plain` file is a review a line, unless it is clearly a table."""
    # The csv module has one limit for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_ROW_CHARS))
    sample = head[:_SAMPLE_CHARS]
    if hint := _SEPARATOR_HINT.match(sample):
        next(lines)
        sample, lines = sample[hint.end() :], chain(["\n"], lines)
    dialect = _best_dialect(sample)
    rows = _first_rows(sample, dialect)
    if _has_header(rows) or (_is_table(rows) and (dialect.delimiter == "\t" or not plain)):
        dialect = dialect._replace(skipinitialspace=_is_spaced(rows))
    elif plain:
        texts = ((n, {"text": line.rstrip("\r\n")}) for n, line in enumerate(lines, 1) if line.strip())
        return Table(name, islice(texts, bool(header), None), remarks=["a review on each line"])
    else:
        dialect = dialect._replace(delimiter=_ONE_COLUMN)
    return grid_table(name, _grid(name, lines, dialect), "line", wanted, header)
