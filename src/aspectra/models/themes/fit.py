"""Finds the themes of a sample: clusters of spans, each named and bounded by a frequent phrase."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logit

from aspectra.errors import warn
from aspectra.kernels.scan import CONJUNCTION
from aspectra.kernels.themes import SPECIFIC, WHOLE
from aspectra.models.base import Topics
from aspectra.models.sentiment import SentimentModel
from aspectra.models.themes.fit_space import share_after, topicality
from aspectra.models.themes.model import (
    COMPLAINT,
    DEFINED,
    FOUND,
    NEITHER,
    PRAISE,
    SIDES,
    Entry,
    Pattern,
    Themes,
)
from aspectra.models.themes.phrases import LEAST_REVIEWS, Cues, Speller, find_cues
from aspectra.models.themes.sample import Sample
from aspectra.models.themes.space import Space, sums, unit, words_in
from aspectra.records import aspect_key
from aspectra.settings import Settings
from aspectra.text.shard import Segments
from aspectra.text.vocabulary import Vocabulary

# A theme needs LEAST · √spans of them, by their weights.
LEAST = 0.1
# The most clusters, the least spans for each, and the most spans that are clustered.
CLUSTERS, SPANS_A_CLUSTER, CLUSTERED = 150, 25, 20_000
# With an encoder. Word vectors alone would drift toward the commonest words.
RECENTRINGS = 2
# What a span's cosine and bonus must reach. A bare subject asks for more, since it is often named in passing.
BAR, SUBJECT_BAR, DEFINED_BAR = 0.95, 1.15, 0.8
# The cosines of two centres from which they are twins: any two; two with nested cues, in short answers; two
# faults, in longer reviews; two with nested cues, there; and two whose cues have the same gist.
TWINS, SHORT_KIN, FAULT_TWINS, KIN, NEAR = 0.93, 0.88, 0.86, 0.8, 0.7
# A phrase stands for its telling word if it has this share of the word's spans.
MAJOR = 0.2
# Spans are short answers if they make up this share of their reviews.
SHORT = 0.55
# A phrase says how things are from these log-odds of praise or complaint. What is learnt of a lone word is
# mostly the company that it keeps, so it needs the second, unless a lexicon lists it or it is an adjective:
# one that follows "too" or "very" this often.
TONE, UNLISTED_TONE, GRADABLE = 1.0, 3.0, 0.02
# A thing is liked if complaints' share of its opinions is below this multiple of the usual, and this bound.
LIKED, MOST_LIKED = 1.3, 0.4
# A thing is a sore point if its log-odds of complaint are this far above the usual.
SORE = 1.5
# A subject follows an article this often, keeps to few topics, and is in no more than this share of spans.
NOUN, TOPICAL, BROAD = 0.25, 0.6, 0.01
# What a name is worth beside a lone word, if it has two specific words, tells of a fault, or is unclear.
PHRASE_WORTH, FAULT_WORTH, UNCLEAR_WORTH = 3.0, 2.0, 0.15
# What one is worth if it is a fragment, as "minute wait" is.
FRAGMENT_WORTH = 0.3
# A name gives way to a part of itself if one of its words is in less than this share of its spans.
BORNE_OUT = 0.35
# A pattern is compared with the spans that hold a key which this share of its cue's spans hold.
KEY_SHARE = 0.1
# A user's phrase of more keys than this is an example sentence, which spans need only be near to.
LONGEST_CUE = 4
# A theme is part of another if this share of its spans hold the other's subject and its fault or merit.
CONTAINED, RELATED = 0.8, 0.3

Tone = Callable[[Sequence[str]], np.ndarray]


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
                Pattern(theme, -1, SIDES, [cue] * (0 < len(cue) <= LONGEST_CUE), cue, DEFINED_BAR)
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


def find_themes(
    sample: Sample,
    known: Themes,
    vocabulary: Vocabulary,
    topics: Topics,
    sentiment: SentimentModel,
    settings: Settings,
) -> Themes:
    """Adds to the `known` themes those of the spans that they leave."""
    points, weights, grain = sample.points, sample.weights, settings.grain
    if not (grain and weights.any()):
        return known
    least = max(LEAST_REVIEWS, LEAST * len(points) ** 0.5 / grain)
    cues = find_cues(sample.space, sample.batch, sample.keys, sample.segments, sample.held, int(least))
    if not len(cues.keys):
        return known

    tone = partial(_tones, vocabulary, sentiment)
    spell = Speller(sample.space, sample.batch, sample.keys, cues, vocabulary)
    nouns = np.zeros(len(sample.space.roles), bool)
    nouns[sample.space.of_term[topicality(topics.counts) >= TOPICAL]] = True
    if (articled := share_after("articles", sample.space, sample.batch, vocabulary)).any():
        nouns &= articled >= NOUN
    gradable = share_after("degrees", sample.space, sample.batch, vocabulary) >= GRADABLE
    search = _Search(
        sample, known, _appraised(sample, cues, nouns, gradable, tone(spell.examples())), spell, least
    )

    free = np.flatnonzero((search.matches() < 0) & (weights > 0))
    if k := int(grain * min(CLUSTERS, len(free) / SPANS_A_CLUSTER)):
        search.name_clusters(
            k_means(points[free], weights[free], k, np.random.default_rng(settings.seed)), free
        )
    search.cover_rest()
    if sample.space.encoding:
        search.recentre()
    return search.themes(tone)


def _tones(vocabulary: Vocabulary, sentiment: SentimentModel, texts: Sequence[str]) -> np.ndarray:
    """float64[2, n]: the log-odds that each phrase is praise, by the model and by its lexicon alone."""
    batch = vocabulary.batch(texts)
    phrases = Segments(batch.shard.review_start[:-1], batch.shard.review_start[1:])
    weights = sentiment.lexicon.table[1][sentiment.cues(batch).classes]
    listed = np.bincount(words_in(phrases)[0], weights, len(texts))
    return np.array([sentiment.leaning(batch, phrases), listed])


class _Candidates(NamedTuple):
    """What each of C cues would be as a theme.

    holders  sparse [S, C]  the spans that it could take, which are of its home and sides
    takes    bool[C, 3]     its sides
    worth    float64[C]     what each such span is worth to it as a name
    clear    bool[C]        whether it says how things are, or what it is about
    telling  bool[C]        whether it says how things are
    short    bool[C]        whether its spans are mostly short answers
    """

    cues: Cues
    holders: sparse.csc_array
    homes: np.ndarray
    takes: np.ndarray
    bars: np.ndarray
    worth: np.ndarray
    clear: np.ndarray
    telling: np.ndarray
    short: np.ndarray

    def spans(self, cue: int) -> np.ndarray:
        return self.holders.indices[self.holders.indptr[cue] : self.holders.indptr[cue + 1]]


def _appraised(
    sample: Sample, cues: Cues, nouns: np.ndarray, gradable: np.ndarray, tones: np.ndarray
) -> _Candidates:
    tone, listed = tones
    ones, sides = np.ones(len(sample.points), np.float32), sample.sides
    by_side = (sums(sides, 3, ones) @ cues.holders).toarray()
    complaining = (by_side[COMPLAINT] + 0.5) / (by_side[COMPLAINT] + by_side[PRAISE] + 1)
    usual = (np.sum(sides == COMPLAINT) + 0.5) / (np.sum(sides != NEITHER) + 1)
    fault = (tone <= -TONE) & (complaining >= max(usual, 0.5))
    merit = (tone >= TONE) & (complaining <= min(usual, 0.5))
    short = sample.shares @ cues.holders > SHORT * by_side.sum(axis=0)
    # The few complaints that name a much-liked thing are mostly about something else.
    liked = merit | (~fault & ~short & (complaining < min(LIKED * usual, MOST_LIKED)))
    takes = np.column_stack([~liked, np.ones(len(tone), bool), ~fault])

    homes = (sums(sample.homes + 1, sample.homes.max() + 2, ones) @ cues.holders).toarray().argmax(axis=0) - 1
    pairs = cues.holders.tocoo(copy=True)
    pairs.data *= takes[pairs.col, sides[pairs.row]] & (homes[pairs.col] == sample.homes[pairs.row])
    pairs.eliminate_zeros()

    present, rows = cues.keys >= 0, cues.keys // 2
    negated, specific = present & (cues.keys % 2 == 1), present & (sample.space.roles[rows] == SPECIFIC)
    lone, compound = (present.sum(axis=1) == 1) & ~negated.any(axis=1), specific.sum(axis=1) > 1
    firm = (np.abs(listed) >= TONE) | gradable[rows[:, -1]] | (np.abs(tone) >= UNLISTED_TONE)
    denial = (negated & specific).any(axis=1) & (short | (np.abs(tone) >= TONE))
    telling = ((fault | merit) & (~lone | firm)) | denial
    # "The cord is stiff" is about the cord, and "it broke in the car" is not about the car.
    discussed = _openers(sample)[rows] | (short | (logit(complaining) - logit(usual) >= SORE))[:, None]
    narrow = (by_side.sum(axis=0) <= max(BROAD * len(ones), 100))[:, None] | ~lone[:, None]
    subject = (specific & nouns[rows] & discussed & narrow & ~sample.everywhere[rows]).any(axis=1)
    clear = cues.bound & (telling | compound | subject)
    worth = np.select([lone, compound], [1, PHRASE_WORTH], PHRASE_WORTH**0.5) * np.where(
        fault, FAULT_WORTH, 1
    )
    worth *= telling | (specific & ~sample.everywhere[rows]).any(axis=1)
    bars = np.where(telling | compound | short, BAR, SUBJECT_BAR)
    return _Candidates(cues, pairs.tocsc(), homes, takes, bars, worth, clear, telling, short)


def _openers(sample: Sample) -> np.ndarray:
    """bool[W]: the words that open their clauses more often than specific words do on average."""
    rows, size = sample.keys // 2, len(sample.space.roles)
    places = np.flatnonzero((rows >= 0) & (sample.space.roles[rows] == SPECIFIC))
    content = np.flatnonzero(rows >= 0)
    starts = np.flatnonzero(sample.batch.shard.gaps >= CONJUNCTION)
    start = starts[np.searchsorted(starts, places, "right") - 1]
    opens = (places - start < 3) & (content[np.searchsorted(content, start)] == places)
    return np.bincount(rows[places], opens - opens.sum() / max(len(opens), 1), size) > 0


class _Search:
    """Picks cues one by one and makes a pattern of each, and then themes of the patterns."""

    def __init__(
        self, sample: Sample, known: Themes, candidates: _Candidates, spell: Speller, least: float
    ) -> None:
        self.sample, self.known, self.candidates, self.spell, self.least = (
            sample,
            known,
            candidates,
            spell,
            least,
        )
        self.cue_centres = unit(candidates.holders.T @ sample.points)
        self.untried = np.ones(len(candidates.worth), bool)
        self.patterns, self.centres = list(known.patterns), list(known.centres)
        # The cue and the wording of each new pattern.
        self.picked: dict[int, tuple[int, str]] = {}

    def matches(self) -> np.ndarray:
        centres = _stacked(self.centres, self.sample.points)
        return self.sample.matches(replace(self.known, patterns=self.patterns, centres=centres))

    def name_clusters(self, clusters: np.ndarray, spans: np.ndarray) -> None:
        """Each cluster takes the best cue that is left: one that many of its spans hold, and few others."""
        points, candidates = self.sample.points, self.candidates
        labels = np.full(len(points), -1)
        labels[spans] = (points @ clusters.T).argmax(axis=1)[spans]
        inside = (sums(labels, len(clusters), self.sample.weights) @ candidates.holders).toarray()
        scores = inside * (inside >= self.least / 3) * (clusters @ self.cue_centres.T).clip(0) ** 2
        # Short answers are nearly all about something, so a cluster of them may make do with a poorer name.
        members = sums(labels, len(clusters), np.ones(len(points)))
        short = members @ self.sample.shares > SHORT * members.sum(axis=1)
        scores *= candidates.worth * np.where(candidates.clear, 1, UNCLEAR_WORTH * short[:, None])
        for cluster in np.argsort(-scores.max(axis=1), kind="stable"):
            while (left := scores[cluster] * self.untried).any():
                cue = int(left.argmax())
                centre = unit(clusters[[cluster]] + self.cue_centres[cue])[0]
                if self._add(cue, centre, TWINS if short[cluster] else KIN):
                    break

    def cover_rest(self) -> None:
        """Greedily, each clear cue that enough of the spans with no theme hold."""
        candidates = self.candidates
        left, by_span = self.sample.weights * (self.matches() < 0), candidates.holders.tocsr()
        support, worth = candidates.holders.T @ left, candidates.worth * candidates.clear
        while (gains := support * worth * self.untried * (support >= self.least)).any():
            cue = int(gains.argmax())
            if self._add(cue, self.cue_centres[cue], KIN):
                spans = candidates.spans(cue)
                support -= by_span[spans].T @ left[spans]
                left[spans] = 0

    def recentre(self) -> None:
        """Steps of k-means, in which each new pattern moves to the mean of the spans that it takes."""
        old = len(self.known.patterns)
        for _ in range(RECENTRINGS if self.picked else 0):
            totals = sums(self.matches(), len(self.centres), self.sample.weights) @ self.sample.points
            self.centres[old:] = unit(totals + 1e-3 * np.array(self.centres))[old:]

    def _add(self, cue: int, centre: np.ndarray, alike: float) -> bool:
        self.untried[cue], candidates = False, self.candidates
        if any(self._blurs(cue, centre, number, alike) for number in range(len(self.patterns))):
            return False
        if not (wording := self.spell(cue)):
            return False
        spans = candidates.spans(cue)
        common = np.flatnonzero(np.bincount(self.sample.held[spans].indices) >= KEY_SHARE * len(spans))
        home, sides = int(candidates.homes[cue]), np.flatnonzero(candidates.takes[cue]).tolist()
        self.picked[len(self.patterns)] = cue, wording
        self.patterns.append(
            Pattern(
                -1, home, sides, [candidates.cues.keys_of(cue)], common.tolist(), float(candidates.bars[cue])
            )
        )
        self.centres.append(centre)
        return True

    def _blurs(self, cue: int, centre: np.ndarray, number: int, alike: float) -> bool:
        """ "Bag" would blur "lost bag", but "loud" is more than "loud music". The same gist makes a twin."""
        candidates, gist = self.candidates, self.sample.gist
        keys = set(candidates.cues.keys_of(cue))
        for old in map(set, self.patterns[number].cues):
            if old == keys:
                return True
            if (old < keys or old > keys) and gist(old) != gist(keys):
                size = len(candidates.spans(self.picked[number][0])) if number in self.picked else np.inf
                wider = candidates.telling[cue] and size < MAJOR * len(candidates.spans(cue))
                if not wider and self.centres[number] @ centre >= (KIN if old > keys else alike):
                    return True
        return False

    def themes(self, tone: Tone) -> Themes:
        """The known themes, with the new patterns that are their twins, and then the new themes."""
        known, matches = self.known, self.matches()
        entries, patterns, centres = list(known.entries), list(known.patterns), list(known.centres)
        numbers = {aspect_key(entry.name): number for number, entry in enumerate(entries)}
        for leader, members in self._twins(matches).items():
            phrases, home = [self.picked[number][1] for number in members], self.patterns[leader].home
            parts: list[tuple[int, Sequence[int]]] = [(self.patterns[leader].theme, SIDES)]
            if leader in self.picked:
                parts = []
                for name, sides in self._named(members, matches, tone, numbers):
                    # Two themes that earn one name are one.
                    if (theme := numbers.setdefault(aspect_key(name), len(entries))) == len(entries):
                        entries.append(Entry(name, home, FOUND))
                    parts.append((theme, sides))
            for theme, sides in parts:
                for pattern in map(self.patterns.__getitem__, members):
                    patterns.append(
                        pattern._replace(theme=theme, sides=[s for s in pattern.sides if s in sides])
                    )
                centres += [self.centres[number] for number in members]
                if theme >= 0 and entries[theme].origin == FOUND:
                    entries[theme] = entries[theme]._replace(phrases=[*entries[theme].phrases, *phrases])
        return replace(
            known, entries=entries, patterns=patterns, centres=_stacked(centres, self.sample.points)
        )

    def _twins(self, matches: np.ndarray) -> dict[int, list[int]]:
        """The new patterns by their leaders. From the best down, each joins a twin, or leads if large."""
        centres = _stacked(self.centres, self.sample.points)
        sizes, likeness = sums(matches, len(centres), self.sample.weights).sum(axis=1), centres @ centres.T
        groups: dict[int, list[int]] = {number: [] for number in range(len(self.known.patterns))}

        def merit(number: int) -> float:
            cue = self.picked[number][0]
            size = self.sample.weights[self.candidates.spans(cue)].sum() if self._is_whole(cue) else 0
            return max(size, sizes[number]) * self.candidates.worth[cue]

        for number in sorted(self.picked, key=merit, reverse=True):
            near = [other for other in groups if likeness[number, other] >= NEAR]
            twins = [other for other in near if self._are_twins(number, other, likeness[number, other])]
            spans = np.flatnonzero(matches == number)
            twins = twins or [
                o for o in groups if likeness[number, o] >= RELATED and self._contains(o, number, spans)
            ]
            if twins:
                groups[max(twins, key=likeness[number].__getitem__)].append(number)
            elif sizes[number] >= self.least / 2:
                groups[number] = [number]
        return groups

    def _is_whole(self, cue: int) -> bool:
        """Whether it says both what and how, as "lost bag" and "can't login" do."""
        gist = self.sample.gist(self.candidates.cues.keys_of(cue))
        denies = any(key % 2 and self.sample.space.roles[key // 2] == SPECIFIC for key in gist)
        return bool(self.candidates.telling[cue]) and (len(gist) > 1 or denies)

    def _contains(self, leader: int, number: int, spans: np.ndarray) -> bool:
        """Whether these spans only add detail to the leader, as "overnight" does to "battery drains"."""
        if leader in self.picked:
            same = self.patterns[leader].home == self.patterns[number].home
            cues = self.patterns[leader].cues if same and self._is_whole(self.picked[leader][0]) else []
        else:
            cues = [cue for cue in self.patterns[leader].cues if len(self.sample.gist(cue)) > 1]
        holding = (self.sample.held[spans][:, list(cue)].sum(axis=1) == len(cue) for cue in cues)
        return any(each.sum() > CONTAINED * len(spans) for each in holding)

    def _are_twins(self, number: int, leader: int, likeness: float) -> bool:
        """Related things lie near each other too, so all but the nearest must share their specific words."""
        new, old = self.patterns[number], self.patterns[leader]
        if old.home not in (new.home, -1) or not {*new.sides} & {*old.sides} - {NEITHER}:
            return False
        one, *others = map(self.sample.gist, (*new.cues, *old.cues))
        nested = any(one < other or one > other for other in others)
        short = self.candidates.short[self.picked[number][0]]
        faults = not short and PRAISE not in (*new.sides, *old.sides)
        return one in others or likeness >= min(
            FAULT_TWINS if faults else TWINS, (SHORT_KIN if short else KIN) if nested else 1
        )

    def _parts(self, cue: int) -> Iterator[tuple[int, str]]:
        """The cues within a longer one, with their wordings: "rude support" in "rude support agent"."""
        keys, candidates = self.candidates.cues.keys_of(cue), self.candidates
        inside = np.isin(candidates.cues.keys, [-1, *keys]).all(axis=1)
        for part in np.flatnonzero(inside).tolist():
            if part != cue and (name := self.spell(part)):
                yield part, name

    def _named(
        self, members: Sequence[int], matches: np.ndarray, tone: Tone, taken: Collection[str]
    ) -> list[tuple[str, Sequence[int]]]:
        """A name that most of the spans bear out, with its sides.

        A subject that reviews judge in a set wording makes two: "poor reception" and "great reception".
        """
        sample, candidates = self.sample, self.candidates
        spans = np.flatnonzero(np.isin(matches, members))
        held = sample.held[spans].sum(axis=0) / max(len(spans), 1)

        def fit(cue: int) -> float:
            keys = candidates.cues.keys_of(cue)
            worth = max(candidates.worth[cue], FRAGMENT_WORTH)
            worth *= FRAGMENT_WORTH if self.spell.is_fragment(cue) else 1
            # A name may say what is wrong in other words than a span does, but not add to its subject.
            borne_out = held[keys].min() ** (0.5 if candidates.telling[cue] else 1)
            return held[list(sample.gist(keys))].min() * borne_out * worth

        own = dict(map(self.picked.__getitem__, members))
        cue = max(own, key=fit)
        poor = held[candidates.cues.keys_of(cue)].min() < BORNE_OUT
        names = own | {
            part: name
            for part, name in chain.from_iterable(map(self._parts, own))
            if self._is_whole(part) or (poor and aspect_key(name) not in taken)
        }
        cue = max(names, key=fit)
        name = names[cue]
        if cue not in own:
            first = self.patterns[members[0]]
            self.patterns[members[0]] = first._replace(cues=[*first.cues, candidates.cues.keys_of(cue)])
        sides = np.flatnonzero(candidates.takes[cue]).tolist()
        if candidates.telling[cue]:
            return [(name, sides)]
        parts: list[tuple[str, Sequence[int]]] = []
        for side, sign in ((COMPLAINT, -1), (PRAISE, 1)):
            chosen = spans[sample.sides[spans] == side]
            where = np.zeros(sample.batch.shard.n_words, bool)
            where[words_in(Segments(sample.segments.first[chosen], sample.segments.last[chosen]))[1]] = True
            judged = self.spell.judged(cue, where) if len(chosen) >= self.least / 2 else []
            if judged and len(fitting := np.flatnonzero(sign * tone(judged)[0] >= TONE)):
                parts.append((judged[fitting[0]], [side]))
            elif side == COMPLAINT and side in sides:
                return [(name, sides)]
        return parts or [(name, sides)]


def _stacked(centres: Sequence[np.ndarray], points: np.ndarray) -> np.ndarray:
    return np.array(centres, np.float32).reshape(len(centres), points.shape[1])
