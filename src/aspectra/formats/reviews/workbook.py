"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from aspectra import limits
from aspectra.errors import AspectraError
from aspectra.formats.files import check_size
from aspectra.formats.reviews.header import HEAD_ROWS, GridRow, grid_table, is_header
from aspectra.formats.reviews.names import fold, names_text
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.table import Table, quoted

if TYPE_CHECKING:
    import polars as pl

# A cell that has content. One that only has a style closes itself, and takes no room.
_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]{0,200}(?<!/)>""")


def _check_limits(name: str, data: bytes) -> None:
    """The reader allocates a sheet's whole rectangle, so two far-apart cells could exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), name)
        for member in archive.infolist():
            rows = columns = 0
            with archive.open(member) as part:
                tail = b""
                while block := part.read(1 << 20):
                    if cells := _CELL.findall(tail + block):
                        letters, numbers = zip(*cells, strict=True)
                        rows = max(rows, *map(int, set(numbers)))
                        columns = max(columns, *map(_column_number, set(letters)))
                    tail = block[-256:]
            if rows * columns > limits.MAX_SHEET_CELLS:
                raise AspectraError(
                    f"{name}: a sheet spans {rows:,} rows and {columns:,} columns, over the limit of "
                    f"{limits.MAX_SHEET_CELLS:,} cells. Delete stray cells, or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _load(name: str, data: bytes, wanted: str | None) -> dict[str, "pl.DataFrame"]:
    import fastexcel

    try:
        if data.startswith(b"PK"):
            _check_limits(name, data)
        book = fastexcel.read_excel(data)
        titles = [title for title in book.sheet_names if wanted is None or fold(title) == fold(wanted)]
        if not titles:
            raise AspectraError(
                f"{name}: has no sheet {quoted(wanted)}. "
                f"Give `sheet` one of {', '.join(map(quoted, book.sheet_names))}."
            )
        sheets = (book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string") for title in titles)
        return {s.name: s.to_polars() for s in sheets if s.height and (wanted or s.visible == "visible")}
    except AspectraError:
        raise
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise AspectraError(
            f"{name}: is not a workbook that can be read: it is damaged, has a password, or is another kind "
            "of archive. Unpack it, or save it again as .xlsx or .csv."
        ) from None


def _grid(frame: "pl.DataFrame") -> Iterator[GridRow]:
    for number, row in enumerate(frame.iter_rows(), 1):
        cells = [cell or "" for cell in row]
        if any(map(str.strip, cells)):
            yield number, cells


def _has_reviews(frame: "pl.DataFrame") -> bool:
    rows = [cells for _, cells in islice(_grid(frame), HEAD_ROWS)]
    return any(any(map(names_text, row)) and (is_header(row) or len(row) == 1) for row in rows[:-1])


def read_workbook(name: str, data: bytes, options: ReadOptions) -> Table:
    sheets = _load(name, data, options.sheet)
    if not sheets:
        return Table(name, iter(()))
    titles = [title for title, frame in sheets.items() if _has_reviews(frame)] or list(sheets)
    if len(titles) > 1:
        raise AspectraError(
            f"{name}: the reviews could be on the sheet {' or '.join(map(quoted, titles))}. "
            "Name it with `sheet`."
        )
    table = grid_table(name, _grid(sheets[titles[0]]), "row", options.text_columns, options.header)
    if len(sheets) > 1:
        table.remarks.insert(0, f"sheet {quoted(titles[0])}")
    return table
