"""The spans that cross-validation found in the annotated reviews, so that their labels can correct counts."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from aspectra.engine.base import State
from aspectra.models.base import PERSON, Labels, SpanTable
from aspectra.models.themes.model import COMPLAINT
from aspectra.pipeline.origin import text_hash
from aspectra.pipeline.spans import Found


class HeldOut(NamedTuple):
    """`hashes` has the `text_hash` of each review of `found`, or "" for one that no fold left out."""

    hashes: Sequence[str]
    found: Found

    def places(self, texts: Sequence[str]) -> np.ndarray:
        """Each text's review in `found`, or -1."""
        numbers = {hashed: number for number, hashed in enumerate(self.hashes)}
        return np.array([numbers.get(text_hash(text), -1) for text in texts], int)

    def state(self) -> tuple[dict[str, Any], State]:
        arrays = {name: column for name, column in self.found._asdict().items() if column is not None}
        return {"hashes": list(self.hashes)}, arrays

    @classmethod
    def restore(cls, values: dict[str, Any], arrays: State, n_classes: int, n_patterns: int) -> Self:
        found = Found(**arrays)  # type: ignore[arg-type]
        if (
            len(found.edges) != len(values["hashes"]) + 1
            or (found.classes >= n_classes).any()
            or (found.patterns >= n_patterns).any()
        ):
            raise ValueError("the cross-validated spans point outside the model")
        return cls(values["hashes"], found)


def complaint_estimate(labels: Labels, spans: SpanTable) -> dict[str, float]:
    """The F1 of (review, aspect) pairs with a negative span, and how many are found for 100 true ones."""
    shard, unmarked = labels.batch.shard, labels.aspects.shape[1] - 1
    reviews, places = shard.review_of(labels.segments.first), shard.review_of(spans.segments.first)
    # Reviews that were marked without sentiments can't say whether a complaint is right.
    judged = np.intersect1d(reviews[labels.sentiments.any(axis=1) & (labels.sources == PERSON)], places)
    negative = (labels.sentiments[:, COMPLAINT] > 0) & np.isin(reviews, judged)
    true = set(zip(reviews[negative].tolist(), labels.aspects[negative].argmax(axis=1).tolist(), strict=True))
    negative = (spans.sentiments == COMPLAINT) & (spans.aspects != unmarked) & np.isin(places, judged)
    negative &= labels.word_labels()[spans.segments.first] >= 0
    found = set(zip(places[negative].tolist(), spans.aspects[negative].tolist(), strict=True))
    if not true:
        return {}
    return {
        "complaints": 200 * len(true & found) / (len(true) + len(found)),
        "overcount": 100 * len(found) / len(true),
    }
