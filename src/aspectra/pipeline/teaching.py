"""A language model labels a sample of reviews, from top to bottom."""

import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, Literal, NamedTuple

from aspectra.errors import AspectraError, AspectraWarning, warn
from aspectra.evaluation.f1 import score
from aspectra.evaluation.significance import bootstrap
from aspectra.formats.annotations import (
    aspects_of,
    read_annotations,
    write_annotations,
)
from aspectra.formats.aspects import read_aspects, write_aspects
from aspectra.formats.destination import check_output
from aspectra.formats.files import StrPath, extension, is_stream
from aspectra.inputs import as_annotations, as_guidance, as_reviews
from aspectra.pipeline.fit import fit
from aspectra.pipeline.labels import reconciled
from aspectra.pipeline.model import FittedModel
from aspectra.progress import Progress, silent
from aspectra.records import Annotation, Guidance, Review
from aspectra.settings import Settings, TextOptions
from aspectra.teachers.chat import BadReply, Chat, messages
from aspectra.teachers.language_model import Labeller, Question, proposal_question, propose
from aspectra.teachers.sampling import POOL, choose, divide, draw
from aspectra.text.language import detect_language, language_code
from aspectra.wording import counted

MAX_PARALLEL = 256
# So many failures in a row are the model's or the server's fault, and going on would only cost money.
_HOPELESS = 10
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
    interval: tuple[float, float] | None


@dataclass
class Lesson:
    """What `teach` gives. `lost` pairs the id of each review that got no usable reply with the cause.

    `usage` counts "requests", "input_tokens", "output_tokens" and replies "reused". After a dry run it is an
    estimate, and `prompt` holds the messages of one request.
    """

    aspects: Guidance
    annotations: list[Annotation] = field(default_factory=list, repr=False)
    check: Check | None = None
    lost: list[tuple[str, str]] = field(default_factory=list)
    usage: dict[str, int] = field(default_factory=dict)
    prompt: list[dict[str, str]] = field(default_factory=list, repr=False)


def teach(
    reviews: Iterable[str | Review | None] | Path,
    *,
    llm: str | None = None,
    llm_model: str | None = None,
    annotations: Iterable[Annotation] | None = None,
    aspects: Guidance | Mapping[str, Sequence[str]] | Sequence[str] | None = None,
    sample: int | Literal["all"] = 500,
    examples: int = 20,
    parallel: int = 4,
    language: str | None = None,
    output: StrPath | None = None,
    dry_run: bool = False,
    random_state: int = 0,
    progress: Progress = silent,
) -> Lesson:
    """Have the language model `llm_model`, at the OpenAI-compatible address `llm`, label `sample` reviews.

    It is told the `aspects` and shown up to `examples` of the `annotations`; given neither, it proposes
    aspects first. `parallel` requests run at a time. With `output`, the labels are written there, and replies
    are kept beside it so that no run pays for one twice. `dry_run` sends and writes nothing.
    """
    _check_counts(sample, examples, parallel)
    path = _checked_output(output)
    known, guidance = reconciled(as_annotations(annotations), as_guidance(aspects))
    journal = path and path.with_name(f"{path.name}.replies")
    with nullcontext() if dry_run and llm is None else Chat(llm, llm_model, journal) as chat:
        pool = draw(as_reviews(reviews), known, sample, random_state)
        language = language and language_code(language)
        named = {name: () for one in known for name in aspects_of(one)} | dict(guidance.aspects)
        guidance = replace(guidance, aspects=dict(sorted(named.items())))
        if not named:
            guidance = _proposed(None if dry_run else chat, pool, path, progress) or guidance

        shown, tested = divide([one for one in known if not one.labelled_by], examples, random_state)
        labeller = Labeller(guidance, shown, language or detect_language([one.text for one in pool[:1000]]))
        size = len(pool) if sample == "all" else sample
        own = None
        if (tested and not dry_run) or 1 < size < len(pool):
            progress("Fitting the fast model", 0, None)
            settings = Settings(seed=random_state, text=TextOptions(language))
            own = _quiet_fit(pool[:POOL], [one for one in known if one not in tested], guidance, settings)
        chosen = choose(pool, size, own.extract(pool) if own and 1 < size < len(pool) else ())
        if chat is None or dry_run:
            asked = [*(review for review, _ in chosen), *(Review(one.id, one.text) for one in tested)]
            first = [] if guidance.aspects else [proposal_question(pool)]
            return _preview([*first, *(q for one in asked for q in labeller.questions(one))], guidance, chat)

        lesson, asking = Lesson(guidance), _Asking(chat, labeller, parallel, progress)
        try:
            if own and tested:
                lesson.check = _check(asking, own, tested)
            for number, annotation in asking.label([review for review, _ in chosen], "Labelling"):
                annotation.extra = {"chosen_by": "model"} if chosen[number][1] else None
                lesson.annotations.append(annotation)
        except (AspectraError, KeyboardInterrupt) as error:
            _say_how_to_resume(error, journal)
            raise
    order = {review.text: number for number, (review, _) in enumerate(chosen)}
    lesson.annotations.sort(key=lambda one: order[one.text])
    lesson.lost = asking.lost
    lesson.usage = {key: chat.usage[key] for key in ("requests", "input_tokens", "output_tokens", "reused")}
    if output is not None and lesson.annotations:
        write_annotations(lesson.annotations, output, "jsonl")
    return lesson


