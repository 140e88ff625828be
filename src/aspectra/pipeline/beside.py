"""The files kept beside a model: its aspects, a language model's labels, and the work of `refine`."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from aspectra.errors import warn
from aspectra.formats.annotations import aspects_of, read_annotations, review_key, write_annotations
from aspectra.formats.aspects import read_aspects, write_aspects
from aspectra.formats.destination import check_output, mark_output, marked_kind
from aspectra.formats.files import StrPath, atomic_write, is_stream
from aspectra.pipeline.model import FittedModel
from aspectra.records import Annotation, Guidance
from aspectra.wording import counted


def aspects_path(output: Path) -> Path:
    return output.with_name(f"{Path(output.name.removesuffix('.gz')).stem}.aspects.toml")


def labels_path(model_file: Path) -> Path:
    return model_file.with_name(f"{model_file.stem}.taught.jsonl")


def refined_path(model_file: Path) -> Path:
    return model_file.with_name(f"{model_file.stem}.labels.jsonl")


def checks_path(model_file: Path) -> Path:
    return model_file.with_name(f"{model_file.stem}.checked.jsonl")


def hidden(path: Path, suffix: str) -> Path:
    """A hidden file that belongs to `path`, the same under whichever link `path` is reached."""
    real = path.resolve()
    return real.with_name(f".{real.name}.{suffix}")


def write(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)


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


def kept_aspects(path: Path) -> Guidance | None:
    """The list that a person or a language model wrote there. One that `save` wrote only describes a fit."""
    return read_aspects(path) if path.exists() and marked_kind(path) != "aspects" else None


def carry(source: Path, target: Path, taught: bool = True) -> None:
    """Give a model the answers, the checks and, with `taught`, the labels of the one that it is made from.

    Call it before the model is saved: `refine` takes labels that are newer than their model for unlearnt.
    """
    if is_stream(target):
        return
    for path_of in [refined_path, checks_path] + [labels_path] * taught:
        theirs, ours = path_of(source), path_of(target)
        if theirs.exists() and theirs.resolve() != ours.resolve():
            make_way(ours, labels_in(theirs))
            write(ours, theirs.read_bytes())
            if marked_kind(theirs) == "taught":
                mark_output(ours, "taught")
    if (place := bookmark_of(source)).get("export") is not None and source.resolve() != target.resolve():
        if not checks_path(source).exists():  # Any that lie here may be of another export.
            make_way(checks_path(target), [])
            checks_path(target).unlink(missing_ok=True)
        write(hidden(target, "session"), json.dumps(place | {"port": 0, "carried": True}).encode())


def bookmark_of(model_file: Path) -> dict[str, Any]:
    """The bookmark that `refine` left, if it is whole."""
    with suppress(FileNotFoundError, ValueError, TypeError):
        return dict(json.loads(hidden(model_file, "session").read_bytes()))
    return {}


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
