"""Checks the settings that only the word-level models use."""

from collections.abc import Collection

from aspectra.errors import AspectraError
from aspectra.models.base import Training
from aspectra.models.lda.inference import METHODS
from aspectra.models.lda.labelling import DISTANCES, LABELLINGS
from aspectra.models.lda.tokens import UNITS
from aspectra.settings import Settings

CLASSES = ("summed", "sampled")


def check_settings(settings: Settings) -> None:
    """Refuse options that are wrong whatever the data."""
    options = settings.inference
    _one_of("`unit`", settings.unit, UNITS)
    _one_of("`method`", options.method, METHODS)
    _one_of("`classes`", options.classes, CLASSES)
    if options.labelling is not None:
        _one_of("`labelling`", options.labelling, LABELLINGS)
    if options.method == "variational" and (options.burn_in, options.thin) != (None, None):
        raise AspectraError(
            "Variational inference draws no samples, so it has no burn-in or thinning. "
            "Leave those out, or use `method='gibbs'`."
        )
    if options.thin is not None and options.thin < 1:
        raise AspectraError(f"`thin` is {options.thin}. Give 1 to keep every sweep, or N to keep one in N.")
    if options.burn_in is not None and options.burn_in < 0:
        raise AspectraError(f"`burn_in` is {options.burn_in}. Give a number of sweeps, 0 or more.")
    if settings.iterations is not None and (options.burn_in or 0) >= settings.iterations:
        raise AspectraError(
            f"`burn_in={options.burn_in}` would discard all {settings.iterations} sweeps. "
            "Make it smaller than `iterations`."
        )
    if settings.model == "lda":
        for name, value in (("classes", "sampled"), ("labelling", "classes")):
            if value in (options.classes, options.labelling):
                raise AspectraError(
                    f"`{name}={value!r}` needs tokens with classes, which LDA lacks. Use `model='sslda'`."
                )
    if options.classes == "sampled" and options.method != "gibbs":
        raise AspectraError(
            f"`method={options.method!r}` sums the classes out. To sample them, use `method='gibbs'`."
        )


def check_guidance(training: Training) -> None:
    """Refuse options that this fit's guidance can't serve."""
    options = training.settings.inference
    if training.factors and options.method != "gibbs":
        raise AspectraError(
            f"`method={options.method!r}` can't apply word constraints. "
            "Use `method='gibbs'`, or take [constraints] out of the aspects file."
        )
    if options.labelling in DISTANCES and not training.annotated.aspects[:, :-1].any():
        raise AspectraError(
            f"`labelling={options.labelling!r}` compares topics with the words of annotated spans, "
            "and there are none. Give `annotations`, or leave `labelling` out."
        )


def _one_of(flag: str, value: str, known: Collection[str]) -> None:
    if value not in known:
        raise AspectraError(f"{flag} {value!r} is not known. Choose one of: {', '.join(known)}.")