def _check_counts(sample: Any, examples: Any, parallel: Any) -> None:
    if sample != "all" and not (isinstance(sample, int) and sample >= 0):
        raise AspectraError(f"`sample` is {sample!r}. Give a number of reviews, or `sample='all'`.")
    if not (isinstance(examples, int) and examples >= 0):
        raise AspectraError(f"`examples` is {examples!r}. Give a number of reviews, from 0.")
    if not (isinstance(parallel, int) and 1 <= parallel <= MAX_PARALLEL):
        raise AspectraError(
            f"`parallel` is {parallel!r}. Give a number of requests, from 1 to {MAX_PARALLEL}."
        )


def _checked_output(output: StrPath | None) -> Path | None:
    """The file to write, if it is one. It may replace a model's labels, and nothing else."""
    if output is None or str(output) == "-" or is_stream(path := Path(output)):
        return None
    if extension(path) not in (".jsonl", ".ndjson", ""):
        raise AspectraError(f"{path}: only JSON Lines can say who made a label. End the name with .jsonl.")
    check_output(path, "annotations")
    if path.exists() and path.stat().st_size:
        try:
            with warnings.catch_warnings(action="ignore", category=AspectraWarning):
                replaceable = all(one.labelled_by for one in read_annotations(path))
        except AspectraError:
            replaceable = False
        if not replaceable:
            raise AspectraError(
                f"{path}: holds something other than a model's labels, which would be lost. "
                "Give `output` another name."
            )
    return path


def proposal_path(output: Path) -> Path:
    return output.with_name(f"{Path(output.name.removesuffix('.gz')).stem}.aspects.toml")


def _proposed(
    chat: Chat | None, pool: Sequence[Review], output: Path | None, progress: Progress
) -> Guidance | None:
    """The aspects that an earlier run proposed, as the user has edited them, or else a new proposal."""
    if output and proposal_path(output).exists():
        guidance = read_aspects(proposal_path(output))
        if not guidance.aspects:
            raise AspectraError(f"{proposal_path(output)}: names no aspect. Add some, or delete the file.")
        return reconciled([], guidance)[1]
    if chat is None:
        return None
    progress("Proposing aspects", 0, None)
    try:
        guidance = propose(chat, pool)
    except BadReply as error:
        raise AspectraError(
            f"{chat.model} proposed no aspects: {error}. Use a larger model, or name them with `aspects`."
        ) from None
    if output:
        write_aspects(guidance, proposal_path(output))
    return reconciled([], guidance)[1]


def _quiet_fit(
    reviews: Sequence[Review], annotations: Sequence[Annotation], guidance: Guidance, settings: Settings
) -> FittedModel:
    """Its advice on seeds and the like is for a model that the user keeps."""
    with warnings.catch_warnings(action="ignore", category=AspectraWarning):
        return fit(reviews, annotations, guidance, settings)


