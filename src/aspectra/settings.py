"""The choices that a fit takes. A model file records them."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class TextOptions:
    """How text becomes terms. `None` lets the corpus decide; `stop_words=()` keeps every word."""

    language: str | None = None
    stop_words: Sequence[str] | None = None
    stem: bool = True
    min_df: int | None = None
    phrases: bool = True


@dataclass(frozen=True)
class InferenceOptions:
    """How `lda` and `sslda` are fitted and labelled. `sigma` applies to constraints in every model."""

    method: str = "gibbs"
    classes: str = "summed"
    burn_in: int | None = None
    thin: int | None = None
    labelling: str | None = None
    sigma: float = 0.01


@dataclass(frozen=True)
class Settings:
    """What decides a fit's result, besides its data. Priors left at `None` are the model's choice."""

    model: str = "segment"
    n_topics: int | None = None
    alpha: float | None = None
    eta: float | None = None
    phi: float | None = None
    unit: str = "sentence"
    iterations: int | None = None
    encoder: str | None = None
    seed: int = 0
    text: TextOptions = TextOptions()
    inference: InferenceOptions = InferenceOptions()
    teacher: Sequence[str] = ()
    grain: float = 1.0
