"""Tables and records, in the format that a file's name asks for. Memory holds one batch of rows."""

import datetime
import gzip
import io
import json
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import orjson

from aspectra.errors import AspectraError
from aspectra.formats.files import StrPath, atomic_write, encodable, extension
from aspectra.formats.output.workbook import Rows, numbered, write_sheets
from aspectra.formats.reviews.table import cell_text
from aspectra.formats.spool import batches

if TYPE_CHECKING:
    import polars as pl

Columns = Sequence[Any]
"""Some rows, as a sequence of plain values or a NumPy array for each column. NaN is a missing value."""
Header = list[tuple[str, type | None]]
"""Each column's name, and the type that Parquet gives it if it holds no value."""
Types = dict[str, type | None]

_BATCH_ROWS = 10_000
_NATIVE = (set[type](), {str}, {bool}, {int}, {float}, {int, float}, {datetime.date}, {datetime.datetime})
_FORMULA, _SIGNED_NUMBER = r"^([\s\x1c-\x1f]*[=+\-@]|[\t\r])", r"^[-+]\d+([.,]\d+)?(e[-+]\d+)?$"
# Legal inside a JSON string, but a terminal obeys U+007F to U+009F, and some readers end a line at the rest.
_UNSAFE = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]")


def output_format(path: StrPath | None) -> str:
    """The format's usual extension. Standard output and a name without an extension get JSON Lines."""
    suffix = "" if path is None else extension(path).replace(".ndjson", ".jsonl")
    if suffix not in ("", ".jsonl", ".csv", ".tsv", ".xlsx", ".parquet"):
        raise AspectraError(
            f"{path}: {suffix} is not a format that can be written. "
            "End the name with .jsonl, .csv, .tsv, .xlsx or .parquet."
        )
    return suffix or ".jsonl"


@contextmanager
def open_output(path: StrPath | None) -> Iterator[IO[bytes]]:
    """Standard output for `None` or `-`; otherwise a file that is replaced atomically, gzipped for `.gz`."""
    with ExitStack() as stack:
        if path is None or str(path) == "-":
            sys.stdout.flush()
            file: Any = sys.stdout.buffer
            # Under PYTHONUNBUFFERED that is the raw file, which may take only part of what it is given.
            if isinstance(file, io.RawIOBase):
                file = stack.enter_context(open(file.fileno(), "wb", closefd=False))
        else:
            file = stack.enter_context(atomic_write(path))
            if Path(path).suffix.lower() == ".gz":
                # No name or time in the header, so that the same results give the same bytes.
                file = stack.enter_context(gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0))
        yield file
        file.flush()


def json_line(value: Any, *, indented: bool = False) -> bytes:
    """JSON that is safe to print, with a line feed after it."""
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    try:
        line = orjson.dumps(value, default=cell_text, option=options | orjson.OPT_INDENT_2 * indented)
    except orjson.JSONEncodeError:
        # orjson refuses half an emoji and very long integers, both of which the input may hold.
        layout: dict[str, Any] = {"indent": 2} if indented else {"separators": (",", ":")}
        line = json.dumps(value, default=_plain, **layout).encode() + b"\n"
    # Looking for single bytes is much quicker than the pattern.
    if 0x7F in line or 0xC2 in line or 0xA8 in line or 0xA9 in line:
        return _UNSAFE.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), line)
    return line


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else cell_text(value)


def write_workbook(path: StrPath, sheets: Mapping[str, tuple[Sequence[str], Rows]]) -> None:
    """Write an .xlsx file with a sheet for each title's header and rows."""
    with open_output(path) as file:
        write_sheets(file, str(path), sheets)


def write_table(path: StrPath | None, header: Sequence[str], rows: Rows) -> None:
    columns = (list(zip(*batch, strict=True)) for batch in batches(rows, _BATCH_ROWS))
    write_columns(path, [(name, None) for name in header], columns)


