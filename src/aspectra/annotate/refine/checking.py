"""The blind sample. Its file holds the first rows of one random order, and each says what was asked of it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from aspectra.annotate.disk import ConflictError
from aspectra.annotate.sample import Row
from aspectra.annotate.store import Store, ticks_of, with_ticks
from aspectra.errors import warn
from aspectra.pipeline.evidence import if_enough
from aspectra.pipeline.origin import row_key
from aspectra.records import Annotation, Review, aspect_key
from aspectra.wording import counted


def answer_of(review: Review, asked: Sequence[str], ticked: Iterable[str]) -> Annotation:
    record = Annotation(review.id, review.text, [], [(0, len(review.text))], asked=list(asked))
    return with_ticks(record, dict.fromkeys(ticked, "negative"))


def unasked(record: Annotation, problems: Sequence[str]) -> list[str]:
    known = set(map(aspect_key, problems if record.asked is None else record.asked))
    return [name for name in problems if aspect_key(name) not in known]


@dataclass
class Checking:
    """`rows` are all that say something, in random order."""

    rows: Sequence[Row]
    store: Store

    def usable(self) -> list[Annotation]:
        return if_enough(self.store.annotations(), len(self.rows))

    def set_aside(self, path: Path) -> None:
        """Move the checks of another export there. With them, the sample would not be random."""
        room, kept, moved = Counter(row.key for row in self._reached()), list[bool](), list[Annotation]()
        for entry in self.store.read():
            room[entry.key] -= 1
            kept.append(room[entry.key] >= 0)
            moved += [] if kept[-1] else [entry.annotation]
        if moved:
            Store(path).add(moved)
            self.store.rewrite(lambda each: each if kept.pop(0) else None)
            warn(f"{counted(len(moved), 'check')} of another sample moved to {path}.")

    def needs(self, problems: Sequence[str]) -> Counter[str]:
        """For each problem, the checked reviews that have yet to be asked about it."""
        checks = self.store.saved().values()
        return Counter(name for entry in checks for name in unasked(entry.annotation, problems))

    def upcoming(self, problems: Sequence[str]) -> tuple[Row, list[str]] | None:
        """The next review and what to ask of it. Gaps in the earlier ones come first."""
        saved = self.store.saved()
        for row in self.rows:
            if asked := unasked(saved[row.key].annotation, problems) if row.key in saved else list(problems):
                return row, asked
        return None

    def save(self, problems: Sequence[str], key: str, asked: list[str], ticked: Sequence[str]) -> None:
        upcoming = self.upcoming(problems)
        if not upcoming or (upcoming[0].key, upcoming[1]) != (key, asked) or {*ticked} - {*asked}:
            raise ConflictError("The sample or the list has changed since this review was shown.")
        new = answer_of(upcoming[0].review, asked, ticked)

        def joined(old: Annotation) -> Annotation:
            if old.asked is None or row_key(old.text) != key:
                return old
            return with_ticks(replace(old, asked=[*old.asked, *asked]), ticks_of(old) | ticks_of(new))

        if key in self.store.saved():
            self.store.rewrite(joined)
        else:
            self.store.add([new])
        self.store.cover(self._reached())  # A text that is drawn again is saved again, unread.

    def _reached(self) -> list[Row]:
        saved = self.store.saved()
        return list(takewhile(lambda row: row.key in saved, self.rows))
