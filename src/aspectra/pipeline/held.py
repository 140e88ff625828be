"""The reviews that a model already holds, so that an update from a cumulative export adds only new ones.

A model keeps the surest fingerprint of each, in a sorted int64 array: eight bytes a review, and no text.
"""

from array import array
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from aspectra.engine.base import Block, Source
from aspectra.engine.threads import Engine
from aspectra.progress import Progress
from aspectra.records import Review

NONE_HELD = np.empty(0, np.int64)


def take_new(engine: Engine, source: Source, held: np.ndarray, progress: Progress) -> None:
    """Give the engine the reviews that are not among those `held`."""
    if len(held):
        source = source._replace(leave_out=partial(_is_left_out, source._replace(reviews=()), held))
    engine.take(source, progress)
    engine.on_sites(_watch)


def now_held(engine: Engine, held: np.ndarray) -> np.ndarray:
    """Those `held` and the new ones. Call it once the blocks have been read."""
    return np.unique(np.concatenate([held, *engine.on_sites(_watched)]))


def _is_left_out(source: Source, held: np.ndarray, review: Review) -> bool:
    places = held.searchsorted(review.fingerprints)
    is_held = not set(review.fingerprints).isdisjoint(held.take(places, mode="clip").tolist())
    return is_held or bool(source.leave_out and source.leave_out(review))


def _watch(site: Engine) -> None:
    fingerprints = site.shared["fingerprints"] = array("q")

    def watched(blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            fingerprints.extend(review.fingerprints[0] for review in block.reviews if review.fingerprints)
            yield block

    site.blocks = watched(site.blocks)


def _watched(site: Engine) -> np.ndarray:
    return np.array(site.shared.pop("fingerprints"), np.int64)
