"""The models. A new one is a class with the `Model` protocol, a function that fits it, and a line here."""

from pkgutil import resolve_name
from typing import Any

# By name, since extraction starts sooner without the optimisers that fitting imports.
_WORD_MODEL = "aspectra.models.lda.model:WordModel", "aspectra.models.lda.fit:fit"
MODELS = {
    "segment": ("aspectra.models.segment.model:SegmentModel", "aspectra.models.segment.fit:fit"),
    "sslda": _WORD_MODEL,
    "lda": _WORD_MODEL,
}


def model_class(name: str) -> Any:
    return resolve_name(MODELS[name][0])


def model_fitter(name: str) -> Any:
    return resolve_name(MODELS[name][1])
