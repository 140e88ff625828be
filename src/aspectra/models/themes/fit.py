"""Divides each aspect's complaints, praise and requests into themes, by meaning."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from aspectra.config import SegmentConfig
from aspectra.kernels.meaning import unit
from aspectra.models.base import SpanTable
from aspectra.models.meaning.clusters import LEAST_REVIEWS, are_wordings, k_means, merged, totals
from aspectra.models.meaning.names import Namer
from aspectra.models.segment import centred
from aspectra.models.themes.model import (
    COMPLAINT,
    DEFINED,
    FOUND,
    KINDS,
    NEITHER,
    PRAISE,
    REQUEST,
    STANCES,
    Entry,
    Pattern,
    Themes,
    stances_of,
)
from aspectra.records import aspect_key
from aspectra.text.batch import Batch
from aspectra.text.shard import Segments
from aspectra.text.words import forms_of

# The stances that the themes of each side take.
SIDES = {COMPLAINT: (COMPLAINT, REQUEST, NEITHER), REQUEST: (REQUEST,), PRAISE: (PRAISE, NEITHER)}
# The remarks of n reviews make up to this many √n clusters on each side.
CLUSTERS, MOST_CLUSTERS, MOST_RUNS = {COMPLAINT: 1.0, REQUEST: 0.6, PRAISE: 0.2}, 14, 3_000
# Where this share of the remarks are plain statements, as questions are, they count with the complaints.
PLAIN = 0.3
# Two clusters are one theme if they have this cosine, or if their names have that one.
ALIKE, SAME_NAME = 0.83, 0.75
# A request is worded unlike the complaint that it answers, so it joins its theme from this cosine.
ALIKE_REQUEST = 0.53
# A theme takes a remark with this cosine. The bar falls until this share of the complaints have a theme.
BAR, THEMED = 0.3, 0.8
# Among remarks with no aspect, and those that an update adds, a theme needs this mean cosine.
COHERENT = 0.55
# A user's example of more words than this is matched by meaning alone, from this cosine on.
LONGEST_CLAIM, DEFINED_BAR = 4, 0.6
# The least cosine with a theme that the user has put in an aspect by its centre.
CENTRE_BAR = 0.5


class Runs(NamedTuple):
    """The sample's spans, as the theme step reads them."""

    segments: Segments
    classes: np.ndarray
    stances: np.ndarray
    reviews: np.ndarray

    @classmethod
    def of(cls, batch: Batch, spans: SpanTable) -> "Runs":
        heads, runs = spans.runs(batch.shard, spans.aspects, stances_of(spans))
        return cls(runs, spans.aspects[heads], stances_of(spans)[heads], batch.shard.review_of(runs.first))

    def at(self, rows: np.ndarray) -> Segments:
        return Segments(self.segments.first[rows], self.segments.last[rows])


def with_defined(themes: Themes, definitions: Mapping[str, Sequence[str]]) -> Themes:
    """The user's themes, in place of any of the same name. A new one's owner is -1."""
    entries, patterns, centres = list(themes.entries), list(themes.patterns), list(themes.centres)
    analyser = themes.vocabulary.analyser
    for name, texts in definitions.items():
        keys = [aspect_key(entry.name) for entry in entries] + [aspect_key(name)]
        number = keys.index(aspect_key(name))
        owner = entries[number].owner if number < len(entries) else -1
        entries[number : number + 1] = [Entry(name, owner, DEFINED, list(texts))]
        kept = [pattern.theme != number for pattern in patterns]
        patterns, centres = list(compress(patterns, kept)), list(compress(centres, kept))
        for text, centre in zip(
            texts or [name], themes.space.of_texts(texts or [name], themes.vocabulary), strict=True
        ):
            words = list(compress(forms := forms_of(text), analyser.content(forms))) or forms
            claims = [words] if 0 < len(words) <= LONGEST_CLAIM else []
            patterns.append(Pattern(number, -1, list(STANCES), DEFINED_BAR, claims))
            centres.append(centre)
    return _with(themes, entries, patterns, centres)


def with_centre(themes: Themes, name: str, home: int, centre: np.ndarray, firm: bool) -> Themes:
    """With a user's theme that takes the remarks near a centre: its home's or, if `firm`, any class's."""
    if aspect_key(name) in (aspect_key(entry.name) for entry in themes.entries):
        return themes
    bar = centred.BAR / float(np.linalg.norm(centre) + 1e-9) if firm else CENTRE_BAR
    pattern = Pattern(len(themes.entries), -1 if firm else home, [COMPLAINT, NEITHER, REQUEST], bar)
    entries = [*themes.entries, Entry(name, home, DEFINED)]
    return _with(themes, entries, [*themes.patterns, pattern], [*themes.centres, unit(centre)])


def with_dropped(themes: Themes, home: int, centre: np.ndarray) -> Themes:
    """With a pattern that gives no theme, so that what the user has dropped is not found again."""
    pattern = Pattern(-1, home, list(STANCES), SegmentConfig.bar / float(np.linalg.norm(centre) + 1e-9))
    return _with(themes, [*themes.entries], [*themes.patterns, pattern], [*themes.centres, unit(centre)])


