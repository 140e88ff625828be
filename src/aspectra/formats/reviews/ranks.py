"""How well a column suits each part of a review, going by its name and its first cells."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise

from aspectra.formats.reviews.dates import parse_date
from aspectra.formats.reviews.header import is_figure
from aspectra.formats.reviews.names import asks, fold, has_open_form, invites, kinds, names_text, words
from aspectra.formats.reviews.ratings import is_undecided, parse_rating, parse_verdict
from aspectra.formats.reviews.table import label_key, quoted

# A link, an e-mail address, a list of JSON objects, or numbers such as coordinates.
_NOT_WORDS = re.compile(r"(?:https?://|www\.)\S+|[^\s@]+@\S+|\[\{.*|(?:POINT)?\W*\d[\W\dNSEW]*")
# Two words, or a few letters of a script that has no spaces.
_PHRASE = re.compile(r"[^\d\s<>]\s+\S|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff].{4}")
_UNNAMED = re.compile(r"column \d+")
_SELF_EVIDENT_RATING = re.compile(r"(?i)[★⭐]|\d\s*(?:/\s*(?:5|10)$|stars?\b|out of)")
_FRACTION = re.compile(r"\s*-?0?[.,]\d+\s*")
_PERSONAL = re.compile("first|last|given|family|middle|display|screen|file|location")
_NAME = re.compile(r"(?=.*[^\W\d])[^/:]{1,60}")
_NAME_PART = re.compile(
    r"(?:first|last|given|family|middle|display|screen|user|nick|sur|vor|nach|contact|patient|passenger)"
    r"[ _.-]?name|prenom|apellido|requester|^(?:submitted|posted|written)[ _]?by$"
)
_KIND_OF_CUSTOMER = re.compile(
    r"(?i)(?:new|returning|existing|repeat|regular|loyal|business|private|consumer|corporate|enterprise|retail"
    r"|wholesale|premium|standard|basic|free|paid|trial|member|guest|internal|external|yes|no|true|false)\b"
)
_SUBJECT = re.compile(r"(?:subject|headline|betreff)$|^(?:ticket|case|issue|post)[ _.]?(?:title|summary)$")
_PROMPT = re.compile(r"question|prompt|frage|pregunta|pergunta|domanda|vraag|pytanie|вопрос|问题|質問|질문")
_RESPONDENT = re.compile(r"respon(?:dent|se)|participant|submission|teilnehmer")


@dataclass
class Column:
    """A column's name, and the cells of its first rows that are not empty. `question` is what was asked."""

    name: str
    values: list[str]
    question: str = ""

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
    def is_open(self) -> bool:
        """Whether it answers an open question, however short and alike the answers are."""
        return invites(self.question or self.name) and self._has_answers

    @property
    def may_be_open(self) -> bool:
        """As `is_open`, but by the mere form of the question, or by a name such as "Comments"."""
        is_text = names_text(self.name) and self.has_phrases
        return (is_text or has_open_form(self.question or self.name)) and self._has_answers

    @property
    def _has_answers(self) -> bool:
        answers = {part for value in self.values for part in re.split("[;|]", value[:300].casefold())}
        # "Why?" is as often asked with a handful of reasons to pick from.
        has_reasons = re.search(
            r"(?:why|reason)(?!.*(?:scor|rat|answer))", fold((self.question or self.name)[:200])
        )
        return len(answers) >= (8 if has_reasons else 3) and self.is_wording and not self.are_verdicts

    @property
    def are_verdicts(self) -> bool:
        return self.mostly(lambda value: parse_verdict(value) is not None or is_undecided(value), 0.9)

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


class Text(IntEnum):
    """How well a column suits as the text."""

    NOT = 0
    CHOICES = 1  # Phrases that recur, as in multiple choice.
    WORDS = 2  # Single words or names, which vary.
    SECONDARY = 3  # A title, a response or a translation.
    PROSE = 4
    LOOSELY_NAMED = 5
    NAMED = 6


