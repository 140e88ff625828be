"""How well a column suits each part, by its name and its first cells. 0 is not at all."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from aspectra.formats.reviews.dates import parse_date
from aspectra.formats.reviews.header import is_figure
from aspectra.formats.reviews.names import fold, kinds, names_text
from aspectra.formats.reviews.ratings import parse_rating

# A link, an e-mail address, or a list of JSON objects.
_NOT_WORDS = re.compile(r"(?:https?://|www\.)\S+|[^\s@]+@\S+|\[\{.*")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")
_UNNAMED = re.compile(r"column \d+")
_SELF_EVIDENT_RATING = re.compile(r"(?i)[★⭐]|\d\s*(?:/\s*(?:5|10)$|stars?\b|out of)")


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
    def is_prose(self) -> bool:
        """Whether it holds phrases that differ from row to row, as categories and codes don't."""
        phrases = self.mostly(lambda v: " " in v.strip() or (len(v) > 4 and _UNSPACED_SCRIPT.search(v)), 0.3)
        repeats = len(set(self.values)) < 0.3 * len(self.values) and self.size < 30 * len(self.values)
        return self.is_wording and phrases and not repeats

    @property
    def size(self) -> int:
        return sum(map(len, self.values))


def _is_rating(value: str) -> bool:
    rating = parse_rating(value)
    if rating is None:
        return False
    # A short review can hold a number too: "Waited 40 minutes", "10/10 would eat here again".
    words = re.findall(r"[^\W\d]+", value)
    return len(words) <= (3 if rating.out_of else 1 if value.lstrip()[0].isdigit() or " " not in value else 0)


def text_rank(column: Column) -> int:
    """4: named as the text. 3: loosely so. 2: prose. 1: a title, an answer or a translation."""
    found = column.kinds
    if not column.is_wording:
        return 0
    if names_text(column.name):
        return 4
    if found & {"reply", "id", "date", "name", "pros", "cons"}:
        return 0
    if "other" in found:
        return int(column.is_prose and bool(found & {"text", "review"}))
    if found & {"title", "answer"}:
        return int(column.is_prose and not found & {"entity", "unknown"})
    if found & {"text", "review"}:
        return 3 if column.is_prose else 0
    return 2 if column.is_prose and found <= {"unknown", "question", "rating"} else 0


def _id_rank(column: Column) -> int:
    """A review's id wins over a bare one, and an id over a number."""
    found = column.kinds
    if "id" in found and column.values and found <= {"id", "review", "text", "answer"}:
        return 2 * (len(found) > 1) + (2 if "id" in fold(column.name) else 1)
    return 0


def _rating_rank(column: Column) -> int:
    """5: the review's own or overall rating. 4: named a rating. 3: loosely so. 2: cells such as 4/5."""
    found = column.kinds
    if found & {"other", "id", "date", "reply"} or not column.values:
        return 0
    named = "rating" in found and found <= {"rating", "review", "person"}
    if not column.mostly(_is_rating) and not ("question" in found and column.mostly(parse_rating)):
        # Taken as a last resort, so that the user hears why its cells could not be read.
        return int(named and not column.is_prose)
    if named:
        return 5 if found != {"rating"} or re.search("overall|gesamt|global", fold(column.name)) else 4
    if found == {"review"}:
        # "Bewertung" is the stars, but "reviews" is how many a place has.
        return 0 if fold(column.name) == "reviews" else 3
    return 3 if "rating" in found else 2 * column.mostly(_SELF_EVIDENT_RATING.search)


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
    found = column.kinds
    if "entity" not in found or not found <= {"entity", "name", "title", "id"} or not column.values:
        return 0
    # A bare "location" is as often where the reviewer lives.
    return 1 if fold(column.name) == "location" else 2 if "id" in found or not column.is_wording else 3


def _side_rank(side: str) -> Callable[[Column], int]:
    return lambda c: int(side in c.kinds and c.kinds <= {side, "review", "text"} and c.is_wording)


RANKS: dict[str, Callable[[Column], int]] = {
    "id": _id_rank,
    "rating": _rating_rank,
    "date": _date_rank,
    "entity": _entity_rank,
    "pros": _side_rank("pros"),
    "cons": _side_rank("cons"),
}
