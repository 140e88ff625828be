"""From a table's rows to the reviews that the user chose. In a survey, each answer is a review."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from aspectra import limits
from aspectra.formats.reviews.columns import Columns, Sample
from aspectra.formats.reviews.dates import read_dates
from aspectra.formats.reviews.ids import Counts, Entry
from aspectra.formats.reviews.names import asks, fold
from aspectra.formats.reviews.options import Cell, ReadOptions, Selection
from aspectra.formats.reviews.ratings import Ratings, Scale
from aspectra.formats.reviews.table import Cells, Labels, Table, cell_text, filled, joined, quoted
from aspectra.records import Review

QUESTION = "question"


@dataclass
class Reading:
    """What the files of one pass share. `labels` spell each column's values, and at None the entities."""

    options: ReadOptions
    selection: Selection
    counts: Counts
    scale: Scale | None
    labels: dict[str | None, Labels] = field(default_factory=lambda: defaultdict(Labels))


class RowReader:
    """For one table, of which `sample` has the first rows."""

    def __init__(self, table: Table, sample: Sample, columns: Columns, reading: Reading) -> None:
        self._table, self._sample, self._columns, self._reading = table, sample, columns, reading
        self._options = options = reading.options
        self._rows_before = reading.counts.rows
        self._entities = reading.labels[None]
        self._entities.prefer(sample.values(columns.entity))
        self._ratings = None
        if rated := columns.rating:
            self._ratings = Ratings(table, rated, sample.ratings(rated), options, reading.scale)
            reading.scale = reading.scale or self._ratings.scale
        first, *others = columns.text
        wording = table.questions.get(first, first)
        self._question = wording if not others and (first in table.questions or asks(wording)) else None
        self._carried = {columns.id} if others and not options.per_question else {*columns.text, columns.id}
        is_marked = options.dedupe or (options.dedupe is None and options.duplicates)
        self._fingerprints = sample.fingerprints(columns, options) if is_marked else None

    def entries(self) -> Iterator[Entry]:
        if not self._columns.date:
            yield from (entry for entry, _, _ in self._allowed())
            return
        undated, has_period = self._table.faults(), self._options.has_period
        for entry, line, day in read_dates(self._allowed(), self._table, self._options.date_order):
            entry[0].date = day
            if not has_period or (day and self._reading.selection.covers(day)):
                yield entry
                continue
            self._reading.counts.left_out += 1
            if day is None:
                undated.add(line)
        undated.warn("left out, since a review without a date is in no period.")

    def _allowed(self) -> Iterator[tuple[Entry, int, str]]:
        """Each review that `where` allows, with its line and its date as it is written."""
        reading, date, textless = self._reading, self._columns.date, self._table.faults()
        tested = [self._cell(column, "where") for column in reading.selection.columns]
        labelled = {column: self._cell(column, "by") for column in self._options.by}
        for column in labelled:
            reading.labels[column].prefer(self._sample.values(self._sample.find(column)))
        for line, cells in self._table.rows:
            reading.counts.rows += 1
            row, number = self._review(cells, line), str(reading.counts.rows)
            if not (row.text or self._options.per_question) and row.rating is None:
                textless.add(line)
            for entry in self._answers(row, number, cells) if self._options.per_question else [(row, number)]:
                review = entry[0]
                if tested and not reading.selection.matches(tested, review, cells):
                    reading.counts.left_out += 1
                    continue
                for column, cell in labelled.items():
                    label = reading.labels[column](cell_text(cell(review, cells)))
                    review.columns = {**(review.columns or {}), column: label}
                yield entry, line, cell_text(cells.get(date)) if date else ""
        if self._ratings:
            self._ratings.warn()
        textless.warn(
            f"nothing in {quoted(self._columns.text[0])}. An empty review keeps its place and its id."
        )

    def _cell(self, wanted: str, option: str) -> Cell:
        """A column of the file, or else what was read from one: "rating", "entity" or "question"."""
        columns, name, role = self._columns, self._sample.find(wanted), fold(wanted)
        if role == QUESTION and (self._options.per_question or columns.question):
            return lambda review, _: review.question
        if role == "rating" and columns.rating and name in (None, columns.rating):
            return lambda review, _: review.rating
        column = name or (role == "entity" and columns.entity) or self._sample.named(wanted, option)
        return lambda _, cells: cells.get(column)

    def _review(self, cells: Cells, line: int) -> Review:
        columns = self._columns
        body = cell_text(cells.get(columns.text[0]))
        if len(columns.text) > 1:
            body = "\n".join(filter(None, (cell_text(cells.get(column)) for column in columns.text)))
        review = Review(cell_text(cells.get(columns.id)).strip() if columns.id else "", body)
        if columns.title or columns.after:
            _add_beside(review, filled(cells, columns.title), [filled(cells, each) for each in columns.after])
        if len(review.text) > limits.MAX_REVIEW_CHARS:
            raise limits.review_too_long(review.text, self._table.where(line))
        if self._ratings:
            site = filled(cells, self._sample.source)
            review.rating = self._ratings.read(cell_text(cells.get(self._ratings.column)), site, line)
        if columns.entity:
            review.entity = self._entities(cell_text(cells.get(columns.entity)))
        if columns.pros:
            review.pros = cell_text(cells.get(columns.pros)) or None
        if columns.cons:
            review.cons = cell_text(cells.get(columns.cons)) or None
        review.question = (
            filled(cells, columns.question).strip() or None if columns.question else self._question
        )
        if columns.respondent and (person := filled(cells, columns.respondent)):
            review.respondent = f"{self._rows_before}:{person.strip()}"  # Each file may number people from 1.
        if columns.author:
            review.author = joined(cells, columns.author) or None
        if self._options.keep_columns:
            review.columns = {key: value for key, value in cells.items() if key not in self._carried}
        if self._fingerprints:
            review.fingerprints = self._fingerprints(review, cells)
        return review

    def _answers(self, row: Review, number: str, cells: Cells) -> list[Entry]:
        """A review for each answer, or an empty one for a rating alone."""
        columns, row.respondent, answers = self._columns, number, []
        for place, column in enumerate(columns.text, 1):
            if text := filled(cells, column):
                answer = replace(row, id=row.id and f"{row.id}:{place}", text=text)
                answer.pros = text if column == columns.pros else None
                answer.cons = text if column == columns.cons else None
                answer.question = self._table.questions.get(column, column)
                answer.columns = {**(row.columns or {}), QUESTION: answer.question}
                answer.fingerprints = tuple(each ^ place for each in row.fingerprints)
                answers.append((answer, f"{number}:{place}"))
        return answers if answers or row.rating is None else [(replace(row, text="", question=None), number)]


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
