"""Reviews in groups, by their entity or by any column, and which groups stand out."""

import sqlite3
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from functools import cached_property

import numpy as np

from aspectra.formats.output import encodable
from aspectra.formats.reviews.table import label_key, natural
from aspectra.report.counts import COMPLAINT, Block
from aspectra.report.statistics import contrast, discoveries, p_value, ratio
from aspectra.report.tally import Tally

# Smaller groups are counted together.
MOST_GROUPS = 2_000
_BETTER, WORSE = -1, 1
_BLANK = "(blank)"


class Grouping:
    """The G groups with the most reviews, out of `total`. Labels that differ in case or spaces are one.

    Entities come largest first, and a column's values in natural order. Arrays have a last row for the
    reviews of all the smaller groups. Blanks are a group too, unless there is no other.

    reviews  int64[G + 1]
    counts   int32[G + 1, I, M]
    """

    def __init__(self, tally: Tally, number: int, column: str | None) -> None:
        self.number, self.column = number, column
        self.total, largest = _largest(block.labels[number] for block in tally.blocks)
        largest.sort(key=lambda group: (group[0] == _BLANK, 0 if column else -group[1], natural(group[0])))
        self.names = [name for name, _ in largest]
        self._positions = {label_key(name): position for position, name in enumerate(self.names)}
        self._positions[""] = self._positions.get(label_key(_BLANK), -1)
        self.reviews, self.counts, self._ratings = tally.split(len(self.names) + 1, self.positions, _ratings)

    def positions(self, block: Block) -> np.ndarray:
        """Each review's group: G for one of the smaller ones, and -1 for none."""
        labels = block.labels[self.number]
        known = {
            each: self._positions.get(label_key(encodable(each)), len(self.names)) for each in set(labels)
        }
        return np.array([known[label] for label in labels], int)

    @property
    def in_order(self) -> dict[str, int]:
        """Each name's place in natural order, in that order."""
        return {name: rank for rank, name in enumerate(sorted(self.names, key=natural))}

    def spelling(self, label: str) -> str | None:
        """The name of a label's group."""
        label = encodable(" ".join(label.split()))
        position = self._positions.get(label_key(label))
        return label if position is None else self.names[position] if position >= 0 else None

    def mean_rating(self, group: int) -> float | None:
        count, total = self._ratings[group]
        return float(total / count) if count else None

    def standing(self, group: int, item: int) -> str | None:
        return {WORSE: "worse", _BETTER: "better"}.get(self.standings[group, item])

    @cached_property
    def standings(self) -> np.ndarray:
        """int8[G, I]: whether a group's share of complaints is worse or better than the others'."""
        hits, all_hits = self.counts[:-1, :, COMPLAINT], self.counts[:, :, COMPLAINT].sum(axis=0)
        found = np.zeros(hits.shape, np.int8)
        rows, columns = np.nonzero((self.reviews[:-1, None] > 0) & (all_hits > 0))
        cells = hits[rows, columns], self.reviews[rows], all_hits[columns], self.reviews.sum()
        higher = ratio(*cells[:2]) > ratio(*cells[2:])
        found[rows, columns] = discoveries(p_value(contrast(*cells))) * np.where(higher, WORSE, _BETTER)
        return found

    @cached_property
    def excess(self) -> np.ndarray:
        """float64[G, I]: where a group is WORSE, its complaints over what the others' share gives."""
        hits, reviews = self.counts[:, :, COMPLAINT], self.reviews[:, None]
        expected = reviews * (hits.sum(axis=0) - hits) / np.maximum(reviews.sum() - reviews, 1)
        # With two more expected, three of four reviews don't outrank sixty of a hundred.
        return (hits / (expected + 2))[:-1] * (self.standings == WORSE)

    def worst(self, *items: int) -> set[int]:
        """For each item, of any groups that are WORSE, the one that stands out most."""
        return {int(self.excess[:, item].argmax()) for item in items if self.excess[:, item].any()}


def _ratings(block: Block) -> np.ndarray:
    return np.column_stack([np.isfinite(block.ratings), np.nan_to_num(block.ratings)])


def _largest(batches: Iterable[Iterable[str]]) -> tuple[int, list[tuple[str, int]]]:
    """The number of groups, and the commonest spelling and the size of each of the largest."""
    # A marketplace has more products than fit in memory; a nameless database spills to a temporary file.
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE parts (key, name, reviews)")
        for labels in batches:
            spelt = Counter(encodable(" ".join(label.split())) for label in labels)
            names = ((name if label_key(name) else _BLANK, reviews) for name, reviews in spelt.items())
            parts = [(label_key(name), name, reviews) for name, reviews in names]
            database.executemany("INSERT INTO parts VALUES (?, ?, ?)", parts)
        (total,) = database.execute("SELECT count(DISTINCT key) FROM parts").fetchone()
        # Beside max(), SQLite gives a bare column the value of the row that has the maximum.
        largest = database.execute(
            "SELECT name, sum(reviews), max(reviews) FROM "
            "(SELECT key, name, sum(reviews) AS reviews FROM parts GROUP BY key, name) "
            "GROUP BY key ORDER BY 2 DESC, 1 LIMIT ?",
            (MOST_GROUPS,),
        )
        groups = [(name, reviews) for name, reviews, _ in largest]
        return (0, []) if total == 1 and groups[0][0] == _BLANK else (total, groups)
