"""`aspectra report`"""

import shlex
from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aspectra.cli.common import (
    Json,
    Scheduler,
    Seed,
    Threads,
    note,
    print_json,
    print_table,
    progress_bars,
    say,
)
from aspectra.cli.review_options import as_flags, with_read_options
from aspectra.cli.teach import Llm, LlmModel, Sample, hired
from aspectra.errors import AspectraError
from aspectra.formats.reviews.options import ReadOptions
from aspectra.records import Annotation, Guidance, Review

if TYPE_CHECKING:
    from aspectra.report.build import Report

_DEFAULT_OUTPUT = Path("report.html")
_Unit = StrEnum("_Unit", "day week month quarter year")


def _file(description: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar="FILE", help=description)


@with_read_options
def report(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="[MODEL] REVIEWS",
            help="Files, folders or globs; - is standard input. With no model first, one is fitted.",
        ),
    ],
    *,
    output: Annotated[
        Path | None,
        _file(
            "A page (.html), a workbook (.xlsx) or a digest (.md). Default: report.html.", "--output", "-o"
        ),
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Compare by this column too. Repeatable.")
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|DATE", help="Compare with an earlier export, or from a date on with before it."
        ),
    ] = None,
    period: Annotated[
        _Unit | None,
        typer.Option(help="The period of the trends. By default it suits the dates."),
    ] = None,
    checked: Annotated[
        Path | None, _file("Annotations of a random sample of these reviews, to correct the shares by.")
    ] = None,
    annotations: Annotated[
        list[Path] | None, _file("Reviews that it covers get its spans in place of the model's. Repeatable.")
    ] = None,
    gold: Annotated[Path | None, _file("Annotations to show beside the model's spans, and to score.")] = None,
    no_mask: Annotated[
        bool, typer.Option("--no-mask", help="Keep contact details and authors' names in the report.")
    ] = False,
    llm: Llm = None,
    llm_model: LlmModel = None,
    sample: Sample = None,
    save: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="Keep the fitted model, with its aspects and labels beside it."),
    ] = None,
    as_json: Json = False,
    seed: Seed = 0,
    threads: Threads = None,
    scheduler: Scheduler = None,
    read: ReadOptions,
) -> None:
    """Write one offline page: what to fix, how many people it affects, and whether it is getting worse."""
    from aspectra.engine import connect
    from aspectra.formats.annotations import read_annotations
    from aspectra.formats.destination import check_output
    from aspectra.formats.files import is_stream
    from aspectra.formats.reviews import ReviewFiles
    from aspectra.pipeline import beside
    from aspectra.pipeline.model import FittedModel
    from aspectra.report.build import build_report, check_format, read_against, read_checked, source_label
    from aspectra.report.section import Subject
    from aspectra.settings import Settings

    model_file, paths = (files[0], files[1:]) if _is_model(files[0]) else (None, files)
    if not paths:
        raise AspectraError(f"{model_file}: is a model. Give the reviews after it.")
    if model_file and save:
        raise AspectraError(f"--save keeps a new model, but {model_file} is given. Leave out one of the two.")
    columns = tuple(dict.fromkeys([*(by or ()), *(["question"] if read.per_question else [])]))
    source = ReviewFiles(paths, replace(read.counted_once(), dates=True, by=columns), note)
    earlier = read_against(against, source.options)
    exports = [*source.paths, *getattr(earlier, "paths", ())]
    if output is None and not as_json:
        output = _DEFAULT_OUTPUT
    if output:
        check_format(output)
        check_output(output, "report", [model_file, gold, checked, *(annotations or ()), *exports])
    check_output(save, "model", [output, gold, checked, *(annotations or ()), *exports])
    given = [annotation for path in annotations or () for annotation in read_annotations(path)]
    checks, theme_checks = read_checked(checked)
    marked = read_annotations(gold) if gold else ()

    reviews: Iterable[Review] = source
    first: Iterable[Review] = ReviewFiles(paths, replace(read.counted_once(), ids=False))
    if (llm or not model_file) and any(str(path) == "-" or is_stream(path) for path in source.paths):
        first = reviews = _Kept(source)
    model = FittedModel.load(model_file) if model_file else None
    choices = {"mask": not no_mask, "seed": seed, "threads": threads}
    with (
        connect(scheduler) as client,
        progress_bars() as progress,
        hired(llm, llm_model, sample, model_file or save or output, **choices, progress=progress) as teacher,
    ):

        def learn(labels: list[Annotation], listed: Guidance) -> FittedModel:
            from aspectra.pipeline.fit import fit

            settings = Settings(seed=seed)
            return fit(first, labels, listed, settings, threads=threads, client=client, progress=progress)

        words: dict[str, Any] = {}
        if teacher:
            from aspectra.pipeline.distilling import distil, read_for

            if model:
                distilled = read_for(teacher, model, reviews, given)
            else:
                distilled = distil(teacher, reviews, given, Guidance(), learn, save, reporting=True)
            model, given, words = distilled.model, [*given, *distilled.labels], distilled.words()
            source.note = None  # how the files are read has been said
        elif model and model_file:
            if not model.baseline:
                note(f"{model_file} is from before 3.0. It can't find new problems until `fit --update`.")
            given = given or beside.kept_labels(model, model_file, source)
        else:
            note("No model was given, so one is fitted to these reviews first.")
            model = learn(given, (save and beside.kept_aspects(beside.aspects_path(save))) or Guidance())
        if save:
            beside.save(model, model_file := save)
            note(f"Wrote {save}")
        names = [path.name for path in paths] if len(paths) <= 2 else ["REVIEWS"]
        subject = Subject(
            model,
            seed,
            columns,
            source=source_label(source.paths),
            gold=marked,
            checked=checks,
            theme_checks=theme_checks,
            annotations=given,
            mask=not no_mask,
            period=period and period.value,
            against=earlier,
            selection=read.selection(),
            duplicates=source.counts.duplicates,  # A pipe has been read by now.
            arguments=shlex.join([*names, *as_flags(read)]),
            model_file=shlex.quote(model_file.name) if model_file else None,
            **words,
        )
        result = build_report(subject, reviews, threads=threads, client=client, progress=progress)
    if output:
        result.save(output)
    if as_json:
        print_json(result.to_json())
    else:
        print_findings(result)
    if output:
        note(f"Wrote {output}")


