"""Reading an export beside what came before: an earlier export, or the reviews of the model's fit."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aspectra.errors import AspectraError
from aspectra.pipeline.baseline import Baseline
from aspectra.pipeline.model import FittedModel
from aspectra.records import Review
from aspectra.report.counts import COMPLAINT
from aspectra.report.emerging import Emerging, Namer, NewProblem
from aspectra.report.periods import date_range, without_strays
from aspectra.report.tally import Extracted, Tally

Extract = Callable[[FittedModel, Iterable[Review]], Extracted]

# New problems are looked for in the last days or the last reviews, whichever is more, up to so much text.
_LAST_DAYS, _LAST_REVIEWS, _MOST_CHARS = 45, 2_000, 3_000_000
# An export is later than the fit if this part of it is. One that reaches further back holds its own past.
_LATER = 0.8


class Export(NamedTuple):
    source: str
    reviews: Iterable[Review]
    paths: Sequence[Path] = ()


class Side(NamedTuple):
    """Of some `reviews` with a mean `length`, those that the fast model finds to complain of each item."""

    complaints: np.ndarray
    reviews: int
    length: float

    @classmethod
    def of(cls, tally: Tally) -> "Side":
        characters = sum(int(block.lengths.sum()) for block in tally.blocks)
        return cls(tally.counts[:, COMPLAINT], tally.reviews, characters / max(tally.answers, 1))


class Earlier(NamedTuple):
    """`label` names the earlier reviews, and `added` holds the items that they were not read for."""

    label: str
    then: Side
    now: Side
    added: Collection[int] = ()


def read_beside(
    tally: Tally, extract: Extract, against: Export | None, namer: Namer | None
) -> tuple[dict[int, NewProblem], Earlier | None]:
    """By their items, any new problems, with which the tally is counted again. And what to compare with."""
    if not ((baseline := tally.model.baseline) or against):
        return {}, None
    # Without the labels, but with any aspects that they add.
    model = replace(tally.model, given={}) if tally.annotations else tally.model
    days, sizes = np.hstack([np.array([block.days, block.sizes], np.int32) for block in tally.blocks])
    unseen = np.concatenate([_unseen(model, block.reviews) for block in tally.blocks])
    sample = list(compress(_reviews(tally), _sample(days, unseen, sizes, tally.seed))) if unseen.any() else []
    emerging = Emerging(model, sample, namer) if baseline else None
    problems = emerging.problems if emerging else []

    def with_problems(counter: Tally) -> Tally:
        if emerging and problems:
            marked = (emerging.marked(block.reviews, block.found) for block in counter.blocks)
            counter.count(marked, [problem.name for problem in problems])
        return counter

    def counted(reviews: Iterable[Review]) -> Tally:
        (counter := Tally(model)).read(extract(model, reviews))
        return with_problems(counter)

    new, added = dict(zip(with_problems(tally).items.new, problems, strict=True)), set[int]()
    if against:
        if not (earlier := counted(against.reviews)).reviews:
            raise AspectraError(f"{against.source}: has no reviews to compare with. Give another export.")
        label, then = date_range(without_strays(earlier.days)) or against.source, Side.of(earlier)
    elif baseline and _is_later(baseline, days, unseen):
        label = date_range([day for day in (baseline.first, baseline.last) if day]) or "the model's fit"
        then, added = _remembered(tally, baseline), _added(tally, baseline)
    else:
        return new, None
    # Labels are not the model's reading, so they would pass for a change.
    now = Side.of(counted(_reviews(tally)) if tally.annotations else tally)
    same = not against and now.reviews == then.reviews and np.array_equal(now.complaints, then.complaints)
    return new, None if same else Earlier(label, then, now, added)


def _reviews(tally: Tally) -> Iterable[Review]:
    return (review for block in tally.blocks for review in block.reviews)


def _unseen(model: FittedModel, reviews: Sequence[Review]) -> np.ndarray:
    """bool[R]: the reviews that the fit didn't have. It keeps no fingerprints of the annotated ones."""
    marks = [mark for review in reviews for mark in review.fingerprints] if len(model.held) else []
    held = set(model.held.take(model.held.searchsorted(marks), mode="clip").tolist()) if marks else set()
    annotated = model.trained_on if len(model.origin.annotated) else lambda _: False
    return np.array([held.isdisjoint(each.fingerprints) and not annotated(each.text) for each in reviews])


def _sample(days: np.ndarray, unseen: np.ndarray, sizes: np.ndarray, seed: int) -> np.ndarray:
    """bool[R]: late reviews that the fit didn't have."""
    latest = np.sort(days[unseen])[-_LAST_REVIEWS:]
    late = unseen & ((days >= min(latest[0], np.median(latest) - _LAST_DAYS)) | (days == 0))
    return late & (np.random.default_rng(seed % 2**64).random(len(days)) * sizes[late].sum() < _MOST_CHARS)


def _is_later(baseline: Baseline, days: np.ndarray, unseen: np.ndarray) -> bool:
    """A cumulative export with no dates has only the fit to be compared with."""
    if not baseline.reviews:
        return False
    if not days.any():
        return bool(unseen.mean() >= 1 - _LATER)
    later = unseen & (days > (baseline.last.toordinal() if baseline.last else 0))
    return bool(later[days > 0].mean() >= _LATER)


def _remembered(tally: Tally, baseline: Baseline) -> Side:
    reviews, classes, patterns = baseline.complaints.T
    aspects, themes = tally.model.shown_as(classes, patterns)
    spans, items = tally.items.of_spans(aspects[aspects >= 0], themes[aspects >= 0])
    pairs = np.unique([reviews[aspects >= 0][spans], items], axis=1)
    return Side(np.bincount(pairs[1], minlength=len(tally.items)), baseline.reviews, baseline.length)


def _added(tally: Tally, baseline: Baseline) -> set[int]:
    """The themes that an edit has added or widened since the fit, and their aspects."""
    later = tally.model.themes.patterns[baseline.n_patterns :]
    themes = {tally.items.themes[each.theme] for each in later if each.claims and each.theme >= 0}
    return themes | {tally.items[theme].aspect for theme in themes}
