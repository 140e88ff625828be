"""JSON Lines, and JSON documents and feeds with the reviews at the top or nested under keys."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress
from typing import TYPE_CHECKING, Any

import orjson

from aspectra.errors import AspectraError
from aspectra.formats.decoding import parse_json, parse_xml
from aspectra.formats.reviews.header import grid_table
from aspectra.formats.reviews.names import kinds, names_text
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.table import Row, Table, cell_text, flatten, quoted
from aspectra.formats.reviews.takeout import feature_cells
from aspectra.wording import counted

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

# A list's items, and the plain fields of the object that holds it (a product, say, with its reviews).
_Group = tuple[list[Any], dict[str, Any]]

# The kinds of field besides the text in which a reviewer says something.
_SAYING = frozenset({"rating", "pros", "cons", "question", "answer"})


def _cells(record: Any, where: str) -> dict[str, Any]:
    if isinstance(record, dict):
        return feature_cells(record) if record.get("type") == "Feature" else flatten(record)
    if record is None or isinstance(record, str):
        return {"text": record}
    raise AspectraError(f'{where}: {quoted(record)} is not a review. Write each as {{"text": "..."}}.')


def _plain_fields(item: dict[str, Any]) -> dict[str, Any]:
    return {f"item.{key}": value for key, value in item.items() if not isinstance(value, list | dict)}


def _flat_record(line: str) -> dict[str, Any] | None:
    """The usual line, parsed twice as fast. Anything nested, faulty or rounded is left to `parse_json`."""
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    if type(record) is not dict:
        return None
    for value in record.values():
        kind = type(value)
        if kind is dict or kind is list or (kind is float and abs(value) >= 2**63):
            return None
    return record


def read_json_lines(name: str, lines: Iterator[str]) -> Table:
    def rows() -> Iterator[Row]:
        for number, line in enumerate(lines, 1):
            if record := _flat_record(line):
                yield number, record
            elif line.strip():
                where = f"{name}, line {number}"
                cells = _cells(parse_json(line, where), where)
                if isinstance(cells.get("reviews"), list):  # A product or a page on each line.
                    owner = _plain_fields(cells)
                    yield from ((number, _cells(item, where) | owner) for item in cells["reviews"])
                else:
                    yield number, cells

    return Table(name, rows())


def _as_records(document: dict[str, Any]) -> list[Any] | None:
    """The rows of an object that is itself a table, in one of the shapes that pandas writes."""
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    lists = all(isinstance(v, list) and len(v) == len(values[0]) and dict not in map(type, v) for v in values)
    if lists and len(values) > 1 and any(map(names_text, document)):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if not values or not all(isinstance(value, dict) for value in values):
        return None
    by_number = all(value.keys() == values[0].keys() and all(map(str.isdecimal, value)) for value in values)
    # One key that holds objects by their numbers is a list of reviews, not a column.
    if by_number and (len(values) > 1 or dict not in map(type, values[0].values())):
        return [{column: cells[key] for column, cells in document.items()} for key in values[0]]
    with_text = sum(any(names_text(k) and isinstance(v[k], str) for k in v) for v in values)
    if with_text > max(1, len(values) / 2):
        return [{"id": key, **value} for key, value in document.items()]
    return None


def _collect(value: Any, path: str, found: dict[str, list[_Group]], owner: dict[str, Any]) -> None:
    """Gather the lists in a document by their path of keys."""
    if isinstance(value, dict) and (records := _as_records(value)) is not None:
        value = records
    elif isinstance(value, dict) and path == "feed.entry":
        value = [value]  # The App Store writes no list around a single review.
    if listed := isinstance(value, list) and value:
        found[path].append((value, owner))
    for item in listed or [value]:
        fields = item.items() if isinstance(item, dict) else ()
        if nested := {key: each for key, each in fields if isinstance(each, list | dict)}:
            owner = _plain_fields(item) if listed else {}
            for key, each in nested.items():
                _collect(each, f"{path}.{key}" if path else key, found, owner)


def _likeness(path: str, groups: list[_Group], options: ReadOptions) -> int:
    """How much the lists at a path look like reviews."""
    items = [item for items, _ in groups[:50] for item in items[:50]]
    cells = [cell for item in items if isinstance(item, dict) for cell in _cells(item, path).items()]
    named = names_text(path.rpartition(".")[2])
    if any(isinstance(v, str) and (key in options.text_columns or names_text(key)) for key, v in cells):
        return 4 if "review" in kinds(path.rpartition(".")[2]) else 3
    return 2 if named else 1 if cells or not path else 0


def _choose_path(name: str, found: dict[str, list[_Group]], options: ReadOptions) -> str:
    if options.sheet in found:
        return str(options.sheet)
    scores = {path: _likeness(path, groups, options) for path, groups in found.items()}
    top = max(scores.values())
    best = [path for path, score in scores.items() if score == top][:20]
    # A list inside another that looks as good holds the replies to its reviews.
    best = [path for path in best if not any(o != path and (not o or path.startswith(f"{o}.")) for o in best)]
    if len(best) > 1 or options.sheet:
        raise AspectraError(
            f"{name}: the reviews could be under {' or '.join(map(quoted, best))}. Name the key with `sheet`."
        )
    return best[0]


def read_atom(name: str, text: str, options: ReadOptions) -> Table:
    """A feed in XML, such as the App Store's, is read as its twin in JSON."""

    def fields(element: "Element") -> dict[str, Any] | str | None:
        # Of two with one name the first counts: the plain content comes before the HTML.
        children = {child.tag.rpartition("}")[2]: fields(child) for child in reversed(element)}
        return dict(reversed(children.items())) or element.text

    entries = [fields(entry) for entry in parse_xml(text.lstrip(), name).iterfind("{*}entry")]
    return read_document(name, {"feed": {"entry": entries}}, options)


