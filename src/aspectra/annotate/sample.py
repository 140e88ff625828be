"""Bounded random samples of a stream of reviews.

A review's place in one comes from a hash of its text and the seed. So coders get the same reviews however
their copies of the file are sorted, and a larger sample starts with the smaller one.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from aspectra.pipeline.origin import row_key
from aspectra.records import Review

# By how many rows a sample grows when the user asks for more.
MORE = 100
NO_WORDS = "No review has any words. Check the file, or name its text with `text_columns`."


class Row(NamedTuple):
    key: str
    review: Review


@dataclass
class Sample:
    """The first `size` rows of `drawn`, out of the export's `total`. The others are there to extend it."""

    drawn: list[Row]
    size: int
    total: int

    @property
    def rows(self) -> list[Row]:
        return self.drawn[: self.size]

    @property
    def more(self) -> int:
        return min(MORE, len(self.drawn) - self.size)

    def pool(self) -> dict[str, Review]:
        """The first row of each text that is not blank."""
        first = dict(reversed(self.drawn))
        return {key: first[key] for key, review in self.drawn if review.text.strip()}


def seed_for(purpose: Literal["labelling", "testing", "checking"], seed: int) -> int | str:
    """Each purpose has an order of its own, so that a check meets a labelled review only by chance."""
    return seed if purpose == "checking" else f"{purpose} {seed}"


def draw(reviews: Iterable[Review], size: int, seed: int | str) -> dict[str, Review]:
    """To learn from: up to `size` distinct reviews that have words, by key, in random order."""
    rows = (Row(row_key(each.text), each) for each in reviews if any(map(str.isalnum, each.text)))
    return dict(_first(((f"{seed} {row.key}", row) for row in rows), size))


def draw_sample(reviews: Iterable[Review], size: int, spare: int, seed: int | str) -> Sample:
    """To count from: a simple random sample of rows, where repeated and blank ones have their chance."""
    copies: Counter[int] = Counter()

    def tickets() -> Iterator[tuple[str, Row]]:
        for review in reviews:
            key = row_key(review.text)
            # There is a count for every text of the export, and a number takes half the room of a key.
            copies[short := int(key[:15], 16)] += 1
            yield f"{seed} {key}" + (f" {copies[short]}" if copies[short] > 1 else ""), Row(key, review)

    drawn = _first(tickets(), size + spare)
    return Sample(drawn, min(size, len(drawn)), copies.total())


def _first(tickets: Iterable[tuple[str, Row]], size: int) -> list[Row]:
    """The rows whose tickets have the lowest hashes, in that order. Equal tickets count once."""
    kept: dict[bytes, Row] = {}
    for ticket, row in tickets:
        kept.setdefault(hashlib.sha256(ticket.encode()).digest(), row)
        if len(kept) > 2 * size:
            kept = {place: kept[place] for place in sorted(kept)[:size]}
    return [kept[place] for place in sorted(kept)[:size]]
