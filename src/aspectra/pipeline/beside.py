"""The files that are kept beside a model: its list of aspects, and a language model's labels."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from aspectra.errors import AspectraWarning, warn
from aspectra.formats.annotations import aspects_of, read_annotations, review_key, write_annotations
from aspectra.formats.aspects import read_aspects, write_aspects
from aspectra.formats.destination import check_output, mark_output, marked_kind
from aspectra.formats.files import StrPath, is_stream
from aspectra.formats.reviews import ReviewFiles
from aspectra.pipeline.editing import followed
from aspectra.pipeline.model import FittedModel
from aspectra.records import Annotation, Guidance
from aspectra.wording import counted


def aspects_path(output: Path) -> Path:
    return output.with_name(f"{Path(output.name.removesuffix('.gz')).stem}.aspects.toml")


def labels_path(model_file: Path) -> Path:
    return model_file.with_name(f"{model_file.stem}.taught.jsonl")


def refined_path(model_file: Path) -> Path:
    return model_file.with_name(f"{model_file.stem}.labels.jsonl")


def labels_in(path: Path) -> list[Annotation]:
    return read_annotations(path) if path.is_file() and path.stat().st_size else []


def make_way(path: Path, labels: Sequence[Annotation], reread: bool = False) -> None:
    """Keep what a file would lose if it held these labels. With `reread`, a review's old ones are no loss."""
    key = (lambda one: review_key(one.text)) if reread else repr
    staying = set(map(key, labels))
    if lost := [one for one in labels_in(path) if key(one) not in staying]:
        earlier = path.with_name(f"{path.stem}-earlier.jsonl")
        write_annotations([*labels_in(earlier), *lost], earlier, "jsonl")
        warn(f"{path} is replaced, so {counted(len(lost), 'labelled review')} of it moved to {earlier}.")


def write_labels(annotations: Sequence[Annotation], output: StrPath) -> None:
    check_output(output, "taught")  # someone may have corrected the old labels meanwhile
    make_way(Path(output), annotations, reread=True)
    write_annotations(annotations, output, "jsonl")
    mark_output(output, "taught")


def kept_lessons(model: FittedModel, model_file: Path) -> list[Annotation]:
    """What an update must learn again: a language model's labels, and the answers given in `refine`."""
    refined = labels_in(refined_path(model_file))
    taught = labels_in(labels_path(model_file)) if model.origin.taught else []
    labels = {review_key(one.text): one for one in taught if model.trained_on(one.text)}
    for one in (one for one in refined if one.asked is None):
        # The copy that `refine` has edited wins, unless it is left from a model with another list.
        key, suits = review_key(one.text), all(map(model.knows, aspects_of(one)))
        if suits if key in labels else one.labelled_by:
            labels[key] = one
    return [*labels.values(), *(one for one in refined if one.asked is not None)]


def taught_labels(model: FittedModel, model_file: Path) -> list[Annotation]:
    """A language model's labels for the fit, as later edits have left them."""
    lessons = kept_lessons(model, model_file)
    return followed(model, [one for one in lessons if one.asked is None and model.trained_on(one.text)])


def kept_aspects(path: Path) -> Guidance | None:
    """The list that a person or a language model wrote there. One that `save` wrote only describes a fit."""
    return read_aspects(path) if path.exists() and marked_kind(path) != "aspects" else None


def kept_labels(model: FittedModel, model_file: Path, files: ReviewFiles) -> list[Annotation]:
    """A language model's labels for the fit, unless these files have reviews that the fit had not."""
    is_kept = labels_path(model_file).exists() or refined_path(model_file).exists()
    if not (model.origin.taught and is_kept) or any(str(p) == "-" or is_stream(p) for p in files.paths):
        return []
    held = set(model.held.tolist())
    with warnings.catch_warnings(action="ignore", category=AspectraWarning):  # the main reading gives them
        for review in ReviewFiles(files.paths, files.options.counted_once()):
            if review.text and held.isdisjoint(review.fingerprints) and not model.trained_on(review.text):
                return []
    return taught_labels(model, model_file)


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
