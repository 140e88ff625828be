"""Finds the frequent phrases that can name a theme, and the spans that hold each one's words."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy import sparse

from aspectra.kernels.scan import CONJUNCTION
from aspectra.kernels.themes import NEGATOR, SPECIFIC, VAGUE, WHOLE
from aspectra.models.themes.space import Space
from aspectra.models.themes.words import words_in
from aspectra.text.batch import Batch
from aspectra.text.shard import Segments

# A phrase has up to three keys, with at most this many words from the first to the last.
WIDTHS = (1, 4, 6)
# A model file holds no wording that fewer reviews share.
LEAST_REVIEWS = 3
# The least normalised pointwise mutual information of a phrase's keys, over spans.
ASSOCIATION = 0.2
# A function word beside a phrase joins its name if it stands there this often, unless it is a commonest one.
COMPANION, COMMONEST = 0.45, 10


class Cues(NamedTuple):
    """C sets of keys, with the P places where they stand together as a phrase.

    keys     int64[C, 3]     sorted, with -1 first for a shorter set
    holders  sparse [S, C]   1 where a span holds all of a cue's keys, wherever they stand
    cues, first, last        int64[P]: each place's cue, in order, and its words first : last
    """

    keys: np.ndarray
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
    shard, n_spans, n_keys = batch.shard, *held.shape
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
    good = (support >= least) & (
        (sizes[kept] == 1) | ((association >= ASSOCIATION) & (together[kept] >= 0.35 * support))
    )
    numbers = np.full(len(members), -1)
    numbers[kept[good]] = np.arange(good.sum())
    order = np.flatnonzero(numbers[cues] >= 0)
    order = order[np.argsort(cues[order], kind="stable")]
    return Cues(
        members[kept[good]], holders[:, np.flatnonzero(good)], numbers[cues[order]], first[order], last[order]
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
    """Writes a cue as the phrase that most reviews use for it."""

    def __init__(self, space: Space, batch: Batch, keys: np.ndarray, cues: Cues) -> None:
        self._batch, self._keys, self._cues = batch, keys, cues
        rows = space.rows(batch.shard)
        self._negators = space.roles[rows] == NEGATOR
        counts = np.bincount(rows[keys < 0], minlength=len(space.roles))
        commonest = np.argsort(-counts, kind="stable")[:COMMONEST]
        self._companions = np.append((keys < 0) & ~self._negators & (space.scales[rows] > 0), False)
        self._common = np.isin(rows, commonest)
        self._open = np.append(batch.shard.gaps < CONJUNCTION, False)

    def __call__(self, cue: int) -> str | None:
        """None if no wording of it is frequent."""
        low, high = np.searchsorted(self._cues.cues, [cue, cue + 1])
        chosen = np.linspace(low, high - 1, min(high - low, 200)).astype(int)
        first, last = self._cues.first[chosen], self._cues.last[chosen]
        negated = self._keys[first] % 2 == 1
        while negated.any():
            first, negated = first - negated, negated & ~self._negators[first - 1] & (first > 1)
        return self._commonest(*self._widened(first, last)) or self._commonest(first, last)

    def _widened(self, first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With the function words that belong to it, as in "on hold", "too salty" and "top up"."""
        forms = np.append(self._batch.shard.forms, -1)
        for left in (True, False):
            beside, gaps = (first - 1, first) if left else (last, last)
            free = self._companions[beside] & self._open[gaps]
            free[free] = ~self._common[beside[free]]
            if (
                free.any()
                and (same := free & (forms[beside] == np.bincount(forms[beside[free]]).argmax())).mean()
                >= COMPANION
            ):
                first, last = first[same] - left, last[same] + (not left)
        return first, last

    def _commonest(self, first: np.ndarray, last: np.ndarray) -> str | None:
        written = [" ".join(text.split()) for text in self._batch.strings(Segments(first, last))]
        reviews = self._batch.shard.review_of(first).tolist()
        uses = Counter(text for text, _ in dict.fromkeys(zip(map(str.lower, written), reviews, strict=True)))
        best, count = uses.most_common(1)[0]
        if count < LEAST_REVIEWS:
            return None
        # Capitals stay where most writers use them, as in "PIN" or a German noun.
        spellings = Counter(text for text in written if text.lower() == best)
        return best if spellings[best] >= spellings.total() / 5 else spellings.most_common(1)[0][0]
