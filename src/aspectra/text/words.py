"""Words and sentences in any script, with exact offsets into the original text.

A kernel splits scripts that use spaces, several times faster than ICU's word breaker called from
Python. ICU's dictionaries split the others (Chinese, Japanese, Thai, Lao, Khmer, Burmese).
"""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from typing import NamedTuple

import numpy as np
import regex

from aspectra.config import Config
from aspectra.kernels import scan
from aspectra.text import boilerplate
from aspectra.text import language as languages
from aspectra.text.markup import mask

Bodies = Sequence[tuple[int, int] | None]
"""Each text's `Review.body`, if known. A quotation or signature in it reaches no title, pros or cons."""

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
# Most texts end before the first of these code points, and its table is made in a twentieth of the time.
_ALPHABETS, _LAST_LETTER = 0x2800, 0x33480
_INVISIBLE = str.maketrans("’´`", "'''", "\u00ad\u0640\u200d\u2060\ufe0f")
# Composing accents takes time that grows with the square of their number.
_LONGEST_WORD = 200

_EMOTICON = re.compile(
    r"(?:[:;=]['-]?(?:\)+|\(+)|(?<![^\s.!?,])[:;=]-?(?:D+|[Pp/|])|(?<!\w)</?3+(?! [a-z])|\^_*\^|-_+-)"
    r"(?![\w/]|[.,]\d)"
)
_EMOTICON_OPENS, _EMOTICON_GOES_ON = (
    np.isin(np.arange(128), [*map(ord, signs)]) for signs in (":;=<^-", "'-()DPp/|3^_")
)
_STARS = [*map(ord, "★☆⭐")]
# Faces, hands, hearts and stars. A picture of a thing may stand in the middle of a clause.
_FEELING = re.compile("[:;=<^★☆⭐🌟☹☺♥❤👌-👏💓-💜💩💯🔥😀-🙏🤐-🤯🥰-🥺🧡]|-_")
_PICTURE = regex.compile(r"\p{Extended_Pictographic}")


@dataclass(frozen=True)
class TextConfig(Config):
    """Where clauses end. The abbreviations, without their full stop, serve for every language."""

    # These never end a sentence.
    titles: str = (
        "mr mrs ms dr prof st mt vs approx aprox appx incl excl esp eg ie cf sr sra srta dra mme mlle bzw ca "
        "inkl ggf evtl bijv sig dott np ул"
    )
    # These end one only before a capital.
    abbreviations: str = (
        "etc ect min mins sec secs hr hrs oz lb lbs ft yr yrs mo wk pkg qty tbsp tsp ave blvd rd apt dept "
        "inc ltd co corp jr max avg misc temp pm jan feb aug sept oct nov dec usw std vgl env ecc enz ej itp "
        "itd tzw zł руб мин др"
    )
    # These are abbreviations only before a number.
    numbering: str = "no nr num vol ch pg pp ver"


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

    def clause_gaps(self, opens: np.ndarray) -> np.ndarray:
        """The gaps, strengthened before conjunctions, which bool[N] picks out."""
        gaps = self.gaps.copy()
        gaps[opens & (self.gaps == scan.SPACE)] = scan.CONJUNCTION
        gaps[opens & (self.gaps == scan.COMMA)] = scan.PAUSE
        return gaps

    def without(self, dropped: np.ndarray) -> "Words":
        """Less the words that bool[N] picks out. A line ends in their place, so no span crosses them."""
        if not dropped.any():
            return self
        kept, gaps = np.flatnonzero(~dropped), self.gaps.copy()
        gaps[1:][dropped[:-1]] = scan.LINE
        review_start, gaps = np.searchsorted(kept, self.review_start), gaps[kept]
        gaps[review_start[review_start < len(kept)]] = scan.REVIEW
        # An engine keeps no offsets.
        starts, ends = (each[kept] if len(each) else each for each in (self.starts, self.ends))
        return Words(review_start, self.numbers[kept], gaps, starts, ends, self.forms)


def are_among(forms: Sequence[str], listed: Collection[str]) -> np.ndarray:
    return np.fromiter(map(listed.__contains__, forms), bool, len(forms))


