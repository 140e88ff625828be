"""The refit behind the annotation page, and what the page needs of it."""

import warnings
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from aspectra.errors import AspectraWarning
from aspectra.formats.annotations import review_key
from aspectra.pipeline.origin import row_key
from aspectra.records import Annotation, Guidance, Review, Span
from aspectra.settings import Settings

if TYPE_CHECKING:
    from aspectra.pipeline.model import FittedModel

# The text that a refit reads. This much takes a few seconds, whatever the size of the corpus.
FIT_CHARS = 1_500_000
# Reviews ranked by each refit: more than anyone annotates or skips before the next one ends.
RANKED = 50
# The lengths of a theme's quote: more than its name, and two lines of the panel at most.
_QUOTE_CHARS = range(20, 90)


class Lesson(NamedTuple):
    """Everything that the user has told the model, and the `taught` labels that they have yet to correct."""

    annotations: Sequence[Annotation]
    guidance: Guidance
    taught: Sequence[Annotation] = ()


class Advice(NamedTuple):
    """`order` and `spans` go by review key, and the rest is from `describe`."""

    order: Sequence[str] = ()
    spans: Mapping[str, list[Span]] = {}
    aspects: Sequence[dict[str, Any]] = ()
    estimate: dict[str, Any] | None = None
    annotated: int | None = None
    warnings: Sequence[str] = ()
    themes: Sequence[dict[str, Any]] = ()


def advise(pool: Mapping[str, Review], lesson: Lesson, seed: int, threads: int | None) -> Advice:
    # Imported here so that only the fitting process pays for them, and the page opens at once.
    from aspectra.annotate.selection import rank
    from aspectra.pipeline.fit import fit

    annotated = [annotation.text for annotation in lesson.annotations]
    taught = {row_key(each.text): Review(each.id, each.text) for each in lesson.taught}
    reviews, room, known = {}, FIT_CHARS, set(map(row_key, annotated))
    for key, review in {**taught, **pool}.items():
        if key not in known and len(review.text) <= room:
            reviews[key], room = review, room - len(review.text)
    annotations = [*lesson.annotations, *lesson.taught]
    with warnings.catch_warnings(record=True, action="always", category=AspectraWarning) as caught:
        model = fit(reviews.values(), annotations, lesson.guidance, Settings(seed=seed), threads=threads)
    # A review that is labelled already is quicker to correct than another is to mark, so those come first.
    keys = [key for key in reviews if key in taught or not taught]
    described, found = model.describe(), dict(zip(reviews, model.extract(reviews.values()), strict=True))
    quotes = _quotes(model, list(chain(*found.values())))
    return Advice(
        order=[keys[place] for place in rank(model, [reviews[key].text for key in keys], annotated, RANKED)],
        spans={key: [span for span in spans if not span.discovered] for key, spans in found.items()},
        # What fits no aspect is no subject, and so is not offered to be named.
        aspects=[aspect for aspect in described["aspects"] if aspect["name"] != model.other_aspect],
        estimate=model.model.estimate,
        annotated=len(set(map(review_key, annotated))),
        warnings=[*dict.fromkeys(str(each.message) for each in caught if each.category is AspectraWarning)],
        themes=[theme | {"quote": quotes.get(theme["name"])} for theme in described["themes"]],
    )


def _quotes(model: "FittedModel", spans: Sequence[Span]) -> dict[str, str]:
    """Each theme's most typical span of a few words, since a name alone says too little to judge it by."""
    short = [(span.theme, span.text) for span in spans if span.theme and len(span.text) in _QUOTE_CHARS]
    typicality = model.typicality([text for _, text in short], [theme for theme, _ in short])
    return dict(short[place] for place in typicality.argsort(kind="stable"))
