"""Choosing the text, id, rating, date and entity columns, or asking the user where several fit."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from aspectra.errors import AspectraError, near_matches, warn
from aspectra.formats.reviews.names import fold
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.ranks import RANKS, Column, text_rank
from aspectra.formats.reviews.table import cell_text, check_width, is_missing, quoted


class Columns(NamedTuple):
    """The name of the column that plays each part."""

    text: tuple[str, ...]
    id: str | None
    rating: str | None
    date: str | None
    entity: str | None
    pros: str | None
    cons: str | None

    def describe(self) -> str:
        parts = [f"text from {' + '.join(map(quoted, self.text))}"]
        parts += [
            f"{role} from {quoted(getattr(self, role))}" for role in self._fields[1:] if getattr(self, role)
        ]
        return ", ".join(parts)


def _find_text(name: str, columns: list[Column], sides: list[str]) -> tuple[str, ...]:
    ranks = {column.name: text_rank(column) for column in columns}
    top = max(ranks.values(), default=0)
    if top < 3 and sides:
        return tuple(sides)
    if len(columns) == 1 and columns[0].is_wording:
        return (columns[0].name,)
    if top == 0:
        raise AspectraError(
            f"{name}: no column looks like the text of reviews. Name it with --text-column. "
            f"The columns are {_listing(columns)}."
        )
    best = [column for column in columns if ranks[column.name] == top]
    if not any(column.is_prose for column in best):
        # A "Feedback" column of Yes and No, or an empty one, must not hide the real text.
        rivals = [column for column in columns if ranks[column.name] in (2, 3)]
        best += rivals if all(len(set(c.values)) <= len(c.values) / 2 for c in best) else []
    elif len(best) > 1:
        best = sorted((column for column in best if column.is_prose), key=lambda column: -column.size)
        unnamed = top == 2 and not any("question" in column.kinds for column in best)
        best = [c for c in best if c is best[0] or c.values != best[0].values]
        best = [c for c in best if not unnamed or 2.5 * c.size > best[0].size]
    if len(best) > 1:
        raise AspectraError(
            f"{name}: the reviews' text could be in {_listing(best, ' or ')}. "
            "Name it with --text-column, or repeat that flag to join several."
        )
    return (best[0].name,)


def _find(name: str, role: str, columns: list[Column]) -> str | None:
    ranks = [RANKS[role](column) for column in columns]
    top = max(ranks, default=0)
    best = [column for column, rank in zip(columns, ranks, strict=True) if rank == top > 0]
    if role == "rating" and any(column.values != best[0].values for column in best):
        # Ratings teach sentiment, so the wrong one is worse than none.
        warn(
            f"{name}: the rating could be in {_listing(best, ' or ')}, so none is used. Give --rating-column."
        )
        return None
    return best[0].name if best else None


def _find_stars(columns: list[Column]) -> str | None:
    """Where names say nothing, the one column that holds only 1 to 5, and is no row count, is the rating."""
    stars = [
        column.name
        for column in columns
        if column.kinds == {"unknown"}
        and 1 < len(set(column.values)) < len(column.values)
        and set(column.values) <= set("12345")
    ]
    return stars[0] if len(stars) == 1 else None


def _listing(columns: Sequence[Column], joiner: str = ", ") -> str:
    more = f" and {len(columns) - 30:,} more" if len(columns) > 30 else ""
    return joiner.join(quoted(column.name) for column in columns[:30]) + more


def _named(name: str, wanted: str, flag: str, columns: list[Column]) -> str:
    names = [column.name for column in columns]
    matches = [each for each in names if each == wanted] or [n for n in names if fold(n) == fold(wanted)]
    if matches:
        return matches[0]
    if wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise AspectraError(
        f"{name}: has no column {quoted(wanted)}.{near_matches(wanted, names)} "
        f"Give {flag} one of {_listing(columns)}."
    )


def _columns(name: str, sample: Sequence[dict[str, Any]]) -> list[Column]:
    cells: dict[str, list[str]] = {}
    for row in sample:
        for key, value in row.items():
            values = cells.setdefault(key, [])
            if not is_missing(text := cell_text(value)):
                values.append(text)
    check_width(len(cells), name)
    return [Column(key, values) for key, values in cells.items()]


def choose_columns(name: str, sample: Sequence[dict[str, Any]], options: ReadOptions) -> Columns:
    """The user's columns, and for the other parts those that the first rows of the file `name` suggest."""
    columns = _columns(name, sample)
    text_names = tuple(_named(name, wanted, "--text-column", columns) for wanted in options.text_columns)
    chosen: dict[str, str | None] = {
        role: _named(name, wanted, f"--{role}-column", columns)
        for role in RANKS
        if (wanted := getattr(options, f"{role}_column")) is not None
    }

    def free() -> list[Column]:
        return [column for column in columns if column.name not in (*text_names, *chosen.values())]

    for side in ("pros", "cons"):
        chosen[side] = chosen.get(side) or _find(name, side, free())
    sides = [column for side in ("pros", "cons") if (column := chosen[side])]
    text_names = text_names or _find_text(name, free(), sides)
    uses = {"id": options.ids, "rating": options.ratings, "date": options.dates, "entity": True}
    for role, used in uses.items():
        chosen[role] = (chosen.get(role) or _find(name, role, free())) if used else None
    if options.ratings and not any(column.kinds - {"unknown", "id"} for column in columns):
        chosen["rating"] = chosen["rating"] or _find_stars(free())
    return Columns(text_names, **chosen)
