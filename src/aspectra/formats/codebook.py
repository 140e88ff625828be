"""A codebook: aspects as a spreadsheet, with a row for each, of its name, description and seed words."""

import csv
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from aspectra.errors import AspectraError
from aspectra.formats.files import StrPath, extension
from aspectra.formats.reviews.names import fold
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.sources import open_table
from aspectra.formats.reviews.table import cell_text, is_missing, quoted

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
# The words that head each kind of column, as `fold` gives them. Of two such columns, the earlier word wins.
_HEADINGS = {
    "description": r"descri\w*|desc|definition|meaning|explanation|beschreibung|omschrijving|details|notes",
    "seeds": r"seeds|seed|keywords|keyword|words|terms|phrases|synonyms|stichworter|mots|palabras|examples",
    "name": r"name|names|aspects?|problems?|issues?|label|category|categories|topics?|themes?|reasons?|codes?"
    r"|aspekt|kategorie|thema|nom|categorie|nombre|nome|aspecto|categoria|tema|naam",
}
# A heading has this many words at most, and a title above the table this many rows.
_HEADING_WORDS, _TITLE_ROWS = 3, 10
_NUMBERING = re.compile(r"\W*[A-Za-z]{0,2}[\d.\W]+")
_EXAMPLE = (
    'Head the columns "name", "description" and, if you like, "seed words", with a row for each aspect.'
)

Grid = list[tuple[str, list[str]]]
"""Each row's place, for messages, and its cells."""


class Code(NamedTuple):
    name: str
    description: str
    seeds: list[str]


def is_codebook(path: StrPath) -> bool:
    return extension(path) in (".csv", ".tsv", *_WORKBOOKS)


def read_codebook(path: StrPath) -> list[Code]:
    """A row without a name goes on with the one above, as under a merged cell."""
    grid = _sheet(Path(path))
    start, headings = _header(grid)
    rows = [cells for _, cells in grid[start:]]
    columns = _columns(headings, rows)
    if "name" not in columns:
        raise AspectraError(f"{path}: holds no aspects. {_EXAMPLE}")
    words_in_names = sum(len(row[columns["name"]].split()) for row in rows)
    if not headings and len(rows) > 1 and words_in_names > 8 * len(rows):
        raise AspectraError(f"{path}: its first column holds sentences, not names of aspects. {_EXAMPLE}")
    # Cells to the right of the last heading are more seeds, or the rest of a text whose commas lack quotes.
    last = max((number for number, cell in enumerate(headings) if cell), default=max(columns.values()))
    codes: list[Code] = []
    for where, cells in grid[start:]:
        joined = [*cells[:last], ", ".join(filter(None, cells[last:]))]
        name, description, seeds = (joined[columns[role]] if role in columns else "" for role in Code._fields)
        description, seeds = ("" if is_missing(cell) else cell for cell in (description, seeds))
        if cells == headings or not (name or description or seeds):
            continue
        if not (name or codes):
            raise AspectraError(f"{where}: {quoted(description or seeds)} has no aspect's name. {_EXAMPLE}")
        words = [word.strip(" \"'“”") for word in re.split(r"[,;|\r\n，、]", seeds)]
        codes.append(Code(name or codes[-1].name, description, words))
    return codes


def _sheet(path: Path) -> Grid:
    """Of several sheets, the one whose headings say best that it is a codebook."""
    if extension(path) not in _WORKBOOKS:
        return _split(_grid(path, None))
    grids = {title: grid for title in _titles(path) if (grid := _grid(path, title))}
    marks = {
        title: len(_roles(_header(grid)[1])) + bool(_roles([title or ""])) for title, grid in grids.items()
    }
    best = [title for title in grids if marks[title] == max(marks.values())]
    if len(best) > 1:
        raise AspectraError(
            f"{path}: the aspects could be on the sheet {' or '.join(map(quoted, best))}. "
            'Name theirs "Aspects", or save it as a file of its own.'
        )
    return grids[best[0]] if best else []


def _titles(path: Path) -> list[str | None]:
    import fastexcel

    try:
        return [*fastexcel.read_excel(path).sheet_names]
    except fastexcel.FastExcelError:
        return [None]  # The table's reader says what is wrong, or finds CSV under this name.


def _grid(path: Path, sheet: str | None) -> Grid:
    with open_table(path, ReadOptions(header=False, sheet=sheet)) as table:
        grid = [(table.where(n), [cell_text(cell).strip() for cell in row.values()]) for n, row in table.rows]
    return [(where, cells) for where, cells in grid if re.search(r"\w", "".join(cells))]


def _split(grid: Grid) -> Grid:
    """The reader of reviews keeps "price, what it costs" whole, as it would a sentence."""
    lines = [cells[0] for _, cells in grid if len(cells) == 1]
    delimiter = max("\t;,:", key=lambda mark: sum(mark in line for line in lines))
    if 2 * sum(delimiter in line for line in lines) <= len(grid):
        return grid
    rows = [
        next(csv.reader([" ".join(line.splitlines())], delimiter=delimiter, skipinitialspace=True))
        for line in lines
    ]
    padded = zip(*zip_longest(*rows, fillvalue=""), strict=True)
    return [(where, [cell.strip() for cell in row]) for (where, _), row in zip(grid, padded, strict=True)]


def _roles(cells: list[str]) -> dict[str, list[int]]:
    """The columns that each kind of heading is over, best first."""
    found: dict[str, list[tuple[int, int]]] = {}
    for column, cell in enumerate(cells):
        words = re.findall(r"[^\W\d_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell[:100])))
        if len(words) <= _HEADING_WORDS and (match := next(_matches(words), None)):
            found.setdefault(match[0], []).append((match[1], column))
    return {role: [column for _, column in sorted(ranked)] for role, ranked in found.items()}


def _matches(words: list[str]) -> Iterator[tuple[str, int]]:
    for role, patterns in _HEADINGS.items():
        for rank, pattern in enumerate(patterns.split("|")):
            if any(re.fullmatch(pattern, word) for word in words):
                yield role, rank


def _header(grid: Grid) -> tuple[int, list[str]]:
    """The row at which the aspects start, and the headings above it, if there are any."""
    rows = [cells for _, cells in grid[:_TITLE_ROWS]]
    for number, cells in enumerate(rows):
        if len(_roles(cells)) > 1:
            return number + 1, cells
    # One heading is weak evidence: "login problems" is an aspect. It must be a single word, on the first row.
    first = next((number for number, cells in enumerate(rows) if sum(map(bool, cells)) > 1), 0)
    if rows and _roles([cell for cell in rows[first] if " " not in cell or fold(cell).endswith(" name")]):
        return first + 1, rows[first]
    return 0, []


def _columns(headings: list[str], rows: list[list[str]]) -> dict[str, int]:
    """Each role's column. Without headings they come in their usual order, after any column of numbers."""
    worded = [
        column
        for column, cells in enumerate(zip(*rows, strict=True))
        if any(cell and not _NUMBERING.fullmatch(cell) for cell in cells)
    ]
    headed = _roles(headings)
    columns = {role: found[0] for role, some in headed.items() if (found := [c for c in some if c in worded])}
    free = (column for column in worded if not any(column in some for some in headed.values()))
    # Beside a known description, a column such as "owner" is no list of seeds.
    wanted = [
        role
        for role in Code._fields[: 2 if headings else 3]
        if role not in columns and (role == "name" or role not in headed)
    ]
    return columns | dict(zip(wanted, free, strict=False))
