"""The spans that themes are found in, and counted in."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from aspectra.kernels.themes import SPECIFIC
from aspectra.models.base import SpanTable
from aspectra.models.themes.model import (
    COMPLAINT,
    Themes,
    shares_of,
    sides_of,
)
from aspectra.models.themes.phrases import presence
from aspectra.models.themes.space import Space
from aspectra.text.batch import Batch
from aspectra.text.shard import Segments

# What a span that is no complaint counts, beside one that is.
OTHER_WEIGHT = 0.4
# A word in more than this share of the spans tells no theme from another.
EVERYWHERE = 0.08


@dataclass(frozen=True)
class Sample:
    """S spans. `homes` holds each one's class, or -1 where themes make the aspects.

    A complaint has the weight 1, and general opinion, which takes no part in finding themes, has 0.
    `shares` are of their reviews' words. `keys` has one for each word, and `held` marks each span's.
    """

    space: Space
    batch: Batch
    segments: Segments
    homes: np.ndarray
    sides: np.ndarray
    general: np.ndarray
    weights: np.ndarray
    points: np.ndarray
    keys: np.ndarray
    shares: np.ndarray
    held: sparse.csr_array

    @classmethod
    def of(cls, space: Space, batch: Batch, spans: SpanTable, homes: np.ndarray | None) -> "Sample":
        rows, segments, sides = space.rows(batch.shard), spans.segments, sides_of(spans)
        general = space.are_general(batch.shard, rows, segments, np.zeros(len(sides), bool))
        weights = (np.where(sides == COMPLAINT, 1, OTHER_WEIGHT) * ~general).astype(np.float32)
        homes = np.full(len(sides), -1) if homes is None else homes
        points, keys = space.points(batch, rows, segments), space.keys(batch.shard, rows)
        held = presence(keys, segments, 2 * len(space.roles))
        return cls(
            space,
            batch,
            segments,
            homes,
            sides,
            general,
            weights,
            points,
            keys,
            shares_of(batch.shard, segments),
            held,
        )

    @cached_property
    def everywhere(self) -> np.ndarray:
        """bool[W]: the words that are too common to tell themes apart, such as an airline's "flight"."""
        return self.held.sum(axis=0)[::2] > max(EVERYWHERE * self.held.shape[0], 100)

    def gist(self, cue: Collection[int]) -> set[int]:
        """The keys that say what a cue is about."""
        specific = {key for key in cue if self.space.roles[key // 2] == SPECIFIC}
        return {key for key in specific if key % 2 or not self.everywhere[key // 2]} or {*cue}

    def matches(self, themes: Themes) -> np.ndarray:
        """Each span's pattern, or -1."""
        homes = np.array([pattern.home for pattern in themes.patterns], int)
        allowed = (homes == np.arange(-1, self.homes.max(initial=0) + 1)[:, None]) | (homes < 0)
        matches = themes.matches(
            self.batch.shard,
            self.keys,
            self.segments,
            self.points,
            3 * (self.homes + 1) + self.sides,
            allowed,
        )
        return np.where(self.general, -1, matches)

    def labels(self, themes: Themes) -> np.ndarray:
        """Each span's theme, or -1."""
        return np.where(self.general, themes.general, themes.theme_of[self.matches(themes)])


def counted(sample: Sample, themes: Themes, homes: np.ndarray) -> Themes:
    """With the numbers of sampled reviews that have each theme, and each class's share."""
    labels, reviews = sample.labels(themes) + 1, sample.batch.shard.review_of(sample.segments.first)
    size, complaining = len(themes.entries) + 1, sample.sides == COMPLAINT
    mentions, complaints = (
        np.bincount(np.unique((reviews * size + labels)[chosen]) % size, minlength=size).tolist()
        for chosen in (slice(None), complaining)
    )
    counts = zip(themes.entries, mentions[1:], complaints[1:], strict=True)
    entries = [entry._replace(reviews=one, complaints=other) for entry, one, other in counts]
    classes = np.where(labels > 0, np.array([0, *(entry.owner for entry in entries)])[labels], homes)
    words = np.bincount(classes, sample.segments.last - sample.segments.first)
    shares = np.round(words / max(words.sum(), 1), 6).tolist()
    return replace(
        themes, entries=entries, sampled=[len(sample.batch.texts), complaints[0]], class_shares=shares
    )


def majorities(labels: np.ndarray, size: int, values: np.ndarray) -> np.ndarray:
    """The commonest value among the rows with each label, or -1 where there are none."""
    votes = np.zeros((size + 1, values.max(initial=0) + 2), int)
    np.add.at(votes, (labels, values + 1), 1)
    return votes[:size].argmax(axis=1) - 1
