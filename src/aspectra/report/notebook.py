"""Results that are plain lists and dicts to a program, and that a notebook shows as a reader wants them."""

import datetime
import zlib
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from aspectra.errors import AspectraError
from aspectra.records import Span
from aspectra.report.marks import SIGNS, palette

if TYPE_CHECKING:
    from aspectra.formats.output.frames import FrameMaker
    from aspectra.report.section import Table

# Styles are inline because notebooks strip <style> from output that they don't trust.
# The two classes stop MathJax from reading "$5 … $8" as a formula.
_REVIEW = (
    '<div dir="auto" class="tex2jax_ignore mathjax_ignore" '
    'style="max-width:70ch;margin:.4em 0;line-height:1.9;white-space:pre-wrap">{}</div>'
)
_SPAN = (
    '<mark style="background:{colour}30;border-bottom:2px solid {colour};color:inherit;padding:.1em 0" '
    'title="{title}">{text}<bdi style="margin:0 .4em;font-size:.75em;font-weight:600">{tag}</bdi></mark>'
)
_SCREEN = '<div class="tex2jax_ignore mathjax_ignore" style="max-width:100ch">{}</div>'
_SHOWN_REVIEWS = 50


class Highlighted(list[Span]):
    """A plain list of one review's spans, which a notebook displays as the review with its spans marked.

    `aspects`, the model's aspects in order, gives each the colour that it has in the report.
    """

    def __init__(self, text: str, spans: Iterable[Span] = (), aspects: Sequence[str] = ()) -> None:
        super().__init__(spans)
        self.text, self.aspects = text, aspects

    def _repr_html_(self) -> str:
        parts, position = [], 0
        for span in sorted(self, key=lambda span: span.start):
            parts += [escape(self.text[position : span.start]), self._mark(span)]
            position = span.end
        return _REVIEW.format("".join(parts) + escape(self.text[position:]))

    def _mark(self, span: Span) -> str:
        known = span.aspect in self.aspects
        index = self.aspects.index(span.aspect) if known else zlib.crc32(span.aspect.encode())
        confidence = None if span.confidence is None else f"confidence {span.confidence:.2f}"
        details = [span.aspect, "discovered" if span.discovered else None, span.sentiment, confidence]
        return _SPAN.format(
            colour=palette()[index % len(palette())],
            title=escape(", ".join(filter(None, details))),
            text=escape(self.text[span.start : span.end]),
            tag=escape(f"{span.aspect} {SIGNS[span.sentiment]}" if span.sentiment else span.aspect),
        )


class HighlightedReviews(list[Highlighted]):
    """A plain list with each review's spans, of which a notebook displays the first fifty."""

    def _repr_html_(self) -> str:
        shown = "".join(review._repr_html_() for review in self[:_SHOWN_REVIEWS])
        hidden = len(self) - _SHOWN_REVIEWS
        return f"{shown}<p>… and {hidden:,} more</p>" if hidden > 0 else shown


class Tables(dict[str, list[dict[str, Any]]]):
    """A plain dict with each of a report's tables as rows, which a notebook displays as its first screen."""

    def __init__(self, tables: Mapping[str, "Table"], digest: str, make_frame: "FrameMaker") -> None:
        super().__init__({name: table.records() for name, table in tables.items()})
        self._headers = {name: table.header for name, table in tables.items()}
        self._digest, self._make_frame = digest, make_frame

    def frame(self, name: str) -> Any:
        """A table as a data frame: pandas' if the reviews came in one, and otherwise polars'.

        `review_id` holds the key that `extract_frame` gives as `id`.
        """
        if name not in self._headers:
            raise AspectraError(f"This report has no table {name!r}. It has {', '.join(self._headers)}.")
        header = self._headers[name]
        columns = [[_typed(key, row[key]) for row in self[name]] for key in header]
        return self._make_frame([(key, None) for key in header], [columns])

    def _repr_html_(self) -> str:
        from markdown_it import MarkdownIt

        return _SCREEN.format(MarkdownIt("commonmark", {"html": False}).render(self._digest))


def _typed(key: str, cell: Any) -> Any:
    return datetime.date.fromisoformat(cell) if cell and key.endswith("_date") else cell
