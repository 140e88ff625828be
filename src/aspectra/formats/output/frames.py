"""Tables as data frames of the kind that the caller gave, with the keys of the caller's rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from aspectra.formats.output.tables import Columns, Header, polars_frame, unique_names
from aspectra.formats.reviews import ReviewFiles
from aspectra.formats.reviews.frames import columns_of, is_frame, read_frame
from aspectra.formats.reviews.table import cell_text


@dataclass(frozen=True)
class FrameMaker:
    """`places` has each row's position by its review's id, and the column `keys` what the caller calls it.

    `index` is that of a pandas frame. Reviews that came in no frame get polars frames, and keep their ids.
    """

    places: Mapping[str, int] = field(default_factory=dict)
    keys: Any = None
    index: Any = None

    @classmethod
    def like(cls, items: Any, reviews: object) -> Self:
        """`reviews` have been read from `items`. A key is the id, or else the index, or else the position.

        It is chosen by all the rows, so it is the same whether or not a reading leaves out repeats.
        """
        if not is_frame(items):
            return cls()
        import narwhals as nw
        import polars as pl

        index, ids = nw.maybe_get_index(nw.from_native(items)), [""] * len(items)
        keys = pl.int_range(len(items), eager=True) if index is None or not index.is_unique else index
        name = reviews.counts.id_column if isinstance(reviews, ReviewFiles) else None
        if name:
            ids = [cell_text(row.get(name)).strip() for _, row in read_frame(items)]
            if name in (columns := columns_of(items)) and all(ids) and len(set(ids)) == len(ids):
                keys = columns[name].to_native()
        # Of repeated rows, a reading keeps the first.
        return cls({ids[place] or str(place + 1): place for place in reversed(range(len(ids)))}, keys, index)

    def __call__(self, header: Header, parts: Iterable[Columns]) -> Any:
        import narwhals as nw
        import polars as pl

        types = unique_names(header)
        frames = [polars_frame(types, columns) for columns in [[[]] * len(types), *parts]]
        frame = pl.concat(frames, how="vertical_relaxed")
        name = next((name for name in ("id", "review_id") if name in types and self.keys is not None), None)
        places = [self.places.get(each) for each in frame[name].to_list()] if name else []
        if self.index is None:
            keyed = {name: self.keys.gather(pl.Series(places, dtype=pl.Int64))} if name else {}
            return frame.with_columns(**keyed)
        # By way of NumPy, since `to_pandas` needs pyarrow.
        data: dict[str, Any] = {column.name: column.to_numpy() for column in frame}
        if name:
            known = self.keys.to_list()
            keys = [None if place is None else known[place] for place in places]
            # Beside a missing one, pandas would make whole numbers floats, and round the long ones.
            data[name] = np.fromiter(keys, object) if None in places else keys
        table = nw.from_dict(data, backend="pandas").to_native()
        # pandas can't group or merge by a name that a column and the index share.
        index = self.index.rename(None) if self.index.name in types else self.index
        return table.set_axis(index[places]) if name == "id" else table
