"""Where each aspect lies in the space of meaning: as the user describes it, or as the complaints cluster."""

from collections.abc import Collection, Sequence

import numpy as np

from aspectra.kernels.meaning import unit
from aspectra.models.base import Centres, Remarks
from aspectra.models.meaning.clusters import LEAST_REVIEWS, are_wordings, k_means, merged, settled, totals
from aspectra.models.meaning.names import Namer
from aspectra.models.meaning.space import Space
from aspectra.records import Guidance
from aspectra.text.vocabulary import Vocabulary

# A human coder's list has about this many problems. Other remarks may add a few subjects of their own.
PROBLEMS, SUBJECTS = 10, 14
# They are merged from this many small clusters, which depends less on chance than k-means does.
FINE = 50
# Two centres with this cosine are one subject, and a remark with this cosine has one already.
ALIKE, PLACED = 0.6, 0.3
# At an update, the mean cosine of remarks that make a new subject, and their least share.
COHERENT, LEAST_SHARE = 0.5, 0.005
# Few complaints cluster by chance, so other remarks fill them up to this many, and the best of TRIES wins.
FEW_REMARKS, TRIES = 1_000, 4
# A longer centre takes remarks from farther away.
LENGTHS = (0.7, 4.0)
MOST_REMARKS = 12_000


def described(
    guidance: Guidance, guided: Collection[str], aspects: Sequence[str], space: Space, vocabulary: Vocabulary
) -> Centres:
    """A centre for each `guided` aspect, and one for each theme that has its home in one, or in none."""
    homes = {name: name for name in sorted(guided)}, guidance.homes
    centres = [
        centre_of(name, guidance, space, vocabulary, bool(kind)) for kind in (0, 1) for name in homes[kind]
    ]
    classes = [
        aspects.index(home) if home in aspects else len(aspects) for some in homes for home in some.values()
    ]
    points = np.array(centres, np.float32).reshape(len(centres), space.dimensions)
    return Centres(points, np.array(classes, np.int32)).where(np.flatnonzero(points.any(axis=1)))


def centre_of(
    name: str, guidance: Guidance, space: Space, vocabulary: Vocabulary, theme: bool = False
) -> np.ndarray:
    """By its weighted words, whose sum may be longer than 1, or else by all that is said of it."""
    if words := guidance.centres.get(name):
        weights = np.array([*words.values()], np.float32) / 100
        total = np.einsum("w,wd->d", weights, space.of_texts(list(words), vocabulary))
        return unit(total) * np.clip(np.linalg.norm(total), *LENGTHS)
    said = [guidance.descriptions.get(name, ""), " ".join(guidance.aspects.get(name, ()))]
    texts = [name.replace("_", " "), *(guidance.themes.get(name, ()) if theme else said)]
    return unit(space.of_texts(texts, vocabulary).sum(axis=0))


def discovered(
    remarks: Remarks, space: Space, namer: Namer, known: np.ndarray, wanted: int | None, seed: int
) -> np.ndarray:
    """float32[n, dimensions]: subjects beside the `known` ones, first among complaints and then the rest."""
    rng, found, strict = np.random.default_rng(seed), known, len(known) > 0
    remarks = remarks.where(~space.are_bare(remarks.batch, remarks.spans.segments))
    complaints, others = np.flatnonzero(remarks.complaints), np.flatnonzero(~remarks.complaints)
    filled = np.union1d(complaints, _thinned(others, FEW_REMARKS - len(complaints)))
    for rows, most in ((filled, PROBLEMS), (others, SUBJECTS)):
        some = remarks.where(_thinned(rows, MOST_REMARKS))
        points = space.points(some.batch, some.spans.segments)
        far = points.any(axis=1) & ((points @ found.T).max(axis=1, initial=-1) < PLACED)
        some, points, room = some.where(far), points[far], (wanted or most) - len(found) + len(known)
        if room > 0 and len(points) >= LEAST_REVIEWS:
            n_tries = int(np.clip(TRIES * FEW_REMARKS // len(points), 1, TRIES))
            tries = [_subjects(some, points, space, namer, room, strict, rng) for _ in range(n_tries)]
            fits = [some.weights @ (points @ centres.T).max(axis=1, initial=0) for centres in tries]
            found = np.vstack(
                [found, tries[np.argmax(fits)][: (wanted or SUBJECTS) - len(found) + len(known)]]
            )
    return found[len(known) :]


def _thinned(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: 1 + len(rows) // most] if most > 0 else rows[:0]


def _subjects(
    remarks: Remarks,
    points: np.ndarray,
    space: Space,
    namer: Namer,
    most: int,
    strict: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    reviews, weights = remarks.batch.shard.review_of(remarks.spans.segments.first), remarks.weights
    fine = k_means(points, weights, min(FINE, 1 + len(points) // 3), rng)
    labels = (points @ fine.T).argmax(axis=1)
    sums = totals(points, weights, labels, len(fine))
    wordings = are_wordings(space.words(remarks.batch, remarks.spans.segments), labels, len(fine))
    clear = namer.are_telling(remarks.spans.segments, labels, fine)
    if not clear.any():
        return points[:0]
    room = FINE if strict else min(most, round(np.sqrt(len(np.unique(reviews))) / 1.5))
    groups = merged(sums[clear], room, ALIKE, wordings[clear])
    points, weights, reviews = points[clear[labels]], weights[clear[labels]], reviews[clear[labels]]
    centres = settled(
        points, weights, unit(totals(sums[clear], np.ones(len(groups)), groups, groups.max() + 1))
    )
    cosines = points @ centres.T
    labels = cosines.argmax(axis=1)
    sizes = np.bincount(np.unique(reviews * len(centres) + labels) % len(centres), minlength=len(centres))
    kept = sizes >= LEAST_REVIEWS
    if strict:
        kept &= np.bincount(labels, cosines.max(axis=1) - COHERENT, len(centres)) >= 0
        kept &= sizes >= LEAST_SHARE * len(remarks.batch.texts)
    order = np.argsort(-sizes, kind="stable")
    return centres[order[kept[order]]]
