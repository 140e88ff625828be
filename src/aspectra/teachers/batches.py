"""Has a language model read reviews in batches, pays for none twice, and notices a model that can't."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain

from aspectra.errors import AspectraError, warn
from aspectra.progress import Progress, silent
from aspectra.records import Annotation, Review
from aspectra.teachers.chat import BadReply, Chat, Question, Refused, TooLong, WeakModel, in_threads, packed
from aspectra.teachers.labelling import OTHER, Coded, Label, Labeller, Labels, Passage
from aspectra.wording import counted

# Bad replies, less good ones, at which batches shrink (though not below this many tokens), and the run stops.
_STRAINED, _SMALL_BATCH, _HOPELESS = 3, 250, 12
# The clauses that are read twice, the fewest remarks among them to judge by, and the least Cohen's κ.
_TWICE, _LEAST_JUDGED, _LEAST_AGREEMENT = 80, 15, 0.5
# A model that misreads a larger share of the reviews leaves a sample that is no longer random.
_MOST_MISREAD = 0.1


class Reader:
    """`lost` holds the cause for each review that got no usable reply, by its id."""

    def __init__(
        self, chat: Chat, labeller: Labeller, parallel: int = 4, progress: Progress = silent
    ) -> None:
        self.chat, self.labeller, self._parallel, self._progress = chat, labeller, parallel, progress
        self.lost: dict[str, str] = {}
        self._room, self._faults = math.inf, 0
        self._failures: dict[Passage, BadReply] = {}
        self._stop: AspectraError | None = None
        # A reading is kept with its scheme: the list, and the examples that the model was shown.
        self._scheme = [labeller.meanings, chat.journal.hash([one.lines for one, _ in labeller.examples])]
        self._heirs: dict[str, dict[str, str | None] | None] = {}

    def read(self, reviews: Sequence[Review], stage: str = "Reading") -> list[Annotation | None]:
        """Each review's labels, or None if it is lost."""
        parts = [self.labeller.passages(review) for review in reviews]
        self._read_all(chain(*parts), stage)
        annotations: list[Annotation | None] = []
        lost: list[tuple[str, BadReply]] = []
        for review, passages in zip(reviews, parts, strict=True):
            if all(coded := list(map(self._kept, passages))):
                annotations.append(self.labeller.annotation(review, list(chain(*coded))))
            else:
                annotations.append(None)
                lost.append((review.id, self._failures[passages[coded.index([])]]))
        misread = [fault for _, fault in lost if not isinstance(fault, Refused)]
        if len(misread) > max(1, _MOST_MISREAD * len(reviews)):
            raise self._hopeless(misread[-1])
        if len(lost) == len(reviews) > 1:
            raise self._hopeless(lost[-1][1])
        if new := [(id, fault) for id, fault in lost if id not in self.lost]:
            warn(
                f"The language model could not read {counted(len(new), 'review')}, such as review "
                f"{new[0][0]}: {new[0][1]}. Another run asks again."
            )
        self.lost |= {id: str(fault) for id, fault in lost}
        return annotations

    def audition(self, reviews: Sequence[Review], language: str) -> None:
        """Has some clauses read twice, under other codes. No model is more accurate than it is steady."""
        batches = self._batches(self._passages(reviews))
        if not (again := self._to_repeat(batches, language)):
            return
        self._progress("Testing the language model", 0, None)
        readings = [self._read(batches[0]), self._read(again, reverse=True)]
        ((one, other),) = in_threads(lambda both: list(map(dict, both)), [readings], 1)
        # A remark counts once, however many clauses it has.
        remarks = {
            (passage, a[:2], b[:2])
            for passage in one.keys() & other.keys()
            for a, b in zip(one[passage], other[passage], strict=True)
            if a and b
        }
        pairs = [(a, b) for _, a, b in remarks]
        if len(pairs) >= _LEAST_JUDGED and _agreement(pairs) < _LEAST_AGREEMENT:
            same = sum(a == b for a, b in pairs)
            raise WeakModel(self.chat, f"asked twice, it agreed on only {same} of {len(pairs)} remarks")
        self.chat.journal.put("audition", language, value=True)
        self._keep(one.items())

    def questions(self, reviews: Sequence[Review], language: str) -> list[Question]:
        """What `audition` and `read` would ask, if no reply were bad."""
        batches = self._batches(self._passages(reviews))
        return [self.labeller.question(one) for one in [*batches, self._to_repeat(batches, language)] if one]

    def has_read(self, review: Review) -> bool:
        return all(map(self._kept, self.labeller.passages(review)))

    def adopt(self, earlier: "Reader", reviews: Iterable[Review]) -> None:
        """Take over what was read under a shorter list. Only the lines that fitted nothing are read again."""
        coded = {passage: labels for passage in self._passages(reviews) if (labels := earlier._kept(passage))}
        misfits = {}
        for passage, labels in coded.items():
            if rows := [row for row, label in enumerate(labels) if label and label.aspect == OTHER]:
                misfits[passage] = passage._replace(lines=tuple(passage.lines[row] for row in rows)), rows
        self._read_all((part for part, _ in misfits.values()), "Reading what fitted nothing")
        for passage, (part, rows) in misfits.items():
            for row, label in zip(rows, self._kept(part), strict=False):
                coded[passage][row] = label or coded[passage][row]
        self._keep(coded.items())

    def _passages(self, reviews: Iterable[Review]) -> Iterator[Passage]:
        return chain.from_iterable(map(self.labeller.passages, reviews))

    def _to_repeat(self, batches: list[list[Passage]], language: str) -> list[Passage]:
        """The start of the first batch, backwards. Nothing if it is too short, or the model has passed."""
        if not batches or self.chat.journal.get("audition", language):
            return []
        lines = list(accumulate((len(passage.lines) for passage in batches[0]), initial=0))
        again = [passage for passage, before in zip(batches[0], lines, strict=False) if before < _TWICE]
        return again[::-1] if lines[-1] >= _LEAST_JUDGED else []

    def _batches(self, passages: Iterable[Passage]) -> list[list[Passage]]:
        """Those that are not paid for yet. Answers to one question stand together, so it is told once."""
        due = [passage for passage in dict.fromkeys(passages) if not self._kept(passage)]
        return [sorted(batch, key=lambda passage: passage[1:]) for batch in packed(due, Passage.tokens)]

    def _read_all(self, passages: Iterable[Passage], stage: str) -> None:
        def read(batch: list[Passage]) -> None:
            try:
                self._keep(self._read(batch))
            except AspectraError as error:  # raised last, so that replies under way are not paid for in vain
                self._stop = self._stop or error

        batches = self._batches(passages)
        self._progress(stage, 0, len(batches))
        for done, _ in enumerate(in_threads(read, batches, self._parallel), 1):
            self._progress(stage, done, len(batches))
        if self._stop:
            raise self._stop

    def _read(self, whole: list[Passage], reverse: bool = False) -> Iterator[tuple[Passage, Coded]]:
        """A bad reply splits its batch, until the review that causes it stands alone."""
        waiting = deque([whole])
        while waiting and not self._stop:
            batch = waiting.popleft()
            coded: dict[Passage, Coded] = {}
            if len(batch) == 1 or sum(map(Passage.tokens, batch)) <= self._room:
                try:
                    reply = self.chat.send(self.labeller.question(batch, reverse), Labels)
                    coded = self.labeller.parse(reply, batch, reverse)
                    self._faults = max(0, self._faults - 1)
                except BadReply as fault:
                    self._note(fault, batch)
            yield from coded.items()
            if 0 < len(coded) < len(batch):
                waiting.append([passage for passage in batch if passage not in coded])
            elif not coded and len(batch) > 1:
                waiting += batch[: len(batch) // 2], batch[len(batch) // 2 :]

    def _note(self, fault: BadReply, batch: Sequence[Passage]) -> None:
        self._faults += 1
        if self._faults >= _HOPELESS + self._parallel:
            raise self._hopeless(fault)
        smaller = sum(map(Passage.tokens, batch)) * 2 // 3
        if len(batch) == 1:
            self._failures[batch[0]] = fault
        elif isinstance(fault, TooLong):
            self._room = min(self._room, smaller)
        elif self._faults >= _STRAINED:
            self._room = min(self._room, max(smaller, _SMALL_BATCH))

    def _hopeless(self, fault: BadReply) -> AspectraError:
        if isinstance(fault, TooLong):
            return AspectraError(f"{fault}. Give the model a longer context, or fewer aspects or `examples`.")
        if isinstance(fault, Refused):
            return AspectraError(f"One request after another failed: {fault}. Check `llm` and `llm_model`.")
        return WeakModel(self.chat, f"too many of its replies were unusable, lastly as {fault}")

    def _keep(self, readings: Iterable[tuple[Passage, Coded]]) -> None:
        journal, scheme = self.chat.journal, self.chat.journal.hash(self._scheme)
        for passage, coded in readings:
            journal.put("scheme", scheme, value=self._scheme)
            earlier = journal.get("reading", *passage[:2]) or {}
            journal.put("reading", *passage[:2], value=earlier | {scheme: coded})

    def _kept(self, passage: Passage) -> Coded:
        """Its labels under today's names, from the latest reading that holds and loses fewest; or none."""
        readings = []
        for scheme, coded in reversed((self.chat.journal.get("reading", *passage[:2]) or {}).items()):
            if scheme not in self._heirs:
                meanings, examples = self.chat.journal.get("scheme", scheme) or ({}, None)
                is_alike = examples == self._scheme[1] or not self.labeller.examples
                self._heirs[scheme] = self.labeller.heirs(meanings) if is_alike else None
            if names := self._heirs[scheme]:
                heirs = [label and names.get(label[0], self.labeller.other) for label in coded]
                labels = [
                    Label(name, *old[1:]) if name else None for name, old in zip(heirs, coded, strict=True)
                ]
                readings.append((sum(label[0] not in names for label in coded if label), labels))
        return min(readings, key=lambda reading: reading[0])[1] if readings else []


def _agreement(pairs: Sequence[tuple[object, object]]) -> float:
    """Cohen's κ. Where nearly all labels are one, chance is capped so that a slip or two is not a failure."""
    first, second = (Counter(side) for side in zip(*pairs, strict=True))
    chance = min(sum(first[label] * second[label] for label in first) / len(pairs) ** 2, 0.5)
    return (sum(a == b for a, b in pairs) / len(pairs) - chance) / (1 - chance)
