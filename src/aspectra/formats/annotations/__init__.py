"""Annotation files, in aspectra's own format and in those of other tools."""

from aspectra.formats.annotations.checks import aspects_of, validate, warn_of_slips
from aspectra.formats.annotations.merging import merge_annotations, review_key
from aspectra.formats.annotations.reading import read_annotations
from aspectra.formats.annotations.writing import write_annotations

__all__ = [
    "aspects_of",
    "merge_annotations",
    "read_annotations",
    "review_key",
    "validate",
    "warn_of_slips",
    "write_annotations",
]
