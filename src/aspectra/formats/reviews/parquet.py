"""Parquet files, read a slice at a time."""

import io
from collections.abc import Iterator
from typing import IO

from aspectra.errors import AspectraError
from aspectra.formats.files import read_bytes
from aspectra.formats.reviews.table import Row, Table, flatten

_SLICE_BYTES = 32 << 20
_MOST_SLICE_ROWS = 50_000


def _rows(name: str, file: IO[bytes]) -> Iterator[Row]:
    import polars as pl

    # polars reads a real file through its descriptor, which would bypass gzip.
    source = file if isinstance(file, io.BufferedReader | io.BufferedRandom) else read_bytes(file, name)
    try:
        frame = pl.scan_parquet(source)
        start, size = 0, 1
        while height := (part := frame.slice(start, size).collect()).height:
            yield from enumerate(map(flatten, part.iter_rows(named=True)), start + 1)
            start += height
            # Only a slice of a row group is unpacked, and the rows so far show how many fit in one.
            fitting = int(_SLICE_BYTES * height / (part.estimated_size() + 1)) + 1
            size = min(16 * height, fitting, _MOST_SLICE_ROWS)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise AspectraError(f"{name}: the Parquet data is damaged or cut off. Export it again.") from None
    except (OverflowError, ValueError) as error:
        raise AspectraError(
            f"{name}: a cell can't be read ({error}). Correct it, or export the file without its column."
        ) from None


def read_parquet(name: str, file: IO[bytes]) -> Table:
    return Table(name, _rows(name, file), "row")
