"""Finding the header in a grid of cells, which may have a title above it, or no header at all."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from statistics import median_high
from typing import NamedTuple

from aspectra.errors import AspectraError, warn
from aspectra.formats.reviews.dates import parse_date
from aspectra.formats.reviews.names import asks, fold, kinds, known_names, names_text
from aspectra.formats.reviews.table import Row, Table, check_width, is_missing, label_key, quoted

GridRow = tuple[int, list[str]]

HEAD_ROWS = 40

_NUMBER = re.compile(r"\s*[-+]?\d[\d.,/]*\s*")
_TOTAL = re.compile(r"(grand )?total:?|sum|summe|gesamt|average|totale|totaal|итого|合计", re.IGNORECASE)
# The kinds of column that a reviewer fills with words.
_WRITTEN = frozenset({"text", "review", "title", "answer", "question", "pros", "cons"})
_UNIT = re.compile(r"[(\[].{0,20}[)\]]|(?:free )?text|string", re.IGNORECASE)
_CODE = re.compile(r"[A-Za-z]+[_\d]\w*")
# A code that is no word with a number on it, as "Top10" is.
_SURE_CODE = re.compile(r"[Qq]\d\w*|[A-Za-z]+\d*_\w+")
_PROMPT = re.compile(r"(?:suggestion|reason|note|improvement|description)s?|advice", re.IGNORECASE)
_ASKS_THE_READER = re.compile(r"\b(your?|sie|ihre?n?|vous|votre|usted|su)\b.*\?\s*$", re.IGNORECASE)
# A survey asks for an opinion, where a reviewer's question ("Would you pay $30 for this?") gives one.
_ASKS_FOR_AN_OPINION = re.compile(
    r"^(?:what|how)\b.*\b(?:(?:did|do) you (?:think|like|dislike)|(?:was|is) your|improved?|do better)\b"
    r"|\b(?:any|your|other) (?:comments?|feedback|suggestions?)\b|\banything else\b|\breason for your\b"
    r"|\b(?:ihnen\b.*\bgefallen|verbessern|pensez.vous|avez.vous pensé|améliorer|opina|mejorar)\b",
    re.IGNORECASE,
)
# What a reviewer's question has, and a survey's lacks.
_TELLS_A_STORY = re.compile(r"\b(?:I|my|me|no|they|ich|je|yo)\b|[$€£]", re.IGNORECASE)


class _Header(NamedTuple):
    """The header's place among the first rows, if there is one. `doubtful` is a row that could be either."""

    row: int | None
    doubtful: int | None = None


def is_figure(cell: str) -> bool:
    """Whether a cell is a number or a date, as no column's name is."""
    return len(cell) <= 40 and bool(_NUMBER.fullmatch(cell) or parse_date(cell))


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _is_sentence(cell: str) -> bool:
    cell = cell.strip()
    return not cell.endswith(("?", ":")) and (len(cell.split()) > 3 or cell.endswith((".", "!", "。")))


def is_header(cells: list[str]) -> bool:
    """Whether a row of several cells is beyond doubt a header, going by the names in it."""
    return _filled(cells) > 1 and (known_names(cells) > 1 or any(map(names_text, cells)))


def _single_column_header(rows: list[list[str]]) -> _Header:
    cells = ["".join(row).strip() for row in rows[:4]]
    for index in reversed(range(len(cells))):
        if names_text(cells[index]) and known_names([cells[index]]):
            return _Header(index)
    first = cells[0][:300]
    invites = first.endswith("?") and _ASKS_FOR_AN_OPINION.search(first)
    if invites and not _TELLS_A_STORY.search(first):
        return _Header(0)
    if _SURE_CODE.fullmatch(first) or _PROMPT.fullmatch(first) or kinds(first) == {"answer"}:
        return _Header(0)
    if _CODE.fullmatch(first):
        return _Header(0, 0)
    return _Header(None, 0 if invites or _ASKS_THE_READER.search(first) else None)


