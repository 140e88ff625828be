"""From a table's rows to the reviews that the user chose. In a survey, each answer is a review."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from aspectra import limits
from aspectra.formats.reviews.columns import Columns, Sample
from aspectra.formats.reviews.dates import read_dates
from aspectra.formats.reviews.names import asks, fold
from aspectra.formats.reviews.options import ReadOptions, Selection
from aspectra.formats.reviews.ratings import Ratings, Scale
from aspectra.formats.reviews.table import Cells, Table, cell_text, filled, joined, label_key
from aspectra.records import Review
from aspectra.text.marks import normalize

# A review, and the id that its place in the input gives it.
Entry = tuple[Review, str]


@dataclass
class Counts:
    """What a reading has met. `total` is the number that it will give, where it had to read ahead."""

    rows: int = 0
    left_out: int = 0
    duplicates: int = 0
    total: int = 0
    id_column: str | None = None


class Labels(dict[str, str | None]):
    """Maps the cells of a column to one spelling of each value, and a missing one to None."""

    def __init__(self) -> None:
        self._by_key: dict[str, str | None] = {"": None}

    def __missing__(self, cell: str) -> str | None:
        spelling = self._by_key.setdefault(label_key(cell), normalize("NFC", " ".join(cell.split())))
        return self.setdefault(cell, spelling)

    def prefer(self, sample: Sample, column: str | None) -> Self:
        """Take the commonest spelling in the sample, where a value has none yet."""
        for cell, _ in Counter(sample.columns[column].values if column else ()).most_common():
            self.__missing__(cell)
        return self


class Reading:
    """What the files of one pass share."""

    def __init__(self, options: ReadOptions, counts: Counts, scale: Scale | None) -> None:
        self.options, self.counts, self.scale = options, counts, scale
        self.selection, self._labels = Selection(options), defaultdict[str | None, Labels](Labels)

    def entries(self, table: Table, sample: Sample, columns: Columns) -> Iterator[Entry]:
        allowed = self._allowed(table, sample, columns)
        if not columns.date:
            yield from (entry for entry, _, _ in allowed)
            return
        strict = bool(self.options.dates or self.options.has_period)
        for entry, line, day in read_dates(allowed, table, self.options.date_order, strict):
            entry[0].date = day
            if not self.options.has_period or (day and self.selection.covers(day)):
                yield entry
                continue
            self.counts.left_out += 1
            if day is None:
                table.fault(line, "left out, since a review without a date is in no period.")

    def _allowed(self, table: Table, sample: Sample, columns: Columns) -> Iterator[tuple[Entry, int, str]]:
        """Each review that `where` allows, with its line and its date as it is written."""
        options, counts, allows = self.options, self.counts, self.selection.allows
        review_of = self._review_maker(table, sample, columns)

        def getter(wanted: str, option: str) -> Callable[[Review, Cells], str]:
            """Of a column, or else of what was read from one: "rating", "entity" or "question"."""
            name, role = sample.find(wanted), fold(wanted)
            is_rating = role == "rating" and columns.rating and name in (None, columns.rating)
            if is_rating or (role == "question" and (options.per_question or columns.question)):
                return lambda review, _: cell_text(getattr(review, role))
            column = name or (role == "entity" and columns.entity) or sample.named(wanted, option)
            return lambda _, cells: cell_text(cells.get(column))

        tested = [(name, getter(name, "where")) for name in self.selection.columns]
        labelled = [(name, getter(name, "by")) for name in options.by]
        labels = {name: self._labels[name].prefer(sample, sample.find(name)) for name in options.by}
        for line, cells in table.rows:
            counts.rows += 1
            row = review_of(cells, line), str(counts.rows)
            for entry in _answers(*row, cells, table, columns) if options.per_question else [row]:
                review = entry[0]
                # Every condition sees every row, so that it knows which of its values never occur.
                if tested and False in [allows(name, get(review, cells)) for name, get in tested]:
                    counts.left_out += 1
                    continue
                for name, get in labelled:
                    review.columns = {**(review.columns or {}), name: labels[name][get(review, cells)]}
                yield entry, line, cell_text(cells.get(columns.date)) if columns.date else ""

    def _review_maker(self, table: Table, sample: Sample, columns: Columns) -> Callable[[Cells, int], Review]:
        options, rows_before = self.options, self.counts.rows
        entities = self._labels[None].prefer(sample, columns.entity)
        if rated := columns.rating:
            first_cells = [(filled(row, rated), filled(row, sample.site)) for row in sample.rows]
            ratings = Ratings(table, rated, first_cells, options.rating_scale, self.scale)
            self.scale = ratings.scale
        first, *others = columns.text
        wording = sample.columns[first].question
        question = wording if not others and (first in table.questions or asks(wording)) else None
        carried = {columns.id} if others and not options.per_question else {*columns.text, columns.id}
        is_marked = options.dedupe or (options.dedupe is None and options.duplicates)
        fingerprints = sample.fingerprints(columns, options) if is_marked else None

        def review_of(cells: Cells, line: int) -> Review:
            get: Callable[[Any], Any] = cells.get
            body = cell_text(get(first))
            if others:
                body = "\n".join(filter(None, map(cell_text, map(get, columns.text))))
            review = Review(cell_text(get(columns.id)).strip() if columns.id else "", body, question=question)
            if columns.title or columns.after:
                _add_beside(review, *(filled(cells, each) for each in (columns.title, *columns.after)))
            if len(review.text) > limits.MAX_REVIEW_CHARS:
                raise limits.review_too_long(review.text, table.where(line))
            if rated:
                review.rating = ratings.read(cell_text(get(rated)), filled(cells, sample.site), line)
            if not review.text and review.rating is None and not options.per_question:
                table.fault(line, "nothing in {}. An empty review keeps its place and its id.", first)
            if columns.entity:
                review.entity = entities[cell_text(get(columns.entity))]
            if columns.pros or columns.cons:
                review.pros = cell_text(get(columns.pros)) or None
                review.cons = cell_text(get(columns.cons)) or None
            if columns.question:
                review.question = filled(cells, columns.question).strip() or None
            if columns.respondent and (person := filled(cells, columns.respondent)):
                review.respondent = f"{rows_before}:{person.strip()}"  # Each file may number people from 1.
            if columns.author:
                review.author = joined(cells, columns.author) or None
            if options.keep_columns:
                review.columns = {key: value for key, value in cells.items() if key not in carried}
            if fingerprints:
                review.fingerprints = fingerprints(review, cells)
            return review

        return review_of


def _answers(row: Review, number: str, cells: Cells, table: Table, columns: Columns) -> list[Entry]:
    """A review for each answer, or an empty one for a rating alone."""
    row.respondent, answers = number, []
    for place, column in enumerate(columns.text, 1):
        if text := filled(cells, column):
            answer = replace(row, id=row.id and f"{row.id}:{place}", text=text)
            answer.pros = text if column == columns.pros else None
            answer.cons = text if column == columns.cons else None
            answer.question = table.questions.get(column, column)
            answer.columns = {**(row.columns or {}), "question": answer.question}
            answer.fingerprints = tuple(each ^ place for each in row.fingerprints)
            answers.append((answer, f"{number}:{place}"))
    return answers if answers or row.rating is None else [(replace(row, text="", question=None), number)]


def _add_beside(review: Review, title: str, *after: str) -> None:
    """Put each part on a line of its own, unless the body says it already."""
    body = review.text
    # Where a writer gave no title, sites make one of the first words.
    title = "" if body.lstrip().startswith(title.strip().rstrip(".… ")) else title
    new = [part for part in after if f"\n{part}\n" not in f"\n{body}\n"]
    review.text = "\n".join(filter(None, [title, body, *new]))
    if body and review.text != body:
        start = len(title) + bool(title)
        review.body = start, start + len(body)
