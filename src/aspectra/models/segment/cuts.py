"""Where segments may be cut, and how likely a cut is at each kind of gap."""

import numpy as np

from aspectra.config import SegmentConfig
from aspectra.kernels.pieces import piece_edges
from aspectra.kernels.segments import Pieces
from aspectra.text.shard import COMMA, GAPS, REVIEW, SPACE, Segments, Shard

# How often the aspect carries on across each kind of gap, beyond chance, and how many gaps that is worth.
USUAL_CARRY, PRIOR_GAPS = np.array([0.95, 1.0, 0.7, 0.65, 0.55, 0.25, 0.2, 0.0]), 15
USUAL_LENGTH, LONG = 6, 40
# The odds that the topic changes at each kind of gap, after a usual number of words. They grow with that.
_ODDS = np.outer(
    [0.1, 0.002, 0.85, 1.1, 1.6, 18, 18, 18], (np.arange(LONG + 1).clip(1) / USUAL_LENGTH) ** 0.3
)
HAZARD = _ODDS / (1 + _ODDS)


def pieces_of(shard: Shard, config: SegmentConfig) -> Pieces:
    """The runs of words between the places where a cut may fall."""
    sizes = config.short_clause, config.stride, config.longest_piece
    edges = piece_edges(shard.forms, shard.terms, shard.gaps, *sizes)
    gaps = gaps_before(shard, Segments(edges[:-1], edges[1:]), config)
    return Pieces(np.searchsorted(edges, shard.review_start), edges, gaps)


def gaps_before(shard: Shard, pieces: Segments, config: SegmentConfig) -> np.ndarray:
    """A short piece after a plain space is part of a note, whose writer has left out the commas."""
    gaps = shard.gaps[pieces.first]
    gaps[(gaps == SPACE) & (pieces.last - pieces.first < config.stride)] = COMMA
    return gaps


def segments_of(pieces: Pieces) -> Segments:
    return Segments(pieces.edges[:-1], pieces.edges[1:])


def learn_carry(pieces: Pieces, words: np.ndarray) -> np.ndarray:
    """What a neighbour counts across each kind of gap. `words[p, c]` counts piece p's words in class c."""
    classes, known = words.argmax(axis=1), words.sum(axis=1) > 0
    seen = np.flatnonzero(known[1:] & known[:-1] & (pieces.gaps[1:] < REVIEW)) + 1
    gaps, changes = pieces.gaps[seen], classes[seen] != classes[seen - 1]
    # A change to the same class can't be seen, so changes are scaled up by their chance.
    chance = max(0.2, 1 - float(np.square(words.sum(axis=0) / max(words.sum(), 1)).sum()))
    carried = np.bincount(gaps, 1 - changes / chance, len(GAPS)) + PRIOR_GAPS * USUAL_CARRY
    return np.clip(carried / (np.bincount(gaps, minlength=len(GAPS)) + PRIOR_GAPS), 0, 1)
