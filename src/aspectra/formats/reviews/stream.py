"""From tables to reviews."""

import functools
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from aspectra import limits
from aspectra.errors import AspectraError, warn
from aspectra.formats.files import StrPath
from aspectra.formats.reviews.columns import Columns, choose_columns
from aspectra.formats.reviews.date_order import Undated, add_dates
from aspectra.formats.reviews.dates import ORDERS
from aspectra.formats.reviews.ids import check_guessed_ids, fill_ids
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.ratings import RatingScale
from aspectra.formats.reviews.sources import expand, joint_name, open_table
from aspectra.formats.reviews.table import Faults, Row, Table, cell_text, is_missing, quoted
from aspectra.records import Review

_SAMPLE_ROWS = 1000
_DEFAULTS = ReadOptions()


def stream_reviews(
    paths: StrPath | Iterable[StrPath],
    options: ReadOptions = _DEFAULTS,
    note: Callable[[str], None] | None = None,
    counted: Callable[[int], None] | None = None,
) -> Iterator[Review]:
    """The reviews in files, globs and folders, in order. `note` is told which columns were chosen.

    Where all the reviews must be read before the first is given, `counted` is told their number.
    """
    if options.date_order not in (None, *ORDERS):
        raise AspectraError(f"--date-order {options.date_order}: is not known. Give dmy, mdy or ymd.")
    sources = expand(paths)
    if not sources:
        raise AspectraError("No file of reviews was given. Name at least one.")
    name = joint_name(sources)
    reviews = _read_sources(sources, name, options, note)
    return fill_ids(reviews) if options.id_column else check_guessed_ids(reviews, name, counted)


def _read_sources(
    sources: list[Path], name: str, options: ReadOptions, note: Callable[[str], None] | None
) -> Iterator[Review]:
    empty: list[str] = []
    told = None
    for path in sources:
        with open_table(path, options) as table:
            sample = list(islice(_within_limit(table.rows), _SAMPLE_ROWS))
            if not sample:
                empty.append(table.name)
                continue
            columns = choose_columns(table.name, [cells for _, cells in sample], options)
            choices = "; ".join([*table.remarks, columns.describe()])
            if note and choices != told:
                note(f"{table.name}: {choices}.")
            told = choices
            rows = _reviews(table, sample, columns, options.keep_columns)
            yield from (
                add_dates(rows, table, options.date_order) if columns.date else (row[0] for row in rows)
            )
    if len(empty) == len(sources):
        raise AspectraError(f"{name}: is empty: it holds no reviews. Check that it is the right file.")
    for each in empty:
        warn(f"{each}: holds no reviews.")


def _within_limit(rows: Iterator[Row]) -> Iterator[Row]:
    """The first rows, ending early if they are huge, so that an overlong review is refused promptly."""
    chars = 0
    for row in rows:
        yield row
        chars += sum(len(cell) for cell in row[1].values() if isinstance(cell, str))
        if chars > limits.MAX_ROW_CHARS:
            return


def _reviews(table: Table, sample: list[Row], columns: Columns, keep: bool) -> Iterator[Undated]:
    scale = RatingScale(cell_text(cells.get(columns.rating or "")) for _, cells in sample)
    unrated, textless = Faults(table.name, table.unit), Faults(table.name, table.unit)
    first, *others = columns.text
    carried = {*columns.text, columns.id} if not others else {columns.id}
    for number, cells in chain(sample, table.rows):
        text = cell_text(cells.get(first))
        if others:
            text = "\n".join(filter(None, [text, *(cell_text(cells.get(other)) for other in others)]))
        if len(text) > limits.MAX_REVIEW_CHARS:
            raise limits.review_too_long(text, table.where(number))
        if not text:
            textless.add(number)
        review = Review(cell_text(cells.get(columns.id)).strip() if columns.id else "", text)
        if columns.rating:
            rating = cell_text(cells.get(columns.rating))
            review.rating = scale.read(rating)
            if review.rating is None and not is_missing(rating):
                unrated.add(number, rating)
        if columns.entity:
            review.entity = _entity(cell_text(cells.get(columns.entity)))
        if columns.pros:
            review.pros = cell_text(cells.get(columns.pros)) or None
        if columns.cons:
            review.cons = cell_text(cells.get(columns.cons)) or None
        if keep:
            review.columns = {key: value for key, value in cells.items() if key not in carried}
        yield review, number, cell_text(cells.get(columns.date)) if columns.date else ""
    unrated.warn(
        f"no rating could be read from {quoted(unrated.example)}, so it is left out. Write a number."
    )
    textless.warn(f"nothing in {quoted(first)}. An empty review keeps its place and its id.")


@functools.lru_cache(maxsize=1024)
def _entity(cell: str) -> str | None:
    """One spelling for an entity's name, whatever its spacing and however its accents are stored."""
    return unicodedata.normalize("NFC", " ".join(cell.split())) or None
