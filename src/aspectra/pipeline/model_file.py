"""What a model file holds. Later versions must go on reading what this one writes."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from aspectra import limits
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
from aspectra.pipeline.migration import upgraded
from aspectra.pipeline.origin import Origin
from aspectra.pipeline.parts import Parts
from aspectra.records import Guidance
from aspectra.settings import InferenceOptions, Settings, TextOptions
from aspectra.text.vocabulary import Vocabulary

_TOPIC_ARRAYS = ("counts", "alpha", "gamma", "classes")


def encode(fitted: Parts) -> bytes:
    topics = fitted.model.topics
    parts = {
        "vocabulary": fitted.vocabulary.state(),
        "topics": (
            {"eta": topics.eta, "trace": topics.trace},
            {name: getattr(topics, name) for name in _TOPIC_ARRAYS},
        ),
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
    }
    document["config"] = {
        part: values.pop("config") for part, (values, _) in parts.items() if "config" in values
    }
    document |= {part: values for part, (values, _) in parts.items()}
    arrays = {f"{part}.{name}": array for part, (_, state) in parts.items() for name, array in state.items()}
    return archive.pack(document, arrays)


def decode(data: bytes, name: str) -> dict[str, Any]:
    """The fields of `Parts`."""
    document, arrays, number = archive.unpack(data, name)
    try:
        document, arrays = upgraded(document, arrays, number)
        for part, section in document["config"].items():
            document[part]["config"] = section
        return _fields(document, arrays)
    except AspectraError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise archive.damaged(name, f"{type(error).__name__}: {error}") from None


def _fields(document: dict[str, Any], arrays: State) -> dict[str, Any]:
    def state(part: str) -> State:
        return {
            name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{part}.")
        }

    settings = _settings(document["settings"])
    vocabulary = Vocabulary.restore(document["vocabulary"], state("vocabulary"))
    trace = [(sweep, value) for sweep, value in document["topics"]["trace"]]
    topics = Topics(**state("topics"), eta=float(document["topics"]["eta"]), trace=trace)
    naming = Naming(**document["naming"])
    naming = naming._replace(shown=[pair and Aspect(*pair) for pair in naming.shown])
    factors = [Factor(f["kind"], tuple(f["words"]), tuple(f["terms"])) for f in document["factors"]]
    _check(vocabulary, topics, naming, factors)
    space = Space.restore(document["space"], state("space"), vocabulary)
    model = model_class(settings.model).restore(topics, document["model"], state("model"), vocabulary, space)
    model.estimate = document["estimate"]
    encoder, n_classes = space.encoding and space.encoding.pretrained, len(naming.shown)
    themes = Themes.restore(document["themes"], state("themes"), space, vocabulary, n_classes)
    baseline, tested = document.get("baseline"), document.get("cross_fitted")
    return {
        "settings": settings,
        "vocabulary": vocabulary,
        "space": space,
        "model": model,
        "sentiment": SentimentModel.restore(document["sentiment"], state("sentiment"), vocabulary, encoder),
        "themes": themes,
        "held": arrays["origin.held"],
        "baseline": baseline and Baseline.restore(baseline, state("baseline")),
        "cross_fitted": tested
        and HeldOut.restore(tested, state("cross_fitted"), n_classes, len(themes.patterns)),
        "naming": naming,
        "guidance": Guidance(**document["guidance"]),
        "factors": factors,
        "origin": Origin(**document["origin"]),
    }


def _settings(values: dict[str, Any]) -> Settings:
    words = values["text"]["stop_words"]
    text = TextOptions(**values["text"] | {"stop_words": None if words is None else tuple(words)})
    values = values | {"teacher": tuple(values.get("teacher", ()))}
    return replace(Settings(**values), text=text, inference=InferenceOptions(**values["inference"]))


def _check(vocabulary: Vocabulary, topics: Topics, naming: Naming, factors: list[Factor]) -> None:
    """Kernels don't check bounds, so the sizes that they rely on are checked here."""
    n_terms, n_topics = len(vocabulary.terms), len(topics.alpha)
    if not 0 < n_topics <= limits.MAX_TOPICS or not 0 < n_terms * n_topics <= limits.MAX_TOPIC_TERMS:
        raise ValueError(f"{n_topics:,} topics × {n_terms:,} terms is outside the limits")
    shapes = {
        "form_terms": (vocabulary.form_terms.shape, (len(vocabulary.forms),)),
        "term_counts": (vocabulary.term_counts.shape, (n_terms,)),
        "labels": ((len(vocabulary.labels),), (n_terms,)),
        "counts": (topics.counts.shape, (n_terms, n_topics)),
        "alpha": (topics.alpha.shape, (n_topics,)),
        "gamma": (topics.gamma.shape, (n_topics, len(naming.classes) + 1)),
        "classes": (topics.classes.shape, (n_topics,)),
    }
    for name, (shape, expected) in shapes.items():
        if shape != expected:
            raise ValueError(f"{name} has the shape {shape} instead of {expected}")
    indices = {
        "form_terms": (vocabulary.form_terms, -1, n_terms),
        "classes": (topics.classes, 0, len(naming.shown)),
        "general": (np.array(naming.general), -1, len(naming.shown)),
        "factors": (np.array([term for factor in factors for term in factor.terms], np.int64), 0, n_terms),
    }
    for name, (values, low, high) in indices.items():
        if values.dtype.kind != "i" or ((values < low) | (values >= high)).any():
            raise ValueError(f"{name} points outside the model")
    if not all(np.isfinite(array).all() for array in (topics.counts, topics.alpha, topics.gamma, topics.eta)):
        raise ValueError("a topic has a value that is not a number")
