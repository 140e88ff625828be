"""Excel workbooks in which text stays text, and nothing is lost silently at Excel's limits."""

import datetime
import math
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from aspectra.errors import AspectraError, warn
from aspectra.formats.files import encodable
from aspectra.formats.reviews.table import cell_text

Rows = Iterable[Sequence[Any]]

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CELL_UNITS = 32_767
_EXACT_DIGITS = 10**15
# Around the x of what a workbook takes for an escape, such as _x0041_.
_ESCAPE = re.compile(r"(?<=_)(x)(?=[0-9A-Fa-f]{4}_)")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_WIDE_COLUMNS = frozenset({"text", "review_text", "quote", "words"})


class _Book:
    def __init__(self, path: Path, name: str) -> None:
        import xlsxwriter

        options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
        self.book = xlsxwriter.Workbook(path, options)
        self._name = name
        self._bold = self.book.add_format({"bold": True})
        self._date = self.book.add_format({"num_format": "yyyy-mm-dd"})
        self._titles: set[str] = set()
        self._cut: list[str] = []

    def _add_sheet(self, title: str, header: Sequence[str]) -> Any:
        base = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", encodable(title))[:26].strip() or "Sheet"
        title, number = base, 1
        while title.lower() in self._titles:
            number += 1
            title = f"{base} {number}"
        self._titles.add(title.lower())
        sheet = self.book.add_worksheet(title)
        sheet.freeze_panes(1, 0)
        for column, name in enumerate(header):
            sheet.set_column(column, column, 70 if name in _WIDE_COLUMNS else min(max(len(name) + 4, 12), 40))
            self._write_text(sheet, 0, column, name, self._bold)
        return sheet

    def _write_text(self, sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
        text = encodable(text)
        # Excel counts UTF-16 units, so an emoji is two.
        if 2 * len(text) > EXCEL_CELL_UNITS and len(units := text.encode("utf-16-le")) > 2 * EXCEL_CELL_UNITS:
            text = units[: 2 * (EXCEL_CELL_UNITS - 1)].decode("utf-16-le", errors="ignore") + "…"
            self._cut.append(f"row {row + 1} of {sheet.name}")
        if "_x" in text and len(runs := _ESCAPE.split(text)) > 1 and not _CONTROL.search(text):
            # Escaped again, it comes out as _x005F_x0041_ in pandas. Cut into runs, it is no escape at all.
            sheet.write_rich_string(row, column, *runs)
        else:
            sheet.write_string(row, column, text, style)

    def _write(self, sheet: Any, row: int, column: int, value: Any) -> None:
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif (isinstance(value, int) and abs(value) < _EXACT_DIGITS) or (
            isinstance(value, float) and math.isfinite(value)
        ):
            sheet.write_number(row, column, value)
        elif type(value) is datetime.date and value.year >= 1900:
            sheet.write_datetime(row, column, value, self._date)
        elif text := cell_text(value):
            self._write_text(sheet, row, column, text)

    def add_table(self, title: str, header: Sequence[str], rows: Rows) -> None:
        if len(header) > EXCEL_COLUMNS:
            raise AspectraError(
                f"{self._name}: {len(header):,} columns are more than the {EXCEL_COLUMNS:,} that Excel "
                "holds. Write .csv or .parquet."
            )
        sheet, row = self._add_sheet(title, header), 0
        for cells in rows:
            if row + 1 == EXCEL_ROWS:
                sheet.autofilter(0, 0, row, len(header) - 1)
                sheet, row = self._add_sheet(title, header), 0
                warn(f'{self._name}: a sheet holds {EXCEL_ROWS:,} rows; the rest are in "{sheet.name}".')
            row += 1
            for column, value in enumerate(cells):
                self._write(sheet, row, column, value)
        sheet.autofilter(0, 0, row, len(header) - 1)

    def warn_of_cuts(self) -> None:
        if self._cut:
            more = f" and {len(self._cut) - 1:,} more" if len(self._cut) > 1 else ""
            warn(
                f"{self._name}: text was cut to the {EXCEL_CELL_UNITS:,} characters that Excel holds in a "
                f"cell, in {self._cut[0]}{more}. Write .csv or .parquet to keep it all."
            )


def write_sheets(file: IO[bytes], name: str, sheets: Mapping[str, tuple[Sequence[str], Rows]]) -> None:
    from xlsxwriter.exceptions import FileCreateError

    # xlsxwriter keeps rows in files of its own, and leaves them behind if it is interrupted.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "book.xlsx")
        writer = _Book(path, name)
        for title, (header, rows) in sheets.items():
            writer.add_table(title, header, rows)
        try:
            writer.book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        with path.open("rb") as packed:
            shutil.copyfileobj(packed, file)
    writer.warn_of_cuts()
