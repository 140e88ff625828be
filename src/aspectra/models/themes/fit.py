"""Finds the themes of a sample: clusters of spans, each named and bounded by a frequent phrase."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from aspectra.errors import warn
from aspectra.kernels.themes import SPECIFIC, WHOLE
from aspectra.models.base import SpanTable
from aspectra.models.themes.model import (
    COMPLAINT,
    DEFINED,
    FOUND,
    KINDS,
    PRAISE,
    Entry,
    Pattern,
    Themes,
    sides_of,
)
from aspectra.models.themes.phrases import LEAST_REVIEWS, Cues, Speller, find_cues, presence
from aspectra.models.themes.space import Space, unit
from aspectra.records import aspect_key
from aspectra.text.batch import Batch
from aspectra.text.shard import Segments
from aspectra.text.vocabulary import Vocabulary

# A theme needs LEAST · √spans of them, where one that is no complaint counts as OTHER_WEIGHT.
LEAST, OTHER_WEIGHT = 0.12, 0.4
CLUSTERS, SPANS_A_CLUSTER = 130, 30
CLUSTERED = 20_000
BAR = 0.75
TWINS = 0.85
BROAD = 0.012
PHRASE_BONUS = 3.0
CLOSENESS = 2.0
SECOND = 1.5
KEY_SHARE = 0.2
MIX = 1.0
LONGEST_CUE, DEFINED_BAR = 4, 0.7
SUBSET = 1
SIDED = 0.75
INSIDE = 3
NOISY = 1


@dataclass(frozen=True)
class Sample:
    """S spans. `homes` holds each one's class, or -1 where themes make the aspects.

    A complaint has the weight 1, and general opinion, which takes no part in finding themes, has 0.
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
    held: sparse.csr_array

    @classmethod
    def of(cls, space: Space, batch: Batch, spans: SpanTable, homes: np.ndarray | None) -> "Sample":
        rows, segments, sides = space.rows(batch.shard), spans.segments, sides_of(spans)
        general = space.are_general(batch.shard, rows, segments, np.zeros(len(sides), bool))
        weights = (np.where(sides == COMPLAINT, 1, OTHER_WEIGHT) * ~general).astype(np.float32)
        homes = np.full(len(sides), -1) if homes is None else homes
        points, keys = space.points(batch, rows, segments), space.keys(batch.shard, rows)
        held = presence(keys, segments, 2 * len(space.roles))
        return cls(space, batch, segments, homes, sides, general, weights, points, keys, held)

    def matches(self, themes: Themes) -> np.ndarray:
        """Each span's pattern, or -1."""
        homes = np.array([pattern.home for pattern in themes.patterns], int)
        allowed = (homes == np.arange(-1, self.homes.max(initial=0) + 1)[:, None]) | (homes < 0)
        matches = themes.matches(
            self.keys, self.segments, self.points, 3 * (self.homes + 1) + self.sides, allowed
        )
        return np.where(self.general, -1, matches)

    def labels(self, themes: Themes) -> np.ndarray:
        """Each span's theme, or -1."""
        return np.where(self.general, themes.general, themes.theme_of[self.matches(themes)])


def counted(sample: Sample, themes: Themes) -> Themes:
    """With the numbers of sampled reviews that have each theme."""
    labels, reviews = sample.labels(themes) + 1, sample.batch.shard.review_of(sample.segments.first)
    size, complaining = len(themes.entries) + 1, sample.sides == COMPLAINT
    mentions, complaints = (
        np.bincount(np.unique((reviews * size + labels)[chosen]) % size, minlength=size).tolist()
        for chosen in (slice(None), complaining)
    )
    counts = zip(themes.entries, mentions[1:], complaints[1:], strict=True)
    entries = [entry._replace(reviews=one, complaints=other) for entry, one, other in counts]
    return replace(themes, entries=entries, sampled=[len(sample.batch.texts), complaints[0]])


def majorities(labels: np.ndarray, size: int, values: np.ndarray) -> np.ndarray:
    """The commonest value among the rows with each label, or -1 where there are none."""
    votes = np.zeros((size + 1, values.max(initial=0) + 2), int)
    np.add.at(votes, (labels, values + 1), 1)
    return votes[:size].argmax(axis=1) - 1


