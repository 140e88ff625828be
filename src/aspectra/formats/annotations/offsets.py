"""Offsets in the units that other tools count, as code points."""

import re
from bisect import bisect_left

from aspectra.formats.annotations.checks import Range, check_range
from aspectra.formats.annotations.fields import Place
from aspectra.text.marks import normalize

# How far from its stated place a quote is looked for. Drift comes from emoji and line ends before it.
_DRIFT = 2_000


class Offsets:
    """Finds ranges in one text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._astral = [match.start() for match in re.finditer("[\U00010000-\U0010ffff]", text)]
        self._astral_units = [at + before for before, at in enumerate(self._astral)]

    def to_utf16(self, offset: int) -> int:
        return offset + bisect_left(self._astral, offset)

    def from_utf16(self, offset: int) -> int:
        return offset - bisect_left(self._astral_units, offset)

    def find(self, start: int, end: int, quote: str) -> Range | None:
        """Where `quote` is: at these code points, at these UTF-16 units, or else the nearest place."""
        stated = [(start, end), (self.from_utf16(start), self.from_utf16(end))]
        for form in (str, _plain):
            for first, last in stated:
                if 0 <= first < last <= len(self.text) and form(self.text[first:last]) == form(quote):
                    return first, last
        centre, pattern = min(max(start, 0), len(self.text)), re.compile(_pattern(quote))
        found = pattern.finditer(self.text, max(centre - _DRIFT, 0), centre + len(quote) + _DRIFT)
        places = (match.span() for match in found if match[0])
        return min(places, key=lambda place: abs(place[0] - start), default=None)

    def search(self, quote: str) -> Range | None:
        """The first place where `quote` stands as whole words, or else inside a word."""
        pattern = _pattern(quote)
        match = re.search(rf"(?<!\w){pattern}(?!\w)", self.text) or re.search(pattern, self.text)
        return match.span() if match else None

    def locate(self, bounds: Range, quote: object, where: Place) -> Range:
        """The range of a span whose file may also give its text, which then decides."""
        if not isinstance(quote, str) or not quote.strip():
            return check_range(*bounds, self.text, f"{where}: the span")
        if (found := self.find(*bounds, quote)) is None:
            raise where.error(
                f"the span {bounds[0]}–{bounds[1]} should read {quote[:60]!r}, which is not there. "
                "The text was changed after it was annotated: restore it, or remove the span."
            )
        if found not in (bounds, tuple(map(self.from_utf16, bounds))):
            where.note("span", "moved to the quoted words, as the offsets missed them")
        return found


def _pattern(quote: str) -> str:
    """Matches the quote in any case and spacing, and with its accents composed or not."""
    words = r"\s+".join(map(re.escape, quote.replace("\\n", " ").split()))
    return f"(?i:{words}|{normalize('NFC', words)}|{normalize('NFD', words)})"


def _plain(text: str) -> str:
    # Label Studio writes a line break in a quote as a backslash and an n.
    return "".join(normalize("NFC", text).replace("\\n", "").casefold().split())