def _recurs(rows: list[list[str]], index: int) -> bool:
    """Whether a row's cell comes again in its column, as values do and names don't."""
    row = rows[index]
    others = [other for other in rows if other != row and not _echoes(other, row)]
    cells = [(column, cell) for column, cell in enumerate(row) if cell.strip()]
    return any(other[column : column + 1] == [cell] for other in others for column, cell in cells)


def _echoes(row: list[str], header: list[str]) -> bool:
    """Whether a row spells out the names above it: "Start Date" under "StartDate", a question under "Q1"."""
    pairs = list(zip(header, row, strict=False))
    same = [name for name, cell in pairs if label_key(name) == label_key(cell)]
    worded = any(_CODE.fullmatch(name) and " " in cell.strip() for name, cell in pairs)
    return worded and known_names(same) > 0 and not any(map(is_figure, row))


def _is_open_ended(cell: str) -> bool:
    return cell.strip().lower().replace("-", " ") == "open ended response"


def _has_import_ids(row: list[str]) -> bool:
    return any(cell.startswith('{"ImportId"') for cell in row)


def marks_questions(row: list[str]) -> bool:
    """Whether a row is the one that Qualtrics or SurveyMonkey writes under the header."""
    return _has_import_ids(row) or any(map(_is_open_ended, row))


