"""Everything that `aspectra evaluate` measures, as plain values."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from aspectra.errors import AspectraError, near_matches, warn
from aspectra.evaluation.calibration import calibration_error, reliability
from aspectra.evaluation.f1 import Scores, score
from aspectra.evaluation.perplexity import METHODS, perplexity
from aspectra.evaluation.significance import bootstrap, sign_test
from aspectra.pipeline.model import FittedModel
from aspectra.records import Annotation, aspect_key

# Perplexity costs far more a word than extraction does, so a large test set is thinned to about this much.
PERPLEXITY_CHARACTERS = 300_000
_KEYS = {"against": "sentiment_against", "against_words": "sentiment_against_words"}
_NOT_SHOWN = ("aspects", "by_review")


def assess(
    models: Sequence[tuple[str, FittedModel]], gold: Sequence[Annotation], name: str, seed: int = 0
) -> dict[str, Any]:
    """The first model's figures, and its comparison with a second if there is one. Names are for messages."""
    if not any(review.spans or review.review_labels for review in gold):
        raise AspectraError(
            f"{name}: has no spans, so there is nothing to score. Annotate some aspects first."
        )
    texts = [review.text for review in gold]
    if by_model := sum(review.labelled_by == "model" for review in gold):
        warn(
            f"{name}: a model labelled {by_model:,} of the {len(gold):,} test reviews. There the figures "
            "measure agreement with that model, not accuracy."
        )
    predictions = [model.extract(texts) for _, model in models]
    scores, *others = (score(gold, predicted) for predicted in predictions)
    seen = [[review.id for review in gold if model.trained_on(review.text)] for _, model in models]
    for (model_name, model), ids in zip(models, seen, strict=True):
        _warn_of_unknown_aspects(model_name, model, scores)
        if ids:
            warn(
                f"{model_name} was trained on {len(ids):,} of the {len(gold):,} test reviews "
                f"(first: id {ids[0]}), so its figures are too high. Test on reviews that it has not seen."
            )
    bins = reliability(gold, predictions[0])
    result = {
        "reviews": len(gold),
        "model_labelled": by_model,
        "trained_on": len(seen[0]),
        **{_KEYS.get(key, key): value for key, value in asdict(scores).items() if key not in _NOT_SHOWN},
        "confusion": {
            "labels": list(scores.confusion),
            "words": [list(row.values()) for row in scores.confusion.values()],
        },
        "calibration": {"error": calibration_error(bins), "bins": [each._asdict() for each in bins]},
        "perplexity": _perplexities(models[0][1], texts, seed),
    }
    if others:
        if not scores.aspects:
            raise AspectraError(
                f"{name}: has no spans, and models are compared by word. Leave out `against`."
            )
        intervals = bootstrap(scores, others[0], seed)
        result["against"] = {
            "sign_test": sign_test(scores, others[0])._asdict(),
            **{kind: {who: each._asdict() for who, each in rows.items()} for kind, rows in intervals.items()},
        }
    return result


def _warn_of_unknown_aspects(name: str, model: FittedModel, scores: Scores) -> None:
    known = [aspect_key(aspect.name) for aspect in model.aspects]
    if unknown := [aspect for aspect in scores.mention_pairs.aspects if aspect_key(aspect) not in known]:
        listed = ", ".join(map(repr, unknown[:8])) + (" and more" if len(unknown) > 8 else "")
        hint = near_matches(aspect_key(unknown[0]), known)
        warn(
            f"{name} has no aspect called {listed}, so F1 is 0 there.{hint} "
            "If it has one by another name, use `aspectra topics --rename`."
        )


def _perplexities(model: FittedModel, texts: Sequence[str], seed: int) -> dict[str, Any] | None:
    """None if the reviews have none of the model's terms."""
    sample = texts[:: 1 + sum(map(len, texts)) // PERPLEXITY_CHARACTERS]
    shard = model.vocabulary.batch(sample).shard
    tokens = int((shard.terms >= 0).sum())
    if not tokens:
        return None
    estimate = partial(perplexity, model.model.topics, shard, unit=model.settings.unit, seed=seed)
    figures = {method.replace("-", "_"): estimate(method=method) for method in METHODS}
    return {"reviews": len(sample), "tokens": tokens} | figures
