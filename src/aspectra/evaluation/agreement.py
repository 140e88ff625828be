"""How far two people agree about the same reviews: Cohen's kappa, and the places where they differ."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, groupby
from statistics import fmean
from typing import NamedTuple

import numpy as np

from aspectra.errors import AspectraError, warn
from aspectra.evaluation.f1 import Classes
from aspectra.evaluation.words import WITH_ACCENTS, covering, is_scored, word_ranges
from aspectra.records import Annotation
from aspectra.text.marks import normalize
from aspectra.wording import counted


class Kappa(NamedTuple):
    """None where kappa is undefined: both always gave one and the same answer."""

    by_review: float | None
    by_word: float | None


class Disagreement(NamedTuple):
    """A run of words whose "aspect" or "sentiment" differs. The id and offsets are the first file's."""

    id: str
    start: int
    end: int
    text: str
    kind: str
    first: str | None
    second: str | None


@dataclass(frozen=True)
class Agreement:
    """`overall` is kappa by word with each aspect as a class. `sentiment` is where both gave one."""

    reviews: int
    words: int
    aspects: dict[str, Kappa]
    mean: Kappa
    overall: float | None
    sentiment: float | None
    disagreements: list[Disagreement]


class _Word(NamedTuple):
    """Its place in the first file, and each person's class and sentiment for it."""

    start: int
    end: int
    classes: tuple[int, ...]
    sentiments: tuple[str | None, ...]


def kappa(first: np.ndarray, second: np.ndarray) -> float | None:
    """Cohen's (p_o − p_e) / (1 − p_e), for two people's labels of the same items."""
    labels = np.union1d(first, second)
    if len(labels) < 2:
        return None
    chance = sum(np.mean(first == label) * np.mean(second == label) for label in labels)
    return float((np.mean(first == second) - chance) / (1 - chance))


def agreement(first: Sequence[Annotation], second: Sequence[Annotation], names: tuple[str, str]) -> Agreement:
    """Compares the reviews that both have. `names` are the files', for messages."""
    pairs = _match(first, second, names)
    classes = Classes([review for pair in pairs for review in pair], whole_text=True)
    reviews = [_words(*pair, classes) for pair in pairs]
    words = [word for review in reviews for word in review]
    labels = np.array([word.classes for word in words], np.int64).reshape(-1, 2).T
    feelings = np.array([word.sentiments for word in words if all(word.sentiments)]).reshape(-1, 2).T
    mentions = np.zeros((2, len(pairs), classes.none), bool)
    for number, pair in enumerate(pairs):
        for side, review in enumerate(pair):
            mentioned = [*map(classes.of, review.spans), *map(classes.number, review.review_labels or ())]
            mentions[side, number, mentioned] = True
    aspects = {
        name: Kappa(kappa(*mentions[:, :, aspect]), kappa(*(labels == aspect)))
        for aspect, name in enumerate(classes.names)
    }
    mean = Kappa(_mean([k.by_review for k in aspects.values()]), _mean([k.by_word for k in aspects.values()]))
    differences = [
        found
        for (review, _), own in zip(pairs, reviews, strict=True)
        for found in _disagreements(review, own, [*classes.names, None])
    ]
    return Agreement(len(pairs), len(words), aspects, mean, kappa(*labels), kappa(*feelings), differences)


def _mean(values: Sequence[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None


def _wording(review: Annotation) -> tuple[str, ...]:
    words = (review.text[start:end] for start, end in word_ranges(review.text, WITH_ACCENTS))
    return tuple(normalize("NFC", word) for word in words)


def _match(
    first: Sequence[Annotation], second: Sequence[Annotation], names: tuple[str, str]
) -> list[tuple[Annotation, Annotation]]:
    """Pairs reviews by their words, as each tool numbers and spaces them in its own way. Ids break ties."""
    waiting: dict[tuple[str, ...], list[Annotation]] = defaultdict(list)
    for review in second:
        waiting[_wording(review)].append(review)
    pairs, alone = [], []
    for review in first:
        if copies := waiting.get(_wording(review)):
            index = next((index for index, copy in enumerate(copies) if copy.id == review.id), 0)
            pairs.append((review, copies.pop(index)))
        else:
            alone.append(review.id)
    if not pairs:
        raise AspectraError(
            f"{names[0]} and {names[1]} have no review's text in common. Have both people mark the same "
            "reviews, for instance with `aspectra annotate --blind --sample 30`."
        )
    left = [review.id for copies in waiting.values() for review in copies]
    for name, ids in zip(names, (alone, left), strict=True):
        if ids:
            shown = ", ".join(ids[:5]) + (", …" if len(ids) > 5 else "")
            reviews = counted(len(ids), "review")
            warn(f"{name}: left out {reviews} whose text the other file lacks (id {shown}).")
    return pairs


def _words(first: Annotation, second: Annotation, classes: Classes) -> list[_Word]:
    """The words that are scored in both."""
    ranges, others = (word_ranges(review.text, WITH_ACCENTS) for review in (first, second))
    ours, theirs = [start for start, _ in ranges], [start for start, _ in others]
    words = zip(ranges, covering(ours, first.spans), covering(theirs, second.spans), strict=True)
    scored = map(all, zip(is_scored(ours, first), is_scored(theirs, second), strict=True))
    return [
        _Word(*place, tuple(map(classes.of, spans)), tuple(s.sentiment if s else None for s in spans))
        for place, *spans in compress(words, scored)
    ]


def _disagreements(review: Annotation, words: list[_Word], names: list[str | None]) -> Iterator[Disagreement]:
    def difference(word: _Word) -> tuple[str, str | None, str | None] | None:
        (one, other), (ours, theirs) = word.classes, word.sentiments
        if one != other:
            return "aspect", names[one], names[other]
        return ("sentiment", ours, theirs) if ours and theirs and ours != theirs else None

    for differs, group in groupby(words, key=difference):
        if differs:
            run = list(group)
            start, end = run[0].start, run[-1].end
            yield Disagreement(review.id, start, end, review.text[start:end], *differs)
