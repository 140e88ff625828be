"""Words and sentences in any script, with exact offsets into the original text.

A kernel splits scripts that use spaces, several times faster than ICU's word breaker called from
Python. ICU's dictionaries split the others (Chinese, Japanese, Thai, Lao, Khmer, Burmese).
"""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import regex

from aspectra.kernels import scan
from aspectra.text import language as languages
from aspectra.text.markup import mask

# A later pattern overrides an earlier one.
_PATTERNS = (
    (scan.CASELESS, r"\p{L}"),
    (scan.LOWER, r"\p{Lowercase}&&\p{L}"),
    (scan.UPPER, r"\p{Lu}\p{Lt}"),
    (scan.DIGIT, r"\p{N}"),
    (scan.UNSPACED, r"[\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Line_Break=SA}]&&\p{L}"),
    (scan.SYMBOL, r"\p{Sc}%[\p{Extended_Pictographic}--[©®™]]"),
    (scan.MARK, r"\p{M}\p{Emoji_Modifier}\u00ad\u200c\u200d\u2060\uff9e\uff9f"),
    (scan.APOSTROPHE, r"'’´`"),
    (scan.STOP, r"\p{Sentence_Terminal}"),
    (scan.PERIOD, r"."),
    (scan.COMMA_SIGN, r",，、،"),
    (scan.PAUSE_SIGN, r";:()\[\]…—–|•；：（）؛"),
    (scan.HYPHEN, r"\-‐‑"),
    (scan.BLANK, r"\s"),
    (scan.NEWLINE, r"\n\r\u2028\u2029"),
)
_LAST_LETTER = 0x33480
_INVISIBLE = str.maketrans("’´`", "'''", "\u00ad\u0640\u200d\u2060\ufe0f")
# Composing accents takes time that grows with the square of their number.
_LONGEST_WORD = 200


class Words(NamedTuple):
    """The words of R texts before there is a vocabulary. The arrays are as in `Shard`.

    `forms` lists the distinct words, normalised, and `numbers` (int32[N]) points into it.
    """

    review_start: np.ndarray
    numbers: np.ndarray
    gaps: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    forms: list[str]

    def clause_gaps(self, conjunctions: np.ndarray) -> np.ndarray:
        """The gaps, strengthened before conjunctions, which bool[forms] picks out."""
        opens = conjunctions.take(self.numbers)
        gaps = self.gaps.copy()
        gaps[opens & (self.gaps == scan.SPACE)] = scan.CONJUNCTION
        gaps[opens & (self.gaps == scan.COMMA)] = scan.PAUSE
        return gaps


def are_conjunctions(forms: Sequence[str], language: str) -> np.ndarray:
    return np.fromiter(map(languages.conjunctions(language).__contains__, forms), bool, len(forms))


@cache
def _character_kinds() -> np.ndarray:
    everything = _string(np.arange(_LAST_LETTER + 1, dtype="<u4"))
    kinds = np.full(len(everything), scan.OTHER, np.uint8)
    for kind, pattern in _PATTERNS:
        for run in regex.finditer(f"(?V1)[{pattern}]+", everything):
            kinds[run.start() : run.end()] = kind
    kinds[-1] = scan.OTHER
    return kinds


def _mark_pieces(texts: Sequence[str], kinds: np.ndarray, text_start: np.ndarray) -> None:
    """Mark where ICU begins a word in the scripts that have no spaces."""
    from icu4py.breakers import WordBreaker

    unspaced = np.flatnonzero(kinds == scan.UNSPACED)
    for review in np.unique(np.searchsorted(text_start, unspaced, side="right") - 1):
        readable = texts[review].encode(errors="replace").decode()
        # The breaker's own offsets count UTF-16 units, so the lengths of its pieces are used.
        begins = text_start[review] + np.cumsum([0, *map(len, WordBreaker(readable, "und"))])[:-1]
        kinds[begins[kinds[begins] == scan.UNSPACED]] = scan.PIECE
    # ICU keeps some Latin letters and digits with what follows them; the kernel doesn't.
    after_other = unspaced[~np.isin(kinds[unspaced - 1], (scan.UNSPACED, scan.PIECE, scan.MARK))]
    kinds[after_other] = scan.PIECE


def normalise(word: str) -> str:
    """Lower case, with accents kept and composed."""
    if word.isascii() and "`" not in word:
        return word.lower()
    visible = word.translate(_INVISIBLE)[:_LONGEST_WORD]
    plain = unicodedata.normalize("NFKC", visible).lower().replace("i\u0307", "i")
    return "".join(plain.split()) or word


def code_points(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The texts end to end (uint32), and where each one begins (int64[R + 1])."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
    return codes, np.cumsum([0, *map(len, texts)], dtype=np.int64)


def _string(codes: np.ndarray) -> str:
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


def split_words(texts: Sequence[str]) -> Words:
    masked = list(map(mask, texts))
    codes, text_start = code_points(masked)
    kinds = scan.look_up(_character_kinds(), codes)
    if (kinds == scan.UNSPACED).any():
        _mark_pieces(masked, kinds, text_start)
    review_start, starts, ends, gaps = scan.find_words(kinds, text_start)
    shift = np.repeat(text_start[:-1], np.diff(review_start))
    spellings, listed = scan.number_spellings(codes, starts + shift, ends + shift)
    forms: dict[str, int] = {}
    numbers = [forms.setdefault(normalise(word), len(forms)) for word in _string(listed).split("\n")[:-1]]
    return Words(review_start, np.array(numbers, np.int32).take(spellings), gaps, starts, ends, list(forms))


def forms_of(text: str) -> list[str]:
    """The normalised words of a short text, such as a seed."""
    words = split_words([text])
    return [words.forms[number] for number in words.numbers]


def _ranges(text: str, words: Words, begins: np.ndarray) -> list[tuple[int, int]]:
    edges = np.append(np.flatnonzero(begins), len(begins))
    starts, ends = words.starts[edges[:-1]], words.ends[edges[1:] - 1]
    scan.widen(*code_points([text]), np.array([0, len(starts)]), starts, ends)
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def sentences(text: str) -> list[tuple[int, int]]:
    words = split_words([text])
    return _ranges(text, words, words.gaps >= scan.SENTENCE)


def clauses(text: str, language: str | None = None) -> list[tuple[int, int]]:
    """The text cut at punctuation and before conjunctions (English ones, unless a language is given)."""
    words = split_words([text])
    gaps = words.clause_gaps(are_conjunctions(words.forms, language or "en"))
    return _ranges(text, words, gaps >= scan.CONJUNCTION)
