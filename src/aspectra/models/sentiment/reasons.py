"""The words that explain a span's sentiment."""

from functools import cache

import numpy as np

from aspectra.text.shard import COMMA, Segments, Shard

_MOST_REASONS = 3
_FAINT = 0.3  # a span whose own words push less than this owes its sentiment to its review


def strongest_words(
    shard: Shard,
    segments: Segments,
    signs: np.ndarray,
    scores: np.ndarray,
    lengths: np.ndarray,
    negated: np.ndarray,
    negators: np.ndarray,
    late_negators: np.ndarray,
) -> list[list[int]]:
    """The positions of the words whose `scores` push each segment toward its sign, strongest first.

    They are the segment's own words or, where those lean the other way or hardly at all, its review's.
    """

    def phrase(word: int) -> list[int]:
        """The whole cue with its negator, without which "good" would seem to explain a complaint."""
        own = list(range(word, word + max(1, int(lengths[word]))))
        if not negated[word] or negators[word] or late_negators[word]:
            return own
        before = word
        while shard.gaps[before] < COMMA and not negators[before]:
            before -= 1
        return (
            [before, *own]
            if negators[before]
            else own + (word + np.flatnonzero(late_negators[word:][:3])).tolist()
        )

    @cache
    def strongest(first: int, last: int, sign: int) -> list[int]:
        push = sign * scores[first:last]
        order = np.argsort(-push, kind="stable")[:_MOST_REASONS]
        chosen = first + order[(push[order] > 0) & (push[order] >= push.max() / 2)]
        return list(dict.fromkeys(place for word in chosen.tolist() for place in phrase(word)))

    found, reviews = [], shard.review_of(segments.first)
    for first, last, sign, review in zip(
        *(each.tolist() for each in (*segments, signs, reviews)), strict=True
    ):
        if (sign * scores[first:last]).sum() < _FAINT:
            first, last = shard.review_start[review : review + 2].tolist()
        found.append(strongest(first, last, sign) if sign else [])
    return found
