"""`aspectra fit`"""

from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from aspectra.cli.common import (
    Json,
    Reviews,
    Scheduler,
    Threads,
    note,
    print_json,
    progress_bars,
)
from aspectra.cli.review_options import with_read_options
from aspectra.cli.settings_options import with_settings_options
from aspectra.formats.reviews.options import ReadOptions
from aspectra.records import Guidance
from aspectra.settings import Settings


def _file(flag: str, description: str, metavar: str = "FILE") -> Any:
    return typer.Option(flag, metavar=metavar, help=description)


@with_read_options
@with_settings_options
def fit(
    reviews: Reviews,
    *,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    annotations: Annotated[
        list[Path] | None, _file("--annotations", "Reviews with their spans marked. Repeatable.")
    ] = None,
    aspects: Annotated[Path | None, _file("--aspects", "Aspects, seed words and constraints (TOML).")] = None,
    update: Annotated[Path | None, _file("--update", "Add the reviews to this model.", "MODEL")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from where this fit was stopped.")] = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    choices: dict[str, Any],
    read: ReadOptions,
) -> None:
    """Learn aspects from reviews, guided by annotations, seed words, both or neither."""
    from aspectra.formats.read_ahead import ReadAhead

    # The reviews are already being read while the rest loads.
    source = ReadAhead(reviews, replace(read, ids=False), note, 1 if scheduler else threads)
    from aspectra.cli.summary import print_summary
    from aspectra.engine import connect
    from aspectra.engine.checkpoints import CheckpointFile
    from aspectra.formats.annotations import read_annotations
    from aspectra.formats.aspects import read_aspects
    from aspectra.formats.destination import check_output
    from aspectra.pipeline.fit import fit as fit_model
    from aspectra.pipeline.model import FittedModel

    check_output(
        output, "model", [*source.paths, *(annotations or ()), aspects, update, choices.get("stop_words")]
    )
    previous = FittedModel.load(update) if update else None
    settings = _settings(previous.settings if previous else Settings(), choices)
    checkpoint = CheckpointFile(output.with_name(f"{output.name}.checkpoint"), resume=resume)
    with connect(scheduler) as client, progress_bars() as progress, checkpoint:
        model = fit_model(
            source,
            [annotation for path in annotations or () for annotation in read_annotations(path)],
            read_aspects(aspects) if aspects else Guidance(),
            settings,
            previous=previous,
            threads=threads,
            client=client,
            checkpoint=checkpoint,
            progress=progress,
        )
        model.save(output)
    if as_json:
        print_json(model.describe())
    else:
        print_summary(model, output)


def _settings(base: Settings, choices: dict[str, Any]) -> Settings:
    if "stop_words" in choices:
        choices = choices | {"stop_words": _stop_words(choices["stop_words"])}

    def chosen(options: Any) -> Any:
        return replace(options, **{f.name: choices[f.name] for f in fields(options) if f.name in choices})

    return replace(chosen(base), text=chosen(base.text), inference=chosen(base.inference))


def _stop_words(source: str) -> tuple[str, ...]:
    from aspectra.formats.aspects import read_stop_words

    return () if source.lower() == "none" else read_stop_words(source)