def print_findings(result: "Report") -> None:
    """The first screen, in the same words."""
    from aspectra.report.counts import MENTION, PRAISE, REQUEST
    from aspectra.report.rounding import about, between
    from aspectra.report.sections.movement import Movement
    from aspectra.report.sections.overview import ON_SCREEN, Overview

    overview, movement = result.sections["overview"], result.sections["movement"]
    assert isinstance(overview, Overview) and isinstance(movement, Movement)
    say(" ".join(filter(None, [overview.lead, overview.left_out, overview.warning])))
    if news := [[movement.label(m.item), str(m), result.subject.quote(m.item) or ""] for m in movement.news]:
        print_table([movement.news_heading, "Change", "Typical quote"], news[:ON_SCREEN])
    elif movement.calm:
        say(movement.calm)
    if movement.command:
        say(f"To add what is new to the model: {movement.command}")
    rows = [
        [
            each.name,
            about(each.share) + " ✓" * (each.basis == "checked"),
            between(each.share),
            each.found,
            "; ".join(each.details),
            each.quote or "",
        ]
        for each in overview.problems[:ON_SCREEN]
    ]
    if rows:
        print_table(
            [
                "To fix" if result.subject.ranked else "Complaint",
                "About",
                "Range",
                "Reviews",
                "Largest themes",
                "Typical quote",
            ],
            rows,
        )
        for each in overview.problems[:ON_SCREEN]:
            if sentences := [sentence for sentence, _ in overview.summaries[each.item]]:
                say(f"A language model's summary of {each.name}: {' '.join(sentences)}")
    subject = result.subject
    for heading, items, measure in (
        ("ask for", subject.requested, REQUEST),
        ("love", overview.loved, PRAISE),
        ("mention most", [] if subject.knows_sentiment else subject.aspects, MENTION),
    ):
        if named := [
            f"{subject.items[item].name} ({about(subject.share(item, measure))})" for item in items[:3]
        ]:
            say(f"What people {heading}: {', '.join(named)}.")
    if overview.lead:
        say(" ".join(filter(None, [overview.unplaced, overview.trust, overview.advice])))


def _is_model(path: Path) -> bool:
    """By its name or, since a model can have any name, by how it starts."""
    if path.suffix.lower() == ".aspectra":
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(25)[8:] == b'{"__metadata__":{'


class _Kept:
    """Reviews from a pipe, which both the fit and the report have to read."""

    def __init__(self, reviews: Iterable[Review]) -> None:
        from aspectra.formats.spool import batches
        from aspectra.report.counts import Tape

        self._tape = Tape(batches(reviews, 256))

    def __iter__(self) -> Any:
        return chain.from_iterable(self._tape)
