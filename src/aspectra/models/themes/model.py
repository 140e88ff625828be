"""The fitted themes, and the stage that gives spans theirs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from aspectra.engine.base import State
from aspectra.kernels import themes as kernels
from aspectra.models.base import SpanTable
from aspectra.models.themes.space import Space, ThemeConfig
from aspectra.text.batch import Batch
from aspectra.text.shard import Segments, Shard

# A span's side. A request counts with the complaints.
COMPLAINT, NEITHER, PRAISE = SIDES = (0, 1, 2)
GENERAL, FOUND, DEFINED = "general", "found", "defined"
# A pattern's keys are bits of one int64.
MOST_KEYS = 62


class Entry(NamedTuple):
    """A theme. `owner` is the class whose aspect it is shown under, and `origin` GENERAL, FOUND or DEFINED.

    `reviews` and `complaints` count the sampled reviews that have a span, and a complaint, under it.
    `renamed` says that the user chose the name.
    """

    name: str
    owner: int
    origin: str
    phrases: Sequence[str] = ()
    reviews: int = 0
    complaints: int = 0
    renamed: bool = False


class Pattern(NamedTuple):
    """One way to recognise a theme. Edits change only `theme`, which is -1 once it is dropped.

    home  the class of the spans that it takes, or -1 for any
    sides the sides of the spans that it takes
    cues  sets of keys: a span that holds a whole one needs to be less near to the centre
    keys  a span that holds none of these is not compared with it, unless there is an encoder
    """

    theme: int
    home: int
    sides: Sequence[int]
    cues: Sequence[Sequence[int]]
    keys: Sequence[int]
    bar: float


def shares_of(shard: Shard, segments: Segments) -> np.ndarray:
    """The share of its review's words that each segment has."""
    return (segments.last - segments.first) / np.diff(shard.review_start)[shard.review_of(segments.first)]


def sides_of(spans: SpanTable) -> np.ndarray:
    sides = np.where(spans.sentiments < 0, NEITHER, spans.sentiments)
    return np.where(spans.requests, COMPLAINT, sides)