@cache
def _character_kinds(last: int) -> np.ndarray:
    everything = _string(np.arange(last + 1, dtype="<u4"))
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
    joined, starts = "".join(texts), np.zeros(len(texts) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)), out=starts[1:])
    return np.array([joined]).view(np.uint32)[: len(joined)], starts


def _string(codes: np.ndarray) -> str:
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


def _normalised(listed: np.ndarray) -> list[str]:
    """`normalise` for the code points of words that end in line feeds. Most only need lower case."""
    text = _string(listed)
    words, odd = text.lower().split("\n")[:-1], np.flatnonzero((listed > 127) | (listed == ord("`")))
    if len(odd):
        written = text.split("\n")
        for word in np.unique(np.searchsorted(np.flatnonzero(listed == ord("\n")), odd)).tolist():
            words[word] = normalise(written[word])
    return words


def _mark_emoticons(
    texts: Sequence[str], codes: np.ndarray, kinds: np.ndarray, text_start: np.ndarray
) -> None:
    """Make one word of each emoticon, and of each row of stars."""
    signs = np.flatnonzero(scan.look_up(_EMOTICON_OPENS, codes[:-1]))
    signs = signs[_EMOTICON_GOES_ON.take(codes[signs + 1], mode="clip")]
    reviews = np.searchsorted(text_start, signs, side="right") - 1
    for at, review in zip(signs.tolist(), reviews.tolist(), strict=True):
        if kinds[at] != scan.MARK and (found := _EMOTICON.match(texts[review], at - text_start[review])):
            kinds[at : at + len(found.group())] = scan.MARK
            kinds[at] = scan.SYMBOL
    wide = np.flatnonzero(codes >= min(_STARS))
    stars = wide[np.isin(codes[wide], _STARS)] if len(wide) else wide
    if len(stars):
        # A variation selector may stand between two.
        follows = np.diff(stars, prepend=-3) <= 1 + (codes[stars - 1] == 0xFE0F)
        follows[1:] &= np.diff(np.searchsorted(text_start, stars, side="right")) == 0
        kinds[stars] = np.where(follows, scan.MARK, scan.SYMBOL)


def _attach_emoji(words: Words, symbols: np.ndarray) -> None:
    """Give each run of emoji to the clause before it, which a feeling then ends. `symbols` may be emoji."""
    distinct, places = np.unique(words.numbers[symbols], return_inverse=True)
    forms = [words.forms[number] for number in distinct.tolist()]
    feeling = np.array([bool(_FEELING.match(form)) for form in forms], bool)[places]
    chosen = feeling | np.array([bool(_PICTURE.match(form)) for form in forms], bool)[places]
    gaps, last, leads = words.gaps, -2, False
    for word, feels in zip(symbols[chosen].tolist(), feeling[chosen].tolist(), strict=True):
        # At the start of a line they are a bullet, and belong to what follows.
        leads, in_run, last = gaps[word] >= scan.LINE or (leads and word == last + 1), word == last + 1, word
        if leads:
            continue
        # "I ❤ this" has only just begun.
        begun = gaps[word - 1] >= scan.CONJUNCTION and words.ends[word - 1] - words.starts[word - 1] <= 2
        gap = scan.SENTENCE if feels and (in_run or not begun) else gaps[word]
        gaps[word] = scan.SPACE
        if word + 1 < len(gaps) and gap > scan.JOINED:
            gaps[word + 1] = max(gap, gaps[word + 1])


