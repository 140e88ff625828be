"""From a row's cells to its review or, in a survey, to a review for each answer."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from aspectra import limits
from aspectra.formats.reviews.columns import Columns, Sample
from aspectra.formats.reviews.ids import Entry
from aspectra.formats.reviews.names import asks
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.ratings import Ratings, Scale
from aspectra.formats.reviews.repeats import Fingerprints
from aspectra.formats.reviews.table import Faults, Labels, Table, cell_text, is_missing, quoted
from aspectra.records import Review

QUESTION = "question"

Cells = Mapping[str, Any]


def _filled(cells: Cells, column: str | None) -> str:
    return "" if column is None or is_missing(text := cell_text(cells.get(column))) else text


class RowReader:
    """For one table. `scale` and `entities` are those of the tables before it, which had `before` rows."""

    def __init__(
        self,
        table: Table,
        sample: Sample,
        columns: Columns,
        options: ReadOptions,
        scale: Scale | None,
        entities: Labels,
        before: int,
    ) -> None:
        self._table, self._columns, self._options = table, columns, options
        self._entities, self._before, self._source = entities, before, sample.source
        self.ratings = None
        if columns.rating:
            self.ratings = Ratings(table, columns.rating, sample.ratings(columns.rating), options, scale)
        first, *others = columns.text
        wording = table.questions.get(first, first)
        self._question = wording if not others and (first in table.questions or asks(wording)) else None
        self._carried = {columns.id} if others and not options.per_question else {*columns.text, columns.id}
        self._textless = Faults(table.name, table.unit)
        self._marks = None
        if options.dedupe or (options.dedupe is None and options.duplicates):
            self._marks = sample.marks(columns, options)
            survey = options.per_question or bool(columns.question)
            self._fingerprints = Fingerprints(sample.opening, survey, self._marks.timed)

    def entries(self, cells: Cells, line: int, number: int) -> list[Entry]:
        review = self._review(cells, line)
        if not self._options.per_question:
            if not review.text and review.rating is None:
                self._textless.add(line)
            return [(review, str(number))]
        review.respondent = str(number)
        answers = list(self._answers(review, cells))
        if answers or review.rating is None:
            return answers
        return [(replace(review, text="", question=None), str(number))]

    def warn(self) -> None:
        if self.ratings:
            self.ratings.warn()
        first = quoted(self._columns.text[0])
        self._textless.warn(f"nothing in {first}. An empty review keeps its place and its id.")

    def _review(self, cells: Cells, line: int) -> Review:
        columns = self._columns
        body = cell_text(cells.get(columns.text[0]))
        if len(columns.text) > 1:
            body = "\n".join(filter(None, (cell_text(cells.get(column)) for column in columns.text)))
        review = Review(cell_text(cells.get(columns.id)).strip() if columns.id else "", body)
        if columns.title or columns.after:
            _add_beside(
                review, _filled(cells, columns.title), [_filled(cells, each) for each in columns.after]
            )
        if len(review.text) > limits.MAX_REVIEW_CHARS:
            raise limits.review_too_long(review.text, self._table.where(line))
        if self.ratings:
            site = _filled(cells, self._source)
            review.rating = self.ratings.read(cell_text(cells.get(self.ratings.column)), site, line)
        if columns.entity:
            review.entity = self._entities(cell_text(cells.get(columns.entity)))
        if columns.pros:
            review.pros = cell_text(cells.get(columns.pros)) or None
        if columns.cons:
            review.cons = cell_text(cells.get(columns.cons)) or None
        review.question = (
            _filled(cells, columns.question).strip() or None if columns.question else self._question
        )
        if columns.respondent and (person := _filled(cells, columns.respondent)):
            review.respondent = f"{self._before}:{person.strip()}"  # Each file may number its people from 1.
        if columns.author:
            review.author = (
                " ".join(" ".join(_filled(cells, each) for each in columns.author).split()) or None
            )
        if self._options.keep_columns:
            review.columns = {key: value for key, value in cells.items() if key not in self._carried}
        if marks := self._marks:
            writer = " ".join(_filled(cells, column) for column in marks.writer).strip()
            others = (_filled(cells, column) for column in marks.others)
            id_, date = _filled(cells, marks.id).strip(), _filled(cells, marks.date)
            review.fingerprints = self._fingerprints(review, id_, writer, date, others)
        return review

    def _answers(self, row: Review, cells: Cells) -> Iterator[Entry]:
        columns = self._columns
        for place, column in enumerate(columns.text, 1):
            if not (text := _filled(cells, column)):
                continue
            answer = replace(row, id=row.id and f"{row.id}:{place}", text=text)
            answer.pros = text if column == columns.pros else None
            answer.cons = text if column == columns.cons else None
            answer.question = self._table.questions.get(column, column)
            answer.columns = {**(row.columns or {}), QUESTION: answer.question}
            answer.fingerprints = tuple(each ^ place for each in row.fingerprints)
            yield answer, f"{row.respondent}:{place}"


def _add_beside(review: Review, title: str, after: list[str]) -> None:
    """Put each part on a line of its own, unless the body says it already."""
    body = review.text
    # Where a writer gave no title, sites make one of the first words.
    if body.lstrip().startswith(title.strip().rstrip(".… ")):
        title = ""
    after = [part for part in after if f"\n{part}\n" not in f"\n{body}\n"]
    review.text = "\n".join(filter(None, [title, body, *after]))
    if body and review.text != body:
        start = len(title) + 1 if title else 0
        review.body = start, start + len(body)
