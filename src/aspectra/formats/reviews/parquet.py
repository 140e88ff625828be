"""Parquet files, read a slice at a time."""

import io
import zoneinfo
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

from aspectra.errors import AspectraError
from aspectra.formats.files import read_bytes
from aspectra.formats.reviews.table import Row, Table, flatten

if TYPE_CHECKING:
    import polars as pl

_SLICE_BYTES = 32 << 20
_MOST_SLICE_ROWS = 50_000


def _without_unknown_zones(cell: "pl.Expr", dtype: Any) -> "pl.Expr":
    """Times as text where Python has no data on their zone, as on Windows. polars carries its own."""
    import polars as pl

    if isinstance(dtype, pl.Struct) and dtype.fields:
        fields = [_without_unknown_zones(cell.struct[f.name], f.dtype).alias(f.name) for f in dtype.fields]
        return pl.when(cell.is_not_null()).then(pl.struct(fields))
    if isinstance(dtype, pl.List):
        return cell.list.eval(_without_unknown_zones(pl.element(), dtype.inner))
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        try:
            zoneinfo.ZoneInfo(dtype.time_zone)
        except zoneinfo.ZoneInfoNotFoundError:
            return cell.dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z")
    return cell


def _rows(name: str, file: IO[bytes]) -> Iterator[Row]:
    import polars as pl

    # polars reads a real file through its descriptor, which would bypass gzip.
    source = file if isinstance(file, io.BufferedReader | io.BufferedRandom) else read_bytes(file, name)
    try:
        frame = pl.scan_parquet(source)
        frame = frame.with_columns(
            _without_unknown_zones(pl.nth(place), dtype).alias(column)
            for place, (column, dtype) in enumerate(frame.collect_schema().items())
            if "Datetime" in str(dtype)
        )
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
