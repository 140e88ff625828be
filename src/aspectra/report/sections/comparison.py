"""Entities (shops, products, hotels) side by side, and likewise the values of any column."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from aspectra.report.counts import (
    ASPECT_COLUMNS,
    COMPLAINT,
    MENTION,
    THEME_COLUMNS,
    aspect_cells,
    theme_cells,
)
from aspectra.report.groups import BETTER, WORSE, Grouping
from aspectra.report.section import Section, Table

# Of all the tables together, and of one table, which has to fit on paper.
MOST_CELLS_ON_PAGE = 7_000
MOST_COLUMNS = 10
# Groups are compared on the themes with the most complaints.
THEMES_ON_PAGE, THEMES_IN_TABLES = 8, 30
STANDINGS = {WORSE: "worse", BETTER: "better", 0: None}


class Place(NamedTuple):
    grouping: Grouping
    group: int


class Comparison(Section):
    name = "comparison"
    title = "Side by side"

    @property
    def groupings(self) -> list[Grouping]:
        """One entity is nothing to compare. A column that was asked for is shown whatever it holds."""
        return [each for each in self.subject.groupings if each.total > (0 if each.column else 1)]

    def applies(self) -> bool:
        return bool(self.groupings and self.subject.aspects)

    def worst(self, item: int) -> list[Place]:
        """In each grouping where one does, the group that stands out most for complaints of an item."""
        return [Place(each, group) for each in self.groupings if (group := each.worst[item]) is not None]

    def notable(self, place: Place, items: Sequence[int]) -> bool:
        """Whether the group is the worst for any of the items."""
        return any(place.group == place.grouping.worst[item] for item in items)

    @property
    def panels(self) -> list[tuple[str, list[int]]]:
        """The heading and columns of each table on the page, none of them wider than paper."""
        subject = self.subject
        themes = [item for item in subject.things() if item in subject.items.themes][:THEMES_ON_PAGE]
        aspects = sorted(
            subject.aspects, key=lambda a: (subject.items[a].general, -subject.counts[a, COMPLAINT])
        )
        parts = np.array_split(aspects, -(-len(aspects) // MOST_COLUMNS))
        panels = [("More aspects" if i else "Aspects", part.tolist()) for i, part in enumerate(parts)]
        return [("The top things to fix", [subject.items.everything, *themes]), *panels] if themes else panels

    def shown(self, grouping: Grouping) -> list[int]:
        """As many groups as the page has room for: first those that stand out as worse, then the largest."""
        columns = [item for _, panel in self.panels for item in panel]
        worse = (grouping.standings[:, columns] == WORSE).any(axis=1)
        room = max(MOST_CELLS_ON_PAGE // len(columns) // len(self.groupings), 15)
        return sorted(np.lexsort((-grouping.reviews[:-1], ~worse))[:room].tolist())

    def tables(self) -> dict[str, Table]:
        header = ("mean_rating", "aspect", *ASPECT_COLUMNS, "complaint_standing")
        tables, columns = {}, [each for each in self.groupings if each.column]
        if not self.groupings[0].column:
            tables["entities"] = Table(("entity", *header), self._aspect_rows(self.groupings[0]))
        if columns:
            rows = ([each.column, *row] for each in columns for row in self._aspect_rows(each))
            tables["by"] = Table(("column", "value", *header), rows)
        if themes := [item for item in self.subject.things() if item in self.subject.items.themes]:
            tables["theme_groups"] = Table(
                ("column", "value", "aspect", "theme", *THEME_COLUMNS, "complaint_standing"),
                self._theme_rows(themes[:THEMES_IN_TABLES]),
            )
        return tables

    def _aspect_rows(self, grouping: Grouping) -> Iterator[list[Any]]:
        counts = grouping.counts[:, self.subject.items.aspects]
        for group, name in enumerate(grouping.names):
            for aspect in self.subject.aspects:
                yield [
                    *(name, grouping.mean_rating(group), self.subject.items[aspect].name),
                    *aspect_cells(grouping.reviews[group], counts[group, aspect].tolist()),
                    STANDINGS[grouping.standings[group, aspect]],
                ]

    def _theme_rows(self, themes: Sequence[int]) -> Iterator[list[Any]]:
        for grouping in self.groupings:
            for group, column in np.argwhere(grouping.counts[:-1, themes, MENTION]).tolist():
                theme = themes[column]
                yield [
                    *(grouping.column or "entity", grouping.names[group], *self.subject.names(theme)),
                    *theme_cells(grouping.reviews[group], grouping.counts[group, theme].tolist()),
                    STANDINGS[grouping.standings[group, theme]],
                ]
