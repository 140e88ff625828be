"""Aspects for a corpus with no guidance: regions of the themes' space, each named after its nouns."""

from collections.abc import Sequence
from itertools import count

import numpy as np
from scipy import sparse

from aspectra.kernels.themes import SPECIFIC
from aspectra.models.base import Topics
from aspectra.models.themes.fit_space import listed
from aspectra.models.themes.model import Themes
from aspectra.models.themes.sample import Sample
from aspectra.models.themes.space import sums, unit, words_in
from aspectra.records import aspect_key
from aspectra.text.vocabulary import Vocabulary

# There are 2 √themes regions, within these bounds.
LEAST_REGIONS, MOST_REGIONS = 4, 16
# No region keeps more than this share of the spans, or twice an even one.
LARGEST = 0.2
# At an update, new themes this far from every region make one of their own, given this share of the spans.
FAR, LEAST_NEW = 0.45, 0.03
# One noun names a region if this share of its spans hold it.
ENOUGH = 0.3
# A name's second word follows an article this often, beside the surest noun.
LEAST_NOUN = 0.4


def find_regions(sample: Sample, themes: Themes, wanted: int | None) -> np.ndarray:
    """The centres of new regions. Each starts as the mean of whole themes, the largest first."""
    labels, size = sample.labels(themes), len(themes.entries)
    totals = sums(labels, size, (~sample.general).astype(np.float32)) @ sample.points
    sizes = np.bincount(labels[(labels >= 0) & ~sample.general], minlength=size).astype(np.float64)
    members = np.flatnonzero((sizes > 0) & np.array([entry.owner < 0 for entry in themes.entries], bool))
    k = wanted or int(np.clip(2 * len(members) ** 0.5, LEAST_REGIONS, MOST_REGIONS))
    if themes.grouped:
        members = members[(unit(totals[members]) @ themes.regions.T).max(axis=1) < FAR]
        share = sizes[members].sum() / max(sizes.sum(), 1)
        k = int(np.ceil(share * themes.regions.any(axis=1).sum())) if share >= LEAST_NEW else 0
    if not (k and len(members)):
        return totals[:0]
    groups = _agglomerated(unit(totals[members]), sizes[members], k)
    order = np.argsort(-np.bincount(groups, sizes[members]), kind="stable")
    centres = unit(sums(groups, len(order), np.ones(len(groups), np.float32)) @ totals[members])[order]
    # Most spans have no theme, so steps of k-means let them move the centres too.
    for _ in range(0 if themes.grouped else 5):
        nearest = (sample.points @ centres.T).argmax(axis=1)
        centres = unit(centres + sums(nearest, len(centres), sample.weights) @ sample.points)
    return centres


def _agglomerated(centres: np.ndarray, sizes: np.ndarray, k: int) -> np.ndarray:
    """Each centre's group, by Ward's criterion. A merge that makes too large a group comes last."""
    means, masses, sizes = centres.astype(np.float64), np.sqrt(sizes), sizes.copy()
    groups, most = np.arange(len(means)), max(LARGEST, 2 / k) * sizes.sum()

    def costs(group: int) -> np.ndarray:
        cost = masses * masses[group] / (masses + masses[group]) * (1 - unit(means) @ unit(means[[group]])[0])
        cost += 1e6 * (sizes + sizes[group] > most)
        return np.where((groups == np.arange(len(means))) & (groups != group), cost, np.inf)

    table = np.array([costs(group) for group in range(len(means))])
    for _ in range(len(means) - k):
        one, other = np.unravel_index(table.argmin(), table.shape)
        means[one] = np.average(means[[one, other]], axis=0, weights=masses[[one, other]])
        masses[one] += masses[other]
        sizes[one] += sizes[other]
        groups[groups == other] = one
        table[other] = table[:, other] = np.inf
        table[one] = table[:, one] = costs(int(one))
    return np.unique(groups, return_inverse=True)[1]


def nearest_regions(points: np.ndarray, regions: np.ndarray) -> np.ndarray:
    classes = np.flatnonzero(regions.any(axis=1))
    return classes[(points @ regions[classes].T).argmax(axis=1)]


def _term_counts(sample: Sample, labels: np.ndarray, size: int, n_terms: int) -> np.ndarray:
    """float64[size, V]: how often each term is in the spans with each label."""
    owners, places = words_in(sample.segments)
    terms, labels = sample.batch.shard.terms[places], np.where(sample.general, -1, labels)[owners]
    kept = (terms >= 0) & (labels >= 0)
    return sparse.coo_array((np.ones(kept.sum()), (labels[kept], terms[kept])), (size, n_terms)).toarray()


def topic_classes(topics: Topics, sample: Sample, labels: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """int32[K]: the region that most of each topic's words fall in."""
    classes = np.flatnonzero(regions.any(axis=1))
    counts = _term_counts(sample, labels, len(regions), len(topics.counts))[classes]
    shares = counts / (counts.sum(axis=0) + 1)
    lifts = shares @ topics.counts / np.sqrt(counts.sum(axis=1, keepdims=True) + 1)
    return classes[lifts.argmax(axis=0)].astype(np.int32)


def name_regions(
    sample: Sample, labels: np.ndarray, size: int, vocabulary: Vocabulary, taken: Sequence[str]
) -> list[str]:
    """A name such as "bag" or "pizza & crust" for each label below `size`, unlike the rest and `taken`."""
    shard, space, n_terms = sample.batch.shard, sample.space, len(vocabulary.terms)
    counts = _term_counts(sample, labels, size, n_terms)
    total = np.bincount(shard.terms[shard.terms >= 0], minlength=n_terms) + 1
    follows = shard.terms[1:][np.append(listed(vocabulary, "articles"), False)[shard.forms[:-1]]]
    nouns = np.minimum(np.bincount(follows[follows >= 0], minlength=n_terms) / total, 0.3) + 0.01
    specific = space.roles[space.of_term] == SPECIFIC
    for term in np.flatnonzero(space.of_term == 0).tolist():
        parts = [vocabulary.term_of(word) for word in vocabulary.labels[term].split()]
        specific[term] = any(specific[part] for part in parts if part is not None)
    specific &= np.array(
        [label.replace(" ", "").isalpha() or not label.isascii() for label in vocabulary.labels]
    )
    terms = vocabulary.form_terms[listed(vocabulary, "swearing")]
    specific[terms[terms >= 0]] = False
    merits = counts**2 / total * nouns * np.where(specific, 1, 1e-4)
    spans = np.bincount(labels[labels >= 0], minlength=size)

    used, names = set(map(aspect_key, taken)), []
    for region in range(size):
        words: list[str] = []
        for term in np.argsort(-merits[region], kind="stable")[:30].tolist():
            label = vocabulary.labels[term]
            if words and (nouns[term] < LEAST_NOUN * nouns.max() or not specific[term]):
                continue
            if aspect_key(label) not in used and not any(
                {*label.split()} & {*word.split()} for word in words
            ):
                words.append(label)
                if len(words) == 2 or counts[region, term] >= ENOUGH * spans[region]:
                    break
        stem = " & ".join(words) or "topic"
        name = next(
            n for n in (f"{stem} {i}" if i > 1 else stem for i in count(1)) if aspect_key(n) not in used
        )
        used.update(map(aspect_key, [name, *words]))
        names.append(name)
    return names
