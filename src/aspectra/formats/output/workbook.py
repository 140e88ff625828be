"""Excel workbooks in which text stays text, and nothing is lost silently at Excel's limits."""

import datetime
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, count
from pathlib import Path
from typing import IO, Any

from aspectra.errors import AspectraError, warn
from aspectra.formats.files import encodable
from aspectra.formats.reviews.table import cell_text, listed

Rows = Iterable[Sequence[Any]]

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CELL_UNITS = 32_767
_EXACT_DIGITS = 10**15
# Around the x of what a workbook takes for an escape, such as _x0041_.
_ESCAPE = re.compile(r"(?<=_)(x)(?=[0-9A-Fa-f]{4}_)")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_WIDE_COLUMNS = frozenset({"text", "review_text", "quote", "words"})


def numbered(name: str, separator: str) -> Iterator[str]:
    """The name, and those to try if it is taken."""
    return chain([name], (f"{name}{separator}{number}" for number in count(2)))


def write_sheets(file: IO[bytes], name: str, sheets: Mapping[str, tuple[Sequence[str], Rows]]) -> None:
    import xlsxwriter

    # xlsxwriter keeps rows in files of its own, and leaves them behind, open, if it is interrupted.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, ExitStack() as stack:
        path, cut = Path(folder, "book.xlsx"), list[str]()
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        stack.callback(lambda: [sheet.row_data_fh.close() for sheet in book.worksheets()])
        dated = book.add_format({"num_format": "yyyy-mm-dd"})
        for title, (header, rows) in sheets.items():
            if len(header) > EXCEL_COLUMNS:
                raise AspectraError(f"{name}: Excel holds {EXCEL_COLUMNS:,} columns. Write .csv or .parquet.")
            sheet, row = _add_sheet(book, title, header, cut), 0
            for cells in rows:
                if (row := row + 1) == EXCEL_ROWS:
                    sheet.autofilter(0, 0, row - 1, len(header) - 1)
                    sheet, row = _add_sheet(book, title, header, cut), 1
                    warn(f'{name}: a sheet holds {EXCEL_ROWS:,} rows; the rest are in "{sheet.name}".')
                for column, value in enumerate(cells):
                    if isinstance(value, bool):
                        sheet.write_boolean(row, column, value)
                    elif isinstance(value, int | float) and abs(value) < _EXACT_DIGITS:
                        sheet.write_number(row, column, value)
                    elif type(value) is datetime.date and value.year >= 1900:
                        sheet.write_datetime(row, column, value, dated)
                    elif text := cell_text(value):
                        _write_text(sheet, row, column, text, cut)
            sheet.autofilter(0, 0, row, len(header) - 1)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        with path.open("rb") as packed:
            shutil.copyfileobj(packed, file)
    if cut:
        warn(
            f"{name}: text was cut to the {EXCEL_CELL_UNITS:,} characters that Excel holds in a cell, in "
            f"{listed(cut, show=str, most=1)}. Write .csv or .parquet to keep it all."
        )


def _add_sheet(book: Any, title: str, header: Sequence[str], cut: list[str]) -> Any:
    title = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", encodable(title))[:26].strip() or "Sheet"
    taken, bold = {sheet.name.lower() for sheet in book.worksheets()}, book.add_format({"bold": True})
    sheet = book.add_worksheet(next(each for each in numbered(title, " ") if each.lower() not in taken))
    sheet.freeze_panes(1, 0)
    for column, name in enumerate(header):
        sheet.set_column(column, column, 70 if name in _WIDE_COLUMNS else min(max(len(name) + 4, 12), 40))
        _write_text(sheet, 0, column, name, cut, bold)
    return sheet


def _write_text(sheet: Any, row: int, column: int, text: str, cut: list[str], style: Any = None) -> None:
    """`cut` collects the places of texts that were too long."""
    text = encodable(text)
    # Excel counts UTF-16 units, so an emoji is two.
    if 2 * len(text) > EXCEL_CELL_UNITS and len(units := text.encode("utf-16-le")) > 2 * EXCEL_CELL_UNITS:
        text = units[: 2 * (EXCEL_CELL_UNITS - 1)].decode("utf-16-le", errors="ignore") + "…"
        cut.append(f"row {row + 1} of {sheet.name}")
    if "_x" in text and len(runs := _ESCAPE.split(text)) > 1 and not _CONTROL.search(text):
        # Escaped again, it comes out as _x005F_x0041_ in pandas. Cut into runs, it is no escape at all.
        sheet.write_rich_string(row, column, *runs)
    else:
        sheet.write_string(row, column, text, style)
