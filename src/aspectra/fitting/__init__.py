"""From reviews and guidance to a fitted model."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from aspectra._version import __version__
from aspectra.engine.checkpoints import CheckpointFile
from aspectra.engine.driver import Driver, open_engine
from aspectra.fitted import FittedModel
from aspectra.fitted.origin import Origin, digest, text_hash
from aspectra.fitting import updating
from aspectra.fitting.checks import checked
from aspectra.fitting.naming import name_classes
from aspectra.fitting.overlap import meanwhile
from aspectra.models import model_class
from aspectra.models.encoder import load_encoder
from aspectra.models.sentiment.learning import fit_sentiment
from aspectra.progress import Progress, silent
from aspectra.records import Annotation, Guidance, Review
from aspectra.settings import Settings
from aspectra.text.language import DETECTOR
from aspectra.training import Job, Prepared, load, source_of
from aspectra.training.guidance import reconciled

if TYPE_CHECKING:
    from distributed import Client


def fit(
    reviews: Iterable[Review],
    annotations: Iterable[Annotation] = (),
    guidance: Guidance = Guidance(),  # noqa: B008 (it is frozen)
    settings: Settings = Settings(),  # noqa: B008
    *,
    previous: FittedModel | None = None,
    threads: int | None = None,
    client: "Client | None" = None,
    checkpoint: CheckpointFile | None = None,
    progress: Progress = silent,
) -> FittedModel:
    """Fit a model, or add to a `previous` one. The options after that one never change the result."""
    job = Job(*reconciled(annotations, guidance), checked(settings))
    if previous:
        job = updating.continuing(job, previous)
    if job.settings.encoder:
        load_encoder(job.settings.encoder).threads = threads
    source = source_of(reviews, job.annotations)
    with ExitStack() as stack:
        if client and not checkpoint:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="aspectra-"))
            checkpoint = CheckpointFile(Path(folder, "checkpoint"))
        engine = stack.enter_context(open_engine(threads, client))
        if not (job.settings.text.language or previous):
            stack.enter_context(meanwhile(DETECTOR.load, threads))
        return engine.surviving(
            lambda: _fit(load(engine, source, job, progress), engine, job, checkpoint, threads)
        )


def _fit(
    prepared: Prepared, engine: Driver, job: Job, checkpoint: CheckpointFile | None, threads: int | None
) -> FittedModel:
    training, previous = prepared.training, job.previous
    hashes = {
        "reviews": prepared.digest,
        "annotations": digest([_evidence(annotation) for annotation in job.annotations]),
        "aspects": digest(asdict(job.guidance)),
    }
    if previous:
        hashes["model to update"] = digest(previous.to_bytes())
        updating.warn_of_repeat(previous, prepared)
    if checkpoint:
        checkpoint.attach(engine, hashes | {"settings": digest(asdict(job.settings)), "code": __version__})
        training = replace(training, checkpoint=checkpoint)

    kind, old = model_class(job.settings.model), previous.sentiment if previous else None
    # BLAS adds up in an order that depends on its number of threads.
    with threadpool_limits(1), meanwhile(partial(fit_sentiment, training, old), threads) as learn_sentiment:
        model = kind.fit(training)
        training.progress("Learning sentiment", 0, None)
        sentiment = learn_sentiment()

    earlier = previous.origin if previous else None
    annotated = {text_hash(annotation.text) for annotation in job.annotations}
    origin = Origin(
        hashes=[*(earlier.hashes if earlier else ()), hashes],
        unannotated=engine.n_reviews + (earlier.unannotated if earlier else 0),
        annotated=sorted(annotated.union(earlier.annotated if earlier else ())),
        skipped={"no usable words": prepared.unusable} if prepared.unusable else {},
    )
    naming = name_classes(model.topics, training, previous)
    return FittedModel(
        job.settings, training.vocabulary, model, sentiment, naming, job.guidance, training.factors, origin
    )


def _evidence(annotation: Annotation) -> object:
    spans = [(span.start, span.end, span.aspect, span.sentiment) for span in annotation.spans]
    return annotation.text, spans, annotation.unscored
