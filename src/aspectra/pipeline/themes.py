"""Themes in extraction: their list, and the stage that gives them to found and to annotated spans."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from aspectra.models.base import SpanTable, Stage
from aspectra.models.sentiment.model import NEGATIVE
from aspectra.models.themes.model import COMPLAINT, DEFINED, GENERAL, PRAISE
from aspectra.models.themes.space import ThemeConfig
from aspectra.pipeline.aspects import Aspect, Naming
from aspectra.pipeline.spans import Found
from aspectra.text.batch import Batch
from aspectra.text.shard import Segments

if TYPE_CHECKING:
    from aspectra.pipeline.model import FittedModel


class Theme(NamedTuple):
    """`kind` is "complaint" (with requests), "praise" or "any". A neutral span can have any kind."""

    name: str
    aspect: str
    general: bool
    defined: bool
    kind: str
    phrases: Sequence[str]
    renamed: bool = False


def listed(fitted: "FittedModel") -> list[Theme]:
    """In the order that `SpanTable.themes` numbers them. Only the last, general one can lose its aspect."""
    if not fitted.themes:
        return []
    sides: dict[int, set[int]] = {}
    for pattern in fitted.themes.patterns:
        sides.setdefault(pattern.theme, set()).update(pattern.sides)
    kind = {
        n: "complaint" if PRAISE not in some else "any" if COMPLAINT in some else "praise"
        for n, some in sides.items()
    }
    return [
        Theme(
            e.name,
            aspect.name,
            e.origin == GENERAL,
            e.origin == DEFINED,
            kind.get(n, "any"),
            e.phrases,
            e.renamed,
        )
        for n, e in enumerate(fitted.themes.entries)
        if (aspect := fitted.naming.shown[e.owner])
    ]


def unedited(n_classes: int) -> Naming:
    """Each class as an aspect of its own. Themes read spans so, and an edit then changes nothing else."""
    return Naming((), [Aspect(str(number), True) for number in range(n_classes)])


def strays(config: ThemeConfig, unmarked: int, other: int, batch: Batch, spans: SpanTable) -> SpanTable:
    """The stage that leaves out text with no aspect, but for its clear complaints: a new problem has none."""
    clear = spans.requests | (spans.sentiment_probabilities[:, NEGATIVE] >= config.least_stray)
    clear &= spans.sentiments == NEGATIVE
    lost = (spans.aspects == unmarked) | (spans.aspects < 0)
    return spans._replace(aspects=np.where(lost, np.int32(other), spans.aspects)).where(
        ~lost | (clear & (other >= 0))
    )


def stages(fitted: "FittedModel") -> tuple[Stage, Stage]:
    """`strays`, and the stage that gives spans their themes and turns their classes into aspects."""
    themes = fitted.themes
    assert themes
    return (
        partial(strays, themes.space.config, len(fitted.naming.classes), themes.other),
        partial(themes.stage, _aspect_of(fitted)),
    )


def _aspect_of(fitted: "FittedModel") -> np.ndarray:
    return fitted.naming.numbers(np.arange(len(fitted.naming.shown)))


def typicality(fitted: "FittedModel", quotes: Sequence[str], names: Sequence[str]) -> np.ndarray:
    if not fitted.themes or not quotes:
        return np.zeros(len(quotes), np.float32)
    numbers = {name: number for number, name in enumerate(fitted.theme_names)}
    return fitted.themes.typicality(fitted.vocabulary.batch(quotes), np.array([numbers[n] for n in names]))


def themed(fitted: "FittedModel", texts: Sequence[str], found: Found) -> Found:
    """Annotated spans, with a theme of their own aspect where they lack one and one fits."""
    if not fitted.themes or not len(found.starts):
        return found
    batch = fitted.vocabulary.batch(texts)
    shard, offsets = batch.shard, np.cumsum([0, *map(len, texts)])[:-1]
    of_words, of_spans = (np.repeat(offsets, np.diff(edges)) for edges in (shard.review_start, found.edges))
    first = np.searchsorted(shard.ends + of_words, found.starts + of_spans, "right")
    last = np.searchsorted(shard.starts + of_words, found.ends + of_spans)
    rows = np.flatnonzero((first < last) & (found.themes < 0))
    if not len(rows):
        return found
    spans = SpanTable.of(Segments(first[rows], last[rows]), found.aspects[rows], found.confidence[rows])
    spans = spans._replace(sentiments=found.sentiments[rows], requests=found.requests[rows])
    # An aspect that only the annotations have owns no themes, so its spans may take any.
    aspect_of = _aspect_of(fitted)
    known = [*range(fitted.model.topics.classes.max() + 1), *(entry.owner for entry in fitted.themes.entries)]
    foreign = ~np.isin(np.arange(len(fitted.aspects)), aspect_of[known])
    themes = found.themes.copy()
    themes[rows] = fitted.themes.within(aspect_of, foreign, batch, spans)
    return found._replace(themes=np.where(themes < len(fitted.theme_names), themes, -1).astype(np.int32))
