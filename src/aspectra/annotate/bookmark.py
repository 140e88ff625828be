"""What a restart resumes from, besides the annotations. It lies in a hidden file beside them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, ValidationError

from aspectra.annotate.disk import Watched, locked
from aspectra.annotate.store import Feeling, Rename, Ticks, renamed_ticks
from aspectra.pipeline.beside import hidden, write
from aspectra.records import Sentiment, aspect_key


class Mark(BaseModel):
    """What the page knows of a span."""

    start: int
    end: int
    aspect: str
    sentiment: Sentiment | None = None
    request: bool = False
    fine_labels: tuple[str, ...] = ()
    rationales: tuple[str, ...] = ()


class DraftMark(Mark):
    suggested: bool = False


class Tick(BaseModel):
    aspect: str
    sentiment: Feeling = None


def listed(ticks: Ticks) -> list[Tick]:
    return [Tick(aspect=name, sentiment=feeling) for name, feeling in ticks.items()]


class Draft(BaseModel):
    """A review's marks as the page holds them, and the saved revision that they started from."""

    spans: list[DraftMark]
    ticks: list[Tick] = []
    revision: str | None

    def renamed(self, rename: Rename) -> "Draft":
        spans = [s.model_copy(update={"aspect": name}) for s in self.spans if (name := rename(s.aspect))]
        ticks = renamed_ticks({tick.aspect: tick.sentiment for tick in self.ticks}, rename)
        return Draft(spans=spans, ticks=listed(ticks), revision=self.revision)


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
    export: int | None = None
    """For `refine`, a hash of the reviews, of which `answered` say something."""
    answered: int = 0
    carried: bool = False
    """Whether those two came with the work on another model."""


class Bookmark(Watched[Place]):
    def __init__(self, owner: Path) -> None:
        super().__init__(hidden(owner, "session"), _parse, Place())
        self._owner = owner

    @contextmanager
    def change(self) -> Iterator[Place]:
        with locked(self._owner):
            before = self.read()
            yield (place := before.model_copy(deep=True))
            if place != before:
                write(self.path, place.model_dump_json().encode())

    def borrow_slots(self, aspects: Iterable[str], folder: Path) -> None:
        """Start with the number keys of the labelling, here or in `folder`, with most of these aspects."""
        keys = set(map(aspect_key, aspects))
        others = sorted({*self.path.parent.glob(".*.session"), *folder.glob(".*.session")})
        shared = [{key: slot for key, slot in _parse(path).slots.items() if key in keys} for path in others]
        with self.change() as place:
            place.slots = place.slots or max(shared, key=len, default={})


def _parse(path: Path) -> Place:
    try:
        return Place.model_validate_json(path.read_bytes())
    except ValidationError:
        return Place()  # No confirmed work is in here, so damage need not stop them.
