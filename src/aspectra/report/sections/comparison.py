"""Entities (shops, products, hotels) side by side, and likewise the values of any column."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from aspectra.report.counts import COMPLAINT, MENTION
from aspectra.report.estimates import COLUMNS
from aspectra.report.groups import WORSE, Grouping
from aspectra.report.section import Section, Table
from aspectra.report.statistics import Share

# Of all the tables together, and of one table, which has to fit on paper.
MOST_CELLS_ON_PAGE, MOST_COLUMNS = 7_000, 10
# The tables compare groups on so many themes: those that set one apart, and then the largest.
THEMES_IN_TABLES = 30
# A group is set apart by what it has so many times as much of as the others.
_STARK = 1.5


class Comparison(Section):
    name, title = "comparison", "Side by side"

    @property
    def groupings(self) -> list[Grouping]:
        """One entity is nothing to compare. A column that was asked for is shown whatever it holds."""
        return [each for each in self.subject.groupings if each.total > (0 if each.column else 1)]

    @cached_property
    def distinct(self) -> list[Grouping]:
        """For the page: without the entities, if their own column was asked for too."""
        sizes = [dict(zip(each.names, each.reviews, strict=False)) for each in self.groupings]
        return [each for n, each in enumerate(self.groupings) if each.column or sizes[n] not in sizes[1:]]

    def applies(self) -> bool:
        return bool(self.groupings and self.subject.aspects)

    def worst(self, item: int) -> Iterator[tuple[Grouping, int, list[Share]]]:
        """In each grouping, any group that stands out most for complaints, with its share and the others'."""
        for each in self.distinct:
            for group in each.worst(item):
                sides = (
                    [x[group], x.sum() - x[group]] for x in (each.counts[:, item, COMPLAINT], each.reviews)
                )
                yield each, group, self.subject.estimates.parts(item, COMPLAINT, *sides)

    def shares(self, grouping: Grouping, items: Sequence[int]) -> dict[int, list[Share]]:
        parts, hits = self.subject.estimates.parts, grouping.counts[:, :, COMPLAINT]
        return {item: parts(item, COMPLAINT, hits[:, item], grouping.reviews) for item in items}

    @cached_property
    def distinctive(self) -> list[int]:
        """What some group has far more than its part of, however small it is overall. The starkest first."""
        items = self.subject.items
        excess = np.max([each.excess.max(axis=0, initial=0) for each in self.groupings], axis=0)
        specific = (
            i for i in (*items.themes, *items.aspects) if not items[i].general and excess[i] >= _STARK
        )
        return sorted(specific, key=lambda item: -excess[item])

    @cached_property
    def themes(self) -> list[int]:
        """Those that set a group apart, and then the most complained of."""
        ranked = dict.fromkeys([*self.distinctive, *self.subject.themes()])
        return [item for item in ranked if item in self.subject.items.themes]

    @cached_property
    def panels(self) -> list[tuple[str, list[int]]]:
        """The heading and columns of each table on the page, none of them wider than paper."""
        subject, items = self.subject, self.subject.items
        aspects = sorted(subject.aspects, key=lambda a: (items[a].general, -subject.counts[a, COMPLAINT]))
        if not self.themes:
            aspects = list(dict.fromkeys([*self.distinctive, *aspects]))
        parts = np.array_split(aspects, -(-len(aspects) // MOST_COLUMNS))
        panels = [("More aspects" if i else "Aspects", part.tolist()) for i, part in enumerate(parts)]
        heading = "What sets them apart" if self.distinctive else "The largest themes"
        first = (self.distinctive or self.themes)[: MOST_COLUMNS - 2]
        return [(heading, [*first, subject.items.everything]), *panels] if self.themes else panels

    def shown(self, grouping: Grouping) -> list[int]:
        """As many groups as the page has room for: first those that stand out as worse, then the largest."""
        columns = [item for _, panel in self.panels for item in panel]
        worse = (grouping.standings[:, columns] == WORSE).any(axis=1)
        room = max(MOST_CELLS_ON_PAGE // len(columns) // len(self.groupings), 15)
        return sorted(np.lexsort((-grouping.reviews[:-1], ~worse))[:room].tolist())

    def tables(self) -> dict[str, Table]:
        subject, header = self.subject, ("mean_rating", "aspect", *COLUMNS, "complaint_standing")
        tables, columns = {}, [each for each in self.groupings if each.column]
        if not self.groupings[0].column:
            tables["entities"] = Table(("entity", *header), self._aspect_rows(self.groupings[0]))
        if columns:
            rows = ([each.column, *row] for each in columns for row in self._aspect_rows(each))
            tables["by"] = Table(("column", "value", *header), rows)
        if self.themes:
            rows = (
                [each.column or "entity", each.names[group], *subject.names(theme), *cells]
                for each in self.groupings
                for group, theme, cells in self._cells(each, self.themes[:THEMES_IN_TABLES])
                if each.counts[group, theme, MENTION]
            )
            tables["theme_groups"] = Table(("column", "value", "aspect", "theme", *header[2:]), rows)
        return tables

    def _aspect_rows(self, grouping: Grouping) -> Iterator[list[Any]]:
        for group, aspect, cells in self._cells(grouping, self.subject.aspects):
            yield [
                grouping.names[group],
                grouping.mean_rating(group),
                self.subject.items[aspect].name,
                *cells,
            ]

    def _cells(self, grouping: Grouping, items: Sequence[int]) -> Iterator[tuple[int, int, list[Any]]]:
        estimate = self.subject.estimates.cells
        cells = {item: estimate(item, grouping.counts[:, item], grouping.reviews) for item in items}
        for group, item in product(range(len(grouping.names)), items):
            yield group, item, [*cells[item][group], grouping.standing(group, item)]
