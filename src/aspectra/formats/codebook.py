"""A codebook: aspects as a spreadsheet, with a row for each, of its name, description and seed words."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from aspectra.errors import AspectraError
from aspectra.formats.files import StrPath, extension, first_bytes, open_bytes, read_bytes
from aspectra.formats.reviews import ReadOptions, workbook
from aspectra.formats.reviews.body import GridRow, Rows
from aspectra.formats.reviews.names import fold, words
from aspectra.formats.reviews.sources import open_table
from aspectra.formats.reviews.table import Table, best, cell_text, is_missing, listed, quoted

_ROLES = ("name", "description", "seeds")
# The words that head each kind of column, as `fold` gives them. Of two such columns, the earlier word wins.
_HEADINGS = {
    "description": r"descri\w*|desc|definition|meaning|explanation|beschreibung|omschrijving|details|notes",
    "seeds": r"seeds|seed|keywords|keyword|words|terms|phrases|synonyms|stichworter|mots|palabras|examples",
    "name": r"name|names|aspects?|problems?|issues?|label|category|categories|topics?|themes?|reasons?|codes?"
    r"|aspekt|kategorie|thema|nom|categorie|nombre|nome|aspecto|categoria|tema|naam",
}
# A heading has this many words at most, and a title above the table this many rows.
_HEADING_WORDS, _TITLE_ROWS = 3, 10
_NUMBERING = re.compile(r"\W*[A-Za-z]{0,2}[\d.\W]+|")
_EXAMPLE = 'Head the columns "name", "description" and maybe "seed words", with a row for each aspect.'


def is_codebook(path: StrPath) -> bool:
    return extension(path) in (".csv", ".tsv", *workbook.EXTENSIONS)


def read_codebook(path: StrPath) -> Iterator[tuple[str, str, list[str]]]:
    """A row without a name goes on with the one above, as under a merged cell."""
    table, grid = _sheet(Path(path))
    start, headings = _header(grid)
    rows = [cells for _, cells in grid[start:]]
    if "name" not in (columns := _columns(headings, rows)):
        raise AspectraError(f"{path}: holds no aspects. {_EXAMPLE}")
    n_words = sum(len(row[columns["name"]].split()) for row in rows)
    if not headings and len(rows) > 1 and n_words > 8 * len(rows):
        raise AspectraError(f"{path}: its first column holds sentences, not names of aspects. {_EXAMPLE}")
    # Cells to the right of the last heading are more seeds, or the rest of a text whose commas lack quotes.
    last = max((number for number, cell in enumerate(headings) if cell), default=max(columns.values()))
    above = ""
    for number, cells in grid[start:]:
        joined = [*cells[:last], ", ".join(filter(None, cells[last:]))]
        name, *rest = (joined[columns[role]] if role in columns else "" for role in _ROLES)
        description, seeds = ("" if is_missing(cell) else cell for cell in rest)
        if cells == headings or not (name or description or seeds):
            continue
        if not (above := name or above):
            raise AspectraError(
                f"{table.where(number)}: {quoted(description or seeds)} has no aspect. {_EXAMPLE}"
            )
        yield above, description, [word.strip(" \"'“”") for word in re.split(r"[,;|\r\n，、]", seeds)]


def _sheet(path: Path) -> tuple[Table, list[GridRow]]:
    """Of several sheets, the one whose headings say best that it is a codebook."""
    with open_bytes(path) as file:
        if first_bytes(file, 4) not in workbook.MAGIC:
            with open_table(path, ReadOptions(header=False)) as table:
                return table, _split(_worded((n, [*map(cell_text, row.values())]) for n, row in table.rows))
        sheets = workbook.load_sheets(str(path), read_bytes(file, str(path)))
    grids = {title: _worded(workbook.grid_of(sheet)) for title, sheet in sheets.items()}
    marks = {key: len(_roles(_header(grid)[1])) + len(_roles([key])) for key, grid in grids.items() if grid}
    if len(titles := best(marks)) > 1:
        raise AspectraError(
            f"{path}: the aspects could be on the sheet {listed(titles, ' or ')}. "
            'Name theirs "Aspects", or save it as a file of its own.'
        )
    return Table(str(path), unit="row"), grids[titles[0]] if titles else []


def _worded(grid: Iterable[GridRow]) -> list[GridRow]:
    return [(n, list(map(str.strip, cells))) for n, cells in grid if re.search(r"\w", "".join(cells))]


def _split(grid: list[GridRow]) -> list[GridRow]:
    """The reader of reviews keeps "price, what it costs" whole, as it would a sentence."""
    lines = [" ".join(cells[0].splitlines()) for _, cells in grid if len(cells) == 1]
    delimiter = max("\t;,:", key=lambda mark: sum(mark in line for line in lines))
    if 2 * sum(delimiter in line for line in lines) <= len(grid):
        return grid
    rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in lines]
    padded = zip(*zip_longest(*rows, fillvalue=""), strict=True)
    return _worded((number, list(row)) for (number, _), row in zip(grid, padded, strict=True))


def _roles(cells: list[str]) -> dict[str, list[int]]:
    """The columns that each kind of heading is over, best first."""
    found: dict[str, list[int]] = {}
    left = {n: parts for n, cell in enumerate(cells) if len(parts := words(cell)) <= _HEADING_WORDS}
    for role, patterns in _HEADINGS.items():
        for pattern in map(re.compile, patterns.split("|")):
            for column in [n for n, parts in left.items() if any(map(pattern.fullmatch, parts))]:
                found.setdefault(role, []).append(column)
                del left[column]
    return found


def _header(grid: list[GridRow]) -> tuple[int, list[str]]:
    """The row at which the aspects start, and the headings above it, if there are any."""
    rows = [cells for _, cells in grid[:_TITLE_ROWS]]
    for number, cells in enumerate(rows):
        if len(_roles(cells)) > 1:
            return number + 1, cells
    # One heading is weak evidence: "login problems" is an aspect. It must be a single word, on the first row
    # below any title. In a single column, a title has several words, and a # or a blank row sets it off.
    top = next((number for number, cells in enumerate(rows) if " " not in "".join(cells)), 0)
    is_set_off = top and (grid[top][0] > grid[top - 1][0] + 1 or "".join(rows[top - 1]).startswith("#"))
    wide = (number for number, cells in enumerate(rows) if sum(map(bool, cells)) > 1)
    first = next(wide, top if is_set_off and "name" in _roles(rows[top]) else 0)
    single = [cell for cell in rows[first] if " " not in cell or fold(cell).endswith(" name")] if rows else []
    return (first + 1, rows[first]) if _roles(single) else (0, [])


def _columns(headings: list[str], rows: Rows) -> dict[str, int]:
    """Each role's column. Without headings they come in their usual order, after any column of numbers."""
    worded = [n for n, some in enumerate(zip(*rows, strict=True)) if not all(map(_NUMBERING.fullmatch, some))]
    headed = _roles(headings)
    columns = {role: found[0] for role, some in headed.items() if (found := [c for c in some if c in worded])}
    free = (column for column in worded if not any(column in some for some in headed.values()))
    # Beside a known description, a column such as "owner" is no list of seeds.
    taken = columns.keys() | headed.keys() - {"name"}
    wanted = [role for role in _ROLES[: 2 if headings else 3] if role not in taken]
    return columns | dict(zip(wanted, free, strict=False))
