"""The SS-LDA paper's format: `[t] id` starts a review, and each line is `F+|fine labels||rationales#text`."""

import re
from collections.abc import Iterator, Sequence

from aspectra.errors import AspectraError
from aspectra.formats.annotations.drafts import Draft, Notes
from aspectra.formats.annotations.fields import as_id, numbered_lines
from aspectra.records import Annotation, Sentiment, Span

_ASPECTS = {"A": "atmosphere", "F": "food", "O": "overall", "P": "price", "S": "service"}
_LETTERS = {aspect: letter for letter, aspect in _ASPECTS.items()}
_SENTIMENTS: dict[str, Sentiment] = {"+": "positive", "-": "negative", "−": "negative", "–": "negative"}
_SIGNS: dict[str | None, str] = {"positive": "+", "negative": "-"}
# Copied from a Markdown version of the paper, a title is also a heading.
TITLE = re.compile(r"(?:#{2,6} )?\[t\](.*)", re.IGNORECASE)
# The space before a label in the middle of a line. "F# minor" and "A#1" are text.
_NEXT_LABEL = re.compile(r"\s(?=[AFOPS](?:[+-]?\|[^#]{0,200}+#|[+-]#|#[^\W\d]))")
_CLOSING = tuple(",.;:!?)]…，。；：！？）、")


def read(text: str, name: str, notes: Notes) -> Iterator[Draft]:
    reviews: list[tuple[str, str, list[tuple[str, str]]]] = []
    for line, where in numbered_lines(text, name):
        if title := TITLE.match(line):
            reviews.append((title[1].strip(), where, []))
        elif not reviews and (line.startswith(("*", "# ", "##")) or "#" not in line):
            notes.add("line", "before the first [t] skipped as a heading", where)
        elif not reviews:
            raise AspectraError(
                f"{where}: comes before any review. Start each review with a line such as [t] 1"
            )
        elif "#" not in line:
            raise AspectraError(
                f"{where}: has no #. Write the label, then #, then the text: F+#Great sushi. "
                "Text about no aspect starts with # alone."
            )
        else:
            header, _, body = line.partition("#")
            first, *others = _NEXT_LABEL.split(body)
            reviews[-1][2].append((header, first))
            reviews[-1][2].extend(other.partition("#")[::2] for other in others)
    for number, (id, where, pieces) in enumerate(reviews, 1):
        yield _review(as_id(id, number), pieces, where)


def _review(id: str, pieces: Sequence[tuple[str, str]], where: str) -> Draft:
    parts: list[str] = []
    marks, end = [], 0
    for header, body in pieces:
        if not (body := body.strip()):
            continue
        gap = " " if parts and not body.startswith(_CLOSING) else ""
        parts += [gap, body]
        end += len(gap) + len(body)
        label, fine, rationales = (*(part.strip() for part in header.split("|", 2)), "", "")[:3]
        sentiment = _SENTIMENTS.get(label[-1:])
        if aspect := label[:-1].strip() if sentiment else label:
            span = Span(end - len(body), end, _ASPECTS.get(aspect.upper(), aspect), sentiment)
            span.fine_labels, span.rationales = _items(fine), _items(rationales)
            marks.append(span)
    return Draft(id, "".join(parts), marks, where=where)


def _items(field: str) -> tuple[str, ...]:
    """The paper writes rationales after one bar as well as after two."""
    return tuple(filter(None, (item.strip() for item in re.split("[,|]", field))))


def to_text(annotation: Annotation) -> str:
    # ## is what tells Hu and Liu's format from this one.
    lines = (f"{header}#{' ' * body.startswith('#')}{body}\n" for header, body in _pieces(annotation))
    return f"[t] {' '.join(annotation.id.split())}\n{''.join(lines)}"


def keeps_text(annotation: Annotation) -> bool:
    """Whether the review's lines join up to exactly its text."""
    return _review(annotation.id, list(_pieces(annotation)), "").text == annotation.text


def _pieces(annotation: Annotation) -> Iterator[tuple[str, str]]:
    position = 0
    for span in annotation.spans:
        yield from _lines("", annotation.text[position : span.start])
        yield from _lines(_header(span), annotation.text[span.start : span.end])
        position = span.end
    yield from _lines("", annotation.text[position:])


def _lines(header: str, text: str) -> list[tuple[str, str]]:
    # Text that looks like a label starts a line of its own, where it can't be taken for one.
    return [(header, body) for body in _NEXT_LABEL.split(" ".join(text.split())) if body]


def _header(span: Span) -> str:
    aspect = span.aspect
    if re.search(r"[|#]|[-+−–]$|^(?:\[t\]|[afops]$)", aspect, re.IGNORECASE):
        raise AspectraError(
            f"The paper's format can't hold the aspect {aspect!r}, as it would be read as something else. "
            "Rename it, or choose another format."
        )
    fine, rationales = (
        ", ".join(" ".join(re.sub("[|#,]", " ", item).split()) for item in items)
        for items in (span.fine_labels, span.rationales)
    )
    details = f"|{fine}||{rationales}" if rationales else f"|{fine}" if fine else ""
    return _LETTERS.get(aspect, aspect) + _SIGNS.get(span.sentiment, "") + details