def _find_header(rows: list[list[str]], wanted: Sequence[str]) -> _Header:
    names = {fold(name) for name in wanted if not name.isdecimal()}
    width = median_high(map(_filled, rows[len(rows) // 2 :]))
    # Below a few full rows the data has begun, and a cell that says "Comment" is only a cell.
    full = [index for index, row in enumerate(rows) if _filled(row) >= max(width, 3)]
    top = rows[: full[2] + 1] if len(full) > 2 else rows
    holding = [i for i, row in enumerate(top) if names and names <= {fold(cell[:500]) for cell in row}]
    if holding:
        return _Header(max(holding, key=lambda index: _filled(rows[index])))
    for index in range(1, min(len(rows), 8)):
        if _has_import_ids(rows[index]):
            return _Header(max(index - 2, 0))
        if _echoes(rows[index], rows[index - 1]) or any(map(_is_open_ended, rows[index])):
            return _Header(index - 1)
    named = [i for i, row in enumerate(top) if is_header(row) and 2 * sum(map(is_figure, row)) < _filled(row)]
    # A row such as "Complaint,The soup was cold today" has one name in it, and is a review.
    named = [i for i in named if known_names(rows[i]) > 1 or not _is_review(rows, i)]
    if named:
        return _Header(max(named, key=lambda index: (known_names(rows[index]), _filled(rows[index]))))
    labels = [cell for cell in rows[0] if cell]
    if labels == [str(number) for number in range(len(labels))]:  # pandas, for columns without names
        return _Header(0)
    if max(map(_filled, rows)) == 1:
        return _single_column_header(rows)
    return _unknown_header(rows, _first_full(rows))


def _first_full(rows: list[list[str]]) -> int:
    width = median_high(map(_filled, rows[len(rows) // 2 :]))
    return next((i for i, row in enumerate(rows) if _filled(row) >= max(2, 0.6 * width)), 0)


def _is_above_figures(rows: list[list[str]], index: int) -> bool:
    for column, cell in enumerate(rows[index]):
        below = [
            row[column] for row in rows[index + 1 :] if column < len(row) and not is_missing(row[column])
        ]
        if below and not is_missing(cell) and not is_figure(cell) and all(map(is_figure, below)):
            return True
    return False


def _wordiest(rows: list[list[str]]) -> int:
    lengths = [sum(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    return lengths.index(max(lengths)) if lengths else 0


def _is_review(rows: list[list[str]], index: int) -> bool:
    """Whether a row has, above the longest cells, a sentence or a phrase beside a value that recurs."""
    row, column = rows[index], _wordiest(rows[index + 1 :] or rows)
    cell = row[column].strip() if column < len(row) else ""
    if " " not in cell or names_text(cell) or asks(cell) or _is_above_figures(rows, index):
        return False
    return _is_sentence(cell) or _recurs(rows, index)


def _stands_out(rows: list[list[str]], index: int) -> bool:
    """Whether a row is unlike the many below: far shorter than all, or new among values that recur."""
    for column, cell in enumerate(rows[index]):
        below = Counter(row[column] for row in rows[index + 1 :] if column < len(row) and row[column].strip())
        if below.total() >= 8 and (min(map(len, below)) > 2 * len(cell) > 0 or min(below.values()) > 1):
            return True
    return False


def _unknown_header(rows: list[list[str]], index: int) -> _Header:
    """Whether the first full row is a header, though no name in it is known."""
    cells = [cell.strip() for cell in rows[index] if cell.strip()]
    if any(map(is_figure, cells)):
        return _Header(None)
    if _is_above_figures(rows, index):
        return _Header(index)
    if _recurs(rows, index):
        return _Header(None)
    questions = sum(cell.endswith("?") for cell in cells)
    if questions < 2 and not known_names(cells) and any(map(_is_sentence, cells)):
        return _Header(None)
    if _is_review(rows, index):
        return _Header(None, index)
    single_words = not any(" " in cell for cell in cells)
    if questions > 1 or known_names(cells) or (single_words and any(map(_SURE_CODE.fullmatch, cells))):
        return _Header(index)
    is_likely = single_words or questions or any(map(_CODE.fullmatch, cells)) or _stands_out(rows, index)
    return _Header(index if is_likely and not any(map(_is_sentence, cells)) else None, index)


def _may_be_reviews(above: list[GridRow], header: GridRow) -> bool:
    """Whether the rows above a header run into it and are as full as it is, which a title seldom is."""
    if not above or above[-1][0] + 1 < header[0]:
        return False
    full = ([cell for cell in row if cell.strip()] for _, row in above if _filled(row) >= _filled(header[1]))
    return any(not (cells[0].startswith("#") or ":" in cells[0] or known_names(cells)) for cells in full)


def _column_names(cells: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = " ".join(cell.split()) or f"column {number}"
        names[f"{name} ({number})" if name in names else name] = None
    return list(names)


def _survey_subheaders(header: list[str], rows: list[GridRow]) -> int:
    """How many rows under the header describe the questions, as Qualtrics and SurveyMonkey write them."""
    for count, (_, cells) in enumerate(rows[:2], 1):
        if marks_questions(cells):
            return count
    return int(bool(rows) and _echoes(rows[0][1], header))


def grid_table(
    name: str, grid: Iterator[GridRow], unit: str, wanted: Sequence[str], has_header: bool | None = None
) -> Table:
    """Name the cells of a grid that has no blank rows. `wanted` are columns that the user asked for."""
    head = list(islice(grid, HEAD_ROWS))
    for number, cells in head:
        check_width(len(cells), f"{name}, {unit} {number}")
    rows = [cells for _, cells in head]
    if not any(map(_filled, rows)):
        return Table(name, iter(()), unit)
    index, doubtful = _Header(None) if has_header is False else _find_header(rows, wanted)
    if has_header and index is None:
        index = _first_full(rows)
    if index and _may_be_reviews(head[:index], head[index]):
        doubtful = index
    if has_header is None and doubtful is not None:
        taken, other = ("a review", "True") if index is None else ("the header", "False")
        taken += f", so {quoted(rows[0][0])} and all else above it was skipped" if index else ""
        warn(
            f"{name}, {unit} {head[doubtful][0]}: {quoted(', '.join(filter(None, rows[doubtful])))} was read "
            f"as {taken}. If that is wrong, give `header={other}`."
        )
    table = Table(name, iter(()), unit)
    if index is None:
        header, start = [""] * max(map(len, rows)), 0
        table.remarks.append("no header")
    else:
        header = rows[index]
        start = index + 1 + _survey_subheaders(header, head[index + 1 :])
        if index:
            table.remarks.append(f"header on {unit} {head[index][0]}")
        if start > index + 1:
            table.remarks.append(f"question {unit}s under the header skipped")
            worded = zip(_column_names(header), rows[index + 1], strict=False)
            table.questions = {
                code: text
                for code, text in worded
                if _CODE.match(code) and text.strip() and not marks_questions([text])
            }
        elif _gives_units(rows[start:]):
            table.remarks.append(f"units on {unit} {head[start][0]} skipped")
            start += 1
        if _lacks_index_heading(header, head[start:]):
            header = ["", *header]
    first = kinds(header[0])
    text_first = _wordiest(rows[start:]) == 0 or (bool(first & _WRITTEN) and "id" not in first)
    table.rows = _named_rows(
        table, header, _without_totals(table, header, chain(head[start:], grid), text_first)
    )
    return table


def _gives_units(rows: list[list[str]]) -> bool:
    """Whether the first row describes the columns below: "1 to 5" above the stars, and nothing to read."""
    if len(rows) < 2 or len(rows[0]) < 2 or not _filled(rows[0]) or any(map(is_figure, rows[0])):
        return False
    blank = [is_missing(cell) or bool(_UNIT.fullmatch(cell.strip())) for cell in rows[0]]
    column = _wordiest(rows[1:])
    return all(blank[column : column + 1]) and (all(blank) or _is_above_figures(rows, 0))


def _without_totals(
    table: Table, header: list[str], grid: Iterator[GridRow], text_first: bool
) -> Iterator[GridRow]:
    """Under a reviewer's words, "Average" is a review, and so is "Total" unless it ends the table."""
    if _filled(header) < 2:
        yield from grid
        return
    totals = table.faults()
    held: list[GridRow] = []
    for row in grid:
        label = row[1][0]
        if not (
            len(label) < 13 and _TOTAL.fullmatch(label) and all(map(is_figure, filter(None, row[1][1:])))
        ):
            if held:
                yield from held
                held.clear()
            yield row
        elif not text_first:
            totals.add(row[0])
        elif label.lower() == "average" and not held:
            yield row
        else:
            held.append(row)
    for number, _ in held:
        totals.add(number)
    totals.warn("a row of totals was skipped.")


def _lacks_index_heading(header: list[str], rows: list[GridRow]) -> bool:
    """R writes row numbers without a heading, so that every row is one cell longer than the header."""
    numbered = all(
        len(cells) == len(header) + 1 and cells[0] == str(n) for n, (_, cells) in enumerate(rows, 1)
    )
    return numbered and "id" not in kinds(header[0]) and any(cells[-1] for _, cells in rows)


def _named_rows(table: Table, header: list[str], grid: Iterator[GridRow]) -> Iterator[Row]:
    names = _column_names(header)
    width = len(names)
    needed = max((number for number, cell in enumerate(header, 1) if cell.strip()), default=0)
    short, repeated = table.faults(), table.faults()
    for number, cells in grid:
        if len(cells) > width and any(cell.strip() for cell in cells[width:]):
            raise AspectraError(
                f"{table.where(number)}: has {len(cells)} cells, but the table has {width} columns (it "
                f"ends with {quoted(cells[-1])}). Put quotes around text that holds the separator."
            )
        if len(cells) < needed:
            short.add(number)
        if needed > 1 and cells == header:
            repeated.add(number)
        else:
            yield number, dict(zip(names, cells + [""] * (width - len(cells)), strict=False))
    short.warn(
        "fewer cells than the header; the rest were read as empty. "
        "If a review runs over several lines, put quotes around it."
    )
    repeated.warn("the header is repeated, and was skipped.")
