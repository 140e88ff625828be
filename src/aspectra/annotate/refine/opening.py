"""Starting `aspectra refine`, from nothing, from a model, or from the files of an earlier run."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path

from filelock import FileLock, Timeout

from aspectra.annotate.learner import Learner, Lesson
from aspectra.annotate.refine.files import Files
from aspectra.annotate.refine.workshop import Fitting, Workshop
from aspectra.annotate.sample import text_key
from aspectra.annotate.store import beside
from aspectra.errors import AspectraError
from aspectra.formats.annotations import read_annotations
from aspectra.formats.aspects import editable, read_aspects
from aspectra.formats.destination import check_output
from aspectra.inputs import as_annotated
from aspectra.pipeline import labels
from aspectra.pipeline.beside import aspects_path, kept_aspects, labels_path
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.origin import text_hash
from aspectra.records import Review
from aspectra.settings import Settings
from aspectra.wording import counted

# Every review is held in memory, and counted again after each edit.
MOST_REVIEWS = 100_000


def files_for(model: Path, aspects: Path | None, inputs: Sequence[Path]) -> Files:
    """Refuse now whatever would make the first change fail, or overwrite the reviews."""
    if given := [path for path in inputs if path.suffix.lower() == ".aspectra"]:
        raise AspectraError(
            f"{given[0]}: is a model. To refine it, give it to -o, and the reviews alone before."
        )
    if not model.exists():
        check_output(model, "model", inputs)
    elif not model.is_file() or not os.access(model, os.W_OK):
        raise AspectraError(f"{model}: cannot be written. Give -o another name.")
    if aspects:
        read_aspects(aspects)
    files = Files(model, editable(aspects, aspects_path(model)) if aspects else aspects_path(model))
    for path in (model, files.steering.path, files.labels.path, files.checks.path):
        if path.exists() and any(source.exists() and source.samefile(path) for source in inputs):
            raise AspectraError(f"{path}: holds the reviews, and would be overwritten. Give -o another name.")
    return files


@contextmanager
def open_workshop(
    reviews: Iterable[Review], files: Files, annotations: Sequence[Path], seed: int, threads: int | None
) -> Iterator[Workshop]:
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(beside(files.model, "refining"), timeout=0))
        except Timeout:
            raise AspectraError(
                f"{files.model}: is being refined already. Use that page, or stop it."
            ) from None
        files.recover()
        model = FittedModel.load(files.model) if files.model.exists() else None
        if model and model.settings.model != "segment":
            raise AspectraError(
                f"{files.model}: only the default model can be refined. Give -o another name."
            )
        taught = [labels_path(files.model)] if not files.labels.path.exists() else []
        given = [
            each for path in (*annotations, *filter(Path.exists, taught)) for each in read_annotations(path)
        ]
        known = {text_key(each.text) for each in files.labels.annotations()}
        added = [each for each in given if text_key(each.text) not in known]
        lesson = Lesson([*files.labels.annotations(), *added], files.steering.guidance())
        kept = kept_aspects(files.steering.path) is not None
        if model and not kept:
            lesson = lesson._replace(guidance=model.guidance)
            _check_labels(model, lesson, files.model)

        held = list(
            islice(
                as_annotated(reviews, [*lesson.annotations, *files.checks.annotations()]), MOST_REVIEWS + 1
            )
        )
        if len(held) > MOST_REVIEWS:
            raise AspectraError(
                f"The page holds {MOST_REVIEWS:,} reviews at most. Choose some with `since` or `where`: "
                "the model that you make will report on all of them."
            )
        if not any(character.isalnum() for review in held for character in review.text):
            raise AspectraError(
                "No review has any words. Check the file, or name its text with `text_columns`."
            )
        current = model is not None and _has_learnt(model, lesson, files)
        files.labels.rewrite(lambda same: same, added)
        if (
            model
            and not (copy := files.named("before.aspectra")).exists()
            and not files.steering.path.exists()
        ):
            shutil.copyfile(files.model, copy)
        lesson = lesson._replace(annotations=files.labels.annotations())
        first = (lesson, model) if model and current else None
        fitting = Fitting(held, model.settings if model else Settings(seed=seed), threads, first)
        learner = stack.enter_context(closing(Learner(fitting)))
        yield Workshop(fitting, files, learner, model.guidance if model and not kept else None)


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
    return same and guidance == model.guidance and not (newer and files.steering.path.exists())
