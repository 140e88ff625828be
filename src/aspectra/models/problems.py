"""Where each aspect lies in the space of meaning: as the user describes it, or as the complaints cluster."""

from collections.abc import Collection, Sequence

import numpy as np

from aspectra.kernels.meaning import unit
from aspectra.models.base import Centres, Remarks
from aspectra.models.meaning.clusters import LEAST_REVIEWS, k_means, merged, settled, totals
from aspectra.models.meaning.space import Space
from aspectra.models.meaning.words import examples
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
# A cluster is about something if its remarks are this much nearer to it than it is to words such as "awful".
CLEAR = 0.15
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
    return Centres(points, np.array(classes, np.int32)).where(points.any(axis=1))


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
    remarks: Remarks, space: Space, vocabulary: Vocabulary, known: np.ndarray, wanted: int | None, seed: int
) -> np.ndarray:
    """float32[n, dimensions]: subjects beside the `known` ones, first among complaints and then the rest."""
    rng, found = np.random.default_rng(seed), known
    remarks = remarks.where(~space.are_bare(remarks.batch, remarks.spans.segments))
    empty = [text for name in ("generic", "verdicts", "times") for text in examples(vocabulary, name)]
    generic = space.of_texts([*empty, ""], vocabulary)
    for side, most in ((remarks.complaints, PROBLEMS), (~remarks.complaints, SUBJECTS)):
        rows = np.flatnonzero(side)
        some = remarks.where(rows[:: 1 + len(rows) // MOST_REMARKS])
        points = space.points(some.batch, some.spans.segments)
        far = points.any(axis=1) & ((points @ found.T).max(axis=1, initial=-1) < PLACED)
        room = (wanted or most) - len(found) + len(known)
        if room > 0:
            found = np.vstack(
                [found, _subjects(some.where(far), points[far], generic, room, len(known) > 0, rng)]
            )
    return found[len(known) :]


def _subjects(
    remarks: Remarks,
    points: np.ndarray,
    generic: np.ndarray,
    most: int,
    strict: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    reviews, weights = remarks.batch.shard.review_of(remarks.spans.segments.first), remarks.weights
    n_reviews = len(np.unique(reviews))
    if n_reviews < LEAST_REVIEWS:
        return points[:0]
    fine = k_means(points, weights, min(FINE, 1 + len(points) // 3), rng)
    sums = totals(points, weights, (points @ fine.T).argmax(axis=1), len(fine))
    sizes = np.bincount((points @ fine.T).argmax(axis=1), weights, len(fine))
    vague = (
        np.linalg.norm(sums, axis=1) / sizes.clip(1e-9)
        - np.sort(fine @ generic.T, axis=1)[:, -3:].mean(axis=1)
        < CLEAR
    )
    if not vague.all():
        clear = ~vague[(points @ fine.T).argmax(axis=1)]
        sums, sizes = sums[~vague], sizes[~vague]
        points, weights, reviews = points[clear], weights[clear], reviews[clear]
    groups = merged(sums, FINE if strict else min(most, round(np.sqrt(n_reviews) / 1.5)), ALIKE, sizes)
    centres = settled(points, weights, unit(totals(sums, np.ones(len(sums)), groups, groups.max() + 1)))
    cosines = points @ centres.T
    labels = cosines.argmax(axis=1)
    sizes = np.bincount(np.unique(reviews * len(centres) + labels) % len(centres), minlength=len(centres))
    kept = sizes >= LEAST_REVIEWS
    if strict:
        kept &= np.bincount(labels, cosines.max(axis=1), len(centres)) >= COHERENT * np.bincount(
            labels, minlength=len(centres)
        )
        kept &= sizes >= LEAST_SHARE * len(remarks.batch.texts)
    order = np.argsort(-sizes, kind="stable")
    return centres[order[kept[order]][:most]]
