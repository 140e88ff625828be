"""What a restart resumes from, besides the annotations. It lies in a hidden file beside them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from aspectra.annotate.store import Watched, beside, locked
from aspectra.formats.files import atomic_write
from aspectra.records import Sentiment, Span, aspect_key


class DraftSpan(BaseModel):
    start: int
    end: int
    aspect: str
    sentiment: Sentiment | None = None
    request: bool = False
    fine_labels: tuple[str, ...] = ()
    rationales: tuple[str, ...] = ()
    suggested: bool = False

    def span(self) -> Span:
        return Span(**self.model_dump(exclude={"suggested"}))


class Tick(BaseModel):
    aspect: str
    sentiment: Sentiment | Literal["mixed"] | None = None


class Draft(BaseModel):
    """A review's marks as the page holds them, and the saved revision that they started from."""

    spans: list[DraftSpan]
    ticks: list[Tick] = []
    revision: str | None


class Place(BaseModel):
    skipped: set[str] = set()
    drafts: dict[str, Draft] = {}
    """Marks that are not confirmed yet, by review key."""
    slots: dict[str, int] = {}
    """Each aspect's place among the number keys and the colours, by its `aspect_key`."""
    renamed: dict[str, str | None] = {}
    """What became of an aspect that models may still suggest under its old name. None is "removed"."""
    extended: dict[int, int] = {}
    """The size that a sample has grown to, by the size that was asked for."""
    estimates: dict[int, tuple[float, float]] = {}
    """The micro and macro F1 at each count of annotated reviews."""
    port: int = 0


class Bookmark:
    def __init__(self, annotations: Path) -> None:
        self._annotations = annotations
        self._path = beside(annotations, "session")
        self._file = Watched(self._path, _parse, Place())

    def read(self) -> Place:
        return self._file.read()

    @contextmanager
    def change(self) -> Iterator[Place]:
        with locked(self._annotations):
            place = self.read().model_copy(deep=True)
            yield place
            with atomic_write(self._path) as file:
                file.write(place.model_dump_json().encode())

    def borrow_slots(self, aspects: Iterable[str], folder: Path) -> None:
        """Start with the number keys of the labelling, here or in `folder`, with most of these aspects."""
        keys = set(map(aspect_key, aspects))
        others = sorted({*self._path.parent.glob(".*.session"), *folder.glob(".*.session")})
        shared = [{key: slot for key, slot in _parse(path).slots.items() if key in keys} for path in others]
        if any(shared) and not self.read().slots:
            with self.change() as place:
                place.slots = max(shared, key=len)


def _parse(path: Path) -> Place:
    try:
        return Place.model_validate_json(path.read_bytes())
    except ValidationError:
        return Place()  # No confirmed work is in here, so damage need not stop them.
