"""The words that are scored, and the spans that they lie in."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import compress, groupby, pairwise
from typing import NamedTuple

import regex

from aspectra.records import Annotation, Span

# Unlike the standard library's \w, these take the vowel signs of Hindi or Thai.
WITH_ACCENTS = regex.compile(r"[\p{L}\p{N}_][\p{L}\p{N}_\p{M}]*")
# For F1, a decomposed accent ends a word as it does for \w+, so that figures equal those of other scorers.
_RUN = regex.compile(r"(?V1)[\p{L}\p{N}_][\p{L}\p{N}_[\p{M}--[\u0300-\u036f]]]*")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}]")


def word_ranges(text: str, pattern: regex.Pattern[str] = _RUN) -> list[tuple[int, int]]:
    """Runs of letters and digits, which the models' word breaker cuts up in scripts without spaces.

    Elsewhere its choices about apostrophes, numbers and emoji are left out, so that figures stay comparable.
    """
    runs = [run.span() for run in pattern.finditer(text)]
    if not _UNSPACED.search(text):
        return runs
    from aspectra.text.words import split_words  # loads Numba

    cuts = split_words([text]).starts.tolist()
    return [
        word
        for start, end in runs
        for word in pairwise([start, *cuts[bisect_left(cuts, start + 1) : bisect_left(cuts, end)], end])
    ]


def word_starts(text: str) -> list[int]:
    return [start for start, _ in word_ranges(text)]


def covering(starts: Sequence[int], spans: Sequence[Span]) -> list[Span | None]:
    """The span that each word begins in."""
    found: list[Span | None] = [None] * len(starts)
    for span in reversed(spans):
        first, last = bisect_left(starts, span.start), bisect_left(starts, span.end)
        found[first:last] = [span] * (last - first)
    return found


def is_scored(starts: Sequence[int], annotation: Annotation) -> list[bool]:
    """Whether each word's label is known: it is in a span, or outside every unscored range."""
    scored = [True] * len(starts)
    ranges = [(*bounds, False) for bounds in annotation.unscored]
    for start, end, value in ranges + [(span.start, span.end, True) for span in annotation.spans]:
        first, last = bisect_left(starts, start), bisect_left(starts, end)
        scored[first:last] = [value] * (last - first)
    return scored


class Overlap(NamedTuple):
    """The scored words that an annotated and a predicted span share. Either span may be absent."""

    true: Span | None
    predicted: Span | None
    words: int


def overlaps(gold: Annotation, predicted: Sequence[Span], starts: Sequence[int]) -> list[Overlap]:
    pairs = zip(covering(starts, gold.spans), covering(starts, predicted), strict=True)
    runs = groupby(compress(pairs, is_scored(starts, gold)), key=lambda pair: (id(pair[0]), id(pair[1])))
    return [Overlap(*run[0], len(run)) for run in (list(words) for _, words in runs)]
