"""Choosing the text, id, rating, date and entity columns, or asking the user where several fit."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

from aspectra.errors import AspectraError, near_matches, warn
from aspectra.formats.reviews.dates import parse_date
from aspectra.formats.reviews.header import is_figure
from aspectra.formats.reviews.names import asks, fold, invites, kinds, names_text, words
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.ratings import is_undecided, parse_rating, parse_verdict
from aspectra.formats.reviews.table import cell_text, check_width, is_missing, label_key, quoted

# A link, an e-mail address, or a list of JSON objects.
_NOT_WORDS = re.compile(r"(?:https?://|www\.)\S+|[^\s@]+@\S+|\[\{.*")
# Two words, or a few letters of a script that has no spaces.
_PHRASE = re.compile(r"[^\d\s<>]\s+\S|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff].{4}")
_UNNAMED = re.compile(r"column \d+")
_ROW_NUMBER = re.compile(r"column 1|unnamed: \d+|index|row|#|__index_level_0__")
_SELF_EVIDENT_RATING = re.compile(r"(?i)[★⭐]|\d\s*(?:/\s*(?:5|10)$|stars?\b|out of)")
_FRACTION = re.compile(r"\s*-?0?[.,]\d+\s*")
_PERSONAL = re.compile("first|last|given|family|middle|display|screen|file|location")
_NAME = re.compile(r"(?=.*[^\W\d])[^/:]{1,60}")
_NAME_PART = re.compile(
    r"(?:first|last|given|family|middle|display|screen|user|nick|sur|vor|nach|contact|patient|passenger)"
    r"[ _.-]?name|prenom|apellido|requester|^(?:submitted|posted|written)[ _]?by$"
)
_PROMPT = re.compile(r"question|prompt|frage|pregunta|pergunta|domanda|vraag|pytanie|вопрос|问题|質問|질문")
_RESPONDENT = re.compile(r"respon(?:dent|se)|participant|submission|teilnehmer")
_SOURCE = re.compile(r"(?:review[ _]?)?(?:source|site|platform|portal|channel|quelle|plattform|fuente)")


class Columns(NamedTuple):
    """The name of the column that plays each part."""

    text: tuple[str, ...]
    id: str | None
    rating: str | None
    date: str | None
    entity: str | None
    pros: str | None
    cons: str | None
    question: str | None = None
    respondent: str | None = None
    author: tuple[str, ...] = ()

    def describe(self, per_question: bool) -> str:
        texts = list(map(quoted, self.text))
        parts = [f"answers from {' and '.join(texts)}" if per_question else f"text from {' + '.join(texts)}"]
        roles = ("id", "rating", "date", "entity", "pros", "cons", "question", "respondent")
        parts += [f"{role} from {quoted(getattr(self, role))}" for role in roles if getattr(self, role)]
        return ", ".join(parts)


@dataclass
class Column:
    """A column's name, and the cells of its first rows that are not empty."""

    name: str
    values: list[str]

    @property
    def kinds(self) -> frozenset[str]:
        return frozenset({"unknown"}) if _UNNAMED.fullmatch(self.name) else kinds(self.name)

    def mostly(self, test: Callable[[str], object], share: float = 0.5) -> bool:
        values = self.values[:100]
        return sum(1 for value in values if test(value)) > share * len(values)

    @cached_property
    def is_wording(self) -> bool:
        """Whether it could hold words at all. An empty column could."""
        if fold(self.name) == "text":
            return True
        return not self.mostly(
            lambda v: is_figure(v) or _NOT_WORDS.fullmatch(v[:300].strip()) or _is_rating(v)
        )

    @cached_property
    def is_varied(self) -> bool:
        """Whether people wrote it, and did not pick it: many of its values occur only once.

        Cells are cut at their separators first, since the combinations of "tick all that apply" vary too.
        """
        parts = Counter(
            part.strip() for value in self.values for part in re.split("[;,|\n]", value[:300].casefold())
        )
        once = sum(count == 1 for count in parts.values())
        return once >= 30 or once > 0.25 * len(self.values)

    @cached_property
    def has_phrases(self) -> bool:
        # Of the different values, or a crowd of "No" and "Nothing" would hide the real answers.
        distinct = Column(self.name, list(dict.fromkeys(self.values)))
        return distinct.mostly(_PHRASE.search, 0.3)

    @property
    def is_prose(self) -> bool:
        return self.is_wording and self.has_phrases and self.is_varied

    @property
    def repeats(self) -> bool:
        return len({label_key(value[:200]) for value in self.values}) <= len(self.values) / 2

    @property
    def size(self) -> int:
        return sum(map(len, self.values))

    def with_example(self) -> str:
        by_length = sorted(set(self.values), key=lambda value: (len(value), value))
        example = f" (such as {quoted(by_length[len(by_length) // 2])})" if by_length else ""
        return quoted(self.name) + example


