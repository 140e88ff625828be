"""Find the aspects that reviews talk about, the span of text for each, and how people feel."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aspectra._version import __version__
from aspectra.errors import AspectraError, AspectraWarning
from aspectra.records import Annotation, Guidance, Review, Span
from aspectra.settings import InferenceOptions, TextOptions

if TYPE_CHECKING:
    from aspectra.extractor import AspectExtractor as AspectExtractor
    from aspectra.formats.annotations import read_annotations as read_annotations
    from aspectra.formats.aspects import read_aspects as read_aspects
    from aspectra.formats.reviews import read_reviews as read_reviews
    from aspectra.models.constraints import link_word_lists as link_word_lists
    from aspectra.pipeline.teaching import teach as teach

# Imported on first use: NumPy, Numba and scikit-learn would otherwise delay `aspectra --help`.
_LAZY = {
    "AspectExtractor": "aspectra.extractor",
    "link_word_lists": "aspectra.models.constraints",
    "read_annotations": "aspectra.formats.annotations",
    "read_aspects": "aspectra.formats.aspects",
    "read_reviews": "aspectra.formats.reviews",
    "teach": "aspectra.pipeline.teaching",
}
__all__ = ["Annotation", "Guidance", "InferenceOptions", "Review", "Span", "TextOptions"]
__all__ += ["AspectraError", "AspectraWarning", "__version__", *_LAZY]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'aspectra' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
