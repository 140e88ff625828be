"""Which reviews a fit leaves out: those that are annotated, and those that the model already holds.

A model keeps the surest fingerprint of each review, in a sorted int64 array: eight bytes, and no text.
So an update from a cumulative export adds only the new ones.
"""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from aspectra.engine.base import Block, Source
from aspectra.engine.threads import Engine
from aspectra.formats.annotations import review_key
from aspectra.pipeline import corpus
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.origin import digest
from aspectra.progress import Progress
from aspectra.records import Annotation, Review


class Sifted(NamedTuple):
    """What a fit has found out about its export.

    held         the fingerprints of the model's reviews, with the new ones
    new          by their keys, the annotated reviews that no earlier fit had
    old          a sample, in random order, of those that the last fit had or, without dates, that any had
    relabelled   how many of the annotated ones an earlier fit counted as unannotated
    """

    held: np.ndarray
    new: dict[str, Review]
    old: list[Review]
    relabelled: int


class Sieve:
    """It notes an annotated review under its key, and the old reviews with the lowest lots under those."""

    def __init__(self, annotations: Sequence[Annotation], previous: FittedModel | None) -> None:
        self.notes: dict[str | int, tuple[Review, bool]] = {}
        self._held = previous.held if previous else np.empty(0, np.int64)
        self._keys = {review_key(annotation.text) for annotation in annotations}
        self._openings = set(map(_opening, self._keys))
        self._learnt = {review_key(a.text) for a in annotations if previous and previous.trained_on(a.text)}
        self._since = (previous and previous.baseline and previous.baseline.first) or date.min

    def __call__(self, review: Review) -> bool:
        held, marks, key = self._held, review.fingerprints, self._key(review)
        nearest = held.take(held.searchsorted(marks), mode="clip").tolist() if len(held) else ()
        found = set(marks).intersection(nearest)
        if key is not None:
            self.notes.setdefault(key, (review, bool(found)))
        if (found or key in self._learnt) and (review.date or date.max) >= self._since:
            self.notes.setdefault(int(digest(min(found) if found else key)[:16], 16), (review, True))
            if len(self.notes) > 2 * corpus.SAMPLE_REVIEWS + len(self._keys):
                for lot in self._lots()[corpus.SAMPLE_REVIEWS :]:
                    del self.notes[lot]
        return key is not None or bool(found)

    def pour(self, reviews: Iterable[Review], engine: Engine, progress: Progress) -> None:
        """Give the engine the reviews that are not left out."""
        leave_out = self if self._keys or len(self._held) else None
        engine.take(Source(reviews, corpus.SHARD_CHARS, leave_out), progress)
        engine.on_sites(_watch)

    def sifted(self, engine: Engine) -> Sifted:
        """Call it once the blocks have been read."""
        unlearnt = {key: self.notes[key] for key in sorted(self._keys - self._learnt) if key in self.notes}
        return Sifted(
            np.unique(np.concatenate([self._held, *engine.on_sites(_watched)])),
            {key: review for key, (review, is_held) in unlearnt.items() if not is_held},
            [self.notes[lot][0] for lot in self._lots()[: corpus.SAMPLE_REVIEWS]],
            sum(is_held for _, is_held in unlearnt.values()),
        )

    def _lots(self) -> list[int]:
        return sorted(key for key in self.notes if isinstance(key, int))

    def _key(self, review: Review) -> str | None:
        # An annotation may hold the body alone.
        texts = (review.text, review.text[slice(*review.body)]) if review.body else (review.text,)
        # The opening rules out nearly every review, at a fraction of the cost of its whole key.
        keys = (review_key(text) for text in texts if _opening(text) in self._openings)
        return next((key for key in keys if key in self._keys), None)


def _opening(text: str) -> str:
    return review_key(" ".join(text.split(maxsplit=3)[:3]))


def _watch(site: Engine) -> None:
    fingerprints = site.shared["fingerprints"] = array("q")

    def watched(blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            fingerprints.extend(review.fingerprints[0] for review in block.reviews if review.fingerprints)
            yield block

    site.blocks = watched(site.blocks)


def _watched(site: Engine) -> np.ndarray:
    return np.array(site.shared.pop("fingerprints"), np.int64)