def with_found(
    themes: Themes,
    batch: Batch,
    runs: Runs,
    namer: Namer,
    subjects: Sequence[str],
    loose: Sequence[int],
    grain: float,
    seed: int,
) -> Themes:
    """With themes for these runs, which have none yet. In the `loose` classes, only close ones are themes."""
    entries, patterns, centres = list(themes.entries), list(themes.patterns), list(themes.centres)
    rng, taken = np.random.default_rng(seed), {aspect_key(entry.name) for entry in entries}
    plain = np.mean(runs.stances == NEITHER) >= PLAIN if len(runs.stances) else False
    sides = np.where((runs.stances == NEITHER) & plain, COMPLAINT, runs.stances)
    for home, side in product(np.unique(runs.classes).tolist(), SIDES):
        rows = np.flatnonzero((runs.classes == home) & (sides == side))
        k = grain * min(CLUSTERS[side] * np.sqrt(len(np.unique(runs.reviews[rows]))), MOST_CLUSTERS)
        rows = rows[:: 1 + len(rows) // MOST_RUNS]
        points, words = themes.space.points(batch, runs.at(rows)), themes.space.words(batch, runs.at(rows))
        # A request may join a complaint's theme, but praise may not.
        if side != REQUEST:
            earlier: list[tuple[int, np.ndarray, np.ndarray]] = []
        for members, centre, bar in _clusters(points, words, runs.reviews[rows], k, home in loose, side, rng):
            own = runs.at(rows[members])
            if home in loose and not namer.are_telling(own, 0 * members, centre[None])[0]:
                continue
            names = namer.remarks(own, NEITHER if side == REQUEST else side, runs.at(rows), subjects[home])
            said = themes.space.plain.of_texts(names[:1] or [""], themes.vocabulary)[0]
            alike = ALIKE_REQUEST if side == REQUEST else ALIKE
            twins = [n for n, other, name in earlier if other @ centre >= alike or name @ said >= SAME_NAME]
            if not twins:
                if not (names := [name for name in names if aspect_key(name) not in taken]):
                    continue
                twins = [len(entries)]
                taken.add(aspect_key(names[0]))
                entries.append(Entry(names[0], home, FOUND, names[:3]))
                earlier.append((twins[0], centre, said))
            patterns.append(Pattern(twins[0], home, list(SIDES[side]), bar))
            centres.append(centre)
    return _with(themes, entries, patterns, centres)


def counted(themes: Themes, batch: Batch, spans: SpanTable) -> Themes:
    """With the numbers of the batch's reviews that have each theme, given their themed spans."""
    size = len(themes.entries) + 1
    cells = batch.shard.review_of(spans.segments.first) * size + themes.theme_of[spans.themes] + 1
    mentions, complaints = (
        np.bincount(np.unique(cells[chosen]) % size, minlength=size).tolist()
        for chosen in (slice(None), spans.sentiments == COMPLAINT)
    )
    stances = np.zeros((size, len(STANCES)))
    np.add.at(stances, (cells % size, stances_of(spans)), 1)
    # Plain statements take any theme, and people who ask for a thing also complain of its lack.
    kinds = (stances * [1, 0.3, 1, 2]).argmax(axis=1)
    entries = [
        entry._replace(
            reviews=one, complaints=other, kind=KINDS[kind] if one and entry.origin == FOUND else entry.kind
        )
        for entry, one, other, kind in zip(
            themes.entries, mentions[1:], complaints[1:], kinds[1:], strict=True
        )
    ]
    return replace(themes, entries=entries, sampled=[len(batch.texts), complaints[0]])


def _clusters(
    points: np.ndarray,
    words: np.ndarray,
    reviews: np.ndarray,
    k: float,
    loose: bool,
    side: int,
    rng: np.random.Generator,
) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Each cluster's points, its centre and its bar, the largest first."""
    ones, k = np.ones(len(points)), int(np.ceil(k))
    if not (k and points.any()):
        return
    centres = k_means(points, ones, 2 * k, rng)
    labels = (points @ centres.T).argmax(axis=1)
    sums = totals(points, ones, labels, len(centres))
    wordings, sizes = are_wordings(words, labels, len(centres)), np.bincount(labels, minlength=len(centres))
    groups = merged(sums, 2 * k if loose else k, ALIKE, wordings, sizes)
    centres = unit(totals(sums, np.ones(len(sums)), groups, groups.max() + 1))
    labels, cosines = (points @ centres.T).argmax(axis=1), (points @ centres.T).max(axis=1)
    bar = BAR if loose or side != COMPLAINT else min(BAR, float(np.quantile(cosines, 1 - THEMED)))
    for label in np.argsort(-np.bincount(labels), kind="stable"):
        members = np.flatnonzero((labels == label) & (cosines >= bar))
        if len(np.unique(reviews[members])) >= LEAST_REVIEWS:
            # Each point is near to a centre that it is part of, so that part is left out.
            total = points[labels == label].sum(axis=0)
            closeness = np.einsum("sd,sd->s", points[members], unit(total - points[members])).mean()
            if closeness >= COHERENT or not loose:
                yield members, centres[label], round(bar, 3)


def _with(themes: Themes, entries: list[Entry], patterns: list[Pattern], centres: list[np.ndarray]) -> Themes:
    rows = np.array(centres, np.float32).reshape(len(centres), themes.space.dimensions)
    return replace(themes, entries=entries, patterns=patterns, centres=rows)
