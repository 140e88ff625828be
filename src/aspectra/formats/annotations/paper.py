"""The SS-LDA paper's format: `[t] id` starts a review, and each line is `F+|fine labels||rationales#text`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from aspectra.errors import AspectraError
from aspectra.formats.annotations.drafts import Draft
from aspectra.formats.annotations.fields import Place, as_id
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


def read(text: str, file: Place) -> Iterator[Draft]:
    reviews: list[tuple[str, Place, list[tuple[str, str]]]] = []
    for line, where in file.lines(text):
        if title := TITLE.match(line):
            reviews.append((title[1].strip(), where, []))
        elif not reviews and (line.startswith(("*", "# ", "##")) or "#" not in line):
            where.note("line", "before the first [t] skipped as a heading")
        elif not reviews:
            raise where.error("comes before any review. Start each review with a line such as [t] 1")
        elif "#" not in line:
            raise where.error("has no #. Write the label, if any, then #, then the text: F+#Great sushi.")
        else:
            header, _, body = line.partition("#")
            first, *others = _NEXT_LABEL.split(body)
            reviews[-1][2].extend([(header, first), *(other.partition("#")[::2] for other in others)])
    for number, (id, where, pieces) in enumerate(reviews, 1):
        yield Draft(as_id(id, number), *_joined(pieces), where=where)


def _joined(pieces: Iterable[tuple[str, str]]) -> tuple[str, list[Span]]:
    text, marks = "", []
    for header, body in pieces:
        if not (body := body.strip()):
            continue
        text += f" {body}" if text and not body.startswith(_CLOSING) else body
        label, fine, rationales = (*(part.strip() for part in header.split("|", 2)), "", "")[:3]
        sentiment = _SENTIMENTS.get(label[-1:])
        if aspect := label[:-1].strip() if sentiment else label:
            span = Span(len(text) - len(body), len(text), _ASPECTS.get(aspect.upper(), aspect), sentiment)
            marks.append(replace(span, fine_labels=_items(fine), rationales=_items(rationales)))
    return text, marks


def _items(field: str) -> tuple[str, ...]:
    """The paper writes rationales after one bar as well as after two."""
    return tuple(filter(None, (item.strip() for item in re.split("[,|]", field))))


def to_text(annotation: Annotation) -> str:
    # ## is what tells Hu and Liu's format from this one.
    lines = (f"{header}#{' ' * body.startswith('#')}{body}\n" for header, body in _pieces(annotation))
    return f"[t] {' '.join(annotation.id.split())}\n{''.join(lines)}"


def keeps_text(annotation: Annotation) -> bool:
    """Whether the review's lines join up to exactly its text."""
    return _joined(_pieces(annotation))[0] == annotation.text


def _pieces(annotation: Annotation) -> Iterator[tuple[str, str]]:
    edges = [0, *(edge for span in annotation.spans for edge in (span.start, span.end)), len(annotation.text)]
    headers = ["", *(header for span in annotation.spans for header in (_header(span), ""))]
    for header, (start, end) in zip(headers, pairwise(edges), strict=True):
        # Text that looks like a label starts a line of its own, where it can't be taken for one.
        bodies = _NEXT_LABEL.split(" ".join(annotation.text[start:end].split()))
        yield from ((header, body) for body in bodies if body)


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
