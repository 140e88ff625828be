"""Where segments are cut: a prior for each kind of gap and each length, learnt from the annotated spans."""

from typing import NamedTuple

import numpy as np

from aspectra.config import SegmentConfig
from aspectra.kernels.pieces import piece_edges
from aspectra.kernels.segments import Pieces
from aspectra.text.shard import GAPS, REVIEW, SENTENCE, Segments, Shard

# How often the aspect carries on across each kind of gap, beyond chance, before any annotation is seen.
USUAL_CARRY = np.array([0.95, 1.0, 0.7, 0.65, 0.55, 0.25, 0.2, 0.0])
PRIOR_GAPS = 15
USUAL_LENGTH = 6
LONG = 40

# An aspect has several topics, so the topic changes more often than the annotated aspect does.
TOPIC_CHANGES = 2.0

# People who mark whole sentences still want "good food but slow service" cut in two.
LEAST_HAZARD = np.array([0.01, 0.001, 0.3, 0.25, 0.3, 1.0, 1.0, 1.0])


class Cuts(NamedTuple):
    """`carry[gap]` weights a piece's neighbours in its scores. `hazard[gap, words]` is the chain's P(cut)."""

    carry: np.ndarray
    hazard: np.ndarray


def pieces_of(shard: Shard, config: SegmentConfig) -> Pieces:
    """The runs of words between the places where a cut may fall."""
    edges = piece_edges(shard.terms, shard.gaps, config.short_clause, config.stride, config.longest_piece)
    return Pieces(np.searchsorted(edges, shard.review_start), edges, shard.gaps[edges[:-1]])


def segments_of(pieces: Pieces) -> Segments:
    return Segments(pieces.edges[:-1], pieces.edges[1:])


def learn_cuts(pieces: Pieces, words: np.ndarray) -> Cuts:
    """`words[p, c]` counts the words of piece p that are annotated with class c."""
    classes, known = words.argmax(axis=1), words.sum(axis=1) > 0
    seen = np.flatnonzero(known[1:] & known[:-1] & (pieces.gaps[1:] < REVIEW)) + 1
    gaps, changes = pieces.gaps[seen], classes[seen] != classes[seen - 1]
    # A cut between two segments of one class can't be seen, so changes are scaled up by their chance.
    chance = max(0.2, 1 - float(np.square(words.sum(axis=0) / max(words.sum(), 1)).sum()))
    carried = np.bincount(gaps, 1 - changes / chance, len(GAPS)) + PRIOR_GAPS * USUAL_CARRY
    carry = np.clip(carried / (np.bincount(gaps, minlength=len(GAPS)) + PRIOR_GAPS), 0, 1)

    begins = pieces.gaps >= SENTENCE
    begins[seen[changes]] = True
    opened = np.maximum.accumulate(np.where(begins, pieces.edges[:-1], 0))
    inside = gaps < SENTENCE
    lengths = (pieces.edges[seen] - opened[seen - 1])[inside]
    rate = np.clip(1 - carry, LEAST_HAZARD, 0.9)
    slope = _length_slope(lengths, changes[inside], rate[gaps[inside]] * chance)
    odds = np.outer(TOPIC_CHANGES * rate / (1 - rate), (np.arange(LONG + 1).clip(1) / USUAL_LENGTH) ** slope)
    return Cuts(carry, odds / (1 + odds))


def _length_slope(lengths: np.ndarray, cut: np.ndarray, rate: np.ndarray) -> float:
    """The most probable s, under a normal prior, where the odds of a cut grow as length ** s."""
    slopes = np.linspace(-1, 2, 31)
    odds = rate / (1 - rate) * (lengths.clip(1, LONG) / USUAL_LENGTH) ** slopes[:, None]
    fit = (cut * np.log(odds) - np.log1p(odds)).sum(axis=1)
    return float(slopes[np.argmax(fit - 2 * (slopes - 0.3) ** 2)])