def _preview(questions: Sequence[Question], guidance: Guidance, chat: Chat | None) -> Lesson:
    due = [each.tokens() for each in questions if not (chat and chat.knows(each.system, each.turns))]
    usage = {
        "requests": len(due),
        "input_tokens": sum(read for read, _ in due),
        "output_tokens": sum(written for _, written in due),
        "reused": len(questions) - len(due),
    }
    prompt = messages(questions[0].system, questions[0].turns) if questions else []
    return Lesson(guidance, usage=usage, prompt=prompt)


class _Asking:
    """Labels reviews in parallel, and keeps count of those that are lost."""

    def __init__(self, chat: Chat, labeller: Labeller, parallel: int, progress: Progress) -> None:
        self.chat, self._labeller, self._parallel, self._progress = chat, labeller, parallel, progress
        self.lost: list[tuple[str, str]] = []

    def label(self, reviews: Sequence[Review], stage: str) -> Iterator[tuple[int, Annotation]]:
        """Each review's number and labels, as they come."""
        stopped, in_a_row, done = threading.Event(), 0, 0

        def label(number: int) -> tuple[int, Annotation | AspectraError | None]:
            try:
                return number, None if stopped.is_set() else self._labeller.label(self.chat, reviews[number])
            except AspectraError as error:
                if not isinstance(error, BadReply):
                    stopped.set()
                return number, error

        self._progress(stage, 0, len(reviews))
        failure = None
        # Unlike an executor's, these threads don't hold up Ctrl-C until their requests end.
        with ThreadPool(self._parallel) as threads:
            try:
                # After a failure the loop goes on, so that replies under way are not paid for in vain.
                for number, result in threads.imap_unordered(label, range(len(reviews))):
                    self._progress(stage, done := done + 1, len(reviews))
                    if isinstance(result, Annotation):
                        in_a_row = 0
                        yield number, result
                    elif isinstance(result, BadReply):
                        self._lose(reviews[number], result)
                        in_a_row += 1
                        if in_a_row >= min(_HOPELESS + self._parallel, len(reviews)):
                            stopped.set()
                            failure = failure or AspectraError(
                                f"{self.chat.model} had no usable reply for {counted(in_a_row, 'review')} "
                                f"in a row, lastly as {result}. Use a larger model, or a longer context."
                            )
                    failure = failure or (None if isinstance(result, Annotation | BadReply) else result)
            finally:
                stopped.set()
        if failure:
            raise failure

    def _lose(self, review: Review, error: BadReply) -> None:
        self.lost.append((review.id, str(error)))
        warn(f"Lost review {review.id}: {error}. Another run asks for it again.")


def _check(asking: _Asking, own: FittedModel, tested: Sequence[Annotation]) -> Check:
    """The teacher and the fast model on annotations that neither has seen. Warns if the teacher is worse."""
    reviews = [Review(one.id, one.text) for one in tested]
    taught = dict(sorted(asking.label(reviews, "Testing the teacher"), key=lambda pair: pair[0]))
    gold = [tested[number] for number in taught]
    theirs = score(gold, [one.spans for one in taught.values()])
    ours = score(gold, own.extract([one.text for one in gold]))
    if any(one.spans and not one.review_labels for one in gold):
        _, low, high = bootstrap(theirs, ours)["micro"]["difference"]
        interval = (low, high) if len(gold) >= _LEAST_RESAMPLED else None
        check = Check(len(gold), "word", theirs.micro, ours.micro, interval)
    else:
        check = Check(len(gold), "review", theirs.mention_pairs.micro.f1, ours.mention_pairs.micro.f1, None)
    if check.teacher < check.own:
        doubt = "" if check.interval and check.interval[1] < 0 else " With so few, that could be chance."
        warn(
            f"{asking.chat.model} is worse than aspectra's own model: an F1 of {check.teacher:.0f} against "
            f"{check.own:.0f} on {check.reviews:,} of your annotated reviews.{doubt} Its labels may do harm. "
            "Use a larger model, or describe each aspect in the aspects file."
        )
    return check


def _say_how_to_resume(error: BaseException, journal: Path | None) -> None:
    if journal and journal.exists():
        advice = f"The replies so far are in {journal}: run the same again to go on from there."
        if isinstance(error, KeyboardInterrupt):
            error.add_note(advice)
        else:
            error.args = (f"{error} {advice}",)
