"""A run of reviews as flat arrays."""

from typing import NamedTuple

import numpy as np

from aspectra.kernels.scan import COMMA, CONJUNCTION, JOINED, LINE, PAUSE, REVIEW, SENTENCE, SPACE

# What can stand between a word and the one before it, from the weakest break to the strongest.
GAPS = (SPACE, JOINED, CONJUNCTION, COMMA, PAUSE, SENTENCE, LINE, REVIEW)


class Shard(NamedTuple):
    """R reviews with N words in all, stop words included.

    review_start  int64[R + 1]  review r is the words review_start[r] : review_start[r + 1]
    forms         int32[N]      index into `Vocabulary.forms`, or -1 for an unknown word
    terms         int32[N]      index into `Vocabulary.terms`, or -1 for a stop word, a rare word
                                or a later word of a phrase (its first word carries the term)
    gaps          uint8[N]      what precedes the word; JOINED (a hyphen, a phrase) is never cut
    starts, ends  int32[N]      offsets into the review's text; empty in the shards of an engine
    first         int           the number of its first review in the corpus; keys the random streams
    """

    review_start: np.ndarray
    forms: np.ndarray
    terms: np.ndarray
    gaps: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    first: int = 0

    @property
    def n_reviews(self) -> int:
        return len(self.review_start) - 1

    @property
    def n_words(self) -> int:
        return len(self.forms)

    def review_of(self, words: np.ndarray) -> np.ndarray:
        """The review that each of these word positions lies in."""
        return np.searchsorted(self.review_start, words, side="right") - 1


class Segments(NamedTuple):
    """S runs of words of one shard, in order: segment s is the words first[s] : last[s] (int64).

    None crosses from one review into the next.
    """

    first: np.ndarray
    last: np.ndarray


def split_at(shard: Shard, gap: int) -> Segments:
    """The segments that cutting at every gap of this kind or a stronger one gives."""
    edges = np.append(np.flatnonzero(shard.gaps >= gap), shard.n_words)
    return Segments(edges[:-1], edges[1:])
