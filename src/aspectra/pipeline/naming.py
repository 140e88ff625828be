"""The name that a fit gives each class: the user's, an earlier fit's, or a phrase from its spans."""

import numpy as np

from aspectra.kernels.meaning import unit
from aspectra.models.base import Remarks, Topics, Training
from aspectra.models.meaning.names import Namer, first_free
from aspectra.models.meaning.words import word_lists
from aspectra.pipeline.aspects import GENERAL_ASPECT, OTHER_ASPECT, Aspect, Naming
from aspectra.pipeline.parts import Parts
from aspectra.records import aspect_key
from aspectra.text.words import forms_of

# The name of a class whose spans have no word that a model may hold.
UNNAMED = "other"
# The least cosine between the word counts of a discovered aspect and of the one that it continues.
_LEAST_LIKENESS = 0.3
# The annotated bare verdicts, and their share, that show an aspect to be the catch-all.
_LEAST_VOTES, _LEAST_SHARE = 4, 0.6
# An aspect with this many complaints, and this share, is named after them alone.
_ENOUGH_COMPLAINTS, _ENOUGH_SHARE = 40, 0.25


def general_class(training: Training, topics: Topics, previous: Parts | None) -> int:
    """The class of general opinion: the user's catch-all, such as "overall", a new one, or else -1."""
    assert training.meaning
    labels, catch_alls = training.annotated, set(word_lists()["catch_alls"].split())
    if not training.settings.grain:
        return -1
    if previous and 0 <= previous.naming.general < len(previous.naming.classes):
        return list(training.aspects).index(previous.naming.classes[previous.naming.general])
    for number, name in enumerate(training.aspects):
        if (
            name in training.guided
            and (words := forms_of(name.replace("_", " ")))
            and words[-1] in catch_alls
        ):
            return number
    votes = labels.aspects[training.meaning.space.are_bare(labels.batch, labels.segments)].sum(axis=0)
    if votes[:-1].max(initial=0) >= max(_LEAST_VOTES, _LEAST_SHARE * votes.sum()):
        return int(votes.argmax())
    return max(int(topics.classes.max()), len(training.aspects)) + 1


def name_classes(
    training: Training, topics: Topics, general: int, sample: Remarks, namer: Namer, previous: Parts | None
) -> Naming:
    """After an update, a class that continues an old one keeps its name, or stays merged or dropped."""
    names, none = list(training.aspects), len(training.aspects)
    counts = _class_counts(topics, none + 1)
    shown: dict[int, Aspect | None] = {n: Aspect(name, False) for n, name in enumerate(names) if name}
    shown[none] = Aspect(OTHER_ASPECT, True) if training.settings.grain else None
    if general > none:
        shown[general] = Aspect(GENERAL_ASPECT, True)
    if previous:
        old = previous.naming
        moved = continued(old, names, general)
        for new, earlier in _continuations(
            counts, _class_counts(previous.model.topics, len(old.classes) + 1)
        ):
            moved[len(old.classes) + 1 + earlier] = none + 1 + new
        shown |= {new: old.shown[earlier] for earlier, new in moved.items()}
        # Annotating a discovered aspect under its name makes it a named one.
        given = {aspect_key(name): Aspect(name, False) for name in training.guided}
        shown = {n: a and (given.get(aspect_key(a.name), a) if a.discovered else a) for n, a in shown.items()}

    taken = [
        *names,
        *(aspect.name for aspect in [*shown.values(), *(previous.aspects if previous else ())] if aspect),
    ]
    fresh = [n for n, name in enumerate(names) if not name] + (
        none + 1 + np.flatnonzero(counts.any(axis=0))
    ).tolist()
    for number in (number for number in fresh if number not in shown):
        own = sample.where(sample.spans.aspects == number)
        if own.complaints.sum() >= max(_ENOUGH_COMPLAINTS, _ENOUGH_SHARE * len(own.weights)):
            own = own.where(own.complaints)
        taken.append(first_free(namer.subjects(own.spans.runs(own.batch.shard)[1]) or [UNNAMED], taken))
        shown[number] = Aspect(taken[-1], True)
        names[number : min(number + 1, none)] = taken[-1:] * (number < none)
    return Naming(names, [shown.get(n) for n in range(max(general + 1, none + 1 + counts.shape[1]))], general)


def continued(old: Naming, names: list[str], general: int) -> dict[int, int]:
    """The number that each of the old named classes has now, with "no aspect" and general opinion."""
    moved = {number: names.index(name) for number, name in enumerate(old.classes)}
    if old.general >= 0:
        moved[len(old.classes)] = len(names)
    if old.general > len(old.classes) and general > len(names):
        moved[old.general] = general
    return moved


def _class_counts(topics: Topics, first: int) -> np.ndarray:
    """float64[V, D]: the counts of each class from `first` on."""
    counts = np.zeros((len(topics.counts), max(0, topics.classes.max() + 1 - first)))
    for topic in np.flatnonzero(topics.classes >= first):
        counts[:, topics.classes[topic] - first] += topics.counts[:, topic]
    return counts


def _continuations(new: np.ndarray, old: np.ndarray) -> list[tuple[int, int]]:
    """The best one-to-one match of columns. The old terms come first in the new vocabulary."""
    from scipy.optimize import linear_sum_assignment

    likeness = unit(new.T)[:, : len(old)] @ unit(old.T).T
    pairs = zip(*linear_sum_assignment(likeness, maximize=True), strict=True)
    return [(int(row), int(column)) for row, column in pairs if likeness[row, column] >= _LEAST_LIKENESS]
