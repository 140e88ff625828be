"""Files of reviews, which can be read again and again."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from aspectra import limits
from aspectra.errors import AspectraError, warn
from aspectra.formats.files import StrPath
from aspectra.formats.reviews.columns import Sample
from aspectra.formats.reviews.frames import is_frame
from aspectra.formats.reviews.ids import Counts, Entry, with_ids
from aspectra.formats.reviews.options import ReadOptions, Selection
from aspectra.formats.reviews.ratings import Scale
from aspectra.formats.reviews.repeats import Seen, repeats_note
from aspectra.formats.reviews.rows import Reading, RowReader
from aspectra.formats.reviews.sources import expand, joint_name, open_table
from aspectra.formats.reviews.table import Cells, Table
from aspectra.records import Review

Note = Callable[[str], None]

_SAMPLE_ROWS = 1000
_DEFAULTS = ReadOptions()


def stream_reviews(
    paths: StrPath | Iterable[StrPath], options: ReadOptions = _DEFAULTS, note: Note | None = None
) -> Iterator[Review]:
    """The reviews in files, globs and folders, in order. `note` is told which columns were chosen."""
    return iter(ReviewFiles(paths, options, note))


class ReviewFiles:
    """`counts` are those of the latest reading. The reviews whose places are in `skipped` are left out."""

    def __init__(self, paths: Any, options: ReadOptions, note: Note | None = None) -> None:
        """`paths` are files, globs and folders, or else a data frame."""
        self.paths = [] if is_frame(paths) else expand(paths)
        self._sources = [paths] if is_frame(paths) else self.paths
        if not self._sources:
            raise AspectraError("No file of reviews was given. Name at least one.")
        self.name, self.options, self.note = joint_name(self._sources), options, note
        self.counts = Counts()
        self.skipped: frozenset[int] = frozenset()
        self._scale: Scale | None = None

    def __iter__(self) -> Iterator[Review]:
        self.counts = Counts(total=self.counts.total)
        entries = self._entries(Reading(self.options, Selection(self.options), self.counts, self._scale))
        entries = self._deduped(entries) if self.options.dedupe else entries
        reviews = with_ids(entries, self.name, self.counts, self.options.ids and not self.options.id_column)
        return (
            (review for n, review in enumerate(reviews) if n not in self.skipped) if self.skipped else reviews
        )

    def __length_hint__(self) -> int:
        """The number of reviews once a reading has had to count them, and 0 until then."""
        return self.counts.total

    @property
    def separable(self) -> bool:
        """Whether `parts` give the same reviews as the whole, which a pipe or a choice of rows rules out."""
        lasting = all(path.is_file() or path.is_dir() for path in self.paths)
        return bool(self.paths) and lasting and not self.options.selection()

    def parts(self) -> list["ReviewFiles"]:
        """Each file by itself, with its repeats, for its texts and its ratings on the scale of the whole."""
        options = replace(self.options, ids=False, dates=False, keep_columns=False, by=())
        if options.dedupe:
            options = replace(options, dedupe=None, duplicates=True)
        parts = [ReviewFiles([path.absolute()], options) for path in self.paths]
        reading = Reading(options, Selection(options), Counts(), None)
        for part in parts:
            part._scale = reading.scale
            if reading.scale is None and options.ratings and part is not parts[-1]:
                # Whoever reads the part hears of its faults.
                with warnings.catch_warnings(action="ignore"), suppress(AspectraError):
                    next(part._entries(reading))
        return parts

    def _say(self, message: str) -> None:
        if self.note:
            self.note(message)

    def _deduped(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        with closing(Seen()) as seen:
            for entry, is_new in seen.sift(entries, lambda entry: entry[0].fingerprints):
                self.counts.duplicates += not is_new
                if is_new:
                    yield entry
        if self.counts.duplicates:
            self._say(repeats_note(self.name, self.counts.duplicates))

    def _entries(self, reading: Reading) -> Iterator[Entry]:
        options, selection = self.options, reading.selection
        empty, told, last = [], None, None
        for path in self._sources:
            with open_table(path, options) as table:
                if not (first_rows := _first_rows(table)):
                    empty.append(table.name)
                    continue
                sample = Sample(table.name, first_rows, table.questions)
                columns = sample.choose(options)
                reading.counts.id_column = columns.id
                if told != (told := "; ".join([*table.remarks, columns.describe(options.per_question)])):
                    self._say(f"{table.name}: {told}.")
                    if not options.text_columns:
                        sample.warn_of_unread(columns)
                for last in RowReader(table, sample, columns, reading).entries():
                    yield last
        if len(empty) == len(self._sources):
            raise AspectraError(
                f"{self.name}: is empty: it holds no reviews. Check that it is the right file."
            )
        for each in empty:
            warn(f"{each}: holds no reviews.")
        chosen = options.selection()
        if last is None:
            fault = f"no review fits the choice ({chosen})" if chosen else "no question has an answer"
            causes = selection.unmatched() or selection.dates_seen()
            raise AspectraError(" ".join([f"{self.name}: {fault}.", *causes]))
        for message in selection.unmatched():
            warn(f"{self.name}: {message}")
        if reading.counts.left_out:
            self._say(f"{self.name}: the choice ({chosen}) leaves out {reading.counts.left_out:,}.")


def _first_rows(table: Table) -> list[Cells]:
    """They stay in the table. Huge rows end them early, so that an overlong review is refused promptly."""
    rows, chars = [], 0
    for row in islice(table.rows, _SAMPLE_ROWS):
        rows.append(row)
        chars += sum(len(cell) for cell in row[1].values() if isinstance(cell, str))
        if chars > limits.MAX_ROW_CHARS:
            break
    table.rows = chain(rows, table.rows)
    return [cells for _, cells in rows]
