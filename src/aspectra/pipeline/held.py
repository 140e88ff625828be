"""Which reviews a fit leaves out: those that are annotated, and those that the model already holds.

A model keeps the surest fingerprint of each review, in a sorted int64 array: eight bytes, and no text.
So an update from a cumulative export adds only the new ones.
"""

import zlib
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
from aspectra.progress import Progress
from aspectra.records import Annotation, Review


class Sifted(NamedTuple):
    """What a fit has found out about its export.

    held         the fingerprints of the model's reviews, with the new ones
    new          by their keys, the annotated reviews that no earlier fit had
    old          an even sample of those that the last fit had, or that any had if there are no dates
    relabelled   how many of the annotated ones an earlier fit counted as unannotated
    """

    held: np.ndarray
    new: dict[str, Review]
    old: list[Review]
    relabelled: int


class Sieve:
    """It notes an annotated review under its key, and a sample of held ones under their places in `held`."""

    def __init__(self, annotations: Sequence[Annotation], previous: FittedModel | None) -> None:
        self.notes: dict[str | int, tuple[Review, bool]] = {}
        self._held = previous.held if previous else np.empty(0, np.int64)
        self._step = len(self._held) // corpus.SAMPLE_REVIEWS + 1
        self._keys = {review_key(annotation.text) for annotation in annotations}
        self._openings = set(map(_opening, self._keys))
        self._learnt = {review_key(a.text) for a in annotations if previous and previous.trained_on(a.text)}
        self._since = (previous and previous.baseline and previous.baseline.first) or date.min

    def __call__(self, review: Review) -> bool:
        held, marks = self._held, review.fingerprints
        places = zip(held.searchsorted(marks).tolist(), marks, strict=True) if len(held) else ()
        found = [place for place, mark in places if place < len(held) and held[place] == mark]
        if (key := self._key(review)) is not None:
            self.notes.setdefault(key, (review, bool(found)))
        elif found and found[0] % self._step == 0:
            self.notes.setdefault(found[0], (review, True))
        return key is not None or bool(found)

    def pour(self, reviews: Iterable[Review], engine: Engine, progress: Progress) -> None:
        """Give the engine the reviews that are not left out."""
        leave_out = self if self._keys or len(self._held) else None
        engine.take(Source(reviews, corpus.SHARD_CHARS, leave_out), progress)
        engine.on_sites(_watch)

    def sifted(self, engine: Engine) -> Sifted:
        """Call it once the blocks have been read."""
        new, old, relabelled = {}, [], 0
        for key, (review, is_held) in self.notes.items():
            if isinstance(key, int):
                old.append(review)
            elif is_held or key in self._learnt:
                relabelled += key not in self._learnt
                old += [review] * (zlib.crc32(key.encode(errors="replace")) % self._step == 0)
            else:
                new[key] = review
        old = [review for review in old if (review.date or date.max) >= self._since]
        held = np.unique(np.concatenate([self._held, *engine.on_sites(_watched)]))
        return Sifted(held, new, old, relabelled)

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
