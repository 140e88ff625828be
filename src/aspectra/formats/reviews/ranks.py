"""How well a column suits each part of a review, going by its name and its first cells."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, partial
from itertools import pairwise

from aspectra.formats.reviews.body import is_figure
from aspectra.formats.reviews.dates import parse_date
from aspectra.formats.reviews.names import asks, fold, has_open_form, invites, kinds, names_text, words
from aspectra.formats.reviews.ratings import is_undecided, parse_rating, parse_verdict
from aspectra.formats.reviews.table import label_key, quoted

# A link, an e-mail address, a list of JSON objects, or numbers such as coordinates.
_NOT_WORDS = re.compile(r"(?:https?://|www\.)\S+|[^\s@]+@\S+|\[\{.*|(?:POINT)?\W*\d[\W\dNSEW]*")
# Two words, or a few letters of a script that has no spaces.
_PHRASE = re.compile(r"[^\d\s<>]\s+\S|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff].{4}")
_SELF_EVIDENT_RATING = re.compile(r"(?i)[★⭐]|\d\s*(?:/\s*(?:5|10)$|stars?\b|out of)")
_NAME = re.compile(r"(?=.*[^\W\d])[^/:]{1,60}")
_NAME_PART = (
    r"(?:first|last|given|family|middle|display|screen|user|nick|sur|vor|nach|contact|patient|passenger)"
    r"[ _.-]?name|prenom|apellido|requester|^(?:submitted|posted|written)[ _]?by$"
)
_KIND_OF_CUSTOMER = re.compile(
    r"(?i)(?:new|returning|existing|repeat|regular|loyal|business|private|consumer|corporate|enterprise|retail"
    r"|wholesale|premium|standard|basic|free|paid|trial|member|guest|internal|external|yes|no|true|false)\b"
)
_SUBJECT = r"(?:subject|headline|betreff)$|^(?:ticket|case|issue|post)[ _.]?(?:title|summary)$"
_PROMPT = "question|prompt|frage|pregunta|pergunta|domanda|vraag|pytanie|вопрос|问题|質問|질문"


class Text(IntEnum):
    """How well a column suits as the text."""

    NOT = 0
    CHOICES = 1  # Phrases that recur, as in multiple choice.
    WORDS = 2  # Single words or names, which vary.
    SECONDARY = 3  # A title, a response or a translation.
    PROSE = 4
    LOOSELY_NAMED = 5
    NAMED = 6


@dataclass(eq=False)
class Column:
    """A column's name, the cells of its first rows that are not empty, and the question that it answers."""

    name: str
    values: list[str]
    question: str

    def __post_init__(self) -> None:
        self.kinds = kinds(self.name)
        self.plain_name = fold(self.name[:200])
        self.size = sum(map(len, self.values))

    def named(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.plain_name))

    def mostly(self, test: Callable[[str], object], share: float = 0.5) -> bool:
        values = self.values[:100]
        return sum(1 for value in values if test(value)) > share * len(values)

    @cached_property
    def is_wording(self) -> bool:
        """Whether it could hold words at all. An empty column could."""
        return self.plain_name == "text" or not self.mostly(
            lambda value: is_figure(value) or _NOT_WORDS.fullmatch(value[:300].strip()) or _is_rating(value)
        )

    @cached_property
    def is_varied(self) -> bool:
        """Whether people wrote it, and did not pick it: many of its values occur only once.

        Cells are cut at their separators first, since the combinations of "tick all that apply" vary too.
        """
        parts = (part for value in self.values for part in re.split("[;,|\n]", value[:300].casefold()))
        once = list(Counter(map(str.strip, parts)).values()).count(1)
        return once >= 30 or once > 0.25 * len(self.values)

    @cached_property
    def has_phrases(self) -> bool:
        # Of the different values, or a crowd of "No" and "Nothing" would hide the real answers.
        return Column("", list(dict.fromkeys(self.values)), "").mostly(_PHRASE.search, 0.3)

    @property
    def is_prose(self) -> bool:
        return self.is_wording and self.has_phrases and self.is_varied

    @cached_property
    def is_open(self) -> bool:
        """Whether it answers an open question, however short and alike the answers are."""
        return invites(self.question) and self._has_answers()

    def may_be_open(self) -> bool:
        """As `is_open`, but by the mere form of the question, or by a name such as "Comments"."""
        is_text = names_text(self.name) and self.has_phrases
        return (is_text or has_open_form(self.question)) and self._has_answers()

    def _has_answers(self) -> bool:
        answers = {part for value in self.values for part in re.split("[;|]", value[:300].casefold())}
        # "Why?" is as often asked with a handful of reasons to pick from.
        has_reasons = re.search(r"(?:why|reason)(?!.*(?:scor|rat|answer))", fold(self.question[:200]))
        return len(answers) >= (8 if has_reasons else 3) and self.is_wording and not self.are_verdicts()

    def are_verdicts(self) -> bool:
        return self.mostly(lambda value: parse_verdict(value) is not None or is_undecided(value), 0.9)

    @cached_property
    def repeats(self) -> bool:
        return len({label_key(value[:200]) for value in self.values}) <= len(self.values) / 2

    def run_length(self) -> float:
        """How many rows in a row have one value, as the reviews of one thing do."""
        return len(self.values) / (1 + sum(one != other for one, other in pairwise(self.values)))

    def with_example(self) -> str:
        values = sorted(set(self.values), key=lambda value: (len(value), value))
        return quoted(self.name) + (f" (such as {quoted(values[len(values) // 2])})" if values else "")

    @cached_property
    def text_rank(self) -> Text:
        found, loosely_named = self.kinds, bool(self.kinds & {"text", "review"})
        rank = Text.LOOSELY_NAMED if loosely_named else Text.PROSE
        if not self.is_wording or "reply" in found:
            return Text.NOT
        if names_text(self.name) or self.is_open:
            return Text.NAMED if names_text(self.name) else rank
        if found & {"other", "helpful"} and "question" not in found:
            fits, rank = loosely_named, Text.SECONDARY
        elif found & {"title", "answer"}:
            fits, rank = "entity" not in found and not found >= {"title", "unknown"}, Text.SECONDARY
        else:
            fits = loosely_named or found <= {"unknown", "question", "rating", "recommend", "helpful"}
        if not fits or found & {"id", "date", "name", "pros", "cons"}:
            return Text.NOT
        if not self.is_varied:
            return Text.CHOICES if self.has_phrases else Text.NOT
        if not self.has_phrases:
            are_words = len(set(self.values)) > 2 and self.mostly(lambda value: value.strip(" .!").isalpha())
            return Text.WORDS if are_words else Text.NOT
        are_names = rank == Text.PROSE and self.mostly(lambda v: v.istitle() and len(v.split()) <= 3, 0.9)
        return Text.WORDS if are_names else rank

    def is_free_text(self) -> bool:
        if self.text_rank == Text.WORDS:
            return "question" in self.kinds and not self.has_phrases
        return self.text_rank >= Text.PROSE and (self.is_varied or self.is_open)


