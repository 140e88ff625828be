"""Data frames of pandas and polars."""

from collections.abc import Iterator
from typing import Any

from aspectra.errors import AspectraError
from aspectra.formats.reviews.table import Row, Table, check_width, flatten

FRAME = "The data frame"
_SLICE_ROWS = 10_000


def is_frame(value: object) -> bool:
    """Told without narwhals, which only a frame has to load."""
    return hasattr(type(value), "columns") and hasattr(type(value), "dtypes")


def _rows(native: Any) -> Iterator[Row]:
    import narwhals as nw

    try:
        frame = nw.from_native(native)
        if (index := nw.maybe_get_index(frame)) is not None and {*index.names} - {None, *frame.columns}:
            frame = nw.from_native(native.reset_index())  # A named index holds ids or dates.
    except nw.exceptions.DuplicateError:
        raise AspectraError(f"{FRAME}: two columns have one name. Rename or drop one.") from None
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    check_width(len(frame.columns), FRAME)
    # pandas numbers the columns that have no name.
    names = [name if isinstance(name, str) else f"column {n}" for n, name in enumerate(frame.columns, 1)]
    for start in range(0, len(frame), _SLICE_ROWS):
        columns = (
            [
                None if null else cell
                for cell, null in zip(each.to_list(), each.is_null().to_list(), strict=True)
            ]
            for each in frame[start : start + _SLICE_ROWS].iter_columns()
        )
        for number, cells in enumerate(zip(*columns, strict=True), start + 1):
            yield number, flatten(dict(zip(names, cells, strict=True)))


def read_frame(frame: Any) -> Table:
    return Table(FRAME, _rows(frame), "row")
