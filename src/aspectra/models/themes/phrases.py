"""Finds the frequent phrases that can name a theme, and the spans that hold each one's words."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy import sparse

from aspectra.kernels.scan import CONJUNCTION
from aspectra.kernels.themes import FUNCTION, JUDGEMENT, NEGATOR, SPECIFIC, VAGUE, WHOLE
from aspectra.models.themes.fit_space import listed, words_of
from aspectra.models.themes.space import Space, words_in
from aspectra.text.batch import Batch
from aspectra.text.shard import Segments
from aspectra.text.vocabulary import Vocabulary

# A phrase has up to three keys, with at most this many words from the first to the last.
WIDTHS = (1, 4, 6)
# A model file holds no wording that fewer reviews share.
LEAST_REVIEWS = 3
# Keys are bound into a phrase by this normalised pointwise mutual information over spans, if they stand
# side by side in this share of the spans that hold them all.
ASSOCIATION, ADJACENT = 0.2, 0.35
# A function word joins a name if it stands beside it this often, unless it is among the commonest.
COMPANION, COMMONEST = 0.45, 10
# A lone word makes a poor name, so it takes a degree or a particle that stands beside it only this often.
LONE_COMPANION = 0.04
# How far from a subject its judgement may stand, as in "service was so poor", and in what share of its uses.
JUDGED_WITHIN, JUDGED_SHARE = 3, 0.15
# The most places of a cue that are read for its wording.
MOST_PLACES = 400


class Cues(NamedTuple):
    """C sets of keys, with the P places where they stand together as a phrase.

    keys     int64[C, 3]     sorted, with -1 first for a shorter set
    bound    bool[C]         whether the keys make a set phrase
    holders  sparse [S, C]   1 where a span holds all of a cue's keys, wherever they stand
    cues, first, last        int64[P]: each place's cue, in order, and its words first : last
    """

    keys: np.ndarray
    bound: np.ndarray
    holders: sparse.csc_array
    cues: np.ndarray
    first: np.ndarray
    last: np.ndarray

    def keys_of(self, cue: int) -> list[int]:
        return [key for key in self.keys[cue].tolist() if key >= 0]


def presence(keys: np.ndarray, segments: Segments, n_keys: int) -> sparse.csr_array:
    """float32[S, n_keys]: 1 where a segment holds a key."""
    owners, places = words_in(segments)
    owners, held = owners[keys[places] >= 0], keys[places][keys[places] >= 0]
    matrix = sparse.csr_array((np.ones(len(held), np.float32), (owners, held)), (len(segments.first), n_keys))
    matrix.data[:] = 1
    return matrix


def find_cues(
    space: Space, batch: Batch, keys: np.ndarray, segments: Segments, held: sparse.csr_array, least: int
) -> Cues:
    """The cues that at least `least` spans hold. `held` is `presence` for the segments."""
    shard, (n_spans, n_keys) = batch.shard, held.shape
    frequency = held.sum(axis=0, dtype=np.float64)
    owners, places = words_in(segments)
    owners, places = owners[keys[places] >= 0], places[keys[places] >= 0]
    clauses = np.cumsum(shard.gaps >= CONJUNCTION)[places] + owners
    found = keys[places].astype(np.int64)
    roles, negated = space.roles[found // 2], found % 2 == 1
    usable = (roles >= WHOLE) & (found > 1) & (frequency[found] >= least)
    telling = (roles == SPECIFIC) | (negated & (roles == VAGUE))

    sets, firsts, lasts = [], [], []
    for size, width in enumerate(WIDTHS, 1):
        runs = np.arange(max(len(places) - size + 1, 0))[:, None] + np.arange(size)
        head, tail = runs[:, 0], runs[:, -1]
        runs = runs[(clauses[head] == clauses[tail]) & (places[tail] - places[head] < width)]
        runs = runs[usable[runs].all(axis=1) & (telling if size > 1 else roles == SPECIFIC)[runs].any(axis=1)]
        runs = runs[(np.diff(np.sort(found[runs]), axis=1) > 0).all(axis=1)]
        sets.append(np.pad(np.sort(found[runs]), ((0, 0), (3 - size, 0)), constant_values=-1))
        firsts.append(places[runs[:, 0]])
        lasts.append(places[runs[:, -1]] + 1)
    members, first, last = np.vstack(sets), np.concatenate(firsts), np.concatenate(lasts)
    codes = (members + 1) @ (n_keys + 1) ** np.arange(3)
    _, examples, cues, together = np.unique(codes, return_index=True, return_inverse=True, return_counts=True)
    members, sizes = members[examples], (members[examples] >= 0).sum(axis=1)

    # Most spans that hold the words of a real phrase have them side by side.
    kept = np.flatnonzero(together >= max(LEAST_REVIEWS, least / 3))
    holders = _holders(held, members[kept])
    support, shares = np.diff(holders.indptr), np.append(frequency / max(n_spans, 1), 1)[members[kept]]
    chance = np.log(shares).sum(axis=1)
    joint = np.log(support / (n_spans + 1))
    association = (joint - chance) / -joint / (sizes[kept] - 1).clip(1)
    bound = (sizes[kept] == 1) | ((association >= ASSOCIATION) & (together[kept] >= ADJACENT * support))
    good = (support >= least) & (bound | (association > 0))
    numbers = np.full(len(members), -1)
    numbers[kept[good]] = np.arange(good.sum())
    order = np.flatnonzero(numbers[cues] >= 0)
    order = order[np.argsort(cues[order], kind="stable")]
    return Cues(
        members[kept[good]],
        bound[good],
        holders[:, np.flatnonzero(good)],
        numbers[cues[order]],
        first[order],
        last[order],
    )


def _holders(held: sparse.csr_array, members: np.ndarray) -> sparse.csc_array:
    """Starts from the spans of each cue's rarest key, which keeps the work near the size of the result."""
    by_key = held.tocsc()
    sizes = np.append(np.diff(by_key.indptr), held.shape[0] + 1)[members]
    ranked = np.take_along_axis(members, np.argsort(sizes, axis=1, kind="stable"), axis=1)
    pairs = by_key[:, ranked[:, 0]].tocoo()
    spans, cues = pairs.row, pairs.col
    for column in (1, 2):
        asked = np.flatnonzero(ranked[cues, column] >= 0)
        if len(asked):
            lacking = asked[held[spans[asked], ranked[cues[asked], column]] == 0]
            spans, cues = np.delete(spans, lacking), np.delete(cues, lacking)
    return sparse.csc_array((np.ones(len(spans), np.float32), (spans, cues)), (held.shape[0], len(members)))


