"""Masks what would identify a person, without moving any offset."""

import re
from collections.abc import Container, Iterable, Iterator
from itertools import pairwise

import regex

from aspectra.text.marks import unaccented

MASK = "•"

# Scripts without spaces carry straight on after an address or a number.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W{_UNSPACED}]"
# Each pattern starts only at the edge of a word, or is bounded, so that the time is linear.
_ADDRESS = re.compile(
    rf"(?<!{_LETTER}){_LETTER}(?:{_LETTER}|[.+%'-]){{0,63}}+"
    rf"(?:[@＠]| @ (?=(?-i:[a-z]+\.[a-z]))| ?[(\[]at[)\]] ?)"
    rf"(?:(?:{_LETTER}|-){{1,63}}+\.){{1,8}}[^\W\d{_UNSPACED}]{{2,24}}",
    re.IGNORECASE,
)
_DASH = "‐‑‒–－\\-"
_CURRENCY = r"(?:[$¢-¥\u20a0-\u20bf円元원đ]|(?:usd|eur|gbp|vnd|inr|idr|jpy|krw|rs|rp|kr|zł|руб)(?![a-z]))"
_DAY, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:19|20)\d\d"
_DATE = rf"(?:{_YEAR}[-/.]{_DAY}[-/.]{_DAY}|{_DAY}[-/.]{_DAY}[-/.](?:{_YEAR}|\d\d)|{_DAY}/{_DAY})"
_TIME = r"[0-2]?\d[:.][0-5]\d(?::\d\d)?"
_AMOUNT = r"[1-9]\d{0,2}(?:,\d{2,3}){0,3},\d{3}(?:\.\d\d?)?|\d{1,7}[.,]\d\d?|[1-9]\d{0,4}000"
_PRICE = r"[1-9]\d{0,8}(?:[., ]\d{3}){0,3}(?:[.,]\d\d?)?"
_HARMLESS = (
    rf"{_DATE}(?:[T{_DASH}](?:{_DATE}|{_TIME}Z?))?|{_TIME}(?:[{_DASH}]{_TIME})?"
    rf"|{_YEAR}(?:[ /{_DASH}]{_YEAR}){{1,9}}|[1-9]\d{{0,2}}[05]0[{_DASH}][1-9]\d{{0,2}}00"
    rf"|{_AMOUNT}|[1-9]\d?[. ]\d{{3}}[. ]\d00[^\W\d]{{0,4}}|\d{{3,4}}x\d{{3,4}}[a-z]{{0,3}}"
    rf"|{_CURRENCY}\.? ?{_PRICE}(?:[{_DASH}]{_PRICE})?|(?:{_PRICE}[{_DASH}])?{_PRICE} ?{_CURRENCY}"
)
_BETWEEN = rf"(?: ?[{_DASH}] ?|\) ?-?| ?\((?=\d{{1,5}}\))|[ \u00a0\u202f./])"
_NUMBER = re.compile(
    rf"(?<!{_LETTER})(?:(?:{_HARMLESS})(?![./{_DASH}]?\d|{_LETTER})"
    # Digits in groups, as a phone or a card has them, or letters and digits in one code.
    rf"|(?P<number>(?:(?:\(\+?(?=\d{{1,5}}\) ?-?\d)|[+＋])?\d++(?:{_BETWEEN}\d++(?!:\d))*+|{_LETTER})"
    rf"{_LETTER}*+(?:[{_DASH}](?:(?={_LETTER}{{0,8}}\d){_LETTER}++|[a-z](?!{_LETTER})))*+))",
    re.IGNORECASE,
)
_DIGITS, _AROUND = re.compile(r"\d(?:\D{0,9}+\d){3,}+"), 40
_DIGIT, _NO_DIGITS = re.compile(r"\d"), bytes(range(128)).translate(None, b"0123456789")
_PHONE_DIGITS = 7
# Flights, rooms, postcodes and most products have no more than five digits in a row.
_REFERENCE = re.compile(r"\d{6}|(?:\d[^\W\d]{1,4}){3}\d")
_WORD = regex.compile(r"[\w\p{M}]+")
_UNSPACED_NAME = re.compile(f"[{_UNSPACED}]{{2,}}")


def masked(text: str, author: str | None = None, others: Container[tuple[str, str]] = ()) -> str:
    """A text of the same length, with `MASK` over addresses, phone numbers, long references and names.

    `author` wrote the text, and each part of that name is masked. Of the export's other authors, whom
    `full_names` gives, only whole names are, since many first names are also words.
    """
    parts, done = [], 0
    for start, end in sorted([*contact_details(text), *_names(text, author or "", others)]):
        if end > done:
            parts += [text[done:start], MASK * (end - max(start, done))]
            done = end
    return "".join([*parts, text[done:]])


def full_names(authors: Iterable[str | None]) -> set[tuple[str, str]]:
    """Each name's neighbouring words, and its first with its last, for `masked` to look up."""
    names = (list(map(_plain, _WORD.findall(author))) for author in authors if author)
    return {pair for words in names if len(words) > 1 for pair in (*pairwise(words), (words[0], words[-1]))}


def contact_details(text: str) -> Iterator[tuple[int, int]]:
    """Where the e-mail addresses, phone numbers and long reference numbers are. They may overlap."""
    if "@" in text or "＠" in text or "at)" in text or "at]" in text:
        yield from (found.span() for found in _ADDRESS.finditer(text))
    # The pattern is slow, so it reads only around runs of digits. Most texts have too few for one.
    rest = text.encode(errors="replace").translate(None, _NO_DIGITS).decode()
    for run in _DIGITS.finditer(text) if len(_DIGIT.findall(rest)) > 3 else ():
        for found in _NUMBER.finditer(text, max(run.start() - _AROUND, 0), run.end() + _AROUND):
            number = found["number"] if found.end() > run.start() and found.start() < run.end() else None
            if number and (sum(map(str.isdecimal, number)) >= _PHONE_DIGITS or _REFERENCE.search(number)):
                yield found.span()


def _plain(word: str) -> str:
    return unaccented(word.casefold())


def _names(text: str, author: str, others: Container[tuple[str, str]]) -> Iterator[tuple[int, int]]:
    if not (author or others):
        return
    words = [(_plain(word[0]), word) for word in _WORD.finditer(text)]
    # An author column may hold an address, whose domain is no part of the name.
    written = _WORD.findall(author.partition("@")[0] or author)
    parts = {_plain(part) for part in written if len(part) > 1 and not part.isdecimal()}
    own = full_names([" ".join(written)])
    for place, (plain, word) in enumerate(words, 1):
        # "will" and "rose" are words, unless the author writes the name so, or signs with it.
        if plain in parts and (not word[0].islower() or word[0] == author or place == len(words)):
            yield word.span()
    for (one, first), (other, second) in pairwise(words):
        if (one, other) in own or (not first[0].islower() and (one, other) in others):
            yield from (first.span(), second.span())
    for name in _UNSPACED_NAME.findall(author):
        yield from (found.span() for found in re.finditer(name, text))
