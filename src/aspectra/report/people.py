"""Brings each respondent's answers into one block, where they can be counted as one person's."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np

from aspectra.pipeline.spans import Found, interleaved
from aspectra.records import Review

Extracted = Iterable[tuple[Sequence[Review], Found]]


def by_respondent(reviews: Iterable[Review]) -> Iterator[Review]:
    """The reviews, with each person's answers side by side. An export may be sorted by question."""
    # A nameless database spills to a temporary file. Only this process writes it, so unpickling is safe.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        database.execute("CREATE TABLE answers (person, answer)")
        for review in reviews:
            if review.respondent is None:
                yield review
            else:
                row = ascii(review.respondent), pickle.dumps(review)
                database.execute("INSERT INTO answers VALUES (?, ?)", row)
        order = "min(rowid) OVER (PARTITION BY person), rowid"
        for (answer,) in database.execute(f"SELECT answer FROM answers ORDER BY {order}"):
            yield pickle.loads(answer)


def whole_people(extracted: Extracted) -> Extracted:
    """The same blocks, joined wherever a block's end would part a person's answers."""
    held: tuple[Sequence[Review], Found] | None = None
    for reviews, found in extracted:
        if held and reviews[0].respondent is not None and reviews[0].respondent == held[0][-1].respondent:
            later = np.arange(len(held[0]) + len(reviews)) >= len(held[0])
            held = [*held[0], *reviews], interleaved(held[1], found, later, False)
            continue
        if held:
            yield held
        held = reviews, found
    if held:
        yield held


def people(reviews: Sequence[Review]) -> np.ndarray:
    """int64[R]: each review's writer, numbered from 0. Outside a survey, every review has its own."""
    numbers: dict[str | int, int] = {}
    writers = (row if review.respondent is None else review.respondent for row, review in enumerate(reviews))
    return np.array([numbers.setdefault(writer, len(numbers)) for writer in writers])
