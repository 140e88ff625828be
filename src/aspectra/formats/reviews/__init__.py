"""Reading reviews from the files that people have."""

from collections.abc import Iterable
from typing import Any

from aspectra.errors import near_matches
from aspectra.formats.files import StrPath
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.sources import expand
from aspectra.formats.reviews.stream import stream_reviews
from aspectra.records import Review

__all__ = ["ReadOptions", "expand", "read_reviews", "stream_reviews"]

# The other fields are for commands that have no use for a column.
_KEYWORDS = ReadOptions.__dataclass_fields__.keys() - {"ids", "ratings"}


def read_reviews(path: StrPath | Iterable[StrPath], **options: Any) -> list[Review]:
    """The reviews in a file, a folder, a glob or a list of those.

    Columns are found by name and content. The keywords `text_columns`, `id_column`, `rating_column`,
    `date_column`, `entity_column`, `pros_column`, `cons_column`, `sheet`, `encoding` and `date_order` do
    what the flags of those names do. `dates=True` reads dates, as naming their column or order does, and
    `keep_columns=True` puts the other cells in `Review.columns`.
    """
    if unknown := sorted(options.keys() - _KEYWORDS):
        hint = near_matches(unknown[0], _KEYWORDS)
        raise TypeError(f"read_reviews() has no keyword {unknown[0]!r}.{hint}")
    if isinstance(options.get("text_columns"), str | int):
        options["text_columns"] = (options["text_columns"],)
    options["text_columns"] = tuple(map(str, options.get("text_columns") or ()))
    options |= {key: str(value) for key, value in options.items() if key.endswith("_column") and value}
    options.setdefault("dates", bool(options.get("date_column") or options.get("date_order")))
    return list(stream_reviews(path, ReadOptions(**options)))
