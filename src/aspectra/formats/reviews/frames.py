"""Data frames of pandas and polars, and Parquet files. Both are read a slice at a time."""

import io
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

from aspectra.errors import AspectraError
from aspectra.formats.files import read_bytes
from aspectra.formats.reviews.table import Row, check_width, flatten

if TYPE_CHECKING:
    import narwhals as nw

FRAME = "The data frame"
_SLICE_ROWS, _SLICE_BYTES = 50_000, 32 << 20
_DATED = ("date", "datetime", "datetime64", "period")


def is_frame(value: object) -> bool:
    """Told without narwhals, which only a Python caller has to load."""
    return hasattr(type(value), "columns") and hasattr(type(value), "dtypes")


def framed(items: Any) -> Any:
    """A lazy frame in memory, and a column of texts as a frame of one. Anything else stays as it is."""
    import narwhals as nw

    try:
        data = nw.from_native(items, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError:
        raise AspectraError(f"{FRAME}: two columns have one name. Rename or drop one.") from None
    if isinstance(data, nw.Series) and data.dtype != nw.Object:
        return data.alias(data.name or "text").to_frame().to_native()
    return data.collect().to_native() if isinstance(data, nw.LazyFrame) else items


def columns_of(native: Any) -> dict[str, "nw.Series[Any]"]:
    """The frame's columns, after those levels of a pandas index that have a name or hold dates."""
    import narwhals as nw

    frame = nw.from_native(native, eager_only=True)
    if (index := nw.maybe_get_index(frame)) is not None:
        names = [
            "date" if name is None and index.get_level_values(level).inferred_type in _DATED else name
            for level, name in enumerate(index.names)
        ]
        levels = [n for n, name in enumerate(names) if name not in (None, *frame.columns, *names[:n])]
        frame = nw.from_native(native.rename_axis(names).reset_index(levels)) if levels else frame
    check_width(len(frame.columns), FRAME)
    return {_name(each.name) or f"column {n}": each for n, each in enumerate(frame.iter_columns(), 1)}


def _name(label: object) -> str:
    """pandas numbers the columns that have no name, and gives a tuple for several rows of headings."""
    return ".".join(
        part for part in (label if isinstance(label, tuple) else [label]) if isinstance(part, str) and part
    )


def _cells(column: "nw.Series[Any]") -> Iterator[Any]:
    """With None for a missing value, which pandas has several ways to write."""
    for start in range(0, len(column), _SLICE_ROWS):
        part = column[start : start + _SLICE_ROWS]
        for cell, missing in zip(part.to_list(), part.is_null().to_list(), strict=True):
            yield None if missing else cell


def read_frame(native: Any) -> Iterator[Row]:
    columns = columns_of(framed(native))
    for number, row in enumerate(zip(*map(_cells, columns.values()), strict=True), 1):
        yield number, flatten(dict(zip(columns, row, strict=True)))


def read_parquet(name: str, file: IO[bytes]) -> Iterator[Row]:
    import polars as pl

    # polars reads a real file through its descriptor, which would bypass gzip.
    source = file if isinstance(file, io.BufferedReader | io.BufferedRandom) else read_bytes(file, name)
    try:
        frame, start, size = pl.scan_parquet(source), 0, 1
        while height := (part := frame.slice(start, size).collect()).height:
            yield from enumerate(map(flatten, part.iter_rows(named=True)), start + 1)
            start += height
            # Only a slice of a row group is unpacked, and the rows so far show how many fit in one.
            size = min(16 * height, int(_SLICE_BYTES * height / (part.estimated_size() + 1)) + 1, _SLICE_ROWS)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise AspectraError(f"{name}: the Parquet data is damaged or cut off. Export it again.") from None
    except (OverflowError, ValueError) as error:
        raise AspectraError(
            f"{name}: a cell can't be read ({error}). Correct it, or export the file without its column."
        ) from None
