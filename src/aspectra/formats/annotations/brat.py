"""brat's standoff format: each review is a .txt file, with its marks in an .ann file beside it.

Offsets are meant as characters, but the editor counts UTF-16 units, so each mark's quoted text decides.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from aspectra.errors import AspectraError
from aspectra.formats.annotations.drafts import Draft, Notes
from aspectra.formats.annotations.fields import numbered_lines
from aspectra.formats.annotations.offsets import Offsets
from aspectra.formats.annotations.sentiments import known_sentiment
from aspectra.formats.decoding import read_text
from aspectra.records import Span

_MARK = re.compile(r"(T\S+)\s+(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\s(.*))?")
# Relations, events, normalisations, equivalences and notes say nothing about a span's aspect.
_OTHER = re.compile(r"[REN#]\w*\d\S*\s|\*\s")
_ATTRIBUTE = re.compile(r"[AM]\S+\s+(\S+) (\S+)(?: (\S+))?\s*")


def files(path: Path) -> list[Path]:
    """The .ann files that a path stands for: a folder's, itself, or the one beside a text."""
    if path.is_dir():
        return sorted(file for file in path.rglob("*.[aA][nN][nN]") if not file.name.startswith("."))
    if path.suffix.lower() == ".ann":
        return [path]
    if path.suffix == ".txt" and path.with_suffix(".ann").is_file():
        return [path.with_suffix(".ann")]
    return []


def read(path: Path, encoding: str | None, notes: Notes) -> Iterator[Draft]:
    for file in files(path):
        standoff = read_text(file, encoding)
        if not standoff.strip():
            notes.add(
                "review", "skipped, with an empty .ann file: brat needs one for unread texts too", str(file)
            )
            continue
        if not file.with_suffix(".txt").is_file():
            raise AspectraError(
                f"{file}: its text is missing. Put {file.with_suffix('.txt').name} beside it."
            )
        id = file.relative_to(path).with_suffix("").as_posix() if path.is_dir() else file.stem
        text = read_text(file.with_suffix(".txt"), encoding)
        yield Draft(id, text, _marks(standoff, Offsets(text), str(file), notes), where=str(file))


def _marks(standoff: str, offsets: Offsets, name: str, notes: Notes) -> list[Span]:
    marks: dict[str, list[Span]] = {}
    attributes = []
    for line, where in numbered_lines(standoff, name):
        if mark := _MARK.fullmatch(line):
            marks[mark[1]] = _fragments(mark, offsets, where, notes)
        elif attribute := _ATTRIBUTE.fullmatch(line):
            attributes.append(attribute.groups())
        elif not _OTHER.match(line):
            raise AspectraError(
                f"{where}: is not brat standoff, such as `T1<tab>food 0 5<tab>Sushi`. Correct it."
            )
    for attribute_name, target, value in attributes:
        for span in marks.get(target, []):
            span.sentiment = known_sentiment(value or attribute_name) or span.sentiment
    return [span for spans in marks.values() for span in spans]


def _fragments(mark: re.Match[str], offsets: Offsets, where: str, notes: Notes) -> list[Span]:
    """A discontinuous mark gives a span for each fragment. Its quote has a space between them."""
    spans, quote, used = [], Offsets(mark[4] or ""), 0
    ranges = [tuple(map(int, fragment.split())) for fragment in mark[3].split(";")]
    in_utf16 = sum(end - start + 1 for start, end in ranges) - 1 > len(quote.text)
    position = quote.from_utf16 if in_utf16 else int
    for start, end in ranges:
        piece = quote.text[position(used) : position(used + end - start)] if len(ranges) > 1 else quote.text
        spans.append(Span(*offsets.locate((start, end), piece, where, notes), mark[2]))
        used += end - start + 1
    return spans
