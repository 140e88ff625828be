"""Choosing the column that plays each part of a review, or asking the user where several fit."""

from collections import defaultdict
from itertools import chain, islice
from typing import NamedTuple

from aspectra import limits
from aspectra.errors import AspectraError, near_matches, warn
from aspectra.formats.reviews.names import fold
from aspectra.formats.reviews.options import ReadOptions, Selection
from aspectra.formats.reviews.ranks import RANKS, Column, Text, authors
from aspectra.formats.reviews.repeats import Fingerprinter, fingerprinter
from aspectra.formats.reviews.table import Table, best, check_width, filled, listed, quoted

_SAMPLE_ROWS = 1000
_ROW_NUMBER = r"^(?:column 1|unnamed: \d+|index|row|#|__index_level_0__)$"
# What differs between two exports of one review.
_CHANGING = f"{_ROW_NUMBER}|updat|modifi|scrap|crawl|export|status|likes"
_SITE = r"^(?:review[ _]?)?(?:source|site|platform|portal|channel|quelle|plattform|fuente)$"


class Columns(NamedTuple):
    """The column that plays each part. The `title` is read before the text, and `after` after it."""

    text: tuple[str, ...]
    after: tuple[str, ...]
    author: tuple[str, ...]
    title: str | None = None
    id: str | None = None
    rating: str | None = None
    date: str | None = None
    entity: str | None = None
    pros: str | None = None
    cons: str | None = None
    question: str | None = None
    respondent: str | None = None

    @property
    def read(self) -> list[str]:
        return [name for name in (self.title, *self.text, *self.after) if name]

    def describe(self, per_question: bool) -> str:
        kind, joiner = ("answers", " and ") if per_question else ("text", " + ")
        parts = [f"{kind} from {listed(self.read, joiner)}"]
        for role in self._fields[self._fields.index("id") :]:
            if (name := getattr(self, role)) and (name in self.read or role not in ("pros", "cons")):
                parts.append(f"{role} from {quoted(name)}")
        return ", ".join(parts)