def _is_rating(value: str) -> bool:
    # A short review can hold a number too: "Waited 40 minutes", "10/10 would eat here again".
    if (rating := parse_rating(value)) is None:
        return False
    most_words = 3 if rating.out_of else int(value.lstrip()[0].isdigit() or " " not in value)
    return len(re.findall(r"[^\W\d]+", value)) <= most_words


def _title_rank(column: Column) -> int:
    """2: named as the review's title. 1: a title that is not the name of a product or a film."""
    found = column.kinds
    is_subject = found == {"title", "unknown"} and column.named(_SUBJECT)
    if not (is_subject or {"title"} <= found <= {"title", "review", "text"}) or not column.is_wording:
        return 0
    if "review" in found:
        return 2
    # The reviews of one thing stand together, and its name has capitals.
    are_names = column.run_length() > 2 or column.mostly(re.compile(r"^\S*$|\s[A-Z]").search, 0.49)
    is_of_things = are_names and column.repeats and len(column.values) > 2
    return not is_of_things or column.named("summary|head|schrift")


def _id_rank(column: Column) -> int:
    """A review's id wins over a bare one, and an id over a number."""
    is_id = column.values and {"id"} <= column.kinds <= {"id", "review", "text", "answer"}
    return 1 + column.named("id") + 2 * (len(column.kinds) > 1) if is_id else 0


def _rating_rank(column: Column) -> int:
    """6: the review's own or overall rating. 5: named a rating. 4: loosely so. 3: cells such as 4/5.

    2: whether the reviewer recommends it. 1: named a rating, so the user hears why its cells can't be read.
    """
    # "Liked" is the reviewer's verdict where its cells are yes and no, and the pros where they are words.
    found = {"recommend"} if column.plain_name == "liked" else column.kinds
    if found & {"other", "helpful", "pros", "cons", "id", "date", "reply"} or not column.values:
        return 0
    named = {"rating"} <= found <= {"rating", "review", "person"}
    numbers = column.mostly(_is_rating) or ("question" in found and column.mostly(parse_rating))
    if "recommend" in found and "rating" not in found:
        # A bare "recommendations" of 0, 3 and 17 counts votes for the review.
        return 2 * (column.are_verdicts() or (numbers and "question" in found))
    if not numbers:
        return 2 if "rating" in found and column.are_verdicts() else named and not column.is_prose
    if named:
        return 5 + (found != {"rating"} or column.named("overall|gesamt|global"))
    if found == {"review"}:
        return 4 * (column.plain_name != "reviews")  # "Bewertung" is the stars, but "reviews" is a count.
    if column.mostly(lambda value: re.fullmatch(r"-?0?[.,]\d+", value.strip())):
        return 0  # A weight or a model's probability, as in "toxicity score".
    return 4 if "rating" in found else 3 * column.mostly(_SELF_EVIDENT_RATING.search)