def _is_rating(value: str) -> bool:
    rating = parse_rating(value)
    if rating is None:
        return False
    # A short review can hold a number too: "Waited 40 minutes", "10/10 would eat here again".
    n_words = len(re.findall(r"[^\W\d]+", value))
    return n_words <= (3 if rating.out_of else 1 if value.lstrip()[0].isdigit() or " " not in value else 0)


class _Text(IntEnum):
    """How well a column suits as the text."""

    NOT = 0
    CHOICES = 1  # Phrases that recur, as in multiple choice.
    WORDS = 2  # Single words or names, which vary.
    SECONDARY = 3  # A title, a response or a translation.
    PROSE = 4
    LOOSELY_NAMED = 5
    NAMED = 6


def _text_rank(column: Column) -> _Text:
    found = column.kinds
    if not column.is_wording:
        return _Text.NOT
    if names_text(column.name):
        return _Text.NAMED
    if found & {"reply", "id", "date", "name", "pros", "cons"}:
        return _Text.NOT
    loosely_named = bool(found & {"text", "review"})
    if found & {"other", "helpful"} and "question" not in found:
        fits, rank = loosely_named, _Text.SECONDARY
    elif found & {"title", "answer"}:
        fits, rank = "entity" not in found and not found >= {"title", "unknown"}, _Text.SECONDARY
    elif loosely_named:
        fits, rank = True, _Text.LOOSELY_NAMED
    else:
        fits, rank = found <= {"unknown", "question", "rating", "recommend", "helpful"}, _Text.PROSE
    if not fits:
        return _Text.NOT
    if not column.is_varied:
        return _Text.CHOICES if column.has_phrases else _Text.NOT
    if not column.has_phrases:
        are_words = len(set(column.values)) > 2 and column.mostly(lambda value: value.strip(" .!").isalpha())
        return _Text.WORDS if are_words else _Text.NOT
    are_names = rank == _Text.PROSE and column.mostly(lambda v: v.istitle() and len(v.split()) <= 3, 0.9)
    return _Text.WORDS if are_names else rank


def _id_rank(column: Column) -> int:
    """A review's id wins over a bare one, and an id over a number."""
    found = column.kinds
    if "id" in found and column.values and found <= {"id", "review", "text", "answer"}:
        return 2 * (len(found) > 1) + (2 if "id" in fold(column.name) else 1)
    return 0


def _rating_rank(column: Column) -> int:
    """6: the review's own or overall rating. 5: named a rating. 4: loosely so. 3: cells such as 4/5.

    2: whether the reviewer recommends it. 1: named a rating, so the user hears why its cells can't be read.
    """
    # "Liked" is the reviewer's verdict where its cells are yes and no, and the pros where they are words.
    found = {"recommend"} if fold(column.name) == "liked" else column.kinds
    if found & {"other", "helpful", "pros", "cons", "id", "date", "reply"} or not column.values:
        return 0
    named = "rating" in found and found <= {"rating", "review", "person"}
    numbers = column.mostly(_is_rating) or ("question" in found and column.mostly(parse_rating))
    verdicts = column.mostly(lambda value: parse_verdict(value) is not None or is_undecided(value), 0.9)
    if "recommend" in found and "rating" not in found:
        # A bare "recommendations" of 0, 3 and 17 counts votes for the review.
        return 2 if verdicts or (numbers and "question" in found) else 0
    if not numbers:
        return 2 if verdicts and "rating" in found else int(named and not column.is_prose)
    if named:
        return 6 if found != {"rating"} or re.search("overall|gesamt|global", fold(column.name)) else 5
    if found == {"review"}:
        # "Bewertung" is the stars, but "reviews" is how many a place has.
        return 0 if fold(column.name) == "reviews" else 4
    if column.mostly(_FRACTION.fullmatch):
        return 0  # A weight or a model's probability, as in "toxicity score".
    return 4 if "rating" in found else 3 * column.mostly(_SELF_EVIDENT_RATING.search)


