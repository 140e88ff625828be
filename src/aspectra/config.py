"""The numbers that a model depends on, which its file records, so that no later default changes its spans."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Config:
    """One part's numbers. A field's default is what a new fit gets."""

    @classmethod
    def restore(cls, values: Mapping[str, Any]) -> Self:
        """Every field must be there, as a default would silently stand in for the fitted value."""
        for field in fields(cls):
            value, kind = values[field.name], type(field.default)
            if kind in (int, float) and not (type(value) in (int, kind) and math.isfinite(value)):
                raise ValueError(f"{field.name} is {value!r} in the config")
        return cls(
            **{name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}
        )


def check_arrays(arrays: Mapping[str, Any], expected: Mapping[str, tuple[tuple[int, ...], Any]]) -> None:
    """Each has its shape and type. Kernels don't check bounds, so a damaged file must not reach them."""
    for name, (shape, kind) in expected.items():
        array = np.asarray(arrays[name])
        if not (array.shape == shape and np.issubdtype(array.dtype, kind) and np.isfinite(array).all()):
            raise ValueError(f"the array {name} is not {shape} finite numbers")


@dataclass(frozen=True)
class SegmentConfig(Config):
    """How the segment model reads. See docs/segment-model.md."""

    # A clause of more words than this may be cut at a plain space, at most every `stride` words.
    short_clause: int = 14
    stride: int = 6
    # Terms in a piece, and pieces in a segment. More would overflow products of probabilities.
    longest_piece: int = 12
    longest_segment: int = 6
    # Added to a piece's squared length, so that a single word is not taken for certain.
    short_piece: float = 0.5
    # The power of the classifier's probabilities in the evidence, and the least evidence for any class.
    scorer_weight: float = 2.0
    least_evidence: float = 1e-6
    # The share of words that come from the corpus's own distribution, whatever their topic.
    background: float = 0.2
    # Beside named aspects, much of what is left is about nothing. A discovered aspect must be this probable.
    least_discovered: float = 0.4
    # A piece must also have this cosine with the aspect's subject, since a free topic gathers leftovers.
    least_nearness: float = 0.1
    # The log-odds for each unit of cosine with an aspect's centre, and the cosine at which they are 0.
    sharpness: float = 4.0
    bar: float = 0.2

    def __post_init__(self) -> None:
        if not (1 <= self.longest_piece <= 16 and 1 <= self.longest_segment <= 16):
            raise ValueError("the longest piece and segment must be from 1 to 16")
