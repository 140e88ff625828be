"""Refuses a fit that can't work, as early as that is known."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real

from aspectra import limits
from aspectra.errors import AspectraError, warn
from aspectra.models import MODELS
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.origin import text_hash
from aspectra.records import Annotation
from aspectra.settings import InferenceOptions, Settings, TextOptions
from aspectra.teachers.encoder import with_models_checked
from aspectra.text.language import language_code

# Kernels work in float32, where priors beyond these lose all meaning.
_LEAST_PRIOR, _MOST_PRIOR = 1e-8, 1e6
_MOST_GRAIN = 8


def checked(settings: Settings) -> Settings:
    """The settings in the form that a model file records."""
    text, inference = settings.text, settings.inference
    if not isinstance(text, TextOptions) or not isinstance(inference, InferenceOptions):
        raise AspectraError(
            "`text` takes a TextOptions and `inference` an InferenceOptions. Build one of each."
        )
    if settings.model not in MODELS:
        raise AspectraError(f"`model={settings.model!r}` is not known. Choose one of: {', '.join(MODELS)}.")
    _check_whole("`n_topics`", settings.n_topics, 1, limits.MAX_TOPICS)
    _check_whole("`iterations`", settings.iterations, 1)
    _check_whole("`random_state`", settings.seed, 0, 2**32 - 1)
    _check_whole("`min_df`", text.min_df, 1)
    _check_whole("`burn_in`", inference.burn_in, 0)
    _check_whole("`thin`", inference.thin, 1)
    priors = {
        "`alpha`": settings.alpha,
        "`eta`": settings.eta,
        "`phi`": settings.phi,
        "`sigma`": inference.sigma,
    }
    for name, value in priors.items():
        if value is not None and not (
            isinstance(value, Real) and _LEAST_PRIOR <= float(value) <= _MOST_PRIOR
        ):
            raise AspectraError(
                f"{name} is {value!r}. Give a number from {_LEAST_PRIOR:g} to {_MOST_PRIOR:g}."
            )
    if not (isinstance(settings.grain, Real) and 0 <= settings.grain <= _MOST_GRAIN):
        raise AspectraError(f"`grain` is {settings.grain!r}. Give a number from 0 to {_MOST_GRAIN}.")
    if isinstance(text.stop_words, str):
        raise AspectraError(
            f"`stop_words` is the string {text.stop_words!r}. Give a list of words, or () for none."
        )
    if settings.model == "segment":
        _warn_of_unused(settings)
    else:
        from aspectra.models.lda.fit import check_settings

        check_settings(settings)
        for option, given in (("`encoder`", settings.encoder), ("`teacher`", settings.teacher)):
            if given:
                raise AspectraError(
                    f"`model={settings.model!r}` can't use an encoder. Leave out `model` or {option}."
                )
    language = None if text.language is None else language_code(text.language)
    stop_words = None if text.stop_words is None else tuple(sorted(set(text.stop_words)))
    text = replace(text, language=language, stop_words=stop_words)
    return with_models_checked(replace(settings, text=text))


def check_update(settings: Settings, annotations: Sequence[Annotation], previous: FittedModel) -> None:
    new, old = settings, previous.settings
    language = ",".join(previous.vocabulary.languages)
    n_topics = len(previous.model.topics.alpha)
    fixed = {
        "`model`": (new.model, old.model),
        "`n_topics`": (new.n_topics if new.n_topics != old.n_topics and new.n_topics else n_topics, n_topics),
        "`unit`": (new.unit, old.unit),
        "`encoder`": (new.encoder, old.encoder),
        "`language`": (new.text.language or language, language),
        "`stem`": (new.text.stem, old.text.stem),
        "`stop_words`": (new.text.stop_words, old.text.stop_words),
    }
    if changed := [name for name, (given, kept) in fixed.items() if given != kept]:
        raise AspectraError(
            f"An update can't change {' or '.join(changed)}, since the old reviews live on only as counts. "
            "Leave that out, or fit all the reviews again."
        )
    known = previous.origin.annotated
    if known and not annotations:
        raise AspectraError(
            f"The model was fitted with {len(known):,} annotated reviews, and a model file holds no text. "
            "Give all the annotations again, old and new."
        )
    if missing := set(known).difference(text_hash(annotation.text) for annotation in annotations):
        warn(f"{len(missing):,} of the model's annotated reviews are missing. An update takes them all.")


def check_size(n_topics: int | None, n_terms: int) -> None:
    if n_topics and n_topics * n_terms > limits.MAX_TOPIC_TERMS:
        raise AspectraError(
            f"{n_topics:,} topics × {n_terms:,} terms is over the limit of {limits.MAX_TOPIC_TERMS:,}. "
            "Give a lower `n_topics` or a higher `min_df`."
        )


def _check_whole(name: str, value: object, least: int, most: int = 2**31 - 1) -> None:
    if value is not None and not (isinstance(value, Integral) and least <= int(value) <= most):
        raise AspectraError(f"{name} is {value!r}. Give a whole number from {least} to {most:,}.")


def _warn_of_unused(settings: Settings) -> None:
    given, default = settings.inference, InferenceOptions()
    changed = {
        "`unit`": settings.unit != Settings.unit,
        "`method`": given.method != default.method,
        "`classes`": given.classes != default.classes,
        "`labelling`": given.labelling != default.labelling,
        "`burn_in`": given.burn_in != default.burn_in,
        "`thin`": given.thin != default.thin,
    }
    if unused := [name for name, differs in changed.items() if differs]:
        warn(f"The segment model has no use for {', '.join(unused)}. Add `model='sslda'` or `model='lda'`.")
