"""Extracted spans in the shapes that they are written in: a record, a row for each span or for each review.

Each is made from a block's arrays, by the worker that found them, with no object for each span.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from aspectra.formats.files import StrPath
from aspectra.formats.output import json_line, open_output, output_format
from aspectra.formats.output.tables import Columns, Header, write_columns
from aspectra.formats.reviews.table import cell_text
from aspectra.formats.spool import spool
from aspectra.kernels.lines import Spans, Strings, span_lines
from aspectra.pipeline.aspects import Aspect
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.spans import SENTIMENT_OF, Found
from aspectra.records import SENTIMENTS, Review
from aspectra.text.words import code_points

_NEGATIVE, _POSITIVE = SENTIMENTS.index("negative"), SENTIMENTS.index("positive")
# By the set of sentiments that a review has on an aspect, with a bit for each of SENTIMENTS.
_OVERALL = (None, "negative", "neutral", "negative", "positive", "mixed", "positive", "mixed")
_STANCES = ("complaint", "praise", "request")
# No leading zero, as in a postcode, and not the three decimals that may be a thousands separator.
_PLAIN_NUMBER = re.compile(r"(-?(0|[1-9][0-9]{0,8})(\.[0-9]{1,2})?)?")
_RECORD_KEYS = frozenset({"id", "text", "spans", "unscored", "labelled_by"})


def write_results(
    model: FittedModel,
    reviews: Iterable[Review],
    path: StrPath | None,
    *,
    per_review: bool = False,
    keep_columns: bool = False,
    **options: Any,
) -> None:
    """Write in the format that `path` ends with, or print JSON Lines. `options` are `stream_found`'s."""
    if output_format(path) == ".jsonl" and not per_review:
        records = Records(model.aspects, model.theme_names, keep_columns)
        with open_output(path) as file:
            file.writelines(model.stream_found(reviews, finish=records, **options))
        return

    rows = table_rows(model, per_review, options.get("explain", False))
    if not keep_columns:
        write_columns(path, rows.header, model.stream_found(reviews, finish=rows, **options))
        return

    parts = model.stream_found(reviews, finish=partial(_with_cells, rows), **options)
    kept, widened = _with_kept_columns(parts, numbers=output_format(path) == ".xlsx")
    taken = dict(rows.header)
    added: Header = [(f"input_{name}" if name in taken else name, None) for name in kept]
    write_columns(path, rows.header + added, widened)


def table_rows(model: FittedModel, per_review: bool, explain: bool) -> "ReviewRows | SpanRows":
    names = model.aspects, model.theme_names
    return ReviewRows(*names) if per_review else SpanRows(*names, explain)


class Records:
    """JSON Lines: the records that `to_record` gives, and then the input's other cells if they are kept."""

    def __init__(self, aspects: Sequence[Aspect], themes: Sequence[str], keep_columns: bool = False) -> None:
        self._keep_columns = keep_columns
        self._discovered = np.array([aspect.discovered for aspect in aspects], bool)
        self._labels = _bytes(
            _members({"aspect": aspect.name, "sentiment": sentiment}) + b',"confidence":'
            for aspect in aspects
            for sentiment in SENTIMENT_OF
        )
        self._notes = _bytes(
            _members({"discovered": discovered, "theme": theme, "request": request})
            for theme in (None, *themes)
            for discovered in (False, True)
            for request in (False, True)
        )

    def __call__(self, reviews: Sequence[Review], found: Found) -> bytes:
        spans = Spans(
            found.edges.astype(np.int64),
            *np.array(
                [
                    found.starts,
                    found.ends,
                    found.aspects * len(SENTIMENT_OF) + found.sentiments % len(SENTIMENT_OF),
                    4 * (found.themes + 1) + 2 * self._discovered[found.aspects] + found.requests,
                    np.rint(found.confidence * 1000),
                    np.rint(found.sentiment_confidence * 1000),
                ],
                np.int64,
            ),
        )
        return span_lines(
            Strings(*code_points([review.id for review in reviews])),
            Strings(*code_points([review.text for review in reviews])),
            spans,
            self._labels,
            self._notes,
            _bytes(_members({"explanation": words}) for words in found.explanations or ()),
            _bytes(map(_kept_members, reviews) if self._keep_columns else ()),
        ).tobytes()


def _members(values: dict[str, Any]) -> bytes:
    """Those that say something, as they stand inside a JSON object after an earlier member."""
    members = json_line({key: value for key, value in values.items() if value})[1:-2]
    return members and b"," + members


def _kept_members(review: Review) -> bytes:
    cells = {f"input_{key}" if key in _RECORD_KEYS else key: v for key, v in (review.columns or {}).items()}
    return b"," + json_line(cells)[1:-2] if cells else b""


def _bytes(strings: Iterable[bytes]) -> Strings:
    parts = list(strings)
    return Strings(np.frombuffer(b"".join(parts), np.uint8), np.cumsum([0, *map(len, parts)], dtype=np.int64))


