"""`aspectra report`"""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from aspectra.cli.common import (
    Json,
    Model,
    Reviews,
    Scheduler,
    Seed,
    Threads,
    check_writable,
    note,
    print_json,
    progress_bars,
)
from aspectra.cli.review_options import with_read_options
from aspectra.formats.reviews.options import ReadOptions

_DEFAULT_OUTPUT = Path("report.html")


@with_read_options
def report(
    model: Model,
    reviews: Reviews,
    *,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A page (.html) or its tables (.xlsx). Default: report.html.",
        ),
    ] = None,
    gold: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Annotations to show beside the model's spans, and to score."),
    ] = None,
    as_json: Json = False,
    seed: Seed = 0,
    threads: Threads = None,
    scheduler: Scheduler = None,
    read: ReadOptions,
) -> None:
    """Write one offline page that says what customers say."""
    from aspectra.engine.driver import connect
    from aspectra.formats.annotations import read_annotations
    from aspectra.formats.files import refuse_overwrite
    from aspectra.formats.review_files import ReviewFiles
    from aspectra.pipeline.model import FittedModel
    from aspectra.report.build import build_report, check_output
    from aspectra.report.section import Subject

    source = ReviewFiles(reviews, dataclasses.replace(read, dates=True), note)
    if output is None and not as_json:
        output = _DEFAULT_OUTPUT
    if output:
        refuse_overwrite(output, [model, gold, *source.paths])
        check_output(output)
        check_writable(output)
    annotations = read_annotations(gold) if gold else ()
    subject = Subject(FittedModel.load(model), _label(source.paths), annotations, seed)
    with connect(scheduler) as client, progress_bars() as progress:
        result = build_report(subject, subject.model.stream(source, threads=threads, client=client), progress)
    if output:
        result.save(output)
        note(f"Wrote {output}")
    if as_json:
        print_json(result.to_json())


def _label(paths: list[Path]) -> str:
    """The input, without its folders: the page is made to be mailed."""
    if len(paths) > 2:
        return f"{paths[0].name} and {len(paths) - 1:,} more files"
    return " and ".join("standard input" if str(path) == "-" else path.name for path in paths)
