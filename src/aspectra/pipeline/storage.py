"""What a model file holds. Later versions must go on reading what this one writes."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from aspectra import limits
from aspectra._version import __version__
from aspectra.engine.base import State
from aspectra.errors import AspectraError
from aspectra.formats import archive
from aspectra.models import model_class
from aspectra.models.base import Factor, Topics
from aspectra.models.breaks import Breaks
from aspectra.models.sentiment import SentimentModel
from aspectra.models.themes.model import Themes
from aspectra.pipeline.aspects import Aspect, Naming
from aspectra.pipeline.migration import from_format_1
from aspectra.pipeline.migration_sentiment import upgraded_sentiment
from aspectra.records import Guidance
from aspectra.settings import InferenceOptions, Settings, TextOptions
from aspectra.text.marks import normalize
from aspectra.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from aspectra.pipeline.model import FittedModel

_TOPIC_ARRAYS = ("counts", "alpha", "gamma", "classes")


@dataclass(frozen=True)
class Origin:
    """What a model remembers of its inputs: hashes and counts, never text.

    `hashes` has an entry for the fit and for each update. `annotated` holds `text_hash` values, and
    `taught` those among them that only a language model labelled.
    """

    hashes: list[dict[str, str]]
    unannotated: int
    annotated: list[str]
    skipped: dict[str, int]
    version: str = __version__
    taught: list[str] = field(default_factory=list)


def text_key(text: str) -> str:
    """What two copies of a review have in common, whatever their line ends and however accents are stored."""
    return " ".join(normalize("NFC", text).split())


def text_hash(text: str) -> str:
    return digest(text_key(text))[:16]


def digest(value: object) -> str:
    """The SHA-256 of bytes, or of a value's JSON."""
    if not isinstance(value, bytes):
        value = json.dumps(value, default=lambda number: number.tolist()).encode()
    return hashlib.sha256(value).hexdigest()


def encode(fitted: "FittedModel") -> bytes:
    topics = fitted.model.topics
    parts = {
        "vocabulary": fitted.vocabulary.state(),
        "topics": (
            {"eta": topics.eta, "trace": topics.trace},
            {name: getattr(topics, name) for name in _TOPIC_ARRAYS},
        ),
        "model": fitted.model.state(),
        "sentiment": fitted.sentiment.state(),
    }
    optional = {
        "themes": fitted.themes,
        "breaks": fitted.breaks,
    }
    parts |= {name: part.state() for name, part in optional.items() if part}
    document = {
        "settings": asdict(fitted.settings),
        "origin": asdict(fitted.origin),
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
    """The fields of a `FittedModel`."""
    document, arrays, number = archive.unpack(data, name)
    try:
        if number == 1:
            document, arrays = from_format_1(document, arrays)
        if "encoded" not in document["sentiment"]:
            document, arrays = upgraded_sentiment(document, arrays)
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
    naming = Naming(
        document["naming"]["classes"], [pair and Aspect(*pair) for pair in document["naming"]["shown"]]
    )
    factors = [Factor(f["kind"], tuple(f["words"]), tuple(f["terms"])) for f in document["factors"]]
    _check(vocabulary, topics, naming, factors)
    model = model_class(settings.model).restore(topics, document["model"], state("model"), vocabulary)
    model.estimate = document["estimate"]
    scorer = getattr(model, "encoder", None)
    sentiment = SentimentModel.restore(
        document["sentiment"], state("sentiment"), vocabulary, scorer and scorer.pretrained
    )
    breaks = document.get("breaks")
    sizes, themes = (len(vocabulary.forms), len(vocabulary.terms)), document.get("themes")
    return {
        "themes": themes and Themes.restore(themes, state("themes"), sizes, len(naming.shown)),
        "breaks": breaks and Breaks.restore(breaks, state("breaks"), vocabulary, sentiment.leaning),
        "settings": settings,
        "vocabulary": vocabulary,
        "model": model,
        "sentiment": sentiment,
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
        "factors": (np.array([term for factor in factors for term in factor.terms], np.int64), 0, n_terms),
    }
    for name, (values, low, high) in indices.items():
        if values.dtype.kind != "i" or ((values < low) | (values >= high)).any():
            raise ValueError(f"{name} points outside the model")
    if not all(np.isfinite(array).all() for array in (topics.counts, topics.alpha, topics.gamma, topics.eta)):
        raise ValueError("a topic has a value that is not a number")
