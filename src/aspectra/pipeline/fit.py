"""A fit, or an update, from top to bottom."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from aspectra._version import __version__
from aspectra.engine import open_engine
from aspectra.engine.base import Checkpoint
from aspectra.engine.checkpoints import CheckpointFile
from aspectra.engine.threads import Engine
from aspectra.errors import AspectraError, warn
from aspectra.models.base import Previous, Training
from aspectra.models.constraints import resolve
from aspectra.pipeline import checks, corpus, labels, pretrained
from aspectra.pipeline.aspects import OTHER_ASPECT
from aspectra.pipeline.held import Sieve, Sifted
from aspectra.pipeline.learning import learn
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.origin import Origin, digest, text_hash
from aspectra.progress import Progress, silent
from aspectra.records import Annotation, Guidance, Review, aspect_key
from aspectra.settings import Settings
from aspectra.teachers.encoder import AUTO, load_encoder
from aspectra.teachers.reading import sharing, use_threads
from aspectra.text.language import DETECTOR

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
    annotated, guidance = labels.reconciled(annotations, guidance)
    settings = checks.checked(settings)
    if previous:
        if settings.encoder == AUTO:
            settings = replace(settings, encoder=previous.settings.encoder or AUTO)
        checks.check_update(settings, annotated, previous)
        annotated, guidance = labels.continuing(annotated, guidance, previous)
    use_threads(threads)
    for name in filter(None, (settings.encoder, *settings.teacher)):
        if name != AUTO:
            load_encoder(name)  # a mistyped name should not wait for the corpus

    # Answers of yes or no mark no text, so their reviews stay in the corpus like any other.
    answers = [one for one in annotated if one.asked is not None]
    annotated = [one for one in annotated if one.asked is None]
    guidance = replace(
        guidance, aspects={name: [] for one in answers for name in one.asked or ()} | {**guidance.aspects}
    )

    sieve = Sieve(annotated, previous)

    def fitted(engine: Engine) -> FittedModel:
        training, origin, sifted = _read(
            engine, reviews, sieve, annotated, guidance, settings, previous, progress
        )
        has_words = training.sample.shard.n_words or training.annotated.batch.shard.n_words
        could_learn = engine.n_reviews or (answers and has_words)
        if previous and not could_learn and _has_no_news(training, origin, previous):
            warn("The model already holds all of these reviews, so it stays as it is.")
            return previous
        if previous and not has_words:
            raise AspectraError("An update needs new reviews with text. To change anything else, fit afresh.")
        if checkpoint:
            inputs = origin.hashes[-1] | {"settings": digest(asdict(settings)), "code": __version__}
            checkpoint.attach(engine, inputs)
            training = replace(training, checkpoint=checkpoint)
        # BLAS adds up in an order that depends on its number of threads.
        with threadpool_limits(1):
            return learn(pretrained.with_pretrained(training), previous, origin, sifted, answers, threads)

    with ExitStack() as stack:
        if client and not checkpoint:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="aspectra-"))
            checkpoint = CheckpointFile(Path(folder, "checkpoint"))
        engine = stack.enter_context(open_engine(threads, client))
        if not (settings.text.language or previous):
            DETECTOR.start(threads)
        return engine.surviving(partial(fitted, engine))


@contextmanager
def prepare(
    reviews: Iterable[Review],
    annotations: Iterable[Annotation],
    guidance: Guidance,
    settings: Settings,
    threads: int | None = None,
) -> Iterator[Training]:
    """A `Training` on threads, for driving a model directly."""
    annotated, guidance = labels.reconciled(annotations, guidance)
    with closing(Engine(threads)) as engine:
        yield _read(engine, reviews, Sieve(annotated, None), annotated, guidance, settings, None, silent)[0]


def _read(
    engine: Engine,
    reviews: Iterable[Review],
    sieve: Sieve,
    annotations: Sequence[Annotation],
    guidance: Guidance,
    settings: Settings,
    previous: FittedModel | None,
    progress: Progress,
) -> tuple[Training, Origin, Sifted]:
    """Fill an empty engine with the corpus, choose its vocabulary, and put the guidance into its terms."""
    sieve.pour(reviews, engine, progress)
    sample, reviews_digest = corpus.survey(engine)
    sifted = sieve.sifted(engine)

    progress("Choosing terms", 0, None)
    old = previous.vocabulary if previous else None
    vocabulary = corpus.choose_vocabulary(engine, sample, annotations, guidance, settings.text, old)
    vocabulary = pretrained.widened(vocabulary, settings)
    checks.check_size(settings.n_topics, len(vocabulary.terms))
    vocabulary.term_counts, unusable = corpus.encode(engine, vocabulary)

    old_aspects = previous.naming.classes if previous else ()
    names = labels.aspect_names(annotations, guidance)
    guided = {name for name in names if aspect_key(name) != OTHER_ASPECT}
    aspects = sorted(guided.union(old_aspects))
    annotated = labels.from_annotations(annotations, aspects, vocabulary)
    terms = annotated.batch.shard.terms
    vocabulary.term_counts += np.bincount(terms[terms >= 0], minlength=len(vocabulary.terms))
    if not (vocabulary.term_counts.any() or previous):
        cause = "only emoji, numbers or stop words. Check the text column: a model needs written reviews."
        if settings.text.min_df:
            cause = "only stop words, numbers or words rarer than `min_df`. Check the column, or lower that."
        raise AspectraError(f"{getattr(reviews, 'name', 'The reviews')}: there are no usable words, {cause}")
    carried = None
    if previous:
        carried = Previous(previous.model, old_aspects)
        vocabulary.term_counts[: len(previous.vocabulary.terms)] += previous.vocabulary.term_counts

    training = Training(
        settings=settings,
        guidance=guidance,
        vocabulary=vocabulary,
        aspects=aspects,
        engine=engine,
        sample=sharing(vocabulary.batch_of(sample), annotated.batch),
        annotated=annotated,
        seeds=labels.from_seeds(guidance, aspects, guided, vocabulary),
        factors=resolve(guidance, vocabulary),
        progress=progress,
        checkpoint=Checkpoint(),
        previous=carried,
        guided=frozenset(guided),
        complete=guided != names,
    )
    origin = _origin(training, annotations, reviews_digest, unusable, sifted.relabelled, previous)
    return training, origin, sifted


def _has_no_news(training: Training, origin: Origin, previous: FittedModel) -> bool:
    before, now = origin.hashes[-2:]
    return training.settings == previous.settings and all(
        before[k] == now[k] for k in ("annotations", "aspects")
    )


def _origin(
    training: Training,
    annotations: Sequence[Annotation],
    reviews_digest: str,
    unusable: int,
    relabelled: int,
    previous: FittedModel | None,
) -> Origin:
    labelled = training.annotated
    arrays = [
        digest(array.tobytes())
        for array in (*labelled.segments, *labelled[3:-1], labelled.aspects[:, labelled.aspects.any(axis=0)])
    ]
    evidence = [sorted(training.guided), list(labelled.batch.texts), arrays]
    hashes = {
        "reviews": reviews_digest,
        "annotations": digest(evidence),
        "aspects": digest(asdict(training.guidance)),
    }
    earlier = previous.origin if previous else Origin([], 0, [], {})
    if previous:
        hashes["model to update"] = digest(previous.to_bytes())
    if training.engine.n_reviews and any(each["reviews"] == reviews_digest for each in earlier.hashes):
        warn(
            "The model already holds these reviews, so they will count twice. An update takes only new ones."
        )
    by_people = {text_hash(one.text) for one in annotations if not one.labelled_by}
    by_people |= set(earlier.annotated).difference(earlier.taught)
    annotated = {*earlier.annotated, *(text_hash(one.text) for one in annotations)}
    return Origin(
        hashes=[*earlier.hashes, hashes],
        unannotated=earlier.unannotated - relabelled + training.engine.n_reviews,
        annotated=sorted(annotated),
        taught=sorted(annotated - by_people),
        skipped={"no usable words": unusable} if unusable else {},
    )
