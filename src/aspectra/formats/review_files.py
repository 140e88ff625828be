"""Files of reviews, as something that can be read again, or in another process."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from aspectra.errors import AspectraError
from aspectra.formats.files import StrPath
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.ratings import Scale
from aspectra.formats.reviews.repeats import Counts
from aspectra.formats.reviews.sources import expand, joint_name
from aspectra.formats.reviews.stream import Note, Reading
from aspectra.records import Review


class ReviewFiles:
    """`counts` are those of the latest reading."""

    def __init__(self, paths: Iterable[StrPath], options: ReadOptions, note: Note | None = None) -> None:
        self.paths = expand(paths)
        self.options = options
        self.note = note
        self.counts = Counts()
        self._scale: Scale | None = None

    def __iter__(self) -> Iterator[Review]:
        reading = Reading(self.paths, self.options, self.note, self._scale)
        reading.counts.total, self.counts = self.counts.total, reading.counts
        return reading.reviews()

    def __length_hint__(self) -> int:
        """The number of reviews once a reading has had to count them, and 0 until then."""
        return self.counts.total

    @property
    def name(self) -> str:
        return joint_name(self.paths)

    @property
    def separable(self) -> bool:
        """Whether `parts` give the same reviews as the whole, which a choice of rows rules out."""
        return not self.options.selection()

    def parts(self) -> list["ReviewFiles"]:
        """Each file by itself, for its texts and its ratings, which stay on the scale of the whole."""
        options = replace(self.options, ids=False, dates=False, keep_columns=False, by=())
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