def _mend_stops(
    words: Words, codes: np.ndarray, kinds: np.ndarray, shift: np.ndarray, config: TextConfig
) -> None:
    """An abbreviation's full stop ends nothing. `shift` is where each word's text begins in `codes`."""
    gaps, ends = words.gaps, words.ends + shift
    dotted = np.flatnonzero(codes.take(ends[:-1]) == ord("."))
    dotted = dotted[(gaps[dotted + 1] == scan.PAUSE) | (gaps[dotted + 1] == scan.SENTENCE)]
    if not len(dotted):
        return
    distinct, places = np.unique(words.numbers[dotted], return_inverse=True)
    forms = [words.forms[number] for number in distinct.tolist()]
    title, short, numbering = (
        are_among(forms, frozenset(listed.split()))[places]
        for listed in (config.titles, config.abbreviations, config.numbering)
    )
    end, following = ends[dotted], words.starts[dotted + 1] + shift[dotted]
    letters, opening = words.ends[dotted] - words.starts[dotted], kinds[following]
    short |= (letters == 1) & (gaps[dotted] == scan.JOINED) & (kinds[end - 2] == scan.PERIOD)  # "p.m."
    short |= numbering & (opening == scan.DIGIT)
    plain = (following - end <= 2) & (kinds[following - 1] != scan.NEWLINE) & (kinds[end + 1] != scan.PERIOD)
    ended = (opening == scan.UPPER) & ~title
    # The scanner takes any two capitals for a title, "TV" too.
    gaps[dotted[plain & ended & (letters == 2)] + 1] = scan.SENTENCE
    gaps[dotted[plain & (title | short) & ~ended] + 1] = scan.SPACE
    gaps[dotted[(title | short) & (kinds[end + 1] == scan.COMMA_SIGN)] + 1] = scan.COMMA
    gaps[dotted[short & ~ended & (kinds[end + 1] == scan.PAUSE_SIGN)] + 1] = scan.PAUSE


def _in_boilerplate(texts: Sequence[str], words: Words, bodies: Bodies) -> np.ndarray:
    """bool[N]. Few texts have a cue, and the others cost no search."""
    anywhere, opening = (
        np.fromiter(map(cues.get, words.forms, repeat(0)), np.uint8, len(words.forms))
        for cues in (boilerplate.CUES, boilerplate.LINE_CUES)
    )
    cued, lines = anywhere.take(words.numbers), np.flatnonzero(words.gaps == scan.LINE)
    cued[lines] |= opening.take(words.numbers[lines])
    kinds, places = np.fromiter(map(boilerplate.signs, texts), np.uint8, len(texts)), np.flatnonzero(cued)
    np.bitwise_or.at(kinds, np.searchsorted(words.review_start, places, side="right") - 1, cued[places])
    found = np.zeros(len(cued), bool)
    for review in np.flatnonzero(kinds).tolist():
        text, body = texts[review], bodies[review] if bodies else None
        parts = (text[: body[0]], text[slice(*body)], text[body[1] :]) if body else (text,)
        own = "".join(boilerplate.without_boilerplate(part, int(kinds[review])) for part in parts)
        if own != text:
            low, high = words.review_start[review : review + 2]
            found[low:high] = [own[start] == "\n" for start in words.starts[low:high].tolist()]
    return found


def split_words(texts: Sequence[str], config: TextConfig = TextConfig(), bodies: Bodies = ()) -> Words:
    """Markup, links, quoted mail, signatures and the like have no words, so no later step sees them."""
    masked = list(map(mask, texts))
    codes, text_start = code_points(masked)
    kinds = scan.look_up(
        _character_kinds(_ALPHABETS if codes.max(initial=0) < _ALPHABETS else _LAST_LETTER), codes
    )
    if (kinds == scan.UNSPACED).any():
        _mark_pieces(masked, kinds, text_start)
    _mark_emoticons(masked, codes, kinds, text_start)
    review_start, starts, ends, gaps = scan.find_words(kinds, text_start)
    shift = np.repeat(text_start[:-1], np.diff(review_start))
    spellings, listed = scan.number_spellings(codes, starts + shift, ends + shift)
    plain, forms = _normalised(listed), dict[str, int]()
    numbers = [forms.setdefault(word, len(forms)) for word in plain]
    words = Words(review_start, np.array(numbers, np.int32).take(spellings), gaps, starts, ends, list(forms))
    _mend_stops(words, codes, kinds, shift, config)
    if len(symbols := np.flatnonzero(kinds.take(starts + shift) == scan.SYMBOL)):
        _attach_emoji(words, symbols)
    return words.without(_in_boilerplate(masked, words, bodies))


def forms_of(text: str) -> list[str]:
    """The normalised words of a short text, such as a seed."""
    if text.isascii() and text.isalpha():
        return [text.lower()]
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
    gaps = words.clause_gaps(are_among(words.forms, languages.conjunctions(language or "en"))[words.numbers])
    return _ranges(text, words, gaps >= scan.CONJUNCTION)