def define_themes(
    sample: Sample, known: Themes, definitions: Mapping[str, Sequence[str]], vocabulary: Vocabulary
) -> Themes:
    """Adds the user's themes, with a pattern for each phrase or sentence. They take spans of any aspect."""
    space, entries = sample.space, list(known.entries)
    patterns, centres = list(known.patterns), list(known.centres)
    for name, texts in sorted(definitions.items()):
        theme = next(
            (n for n, e in enumerate(entries) if aspect_key(e.name) == aspect_key(name)), len(entries)
        )
        if theme == len(entries):
            entries.append(Entry(name, -1, DEFINED))
        elif entries[theme].origin == DEFINED:
            kept = [number for number, pattern in enumerate(patterns) if pattern.theme != theme]
            patterns, centres = [patterns[n] for n in kept], [centres[n] for n in kept]
        batch = vocabulary.batch(list(texts) or [name])
        edges, rows = batch.shard.review_start, space.rows(batch.shard)
        keys, spoken = space.keys(batch.shard, rows), np.flatnonzero(np.diff(edges))
        segments = Segments(edges[spoken], edges[spoken + 1])
        cues = [_cue(space, keys[first:last]) for first, last in zip(*segments, strict=True)]
        for cue, point in zip(cues, space.points(batch, rows, segments), strict=True):
            patterns.append(
                Pattern(theme, -1, "any", [cue] * (0 < len(cue) <= LONGEST_CUE), cue, DEFINED_BAR)
            )
            centres.append(point)
        if not any(cues):
            warn(f"The theme {name!r} has only stop words, so nothing can match it. Give it other phrases.")
        entries[theme] = entries[theme]._replace(origin=DEFINED, phrases=list(batch.texts))
    return replace(known, entries=entries, patterns=patterns, centres=_stacked(centres, sample.points))