def text_rank(column: Column) -> Text:
    found = column.kinds
    if not column.is_wording:
        return Text.NOT
    if names_text(column.name):
        return Text.NAMED
    if column.is_open and "reply" not in found:
        return Text.LOOSELY_NAMED if found & {"text", "review"} else Text.PROSE
    if found & {"reply", "id", "date", "name", "pros", "cons"}:
        return Text.NOT
    loosely_named = bool(found & {"text", "review"})
    if found & {"other", "helpful"} and "question" not in found:
        fits, rank = loosely_named, Text.SECONDARY
    elif found & {"title", "answer"}:
        fits, rank = "entity" not in found and not found >= {"title", "unknown"}, Text.SECONDARY
    elif loosely_named:
        fits, rank = True, Text.LOOSELY_NAMED
    else:
        fits, rank = found <= {"unknown", "question", "rating", "recommend", "helpful"}, Text.PROSE
    if not fits:
        return Text.NOT
    if not column.is_varied:
        return Text.CHOICES if column.has_phrases else Text.NOT
    if not column.has_phrases:
        are_words = len(set(column.values)) > 2 and column.mostly(lambda value: value.strip(" .!").isalpha())
        return Text.WORDS if are_words else Text.NOT
    are_names = rank == Text.PROSE and column.mostly(lambda v: v.istitle() and len(v.split()) <= 3, 0.9)
    return Text.WORDS if are_names else rank


def is_free_text(column: Column, rank: Text) -> bool:
    if rank == Text.WORDS:
        return "question" in column.kinds and not column.has_phrases
    return rank >= Text.PROSE and (column.is_varied or column.is_open)


def _title_rank(column: Column) -> int:
    """2: named as the review's title. 1: a title that is not the name of a product or a film."""
    found = column.kinds
    is_subject = found == {"title", "unknown"} and _SUBJECT.search(fold(column.name[:100]))
    if not (is_subject or {"title"} <= found <= {"title", "review", "text"}) or not column.is_wording:
        return 0
    if "review" in found:
        return 2
    if len(column.values) < 3 or not column.repeats or re.search("summary|head|schrift", fold(column.name)):
        return 1
    # The reviews of one thing stand together, and its name has capitals.
    together = 2 * sum(one == other for one, other in pairwise(column.values)) > len(column.values)
    return int(not together and column.mostly(lambda value: not re.search(r"^\S*$|\s[A-Z]", value[:200])))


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
    verdicts = column.are_verdicts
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
    if "other" in found:
        return 2 * bool(spelled and re.search("updat|modif|edit", fold(column.name)))
    return 3 * spelled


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
    def rank(column: Column) -> int:
        named = side in column.kinds and column.kinds <= {side, "review", "text"}
        return int(named and column.is_wording and not column.are_verdicts)

    return rank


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


def authors(columns: Sequence[Column]) -> tuple[str, ...]:
    """The columns that hold people's names, or parts of them. In doubt one does, so that it is masked."""
    named = [column for column in columns if column.values and column.mostly(_NAME.fullmatch)]
    people = [column.name for column in named if _is_of_people(column)]
    bare = [column for column in named if column.kinds - {"review"} == {"name"} and column.name not in people]
    # A bare "name" that recurs may be that of the thing that is reviewed.
    return *people, *(
        c.name for c in bare if len(c.values) < 3 or not c.repeats or not (people or _is_of_things(c))
    )


def _is_of_people(column: Column) -> bool:
    if _NAME_PART.search(fold(column.name[:100])):
        return column.kinds <= {"person", "name", "review", "unknown"}
    is_sorted = column.repeats and column.mostly(_KIND_OF_CUSTOMER.match)
    return {"person"} <= column.kinds <= {"person", "name", "review"} and not is_sorted


def _is_of_things(column: Column) -> bool:
    """A shop or a product has many reviews in a row, or a name that no person has."""
    runs = 1 + sum(one != other for one, other in pairwise(column.values))
    return len(column.values) >= 10 * runs or column.mostly(
        lambda name: "entity" in kinds(name) or len(name.split()) > 4 or re.search(r" \d|&", name), 0.3
    )


# How well a column suits each part, by its name and its first cells. 0 is not at all.
RANKS: dict[str, Callable[[Column], int]] = {
    "id": _id_rank,
    "rating": _rating_rank,
    "date": _date_rank,
    "entity": _entity_rank,
    "pros": _side_rank("pros"),
    "cons": _side_rank("cons"),
    "title": _title_rank,
    "question": _question_rank,
    "respondent": _respondent_rank,
}
