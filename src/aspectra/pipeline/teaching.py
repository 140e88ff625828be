"""A language model writes the list of problems and reads a sample of reviews, from top to bottom."""

import os
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from aspectra.errors import AspectraError, AspectraWarning, warn
from aspectra.evaluation.f1 import score
from aspectra.evaluation.significance import bootstrap
from aspectra.formats.annotations import aspects_of, review_key
from aspectra.formats.aspects import write_aspects
from aspectra.formats.destination import check_output
from aspectra.formats.files import StrPath, extension, is_stream
from aspectra.formats.reviews import ReadOptions
from aspectra.inputs import as_annotated, as_annotations, as_guidance, as_reviews
from aspectra.pipeline.beside import aspects_path, kept_aspects, write_labels
from aspectra.pipeline.fit import fit
from aspectra.pipeline.labels import reconciled
from aspectra.pipeline.model import FittedModel
from aspectra.progress import Progress, silent
from aspectra.records import Annotation, Guidance, Review
from aspectra.settings import Settings, TextOptions
from aspectra.teachers import listing, sampling
from aspectra.teachers.batches import Reader
from aspectra.teachers.chat import Chat, Question, WeakModel, cost, count_tokens, estimate
from aspectra.teachers.journal import journal_beside
from aspectra.teachers.labelling import GENERAL, OTHER, Labeller
from aspectra.teachers.sampling import POOL, complaints_of, remark
from aspectra.text.language import detect_language, language_code

SAMPLE, MAX_PARALLEL = 2_000, 256
# The most requests that a list is proposed in, and the tokens of reviews that justify each after the first.
_ROUNDS, _TOKENS_A_ROUND = 4, 8_000
# A new aspect needs this share of all complaints. Fewer complaints than the least show no gap in a list.
_NEW_PROBLEM, _LEAST_MISFITS = 0.03, 6
# Resampling fewer reviews gives an interval that is far too narrow.
_LEAST_RESAMPLED = 5


class Check(NamedTuple):
    """Micro F1 in percent, by "word" or by "review", on annotations that neither model has seen.

    `interval` is the 95% interval of `teacher` − `own`, for F1 by word on five reviews or more.
    """

    reviews: int
    by: str
    teacher: float
    own: float
    interval: tuple[float, float] | None = None


@dataclass
class Lesson:
    """What `teach` gives. `lost` pairs the id of each review that got no usable reply with the cause.

    `usage` counts "requests", "input_tokens", "output_tokens" and answers "reused". After a dry run it is an
    estimate, and `prompt` holds the messages of the first request.
    """

    aspects: Guidance
    annotations: list[Annotation] = field(default_factory=list, repr=False)
    check: Check | None = None
    lost: list[tuple[str, str]] = field(default_factory=list)
    usage: dict[str, int] = field(default_factory=dict)
    prompt: list[dict[str, str]] = field(default_factory=list, repr=False)


def to_stderr(text: str) -> None:
    print(text, file=sys.stderr)


@dataclass(frozen=True)
class Teacher:
    """A language model, with the user's choices for it."""

    chat: Chat
    sample: int | Literal["all"] = SAMPLE
    examples: int = 20
    parallel: int = 4
    mask: bool = True
    seed: int = 0
    language: str | None = None
    progress: Progress = silent
    note: Callable[[str], None] = to_stderr
    threads: int | None = None

    def __post_init__(self) -> None:
        if self.sample != "all" and not (isinstance(self.sample, int) and self.sample >= 0):
            raise AspectraError(f"`sample` is {self.sample!r}. Give a number of reviews, or `sample='all'`.")
        if not (isinstance(self.examples, int) and self.examples >= 0):
            raise AspectraError(f"`examples` is {self.examples!r}. Give a number of reviews, from 0.")
        if not (isinstance(self.parallel, int) and 1 <= self.parallel <= MAX_PARALLEL):
            raise AspectraError(f"`parallel` is {self.parallel!r}. Give 1 to {MAX_PARALLEL} requests.")


