"""JSON Lines, and JSON documents and feeds with the reviews at the top or nested under keys."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress
from typing import Any

import orjson

from aspectra.errors import AspectraError
from aspectra.formats.decoding import parse_json, parse_xml
from aspectra.formats.reviews.header import named_rows
from aspectra.formats.reviews.names import kinds, names_text
from aspectra.formats.reviews.options import ReadOptions
from aspectra.formats.reviews.table import Row, Table, best, cell_text, flatten, listed, quoted
from aspectra.formats.reviews.takeout import feature_cells
from aspectra.wording import counted

# The items of lists, each with the plain fields of the object that holds the list (a product, say).
_Items = list[tuple[Any, dict[str, Any]]]

# The kinds of field besides the text in which a reviewer says something.
_SAYING = frozenset({"rating", "pros", "cons", "question", "answer"})


def read_json_lines(table: Table, lines: Iterator[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if record := _flat_record(line):
            yield number, record
        elif line.strip():
            cells = _cells(parse_json(line, table.name, number), where := table.where(number))
            if isinstance(cells.get("reviews"), list):  # A product or a page on each line.
                yield from ((number, _cells(item, where) | _owner(cells)) for item in cells["reviews"])
            else:
                yield number, cells


def _flat_record(line: str) -> dict[str, Any] | None:
    """The usual line, parsed twice as fast. Anything nested, faulty or rounded is left to `parse_json`."""
    try:
        record = orjson.loads(line)
        for value in record.values():
            if (kind := type(value)) is dict or kind is list or (kind is float and abs(value) >= 2.0**63):
                return None
    except (orjson.JSONDecodeError, AttributeError):
        return None
    return record


def _cells(record: Any, where: str) -> dict[str, Any]:
    if isinstance(record, dict):
        return feature_cells(record) if record.get("type") == "Feature" else flatten(record)
    if record is None or isinstance(record, str):
        return {"text": record}
    raise AspectraError(f'{where}: {quoted(record)} is not a review. Write each as {{"text": "..."}}.')


def _owner(item: dict[str, Any]) -> dict[str, Any]:
    return {f"item.{key}": value for key, value in item.items() if not isinstance(value, list | dict)}


def _has_text(record: dict[str, Any], wanted: Any = ()) -> bool:
    return any(isinstance(value, str) and (key in wanted or names_text(key)) for key, value in record.items())


def read_atom(table: Table, text: str, options: ReadOptions) -> Iterator[Row]:
    """A feed in XML, such as the App Store's, is read as its twin in JSON."""

    def fields(element: Any) -> dict[str, Any] | str | None:
        # Of two with one name the first counts: the plain content comes before the HTML.
        children = {child.tag.rpartition("}")[2]: fields(child) for child in reversed(element)}
        return dict(reversed(children.items())) or element.text

    entries = [fields(entry) for entry in parse_xml(text.lstrip(), table.name).iterfind("{*}entry")]
    return read_document(table, {"feed": {"entry": entries}}, options)


def read_document(table: Table, document: Any, options: ReadOptions) -> Iterator[Row]:
    found: dict[str, _Items] = defaultdict(list)
    _collect(document, "", found, {})
    ranks = {path: _likeness(path, items, options) for path, items in found.items()}
    # {"message": "OK", "data": [...]} only wraps reviews, whereas {"text": ..., "spans": [...]} is one.
    is_review = isinstance(document, dict) and "" not in found and _has_text(document)
    if is_review and max(ranks.values(), default=0) < (4 if "text" in document else 2):
        found, ranks = {"": [(document, {})]}, {"": 1}
    if not found:
        return iter(())
    paths = [str(options.sheet)] if options.sheet in found else best(ranks)[:20]
    # A list inside another that looks as good holds the replies to its reviews.
    paths = [one for one in paths if not any(o != one and (not o or one.startswith(f"{o}.")) for o in paths)]
    if len(paths) > 1 or (options.sheet and options.sheet not in found):
        raise AspectraError(
            f"{table.name}: the reviews could be under {listed(paths, ' or ')}. Name the key with `sheet`."
        )
    table.unit, items = "record", list(enumerate(found[paths[0]], 1))
    if all(isinstance(item, list) for _, (item, _) in items):
        return named_rows(table, ((n, list(map(cell_text, item))) for n, (item, _) in items if item), options)
    rows = [(number, _cells(item, table.where(number)) | owner) for number, (item, owner) in items]
    if paths[0]:
        table.remarks.append(f"records under {quoted(paths[0])}")
        if skipped := len(items) - len(rows := _reviews_among(rows, options)):
            table.remarks.append(f"{counted(skipped, 'record')} without a review skipped")
    return iter(rows)


def _collect(value: Any, path: str, found: dict[str, _Items], owner: dict[str, Any]) -> None:
    """Gather the lists in a document by their path of keys."""
    if isinstance(value, dict):
        # The App Store writes no list around a single review.
        value = _as_records(value) or ([value] if path == "feed.entry" else value)
    if is_list := isinstance(value, list) and len(value) > 0:
        found[path] += ((item, owner) for item in value)
    for item in value if is_list else [value]:
        fields = item.items() if isinstance(item, dict) else ()
        if nested := {key: each for key, each in fields if isinstance(each, list | dict)}:
            owner = _owner(item) if is_list else {}
            for key, each in nested.items():
                _collect(each, f"{path}.{key}" if path else key, found, owner)


def _as_records(document: dict[str, Any]) -> list[Any]:
    """The rows of an object that is itself a table, in one of the shapes that pandas writes."""
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    lists = all(isinstance(v, list) and len(v) == len(values[0]) and dict not in map(type, v) for v in values)
    if lists and len(values) > 1 and any(map(names_text, document)):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if set(map(type, values)) != {dict}:
        return []
    by_number = all(value.keys() == values[0].keys() and all(map(str.isdecimal, value)) for value in values)
    # One key that holds objects by their numbers is a list of reviews, not a column.
    if by_number and (len(values) > 1 or dict not in map(type, values[0].values())):
        return [{column: cells[key] for column, cells in document.items()} for key in values[0]]
    by_id = sum(map(_has_text, values)) > max(1, len(values) / 2)
    return [{"id": key, **value} for key, value in document.items()] if by_id else []


def _likeness(path: str, items: _Items, options: ReadOptions) -> int:
    """4: texts under a key such as "reviews". 3: texts. 2: such a key. 1: any records."""
    key, records = path.rpartition(".")[2], [_cells(one, path) for one, _ in items[:500] if type(one) is dict]
    if any(_has_text(record, options.text_columns) for record in records):
        return 4 if "review" in kinds(key) else 3
    return 2 if names_text(key) else int(any(records) or not path)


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