class Speller:
    """Writes a cue as a phrase that several reviews use for it."""

    def __init__(
        self, space: Space, batch: Batch, keys: np.ndarray, cues: Cues, vocabulary: Vocabulary
    ) -> None:
        self._batch, self._keys, self._cues = batch, keys, cues
        rows = space.rows(batch.shard)
        roles, counts = space.roles[rows], np.bincount(rows[keys < 0], minlength=len(space.roles))
        common = np.isin(rows, np.argsort(-counts, kind="stable")[:COMMONEST])

        def among(name: str) -> np.ndarray:
            return np.append(listed(vocabulary, name), False)[batch.shard.forms]

        # Each has one more place, which stands for the words before the first and after the last.
        self._forms = np.append(batch.shard.forms, -1)
        self._open = np.append(batch.shard.gaps < CONJUNCTION, False)
        self._negators = np.append(roles == NEGATOR, False)
        self._functions = np.append(roles == FUNCTION, False)
        common |= batch.shard.gaps == CONJUNCTION
        self._companions = np.append((roles == FUNCTION) & (space.scales[rows] > 0) & ~common, False)
        self._particles = np.append(among("particles"), False)
        degrees = [word for word in words_of(vocabulary, "degrees") if word in vocabulary.forms]
        self._degrees = [self._forms == vocabulary.forms.index(word) for word in degrees]
        self._judgements = np.append(((roles == JUDGEMENT) | among("troubles")) & (keys % 2 == 0), False)

    def __call__(self, cue: int, where: np.ndarray | None = None) -> str | None:
        """Its commonest wording, among the words `where` if given. None if no wording is frequent."""
        first, last = self._places(self._drawn(cue, where))
        if not len(first):
            return None
        share = LONE_COMPANION if (last - first == 1).all() else COMPANION
        for left, words, least in (
            (True, self._companions, COMPANION),
            (False, self._particles, COMPANION),
            *((True, degree, share) for degree in self._degrees),
            (False, self._particles, 3 * share),
        ):
            if wider := self._wordings(*self._widened(first, last, left, words, least)):
                return wider[0]
        return next(iter(self._wordings(first, last)), None)

    def judged(self, cue: int, where: np.ndarray) -> list[str]:
        """Its wordings with a judgement, such as "poor reception" or "problem with the remote"."""
        first, last = self._places(self._drawn(cue, where))
        firsts, lasts = [], []
        for left in (True, False):
            low, high = first, last
            for _ in range(JUDGED_WITHIN):
                beside, joined = (low - 1, self._open[low]) if left else (high, self._open[high])
                low, high = low - left, high + (not left)
                found, onward = joined & self._judgements[beside], joined & self._functions[beside]
                firsts.append(low[found])
                lasts.append(high[found])
                low, high = low[onward], high[onward]
        enough = sum(map(len, firsts)) >= JUDGED_SHARE * len(first)
        return self._wordings(np.concatenate(firsts), np.concatenate(lasts)) if enough else []

    def is_fragment(self, cue: int) -> bool:
        """Whether a number often stands before it."""
        first = self._places(self._drawn(cue, None))[0]
        inside = first[self._open[first]]
        return sum(map(str.isdigit, self._batch.strings(Segments(inside - 1, inside)))) > len(first) / 5

    def examples(self) -> list[str]:
        """One wording of each cue: among its shortest, that of the commonest words."""
        cues, uses = self._cues, np.bincount(self._forms + 1)[self._forms + 1]
        order = np.lexsort([-uses[cues.first] - uses[cues.last - 1], cues.last - cues.first, cues.cues])
        starts = np.searchsorted(cues.cues, np.arange(len(cues.keys)))
        return self._batch.strings(Segments(*self._places(order[starts])))

    def _drawn(self, cue: int, where: np.ndarray | None) -> np.ndarray:
        places = np.arange(*np.searchsorted(self._cues.cues, [cue, cue + 1]))
        places = places if where is None else places[where[self._cues.first[places]]]
        return places[:: 1 + len(places) // MOST_PLACES]

    def _places(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the negator, where the first key has one."""
        first = self._cues.first[chosen]
        negated = self._keys[first] % 2 == 1
        while negated.any():
            first, negated = first - negated, negated & ~self._negators[first - 1] & (first > 1)
        return first, self._cues.last[chosen]

    def _widened(
        self, first: np.ndarray, last: np.ndarray, left: bool, words: np.ndarray, least: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The places with the commonest of `words` beside them, as in "on hold", if that share has it."""
        beside, gaps = (first - 1, first) if left else (last, last)
        free = words[beside] & self._open[gaps] & (self._forms[beside] >= 0)
        same = free & (self._forms[beside] == np.bincount(self._forms[beside[free]], minlength=1).argmax())
        same &= same.mean() >= least
        return first[same] - left, last[same] + (not left)

    def _wordings(self, first: np.ndarray, last: np.ndarray) -> list[str]:
        """Those that enough different reviews share, the commonest first."""
        if len(first) < LEAST_REVIEWS:
            return []
        written = [" ".join(text.split()) for text in self._batch.strings(Segments(first, last))]
        reviews = [self._batch.texts[review] for review in self._batch.shard.review_of(first).tolist()]
        uses = Counter(text for text, _ in dict.fromkeys(zip(map(str.lower, written), reviews, strict=True)))
        wordings = []
        for wording, count in uses.most_common():
            if count >= LEAST_REVIEWS:
                # Capitals stay where most writers use them, as in "PIN" or a German noun.
                spellings = Counter(text for text in written if text.lower() == wording)
                plain = spellings[wording] >= spellings.total() / 5
                wordings.append(wording if plain else spellings.most_common(1)[0][0])
        return wordings
