"""Starting `aspectra refine`, from nothing, from a model, or from the files of an earlier run."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from aspectra.annotate.advice import Lesson
from aspectra.annotate.bookmark import Bookmark
from aspectra.annotate.disk import check_apart, locked
from aspectra.annotate.refine.files import Files
from aspectra.annotate.refine.workshop import Fitting, Workshop
from aspectra.annotate.sample import NO_WORDS
from aspectra.annotate.worker import Worker
from aspectra.errors import AspectraError
from aspectra.formats.annotations import read_annotations
from aspectra.formats.aspects import read_aspects
from aspectra.formats.destination import check_output
from aspectra.inputs import as_annotated
from aspectra.pipeline import labels
from aspectra.pipeline.beside import carry, kept_aspects, kept_lessons, labels_path
from aspectra.pipeline.evidence import MOST_REVIEWS, taught_labels
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.origin import row_key, text_hash
from aspectra.records import Guidance, Review
from aspectra.settings import Settings
from aspectra.wording import counted


def files_for(model: Path, aspects: Path | None, inputs: Sequence[Path]) -> Files:
    """Refuse now whatever would make the first change fail, or overwrite the reviews."""
    if given := [path for path in inputs if path.suffix.lower() == ".aspectra"]:
        raise AspectraError(f"{given[0]}: is a model. To refine it, give it to -o, after the reviews.")
    if not model.exists():
        check_output(model, "model", inputs)
    elif not model.is_file() or not os.access(model, os.W_OK):
        raise AspectraError(f"{model}: cannot be written. Give -o another name.")
    if aspects:
        read_aspects(aspects)
    files = Files(model, aspects)
    for path in (model, *files.paths):
        check_apart(path, inputs, "-o")
    return files


@contextmanager
def open_workshop(
    reviews: Iterable[Review], files: Files, annotations: Sequence[Path], seed: int, threads: int | None
) -> Iterator[Workshop]:
    path, listed = files.model, files.guidance.path
    with locked(path, "refining", seconds=0):
        files.recover()
        model = FittedModel.load(path) if path.exists() else None
        if model and model.settings.model != "segment":
            raise AspectraError(f"{path}: only the default model can be refined. Give -o another name.")
        if labels_path(path).exists() and not (model or files.labels.path.exists()):
            annotations = [*annotations, labels_path(path)]
        known = {entry.key for entry in files.labels.read()}
        given = [each for file in annotations for each in read_annotations(file)]
        given += taught_labels(model, kept_lessons(model, path)) if model else []
        added = [each for each in given if row_key(each.text) not in known]
        implied = model.guidance if model and _knows_more(model, kept_aspects(listed)) else None
        lesson = Lesson([*files.labels.annotations(), *added], implied or files.guidance.read())
        if model and (implied or not files.labels.path.exists()):
            _check_labels(model, lesson, path)
        held = _held(as_annotated(reviews, [*lesson.annotations, *files.checks.annotations()]))
        is_current = model and _has_learnt(model, lesson, files)

        before, place = files.named("before.aspectra"), Bookmark(path).read()
        if model and not before.exists() and (place.carried or not place.export):
            carry(path, before)
            shutil.copyfile(path, before)
        files.labels.add(added)
        first = (lesson._replace(annotations=files.labels.annotations()), model) if is_current else ()
        fitting = Fitting(held, model.settings if model else Settings(seed=seed), threads, *first)
        with closing(Worker(fitting)) as learner:
            yield Workshop(fitting, files, learner, implied)


def _knows_more(model: FittedModel, kept: Guidance | None) -> bool:
    """Whether the aspects file is absent, or has only what a language model added to the user's list."""
    added = {n: line for n, line in model.guidance.descriptions.items() if kept and n in kept.descriptions}
    return not kept or bool(model.origin.taught and kept == Guidance({n: [] for n in added}, [], [], added))


def _held(reviews: Iterable[Review]) -> list[Review]:
    if len(held := list(islice(reviews, MOST_REVIEWS + 1))) > MOST_REVIEWS:
        raise AspectraError(
            f"The page holds {MOST_REVIEWS:,} reviews at most. Choose some with `since` or `where`: "
            "the model that you make will report on all of them."
        )
    if not any(character.isalnum() for review in held for character in review.text):
        raise AspectraError(NO_WORDS)
    return held


def _check_labels(model: FittedModel, lesson: Lesson, path: Path) -> None:
    if missing := {*model.origin.annotated} - {text_hash(each.text) for each in lesson.annotations}:
        raise AspectraError(
            f"{path} learnt from {counted(len(missing), 'annotated review')}, which a refit would forget. "
            "Give their file with `annotations`, or give -o a new name to start without them."
        )


def _has_learnt(model: FittedModel, lesson: Lesson, files: Files) -> bool:
    """False after a kill during a refit, and after the files were edited by hand."""
    annotations, guidance = labels.reconciled(lesson.annotations, lesson.guidance)
    newer = files.labels.path.exists() and files.labels.path.stat().st_mtime > files.model.stat().st_mtime
    same = {text_hash(each.text) for each in annotations if each.asked is None} == {*model.origin.annotated}
    return same and guidance == model.guidance and not (newer and files.guidance.path.exists())
