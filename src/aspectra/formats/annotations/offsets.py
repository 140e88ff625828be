"""Offsets in the units that other tools count, as code points."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

import regex

from aspectra.errors import AspectraError
from aspectra.formats.annotations.checks import Range, check_range
from aspectra.formats.annotations.drafts import Notes
from aspectra.text.marks import normalize

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_INSIDE_WORD = regex.compile(r"(?<=\w)\w|\p{M}")
# How far from its stated place a quote is looked for. Drift comes from emoji and line ends before it.
_DRIFT = 2_000


class Offsets:
    """Finds ranges in one text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._astral = [match.start() for match in _ASTRAL.finditer(text)]
        self._astral_units = [at + before for before, at in enumerate(self._astral)]

    def to_utf16(self, offset: int) -> int:
        return offset + bisect_left(self._astral, offset)

    def from_utf16(self, offset: int) -> int:
        return offset - bisect_left(self._astral_units, offset)

    def from_graphemes(self, offset: int) -> int:
        return self._graphemes[offset] if 0 <= offset < len(self._graphemes) else -1

    @cached_property
    def _graphemes(self) -> list[int]:
        return [0, *(match.end() for match in regex.finditer(r"\X", self.text))]

    def are_whole_words(self, ranges: Sequence[Range]) -> bool:
        """Whether each range looks like a selection: it cuts no word and doesn't begin with a space."""
        return all(
            0 <= start < end <= len(self.text)
            and not self.text[start].isspace()
            and not (_INSIDE_WORD.match(self.text, start) or _INSIDE_WORD.match(self.text, end))
            for start, end in ranges
        )

    def find(self, start: int, end: int, quote: str) -> Range | None:
        """Where `quote` is: at these code points, at these UTF-16 units, or else the nearest place."""
        stated = [(start, end), (self.from_utf16(start), self.from_utf16(end))]
        stated = [(first, last) for first, last in stated if 0 <= first < last <= len(self.text)]
        for first, last in stated:
            if self.text[first:last] == quote:
                return first, last
        for first, last in stated:
            if _plain(self.text[first:last]) == _plain(quote):
                return first, last
        if not _plain(quote):
            return None
        centre = min(max(start, 0), len(self.text))
        pattern = re.compile(_pattern(quote), re.IGNORECASE)
        found = pattern.finditer(self.text, max(centre - _DRIFT, 0), centre + len(quote) + _DRIFT)
        return min((match.span() for match in found), key=lambda span: abs(span[0] - start), default=None)

    def search(self, quote: str) -> Range | None:
        """The first place where `quote` stands as whole words, or else inside a word."""
        patterns = (rf"(?<!\w){_pattern(quote)}(?!\w)", _pattern(quote))
        matches = (re.search(pattern, self.text, re.IGNORECASE) for pattern in patterns)
        return next((match.span() for match in matches if match), None)

    def locate(self, bounds: Range, quote: object, where: str, notes: Notes) -> Range:
        """The range of a span whose file may also give its text, which then decides."""
        if not isinstance(quote, str) or not quote.strip():
            check_range(*bounds, self.text, f"{where}: the span")
            return bounds
        found = self.find(*bounds, quote)
        if found is None:
            raise AspectraError(
                f"{where}: the span {bounds[0]}–{bounds[1]} should read {quote[:60]!r}, which is not "
                "there. The text was changed after it was annotated: restore it, or remove the span."
            )
        if found not in (bounds, tuple(map(self.from_utf16, bounds))):
            notes.add("span", "moved to the quoted words, as the offsets missed them", where)
        return found


def _pattern(quote: str) -> str:
    """Matches the quote with any spacing, and with its accents composed or not."""
    words = r"\s+".join(map(re.escape, quote.replace("\\n", " ").split()))
    return f"(?:{words}|{normalize('NFC', words)}|{normalize('NFD', words)})"


def _plain(text: str) -> str:
    # Label Studio writes a line break in a quote as a backslash and an n.
    return "".join(normalize("NFC", text).replace("\\n", "").casefold().split())