@dataclass(frozen=True, eq=False)
class Themes:
    """`centres` has a unit row for each pattern.

    Where the aspects were made from the themes, row c of `regions` is the centre of class c, or zeros.
    Otherwise it has no rows. `sampled` counts reviews, and those with a complaint in no theme.
    `class_shares` are of the sampled spans' words. `other` is the class of complaints with no aspect, or -1.
    """

    space: Space
    entries: Sequence[Entry]
    patterns: Sequence[Pattern]
    centres: np.ndarray
    regions: np.ndarray
    sampled: Sequence[int] = (0, 0)
    class_shares: Sequence[float] = ()
    other: int = -1

    @cached_property
    def general(self) -> int:
        """The number of the general theme, or -1."""
        return next((number for number, entry in enumerate(self.entries) if entry.origin == GENERAL), -1)

    @property
    def grouped(self) -> bool:
        return len(self.regions) > 0

    def stage(self, aspect_of: np.ndarray, batch: Batch, spans: SpanTable) -> SpanTable:
        """The spans come with their classes, and leave with themes and aspects. A theme decides the aspect.

        `aspect_of` holds each class's aspect, or -1 for one whose spans are dropped.
        """
        rows = self.space.rows(batch.shard)
        points = self.space.points(batch, rows, spans.segments)
        if self.grouped:
            spans = self._placed(aspect_of, spans, points)
        homes = np.array([pattern.home for pattern in self.patterns], int)
        allowed = (homes == np.arange(len(aspect_of))[:, None]) | (homes < 0)
        themes = self._themes(batch, spans, rows, points, allowed)
        spans = spans._replace(aspects=aspect_of[spans.aspects])
        owners = self._owners(aspect_of)
        if self.general >= 0:
            at_home = spans.aspects == owners[self.general]
            themes[self.space.are_general(batch.shard, rows, spans.segments, at_home)] = self.general
        spans = spans._replace(aspects=np.where(themes >= 0, owners[themes], spans.aspects), themes=themes)
        return spans if spans.aspects.min() >= 0 else spans.where(spans.aspects >= 0)

    def within(
        self, aspect_of: np.ndarray, foreign: np.ndarray, batch: Batch, spans: SpanTable
    ) -> np.ndarray:
        """For spans whose aspect is given: a theme of that aspect, or of any where `foreign` marks it."""
        rows, owners = self.space.rows(batch.shard), self._owners(aspect_of)
        points = self.space.points(batch, rows, spans.segments)
        allowed = (owners[self.theme_of[:-1]] == np.arange(len(foreign))[:, None]) | foreign[:, None]
        themes = self._themes(batch, spans, rows, points, allowed)
        if self.general >= 0:
            at_home = spans.aspects == owners[self.general]
            general = self.space.are_general(batch.shard, rows, spans.segments, at_home)
            themes[general & (at_home | foreign[spans.aspects])] = self.general
        return themes

    def without(self, dropped: Sequence[int]) -> Self:
        """The rest, the general one last. A dropped theme's patterns stay, and give their spans none."""
        kept = sorted({*range(len(self.entries))} - {*dropped}, key=lambda n: (n == self.general, n))
        numbers = {old: new for new, old in enumerate(kept)}
        patterns = [pattern._replace(theme=numbers.get(pattern.theme, -1)) for pattern in self.patterns]
        return replace(self, entries=[self.entries[number] for number in kept], patterns=patterns)

    def typicality(self, batch: Batch, themes: np.ndarray) -> np.ndarray:
        """float32[R]: the cosine of each whole text's words with the nearest centre of its theme, from 0."""
        edges, rows = batch.shard.review_start, self.space.rows(batch.shard)
        words = self.space.words(rows, Segments(edges[:-1], edges[1:]))
        centres = self.centres[:, : words.shape[1]]
        cosines = kernels.products(words, centres / np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-9))
        cosines *= self.theme_of[:-1] == themes[:, None]
        return cosines.max(axis=1, initial=0).clip(max=1)

    def matches(
        self,
        shard: Shard,
        keys: np.ndarray,
        segments: Segments,
        points: np.ndarray,
        groups: np.ndarray,
        allowed: np.ndarray,
    ) -> np.ndarray:
        """Each span's pattern, or -1. allowed[g, pattern] is for the spans whose group // 3 is g."""
        takes = np.array([[side in pattern.sides for pattern in self.patterns] for side in range(3)], bool)
        table = np.ascontiguousarray(
            (allowed[:, None, :] & takes).reshape(3 * len(allowed), len(self.patterns))
        )
        first, last, groups = (column.astype(np.int64) for column in (*segments, groups))
        slack = self.space.config.slack * shares_of(shard, segments)
        return kernels.choose(kernels.Spans(keys, first, last, points, groups, slack), self._index, table)

    def _themes(
        self, batch: Batch, spans: SpanTable, rows: np.ndarray, points: np.ndarray, allowed: np.ndarray
    ) -> np.ndarray:
        keys, groups = self.space.keys(batch.shard, rows), 3 * spans.aspects + sides_of(spans)
        return self.theme_of[self.matches(batch.shard, keys, spans.segments, points, groups, allowed)]

    def _owners(self, aspect_of: np.ndarray) -> np.ndarray:
        """Each theme's aspect, and then -1."""
        return np.append(aspect_of[[entry.owner for entry in self.entries]], np.int32(-1))

    def _placed(self, aspect_of: np.ndarray, spans: SpanTable, points: np.ndarray) -> SpanTable:
        """The spans in the classes of their nearest regions. The topics, which see neighbours, have a say."""
        config, classes = self.space.config, np.flatnonzero(self.regions.any(axis=1))
        scores = kernels.products(points, self.regions[classes])
        scores += np.float32(config.topic_bonus) * (classes == spans.aspects[:, None])
        aspects, best = aspect_of[classes], scores.argmax(axis=1)
        odds = np.exp(scores * np.float32(config.sharpness))
        confidence = (odds * (aspects == aspects[best, None])).sum(axis=1) / odds.sum(axis=1)
        return spans._replace(aspects=classes[best], confidence=confidence.astype(np.float64))

    @cached_property
    def theme_of(self) -> np.ndarray:
        return np.array([pattern.theme for pattern in self.patterns] + [-1], np.int32)

    @cached_property
    def _index(self) -> kernels.Index:
        config, every = self.space.config, 2 * len(self.space.roles)
        entries, cues = [], []
        for number, pattern in enumerate(self.patterns):
            keys = dict.fromkeys([*(key for cue in pattern.cues for key in cue), *pattern.keys])
            bits = {key: 2 << place for place, key in enumerate(list(keys)[:MOST_KEYS])}
            entries += [(key, number, bit) for key, bit in bits.items()]
            entries += [(every, number, 1)] * bool(self.space.encoding)
            whole = [set(cue) for cue in pattern.cues if bits.keys() >= set(cue)]
            cues += [(number, sum(map(bits.__getitem__, cue)), len(cue)) for cue in whole]
        keys_, patterns, key_bits = np.array(sorted(entries), np.int64).reshape(-1, 3).T.copy()
        owners, cue_bits, sizes = np.array(cues, np.int64).reshape(-1, 3).T.copy()
        key_start = np.searchsorted(keys_, np.arange(every + 2))
        cue_start = np.searchsorted(owners, np.arange(len(self.patterns) + 1))
        defined = np.array([entry.origin == DEFINED for entry in self.entries] + [False])[
            self.theme_of[owners]
        ]
        bonus = np.where(defined, config.defined_bonus, config.cue_bonus) + config.word_bonus * (sizes - 1)
        bars = np.array([pattern.bar for pattern in self.patterns], np.float32)
        return kernels.Index(
            key_start,
            patterns,
            key_bits,
            cue_start,
            cue_bits,
            bonus,
            self.centres,
            bars,
            config.cue_preference,
        )

    def state(self) -> tuple[dict[str, Any], State]:
        values, arrays = self.space.state()
        values |= {
            "config": asdict(self.space.config),
            "entries": [entry._asdict() for entry in self.entries],
            "patterns": [pattern._asdict() for pattern in self.patterns],
            "sampled": list(self.sampled),
            "class_shares": list(self.class_shares),
            "other": self.other,
        }
        return values, arrays | {"centres": self.centres, "regions": self.regions}

    @classmethod
    def restore(cls, values: dict[str, Any], arrays: State, sizes: tuple[int, int], n_classes: int) -> Self:
        """`sizes` counts the vocabulary's forms and terms. Kernels don't check bounds, so this does."""
        space = Space.restore(ThemeConfig.restore(values["config"]), values, arrays, sizes)
        entries = [Entry(**entry) for entry in values["entries"]]
        patterns = [Pattern(**pattern) for pattern in values["patterns"]]
        centres, regions = arrays["centres"], arrays["regions"]
        for array, rows in ((centres, len(patterns)), (regions, min(len(regions), n_classes))):
            if (array.shape, array.dtype) != ((rows, space.dimensions), "f4") or not np.isfinite(array).all():
                raise ValueError("the themes' centres do not fit their vectors")
        keys = [key for pattern in patterns for keys in (pattern.keys, *pattern.cues) for key in keys]
        if not (
            all(isinstance(entry.name, str) and entry.owner in range(n_classes) for entry in entries)
            and all(p.theme in range(-1, len(entries)) and p.home in range(-1, n_classes) for p in patterns)
            and all({*pattern.sides} <= {*SIDES} and np.isfinite(pattern.bar) for pattern in patterns)
            and all(key in range(2 * len(space.roles)) for key in keys)
            and values["other"] in range(-1, n_classes)
        ):
            raise ValueError("a theme points outside the model")
        counts = values["sampled"], values["class_shares"]
        return cls(space, entries, patterns, centres, regions, *counts, values["other"])
