"""From a model and a stream of reviews to a report: its tables, its page and its workbook."""

import datetime
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from aspectra.errors import AspectraError, warn
from aspectra.formats.annotations import read_annotations
from aspectra.formats.destination import check_output, mark_output
from aspectra.formats.files import StrPath, atomic_write
from aspectra.formats.output import encodable, write_workbook
from aspectra.formats.output.frames import FrameMaker
from aspectra.formats.reviews import ReviewFiles
from aspectra.formats.reviews.dates import parse_period
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.repeats import Unrepeated
from aspectra.inputs import as_annotated, as_reviews
from aspectra.pipeline.model import FittedModel
from aspectra.progress import Progress, silent
from aspectra.records import Annotation, Review
from aspectra.report.checks import ThemeCheck, read_theme_checks, theme_checks_path
from aspectra.report.digest import render_digest
from aspectra.report.earlier import Export, read_beside
from aspectra.report.notebook import Tables
from aspectra.report.page import render_page
from aspectra.report.section import Section, Subject, Table
from aspectra.report.sections import SECTIONS
from aspectra.report.sections.overview import Overview
from aspectra.report.tally import Extracted, by_respondent
from aspectra.wording import counted

if TYPE_CHECKING:
    from distributed import Client

_SUFFIXES = (".html", ".htm", ".xlsx", ".md")


@dataclass(frozen=True)
class Report:
    """`sections` are those that the reviews have the data for, by name."""

    subject: Subject
    sections: Mapping[str, Section]

    @property
    def overview(self) -> Overview:
        return cast(Overview, self.sections["overview"])

    def tables(self) -> dict[str, Table]:
        return {
            name: Table(header, ([_tidy(cell) for cell in row] for row in rows))
            for section in self.sections.values()
            for name, (header, rows) in section.tables().items()
        }

    def to_json(self) -> dict[str, list[dict[str, Any]]]:
        return {name: table.records() for name, table in self.tables().items()}

    def save(self, path: StrPath) -> None:
        check_format(path)
        if Path(path).suffix.lower() == ".xlsx":
            sheets = {name: sheet for each in self.sections.values() for name, sheet in each.sheets().items()}
            write_workbook(path, self.tables() | sheets)
        else:
            is_digest = Path(path).suffix.lower() == ".md"
            page = render_digest(self.overview) if is_digest else render_page(self.subject, self.sections)
            with atomic_write(path) as file:
                file.write(encodable(page).encode())
        mark_output(path, "report")


def check_format(path: StrPath) -> None:
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise AspectraError(
            f"{path}: a report is a page, a workbook or a digest. End it in .md, .html or .xlsx."
        )


def read_checked(
    checked: StrPath | Iterable[Annotation] | None,
) -> tuple[Sequence[Annotation], list[ThemeCheck]]:
    """A checked sample and, if it is a file, the checks of themes that are kept beside it."""
    if not isinstance(checked, str | os.PathLike):
        return list(checked or ()), []
    path, beside = Path(checked), theme_checks_path(checked)
    themes = read_theme_checks(beside)
    if themes and (path == beside or not path.exists() or not path.stat().st_size):
        return [], themes
    if not (sample := read_annotations(path)):
        raise AspectraError(f"{path}: holds no checked reviews. Check some with `aspectra annotate`.")
    return sample, themes


def read_against(against: Any, options: ReadOptions) -> Export | datetime.date | None:
    """An earlier export, which is read as the later one is but for its dates, or else a date."""
    if against is None or isinstance(against, datetime.date):
        return against and datetime.date(against.year, against.month, against.day)
    if isinstance(against, str) and not Path(against).exists():
        if period := parse_period(against, options.date_order):
            return period[0]
        if not set(against) & set("*?["):
            raise AspectraError(
                f"`against` {against!r}: is neither a file nor one clear date, such as 2024-01-31."
            )
    options = replace(options, since=None, until=None, by=())
    if isinstance(against, str | os.PathLike):
        files = ReviewFiles([Path(against)], options)
        return Export(source_label(files.paths), files, files.paths)
    reviews = as_reviews(against, dedupe=options.dedupe is not False, options=options)
    return Export("the earlier reviews", reviews)


def build_report(
    subject: Subject,
    reviews: Iterable[Review],
    *,
    threads: int | None = None,
    client: "Client | None" = None,
    progress: Progress = silent,
) -> Report:
    def extract(model: FittedModel, reviews: Iterable[Review]) -> Extracted:
        return model.stream_found(by_respondent(reviews), threads=threads, client=client, progress=progress)

    subject.read(extract(subject.model, as_annotated(reviews, subject.checked)))
    if not subject.reviews:
        rows = subject.ratings_alone + subject.non_answers
        why = f": none of its {counted(rows, 'row')} says anything" if rows else ""
        raise AspectraError(
            f"{subject.source or 'The input'}: there are no reviews to report on{why}. "
            "Give some, or choose their column with `text_columns`."
        )
    export = subject.against if isinstance(subject.against, Export) else None
    subject.new_problems, subject.earlier = read_beside(subject, extract, export, subject.namer)
    if isinstance(reviews, ReviewFiles):
        subject.selection, subject.duplicates = reviews.options.selection(), reviews.counts.duplicates
    elif isinstance(reviews, Unrepeated):
        subject.duplicates = reviews.duplicates
    for caution in subject.cautions:
        warn(caution)
    for grouping in subject.groupings[1:]:
        if not grouping.total:
            warn(f"No review has a value in the column {grouping.column!r}, so nothing is compared by it.")
    sections = {kind.name: section for kind in SECTIONS if (section := kind(subject)).applies()}
    if subject.timeline.drifts:
        warn(subject.timeline.warning)
    return Report(subject, sections)


def report_tables(
    model: FittedModel,
    items: Any,
    path: StrPath | None,
    *,
    by: Sequence[str],
    checked: StrPath | Iterable[Annotation] | None,
    threads: int | None,
    client: "Client | None",
    dedupe: bool = True,
    against: Any = None,
    **about: Any,
) -> Tables:
    """What `AspectExtractor.report` does. `about` holds further fields of `Subject`."""
    by = (by,) if isinstance(by, str) else tuple(by)
    about["checked"], about["theme_checks"] = read_checked(checked)
    about["against"] = read_against(against, ReadOptions(dates=True, dedupe=dedupe))
    subject, inputs = Subject(model, model.settings.seed, by, **about), list[Path]()
    reviews = as_reviews(items, dedupe=dedupe, options=ReadOptions(dates=True, by=by))
    if isinstance(reviews, ReviewFiles):
        subject.source, inputs = source_label(reviews.paths), reviews.paths
    if path is not None:
        check_format(path)
        check_output(path, "report", [*inputs, *getattr(subject.against, "paths", ())])
    report = build_report(subject, reviews, threads=threads, client=client)
    if path is not None:
        report.save(path)
    return Tables(report.tables(), render_digest(report.overview), FrameMaker.like(items, reviews))


def source_label(paths: Sequence[Path]) -> str:
    """The input, without its folders: the page is made to be mailed."""
    if len(paths) > 2:
        return f"{paths[0].name} and {len(paths) - 1:,} more files"
    return " and ".join("standard input" if str(path) == "-" else path.name for path in paths)


def _tidy(cell: Any) -> Any:
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, str):
        return encodable(cell)
    return round(cell, 4) if isinstance(cell, float) else cell