def read_document(name: str, document: Any, options: ReadOptions) -> Table:
    found: dict[str, list[_Group]] = defaultdict(list)
    _collect(document, "", found, {})
    if isinstance(document, dict) and "" not in found:
        is_review = any(isinstance(value, str) and names_text(key) for key, value in document.items())
        # {"message": "OK", "data": [...]} only wraps reviews, whereas {"text": ..., "spans": [...]} is one.
        rival = 4 if "text" in document else 2
        if is_review and all(_likeness(path, groups, options) < rival for path, groups in found.items()):
            found = {"": [([document], {})]}
    if not found:
        return Table(name, iter(()))
    path = _choose_path(name, found, options)
    items = [(item, owner) for items, owner in found[path] for item in items]
    if all(isinstance(item, list) for item, _ in items):
        grid = ((number, list(map(cell_text, item))) for number, (item, _) in enumerate(items, 1))
        return grid_table(name, grid, "record", options.text_columns, options.header)
    rows = [(n, _cells(item, f"{name}, record {n}") | owner) for n, (item, owner) in enumerate(items, 1)]
    remarks = [f"records under {quoted(path)}"] if path else []
    reviews = _reviews_among(rows, options) if path else rows
    if len(reviews) < len(rows):
        remarks.append(f"{counted(len(rows) - len(reviews), 'record')} without a review skipped")
    return Table(name, iter(reviews), "record", remarks)


def _reviews_among(rows: list[Row], options: ReadOptions) -> list[Row]:
    """Without the records that hold no review, such as an app's own entry or a place that was saved."""
    fields = {key for _, cells in rows for key in cells}
    texts = {key for key in fields if key in options.text_columns or names_text(key)}
    telling = texts | {key for key in fields if kinds(key) & _SAYING}
    is_review = [not telling.isdisjoint(cells) for _, cells in rows]
    if sum(not texts.isdisjoint(cells) for _, cells in rows) < is_review.count(False):
        return rows
    usual = {key for _, cells in compress(rows, is_review) for key in cells}
    titles = {key for key in usual if "title" in kinds(key)}
    # A title alone is a review, unless it comes with fields that no review has.
    pairs = zip(rows, is_review, strict=True)
    return [row for row, sure in pairs if sure or (row[1].keys() <= usual and titles & row[1].keys())]