def teach(
    reviews: Iterable[str | Review | None] | Path,
    *,
    llm: str | None = None,
    llm_model: str | None = None,
    annotations: Iterable[Annotation] | None = None,
    aspects: Guidance | Mapping[str, Sequence[str]] | Sequence[str] | None = None,
    sample: int | Literal["all"] = SAMPLE,
    examples: int = 20,
    parallel: int = 4,
    language: str | None = None,
    mask: bool = True,
    output: StrPath | None = None,
    dry_run: bool = False,
    random_state: int = 0,
    progress: Progress = silent,
    note: Callable[[str], None] = to_stderr,
) -> Lesson:
    """Have the language model `llm_model`, at the OpenAI-compatible address `llm`, label `sample` reviews.

    It is told the `aspects` and shown up to `examples` of the `annotations`, and proposes the aspects that
    they lack. `parallel` requests run at a time. With `output`, the labels are written there, and replies are
    kept beside it so that no run pays for one twice. `dry_run` sends and writes nothing.
    """
    path = None if output is None or str(output) == "-" or is_stream(Path(output)) else Path(output)
    if path and extension(path) not in (".jsonl", ".ndjson", ""):
        raise AspectraError(f"{path}: only JSON Lines can say who made a label. End the name with .jsonl.")
    check_output(path, "taught")
    if dry_run and llm is None:
        llm, llm_model = "http://localhost", llm_model or "any"  # never called
    with consulting(llm, llm_model, path and journal_beside(path), None if dry_run else note) as chat:
        teacher = Teacher(chat, sample, examples, parallel, mask, random_state, language, progress, note)
        source, known = as_reviews(reviews, options=ReadOptions()), as_annotations(annotations)
        course = Course(teacher, source, known, as_guidance(aspects), path and aspects_path(path))
        lesson = course.preview() if dry_run else course.run()
    if output is not None and lesson.annotations:
        write_labels(lesson.annotations, output)
    return lesson


@contextmanager
def consulting(
    llm: str | None,
    llm_model: str | None,
    journal: Path | None,
    note: Callable[[str], None] | None = to_stderr,
) -> Iterator[Chat]:
    """A chat that says at its end what it spent and, if it was stopped, how to go on."""
    if note and journal and not os.access(journal if journal.exists() else journal.parent, os.W_OK):
        raise AspectraError(f"{journal}: cannot be written, so replies would be lost. Use another folder.")
    with Chat(llm, llm_model, journal, note) as chat:
        try:
            yield chat
        except (AspectraError, KeyboardInterrupt) as error:
            if journal and journal.exists() and chat.usage["requests"] and not isinstance(error, WeakModel):
                advice = f"The replies so far are in {journal}: run the same again to go on from there."
                if isinstance(error, KeyboardInterrupt):
                    error.add_note(advice)
                else:
                    error.args = (f"{error} {advice}",)
            raise
        finally:
            if note and chat.usage.total():
                kept = f" Answers that were paid for already: {n:,}." if (n := chat.usage["reused"]) else ""
                note(f"Used {cost(chat.usage)}.{kept}")


