"""Choosing quotes that are typical, short and unlike each other."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import regex

from aspectra.records import Review, Span
from aspectra.report.tally import POSITIVE

QUOTES = 4
LONGEST = 160
IDEAL_WORDS = 9
# A quote repeats another when they share more than this part of the shorter one's terms.
MOST_OVERLAP = 0.5
_PAUSES = ",;:，、،"
_SENTENCE_END = regex.compile(r"(?:\p{Sentence_Terminal}|[…\n])\W*$")


class Candidate(NamedTuple):
    """`wholeness` is 1 for a whole sentence, and less for an aside or a span that starts or stops in one."""

    text: str
    review_id: str
    rating: float | None
    confidence: float
    wholeness: float

    @classmethod
    def of(cls, review: Review, span: Span) -> Self:
        text, start, end = review.text, span.start, span.end
        before, after = text[max(start - 4, 0) : start], text[end : end + 2].strip(" ")
        aside, last = text[start] in "([（", text[end - 1]
        opens = not aside and (not before.strip() or _SENTENCE_END.search(before))
        closes = not after or after[0] in "\r\n" or not (last.isalnum() or last in _PAUSES)
        wholeness = (1.0 if opens else 0.4) * (1.0 if closes else 0.25)
        confidence = 1.0 if span.confidence is None else span.confidence
        # One character past the limit shows that it was cut.
        return cls(
            text[start : min(end, start + LONGEST + 1)], review.id, review.rating, confidence, wholeness
        )


def merit(candidate: Candidate, words: int, clarity: float, side: int, scale: tuple[float, float]) -> float:
    """From 0 to 1: whether a span reads well alone, and is surely about its aspect and on its side."""
    length = math.exp(-(math.log(max(words, 1) / IDEAL_WORDS) ** 2))
    whole = 0.05 if len(candidate.text) > LONGEST else candidate.wholeness
    return length * whole * clarity**4 * candidate.confidence * _rating_fit(candidate.rating, side, scale)


def choose_quotes(
    candidates: Sequence[Candidate],
    terms: Sequence[frozenset[int]],
    merits: Sequence[float],
    weights: Mapping[int, float],
) -> list[Candidate]:
    """Takes the best span, discounts its terms' weights so that the next says something else, and repeats."""
    weights = dict(weights)

    def score(i: int) -> float:
        return merits[i] * (1 + sum(weights[term] for term in terms[i])) / (len(terms[i]) + 2)

    def repeats(i: int, j: int) -> bool:
        return (
            candidates[i].review_id == candidates[j].review_id
            or candidates[i].text.casefold() == candidates[j].text.casefold()
            or len(terms[i] & terms[j]) > MOST_OVERLAP * min(len(terms[i]), len(terms[j]))
        )

    remaining = list(range(len(candidates)))
    chosen: list[Candidate] = []
    while remaining and len(chosen) < QUOTES:
        best = max(remaining, key=score)
        chosen.append(candidates[best]._replace(text=_tidy(candidates[best].text)))
        for term in terms[best]:
            weights[term] *= 0.25
        remaining = [i for i in remaining if not repeats(i, best)]
    return chosen


def _rating_fit(rating: float | None, side: int, scale: tuple[float, float]) -> float:
    """A complaint in a top-rated review is more often a misreading than one in a low-rated review."""
    lowest, highest = scale
    if rating is None or lowest == highest:
        return 0.7
    return 1 - 0.6 * abs((rating - lowest) / (highest - lowest) - side / POSITIVE)


def _tidy(text: str) -> str:
    if len(text) > LONGEST:
        return " ".join(text[:LONGEST].rsplit(maxsplit=1)[0].split()) + "…"
    return " ".join(text.split()).rstrip(_PAUSES)
