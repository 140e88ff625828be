"""One refit, boiled down to what the page needs from it."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from aspectra.annotate.sample import review_key
from aspectra.errors import AspectraWarning
from aspectra.records import Annotation, Guidance, Review, Span
from aspectra.settings import Settings

# The text that a refit reads. This much takes a few seconds, whatever the size of the corpus.
FIT_CHARS = 1_500_000
# Reviews ranked by each refit: more than anyone annotates or skips before the next one ends.
RANKED = 50


class Lesson(NamedTuple):
    """Everything that the user has told the model."""

    annotations: Sequence[Annotation]
    guidance: Guidance


class Advice(NamedTuple):
    """`order` and `spans` go by review key, and `aspects` is as in `FittedModel.describe`."""

    order: list[str]
    spans: dict[str, list[Span]]
    aspects: list[dict[str, Any]]
    estimate: dict[str, Any] | None
    annotated: int
    warnings: list[str]


def advise(pool: Mapping[str, Review], lesson: Lesson, seed: int, threads: int | None) -> Advice:
    # Imported here so that only the fitting process pays for them, and the page opens at once.
    from aspectra.annotate.selection import rank
    from aspectra.pipeline.fit import fit

    annotated = [annotation.text for annotation in lesson.annotations]
    reviews = _within_budget(pool, set(map(review_key, annotated)))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", AspectraWarning)
        model = fit(
            reviews.values(), lesson.annotations, lesson.guidance, Settings(seed=seed), threads=threads
        )
    keys, texts = list(reviews), [review.text for review in reviews.values()]
    spans = model.extract(texts)
    return Advice(
        order=[keys[index] for index in rank(model, texts, annotated, RANKED)],
        spans={
            key: [span for span in found if not span.discovered]
            for key, found in zip(keys, spans, strict=True)
        },
        aspects=model.describe()["aspects"],
        estimate=model.model.estimate,
        annotated=len(lesson.annotations),
        warnings=list(
            dict.fromkeys(str(item.message) for item in caught if item.category is AspectraWarning)
        ),
    )


def _within_budget(pool: Mapping[str, Review], annotated: set[str]) -> dict[str, Review]:
    reviews, room = {}, FIT_CHARS
    for key, review in pool.items():
        if key not in annotated and len(review.text) <= room:
            reviews[key] = review
            room -= len(review.text)
    return reviews