def _date_rank(column: Column) -> int:
    """6, 5: named as the review's date. 4: some date. 3: dates by any name. 2: an update or the like."""
    found = column.kinds
    if found & {"reply", "answer", "id", "person"} or not column.values:
        return 0
    named = "date" in found and found <= {"date", "review"}
    if not column.mostly(parse_date):
        return int(named)
    if "date" in found:
        return 5 + ("review" in found) if named else 2 if "other" in found else 4
    spelled = column.mostly(lambda value: len(value) < 40 and not value.replace(".", "", 1).isdecimal(), 0.9)
    return 3 if spelled and "other" not in found else 0


def _entity_rank(column: Column) -> int:
    """4: a known thing's name. 3: its code. 2: a name that recurs, as in "kennel name".

    1: a place, or a known thing with another word, as in "parent asin".
    """
    found = column.kinds
    if not column.values:
        return 0
    if "entity" in found and found <= {"entity", "name", "title", "id", "code"}:
        # A bare "location" is as often where the reviewer lives.
        is_code = found & {"id", "code"} or not column.is_wording
        return 1 if fold(column.name) == "location" else 3 if is_code else 4
    if not column.repeats or _PERSONAL.search(fold(column.name)):
        return 0
    if {"name", "unknown"} <= found <= {"name", "unknown", "entity"}:
        return 2
    return int(found == {"entity", "unknown"} and "entity" in kinds(words(column.name)[-1]))


def _side_rank(side: str) -> Callable[[Column], int]:
    return lambda c: int(side in c.kinds and c.kinds <= {side, "review", "text"} and c.is_wording)


def _question_rank(column: Column) -> int:
    """In a table with a row for each answer, the same few questions come again and again."""
    if not column.values or not column.is_wording or not column.has_phrases or asks(column.name):
        return 0
    named = bool(_PROMPT.search(fold(column.name[:100]))) and not re.search(r"\d", column.name)
    asking = column.mostly(lambda value: value.rstrip().endswith(("?", "？")))
    if named and not column.kinds & {"other", "answer", "id"}:
        return 2 * (column.repeats or (asking and column.mostly(invites)))
    return int(asking and column.repeats and column.kinds == {"unknown"})


def _respondent_rank(column: Column) -> int:
    """What the answers of one person share, where each has a row."""
    found = column.kinds
    if found - {"id", "person", "answer", "name", "unknown"} or len(set(column.values)) == len(column.values):
        return 0
    if _RESPONDENT.search(fold(column.name[:100])) and found & {"id", "person", "unknown"}:
        return 3 * ("id" in found or len(found) == 1)
    return 2 if found == {"id", "person"} else int(found == {"id"})


def _is_author(column: Column) -> bool:
    """Whether it holds people's names, or a part of them. A bare "name" that recurs is a shop's."""
    found, name = column.kinds, fold(column.name[:100])
    if not column.values or not column.mostly(_NAME.fullmatch):
        return False
    if _NAME_PART.search(name):
        return found <= {"person", "name", "review", "unknown"}
    if "person" in found:
        return found <= {"person", "name", "review"}
    return found - {"review"} == {"name"} and (len(column.values) < 3 or not column.repeats)


# How well a column suits each part, by its name and its first cells. 0 is not at all.
_RANKS: dict[str, Callable[[Column], int]] = {
    "id": _id_rank,
    "rating": _rating_rank,
    "date": _date_rank,
    "entity": _entity_rank,
    "pros": _side_rank("pros"),
    "cons": _side_rank("cons"),
    "question": _question_rank,
    "respondent": _respondent_rank,
}


def _listing(texts: Sequence[str], joiner: str = ", ") -> str:
    return joiner.join(texts[:30]) + (f" and {len(texts) - 30:,} more" if len(texts) > 30 else "")


