"""Accents and other combining marks."""

import unicodedata
from typing import Literal

import regex

_LONG_RUN = regex.compile(r"[\p{M}\uff9e\uff9f]{30}(?=[\p{M}\uff9e\uff9f])")
# The accents of Latin, Greek and Cyrillic, and the optional vowels of Hebrew and Arabic. Other scripts' marks
# make other words.
_ACCENTS = regex.compile("[\u0300-\u036f\u05b0-\u05bd\u05c1\u05c2\u064b-\u0655]+")
_STROKES = str.maketrans({"đ": "d", "ł": "l", "ø": "o", "ı": "i", "ß": "ss", "œ": "oe", "æ": "ae"})
_SHORT = 200


def normalize(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """`unicodedata.normalize` in linear time.

    That sorts each run of marks in quadratic time, so a grapheme joiner ends a run after 30, as in Unicode's
    Stream-Safe Text Format.
    """
    if len(text) > _SHORT and not text.isascii():
        text = _LONG_RUN.sub("\\g<0>\u034f", text)
    return unicodedata.normalize(form, text)


def unaccented(word: str) -> str:
    """ "decor" for "décor"."""
    if word.isascii():
        return word
    return normalize("NFC", _ACCENTS.sub("", normalize("NFD", word))).translate(_STROKES)
