"""Reading an export beside what came before: an earlier export, or the reviews of the model's fit."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain, compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aspectra.errors import AspectraError
from aspectra.pipeline.baseline import Baseline
from aspectra.pipeline.model import FittedModel
from aspectra.records import Review
from aspectra.report.counts import COMPLAINT, Tape
from aspectra.report.emerging import Emerging, Namer, NewProblem
from aspectra.report.people import Extracted
from aspectra.report.periods import date_range, without_strays
from aspectra.report.tally import Tally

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
    tally: Tally, reviews: Iterable[Review], extract: Extract, against: Export | None, namer: Namer | None
) -> tuple[Sequence[NewProblem], Earlier | None]:
    """Have the tally count the reviews, with any new problems among its aspects."""
    model, extracted = tally.model, extract(tally.model, reviews)
    baseline = model.baseline
    if not (baseline or against):
        tally.read(extracted)
        return [], None
    # Without the labels, but with any aspects that they add.
    model, extracted = replace(model, given={}) if tally.annotations else model, Tape(extracted)
    facts = (_facts(model, review) for block, _ in extracted for review in block)
    days, unseen, lengths = np.fromiter(facts, np.dtype((np.int32, 3))).T
    answered = np.fromiter(chain.from_iterable(found.answered for _, found in extracted), bool)

    def read_again() -> Iterable[Review]:
        return chain.from_iterable(block for block, _ in extracted)

    chosen = _sample(days, (unseen > 0) & answered, lengths, tally.seed)
    emerging = baseline and Emerging(model, list(compress(read_again(), chosen)), namer)
    problems = emerging.problems if emerging else []

    def counted(counter: Tally, extracted: Extracted) -> Tally:
        marked = map(emerging.marked, extracted) if emerging and problems else extracted
        counter.read(marked, [problem.name for problem in problems])
        return counter

    counted(tally, extracted)
    added: Collection[int] = ()
    if against:
        earlier = counted(Tally(model), extract(model, against.reviews))
        if not earlier.reviews:
            raise AspectraError(f"{against.source}: has no reviews to compare with. Give another export.")
        dates = without_strays(earlier.days)
        label, then = date_range(dates[0], dates[-1]) if dates else against.source, Side.of(earlier)
    elif baseline and _is_later(baseline, days, unseen):
        label = date_range(baseline.first, baseline.last) if baseline.first and baseline.last else ""
        label, then = label or "the model's fit", _remembered(tally, baseline)
        added = _added(tally, baseline)
    else:
        return problems, None
    # Labels are not the model's reading, so they would pass for a change.
    now = Side.of(counted(Tally(model), extract(model, read_again())) if tally.annotations else tally)
    same = not against and now.reviews == then.reviews and np.array_equal(now.complaints, then.complaints)
    return problems, None if same else Earlier(label, then, now, added)


def _facts(model: FittedModel, review: Review) -> tuple[int, bool, int]:
    held = model.held
    seen = len(held) and any(
        held[held.searchsorted(mark) % len(held)] == mark for mark in review.fingerprints
    )
    # The fit keeps no fingerprints of the reviews that were annotated.
    seen = seen or (len(model.origin.annotated) and model.trained_on(review.text))
    return review.date.toordinal() if review.date else 0, not seen, len(review.text)


def _sample(days: np.ndarray, unseen: np.ndarray, lengths: np.ndarray, seed: int) -> np.ndarray:
    """bool[R]: late reviews that the fit didn't have."""
    latest = np.sort(days[unseen])[-_LAST_REVIEWS:]
    since = min(latest[0], np.median(latest) - _LAST_DAYS) if len(latest) else 0
    late = unseen & ((days >= since) | (days == 0))
    return late & (np.random.default_rng(seed % 2**64).random(len(days)) * lengths[late].sum() < _MOST_CHARS)


def _is_later(baseline: Baseline, days: np.ndarray, unseen: np.ndarray) -> bool:
    """A cumulative export with no dates has only the fit to be compared with."""
    if not (baseline.reviews and len(days)):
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
