"""Find the aspects that reviews talk about, the span of text for each, and how people feel."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aspectra._version import __version__
from aspectra.errors import AspectraError, AspectraWarning
from aspectra.records import Annotation, Guidance, Review, Span
from aspectra.settings import InferenceOptions, TextOptions

if TYPE_CHECKING:
    from aspectra.extractor import AspectExtractor
    from aspectra.formats.annotations import read_annotations
    from aspectra.formats.aspects import read_aspects
    from aspectra.formats.reviews import read_reviews
    from aspectra.models.constraints import link_word_lists
    from aspectra.pipeline.teaching import teach

__all__ = [
    "Annotation",
    "AspectExtractor",
    "AspectraError",
    "AspectraWarning",
    "Guidance",
    "InferenceOptions",
    "Review",
    "Span",
    "TextOptions",
    "__version__",
    "link_word_lists",
    "read_annotations",
    "read_aspects",
    "read_reviews",
    "teach",
]

# Imported on first use: NumPy, Numba and scikit-learn would otherwise delay `aspectra --help`.
_LAZY = {
    "AspectExtractor": "aspectra.extractor",
    "link_word_lists": "aspectra.models.constraints",
    "read_annotations": "aspectra.formats.annotations",
    "read_aspects": "aspectra.formats.aspects",
    "read_reviews": "aspectra.formats.reviews",
    "teach": "aspectra.pipeline.teaching",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'aspectra' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