class Sample:
    """The first rows of the file `name`, by column."""

    def __init__(self, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
        cells: dict[str, list[str]] = {}
        for row in rows:
            for key, value in row.items():
                values = cells.setdefault(key, [])
                if not is_missing(text := cell_text(value)):
                    values.append(text)
        check_width(len(cells), name)
        self._name, self._rows = name, rows
        self._columns = {key: Column(key, values) for key, values in cells.items()}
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
            for role in _RANKS
            if (wanted := getattr(options, f"{role}_column", None)) is not None
        }

        def free() -> list[Column]:
            return [column for name, column in self._columns.items() if name not in (*text, *chosen.values())]

        for side in ("pros", "cons"):
            chosen[side] = chosen.get(side) or self._best(side, free())
        chosen["question"] = None if options.per_question else self._best("question", free())
        sides = [column for side in ("pros", "cons") if (column := chosen[side])]
        text = text or self._text(free(), sides, options.per_question)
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
        if uses["rating"] and not any(column.kinds - {"unknown", "id"} for column in self._columns.values()):
            chosen["rating"] = chosen["rating"] or _stars(free())
        return Columns(text, **chosen, author=tuple(column.name for column in free() if _is_author(column)))

    def _text(self, columns: list[Column], sides: list[str], per_question: bool) -> tuple[str, ...]:
        ranks = {column.name: _text_rank(column) for column in columns}
        top = max(ranks.values(), default=_Text.NOT)
        free_text = [c for c in columns if _is_free_text(c, ranks[c.name])]
        if per_question and (answers := {*sides, *(column.name for column in free_text)}):
            return tuple(name for name in self._columns if name in answers)
        if sides and not any(
            ranks[c.name] >= _Text.LOOSELY_NAMED and (c.is_varied or c.has_phrases) for c in columns
        ):
            return tuple(sides)
        if len(columns) == 1 and columns[0].is_wording:
            return (columns[0].name,)
        if top == _Text.NOT:
            raise AspectraError(
                f"{self._name}: no column looks like the text of reviews. Name it with `text_columns`. "
                f"The columns are {_listing([quoted(column.name) for column in columns])}."
            )
        best = [column for column in columns if ranks[column.name] == top]
        if top == _Text.NAMED and not any(column.is_prose for column in best):
            # A "Feedback" column of Yes and No, or an empty one, must not hide the real text.
            best += [c for c in free_text if c not in best] if all(c.repeats for c in best) else []
        elif len(best) > 1:
            best = sorted([c for c in best if c.is_prose] or best, key=lambda column: -column.size)
            unnamed = top <= _Text.PROSE and not any("question" in column.kinds for column in best)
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
        ranks = [_RANKS[role](column) for column in columns]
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

    def unread(self, chosen: Columns) -> list[str]:
        """Warn of free text that plays no part. A mere title is returned as a remark instead."""
        texts = [self._columns[name].values for name in chosen.text]
        ranks = {
            name: _text_rank(column)
            for name, column in self._columns.items()
            if name not in chosen and column.values not in texts
        }
        left = [column for name, column in self._columns.items() if name in ranks]
        free_text = [c for c in left if _is_free_text(c, ranks[c.name])]
        # Under a name that says nothing, two or three words are more often a dish or a route than an opinion.
        free_text = [c for c in free_text if c.kinds != {"unknown"} or c.size > 15 * len(c.values)]
        titles = [c for c in left if ranks[c.name] == _Text.SECONDARY and "title" in c.kinds]
        if not free_text:
            return [f"{quoted(column.name)} is not read" for column in titles]
        warn(
            f"{self._name}: free text that is not read: "
            f"{_listing([column.with_example() for column in titles + free_text])}. Name all that you want "
            "with `text_columns`, or give `per_question=True` to make each answer a review."
        )
        return []

    def ignored_by_duplicates(self, chosen: Columns, options: ReadOptions) -> list[frozenset[str] | None]:
        """The columns in which duplicates may differ, as `repeats.fingerprint` takes them."""
        named_id = options.id_column and self.find(options.id_column)
        ids = {name for name, column in self._columns.items() if _id_rank(column) or name == named_id}
        numbers = {name for name in self._columns if _ROW_NUMBER.fullmatch(fold(name[:100]))}
        personal = ids or any(c.kinds & {"id", "person", "date"} for c in self._columns.values())
        skipped = frozenset({*chosen.text, *numbers})
        return [skipped | ids, skipped if personal else None]


def _is_free_text(column: Column, rank: _Text) -> bool:
    if rank == _Text.WORDS:
        return "question" in column.kinds and not column.has_phrases
    return rank >= _Text.PROSE and column.is_varied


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
