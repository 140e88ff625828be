"""One run of `aspectra refine`: the board that is shown, the changes to it, their undoing, and the refits."""

import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from aspectra.annotate.advice import Lesson
from aspectra.annotate.bookmark import Bookmark
from aspectra.annotate.disk import ConflictError
from aspectra.annotate.refine.board import Board
from aspectra.annotate.refine.checking import Checking, unasked
from aspectra.annotate.refine.edits import Editor
from aspectra.annotate.refine.files import Contents, Files
from aspectra.annotate.refine.groups import with_left_grouped
from aspectra.annotate.sample import draw_sample, seed_for
from aspectra.annotate.worker import Worker
from aspectra.errors import AspectraError, AspectraWarning
from aspectra.formats.annotations import review_key
from aspectra.formats.destination import check_output, mark_output
from aspectra.pipeline.editing import as_shown
from aspectra.pipeline.evidence import export_key
from aspectra.pipeline.fit import fit
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.origin import row_key
from aspectra.records import Guidance, Review
from aspectra.report.build import build_report
from aspectra.report.section import Subject
from aspectra.report.tally import by_respondent
from aspectra.settings import Settings

# Each step of undo may keep a table of the complaints, so a large export has fewer steps.
_UNDOS, _KEPT_COMPLAINTS = (10, 200), 3_000_000


@dataclass(frozen=True)
class Fitting:
    """The refit, as `aspectra fit` does it. The run's first `model` serves for its own `lesson`."""

    reviews: Sequence[Review]
    settings: Settings
    threads: int | None = None
    lesson: Lesson | None = None
    model: FittedModel | None = None

    def __call__(self, lesson: Lesson) -> Board:
        labels, guidance, _ = lesson
        with warnings.catch_warnings(action="ignore", category=AspectraWarning):
            if not (model := self.model) or lesson != self.lesson:
                model = fit(self.reviews, labels, guidance, self.settings, threads=self.threads)
            return with_left_grouped(Board.of(model, lesson, list(by_respondent(self.reviews)), self.threads))


class Step(NamedTuple):
    said: str
    board: Board
    before: Contents
    after: Contents


@dataclass
class Workshop:
    """A refit waits in the `learner` until it is asked for, and so moves nothing that the user looks at.

    `implied` is the guidance for as long as the aspects file says what it does now.
    """

    fitting: Fitting
    files: Files
    learner: Worker[Board]
    implied: Guidance | None = None
    shown: Board | None = None

    def __post_init__(self) -> None:
        self.reviews, self.steps = list(by_respondent(self.fitting.reviews)), list[Step]()
        self._listed, self._saved = self.files.guidance.read(), self.fitting.lesson
        self.poll()

    @property
    def lesson(self) -> Lesson:
        listed = self.files.guidance.read()
        return Lesson(self.files.labels.annotations(), (listed == self._listed and self.implied) or listed)

    @property
    def board(self) -> Board:
        if self.shown is None:
            raise AspectraError("The reviews are still being read.")
        return self.shown

    def poll(self) -> Board | None:
        """Start a refit if the files have changed, whoever changed them. Gives the one that has caught up."""
        self.learner.submit(lesson := self.lesson)
        if not (latest := self.learner.result) or latest.lesson != lesson:
            return None
        if self._saved != lesson:
            latest.model.save(self.files.model)
            mark_output(self.files.model, "model")
            self._saved = lesson
        self.shown = self.shown or latest
        return latest

    def finish(self) -> None:
        """Wait until the model file has every change."""
        while not (latest := self.poll()):
            if self.learner.problem and not self.learner.busy:
                raise AspectraError(f"{self.files.model} lacks the latest changes. {self.learner.problem}")
            time.sleep(0.05)
        self.shown = latest

    @cached_property
    def checking(self) -> Checking:
        said = [review for review, says in zip(self.reviews, self.board.found.answered, strict=True) if says]
        sample = draw_sample(said, len(said), 0, seed_for("checking", self.fitting.settings.seed))
        checking = Checking(sample.rows, self.files.checks)
        checking.set_aside(self.files.named("checked-earlier.jsonl"))
        with Bookmark(self.files.model).change() as place:
            place.export, place.answered = export_key(self.reviews), len(said)
        return checking

    def subject(self) -> Subject:
        """The report's own counts and estimates, for the board that is shown."""
        model, found = self.board.counted(self.reviews)
        subject = self._subject(model)
        # Only the labelled reviews' texts are needed, and the others would take most of the time.
        labelled = {review_key(each.text) for each in (*subject.checked, *subject.annotations)}
        subject.read([([review if key in labelled else bare for key, review, bare in self._outlines], found)])
        return subject

    @cached_property
    def _outlines(self) -> list[tuple[str, Review, Review]]:
        return [(review_key(each.text), each, replace(each, text="")) for each in self.reviews]

    def write_report(self, about: Mapping[str, Any]) -> None:
        check_output(self.files.report, "report")
        self.finish()
        subject = self._subject(self.board.model, **about)
        build_report(subject, self.fitting.reviews, threads=self.fitting.threads).save(self.files.report)

    def _subject(self, model: FittedModel, **about: Any) -> Subject:
        labels, checks = self.files.labels.annotations(), self.checking.usable()
        if self.board.lesson:
            labels, checks = as_shown(self.board.model, labels), as_shown(self.board.model, checks)
        return Subject(model, self.fitting.settings.seed, checked=checks, annotations=labels, **about)

    @contextmanager
    def changing(self) -> Iterator[Editor]:
        """One step of undo."""
        with self.files.changing() as before:
            yield (editor := Editor(self.board, self.reviews, self.files, self.lesson.guidance))
        self.steps.append(Step(editor.said, self.board, before, self.files.contents()))
        del self.steps[: -int(np.clip(_KEPT_COMPLAINTS / (len(editor.board.aspects) + 1), *_UNDOS))]
        self.shown = editor.board

    def edit(self, kind: str, /, **arguments: Any) -> None:
        with self.changing() as editor:
            editor.make(kind, arguments)

    def prepare_checks(self) -> None:
        """A check is saved under the names that are shown, which must mean the same in the files."""
        if self.board.lesson and self.board.model.reused:
            self.edit("adopt_names")

    def undo(self) -> str:
        if not self.steps:
            raise AspectraError("There is nothing to undo.")
        if self.steps[-1].after != self.files.contents():
            self.steps.clear()
            raise ConflictError("The files were changed outside this page since, so nothing was undone.")
        with self.files.changing():
            self.files.restore(self.steps[-1].before)
        said, self.shown, *_ = self.steps.pop()
        return said

    def questions(self, problem: str) -> Iterator[int]:
        """A complaint of each review that has no answer yet, with the best one to ask about first."""
        known = {entry.key for entry in self.files.labels.read() if not unasked(entry.annotation, [problem])}
        for row in self.board.doubts(self.board.known(problem)):
            if (key := row_key(self.reviews[self.board.complaints.reviews[row]].text)) not in known:
                known.add(key)
                yield row
