"""Files of reviews, which can be read again and again."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from aspectra.errors import AspectraError, warn
from aspectra.formats.files import display_name
from aspectra.formats.reviews.columns import Sample
from aspectra.formats.reviews.frames import FRAME, is_frame
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.ratings import Scale
from aspectra.formats.reviews.repeats import Seen, repeats_note
from aspectra.formats.reviews.rows import Counts, Entry, Reading
from aspectra.formats.reviews.sources import expand, open_table
from aspectra.formats.reviews.table import listed, quoted
from aspectra.formats.spool import spool
from aspectra.records import Review

Note = Callable[[str], None]


class ReviewFiles:
    """The reviews in files, globs and folders, or in a data frame. `note` is told how they were read.

    `counts` are those of the latest reading. The reviews whose places are in `skipped` are left out.
    """

    def __init__(self, paths: Any, options: ReadOptions, note: Note | None = None) -> None:
        self.paths = [] if is_frame(paths) else expand(paths)
        self._sources = [paths] if is_frame(paths) else self.paths
        if not self._sources:
            raise AspectraError("No file of reviews was given. Name at least one.")
        self.name = listed(self.paths, show=display_name, most=1) or FRAME
        self.options, self.note, self.counts = options, note, Counts()
        self.skipped: frozenset[int] = frozenset()
        self._scale: Scale | None = None

    def __iter__(self) -> Iterator[Review]:
        self.counts = Counts(total=self.counts.total)
        reviews = self._with_ids(self._entries(Reading(self.options, self.counts, self._scale)))
        return (one for n, one in enumerate(reviews) if n not in self.skipped) if self.skipped else reviews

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
        options = replace(
            self.options, ids=False, dates=self.options.dates and None, keep_columns=False, by=()
        )
        options = replace(options, dedupe=None, duplicates=True) if options.dedupe else options
        parts = [ReviewFiles([path.absolute()], options) for path in self.paths]
        reading = Reading(options, Counts(), None)
        for part in parts:
            part._scale = reading.scale
            if reading.scale is None and options.ratings and part is not parts[-1]:
                # Whoever reads the part hears of its faults.
                with warnings.catch_warnings(action="ignore"), suppress(AspectraError):
                    next(part._entries(reading))
        return parts

    def _entries(self, reading: Reading) -> Iterator[Entry]:
        options, counts, seen, say = self.options, reading.counts, Seen(), self.note or (lambda _: None)
        empty, told, entry = [], None, None
        for path in self._sources:
            with open_table(path, options) as table:
                if not (sample := Sample(table)).rows:
                    empty.append(table.name)
                    continue
                columns = sample.choose(options)
                counts.id_column = columns.id
                if told != (told := "; ".join([*table.remarks, columns.describe(options.per_question)])):
                    say(f"{table.name}: {told}.")
                    if not options.text_columns:
                        sample.warn_of_unread(columns)
                for entry in reading.entries(table, sample, columns):
                    if not options.dedupe or seen.is_new(entry[0].fingerprints):
                        yield entry
                    else:
                        counts.duplicates += 1
        if len(empty) == len(self._sources):
            raise AspectraError(f"{self.name}: is empty: it holds no reviews. Is it the right file?")
        for each in empty:
            warn(f"{each}: holds no reviews.")
        chosen, unmatched = options.selection(), list(reading.selection.unmatched())
        if entry is None:
            fault = f"no review fits the choice ({chosen})" if chosen else "no question has an answer"
            cause = " ".join(unmatched) or reading.selection.dates_seen()
            raise AspectraError(f"{self.name}: {fault}. {cause}".strip())
        for message in unmatched:
            warn(f"{self.name}: {message}")
        if counts.left_out:
            say(f"{self.name}: the choice ({chosen}) leaves out {counts.left_out:,}.")
        if counts.duplicates:
            say(repeats_note(self.name, counts.duplicates))

    def _with_ids(self, entries: Iterator[Entry]) -> Iterator[Review]:
        """Number the reviews that have no id, and all of them if guessed ids repeat, even in the last row."""
        are_guessed = self.options.ids and not self.options.id_column
        seen, repeated, total = Seen(), "", 0

        def until_a_repeat() -> Iterator[Entry]:
            nonlocal repeated, total
            for review, number in entries:
                total += 1
                yield review, number
                if are_guessed and not seen.is_new([abs(hash(review.id or number))]):
                    repeated = review.id or number
                    return

        # Reviews flow up to the first guessed id. The rest wait until it is known whether ids repeat.
        checked = until_a_repeat()
        for review, number in checked:
            if are_guessed and review.id:
                checked = spool(chain([(review, number)], checked))
                self.counts.total = 0 if repeated else total
                break
            review.id = review.id or number
            yield review
        if repeated:
            self.counts.id_column = None
            warn(
                f"{self.name}: the id {quoted(repeated)} is repeated, so reviews are numbered by row "
                "instead. To keep a column's ids as they are, name it with `id_column`."
            )
        for review, number in chain(checked, entries):
            review.id = number if repeated else review.id or number
            yield review
