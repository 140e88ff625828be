"""`aspectra report`"""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import StrEnum
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aspectra.cli.common import (
    Json,
    Scheduler,
    Threads,
    note,
    option,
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
    from aspectra.formats.reviews import ReviewFiles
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
    seed: Annotated[int | None, option("--seed", "N", "Default: the model's, or else 0.")] = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    read: ReadOptions,
) -> None:
    """Write one offline page: what to fix, how many people it affects, and whether it is getting worse."""
    from aspectra.text.language import DETECTOR

    model_file, paths = (files[0], files[1:]) if _is_model(files[0]) else (None, files)
    if not model_file:
        DETECTOR.start(threads)  # It unpacks while the rest loads.
    from aspectra.engine import connect
    from aspectra.formats.annotations import read_annotations
    from aspectra.formats.destination import check_output
    from aspectra.formats.reviews import ReviewFiles
    from aspectra.pipeline import beside
    from aspectra.pipeline.evidence import Refined, evidence, kept_work
    from aspectra.pipeline.model import FittedModel
    from aspectra.report.build import build_report, check_format, read_against, read_checked, source_label
    from aspectra.report.section import Subject
    from aspectra.settings import Settings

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

    reviews = source if model_file and not llm else _Kept(source)
    model = FittedModel.load(model_file) if model_file else None
    lessons = beside.kept_lessons(model, model_file) if model and model_file else []
    if seed is None:
        seed = model.settings.seed if model else 0
    choices = {"mask": not no_mask, "seed": seed, "threads": threads}
    with (
        connect(scheduler) as client,
        progress_bars() as progress,
        hired(llm, llm_model, sample, model_file or save or output, **choices, progress=progress) as teacher,
    ):

        def learn(labels: list[Annotation], listed: Guidance) -> FittedModel:
            from aspectra.pipeline.fit import fit

            settings = Settings(seed=seed)
            return fit(reviews, labels, listed, settings, threads=threads, client=client, progress=progress)

        words: dict[str, Any] = {}
        taught: list[Annotation] = []
        if teacher:
            from aspectra.pipeline.distilling import distil, read_for

            if model:
                distilled = read_for(teacher, model, reviews, given, lessons)
            else:
                distilled = distil(teacher, reviews, given, Guidance(), learn, save, reporting=True)
            model, taught, words = distilled.model, distilled.labels, distilled.words()
        elif not model:
            note("No model was given, so one is fitted to these reviews first.")
            model = learn(given, (save and beside.kept_aspects(beside.aspects_path(save))) or Guidance())
        if model_file and not model.baseline:
            note(f"{model_file} is from before 3.0. It can't find new problems until `fit --update`.")
        refined = kept_work(model_file) if model_file else Refined()
        again = partial(ReviewFiles, source.paths, source.options)
        labels, kept = evidence(model, lessons, refined, again, given, taught)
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
            checked=checks or kept,
            theme_checks=theme_checks,
            annotations=labels,
            mask=not no_mask,
            period=period and period.value,
            against=earlier,
            selection=read.selection(),
            duplicates=source.counts.duplicates,  # Kept reviews have been read by now.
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
    from aspectra.report.counts import COMPLAINT
    from aspectra.report.rounding import about, between
    from aspectra.report.sections.overview import ON_SCREEN

    subject, overview, movement = result.subject, result.overview, result.overview.movement
    say(overview.opening)
    if news := [[movement.label(m.item), str(m), subject.quote(m.item) or ""] for m in movement.news]:
        print_table([movement.news_heading, "Change", "Typical quote"], news[:ON_SCREEN])
    elif movement.calm:
        say(movement.calm)
    if movement.command:
        say(f"To add what is new to the model: {movement.command}")
    rows, problems = [], {item: subject.items[item].name for item in subject.problems[:ON_SCREEN]}
    for item, name in problems.items():
        share, checked = subject.share(item, COMPLAINT), subject.estimates.basis[item, COMPLAINT] == "checked"
        figures = about(share) + " ✓" * checked, between(share), overview.found(item)
        rows.append([name, *figures, "; ".join(overview.details(item)), subject.quote(item) or ""])
    if rows:
        heading = "To fix" if subject.ranked else "Complaint"
        print_table([heading, "About", "Range", "Reviews", "Largest themes", "Typical quote"], rows)
    for item, name in problems.items():
        if sentences := [sentence for sentence, _ in overview.summaries[item]]:
            say(f"A language model's summary of {name}: {' '.join(sentences)}")
    for heading, named in overview.lists.items():
        say(f"{heading}: {named}.")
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
    """Reviews that both a fit and the report need. Their files are read once, as a pipe has to be."""

    def __init__(self, source: "ReviewFiles") -> None:
        self._source, self.name = source, source.name

    @cached_property
    def _tape(self) -> Iterable[list[Any]]:
        from aspectra.formats.spool import batches
        from aspectra.report.counts import Tape

        return Tape(batches(self._source, 256))

    def __iter__(self) -> Iterator[Review]:
        for batch in self._tape:
            yield from batch
