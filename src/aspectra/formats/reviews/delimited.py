"""CSV, TSV and plain text with a review on each line.

The csv module does the parsing. The dialect is chosen here, since sniffers cut sentences at their commas.
docs/reviews.md has the comparison.
"""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from aspectra import limits
from aspectra.errors import AspectraError
from aspectra.formats.reviews.body import GridRow, Rows, is_figure, marks_questions
from aspectra.formats.reviews.header import HEAD_ROWS, is_header, named_rows
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.table import Row, Table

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


def read_delimited(
    table: Table, head: str, lines: Iterator[str], options: ReadOptions, plain: bool = False
) -> Iterator[Row]:
    """`head` is the start of the file. A `plain` file is a review a line, unless it is clearly a table."""
    # The csv module has one limit for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_ROW_CHARS))
    sample = head[:_SAMPLE_CHARS]
    if hint := _SEPARATOR_HINT.match(sample):
        sample, lines = sample[hint.end() :], chain(["\n"], islice(lines, 1, None))
    escape = "\\" if _ESCAPED_QUOTE.search(sample) else None

    def cut(delimiter: str, count: int | None = HEAD_ROWS) -> Rows:
        rows = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter, escapechar=escape)
        return list(islice((row for row in rows if "".join(row).strip()), count))

    # The one that shows a header of review columns, and then the one that gives the most regular rows.
    headed = [each for each in _DELIMITERS if _has_header(cut(each))]
    ranks = {each: len(headed) == 1 or _regularity(cut(each, None)) for each in headed or _DELIMITERS}
    rows = cut(delimiter := max(ranks, key=ranks.__getitem__))
    if headed or (_is_table(rows) and (delimiter == "\t" or not plain)):
        return named_rows(table, _grid(table, lines, delimiter, escape, _is_spaced(rows)), options)
    if not plain:
        return named_rows(table, _grid(table, lines, _ONE_COLUMN, escape, False), options)
    table.remarks.append("a review on each line")
    texts = ((n, {"text": line.rstrip("\r\n")}) for n, line in enumerate(lines, 1) if line.strip())
    return islice(texts, bool(options.header), None)


def _regularity(rows: Rows) -> float:
    """High where rows have several cells and few different lengths."""
    widths = Counter(map(len, rows))
    return sum(count * max(width - 1, 0.001) / width for width, count in widths.items()) / (len(widths) or 1)


def _is_spaced(rows: Rows) -> bool:
    """Whether a space follows the delimiter, as it does in prose and in tables that were typed."""
    second_cells = [row[1] for row in rows if len(row) > 1 and row[1]]
    return sum(cell.startswith(" ") for cell in second_cells) > 0.8 * len(second_cells)


def _is_table(rows: Rows) -> bool:
    """Whether rows without a known header are columns, and not sentences that were cut at their commas."""
    width, count = Counter(map(len, rows or [[""]])).most_common(1)[0]
    if width == 1 or count < 0.6 * len(rows):
        return False
    regular = [row for row in rows if len(row) == width]
    figures = any(all(map(is_figure, column)) for column in zip(*regular[1:], strict=True))
    names = all(re.fullmatch(r"[\w\s?.()-]{0,40}", cell, re.ASCII) for cell in regular[0])
    return figures or (not _is_spaced(regular) and (names or (len(rows[0]) > 1 and count > 0.9 * len(rows))))


def _has_header(rows: Rows) -> bool:
    for index, row in enumerate(rows):
        # "Nice hotel, comments" is a sentence if the rows around it are cut at random.
        alike = [len(other) == len(row) for other in rows[index + 1 :]]
        is_cut_well = len(rows) == 1 or not _is_spaced([row]) or 2 * sum(alike) > len(alike)
        is_marker = index and len(row) > 1 and marks_questions(row)
        if is_marker or (is_cut_well and is_header(row)):
            return True
    return False


def _grid(
    table: Table, text: Iterator[str], delimiter: str, escape: str | None, spaced: bool
) -> Iterator[GridRow]:
    """The rows that are not blank. A line whose quotes are part of a review is kept as it stands."""
    # The lines of the current row are remembered, so that those after a stray quote can be read again.
    row, again, number, width = list[str](), deque[str](), 1, 0
    dialect: dict[str, Any] = {"delimiter": delimiter, "escapechar": escape, "skipinitialspace": spaced}

    def lines() -> Iterator[str]:
        chars = 0
        while line := again.popleft() if again else next(text, ""):
            chars = len(line) + (chars if row else 0)
            row.append(line)
            if chars > limits.MAX_ROW_CHARS or len(row) > limits.MAX_REVIEW_CHARS:
                raise AspectraError(
                    f"{table.where(number)}: a quoted cell starts here and runs past the limit of "
                    f"{limits.MAX_REVIEW_CHARS:,} characters for a review. Close the quote, or split it."
                )
            yield re.sub(r"\\([^\r\n])", _guarded, line) if escape else line

    reader = csv.reader(lines(), strict=True, **dialect)
    while True:
        try:
            cells = [cell.translate(_GUARDED) for cell in next(reader)] if escape else next(reader)
            # TSV is often written without quoting, and then a review's quote runs on over whole rows.
            runs_on = delimiter == "\t" and len(row) > 1 and width > 1
            is_stray = runs_on and all(line.count("\t") == width - 1 for line in row)
        except StopIteration:
            return
        except csv.Error:
            is_stray = True
        if is_stray:
            cells = row[0].rstrip("\r\n").split(delimiter)
            is_text = delimiter == "\t" or (len(row) == 1 and row[0].count('"') % 2 == 0)
            if delimiter != _ONE_COLUMN and not (is_text and width in (0, len(cells))):
                raise AspectraError(
                    f"{table.where(number)}: a quoted cell is not closed properly. If the file was cut off, "
                    'export it again. Otherwise close the quote, and write "" for a quote inside a cell.'
                )
            table.fault(number, "quotes that don't enclose a cell were kept as part of the text.")
            again.extendleft(reversed(row[1:]))
            del row[1:]
            reader = csv.reader(lines(), strict=True, **dialect)
        # In a single column, "" is how an empty review differs from a blank line.
        if any(map(str.strip, cells)) or (width == 1 and row[0].startswith('""')):
            width = len(cells)
            yield number, cells
        number += len(row)
        row.clear()


def _guarded(escape: re.Match[str]) -> str:
    """The csv module drops any backslash, which would make "pizzanwould" of a line break between words."""
    return _GUARDS.get(escape[1]) or (escape[0] if escape[1] in f'"\\{_DELIMITERS}' else f"\\{escape[0]}")