def write_columns(path: StrPath | None, header: Header, parts: Iterable[Columns]) -> None:
    kind, types = output_format(path), unique_names(header)
    rows = chain.from_iterable(zip(*map(_listed, columns), strict=True) for columns in parts)
    with open_output(path) as file:
        if kind == ".jsonl":
            file.writelines(json_line(dict(zip(types, row, strict=True))) for row in rows)
        elif kind == ".xlsx":
            write_sheets(file, str(path), {"Results": (list(types), rows)})
        elif kind == ".parquet":
            _write_parquet(file, types, parts)
        else:
            _write_delimited(file, types, parts, "\t" if kind == ".tsv" else ",")


def unique_names(header: Header) -> Types:
    """A repeated name gets a number after it."""
    types: Types = {}
    for name, declared in header:
        types[next(each for each in numbered(encodable(name), "_") if each not in types)] = declared
    return types


def _listed(column: Any) -> Sequence[Any]:
    if not hasattr(column, "dtype"):
        return column
    return [None if n != n else n for n in column.tolist()] if column.dtype.kind == "f" else column.tolist()


def _series(name: str, values: Any, declared: Any = None) -> "pl.Series":
    import polars as pl

    if hasattr(values, "dtype"):
        return pl.Series(name, values, dtype=declared, nan_to_null=True)
    types = {str} if declared is str else set(map(type, values)) - {type(None)}
    if types in _NATIVE:
        dtype = pl.Float64 if float in types else pl.Int64 if int in types else declared
        # Half an emoji and an integer beyond 64 bits have no native form.
        with suppress(UnicodeError, OverflowError, TypeError):
            return pl.Series(name, values, dtype=dtype)
    return pl.Series(name, [None if v is None else encodable(cell_text(v)) for v in values], dtype=pl.String)


def _write_delimited(file: IO[bytes], types: Types, parts: Iterable[Columns], separator: str) -> None:
    import polars as pl

    def written(value: Any) -> str:
        return str(value) if isinstance(value, float) and value == value else cell_text(value)

    def series(name: str, values: Any, declared: type | None) -> pl.Series:
        if hasattr(values, "dtype"):
            return _series(name, values, declared)
        return _series(name, values if declared is str else list(map(written, values)), str)

    text, flag = pl.col(pl.String), pl.col(pl.Boolean)
    # A spreadsheet would run such a cell, quoted or not. An apostrophe makes it text.
    formula = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    cells = [
        pl.when(formula).then(text.str.replace("^", "'")).when(text != "").then(text),
        flag.cast(pl.String).str.to_titlecase(),
    ]
    # Without a byte-order mark, Excel reads UTF-8 as the local code page.
    file.write("\ufeff".encode())
    for columns in chain([[[name] for name in types]], parts):
        frame = pl.DataFrame(list(map(series, map(str, range(len(types))), columns, types.values())))
        # By way of memory, so that a full disk or a closed pipe is Python's own error.
        frame, buffer = frame.with_columns(cells), io.BytesIO()
        frame.write_csv(buffer, include_header=False, separator=separator, line_terminator="\r\n")
        file.write(buffer.getbuffer())


def polars_frame(types: Types, columns: Columns) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(list(map(_series, types, columns, types.values())))


def _write_parquet(file: IO[bytes], types: Types, parts: Iterable[Columns]) -> None:
    import polars as pl

    with tempfile.TemporaryDirectory() as folder:
        held = [polars_frame(types, [[]] * len(types)).lazy()]
        try:
            for number, columns in enumerate(parts):
                part = Path(folder, f"{number}.parquet")
                polars_frame(types, columns).write_parquet(part, compression="lz4", statistics=False)
                held.append(pl.scan_parquet(part, glob=False))
            # A column may be whole numbers in one batch and text in the next.
            whole = pl.concat(held, how="vertical_relaxed", parallel=False)
            whole.sink_parquet(file, row_group_size=2 * _BATCH_ROWS)
        except pl.exceptions.PolarsError as error:
            # polars reports a full disk as an error of its own.
            raise OSError(str(error).splitlines()[0]) from None