def _cue(space: Space, keys: np.ndarray) -> list[int]:
    """A phrase's keys, less a name for the whole: "app crashes" is also "it crashes"."""
    keys = np.unique(keys[keys > 1])
    roles = space.roles[keys // 2]
    return (keys[roles != WHOLE] if (roles == SPECIFIC).any() else keys).tolist()


def sums(labels: np.ndarray, size: int, weights: np.ndarray) -> sparse.csr_array:
    """The matrix that adds up the rows with each label. A label of -1 is left out."""
    rows = np.flatnonzero(labels >= 0)
    return sparse.csr_array((weights[rows], (labels[rows], rows)), (size, len(labels)))


def k_means(points: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Spherical k-means that leaves the farthest fifth out, from a start by greedy facility location."""
    drawn = np.argsort(rng.exponential(size=len(points)) / weights)[:CLUSTERED]
    points, weights = points[drawn], weights[drawn]
    trial = points[: max(8 * k, 1500)]
    likeness = (trial @ trial.T).clip(0) ** 2
    np.fill_diagonal(likeness, 0.2)
    covered, chosen = np.zeros(len(trial), np.float32), []
    for candidates in rng.integers(len(trial), size=(k, 40)):
        chosen.append(candidates[np.maximum(likeness[candidates], covered).sum(axis=1).argmax()])
        covered = np.maximum(covered, likeness[chosen[-1]])
    centres = trial[chosen]
    for _ in range(10):
        cosines = points @ centres.T
        labels = cosines.argmax(axis=1)
        nearness = cosines[np.arange(len(labels)), labels]
        centres = unit(
            sums(np.where(nearness >= np.quantile(nearness, 0.2), labels, -1), k, weights) @ points
        )
    return centres


def find_themes(sample: Sample, known: Themes, grain: float, seed: int) -> Themes:
    """Adds to the `known` themes those of the spans that they leave."""
    points, weights = sample.points, sample.weights
    if not (grain and weights.any()):
        return known
    least = max(LEAST_REVIEWS, LEAST * len(points) ** 0.5 / grain)
    cues = find_cues(sample.space, sample.batch, sample.keys, sample.segments, sample.held, int(least))
    if not len(cues.keys):
        return known
    holders, homes, kinds, worth = _appraised(sample, cues)
    cue_centres = unit(holders.T @ points)
    spell, names = Speller(sample.space, sample.batch, sample.keys, cues), {}
    patterns, centres, used = list(known.patterns), list(known.centres), []

    def add(cue: int, centre: np.ndarray) -> bool:
        worth[cue], keys = 0, cues.keys_of(cue)
        if any(
            ({*keys} <= {*old} and SUBSET)
            or (({*keys} >= {*old} or {*keys} <= {*old}) and other @ centre >= TWINS)
            for pattern, other in zip(patterns, centres, strict=True)
            for old in pattern.cues
        ) or not (name := spell(cue)):
            return False
        spans = holders.indices[holders.indptr[cue] : holders.indptr[cue + 1]]
        shares = np.bincount(sample.held[spans].indices) / len(spans)
        common = np.flatnonzero(shares >= KEY_SHARE).tolist()
        names[len(patterns)] = name
        patterns.append(Pattern(-1, int(homes[cue]), kinds[cue], [keys], common, BAR))
        centres.append(centre)
        used.append(cue)
        return True

    def matched() -> np.ndarray:
        return sample.matches(replace(known, patterns=patterns, centres=_stacked(centres, points)))

    free = np.flatnonzero((matched() < 0) & (weights > 0))
    if k := int(grain * min(CLUSTERS, len(free) / SPANS_A_CLUSTER)):
        clusters = k_means(points[free], weights[free], k, np.random.default_rng(seed))
        labels = np.full(len(points), -1)
        labels[free] = (points[free] @ clusters.T).argmax(axis=1)
        inside = (sums(labels, k, weights) @ holders).toarray()
        scores = inside * (clusters @ cue_centres.T).clip(0) ** CLOSENESS * (inside >= least / INSIDE)
        for cluster in np.argsort(-(scores * worth).max(axis=1), kind="stable"):
            while (scores[cluster] * worth).any():
                cue = int((scores[cluster] * worth).argmax())
                if add(cue, unit((MIX * clusters[cluster] + cue_centres[cue])[None])[0]):
                    break

    left, by_span = weights * (matched() < 0), holders.tocsr()
    support = holders.T @ left
    while (gains := support * worth * (support >= SECOND * least)).any():
        cue = int(gains.argmax())
        if add(cue, cue_centres[cue]):
            spans = holders.indices[holders.indptr[cue] : holders.indptr[cue + 1]]
            support -= by_span[spans].T @ left[spans]
            left[spans] = 0

    sizes = sums(matched(), len(patterns), weights).sum(axis=1)
    entries, leaders, taken = list(known.entries), [], {aspect_key(entry.name) for entry in known.entries}
    kept = list(range(len(known.patterns)))
    for number in sorted(names, key=lambda number: -sizes[number]):
        pattern, name = patterns[number], names[number]
        alike = [
            (centres[other] @ centres[number], other)
            for other in [*range(len(known.patterns)), *leaders]
            if patterns[other].home in (pattern.home, -1)
            and {patterns[other].kind, pattern.kind} != {"complaint", "praise"}
        ]
        likeness, twin = max(alike, default=(0, 0))
        if likeness >= TWINS:
            theme = patterns[twin].theme
            if theme >= 0:
                entries[theme] = entries[theme]._replace(phrases=[*entries[theme].phrases, name])
        elif sizes[number] >= least / 2 and aspect_key(name) not in taken:
            theme = len(entries)
            entries.append(Entry(name, pattern.home, FOUND, [name]))
            leaders.append(number)
            taken.add(aspect_key(name))
        else:
            continue
        patterns[number] = pattern._replace(theme=theme)
        kept.append(number)
    return replace(
        known,
        entries=entries,
        patterns=[patterns[n] for n in kept],
        centres=_stacked([centres[n] for n in kept], points),
    )


def _stacked(centres: Sequence[np.ndarray], points: np.ndarray) -> np.ndarray:
    return np.array(centres, np.float32).reshape(len(centres), points.shape[1])


def _appraised(sample: Sample, cues: Cues) -> tuple[sparse.csc_array, np.ndarray, list[str], np.ndarray]:
    """The spans that each cue could take, its home and kind, and what each of them is worth as a name."""
    ones, sides = np.ones(len(sample.points), np.float32), sample.sides
    by_side = (sums(sides, 3, ones) @ cues.holders).toarray()
    complaining = (by_side[COMPLAINT] + 0.5) / (by_side[COMPLAINT] + by_side[PRAISE] + 1)
    kinds = np.select(
        [complaining >= SIDED, complaining <= 0.95 - SIDED], ["complaint", "praise"], "any"
    ).tolist()
    homes = (sums(sample.homes + 1, sample.homes.max() + 2, ones) @ cues.holders).toarray().argmax(axis=0) - 1
    pairs, takes = cues.holders.tocoo(), np.array([KINDS[kind] for kind in kinds])
    pairs.data *= takes[pairs.col, sides[pairs.row]] & (homes[pairs.col] == sample.homes[pairs.row])
    pairs.eliminate_zeros()

    present = cues.keys >= 0
    specific = (present & ((sample.space.roles[cues.keys // 2] == SPECIFIC) | (cues.keys % 2 == 1))).sum(
        axis=1
    )
    words = present.sum(axis=1) + (present & (cues.keys % 2 == 1)).any(axis=1)
    worth = np.where(words == 1, 1, np.where(specific > 1, PHRASE_BONUS, PHRASE_BONUS**0.5))
    worth *= np.where(np.array(kinds) == "complaint", 1.5, 1)
    worth[(words == 1) & (by_side.sum(axis=0) > max(BROAD * len(ones), 100)) & (complaining < 0.75)] = 0
    return pairs.tocsc(), homes, kinds, worth