class Course:
    """A teacher's work on one export. `list_file` keeps the aspects that it proposes, for the user to edit.

    With `fixed`, as for a model that is already fitted, it proposes none.
    """

    def __init__(
        self,
        teacher: Teacher,
        reviews: Iterable[Review],
        annotations: Sequence[Annotation],
        guidance: Guidance,
        list_file: Path | None = None,
        fixed: bool = False,
    ) -> None:
        self.teacher, self._journal, self._file = teacher, teacher.chat.journal, list_file
        self._known, own = reconciled(annotations, guidance)
        named = {name: () for one in self._known for name in aspects_of(one)} | dict(own.aspects)
        self._own = replace(own, aspects=named)
        people = [one for one in self._known if not one.labelled_by]
        self._examples, self._tested = sampling.divide(people, teacher.examples, teacher.seed)

        reviews = as_annotated(reviews, self._known)
        self.pool, self._annotated = sampling.draw(reviews, self._known, teacher.sample, teacher.seed)
        self.sample = self.pool if teacher.sample == "all" else self.pool[: teacher.sample]
        everything = [*self.pool, *self._annotated.values()]
        self.show = sampling.showing(everything, teacher.mask)
        texts = [review.text for review in everything[:1000]]
        self._language = language_code(teacher.language) if teacher.language else detect_language(texts)

        self._key = ("list", sorted(named), teacher.seed)
        earlier = Guidance() if fixed else self._earlier_list()
        self._added = earlier or Guidance()
        self._rounds = [] if earlier or named else self._remarks()
        # Only a new list, and only while nobody has edited it, is extended once the reviews are read.
        self._is_draft = not fixed and (not earlier or self._journal.get(*self._key, earlier.descriptions))

    def preview(self, more: Sequence[Question] = ()) -> Lesson:
        """What is not paid for yet, with `more` that the caller will ask. A new list is guessed at."""
        guess = {f"aspect {number}": "a few words " * 6 for number in range(12 if self._rounds else 0)}
        reader = self._reader(Guidance(descriptions=guess) if guess else self._added)
        questions = [listing.question(each, guess if n else {}) for n, each in enumerate(self._rounds)]
        questions += reader.questions([*self.sample, *self._reviews_of(self._tested)], self._language)
        questions += more if questions else ()
        usage = estimate(questions) | {"reused": sum(map(reader.has_read, self.sample))}
        prompt = questions[0].messages() if questions else []
        return Lesson(self._with(self._added), usage=usage, prompt=prompt)

    def run(self, more: Sequence[Question] = ()) -> Lesson:
        chat = self.teacher.chat
        chat.announce(expected := self.preview(more).usage, is_all=True)
        chat.usage["reused"] += expected["reused"]
        added, missing = self._added, {}
        if self._rounds:
            self.teacher.progress("Proposing aspects", 0, None)
            added = Guidance(descriptions=listing.propose(chat, self._rounds))
        reader = self._reader(added)
        reader.audition(self.sample, self._language)
        if self._is_draft:
            self._remember(added, draft=True)
        check = self._check(reader) if self._tested and self.sample else None
        labels = reader.read(self.sample)
        if self.sample and self._is_draft:
            if missing := self._missing(reader, labels):
                added, earlier = replace(added, descriptions={**added.descriptions, **missing}), reader
                (reader := self._reader(added)).adopt(earlier, self.sample)
                labels = reader.read(self.sample)
            self._remember(added, draft=False)
        annotations = _one_for_each_text(labels)
        _check_coverage(chat, annotations, {GENERAL} if self._own.aspects else {GENERAL, OTHER})
        self._write_list(added, missing)  # last, so that a weak model leaves no list for later runs to follow
        return Lesson(self._with(added), annotations, check, list(reader.lost.items()), dict(chat.usage))

    def _with(self, added: Guidance) -> Guidance:
        """The user's own guidance, with `added` wherever that says nothing."""
        joined: dict[str, Any] = {}
        for part, own in vars(self._own).items():
            if isinstance(more := getattr(added, part), Mapping):
                joined[part] = {**own, **more, **{key: value for key, value in own.items() if value}}
            else:
                joined[part] = [*own, *more]
        return reconciled([], replace(self._own, **joined))[1]

    def _reader(self, added: Guidance) -> Reader:
        examples = list(zip(self._reviews_of(self._examples), self._examples, strict=True))
        labeller = Labeller(self._with(added), self._language, self.show, examples)
        return Reader(self.teacher.chat, labeller, self.teacher.parallel, self.teacher.progress)

    def _reviews_of(self, annotations: Sequence[Annotation]) -> list[Review]:
        """With the author and the question that the export has for each."""
        return [replace(self._annotated[review_key(one.text)], text=one.text) for one in annotations]

    def _earlier_list(self) -> Guidance | None:
        """The list in its file, as the user left it; or else the last one, if it was made for this export."""
        if self._file and (added := kept_aspects(self._file)) is not None:
            if not self._with(added).aspects:
                raise AspectraError(f"{self._file}: names no aspect. Add some, or delete the file.")
            self.teacher.note(f"Using the aspects in {self._file}.")
            return added
        if (descriptions := self._journal.get(*self._key)) is None:
            return None
        added = Guidance(descriptions=descriptions)
        # By length, since unrelated exports share texts such as "Great".
        has_read = self._reader(added).has_read
        known = sum(len(review.text) for review in self.sample if has_read(review))
        return added if 5 * known > sum(len(review.text) for review in self.sample) else None

    def _remember(self, added: Guidance, draft: bool) -> None:
        """Which list is the latest, and whether it may still be extended."""
        self._journal.put(*self._key, value=added.descriptions)
        self._journal.put(*self._key, added.descriptions, value=draft)

    def _write_list(self, added: Guidance, new: Mapping[str, str]) -> None:
        """A file that is there gets only the `new` aspects, since the user may have edited it meanwhile."""
        if self._file and (kept := kept_aspects(self._file)) is not None:
            if new:
                write_aspects(replace(kept, descriptions={**new, **kept.descriptions}), self._file)
        elif self._file and added.descriptions:
            self._file.unlink(missing_ok=True)
            write_aspects(added, self._file)

    def _remarks(self) -> list[list[str]]:
        """Remarks from an unguided fit's clusters, for each round of the proposal."""
        self.teacher.progress("Finding typical remarks", 0, None)
        reviews = self.pool[:POOL]
        try:
            found = self._quiet_fit([], Guidance()).extract(reviews)
        except AspectraError:  # too few words to fit, so the reviews are shown as they are
            found = [[] for _ in reviews]
        tokens = sum(count_tokens(review.text) for review in self.sample or reviews)
        remarks = (remark(*pair, self.show, widely=True) for pair in sampling.typical_and_odd(reviews, found))
        return sampling.in_rounds(remarks, min(_ROUNDS, 1 + tokens // _TOKENS_A_ROUND))

    def _missing(self, reader: Reader, labels: Sequence[Annotation | None]) -> dict[str, str]:
        """New aspects for the complaints that fit nothing."""
        read = [(review, complaints_of(one)) for review, one in zip(self.sample, labels, strict=True) if one]
        misfits = [remark(review, spans[OTHER], self.show) for review, spans in read if OTHER in spans]
        least = _NEW_PROBLEM * sum(bool(spans) for _, spans in read)
        if len(misfits) < max(_LEAST_MISFITS, least):
            return {}
        listed = {key: line for key, line in reader.labeller.meanings.items() if key not in (GENERAL, OTHER)}
        return listing.extend(self.teacher.chat, listed, misfits, least / len(misfits))

    def _quiet_fit(self, annotations: Sequence[Annotation], guidance: Guidance) -> FittedModel:
        """Its advice on seeds and the like is for a model that the user keeps."""
        settings = Settings(seed=self.teacher.seed, text=TextOptions(self.teacher.language))
        with warnings.catch_warnings(action="ignore", category=AspectraWarning):
            return fit(self.pool[:POOL], annotations, guidance, settings, threads=self.teacher.threads)

    def _check(self, reader: Reader) -> Check:
        """The teacher and the fast model on annotations that neither has seen."""
        self.teacher.progress("Fitting the fast model", 0, None)
        own = self._quiet_fit([one for one in self._known if one not in self._tested], self._own)
        taught = reader.read(self._reviews_of(self._tested), "Testing the language model")
        gold = [one for one, labels in zip(self._tested, taught, strict=True) if labels]
        spans = [[span for span in one.spans if span.aspect in self._own.aspects] for one in taught if one]
        theirs, ours = score(gold, spans), score(gold, own.extract([one.text for one in gold]))
        if any(one.spans and not one.review_labels for one in gold):
            _, low, high = bootstrap(theirs, ours)["micro"]["difference"]
            interval = (low, high) if len(gold) >= _LEAST_RESAMPLED else None
            check = Check(len(gold), "word", theirs.micro, ours.micro, interval)
        else:
            check = Check(len(gold), "review", theirs.mention_pairs.micro.f1, ours.mention_pairs.micro.f1)
        if check.teacher < check.own:
            worse = (
                f"is worse than aspectra's own model, with an F1 of {check.teacher:.0f} against "
                f"{check.own:.0f} on {check.reviews:,} of your annotated reviews"
            )
            if check.interval and check.interval[1] < 0:
                remedy = "Use a larger model, or describe each aspect in the aspects file"
                raise WeakModel(reader.chat, f"it {worse}", remedy)
            warn(f"{reader.chat.model} {worse}. With so few, that could be chance.")
        return check


def _one_for_each_text(labels: Iterable[Annotation | None]) -> list[Annotation]:
    """Annotations go by text. So the fast model reads one that complains only in answer to some questions."""
    readings = defaultdict(list)
    for one in filter(None, labels):
        readings[review_key(one.text)].append(one)
    return [same[0] for same in readings.values() if len({bool(complaints_of(one)) for one in same}) == 1]


def _check_coverage(chat: Chat, annotations: Sequence[Annotation], vague: set[str]) -> None:
    """A model may be steady and still of no use, if it gives most complaints only a `vague` aspect."""
    faults = [complaints_of(one).keys() for one in annotations]
    total, placed = sum(map(bool, faults)), sum(bool(each - vague) for each in faults)
    if total >= 30 and placed < total / 4:
        sign = f"it put only {placed:,} of {total:,} complaints under the listed aspects"
        raise WeakModel(chat, sign, "Use a larger model, or another list")
