"""The files that are kept beside a model: its list of aspects, and a language model's labels."""

import warnings
from pathlib import Path

from aspectra.errors import AspectraWarning
from aspectra.formats.annotations import read_annotations
from aspectra.formats.aspects import read_aspects, write_aspects
from aspectra.formats.destination import mark_output, marked_kind
from aspectra.formats.files import is_stream
from aspectra.formats.reviews import ReviewFiles
from aspectra.pipeline.model import FittedModel
from aspectra.records import Annotation, Guidance


def aspects_path(output: Path) -> Path:
    return output.with_name(f"{Path(output.name.removesuffix('.gz')).stem}.aspects.toml")


def labels_path(model_file: Path) -> Path:
    return model_file.with_name(f"{model_file.stem}.taught.jsonl")


def refined_path(model_file: Path) -> Path:
    return model_file.with_name(f"{model_file.stem}.labels.jsonl")


def kept_lessons(model: FittedModel, model_file: Path) -> list[Annotation]:
    """What an update must learn again: a language model's labels, and the answers given in `refine`."""
    if refined_path(model_file).exists():
        refined = read_annotations(refined_path(model_file))
        if lessons := [one for one in refined if one.asked is not None or one.labelled_by]:
            return lessons
    path = labels_path(model_file)
    return read_annotations(path) if model.origin.taught and path.exists() else []


def kept_aspects(path: Path) -> Guidance | None:
    """The list that a person or a language model wrote there. One that `save` wrote only describes a fit."""
    return read_aspects(path) if path.exists() and marked_kind(path) != "aspects" else None


def kept_labels(model: FittedModel, model_file: Path, files: ReviewFiles) -> list[Annotation]:
    """A language model's labels for the fit, unless these files have reviews that the fit had not."""
    path = labels_path(model_file)
    if not (model.origin.taught and path.exists()) or any(str(p) == "-" or is_stream(p) for p in files.paths):
        return []
    held = set(model.held.tolist())
    with warnings.catch_warnings(action="ignore", category=AspectraWarning):  # the main reading gives them
        for review in ReviewFiles(files.paths, files.options.counted_once()):
            if review.text and held.isdisjoint(review.fingerprints) and not model.trained_on(review.text):
                return []
    return [one for one in read_annotations(path) if model.trained_on(one.text)]


def save(model: FittedModel, path: Path) -> None:
    """The model and, unless a list is kept there, an aspects file to edit for the next fit."""
    model.save(path)
    mark_output(path, "model")
    if kept_aspects(listed := aspects_path(path)) is None:
        descriptions = {
            aspect.name: model.guidance.descriptions.get(aspect.name)
            or ", ".join(theme.name for theme in model.theme_list if theme.aspect == aspect.name)
            for aspect in model.aspects
            if aspect.name not in (model.general_aspect, model.other_aspect)
        }
        listed.unlink(missing_ok=True)
        write_aspects(Guidance(descriptions=descriptions), listed)
        mark_output(listed, "aspects")