class SpanRows:
    def __init__(self, aspects: Sequence[Aspect], themes: Sequence[str], explain: bool) -> None:
        self._aspects, self._themes = aspects, [*themes, None]
        self._reasons = ("aspect", "sentiment") if explain else ()
        self.header: Header = [
            *[("id", str), ("start", int), ("end", int), ("aspect", str), ("sentiment", str)],
            *[("confidence", float), ("discovered", bool), ("text", str)],
            *[(f"{part}_words", str) for part in self._reasons],
            *[("theme", str), ("request", bool), ("sentiment_confidence", float)],
        ]

    def __call__(self, reviews: Sequence[Review], found: Found) -> Columns:
        owners, sure = _owners(found), found.sentiment_confidence
        texts = _picked([review.text for review in reviews], owners)
        bounds = zip(texts, found.starts.tolist(), found.ends.tolist(), strict=True)
        return [
            _picked([review.id for review in reviews], owners),
            found.starts,
            found.ends,
            _picked([aspect.name for aspect in self._aspects], found.aspects),
            _picked(SENTIMENT_OF, found.sentiments),
            found.confidence,
            np.array([aspect.discovered for aspect in self._aspects], bool)[found.aspects],
            [text[start:end] for text, start, end in bounds],
            *(
                [", ".join((why or {}).get(part, ())) for why in found.explanations or ()]
                for part in self._reasons
            ),
            _picked(self._themes, found.themes),
            found.requests,
            np.where(sure > 0, sure, np.nan),
        ]


class ReviewRows:
    """A review complains of whatever it has a negative span on, as in the report, whatever else it says."""

    def __init__(self, aspects: Sequence[Aspect], themes: Sequence[str]) -> None:
        self._n_aspects, self._themes = len(aspects), themes
        self.header: Header = [("id", str), ("text", str)]
        for aspect in aspects:
            self.header += [(f"{aspect.name}_mentioned", int), (f"{aspect.name}_sentiment", str)]
        for aspect in aspects:
            self.header += [(f"{aspect.name}_{stance}", int) for stance in _STANCES]
            self.header.append((f"{aspect.name}_sentiment_confidence", float))
        self.header += [(f"{stance}_themes", str) for stance in _STANCES]

    def __call__(self, reviews: Sequence[Review], found: Found) -> Columns:
        owners, shape = _owners(found), (self._n_aspects, len(reviews))
        cells = found.aspects.astype(np.int64) * len(reviews) + owners

        def total(values: np.ndarray | None) -> np.ndarray:
            return np.bincount(cells, values, shape[0] * shape[1]).reshape(shape)

        def has(chosen: np.ndarray | None) -> np.ndarray:
            return (total(chosen) > 0).view(np.uint8)

        stances = found.sentiments == _NEGATIVE, found.sentiments == _POSITIVE, found.requests
        felt = sum(has(found.sentiments == number) << number for number in range(len(SENTIMENTS)))
        sure = found.sentiment_confidence
        with np.errstate(invalid="ignore"):
            confidence = np.round(total(sure) / total(sure > 0), 3)
        columns: list[Any] = [[review.id for review in reviews], [review.text for review in reviews]]
        for mentioned, sentiments in zip(has(None), np.asarray(felt), strict=True):
            columns += [mentioned, _picked(_OVERALL, sentiments)]
        for of_aspect in zip(*map(has, stances), confidence, strict=True):
            columns += of_aspect
        return columns + [self._theme_lists(found, owners, chosen) for chosen in stances]

    def _theme_lists(self, found: Found, owners: np.ndarray, chosen: np.ndarray) -> list[str | None]:
        chosen = chosen & (found.themes >= 0)
        size = max(len(self._themes), 1)
        reviews, themes = np.divmod(np.unique(owners[chosen] * size + found.themes[chosen]), size)
        names = _picked(self._themes, themes)
        edges = np.searchsorted(reviews, np.arange(len(found.edges))).tolist()
        return ["; ".join(names[low:high]) or None for low, high in pairwise(edges)]


def _owners(found: Found) -> np.ndarray:
    """The review of each span."""
    return np.repeat(np.arange(len(found.edges) - 1), np.diff(found.edges))


def _picked(values: Sequence[Any], numbers: np.ndarray) -> list[Any]:
    return np.fromiter(values, object, len(values))[numbers].tolist()


def _with_cells(
    rows: SpanRows | ReviewRows, reviews: Sequence[Review], found: Found
) -> tuple[Columns, list[Mapping[str, Any]], Any]:
    """A block's columns, the input's other cells, and how many rows each review has."""
    repeats = 1 if isinstance(rows, ReviewRows) else np.diff(found.edges)
    return rows(reviews, found), [review.columns or {} for review in reviews], repeats


def _with_kept_columns(
    parts: Iterable[tuple[Columns, list[Mapping[str, Any]], Any]], *, numbers: bool
) -> tuple[list[str], Iterator[Columns]]:
    """The names of the input's columns, which a later record or file can add to, and the widened parts.

    With `numbers`, a column that holds only plainly written numbers becomes numbers, ready for a pivot table.
    """
    numeric: dict[str, bool] = {}

    def noted() -> Iterator[Any]:
        for part in parts:
            for cells in part[1]:
                for name, value in cells.items():
                    numeric[name] = numeric.get(name, numbers) and bool(
                        _PLAIN_NUMBER.fullmatch(cell_text(value))
                    )
            yield part

    def widened(held: Iterator[Any]) -> Iterator[Columns]:
        for columns, rows, repeats in held:
            owners, kept = np.repeat(np.arange(len(rows)), repeats), []
            for name, is_number in numeric.items():
                cells = [row.get(name) for row in rows]
                kept.append(_picked([cell and float(cell) for cell in cells] if is_number else cells, owners))
            yield [*columns, *kept]

    held = spool(noted(), 1)
    return list(numeric), widened(held)
