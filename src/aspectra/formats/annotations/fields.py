"""A file's records and their values, typed, with errors that say where and what was expected."""

import io
import re
import reprlib
from collections.abc import Iterator
from numbers import Real
from typing import Any, NamedTuple, NoReturn

from aspectra.errors import AspectraError
from aspectra.formats.decoding import parse_json
from aspectra.formats.reviews.table import cell_text
from aspectra.records import Sentiment, Span
from aspectra.text.marks import normalize

_SENTIMENT_SPELLINGS: dict[str, Sentiment] = {
    **dict.fromkeys(("positive", "pos", "+", "+1", "positiv", "positif", "positivo", "positiva"), "positive"),
    **dict.fromkeys(("negative", "neg", "-", "-1", "negativ", "négatif", "negativo", "negativa"), "negative"),
    **dict.fromkeys(("neutral", "neu", "neutre", "neutro", "neutra"), "neutral"),
}
# Verdicts that other schemes have, and that are none of our three.
_MIXED = frozenset({"conflict", "mixed", "unknown"})
_ABSENT = frozenset({"", "none", "n/a", "not mentioned", "not applicable", "absent", "no mention"})
_DEGREE = re.compile(r"^(?:very|strongly|slightly|sehr|très|muy|muito|molto)[ _-]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_SEPARATORS = " _-:#/|,.("
_SIGNED = re.compile(r"(.*\w) ?([+-])")
# What a span may say besides its aspect and sentiment, with each value's type.
DETAILS = {"theme": str, "request": bool, "sentiment_confidence": float}


class Record(NamedTuple):
    """A parsed JSON object, its number in the file, and its place as messages give it."""

    fields: dict[str, Any]
    number: int
    where: str


def _refuse(value: Any, what: str, expected: str) -> NoReturn:
    found = "missing" if value is None else reprlib.repr(value)
    raise AspectraError(f"{what} is {found}. It must be {expected}.")


def as_text(value: Any, what: str) -> str:
    """Half an emoji, left by a tool that cut the text short, becomes U+FFFD: it could never be written."""
    return (
        _SURROGATE.sub("\ufffd", value) if isinstance(value, str) else _refuse(value, what, "text in quotes")
    )


def as_object(value: Any, what: str) -> dict[str, Any]:
    return value if isinstance(value, dict) else _refuse(value, what, "an object, in { }")


def as_list(value: Any, what: str) -> list[Any]:
    """A missing list is an empty one."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else _refuse(value, what, "a list, in [ ]")


def as_objects(value: Any, what: str) -> list[dict[str, Any]]:
    return [as_object(item, f"{what} has an item that") for item in as_list(value, what)]


def as_texts(value: Any, what: str) -> tuple[str, ...]:
    """One string stands for a list of one."""
    items = [value] if isinstance(value, str) else as_list(value, what)
    return (
        tuple(items)
        if all(isinstance(item, str) for item in items)
        else _refuse(value, what, "a list of texts")
    )


def as_offset(value: Any, what: str) -> int:
    """A whole number, also as the 12.0 or "12" that a data frame or a spreadsheet makes of it."""
    if type(value) is int:
        return value
    try:
        if isinstance(value, str | Real) and type(value) is not bool and float(value).is_integer():
            return int(float(value))
    except ValueError:
        pass
    _refuse(value, what, "a whole number")


def as_id(value: Any, number: int) -> str:
    """A record's id, or else its number in the file."""
    return as_text(str(number if value is None or value == "" else cell_text(value)), "the id")


def known_sentiment(word: str) -> Sentiment | None:
    plain = normalize("NFKC", word).casefold().strip().removesuffix(".")
    return _SENTIMENT_SPELLINGS.get(_DEGREE.sub("", plain))


def says_mixed(verdict: str) -> bool:
    return verdict.strip().casefold() in _MIXED


def says_absent(verdict: str) -> bool:
    return verdict.strip().casefold().replace("_", " ") in _ABSENT


def as_sentiment(value: Any, what: str) -> Sentiment | None:
    if value is None or (isinstance(value, str) and (says_absent(value) or says_mixed(value))):
        return None
    sentiment = known_sentiment(value) if isinstance(value, str) else None
    return sentiment or _refuse(value, what, "positive, negative or neutral, or left out")


def joint_label(aspect: str, sentiment: str | None) -> str:
    return f"{aspect}:{sentiment}" if sentiment else aspect


def split_label(label: str) -> tuple[str, Sentiment | None]:
    """The two parts of `food:positive`, `FOOD_NEG`, `food (neutral)`, `positive-food` or `food+`."""
    label = label.strip()
    if signed := _SIGNED.fullmatch(label):
        return signed[1], known_sentiment(signed[2])
    words = re.split(f"[{re.escape(_SEPARATORS)}]", label)
    if len(words) > 1:
        last = known_sentiment(words[-1].removesuffix(")")), label[: len(label) - len(words[-1])]
        # "POS terminal" and "negative space" are aspects, so a space never ends a leading sentiment.
        first = known_sentiment(words[0]) if label[len(words[0])] != " " else None, label[len(words[0]) :]
        for sentiment, rest in (last, first):
            if sentiment and rest.strip(_SEPARATORS):
                return rest.strip(_SEPARATORS), sentiment
    return label, None


def details_of(span: Span) -> dict[str, Any]:
    return {
        key: value
        for key in DETAILS
        if (value := getattr(span, key)) not in (None, "") and value is not False
    }


def as_details(value: Any) -> dict[str, Any]:
    """The details in an object. In 1.0 these keys were free for any use, so another type is no fault."""
    found = value if isinstance(value, dict) else {}
    return {key: found[key] for key, kind in DETAILS.items() if type(found.get(key)) is kind}


def numbered_lines(text: str, name: str) -> Iterator[tuple[str, str]]:
    """Each line that isn't blank, stripped, with its place. Unlike `splitlines`, only CR and LF end one."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line := line.removeprefix("\ufeff").strip():
            yield line, f"{name}, line {number}"


def json_records(text: str, name: str) -> list[Record]:
    """Takes an array, an object a line, or objects that each start a line and run over several."""
    first, _ = next(numbered_lines(text, name))
    if first.startswith("["):
        values = [(value, f"{name}, record {n}") for n, value in enumerate(parse_json(text, name), 1)]
    elif first.endswith("}"):
        values = [(parse_json(line, where), where) for line, where in numbered_lines(text, name)]
    else:
        values = list(_blocks(text, name))
    return [
        Record(as_object(value, f"{where}: the record"), number, where)
        for number, (value, where) in enumerate(values, 1)
    ]


def _blocks(text: str, name: str) -> Iterator[tuple[Any, str]]:
    line = 1
    for block in re.split(r"\n(?=\{)", re.sub(r"\r\n?", "\n", text)):
        where = f"{name}, line {line}"
        if block.strip():
            try:
                yield parse_json(block, where), where
            except AspectraError:
                if "\n" in block.strip():
                    # Again with the lines before it, so that the message counts from the top of the file.
                    parse_json("\n" * (line - 1) + block, name)
                raise
        line += block.count("\n") + 1
