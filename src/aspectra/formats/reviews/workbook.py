"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

from aspectra import limits
from aspectra.errors import AspectraError
from aspectra.formats.files import check_size
from aspectra.formats.reviews.body import GridRow
from aspectra.formats.reviews.header import HEAD_ROWS, is_header, named_rows
from aspectra.formats.reviews.names import fold, names_text
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.table import Row, Table, best, listed, quoted

EXTENSIONS = (".xlsx", ".xlsm", ".xls", ".ods")
MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# A cell that has content. One that only has a style closes itself, and takes no room.
_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]{0,200}(?<!/)>""")


def read_workbook(table: Table, data: bytes, options: ReadOptions) -> Iterator[Row]:
    sheets = load_sheets(table.name, data, options.sheet)
    if len(titles := best({title: _has_reviews(sheet) for title, sheet in sheets.items()})) > 1:
        raise AspectraError(
            f"{table.name}: the reviews could be on the sheet {listed(titles, ' or ')}. Name it with `sheet`."
        )
    if len(sheets) > 1:
        table.remarks.append(f"sheet {quoted(titles[0])}")
    return named_rows(table, grid_of(sheets[titles[0]]) if titles else iter(()), options)


def load_sheets(name: str, data: bytes, wanted: str | None = None) -> dict[str, Any]:
    """The `wanted` sheet, or else all that are visible, as polars frames by their titles."""
    import fastexcel

    try:
        if data.startswith(b"PK"):
            _check_limits(name, data)
        book = fastexcel.read_excel(data)
        titles = [title for title in book.sheet_names if wanted is None or fold(title) == fold(wanted)]
        if not titles:
            raise AspectraError(
                f"{name}: has no sheet {quoted(wanted)}. Give `sheet` one of {listed(book.sheet_names)}."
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


def _check_limits(name: str, data: bytes) -> None:
    """The reader allocates a sheet's whole rectangle, so two far-apart cells could exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), name)
        for member in archive.infolist():
            rows, columns, block = 0, 0, b""
            with archive.open(member) as part:
                while more := part.read(1 << 20):
                    if cells := _CELL.findall(block := block[-256:] + more):
                        letters, numbers = map(set, zip(*cells, strict=True))
                        rows, columns = max(rows, *map(int, numbers)), max(columns, *map(_place, letters))
            if rows * columns > limits.MAX_SHEET_CELLS:
                raise AspectraError(
                    f"{name}: a sheet spans {rows:,} rows and {columns:,} columns, over the limit of "
                    f"{limits.MAX_SHEET_CELLS:,} cells. Delete stray cells, or save it as CSV."
                )


def _place(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def grid_of(sheet: Any) -> Iterator[GridRow]:
    rows = enumerate(sheet.fill_null("").iter_rows(), 1)
    return ((number, list(row)) for number, row in rows if any(map(str.strip, row)))


def _has_reviews(sheet: Any) -> bool:
    rows = [cells for _, cells in islice(grid_of(sheet), HEAD_ROWS)]
    return any(any(map(names_text, row)) and (is_header(row) or len(row) == 1) for row in rows[:-1])
