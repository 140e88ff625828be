"""The blind sample. Its file holds the first rows of one random order, and each says what was asked of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from aspectra.annotate.sample import Row, text_key
from aspectra.annotate.store import ConflictError, Store, ticks_of, with_ticks
from aspectra.records import Annotation, Review, Sentiment, aspect_key


def answer_of(review: Review, asked: Sequence[str], ticked: Sequence[str]) -> Annotation:
    labels: dict[str, Sentiment] = dict.fromkeys(ticked, "negative")
    return Annotation(
        review.id, review.text, [], [(0, len(review.text))], review_labels=labels or None, asked=list(asked)
    )


def with_answer(store: Store, answer: Annotation) -> None:
    """Add an answer to its review's record, or else add the record."""
    key, asked = text_key(answer.text), answer.asked or ()
    if not store.find(key):
        return store.rewrite(lambda same: same, [answer])

    def joined(old: Annotation) -> Annotation:
        if old.asked is None or text_key(old.text) != key:
            return old
        ticks = {name: tick for name, tick in ticks_of(old).items() if name not in asked} | ticks_of(answer)
        return with_ticks(replace(old, asked=list(dict.fromkeys([*old.asked, *asked]))), ticks)

    return store.rewrite(joined)


def unasked(record: Annotation, problems: Sequence[str]) -> list[str]:
    known = set(map(aspect_key, problems if record.asked is None else record.asked))
    return [name for name in problems if aspect_key(name) not in known]


class Checking:
    """`rows` are all that say something, in random order."""

    def __init__(self, rows: Sequence[Row], store: Store) -> None:
        self.rows, self.store = rows, store

    def set_aside(self, others: Store) -> int:
        """Move to `others` the checks of another export. With them, the sample would not be random."""
        room = Counter(row.key for row in self._reached())
        kept, moved = list[Annotation](), list[Annotation]()
        for entry in self.store.entries():
            room[entry.key] -= 1
            (kept if room[entry.key] >= 0 else moved).append(entry.annotation)
        if moved:
            others.rewrite(lambda same: same, moved)
            self.store.rewrite(lambda _: None, kept)
        return len(moved)

    def needs(self, problems: Sequence[str]) -> Counter[str]:
        """For each problem, the checked reviews that have yet to be asked about it."""
        records = {entry.key: entry.annotation for entry in self.store.entries()}
        return Counter(name for record in records.values() for name in unasked(record, problems))

    def upcoming(self, problems: Sequence[str]) -> tuple[Row, list[str]] | None:
        """The next review and what to ask of it. Gaps in the earlier ones come first."""
        records = {entry.key: entry.annotation for entry in self.store.entries()}
        asking = (
            (row, unasked(records[row.key], problems) if row.key in records else problems)
            for row in self.rows
        )
        return next(((row, list(asked)) for row, asked in asking if asked), None)

    def save(self, problems: Sequence[str], key: str, asked: Sequence[str], ticked: Sequence[str]) -> None:
        upcoming = self.upcoming(problems)
        if not upcoming or (upcoming[0].key, upcoming[1]) != (key, list(asked)) or {*ticked} - {*asked}:
            raise ConflictError("The sample or the list has changed since this review was shown.")
        with_answer(self.store, answer_of(upcoming[0].review, asked, ticked))
        # A text that is drawn again is saved again, unread.
        self.store.cover(self._reached())

    def _reached(self) -> list[Row]:
        saved = {entry.key for entry in self.store.entries()}
        return list(takewhile(lambda row: row.key in saved, self.rows))
