"""Data frames of pandas and polars."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from aspectra.errors import AspectraError
from aspectra.formats.reviews.table import Row, Table, check_width, flatten

if TYPE_CHECKING:
    import narwhals as nw

FRAME = "The data frame"
_SLICE_ROWS = 10_000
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


def with_index(native: Any) -> "nw.DataFrame[Any]":
    """The frame's columns, after those levels of a pandas index that have a name or hold dates."""
    import narwhals as nw

    frame = nw.from_native(native, eager_only=True)
    if (index := nw.maybe_get_index(frame)) is None:
        return frame
    names = [
        "date" if name is None and index.get_level_values(level).inferred_type in _DATED else name
        for level, name in enumerate(index.names)
    ]
    levels = [n for n, name in enumerate(names) if name not in (None, *frame.columns, *names[:n])]
    return nw.from_native(native.rename_axis(names).reset_index(levels)) if levels else frame


def column_names(frame: "nw.DataFrame[Any]") -> list[str]:
    """pandas numbers the columns that have no name."""
    return [name if isinstance(name, str) else f"column {n}" for n, name in enumerate(frame.columns, 1)]


def cells(column: "nw.Series[Any]") -> list[Any]:
    """With None for a missing value, which pandas has several ways to write."""
    pairs = zip(column.to_list(), column.is_null().to_list(), strict=True)
    return [None if missing else cell for cell, missing in pairs]


def _rows(native: Any) -> Iterator[Row]:
    frame = with_index(framed(native))
    check_width(len(frame.columns), FRAME)
    names = column_names(frame)
    for start in range(0, len(frame), _SLICE_ROWS):
        columns = map(cells, frame[start : start + _SLICE_ROWS].iter_columns())
        for number, row in enumerate(zip(*columns, strict=True), start + 1):
            yield number, flatten(dict(zip(names, row, strict=True)))


def read_frame(frame: Any) -> Table:
    return Table(FRAME, _rows(frame), "row")
