"""From a model and a stream of reviews to a report, in one pass."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aspectra.errors import AspectraError
from aspectra.formats.files import atomic_write
from aspectra.formats.output import write_workbook
from aspectra.formats.output.cells import encodable
from aspectra.formats.spool import batches
from aspectra.pipeline.model import FittedModel
from aspectra.progress import Progress, silent
from aspectra.records import Review, Span
from aspectra.report.page import render_page
from aspectra.report.section import Section, Subject, Table
from aspectra.report.sections import SECTIONS
from aspectra.report.tally import Block

_BLOCK_REVIEWS = 1_000
_SUFFIXES = (".html", ".htm", ".xlsx")


@dataclass(frozen=True)
class Report:
    subject: Subject
    sections: Sequence[Section]

    def tables(self) -> dict[str, Table]:
        return {
            name: Table(header, [[_tidy(cell) for cell in row] for row in rows])
            for section in self.sections
            for name, (header, rows) in section.tables().items()
        }

    def to_json(self) -> dict[str, list[dict[str, Any]]]:
        tables = self.tables().items()
        return {
            name: [dict(zip(header, row, strict=True)) for row in rows] for name, (header, rows) in tables
        }

    def save(self, path: Path) -> None:
        check_output(path)
        if path.suffix.lower() == ".xlsx":
            write_workbook(path, self.tables())
            return
        page = render_page(self.subject, self.sections)
        with atomic_write(path) as file:
            file.write(encodable(page).encode())


def check_output(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise AspectraError(
            f"{path}: a report is a page or a workbook. End the name in .html or .xlsx, "
            "or use --json to print the tables."
        )


def build_report(
    subject: Subject, extracted: Iterable[tuple[Review, Sequence[Span]]], progress: Progress = silent
) -> Report:
    sections = [section(subject) for section in SECTIONS]
    for batch in batches(extracted, _BLOCK_REVIEWS):
        block = Block.of(batch, subject.index)
        subject.add(block)
        for section in sections:
            section.add(block)
        progress("Reading reviews", subject.tally.reviews, None)
    sections = [section for section in sections if section.applies()]
    if not subject.tally.reviews:
        raise AspectraError(
            f"{subject.source}: there are no reviews to report on. Give a file that has some."
        )
    return Report(subject, sections)


def write_report(
    model: FittedModel, reviews: Iterable[Review], path: Path, *, source: str, threads: int | None = None
) -> None:
    build_report(Subject(model, source), model.stream(reviews, threads=threads)).save(path)


def _tidy(cell: Any) -> Any:
    if isinstance(cell, str):
        return encodable(cell)
    return round(cell, 4) if isinstance(cell, float) else cell
