"""Files of reviews, as something that can be read again, or in another process."""

from collections.abc import Callable, Iterable, Iterator

from aspectra.formats.files import StrPath
from aspectra.formats.reviews import ReadOptions, expand, stream_reviews
from aspectra.formats.reviews.sources import joint_name
from aspectra.records import Review


class ReviewFiles:
    def __init__(
        self, paths: Iterable[StrPath], options: ReadOptions, note: Callable[[str], None] | None = None
    ) -> None:
        self.paths = expand(paths)
        self.options = options
        self.note = note
        self._count = 0

    def __iter__(self) -> Iterator[Review]:
        return stream_reviews(self.paths, self.options, self.note, self._counted)

    def __length_hint__(self) -> int:
        """The number of reviews once a reading has had to count them, and 0 until then."""
        return self._count

    def _counted(self, count: int) -> None:
        self._count = count

    @property
    def name(self) -> str:
        return joint_name(self.paths)
