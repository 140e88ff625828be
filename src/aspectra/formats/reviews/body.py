"""The rows under a header: naming their cells, and leaving out subheaders, totals and repeats of it."""

import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from aspectra.errors import AspectraError
from aspectra.formats.reviews.dates import parse_date
from aspectra.formats.reviews.names import kinds, known_names
from aspectra.formats.reviews.table import Row, Table, is_missing, label_key, quoted

GridRow = tuple[int, list[str]]
Rows = list[list[str]]

_NUMBER = re.compile(r"\s*[-+]?\d[\d.,/]*\s*")
_TOTAL = re.compile(r"(grand )?total:?|sum|summe|gesamt|average|totale|totaal|итого|合计", re.IGNORECASE)
# The kinds of column that a reviewer fills with words.
WRITTEN = frozenset({"text", "review", "title", "answer", "question", "pros", "cons"})
_UNIT = re.compile(r"[(\[].{0,20}[)\]]|(?:free )?text|string", re.IGNORECASE)
# What Qualtrics writes two rows under the header, and SurveyMonkey one row under it.
_MARKER = re.compile(r'\{"ImportId"|\s*open.ended.response\s*$', re.IGNORECASE)
CODE = re.compile(r"[A-Za-z]+[_\d]\w*")
_SHORT_ROW = (
    "fewer cells than the header; the rest were read as empty. "
    "If a review runs over several lines, put quotes around it."
)


def name_cells(
    table: Table, header: list[str], body: list[GridRow], grid: Iterator[GridRow]
) -> Iterator[Row]:
    """`body` has the first rows under the header, and `grid` the rest."""
    # R writes row numbers without a heading, so that every row is one cell longer than the header.
    numbered = all(len(row) == len(header) + 1 and row[0] == str(n) for n, (_, row) in enumerate(body, 1))
    if numbered and "id" not in kinds(header[0]) and any(row[-1] for _, row in body):
        header = ["", *header]
    first = kinds(header[0])
    text_first = wordiest([row for _, row in body]) == 0 or (bool(first & WRITTEN) and "id" not in first)
    grid = chain(body, grid)
    names, has_names = _column_names(header), count_filled(header) > 1
    needed = max((number for number, cell in enumerate(header, 1) if cell.strip()), default=0)
    for number, cells in _without_totals(table, grid, text_first) if has_names else grid:
        if len(cells) > len(names) and count_filled(cells[len(names) :]):
            raise AspectraError(
                f"{table.where(number)}: has {len(cells)} cells, but the table has {len(names)} columns (it "
                f"ends with {quoted(cells[-1])}). Put quotes around text that holds the separator."
            )
        if len(cells) < needed:
            table.fault(number, _SHORT_ROW)
        if needed and cells == header:
            table.fault(number, "the header is repeated, and was skipped.")
        else:
            yield number, dict(zip_longest(names, cells[: len(names)], fillvalue=""))


def _column_names(cells: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = " ".join(cell.split()) or f"column {number}"
        names[f"{name} ({number})" if name in names else name] = None
    return list(names)


def below_subheaders(table: Table, header: list[str], below: list[GridRow]) -> list[GridRow]:
    """Without the rows that describe the columns: a survey's questions, or "1 to 5" above the stars."""
    rows = [cells for _, cells in below]
    marked = next((count for count, row in enumerate(rows[:2], 1) if marks_questions(row)), 0)
    if marked or (rows and echoes(rows[0], header)):
        table.remarks.append(f"question {table.unit}s under the header skipped")
        for code, text in zip(_column_names(header), rows[0], strict=False):
            if CODE.match(code) and text.strip() and not _MARKER.match(text):
                table.questions[code] = text
        return below[marked or 1 :]
    if len(rows) > 1 and len(rows[0]) > 1 and count_filled(rows[0]) and not any(map(is_figure, rows[0])):
        blank = [is_missing(cell) or _UNIT.fullmatch(cell.strip()) for cell in rows[0]]
        if all(blank[wordiest(rows[1:]) :][:1]) and (all(blank) or is_above_figures(rows, 0)):
            table.remarks.append(f"units on {table.unit} {below[0][0]} skipped")
            return below[1:]
    return below


def _without_totals(table: Table, grid: Iterator[GridRow], text_first: bool) -> Iterator[GridRow]:
    """Under a reviewer's words, "Average" is a review, and so is "Total" unless it ends the table."""
    held: list[GridRow] = []
    for row in grid:
        label = row[1][0]
        is_total = _TOTAL.fullmatch(label) and all(map(is_figure, filter(None, row[1][1:])))
        if is_total and (held or not text_first or label.lower() != "average"):
            held.append(row)
            continue
        if held and text_first:
            yield from held
            held.clear()
        yield row
    for number, _ in held:
        table.fault(number, "a row of totals was skipped.")


def is_figure(cell: str) -> bool:
    """Whether a cell is a number or a date, as no column's name is."""
    return len(cell) <= 40 and bool(_NUMBER.fullmatch(cell) or parse_date(cell))


def marks_questions(row: list[str]) -> bool:
    return any(map(_MARKER.match, row))


def count_filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def echoes(row: list[str], header: list[str]) -> bool:
    """Whether a row spells out the names above it: "Start Date" under "StartDate", a question under "Q1"."""
    pairs = list(zip(header, row, strict=False))
    same = [name for name, cell in pairs if label_key(name) == label_key(cell)]
    worded = any(CODE.fullmatch(name) and " " in cell.strip() for name, cell in pairs)
    return worded and known_names(same) > 0 and not any(map(is_figure, row))


def columns_from(rows: Rows, index: int) -> Iterator[tuple[str, list[str]]]:
    """Each cell of a row, with the values below it."""
    for cell, *below in islice(zip_longest(*rows[index:], fillvalue=""), len(rows[index])):
        yield cell, [each for each in below if not is_missing(each)]


def is_above_figures(rows: Rows, index: int) -> bool:
    return any(
        below and not is_missing(cell) and not is_figure(cell) and all(map(is_figure, below))
        for cell, below in columns_from(rows, index)
    )


def wordiest(rows: Rows) -> int:
    lengths = [sum(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    return lengths.index(max(lengths)) if lengths else 0
