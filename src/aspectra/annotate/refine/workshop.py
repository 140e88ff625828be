"""One run of `aspectra refine`: the board that is shown, the changes to it, their undoing, and the refits."""

import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from aspectra.annotate.learner import Learner, Lesson
from aspectra.annotate.refine.board import Board
from aspectra.annotate.refine.checking import Checking, answer_of, unasked
from aspectra.annotate.refine.edits import Editor
from aspectra.annotate.refine.files import Contents, Files
from aspectra.annotate.refine.groups import with_left_grouped
from aspectra.annotate.sample import draw_sample, seed_for, text_key
from aspectra.annotate.store import ConflictError
from aspectra.errors import AspectraError, AspectraWarning, warn
from aspectra.formats.annotations import review_key
from aspectra.formats.destination import check_output, mark_output
from aspectra.pipeline.fit import fit
from aspectra.pipeline.model import FittedModel
from aspectra.records import Annotation, Guidance, Review
from aspectra.report.build import build_report
from aspectra.report.section import Subject
from aspectra.report.tally import by_respondent
from aspectra.settings import Settings
from aspectra.wording import counted

# A smaller sample would give wider ranges than the model's own.
FEWEST_CHECKS = 30
# Each step of undo may keep a table of the complaints, so a large export has fewer steps.
_UNDOS, _KEPT_COMPLAINTS = (10, 200), 3_000_000


@dataclass(frozen=True)
class Fitting:
    """The refit, as `aspectra fit` does it. The model that the run began with serves for its own lesson."""

    reviews: Sequence[Review]
    settings: Settings
    threads: int | None = None
    first: tuple[Lesson, FittedModel] | None = None

    def __call__(self, lesson: Lesson) -> Board:
        with warnings.catch_warnings(action="ignore", category=AspectraWarning):
            if self.first and lesson == self.first[0]:
                model = self.first[1]
            else:
                model = fit(
                    self.reviews, lesson.annotations, lesson.guidance, self.settings, threads=self.threads
                )
            reviews = list(by_respondent(self.reviews))
            return with_left_grouped(Board.of(model, lesson, reviews, self.threads), reviews)


class Step(NamedTuple):
    said: str
    board: Board
    before: Contents
    after: Contents


class Workshop:
    """A refit waits in the `learner` until `catch_up`, so that it moves nothing that the user is looking at.

    `implied` is the guidance for as long as the aspects file says what it does now.
    """

    def __init__(
        self, fitting: Fitting, files: Files, learner: Learner[Board], implied: Guidance | None
    ) -> None:
        self.fitting, self.files, self.learner = fitting, files, learner
        self.reviews, self.steps = list(by_respondent(fitting.reviews)), list[Step]()
        self._implied = implied and (files.steering.guidance(), implied)
        self._shown: Board | None = None
        self._saved = fitting.first and fitting.first[0]
        self.poll()

    @property
    def lesson(self) -> Lesson:
        guidance = self.files.steering.guidance()
        if self._implied and guidance == self._implied[0]:
            guidance = self._implied[1]
        return Lesson(self.files.labels.annotations(), guidance)

    def poll(self) -> Board | None:
        """Start a refit if the files have changed, whoever changed them. Gives the one that has caught up."""
        self.learner.teach(lesson := self.lesson)
        if not (latest := self.learner.advice) or latest.lesson != lesson:
            return None
        if self._saved != lesson:
            latest.model.save(self.files.model)
            mark_output(self.files.model, "model")
            self._saved = lesson
        self._shown = self._shown or latest
        return latest

    def catch_up(self) -> None:
        self._shown = self.poll() or self._shown

    def finish(self) -> None:
        """Wait until the model file has every change."""
        while not self.poll():
            if self.learner.problem and not self.learner.busy:
                raise AspectraError(f"{self.files.model} lacks the latest changes. {self.learner.problem}")
            time.sleep(0.05)
        self.catch_up()

    @property
    def ready(self) -> bool:
        return self._shown is not None

    @property
    def board(self) -> Board:
        if self._shown is None:
            raise AspectraError("The reviews are still being read.")
        return self._shown

    @cached_property
    def checking(self) -> Checking:
        said = [review for review, says in zip(self.reviews, self.board.found.answered, strict=True) if says]
        sample = draw_sample(said, len(said), 0, seed_for("checking", self.fitting.settings.seed))
        checking, others = Checking(sample.rows, self.files.checks), self.files.earlier_checks
        if moved := checking.set_aside(others):
            warn(f"{counted(moved, 'check')} of another sample moved to {others.path}.")
        return checking

    def usable_checks(self) -> list[Annotation]:
        checks = self.checking.store.annotations()
        return checks if len(checks) >= min(FEWEST_CHECKS, len(self.checking.rows)) else []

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

    def write_report(self, **about: Any) -> Path:
        check_output(self.files.report, "report")
        self.finish()
        subject = self._subject(self.board.model, **about)
        build_report(subject, self.fitting.reviews, threads=self.fitting.threads).save(self.files.report)
        mark_output(self.files.report, "report")
        return self.files.report

    def _subject(self, model: FittedModel, **about: Any) -> Subject:
        labels, seed = self.files.labels.annotations(), self.fitting.settings.seed
        return Subject(model, seed, checked=self.usable_checks(), annotations=labels, **about)

    # Changes

    def change(self, said: str, change: Callable[[], Board | None]) -> None:
        with self.files.changing() as before:
            board = change() or self.board
        self.steps.append(Step(said, self.board, before, self.files.contents()))
        del self.steps[: -int(np.clip(_KEPT_COMPLAINTS / (len(board.aspects) + 1), *_UNDOS))]
        self._shown = board

    def edit(self, said: str, edit: Callable[[Editor], Board | None]) -> None:
        self.change(
            said, lambda: Editor(self.board, self.reviews, self.files, self.lesson.guidance).make(edit)
        )

    def undo(self) -> str:
        if not self.steps:
            raise AspectraError("There is nothing to undo.")
        if self.steps[-1].after != self.files.contents():
            self.steps.clear()
            raise ConflictError("The files were changed outside this page since, so nothing was undone.")
        with self.files.changing():
            self.files.restore(self.steps[-1].before)
        said, self._shown, *_ = self.steps.pop()
        return said

    def questions(self, problem: str) -> Iterator[int]:
        """A complaint of each review that has no answer yet, with the best one to ask about first."""
        labels = self.files.labels.annotations()
        known = {text_key(each.text) for each in labels if not unasked(each, [problem])}
        for row in self.board.doubts(self.board.known(problem)):
            if (key := text_key(self.reviews[self.board.complaints.reviews[row]].text)) not in known:
                known.add(key)
                yield row

    def teach(
        self, said: str, problem: str, answers: Mapping[int, bool], by: Literal["model"] | None = None
    ) -> None:
        """`answers` say whether the reviews with these numbers complain of the problem."""

        def edit(editor: Editor) -> Board:
            if max(answers) >= len(self.reviews):
                raise ConflictError("This review is not in the export. Reload the page.")
            asked = [self.board.known(problem)]
            records = [answer_of(self.reviews[number], asked, asked * yes) for number, yes in answers.items()]
            self.files.labels.rewrite(
                lambda same: same,
                (replace(each, extra={"chosen_by": "model"}, labelled_by=by) for each in records),
            )
            return self.board.answered(problem, answers)

        self.edit(said, edit)
