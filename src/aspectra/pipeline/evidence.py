"""Which of the labels and checks that are kept beside a model count for an export."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from aspectra.errors import AspectraWarning
from aspectra.formats.annotations import aspects_of
from aspectra.formats.files import is_stream
from aspectra.pipeline.beside import bookmark_of, checks_path, labels_in, refined_path
from aspectra.pipeline.editing import as_shown, followed, with_themes_moved
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.origin import row_key
from aspectra.records import Annotation, Review

# A smaller sample would give wider ranges than the model's own.
FEWEST_CHECKS = 30
# The page of `refine` holds every review in memory, and counts them again after each edit.
MOST_REVIEWS = 100_000

Reading = Callable[[], Iterable[Review]]
"""Gives an export's reviews from their start."""


def taught_labels(model: FittedModel, lessons: Sequence[Annotation]) -> list[Annotation]:
    """A language model's labels for the fit, where later edits have put them, and under the fitted names."""
    own = [one for one in lessons if one.asked is None and model.trained_on(one.text)]
    return with_themes_moved(model, own)


def kept_labels(model: FittedModel, lessons: Sequence[Annotation], read: Reading) -> list[Annotation]:
    """A language model's labels for the fit, unless the export has reviews that the fit had not."""
    if not (model.origin.taught and lessons) or is_piped(reviews := read()):
        return []
    held = set(model.held.tolist())
    with warnings.catch_warnings(action="ignore", category=AspectraWarning):  # the main reading gives them
        for review in reviews:
            if review.text and held.isdisjoint(review.fingerprints) and not model.trained_on(review.text):
                return []
    return as_shown(model, taught_labels(model, lessons))


def is_piped(reviews: Iterable[Review]) -> bool:
    """Whether they come from a file that can be read only once."""
    return any(str(path) == "-" or is_stream(path) for path in getattr(reviews, "paths", ()))


def export_key(reviews: Iterable[Review]) -> int:
    """The same for the same reviews in any order, and whether or not they were cut down to their bodies."""
    bodies = (each.text[slice(*each.body or [None])] for each in islice(reviews, MOST_REVIEWS + 1))
    return sum(int(row_key(body), 16) for body in bodies) % 2**63


def if_enough(checks: list[Annotation], reviews: int) -> list[Annotation]:
    return checks if len(checks) >= min(FEWEST_CHECKS, reviews) else []


class Refined(NamedTuple):
    """The labels and the checks that `refine` saved, and the `export_key` of the reviews that they are of."""

    export: int | None = None
    labels: Sequence[Annotation] = ()
    checks: Sequence[Annotation] = ()


def kept_work(model_file: Path) -> Refined:
    if (place := bookmark_of(model_file)).get("export") is None:
        return Refined()
    checks = if_enough(labels_in(checks_path(model_file)), place.get("answered", 0))
    return Refined(place["export"], labels_in(refined_path(model_file)), checks)


def evidence(
    model: FittedModel,
    lessons: Sequence[Annotation],
    refined: Refined,
    read: Reading,
    given: Sequence[Annotation],
    taught: Sequence[Annotation],
) -> tuple[list[Annotation], list[Annotation]]:
    """A report's annotations and kept checks. What is `given`, or `taught` today, replaces what was kept.

    The work of `refine` counts only for its own export, in which its checks are a random sample.
    """
    with warnings.catch_warnings(action="ignore", category=AspectraWarning):  # the main reading gives them
        is_same = refined.export is not None and not is_piped(read()) and refined.export == export_key(read())
    labels, checks = (
        followed(model, some) if is_same and all(map(model.knows, chain(*map(aspects_of, some)))) else []
        for some in (refined.labels, refined.checks)
    )
    if taught:
        by_people = [one for one in labels if one.asked is not None or not one.labelled_by]
        return [*taught, *(given or by_people)], checks
    return list(given) or labels or kept_labels(model, lessons, read), checks
