"""Joins the labels of single words into phrases that a person can read."""

import numpy as np

from aspectra.models.base import Labelled
from aspectra.text.shard import CONJUNCTION, SENTENCE, Segments, Shard, split_at

_REASONS = 3


def label_clauses(
    shard: Shard, votes: np.ndarray, n_aspects: int, sentence_votes: float, explain: bool
) -> Labelled:
    """`votes` has a row for each word with a term: its chance of each class.

    Each clause takes the class with most votes, and neighbours in a sentence that agree are joined.
    """
    if shard.n_words == 0:
        return Labelled(
            split_at(shard, SENTENCE), np.empty(0, np.int32), np.empty(0), [] if explain else None
        )
    words = np.flatnonzero(shard.terms >= 0)
    clauses = split_at(shard, CONJUNCTION)
    opens = shard.gaps[clauses.first] >= SENTENCE
    in_clause = _add_up(votes, np.searchsorted(words, clauses.first))
    in_sentence = _add_up(in_clause, np.flatnonzero(opens))
    context = _shares(in_sentence, n_aspects)[np.cumsum(opens) - 1]
    scores = in_clause + sentence_votes * context
    classes = _choose(scores, n_aspects)

    starts = np.flatnonzero(opens | (np.diff(classes, prepend=-1) != 0))
    segments = Segments(clauses.first[starts], np.append(clauses.first[starts[1:]], shard.n_words))
    classes = classes[starts]
    confidence = _shares(_add_up(scores, starts), n_aspects)[np.arange(len(starts)), classes]
    reasons = _reasons(words, votes, segments, classes) if explain else None
    return Labelled(segments, classes, confidence.astype(np.float64), reasons)


def _add_up(rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The sum of each run of rows, which may be empty."""
    sums = np.zeros((len(starts), rows.shape[1]), rows.dtype)
    filled = np.diff(starts, append=len(rows)) > 0
    sums[filled] = np.add.reduceat(rows, starts[filled])
    return sums


def _shares(scores: np.ndarray, none: int) -> np.ndarray:
    """Rows that add up to one. Text without a single term has no aspect."""
    totals = scores.sum(axis=1, keepdims=True)
    shares = scores / np.where(totals > 0, totals, 1)
    shares[totals[:, 0] == 0, none] = 1
    return shares


def _choose(scores: np.ndarray, n_aspects: int) -> np.ndarray:
    """A named aspect has to beat all that is unnamed together, however many aspects that is split into."""
    unnamed = scores[:, n_aspects:]
    best = np.column_stack([scores[:, :n_aspects], unnamed.sum(axis=1)]).argmax(axis=1)
    return np.where(best < n_aspects, best, n_aspects + unnamed.argmax(axis=1)).astype(np.int32)


def _reasons(
    words: np.ndarray, votes: np.ndarray, segments: Segments, classes: np.ndarray
) -> list[list[int]]:
    """The words of each segment that gave its class the most votes."""
    lows, highs = np.searchsorted(words, segments.first), np.searchsorted(words, segments.last)
    return [
        words[low + np.argsort(-votes[low:high, chosen], kind="stable")[:_REASONS]].tolist()
        for low, high, chosen in zip(lows, highs, classes, strict=True)
    ]
