"""Has a language model read reviews in batches, pays for none twice, and notices a model that can't."""

import threading
from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, chain

from aspectra.errors import AspectraError, warn
from aspectra.progress import Progress, silent
from aspectra.records import Annotation, Review
from aspectra.teachers.chat import (
    REQUEST_TOKENS,
    BadReply,
    Chat,
    Question,
    Refused,
    TooLong,
    WeakModel,
    in_threads,
    packed,
)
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
        self._examples = [passage.lines for passage, _ in labeller.examples]
        self._scheme = chat.journal.hash(labeller.meanings, self._examples)
        self._room, self._faults = REQUEST_TOKENS, 0
        self._failures: dict[Passage, BadReply] = {}
        self._stopped = threading.Event()

    def read(self, reviews: Sequence[Review], stage: str = "Reading") -> list[Annotation | None]:
        """Each review's labels, or None if it is lost."""
        parts = [self.labeller.passages(review) for review in reviews]
        self._read_all(chain.from_iterable(parts), stage)
        return self._annotations(reviews, parts)

    def audition(self, reviews: Sequence[Review], language: str) -> None:
        """Has some clauses read twice, under other codes. No model is more accurate than it is steady."""
        first, again = self._audition_batches(reviews, language)
        if not again:
            return
        self._progress("Testing the language model", 0, None)
        ((one, other),) = in_threads(lambda _: (self._read(first), self._read(again, reverse=True)), [0], 1)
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
            raise WeakModel(
                f"{self.chat.model} is too weak for this work: asked twice, it gave the same label to only "
                f"{same} of {len(pairs)} remarks. Use a larger model."
            )
        self.chat.journal.put("audition", language, value=True)
        for passage, coded in one.items():
            self._keep(passage, coded)

    def questions(self, reviews: Sequence[Review], language: str) -> list[Question]:
        """What `audition` and `read` would ask, if no reply were bad."""
        batches = self._batches(chain.from_iterable(map(self.labeller.passages, reviews)))
        again = self._audition_batches(reviews, language)[1]
        return [self.labeller.question(batch) for batch in [*batches, again] if batch]

    def has_read(self, review: Review) -> bool:
        return all(map(self._kept, self.labeller.passages(review)))

    def adopt(self, earlier: "Reader", reviews: Iterable[Review]) -> None:
        """Take over what was read under a shorter list. Only the lines that fitted nothing are read again."""
        coded = {each: earlier._kept(each) for review in reviews for each in self.labeller.passages(review)}
        misfits = {
            passage: [row for row, label in enumerate(labels) if label and label.aspect == OTHER]
            for passage, labels in coded.items()
        }
        parts = {
            passage: passage._replace(lines=tuple(passage.lines[row] for row in rows))
            for passage, rows in misfits.items()
        }
        self._read_all((part for part in parts.values() if part.lines), "Reading what fitted nothing")
        for passage, labels in coded.items():
            for row, label in zip(misfits[passage], self._kept(parts[passage]), strict=False):
                labels[row] = label or labels[row]
            if labels:
                self._keep(passage, labels)

    def _audition_batches(
        self, reviews: Sequence[Review], language: str
    ) -> tuple[list[Passage], list[Passage]]:
        if self.chat.journal.get("audition", language):
            return [], []
        first = next(iter(self._batches(chain.from_iterable(map(self.labeller.passages, reviews)))), [])
        lines = list(accumulate((len(passage.lines) for passage in first), initial=0))
        again = [passage for passage, before in zip(first, lines, strict=False) if before < _TWICE]
        return first, again[::-1] if lines[-1] >= _LEAST_JUDGED else []

    def _batches(self, passages: Iterable[Passage]) -> list[list[Passage]]:
        """Those that are not paid for yet. Answers to one question stand together, so it is told once."""
        due = [passage for passage in dict.fromkeys(passages) if not self._kept(passage)]
        return [sorted(batch, key=lambda passage: passage[1:]) for batch in packed(due, Passage.tokens)]

    def _read_all(self, passages: Iterable[Passage], stage: str) -> None:
        batches = self._batches(passages)
        self._progress(stage, 0, len(batches))
        failure = None
        try:
            # After a failure the loop goes on, so that replies under way are not paid for in vain.
            for done, error in enumerate(in_threads(self._read_and_keep, batches, self._parallel), 1):
                self._progress(stage, done, len(batches))
                failure = failure or error
        except BaseException:
            self._stopped.set()
            raise
        if failure:
            raise failure

    def _read_and_keep(self, batch: list[Passage]) -> AspectraError | None:
        try:
            self._read(batch, keep=True)
        except AspectraError as error:
            self._stopped.set()
            return error
        return None

    def _read(self, whole: list[Passage], reverse: bool = False, keep: bool = False) -> dict[Passage, Coded]:
        """A bad reply splits its batch, until the review that causes it stands alone."""
        waiting = deque([whole])
        found: dict[Passage, Coded] = {}
        while waiting and not self._stopped.is_set():
            batch = waiting.popleft()
            if len(batch) == 1 or sum(passage.tokens() for passage in batch) <= self._room:
                try:
                    reply = self.chat.send(self.labeller.question(batch, reverse), Labels)
                    coded = self.labeller.parse(reply, batch, reverse)
                except BadReply as fault:
                    self._note(fault, batch)
                else:
                    self._faults = max(0, self._faults - 1)
                    found |= coded
                    for passage in coded if keep else ():
                        self._keep(passage, coded[passage])
                    waiting.extend(filter(None, [[passage for passage in batch if passage not in coded]]))
                    continue
            if len(batch) > 1:
                waiting += batch[: len(batch) // 2], batch[len(batch) // 2 :]
        return found

    def _note(self, fault: BadReply, batch: Sequence[Passage]) -> None:
        self._faults += 1
        if self._faults >= _HOPELESS + self._parallel:
            raise self._hopeless(fault)
        smaller = sum(passage.tokens() for passage in batch) * 2 // 3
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
        return WeakModel(
            f"{self.chat.model} is too weak for this work: too many of its replies were unusable, lastly as "
            f"{fault}. Use a larger model."
        )

    def _annotations(self, reviews: Sequence[Review], parts: list[list[Passage]]) -> list[Annotation | None]:
        annotations: list[Annotation | None] = []
        lost: list[tuple[str, BadReply]] = []
        for review, passages in zip(reviews, parts, strict=True):
            if missing := [passage for passage in passages if not self._kept(passage)]:
                lost.append((review.id, self._failures[missing[0]]))
            coded = [label for passage in passages for label in self._kept(passage)]
            annotations.append(None if missing else self.labeller.annotation(review, coded))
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

    def _keep(self, passage: Passage, coded: Coded) -> None:
        journal = self.chat.journal
        journal.put("scheme", self._scheme, value=[self.labeller.meanings, journal.hash(self._examples)])
        earlier = journal.get("reading", *passage[:2]) or {}
        journal.put("reading", *passage[:2], value=earlier | {self._scheme: coded})

    def _kept(self, passage: Passage) -> Coded:
        """Its labels from the latest reading that still holds, or else none."""
        for scheme, coded in reversed((self.chat.journal.get("reading", *passage[:2]) or {}).items()):
            names = self._renamed(scheme)
            if names and all(label[0] in names for label in coded if label):
                return [label and Label(names[label[0]], *label[1:]) for label in coded]
        return []

    def _renamed(self, scheme: str) -> dict[str, str]:
        """Today's names for an earlier list's aspects, or none if it lacked one of today's.

        An aspect is the same while its description is, whatever its name.
        """
        meanings, examples = self.chat.journal.get("scheme", scheme) or ({}, None)
        old, new = _by_meaning(meanings), _by_meaning(self.labeller.meanings)
        holds = new.keys() <= old.keys() and (
            not self._examples or examples == self.chat.journal.hash(self._examples)
        )
        return {old[key]: name for key, name in new.items()} if holds else {}


def _by_meaning(meanings: Mapping[str, str]) -> dict[object, str]:
    """Each aspect's name by its meaning, or by both where that is blank or shared."""
    uses = Counter(meanings.values())
    return {line if line and uses[line] == 1 else (name, line): name for name, line in meanings.items()}


def _agreement(pairs: Sequence[tuple[object, object]]) -> float:
    """Cohen's κ. Where nearly all labels are one, chance is capped so that a slip or two is not a failure."""
    first, second = (Counter(side) for side in zip(*pairs, strict=True))
    chance = min(sum(first[label] * second[label] for label in first) / len(pairs) ** 2, 0.5)
    return (sum(a == b for a, b in pairs) / len(pairs) - chance) / (1 - chance)
