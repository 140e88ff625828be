"""Extraction is one pass: aspect, sentiment, theme, join. Each step fills its own columns of the span table.

The middle two are `SentimentModel` and `Themes`. A fit runs the same steps on its sample, as it learns them.
"""

from itertools import chain

import numpy as np

from aspectra.kernels.arrays import run_sums
from aspectra.models.base import Model, Reasons, SpanTable
from aspectra.models.meaning.space import Space
from aspectra.models.themes.model import COMPLAINT, PRAISE, Themes
from aspectra.pipeline.aspects import Naming
from aspectra.text.batch import Batch
from aspectra.text.shard import Segments

# How probable it is that a sentence which names nothing is general opinion, and not about the one before it.
_BARE = 0.7


def classified(batch: Batch, model: Model, space: Space, general: int, explain: bool = False) -> SpanTable:
    """The aspect step: each piece's class. A bare verdict has the class `general`, unless that is -1."""
    if not batch.shard.n_words:
        none = np.empty(0, np.int32)
        return SpanTable.of(Segments(none, none), none, none)
    segments, classes, confidence, reasons = model.label(batch, explain)
    if general >= 0:
        bare = space.are_bare(batch, segments) & (classes != general)
        classes, confidence = np.where(bare, np.int32(general), classes), np.where(bare, _BARE, confidence)
    return SpanTable.of(segments, classes, confidence, reasons)


def are_shown(spans: SpanTable, themes: Themes, naming: Naming) -> np.ndarray:
    """bool[S]: not the spans of a dropped aspect, nor text with no aspect that makes no complaint."""
    owners = themes.owners(spans.aspects, spans.themes)
    complains = (spans.sentiments == COMPLAINT) | spans.requests
    return (naming.numbers(owners) >= 0) & (complains | (owners != len(naming.classes)))


def joined(batch: Batch, spans: SpanTable, themes: Themes, naming: Naming) -> SpanTable:
    """The last step: the spans that are shown, with one for neighbours in a sentence that say the same."""
    shard = batch.shard
    # A review in which the model knows no term must at least hold an opinion.
    has_term = np.diff(np.searchsorted(np.flatnonzero(shard.terms >= 0), shard.review_start)) > 0
    telling = has_term[shard.review_of(spans.segments.first)] | np.isin(spans.sentiments, (COMPLAINT, PRAISE))
    spans = spans.where(telling & are_shown(spans, themes, naming))
    aspects = naming.numbers(themes.owners(spans.aspects, spans.themes))
    heads, segments = spans.runs(
        batch.shard, aspects, spans.sentiments, spans.requests, themes.theme_of[spans.themes]
    )
    edges, words = np.append(heads, len(aspects)), spans.segments.last - spans.segments.first
    shares = words / np.repeat(segments.last - segments.first, np.diff(edges))
    means = run_sums(
        np.column_stack([spans.confidence, spans.sentiment_probabilities]) * shares[:, None], edges
    )

    def merged(reasons: Reasons | None) -> Reasons | None:
        """Each part's strongest word comes before any part's second."""
        return reasons and [
            [word for _, word in sorted(chain.from_iterable(map(enumerate, reasons[head:tail])))]
            for head, tail in zip(heads.tolist(), edges[1:].tolist(), strict=True)
        ]

    return spans.where(heads)._replace(
        segments=segments,
        confidence=np.round(means[:, 0].astype(np.float64), 3),
        sentiment_probabilities=means[:, 1:],
        aspect_reasons=merged(spans.aspect_reasons),
        sentiment_reasons=merged(spans.sentiment_reasons),
    )
