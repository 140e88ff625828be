"""From tables to reviews: one pass over files, and files that can be read again."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from aspectra import limits
from aspectra.errors import AspectraError, warn
from aspectra.formats.files import StrPath
from aspectra.formats.reviews.columns import Columns, Sample
from aspectra.formats.reviews.dates import ORDERS, read_dates
from aspectra.formats.reviews.frames import is_frame
from aspectra.formats.reviews.ids import Counts, Entry, check_ids, fill_ids
from aspectra.formats.reviews.names import fold
from aspectra.formats.reviews.options import Cell, ReadOptions, Selection
from aspectra.formats.reviews.ratings import Scale
from aspectra.formats.reviews.repeats import Seen, repeats_note
from aspectra.formats.reviews.rows import QUESTION, RowReader
from aspectra.formats.reviews.sources import expand, joint_name, open_table
from aspectra.formats.reviews.table import Faults, Labels, Row, Table, cell_text
from aspectra.records import Review

Note = Callable[[str], None]

_SAMPLE_ROWS = 1000
_DEFAULTS = ReadOptions()


def stream_reviews(
    paths: StrPath | Iterable[StrPath], options: ReadOptions = _DEFAULTS, note: Note | None = None
) -> Iterator[Review]:
    """The reviews in files, globs and folders, in order. `note` is told which columns were chosen."""
    return iter(ReviewFiles(paths, options, note))


class Reading:
    """One pass over files or a data frame. Files share their numbering, scale of ratings and spellings."""

    def __init__(
        self, sources: list[Any], options: ReadOptions, note: Note | None = None, scale: Scale | None = None
    ) -> None:
        if options.date_order not in (None, *ORDERS):
            raise AspectraError(f"`date_order` {options.date_order}: is not known. Give dmy, mdy or ymd.")
        if options.rating_scale is not None and not 0 < options.rating_scale < float("inf"):
            raise AspectraError(
                f"`rating_scale` is {options.rating_scale:g}. Give the best rating, such as 5."
            )
        if not sources:
            raise AspectraError("No file of reviews was given. Name at least one.")
        self.counts = Counts()
        self.scale = scale
        self._sources, self._options, self._note = sources, options, note
        self._name = joint_name(sources)
        self._selection = Selection(options)
        self._entities = Labels()
        self._labels = {column: Labels() for column in options.by}
        self._told: str | None = None

    def reviews(self) -> Iterator[Review]:
        entries = self._deduped(self._entries()) if self._options.dedupe else self._entries()
        if self._options.id_column:
            return fill_ids(entries)
        return check_ids(entries, self._name, self.counts)

    def _say(self, message: str) -> None:
        if self._note:
            self._note(message)

    def _deduped(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        with closing(Seen()) as seen:
            for entry in entries:
                if seen.is_new(entry[0].fingerprints):
                    yield entry
                else:
                    self.counts.duplicates += 1
        if self.counts.duplicates:
            self._say(repeats_note(self._name, self.counts.duplicates))

    def _entries(self) -> Iterator[Entry]:
        empty: list[str] = []
        any_given = False
        for path in self._sources:
            with open_table(path, self._options) as table:
                first_rows = list(islice(_within_limit(table.rows), _SAMPLE_ROWS))
                if not first_rows:
                    empty.append(table.name)
                    continue
                entries = self._table_entries(table, first_rows)
                if first := next(entries, None):
                    any_given = True
                    yield first
                    yield from entries
        if len(empty) == len(self._sources):
            raise AspectraError(
                f"{self._name}: is empty: it holds no reviews. Check that it is the right file."
            )
        for each in empty:
            warn(f"{each}: holds no reviews.")
        chosen = self._options.selection()
        if not any_given:
            causes = self._selection.unmatched() or self._selection.dates_seen()
            fault = f"no review fits the choice ({chosen})" if chosen else "no question has an answer"
            raise AspectraError(" ".join([f"{self._name}: {fault}.", *causes]))
        for message in self._selection.unmatched():
            warn(f"{self._name}: {message}")
        if self.counts.left_out:
            self._say(f"{self._name}: the choice ({chosen}) leaves out {self.counts.left_out:,}.")

    def _table_entries(self, table: Table, first_rows: list[Row]) -> Iterator[Entry]:
        options = self._options
        sample = Sample(table.name, [cells for _, cells in first_rows], table.questions)
        columns = sample.choose(options)
        if options.has_period and not columns.date:
            raise AspectraError(
                f"{table.name}: `since` and `until` need dates, and no column looks like them. "
                "Name it with `date_column`."
            )
        choices = "; ".join([*table.remarks, columns.describe(options.per_question)])
        if choices != self._told:
            self._say(f"{table.name}: {choices}.")
            if not options.text_columns:
                sample.warn_of_unread(columns)
        self._told, self.counts.id_column = choices, columns.id
        rows = self._rows(table, chain(first_rows, table.rows), sample, columns)
        return self._dated(rows, table) if columns.date else (row[0] for row in rows)

    def _dated(self, rows: Iterator[tuple[Entry, int, str]], table: Table) -> Iterator[Entry]:
        undated = Faults(table.name, table.unit)
        has_period = self._options.has_period
        for entry, line, day in read_dates(rows, table, self._options.date_order):
            entry[0].date = day
            if not has_period or (day and self._selection.covers(day)):
                yield entry
                continue
            self.counts.left_out += 1
            if day is None:
                undated.add(line)
        undated.warn("left out, since a review without a date is in no period.")

    def _rows(
        self, table: Table, rows: Iterator[Row], sample: Sample, columns: Columns
    ) -> Iterator[tuple[Entry, int, str]]:
        """Each review that `where` allows, with its line and its date as it is written."""
        options, counts = self._options, self.counts
        self._entities.prefer(sample.values(columns.entity))
        reader = RowReader(table, sample, columns, options, self.scale, self._entities, counts.rows)
        self.scale = self.scale or (reader.ratings.scale if reader.ratings else None)
        tested = [self._cell(column, "where", sample, columns) for column in self._selection.columns]
        labelled = {column: self._cell(column, "by", sample, columns) for column in options.by}
        for column, labels in self._labels.items():
            labels.prefer(sample.values(sample.find(column)))
        for line, cells in rows:
            counts.rows += 1
            written = cell_text(cells.get(columns.date)) if columns.date else ""
            for entry in reader.entries(cells, line, counts.rows):
                review = entry[0]
                if tested and not self._selection.matches(tested, review, cells):
                    counts.left_out += 1
                    continue
                if labelled:
                    values = {
                        c: self._labels[c](cell_text(cell(review, cells))) for c, cell in labelled.items()
                    }
                    review.columns = {**(review.columns or {}), **values}
                yield entry, line, written
        reader.warn()

    def _cell(self, wanted: str, option: str, sample: Sample, columns: Columns) -> Cell:
        """A column of the file, or else what was read from one: "rating", "entity" or "question"."""
        name, role = sample.find(wanted), fold(wanted)
        if role == QUESTION and (self._options.per_question or columns.question):
            return lambda review, _: review.question
        if role == "rating" and columns.rating and name in (None, columns.rating):
            return lambda review, _: review.rating
        column = name or (role == "entity" and columns.entity) or sample.named(wanted, option)
        return lambda _, cells: cells.get(column)


def _within_limit(rows: Iterator[Row]) -> Iterator[Row]:
    """The first rows, ending early if they are huge, so that an overlong review is refused promptly."""
    chars = 0
    for row in rows:
        yield row
        chars += sum(len(cell) for cell in row[1].values() if isinstance(cell, str))
        if chars > limits.MAX_ROW_CHARS:
            return


class ReviewFiles:
    """`counts` are those of the latest reading. The reviews whose places are in `skipped` are left out."""

    def __init__(self, paths: Any, options: ReadOptions, note: Note | None = None) -> None:
        """`paths` are files, globs and folders, or else a data frame."""
        self.paths = [] if is_frame(paths) else expand(paths)
        self._sources = [paths] if is_frame(paths) else self.paths
        self.options = options
        self.note = note
        self.counts = Counts()
        self.skipped: frozenset[int] = frozenset()
        self._scale: Scale | None = None

    def __iter__(self) -> Iterator[Review]:
        reading = Reading(self._sources, self.options, self.note, self._scale)
        reading.counts.total, self.counts = self.counts.total, reading.counts
        return (review for place, review in enumerate(reading.reviews()) if place not in self.skipped)

    def __length_hint__(self) -> int:
        """The number of reviews once a reading has had to count them, and 0 until then."""
        return self.counts.total

    @property
    def name(self) -> str:
        return joint_name(self._sources)

    @property
    def separable(self) -> bool:
        """Whether `parts` give the same reviews as the whole, which a choice of rows rules out."""
        return bool(self.paths) and not self.options.selection()

    def parts(self) -> list["ReviewFiles"]:
        """Each file by itself, with its repeats, for its texts and its ratings on the scale of the whole."""
        options = replace(self.options, ids=False, dates=False, keep_columns=False, by=())
        if options.dedupe:
            options = replace(options, dedupe=None, duplicates=True)
        parts = [ReviewFiles([path.absolute()], options) for path in self.paths]
        scale = None
        for part in parts:
            part._scale = scale
            if scale is None and options.ratings and part is not parts[-1]:
                reading = Reading(part.paths, options)
                # Whoever reads the part hears of its faults.
                with warnings.catch_warnings(action="ignore"), suppress(AspectraError):
                    next(reading.reviews())
                scale = reading.scale
        return parts
