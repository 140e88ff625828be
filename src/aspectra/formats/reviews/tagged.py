"""The SS-LDA paper's records: <Body>, <Rating>, <Pros> and <Cons>. They are not XML: & and < stand bare."""

import re
from collections.abc import Iterator

from aspectra.errors import AspectraError
from aspectra.formats.reviews.table import Row, Table

_TOKEN = re.compile(
    r"<(?P<field>body|rating|pros|cons)\s*>(?P<text>.*?)(?:<(?P<closed>/)?(?P=field)\s*>|\Z)"
    r"|<(?P<other>\w+)>(?P<value>[^<]*)</(?P=other)>"  # Any other field that holds plain text.
    r"|<[^<>]*>|(?P<stray>\S[^<]*)",  # A tag around records, or text outside them.
    re.IGNORECASE | re.ASCII | re.DOTALL,
)


def read_tagged(table: Table, text: str) -> Iterator[Row]:
    """A record ends where one of its fields comes again."""
    record: dict[str, str] = {}
    line_end, counted, line, start = "\n" if "\n" in text else "\r", 0, 1, 1
    for token in _TOKEN.finditer(text):
        line, counted = line + text.count(line_end, counted, token.start()), token.start()
        if (tag := token["field"]) and not token["closed"]:
            raise AspectraError(f"{table.where(line)}: <{tag}> is not closed. Add </{tag}>.")
        if token["stray"]:
            table.fault(line, "text outside the tags was not read. Put a review in <Body> and </Body>.")
        elif field := tag.capitalize() if tag else token["other"]:
            if field in record:
                yield start, record
                record = {}
            start = start if record else line
            record[field] = token["text"] if tag else token["value"]
    if record:
        yield start, record