class Sample:
    """A table's first `rows`, which stay in it, and its `columns` by name."""

    def __init__(self, table: Table) -> None:
        first, cells, chars = [], defaultdict[str, list[str]](list), 0
        for row in islice(table.rows, _SAMPLE_ROWS):
            first.append(row)
            for name in row[1]:
                cells[name].append(text := filled(row[1], name))
                chars += len(text)
            if chars > limits.MAX_ROW_CHARS:  # So that an overlong review is refused promptly.
                break
        check_width(len(cells), table.name)
        table.rows = chain(first, table.rows)
        self._name, self.rows = table.name, [row for _, row in first]
        self.columns = {
            name: Column(name, list(filter(None, texts)), table.questions.get(name, name))
            for name, texts in cells.items()
        }
        # The site that a review is from, in an export that gathers several.
        self.site = next((name for name, column in self.columns.items() if column.named(_SITE)), None)

    def find(self, wanted: str) -> str | None:
        """The column of this name, in any case, or of this number."""
        by_number = {str(number): name for number, name in enumerate(self.columns, 1)}
        by_name = {fold(name): name for name in reversed(self.columns)}
        return wanted if wanted in self.columns else (by_number | by_name).get(fold(wanted))

    def named(self, wanted: str, option: str) -> str:
        if (column := self.find(wanted)) is not None:
            return column
        raise AspectraError(
            f"{self._name}: has no column {quoted(wanted)}.{near_matches(wanted, self.columns)} "
            f"Give `{option}` one of {listed(self.columns)}."
        )

    def choose(self, options: ReadOptions) -> Columns:
        """The user's columns, and for the other parts those that the rows suggest."""
        text = tuple(self.named(wanted, "text_columns") for wanted in options.text_columns)
        given = {role: getattr(options, f"{role}_column", None) for role in RANKS}
        chosen = {role: wanted and self.named(wanted, f"{role}_column") for role, wanted in given.items()}

        def free() -> list[Column]:
            return [column for name, column in self.columns.items() if name not in (*text, *chosen.values())]

        def settle(role: str, is_used: object = True) -> str | None:
            chosen[role] = (chosen[role] or self._best(role, free())) if is_used else None
            return chosen[role]

        # Beside a text that the user names, only the pros and cons that they name are read.
        sides = [name for side in ("pros", "cons") if (name := settle(side)) and (given[side] or not text)]
        if settle("question", not options.per_question) and not (text or any(c.text_rank for c in free())):
            chosen["question"] = None  # With nothing to answer them, the questions are the text.
        text = text or self._text(free(), sides, options.per_question)
        after = tuple(name for name in sides if name not in text)
        title = settle("title", not options.text_columns)
        if options.per_question:
            text, after, chosen["title"] = (*text, *after, *filter(None, [title])), (), None
        is_rated = options.ratings or "rating" in map(fold, (*Selection(options).columns, *options.by))
        settle("respondent", chosen["question"])
        settle("id", options.ids)
        settle("rating", is_rated)
        if not settle("date", options.dates or options.has_period) and options.has_period:
            raise AspectraError(
                f"{self._name}: `since` and `until` need dates, and no column looks like them. "
                "Name it with `date_column`."
            )
        settle("entity")
        are_unnamed = all(column.kinds <= {"unknown", "id"} for column in self.columns.values())
        if is_rated and are_unnamed and not chosen["rating"]:
            # Where names say nothing, the rating is the one column of 1 to 5 that is no row count.
            few = [c for c in free() if c.kinds == {"unknown"} and 1 < len(set(c.values)) < len(c.values)]
            stars = [column.name for column in few if set(column.values) <= set("12345")]
            chosen["rating"] = stars[0] if len(stars) == 1 else None
        writers = authors(free())
        if options.dates is None and not chosen["date"]:  # Last, so that no other part changes.
            chosen["date"] = self.find(options.date_column or "") or self._best("date", free())
        return Columns(text, after, writers, **chosen)

    def _text(self, columns: list[Column], sides: list[str], per_question: bool) -> tuple[str, ...]:
        answers = [c.name for c in columns if per_question and (c.is_free_text() or c.may_be_open())]
        if per_question and (answers or sides):
            return tuple(name for name in self.columns if name in answers + sides)
        named = (column for column in columns if column.text_rank >= Text.LOOSELY_NAMED)
        if sides and not any(column.is_varied or column.has_phrases for column in named):
            return tuple(sides)
        if len(columns) == 1 and columns[0].is_wording:
            return (columns[0].name,)
        if not (top := max((column.text_rank for column in columns), default=Text.NOT)):
            raise AspectraError(
                f"{self._name}: no column looks like the text of reviews. Name it with `text_columns`. "
                f"The columns are {listed(column.name for column in columns)}."
            )
        likely = [column for column in columns if column.text_rank == top]
        if top == Text.NAMED and not any(column.is_prose for column in likely):
            # A "Feedback" column of Yes and No, or an empty one, must not hide the real text.
            if all(column.repeats for column in likely):
                likely = [column for column in columns if column in likely or column.is_free_text()]
        else:
            likely = [column for column in likely if column.is_prose or column.is_open] or likely
            longest = max(likely, key=lambda column: column.size)
            is_named = top > Text.PROSE or any("question" in column.kinds for column in likely)
            rivals = [column for column in likely if is_named or 2.5 * column.size > longest.size]
            likely = [longest, *(column for column in rivals if column.values != longest.values)]
        if len(likely) > 1:
            offered = [c.with_example() for c in columns if c in likely or c.is_free_text()]
            raise AspectraError(
                f"{self._name}: the reviews' text could be in {listed(offered, ' or ', str)}. Name one with "
                "`text_columns`, or several to join them. `per_question=True` makes each answer a review."
            )
        return (likely[0].name,)

    def _best(self, role: str, columns: list[Column]) -> str | None:
        ranks = {column.name: rank for column in columns if (rank := RANKS[role](column))}
        if role != "rating":
            return next(iter(best(ranks)), None)
        # Unless it is named as the rating, a question that few answered is about something else.
        values, n_rows = {column.name: column.values for column in columns}, len(self.rows)
        ranks = {key: rank for key, rank in ranks.items() if rank >= 5 or 2 * len(values[key]) >= n_rows}
        likely, verdicts = best(ranks), [name for name, rank in ranks.items() if rank == 2]
        if all(values[name] == values[likely[0]] for name in likely):
            return next(iter(likely), None)
        if len(verdicts) == 1:
            return verdicts[0]  # Of the whole, where the ratings are of its parts.
        # Ratings teach sentiment, so the wrong one is worse than none.
        either = listed(likely, " or ")
        warn(f"{self._name}: the rating could be in {either}, so none is used. Give `rating_column`.")
        return None

    def warn_of_unread(self, chosen: Columns) -> None:
        """Name the free text that plays no part."""
        texts, taken = [self.columns[name].values for name in chosen.read], {*chosen, *chosen.author}
        left = [c for c in self.columns.values() if c.name not in taken and c.values not in texts]
        # Under a name that says nothing, two or three words are more often a dish or a route than an opinion.
        left = [c for c in left if c.kinds != {"unknown"} or c.size > 15 * len(c.values)]
        if left := list(filter(Column.is_free_text, left)):
            warn(
                f"{self._name}: free text that is not read: {listed(left, show=Column.with_example)}. Name "
                "all that you want with `text_columns`, or give `per_question=True` to read each answer."
            )

    def fingerprints(self, chosen: Columns, options: ReadOptions) -> Fingerprinter:
        """They are the same whichever parts a command has a use for."""
        columns = [column for column in self.columns.values() if column.name not in chosen.read]
        id_ = self.find(options.id_column or "") or self._best("id", columns) or ""
        date = self.find(options.date_column or "") or self._best("date", columns) or ""
        writer = [*chosen.author, *(column.name for column in columns if column.kinds == {"person", "id"})]
        lasting = (c.name for c in columns if not (c.kinds & {"reply", "helpful"} or c.named(_CHANGING)))
        others = [name for name in lasting if name not in (id_, date)]
        is_survey = options.per_question or bool(chosen.question)
        return fingerprinter(self.rows, id_, date, writer, others, is_survey)
