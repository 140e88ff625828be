"""The parts of a review that frame its opinions: columns of pros and cons, headings, and empty answers."""

import re
from typing import NamedTuple, Self

import numpy as np

from aspectra.kernels.sentiment import match
from aspectra.models.base import SpanTable
from aspectra.models.sentiment.lexicon import CONS, EMPTY, HEADING, NO_FAULT, PROS, Lexicon
from aspectra.text.batch import Batch
from aspectra.text.markup import mask
from aspectra.text.shard import COMMA, LINE, PAUSE, REVIEW, SENTENCE, Segments

NO_SIDE, UNDER_PROS, UNDER_CONS, IN_PROS, IN_CONS = range(5)
_SIDES = {PROS: UNDER_PROS, CONS: UNDER_CONS, HEADING: NO_SIDE}
_COLON = re.compile(r"[\s*_\])?]{0,4}[:：]")
_DASH = re.compile(r"[ *_\])]{0,4}(?:[-–—=?]|\r?\n)")
_BLANK_LINE = re.compile(r"\n\s*\n")


class Layout(NamedTuple):
    """For each of N words: the side that it stands on (uint8), and whether no span may hold it (bool)."""

    sides: np.ndarray
    skipped: np.ndarray

    @classmethod
    def of(
        cls, batch: Batch, keys: np.ndarray, denials: np.ndarray, asked: np.ndarray, lexicon: Lexicon
    ) -> Self:
        """`denials` are words that would be a non-answer alone, and `asked` those of a survey's answers."""
        shard = batch.shard
        sides = np.zeros(shard.n_words, np.uint8)
        kinds, lengths = match(keys, shard.gaps, lexicon.layout)
        found = np.flatnonzero(kinds)
        ends = found + lengths[found]
        before, after = shard.gaps[found], np.append(shard.gaps, REVIEW)[ends]

        # An empty answer is skipped where it is the whole review, and anywhere in the answer to a question.
        empty = denials.copy()
        for first in found[(kinds[found] == EMPTY) & (before >= COMMA)].tolist():
            empty[first : first + int(lengths[first])] = True
        starts, sizes = shard.review_start[:-1], np.diff(shard.review_start)
        skipped = np.repeat(np.logical_and.reduceat(empty, starts[sizes > 0]), sizes[sizes > 0])
        skipped |= empty & asked

        parts = _columns(batch)
        titles = found[(kinds[found] <= HEADING) & (after >= PAUSE)]
        # "Pros" can be nothing but a heading, unlike "Good".
        sure = lexicon.cues.singles[keys[titles]] == lexicon.number("side")
        for first, review, unmistakable in np.column_stack([titles, shard.review_of(titles), sure]).tolist():
            last = first + int(lengths[first])
            if _is_heading(batch, review, first, last, unmistakable):
                skipped[first:last] = True
                parts.append((last, _section_end(batch, review, last), _SIDES[kinds[first]]))

        # A later part takes over from an earlier one, and a heading from the column that it stands in.
        for first, last, side in sorted(parts, key=lambda part: (part[0], -part[2])):
            if first < last and side and kinds[first] >= NO_FAULT:
                end = first + int(lengths[first])
                if end >= last or shard.gaps[end] >= SENTENCE or skipped[end] or kinds[first] == EMPTY:
                    # What follows "Cons: none" is no complaint for standing there.
                    skipped[first:end], side = True, NO_SIDE
            elif first < last and side and empty[first:last].all():
                skipped[first:last] = True
            sides[first:last] = side
        return cls(sides, skipped)

    def trimmed(self, spans: SpanTable) -> SpanTable:
        """The spans without the skipped words, and cut where the side changes."""
        if not (len(spans.aspects) and (self.skipped.any() or self.sides.any())):
            return spans
        first, last = spans.segments
        changes = np.flatnonzero(np.diff(self.sides * ~self.skipped - self.skipped.astype(np.int8))) + 1
        cuts = np.zeros(len(self.sides) + 1, bool)
        cuts[first] = cuts[last] = cuts[changes] = True
        edges = np.flatnonzero(cuts)
        rows = np.searchsorted(first, edges[:-1], "right") - 1
        kept = (rows >= 0) & (edges[:-1] < last[rows]) & ~self.skipped[edges[:-1]]
        return spans.where(rows[kept])._replace(segments=Segments(edges[:-1][kept], edges[1:][kept]))


def _columns(batch: Batch) -> list[tuple[int, int, int]]:
    """The first word, end and side of each cell of pros or cons that is part of its review's text."""
    shard, parts = batch.shard, []
    for number, review in enumerate(batch.reviews):
        if not (review.pros or review.cons):
            continue
        low, high = shard.review_start[number : number + 2]
        lines = f"\n{review.text}\n"
        for cell, find, side in ((review.pros, lines.find, IN_PROS), (review.cons, lines.rfind, IN_CONS)):
            if cell and (start := find(f"\n{cell}\n")) >= 0:
                first, last = low + np.searchsorted(shard.starts[low:high], [start, start + len(cell)])
                parts.append((int(first), int(last), side))
    return parts


def _is_heading(batch: Batch, review: int, first: int, last: int, unmistakable: bool) -> bool:
    """ "Good" is a heading only at the start of a sentence and before a colon; "Pros" needs less."""
    shard, text = batch.shard, batch.texts[review]
    end, gap = int(shard.ends[last - 1]), shard.gaps[first]
    if _COLON.match(text, end):
        return bool(unmistakable or gap >= PAUSE)
    return bool(unmistakable and gap >= SENTENCE and _DASH.match(mask(text[end : end + 12])))


def _section_end(batch: Batch, review: int, first: int) -> int:
    """A heading holds to the end of its paragraph."""
    shard, text = batch.shard, batch.texts[review]
    end = int(shard.review_start[review + 1])
    for word in (first + 1 + np.flatnonzero(shard.gaps[first + 1 : end] == LINE)).tolist():
        if _BLANK_LINE.search(mask(text[shard.ends[word - 1] : shard.starts[word]])):
            return word
    return end
