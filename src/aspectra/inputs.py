"""From what Python callers have (lists, generators, pandas and polars data) to reviews and guidance."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import zip_longest
from numbers import Real
from typing import Any

from aspectra import limits
from aspectra.errors import AspectraError
from aspectra.formats.annotations import review_key
from aspectra.formats.annotations.checks import validate, warn_of_slips
from aspectra.formats.reviews import ReadOptions, ReviewFiles
from aspectra.formats.reviews.frames import columns_of, framed, is_frame
from aspectra.formats.reviews.repeats import Unrepeated
from aspectra.records import Annotation, Guidance, Review

_ENDED: Any = object()
_PLAIN = ReadOptions(ids=False)


def as_reviews(
    items: Any,
    ratings: Iterable[Any] | None = None,
    *,
    dedupe: bool | None = None,
    options: ReadOptions = _PLAIN,
) -> Iterable[Review]:
    """A missing text is an empty review, which keeps its place.

    A `Path` (a file, a folder or a glob) is read with `options`, as is a frame that holds more than texts.
    A fit and a report give `dedupe`: False keeps even the reviews that a model to update already holds.
    """
    reviews: Iterable[Review]
    if is_frame(items := framed(items)):
        names = list(columns_of(items))
        if len(items.columns) == 1:
            options = replace(options, text_columns=names[-1:])
        if len(names) == 1 or not len(items):
            items = list(items.to_numpy().flat)
    if isinstance(items, os.PathLike) or is_frame(items):
        if ratings is None:
            return ReviewFiles(items, replace(options, dedupe=dedupe, duplicates=False))
        reviews = ReviewFiles(items, replace(options, duplicates=True))
    else:
        reviews = (_review(item, number) for number, item in enumerate(_column(items), 1))
    reviews = reviews if ratings is None else _rated(reviews, ratings)
    if dedupe is False:
        return (replace(review, fingerprints=()) for review in reviews)
    return Unrepeated(reviews) if dedupe else reviews


def as_annotated(reviews: Iterable[Review], annotations: Iterable[Annotation]) -> Iterator[Review]:
    """A review whose body was annotated alone, without its title, pros and cons, is cut down to that."""
    keys = {review_key(annotation.text) for annotation in annotations}
    for review in reviews:
        body = review.text[slice(*review.body)] if keys and review.body else ""
        is_cut = body and review_key(body) in keys and review_key(review.text) not in keys
        yield replace(review, text=body, body=None) if is_cut else review


def as_guidance(aspects: Guidance | Mapping[str, Any] | Iterable[str] | None) -> Guidance:
    if isinstance(aspects, Guidance):
        return aspects
    if isinstance(aspects, str | os.PathLike):
        raise AspectraError(
            f"`aspects` is the single name {aspects!r}. Give a list of names, a dict of seed words, "
            "or read_aspects(path)."
        )
    if isinstance(aspects, Mapping):
        return Guidance(aspects)
    return Guidance({} if aspects is None else dict.fromkeys(aspects, ()))


def as_annotations(annotations: Iterable[Annotation] | None) -> list[Annotation]:
    if isinstance(annotations, str | os.PathLike):
        raise AspectraError(f"`annotations` is {annotations!r}. To read a file, give read_annotations(path).")
    if isinstance(annotations, Annotation):
        raise AspectraError("`annotations` is a single Annotation. Put it in a list.")
    given = [] if annotations is None else list(annotations)
    # Annotations that a program built have met no reader. What is no Annotation is refused later.
    numbered = ((number, one) for number, one in enumerate(given, 1) if isinstance(one, Annotation))
    warn_of_slips([validate(one, f"Annotation {number}") for number, one in numbered], "`annotations`")
    return given


def _column(items: Any) -> Iterable[Any]:
    if isinstance(items, str | bytes):
        raise AspectraError(
            "Expected an iterable of texts, and got a single string. "
            "For one review, give [text]; for a file, give a pathlib.Path."
        )
    if isinstance(items, Mapping) or not isinstance(items, Iterable):
        raise AspectraError(
            f"Expected an iterable of texts, and got a {type(items).__name__}. Give a list or a column."
        )
    table: Any = items
    if len(getattr(table, "shape", ())) != 2:
        return items
    if table.shape[1] != 1:
        raise AspectraError(
            f"Expected texts, and got a table of {table.shape[1]} columns. Give its text column."
        )
    return table[:, 0]


def _is_missing(value: object) -> bool:
    # pandas' NA is known by name, since pandas need not be installed.
    return (
        value is None or type(value).__name__ == "NAType" or (isinstance(value, Real) and math.isnan(value))
    )


def _review(item: object, number: int) -> Review:
    if isinstance(item, Review):
        review = item if isinstance(item.text, str) else replace(item, text=_review(item.text, number).text)
    elif isinstance(item, Annotation):
        review = Review(item.id, item.text)
    elif isinstance(item, str) or _is_missing(item):
        review = Review(str(number), str(item) if isinstance(item, str) else "")
    else:
        raise AspectraError(f"Review {number} is of type {type(item).__name__}, not text. Give strings.")
    if len(review.text) > limits.MAX_REVIEW_CHARS:
        raise limits.review_too_long(review.text, f"Review {number}")
    return review


def _rated(reviews: Iterable[Review], ratings: Iterable[Any]) -> Iterator[Review]:
    for number, (review, rating) in enumerate(zip_longest(reviews, ratings, fillvalue=_ENDED), 1):
        if not isinstance(review, Review) or rating is _ENDED:
            fewer = "ratings" if rating is _ENDED else "reviews"
            raise AspectraError(
                f"There are only {number - 1:,} {fewer}. Give one rating, or None, for each review."
            )
        try:
            value = None if _is_missing(rating) else float(rating)
        except (TypeError, ValueError):
            value = math.inf
        if value is not None and not math.isfinite(value):
            raise AspectraError(f"Rating {number} is {rating!r}. Give a number, or None.")
        yield replace(review, rating=value)
