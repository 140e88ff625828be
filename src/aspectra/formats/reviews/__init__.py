"""Reading reviews from the files that people have."""

from collections.abc import Iterable, Mapping
from typing import Any

from aspectra.errors import near_matches
from aspectra.formats.reviews.frames import framed
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.sources import expand
from aspectra.formats.reviews.stream import ReviewFiles
from aspectra.formats.reviews.table import cell_text
from aspectra.records import Review

__all__ = ["ReadOptions", "ReviewFiles", "expand", "read_reviews"]

# The other fields say what a command has a use for.
_KEYWORDS = ReadOptions.__dataclass_fields__.keys() - {"ids", "ratings", "duplicates", "by"}


def read_reviews(path: Any, **options: Any) -> list[Review]:
    """The reviews in a file, a folder, a glob or a list of those, or in a pandas or polars frame or column.

    Columns are found by name and content. The keywords `text_columns`, `id_column`, `rating_column`,
    `date_column`, `entity_column`, `pros_column`, `cons_column`, `sheet`, `encoding`, `date_order`, `header`,
    `per_question`, `rating_scale`, `since`, `until`, `where` and `dedupe` do what the flags of those names
    do. `where` is also taken as a dict, such as `{"country": ["DE", "AT"]}`. `dates=True` reads dates, as
    naming their column, order or period does, and `keep_columns=True` puts the other cells in
    `Review.columns`.
    """
    if unknown := sorted(options.keys() - _KEYWORDS):
        hint = near_matches(unknown[0], _KEYWORDS)
        raise TypeError(f"read_reviews() has no keyword {unknown[0]!r}.{hint}")
    texts = _listed(options.get("text_columns"))
    options["text_columns"] = tuple(str(name) for name in texts if name not in (None, ""))
    where = options.get("where") or ()
    if isinstance(where, Mapping):
        where = [f"{name}={cell_text(each)}" for name, values in where.items() for each in _listed(values)]
    options["where"] = tuple(_listed(where))
    options |= {key: str(value) for key, value in options.items() if key.endswith("_column") and value}
    options.setdefault("dates", bool(options.get("date_column") or options.get("date_order")))
    return list(ReviewFiles(framed(path), ReadOptions(**options)))


def _listed(value: Any) -> Iterable[Any]:
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
