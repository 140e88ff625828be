"""What a model file holds. Later versions must go on reading what this one writes."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from aspectra import limits
from aspectra.config import check_arrays
from aspectra.engine.base import State
from aspectra.errors import AspectraError
from aspectra.formats import archive
from aspectra.models import model_class
from aspectra.models.base import Factor, Topics
from aspectra.models.meaning.space import Space
from aspectra.models.sentiment import SentimentModel
from aspectra.models.themes.model import Themes
from aspectra.pipeline.aspects import Aspect, Naming
from aspectra.pipeline.baseline import Baseline
from aspectra.pipeline.held_out import HeldOut
from aspectra.pipeline.origin import Origin
from aspectra.pipeline.parts import Parts
from aspectra.records import Guidance
from aspectra.settings import InferenceOptions, Settings, TextOptions
from aspectra.text.vocabulary import Vocabulary


def encode(fitted: Parts) -> bytes:
    topics = vars(fitted.model.topics).copy()
    parts = {
        "vocabulary": fitted.vocabulary.state(),
        "topics": ({name: topics.pop(name) for name in ("eta", "trace")}, topics),
        "origin": (asdict(fitted.origin), {"held": fitted.held}),
    }
    for name in ("space", "model", "sentiment", "themes", "baseline", "cross_fitted"):
        if part := getattr(fitted, name):
            parts[name] = part.state()
    document = {
        "settings": asdict(fitted.settings),
        "naming": fitted.naming._asdict(),
        "guidance": asdict(fitted.guidance),
        "factors": [factor._asdict() for factor in fitted.factors],
        "estimate": fitted.model.estimate,
        "config": {part: values.pop("config") for part, (values, _) in parts.items() if "config" in values},
    }
    document |= {part: values for part, (values, _) in parts.items()}
    arrays = {f"{part}.{name}": array for part, (_, state) in parts.items() for name, array in state.items()}
    return archive.pack(document, arrays)


def decode(data: bytes, name: str) -> dict[str, Any]:
    """The fields of `Parts`."""
    document, arrays, number = archive.unpack(data, name)
    try:
        if number < archive.FORMAT:
            from aspectra.pipeline.migration import upgrade

            upgrade(document, arrays, number)
        for part, section in document["config"].items():
            document[part]["config"] = section
        return _fields(document, arrays)
    except AspectraError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise archive.damaged(name, f"{type(error).__name__}: {error}") from None


def _fields(document: dict[str, Any], arrays: State) -> dict[str, Any]:
    def stored(part: str) -> tuple[dict[str, Any], State]:
        own = {name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{part}.")}
        return document[part], own

    settings, vocabulary = _settings(document["settings"]), Vocabulary.restore(*stored("vocabulary"))
    values, tables = stored("topics")
    topics = Topics(**tables, eta=float(values["eta"]), trace=[(n, fit) for n, fit in values["trace"]])
    naming = Naming(**document["naming"])
    naming = naming._replace(shown=[pair and Aspect(*pair) for pair in naming.shown])
    factors = [Factor(f["kind"], tuple(f["words"]), tuple(f["terms"])) for f in document["factors"]]
    _check(vocabulary, topics, naming, factors)
    space = Space.restore(*stored("space"), vocabulary)
    model = model_class(settings.model).restore(topics, *stored("model"), vocabulary, space)
    model.estimate = document["estimate"]
    encoder, n_classes = space.encoding and space.encoding.pretrained, len(naming.shown)
    themes = Themes.restore(*stored("themes"), space, vocabulary, n_classes)
    return {
        "settings": settings,
        "vocabulary": vocabulary,
        "space": space,
        "model": model,
        "sentiment": SentimentModel.restore(*stored("sentiment"), vocabulary, encoder),
        "themes": themes,
        "held": arrays["origin.held"],
        "baseline": document.get("baseline") and Baseline.restore(*stored("baseline")),
        "cross_fitted": document.get("cross_fitted")
        and HeldOut.restore(*stored("cross_fitted"), n_classes, len(themes.patterns)),
        "naming": naming,
        "guidance": Guidance(**document["guidance"]),
        "factors": factors,
        "origin": Origin(**document["origin"]),
    }


def _settings(values: dict[str, Any]) -> Settings:
    words = values["text"]["stop_words"]
    text = TextOptions(**values["text"] | {"stop_words": None if words is None else tuple(words)})
    inference, teacher = InferenceOptions(**values["inference"]), tuple(values.get("teacher", ()))
    return replace(Settings(**values), text=text, inference=inference, teacher=teacher)


def _check(vocabulary: Vocabulary, topics: Topics, naming: Naming, factors: list[Factor]) -> None:
    """Kernels don't check bounds, so the sizes that they rely on are checked here."""
    n_terms, n_topics, n_classes = len(vocabulary.terms), len(topics.alpha), len(naming.shown)
    if not 0 < n_topics <= limits.MAX_TOPICS or not 0 < n_terms * n_topics <= limits.MAX_TOPIC_TERMS:
        raise ValueError(f"{n_topics:,} topics × {n_terms:,} terms is outside the limits")
    shapes = {
        "form_terms": ((len(vocabulary.forms),), np.signedinteger),
        "term_counts": ((n_terms,), np.number),
        "counts": ((n_terms, n_topics), np.floating),
        "alpha": ((n_topics,), np.floating),
        "eta": ((), np.floating),
        "gamma": ((n_topics, len(naming.classes) + 1), np.floating),
        "classes": ((n_topics,), np.signedinteger),
    }
    check_arrays(vars(vocabulary) | vars(topics), shapes)
    if not (
        len(vocabulary.labels) == n_terms
        and ((vocabulary.form_terms >= -1) & (vocabulary.form_terms < n_terms)).all()
        and all(number in range(n_classes) for number in topics.classes.tolist())
        and naming.general in range(-1, n_classes)
        and all(term in range(n_terms) for factor in factors for term in factor.terms)
    ):
        raise ValueError("a term or a class points outside the model")
