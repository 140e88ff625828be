"""Which aspect each of a model's classes is shown as: how that is chosen, and how users edit it."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from aspectra.errors import AspectraError
from aspectra.models.base import Topics, Training
from aspectra.models.naming import name_topics
from aspectra.records import aspect_key
from aspectra.text.marks import normalize

if TYPE_CHECKING:
    from aspectra.pipeline.model import FittedModel

# The least cosine between the word counts of a discovered aspect and of the one that it continues.
_LEAST_LIKENESS = 0.3


class Aspect(NamedTuple):
    """An aspect is `discovered` if the user didn't name it."""

    name: str
    discovered: bool


class Naming(NamedTuple):
    """Edits change only `shown`, which is why they need no refit.

    classes  the names that the A named classes were fitted under
    shown    each class's aspect, or None for "no aspect" (class A) and for dropped ones
    """

    classes: Sequence[str]
    shown: Sequence[Aspect | None]

    @property
    def aspects(self) -> list[Aspect]:
        """Each aspect once, the named ones first."""
        return sorted(dict.fromkeys(filter(None, self.shown)), key=lambda aspect: aspect.discovered)

    def numbers(self, classes: np.ndarray) -> np.ndarray:
        """Each class's index into `aspects`, or -1."""
        number = {aspect: place for place, aspect in enumerate(self.aspects)}
        return np.array([number[aspect] if aspect else -1 for aspect in self.shown], np.int32)[classes]

    def with_class(self, aspect: Aspect) -> tuple["Naming", int]:
        """The class that answers to this aspect's name, which is added if there is none."""
        names = [shown and shown.name for shown in self.shown] + [*self.classes]
        for number, name in enumerate(names):
            if name and aspect_key(name) == aspect_key(aspect.name) and self.shown[number % len(self.shown)]:
                return self, number % len(self.shown)
        return self._replace(shown=[*self.shown, aspect]), len(self.shown)


def name_classes(topics: Topics, training: Training, previous: "FittedModel | None") -> Naming:
    """After an update, a class that continues an old one keeps its name, or stays merged or dropped."""
    named, vocabulary = list(training.aspects), training.vocabulary
    first = len(named) + 1
    counts = _class_counts(topics, first)
    shown: dict[int, Aspect | None] = {number: Aspect(name, False) for number, name in enumerate(named)}
    taken = list(named)
    if previous:
        old = previous.naming
        old_first = len(old.classes) + 1
        shown |= {named.index(name): aspect for name, aspect in zip(old.classes, old.shown, strict=False)}
        for new, earlier in _continuations(counts, _class_counts(previous.model.topics, old_first)):
            shown[first + new] = old.shown[old_first + earlier]
        taken += [aspect.name for aspect in old.aspects]
        # Annotating a discovered aspect under its name makes it a named one.
        given = {
            aspect_key(aspect.name): aspect for aspect in shown.values() if aspect and not aspect.discovered
        }
        shown = {
            number: aspect and given.get(aspect_key(aspect.name), aspect) for number, aspect in shown.items()
        }
    fresh = [number for number in np.flatnonzero(counts.any(axis=0)).tolist() if first + number not in shown]
    names = name_topics(counts[:, fresh], vocabulary.term_counts, vocabulary.labels, taken)
    shown |= {first + number: Aspect(name, True) for number, name in zip(fresh, names, strict=True)}
    return Naming(named, [shown.get(number) for number in range(first + counts.shape[1])])


def _class_counts(topics: Topics, first: int) -> np.ndarray:
    """float64[V, D]: the counts of each class from `first` on."""
    counts = np.zeros((len(topics.counts), max(0, topics.classes.max() + 1 - first)))
    for topic in np.flatnonzero(topics.classes >= first):
        counts[:, topics.classes[topic] - first] += topics.counts[:, topic]
    return counts


def _continuations(new: np.ndarray, old: np.ndarray) -> list[tuple[int, int]]:
    """The best one-to-one match of columns. The old terms come first in the new vocabulary."""
    from scipy.optimize import linear_sum_assignment

    lengths = np.outer(np.linalg.norm(new, axis=0), np.linalg.norm(old, axis=0))
    likeness = np.einsum("vn,vo->no", new[: len(old)], old) / np.maximum(lengths, 1e-12)
    pairs = zip(*linear_sum_assignment(likeness, maximize=True), strict=True)
    return [(int(row), int(column)) for row, column in pairs if likeness[row, column] >= _LEAST_LIKENESS]


def rename(fitted: "FittedModel", old: str, new: str) -> "FittedModel":
    """An aspect that the user has named is no longer a discovered one."""
    aspect, name = _find(fitted, old), " ".join(normalize("NFC", new).split())
    if not name:
        raise AspectraError(f"The new name of {aspect.name!r} is empty. Give one, or use `drop`.")
    if any(other != aspect and aspect_key(other.name) == aspect_key(name) for other in fitted.aspects):
        raise AspectraError(f"There is already an aspect {name!r}. Choose another name, or use `merge`.")
    model = copy.copy(fitted.model)
    if estimate := model.estimate:
        scores = {name if key == aspect.name else key: score for key, score in estimate["aspects"].items()}
        model.estimate = estimate | {"aspects": scores}
    return _showing(replace(fitted, model=model), aspect, Aspect(name, discovered=False))


def merge(fitted: "FittedModel", old: str, into: str) -> "FittedModel":
    aspect, target = _find(fitted, old), _find(fitted, into)
    if aspect == target:
        raise AspectraError(f"{aspect.name!r} can't be merged into itself. Name two different aspects.")
    return _showing(_without_estimate(fitted, aspect, target), aspect, target)


def drop(fitted: "FittedModel", name: str) -> "FittedModel":
    aspect = _find(fitted, name)
    if themes := fitted.themes:
        owned = [n for n, entry in enumerate(themes.entries) if fitted.naming.shown[entry.owner] == aspect]
        # The general theme stays, so that its spans go unmarked rather than back among the specific ones.
        fitted = replace(
            fitted, themes=themes.without([number for number in owned if number != themes.general])
        )
    return _showing(_without_estimate(fitted, aspect), aspect, None)


def _find(fitted: "FittedModel", name: str) -> Aspect:
    for aspect in fitted.aspects:
        if aspect_key(aspect.name) == aspect_key(name):
            return aspect
    known = ", ".join(aspect.name for aspect in fitted.aspects)
    raise AspectraError(f"The model has no aspect {name!r}. Choose one of: {known}.")


def _showing(fitted: "FittedModel", old: Aspect, new: Aspect | None) -> "FittedModel":
    shown = [new if aspect == old else aspect for aspect in fitted.naming.shown]
    return replace(fitted, naming=fitted.naming._replace(shown=shown))


def _without_estimate(fitted: "FittedModel", *changed: Aspect) -> "FittedModel":
    """The estimated F1 no longer holds once an aspect that it scored marks other words."""
    model = copy.copy(fitted.model)
    if model.estimate and any(aspect.name in model.estimate["aspects"] for aspect in changed):
        model.estimate = None
    return replace(fitted, model=model)