def _date_rank(column: Column) -> int:
    """6, 5: named as the review's date. 4: some date. 3: dates by any name. 2: an update or the like."""
    found = column.kinds
    if found & {"reply", "answer", "id", "person"} or not column.values:
        return 0
    named = {"date"} <= found <= {"date", "review"}
    if not column.mostly(parse_date):
        return named
    if "date" in found:
        return 5 + ("review" in found) if named else 2 if "other" in found else 4
    spelled = column.mostly(lambda value: len(value) < 40 and not value.replace(".", "", 1).isdecimal(), 0.9)
    return spelled and (2 * column.named("updat|modif|edit") if "other" in found else 3)


def _entity_rank(column: Column) -> int:
    """4: a known thing's name. 3: its code. 2: a name that recurs, as in "kennel name".

    1: a bare "location", which is as often where the reviewer lives, or a name such as "parent asin".
    """
    found = column.kinds
    if column.values and {"entity"} <= found <= {"entity", "name", "title", "id", "code"}:
        is_code = found & {"id", "code"} or not column.is_wording
        return 1 if column.plain_name == "location" else 3 if is_code else 4
    is_name = {"name", "unknown"} <= found <= {"name", "unknown", "entity"}
    is_thing = found == {"entity", "unknown"} and "entity" in kinds(words(column.name)[-1])
    is_personal = column.named("first|last|given|family|middle|display|screen|file|location")
    return (2 * is_name or is_thing) if column.values and not is_personal and column.repeats else 0


def _side_rank(side: str, column: Column) -> int:
    named = {side} <= column.kinds <= {side, "review", "text"}
    return named and column.is_wording and not column.are_verdicts()


def _question_rank(column: Column) -> int:
    """In a table with a row for each answer, the same few questions come again and again."""
    if not column.has_phrases or not column.is_wording or asks(column.name):
        return 0
    asking = column.mostly(lambda value: value.rstrip().endswith(("?", "？")))
    if column.named(_PROMPT) and not column.named(r"\d") and not column.kinds & {"other", "answer", "id"}:
        return 2 * (column.repeats or (asking and column.mostly(invites)))
    return asking and column.repeats and column.kinds == {"unknown"}


def _respondent_rank(column: Column) -> int:
    """What the answers of one person share, where each has a row."""
    found = column.kinds
    if found - {"id", "person", "answer", "name", "unknown"} or len(set(column.values)) == len(column.values):
        return 0
    if column.named("respon(?:dent|se)|participant|submission|teilnehmer") and found - {"answer", "name"}:
        return 3 * ("id" in found or len(found) == 1)
    return 2 if found == {"id", "person"} else found == {"id"}


# How well a column suits each part. 0 is not at all.
RANKS: dict[str, Callable[[Column], int]] = {
    "id": _id_rank,
    "rating": _rating_rank,
    "date": _date_rank,
    "entity": _entity_rank,
    "pros": partial(_side_rank, "pros"),
    "cons": partial(_side_rank, "cons"),
    "title": _title_rank,
    "question": _question_rank,
    "respondent": _respondent_rank,
}


def authors(columns: Sequence[Column]) -> tuple[str, ...]:
    """The columns that hold people's names, or parts of them. In doubt one does, so that it is masked."""
    named = [column for column in columns if column.mostly(_NAME.fullmatch)]
    people = list(filter(_is_of_people, named))
    bare = [column for column in named if column.kinds - {"review"} == {"name"} and column not in people]
    # A bare "name" that recurs may be that of the thing that is reviewed.
    bare = [c for c in bare if len(c.values) < 3 or not c.repeats or not (people or _is_of_things(c))]
    return tuple(column.name for column in people + bare)


def _is_of_people(column: Column) -> bool:
    if column.named(_NAME_PART):
        return column.kinds <= {"person", "name", "review", "unknown"}
    named = {"person"} <= column.kinds <= {"person", "name", "review"}
    return named and not (column.repeats and column.mostly(_KIND_OF_CUSTOMER.match))


def _is_of_things(column: Column) -> bool:
    """A shop or a product has many reviews in a row, or a name that no person has."""
    return column.run_length() >= 10 or column.mostly(
        lambda name: "entity" in kinds(name) or len(name.split()) > 4 or re.search(r" \d|&", name), 0.3
    )
