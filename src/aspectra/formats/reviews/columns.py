"""Choosing the column that plays each part of a review, or asking the user where several fit."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from aspectra.errors import AspectraError, near_matches, warn
from aspectra.formats.reviews.names import fold
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.ranks import RANKS, Column, Text, authors, is_free_text, text_rank
from aspectra.formats.reviews.repeats import OPENING, Fingerprints
from aspectra.formats.reviews.table import Cells, cell_text, check_width, is_missing, joined, quoted
from aspectra.records import Review

# Row numbers, and what else differs between two exports of one review.
_CHANGING = re.compile(
    r"^(?:column 1|unnamed: \d+|index|row|#|__index_level_0__)$|updat|modifi|scrap|crawl|export|status|likes"
)
_SOURCE = re.compile(r"(?:review[ _]?)?(?:source|site|platform|portal|channel|quelle|plattform|fuente)")


class Columns(NamedTuple):
    """The column that plays each part. The `title` is read before the text, and `after` after it."""

    text: tuple[str, ...]
    after: tuple[str, ...]
    author: tuple[str, ...]
    title: str | None
    id: str | None
    rating: str | None
    date: str | None
    entity: str | None
    pros: str | None
    cons: str | None
    question: str | None
    respondent: str | None

    @property
    def read(self) -> list[str]:
        return [name for name in (self.title, *self.text, *self.after) if name]

    def describe(self, per_question: bool) -> str:
        texts = list(map(quoted, self.read))
        parts = [f"answers from {' and '.join(texts)}" if per_question else f"text from {' + '.join(texts)}"]
        for role in ("id", "rating", "date", "entity", "pros", "cons", "question", "respondent"):
            if (name := getattr(self, role)) and (name in self.read or role not in ("pros", "cons")):
                parts.append(f"{role} from {quoted(name)}")
        return ", ".join(parts)


def _listing(texts: Sequence[str], joiner: str = ", ") -> str:
    return joiner.join(texts[:30]) + (f" and {len(texts) - 30:,} more" if len(texts) > 30 else "")


class Sample:
    """The first rows of the file `name`, by column."""

    def __init__(self, name: str, rows: Sequence[Cells], questions: Mapping[str, str] | None = None) -> None:
        cells: dict[str, list[str]] = {}
        for row in rows:
            for key, value in row.items():
                values = cells.setdefault(key, [])
                if not is_missing(text := cell_text(value)):
                    values.append(text)
        check_width(len(cells), name)
        self._name, self._rows = name, rows
        self._columns = {
            key: Column(key, values, (questions or {}).get(key, "")) for key, values in cells.items()
        }
        # The site that a review is from, in an export that gathers several.
        self.source = next((key for key in cells if _SOURCE.fullmatch(fold(key[:100]))), None)

    def values(self, column: str | None) -> list[str]:
        return self._columns[column].values if column else []

    def ratings(self, column: str) -> list[tuple[str, str]]:
        """Each row's rating as it is written, and its source."""
        return [(cell_text(row.get(column)), cell_text(row.get(self.source or ""))) for row in self._rows]

    def find(self, wanted: str) -> str | None:
        """The column of this name, in any case, or of this number."""
        names = list(self._columns)
        if matches := [n for n in names if n == wanted] or [n for n in names if fold(n) == fold(wanted)]:
            return matches[0]
        is_number = wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= len(names)
        return names[int(wanted) - 1] if is_number else None

    def named(self, wanted: str, option: str) -> str:
        if (column := self.find(wanted)) is not None:
            return column
        raise AspectraError(
            f"{self._name}: has no column {quoted(wanted)}.{near_matches(wanted, self._columns)} "
            f"Give `{option}` one of {_listing(list(map(quoted, self._columns)))}."
        )

    def choose(self, options: ReadOptions) -> Columns:
        """The user's columns, and for the other parts those that the rows suggest."""
        text = tuple(self.named(wanted, "text_columns") for wanted in options.text_columns)
        chosen: dict[str, str | None] = {
            role: self.named(wanted, f"{role}_column")
            for role in RANKS
            if (wanted := getattr(options, f"{role}_column", None)) is not None
        }

        def free() -> list[Column]:
            return [column for name, column in self._columns.items() if name not in (*text, *chosen.values())]

        asked_for = [chosen[side] for side in ("pros", "cons") if side in chosen]
        for side in ("pros", "cons"):
            chosen[side] = chosen.get(side) or self._best(side, free())
        question = None if options.per_question else self._best("question", free())
        # With nothing to answer them, the questions are the text.
        answered = question and (text or any(text_rank(c) for c in free() if c.name != question))
        chosen["question"] = question if answered else None
        sides = [column for side in ("pros", "cons") if (column := chosen[side])]
        beside = asked_for if text else sides
        text = text or self._text(free(), sides, options.per_question)
        after = tuple(name for name in beside if name and name not in text)
        chosen["title"] = None if options.text_columns else self._best("title", free())
        if options.per_question:
            text, after, chosen["title"] = (*text, *after, *filter(None, [chosen["title"]])), (), None
        asked = {fold(re.split("!?=", each)[0]) for each in (*options.where, *options.by)}
        uses = {
            "id": options.ids,
            "rating": options.ratings or "rating" in asked,
            "date": options.dates or options.has_period,
            "entity": True,
        }
        chosen["respondent"] = chosen["question"] and self._best("respondent", free())
        for role, used in uses.items():
            chosen[role] = (chosen.get(role) or self._best(role, free())) if used else None
        if options.has_period and not chosen["date"]:
            raise AspectraError(
                f"{self._name}: `since` and `until` need dates, and no column looks like them. "
                "Name it with `date_column`."
            )
        if uses["rating"] and not any(column.kinds - {"unknown", "id"} for column in self._columns.values()):
            chosen["rating"] = chosen["rating"] or _stars(free())
        return Columns(text, after, authors(free()), **chosen)

    def _text(self, columns: list[Column], sides: list[str], per_question: bool) -> tuple[str, ...]:
        ranks = {column.name: text_rank(column) for column in columns}
        top = max(ranks.values(), default=Text.NOT)
        free_text = [c for c in columns if is_free_text(c, ranks[c.name])]
        if per_question and (
            answers := {*sides, *(c.name for c in columns if c in free_text or c.may_be_open)}
        ):
            return tuple(name for name in self._columns if name in answers)
        if sides and not any(
            ranks[c.name] >= Text.LOOSELY_NAMED and (c.is_varied or c.has_phrases) for c in columns
        ):
            return tuple(sides)
        if len(columns) == 1 and columns[0].is_wording:
            return (columns[0].name,)
        if top == Text.NOT:
            raise AspectraError(
                f"{self._name}: no column looks like the text of reviews. Name it with `text_columns`. "
                f"The columns are {_listing([quoted(column.name) for column in columns])}."
            )
        best = [column for column in columns if ranks[column.name] == top]
        if top == Text.NAMED and not any(column.is_prose for column in best):
            # A "Feedback" column of Yes and No, or an empty one, must not hide the real text.
            best += [c for c in free_text if c not in best] if all(c.repeats for c in best) else []
        elif len(best) > 1:
            best = sorted(
                [c for c in best if c.is_prose or c.is_open] or best, key=lambda column: -column.size
            )
            unnamed = top <= Text.PROSE and not any("question" in column.kinds for column in best)
            best = [c for c in best if c is best[0] or c.values != best[0].values]
            best = [c for c in best if not unnamed or 2.5 * c.size > best[0].size]
        if len(best) > 1:
            listed = [column.with_example() for column in columns if column in best or column in free_text]
            raise AspectraError(
                f"{self._name}: the reviews' text could be in {_listing(listed, ' or ')}. Name one with "
                "`text_columns`, or several to join them. `per_question=True` makes each answer a review."
            )
        return (best[0].name,)

    def _best(self, role: str, columns: list[Column]) -> str | None:
        ranks = [RANKS[role](column) for column in columns]
        if role == "rating":
            # Unless it is named as the rating, a question that few answered is about something else.
            few = [2 * len(column.values) < len(self._rows) for column in columns]
            ranks = [0 if is_side and rank < 5 else rank for rank, is_side in zip(ranks, few, strict=True)]
        top = max(ranks, default=0)
        best = [column for column, rank in zip(columns, ranks, strict=True) if rank == top > 0]
        if role != "rating" or all(column.values == best[0].values for column in best):
            return best[0].name if best else None
        if top > 2 and ranks.count(2) == 1:
            return columns[ranks.index(2)].name  # Of the whole, where the ratings are of its parts.
        # Ratings teach sentiment, so the wrong one is worse than none.
        warn(
            f"{self._name}: the rating could be in {_listing([quoted(c.name) for c in best], ' or ')}, "
            "so none is used. Give `rating_column`."
        )
        return None

    def warn_of_unread(self, chosen: Columns) -> None:
        """Name the free text that plays no part."""
        texts = [self._columns[name].values for name in chosen.read]
        taken = {*chosen, *chosen.author}
        left = [c for c in self._columns.values() if c.name not in taken and c.values not in texts]
        free_text = [c for c in left if is_free_text(c, text_rank(c))]
        # Under a name that says nothing, two or three words are more often a dish or a route than an opinion.
        if free_text := [c for c in free_text if c.kinds != {"unknown"} or c.size > 15 * len(c.values)]:
            listed = _listing([column.with_example() for column in free_text])
            warn(
                f"{self._name}: free text that is not read: {listed}. Name all that you want with "
                "`text_columns`, or give `per_question=True` to make each answer a review."
            )

    def fingerprints(
        self, chosen: Columns, options: ReadOptions
    ) -> Callable[[Review, Cells], tuple[int, ...]]:
        """Gives those of each row in turn. They are the same whichever parts a command has a use for."""
        columns = [column for column in self._columns.values() if column.name not in chosen.read]
        id_, date = (
            self.find(getattr(options, f"{role}_column") or "") or self._best(role, columns) or ""
            for role in ("id", "date")
        )
        writer = [*chosen.author, *(column.name for column in columns if column.kinds == {"person", "id"})]
        others = [c.name for c in columns if not c.kinds & {"reply", "helpful"} and c.name not in (id_, date)]
        others = [name for name in others if not _CHANGING.search(fold(name[:100]))]

        def varies(column: str) -> bool:
            """A time or a name that many rows share, as an import's or a shop's, tells nobody apart."""
            return 3 * len(set(self.values(column))) > len(self.values(column))

        opening = (cell_text(cell) for row in self._rows[:OPENING] for cell in row.values())
        is_survey = options.per_question or bool(chosen.question)
        of = Fingerprints(opening, is_survey, varies(date), any(map(varies, writer)))

        def of_row(review: Review, cells: Cells) -> tuple[int, ...]:
            marks = cell_text(cells.get(id_)).strip(), joined(cells, writer), cell_text(cells.get(date))
            return of(review, *marks, map(cells.get, others))

        return of_row


def _stars(columns: list[Column]) -> str | None:
    """Where names say nothing, the one column that holds only 1 to 5, and is no row count, is the rating."""
    stars = [
        column.name
        for column in columns
        if column.kinds == {"unknown"}
        and 1 < len(set(column.values)) < len(column.values)
        and set(column.values) <= set("12345")
    ]
    return stars[0] if len(stars) == 1 else None
