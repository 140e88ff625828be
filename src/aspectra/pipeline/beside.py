"""The files that are kept beside a model: its list of aspects, and a language model's labels."""

from pathlib import Path

from aspectra.formats.aspects import read_aspects, write_aspects
from aspectra.formats.destination import mark_output, marked_kind
from aspectra.pipeline.model import FittedModel
from aspectra.records import Guidance


def aspects_path(output: Path) -> Path:
    return output.with_name(f"{Path(output.name.removesuffix('.gz')).stem}.aspects.toml")


def labels_path(model_file: Path) -> Path:
    return model_file.with_name(f"{model_file.stem}.taught.jsonl")


def kept_aspects(path: Path) -> Guidance | None:
    """The list that a person or a language model wrote there. One that `save` wrote only describes a fit."""
    return read_aspects(path) if path.exists() and marked_kind(path) != "aspects" else None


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
