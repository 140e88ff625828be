"""brat's standoff format: each review is a .txt file, with its marks in an .ann file beside it.

Offsets are meant as characters, but the editor counts UTF-16 units, so each mark's quoted text decides.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from aspectra.formats.annotations.drafts import Draft
from aspectra.formats.annotations.fields import Place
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
    is_text = path.suffix == ".txt" and path.with_suffix(".ann").is_file()
    return [path.with_suffix(".ann")] if is_text else [path] if path.suffix.lower() == ".ann" else []


def read(path: Path, encoding: str | None, whole: Place) -> Iterator[Draft]:
    for file in files(path):
        where, source = Place(str(file), whole.notes), file.with_suffix(".txt")
        if not (standoff := read_text(file, encoding)).strip():
            where.note("review", "skipped, with an empty .ann file: brat needs one for unread texts too")
        elif not source.is_file():
            raise where.error(f"its text is missing. Put {source.name} beside it.")
        else:
            id = file.relative_to(path).with_suffix("").as_posix() if path.is_dir() else file.stem
            text = read_text(source, encoding)
            yield Draft(id, text, _marks(standoff, Offsets(text), where), where=where)


def _marks(standoff: str, offsets: Offsets, file: Place) -> list[Span]:
    marks, attributes = {}, []
    for line, where in file.lines(standoff):
        if mark := _MARK.fullmatch(line):
            marks[mark[1]] = _fragments(mark, offsets, where)
        elif attribute := _ATTRIBUTE.fullmatch(line):
            attributes.append(attribute.groups())
        elif not _OTHER.match(line):
            raise where.error("is not brat standoff, such as `T1<tab>food 0 5<tab>Sushi`. Correct it.")
    for name, target, value in attributes:
        for span in marks.get(target, []):
            span.sentiment = known_sentiment(value or name) or span.sentiment
    return [span for spans in marks.values() for span in spans]


def _fragments(mark: re.Match[str], offsets: Offsets, where: Place) -> list[Span]:
    """A discontinuous mark gives a span for each fragment. Its quote has a space between them."""
    spans, quote, used = [], Offsets(mark[4] or ""), 0
    ranges = [tuple(map(int, fragment.split())) for fragment in mark[3].split(";")]
    in_utf16 = sum(end - start + 1 for start, end in ranges) - 1 > len(quote.text)
    position = quote.from_utf16 if in_utf16 else int
    for start, end in ranges:
        piece = quote.text[position(used) : position(used + end - start)] if len(ranges) > 1 else quote.text
        spans.append(Span(*offsets.locate((start, end), piece, where), mark[2]))
        used += end - start + 1
    return spans
