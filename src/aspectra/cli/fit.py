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
from aspectra.cli.teach import Llm, LlmModel, Mask, Sample, hired, rereadable
from aspectra.formats.reviews.options import ReadOptions
from aspectra.records import Annotation, Guidance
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
    aspects: Annotated[
        Path | None, _file("--aspects", "Aspects, seed words and constraints (TOML or a spreadsheet).")
    ] = None,
    update: Annotated[Path | None, _file("--update", "Add the reviews to this model.", "MODEL")] = None,
    llm: Llm = None,
    llm_model: LlmModel = None,
    sample: Sample = None,
    mask: Mask = True,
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
    source = ReadAhead(
        reviews, replace(read.counted_once(), ids=bool(llm)), note, 1 if scheduler else threads
    )
    from aspectra.cli.summary import print_summary
    from aspectra.engine import connect
    from aspectra.engine.checkpoints import CheckpointFile
    from aspectra.formats.annotations import read_annotations
    from aspectra.formats.aspects import read_aspects
    from aspectra.formats.destination import check_output, mark_output
    from aspectra.pipeline.beside import kept_lessons, labels_path
    from aspectra.pipeline.fit import fit as fit_model
    from aspectra.pipeline.model import FittedModel

    check_output(
        output, "model", [*source.paths, *(annotations or ()), aspects, update, choices.get("stop_words")]
    )
    previous = FittedModel.load(update) if update else None
    settings = _settings(previous.settings if previous else Settings(), choices)
    checkpoint = CheckpointFile(output.with_name(f"{output.name}.checkpoint"), resume=resume)
    given = [annotation for path in annotations or () for annotation in read_annotations(path)]
    given += kept_lessons(previous, update) if update and previous else []
    guidance = read_aspects(aspects) if aspects else Guidance()
    texts, taught = rereadable(source) if llm else source, False
    options = {"mask": mask, "seed": settings.seed, "language": settings.text.language, "threads": threads}
    with (
        connect(scheduler) as client,
        progress_bars() as progress,
        hired(llm, llm_model, sample, output, **options, progress=progress) as teacher,
        checkpoint,
    ):

        def learn(labels: list[Annotation], listed: Guidance) -> FittedModel:
            source.note = None if teacher else note  # a teacher has read the files once
            engine: dict[str, Any] = {"threads": threads, "client": client, "checkpoint": checkpoint}
            return fit_model(texts, labels, listed, settings, previous=previous, **engine, progress=progress)

        if teacher:
            from aspectra.pipeline.distilling import distil

            distilled = distil(teacher, texts, given, guidance, learn, output, previous=previous)
            model, taught = distilled.model, bool(distilled.labels)
        else:
            model = learn(given, guidance)
        model.save(output)
        mark_output(output, "model")
    if as_json:
        print_json(model.describe())
    else:
        print_summary(model, output)
    if taught:
        note(f"The language model's labels are in {labels_path(output)}.")


def _settings(base: Settings, choices: dict[str, Any]) -> Settings:
    if "stop_words" in choices:
        choices = choices | {"stop_words": _stop_words(choices["stop_words"])}

    def chosen(options: Any) -> Any:
        return replace(options, **{f.name: choices[f.name] for f in fields(options) if f.name in choices})

    return replace(chosen(base), text=chosen(base.text), inference=chosen(base.inference))


def _stop_words(source: str) -> tuple[str, ...]:
    from aspectra.formats.aspects import read_stop_words

    return () if source.lower() == "none" else read_stop_words(source)
