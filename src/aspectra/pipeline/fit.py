"""A fit, or an update, from top to bottom."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from aspectra._version import __version__
from aspectra.engine import Driver, open_engine
from aspectra.engine.base import NoCheckpoint
from aspectra.engine.checkpoints import CheckpointFile
from aspectra.engine.threads import ThreadEngine, thread_count
from aspectra.errors import AspectraError, warn
from aspectra.models import model_class
from aspectra.models.base import Labels, Previous, SpanTable, Stage, Training
from aspectra.models.breaks import Breaks
from aspectra.models.constraints import resolve
from aspectra.models.segment.model import SegmentModel
from aspectra.models.sentiment.fit import SentimentFit
from aspectra.models.sentiment.model import NEGATIVE
from aspectra.pipeline import checks, corpus, labels, pretrained
from aspectra.pipeline.aspects import name_classes
from aspectra.pipeline.fit_themes import add_themes
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.storage import Origin, digest, text_hash
from aspectra.progress import Progress, silent
from aspectra.records import Annotation, Guidance, Review
from aspectra.settings import Settings
from aspectra.teachers.encoder import AUTO, load_encoder
from aspectra.teachers.reading import use_threads
from aspectra.text.language import DETECTOR

if TYPE_CHECKING:
    from distributed import Client

R = TypeVar("R")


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

    def learn(engine: Driver) -> FittedModel:
        training, origin = _read(engine, reviews, annotated, guidance, settings, previous, progress)
        if checkpoint:
            inputs = origin.hashes[-1] | {"settings": digest(asdict(settings)), "code": __version__}
            checkpoint.attach(engine, inputs)
            training = replace(training, checkpoint=checkpoint)

        with threadpool_limits(1):
            training = pretrained.with_pretrained(training)
        learn_sentiment = partial(SentimentFit, training, previous.sentiment if previous else None)
        # BLAS adds up in an order that depends on its number of threads.
        with (
            threadpool_limits(1),
            _meanwhile(learn_sentiment, 1 if training.encoder else threads) as wait_for_sentiment,
        ):
            model = model_class(settings.model).fit(training)
            progress("Learning sentiment", 0, None)
            sentiment_fit = wait_for_sentiment()
            sentiment = sentiment_fit.model
            if isinstance(model, SegmentModel) and model.estimate and model.held_out:
                model.estimate |= _complaint_estimate(
                    training.annotated, model.held_out, sentiment_fit.held_out
                )
            breaks = (
                Breaks.fit(training, model.topics, sentiment.leaning) if settings.model == "segment" else None
            )
        naming = name_classes(model.topics, training, previous)
        fitted = FittedModel(
            training.settings,
            training.vocabulary,
            model,
            sentiment,
            naming,
            guidance,
            training.factors,
            origin,
            breaks=breaks,
        )
        with threadpool_limits(1):
            return add_themes(fitted, training, previous)

    with ExitStack() as stack:
        if client and not checkpoint:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="aspectra-"))
            checkpoint = CheckpointFile(Path(folder, "checkpoint"))
        engine = stack.enter_context(open_engine(threads, client))
        if not (settings.text.language or previous):
            stack.enter_context(_meanwhile(DETECTOR.load, threads))
        return engine.surviving(partial(learn, engine))


@contextmanager
def prepare(
    reviews: Iterable[Review],
    annotations: Iterable[Annotation],
    guidance: Guidance,
    settings: Settings,
    threads: int | None = None,
) -> Iterator[Training]:
    """A `Training` on threads, for driving a model directly."""
    with closing(ThreadEngine(threads)) as engine:
        yield _read(engine, reviews, *labels.reconciled(annotations, guidance), settings, None, silent)[0]


def _read(
    engine: Driver,
    reviews: Iterable[Review],
    annotations: Sequence[Annotation],
    guidance: Guidance,
    settings: Settings,
    previous: FittedModel | None,
    progress: Progress,
) -> tuple[Training, Origin]:
    """Fill an empty engine with the corpus, choose its vocabulary, and put the guidance into its terms."""
    engine.take(corpus.unannotated(reviews, annotations), progress)
    sample, reviews_digest = corpus.survey(engine)

    progress("Choosing terms", 0, None)
    old = previous.vocabulary if previous else None
    vocabulary = corpus.choose_vocabulary(engine, sample, annotations, guidance, settings.text, old)
    vocabulary = pretrained.widened(vocabulary, settings)
    checks.check_size(settings.n_topics, len(vocabulary.terms))
    vocabulary.term_counts, unusable = corpus.encode(engine, vocabulary)

    old_aspects = previous.naming.classes if previous else ()
    aspects = sorted(labels.aspect_names(annotations, guidance).union(old_aspects))
    annotated = labels.from_annotations(annotations, aspects, vocabulary)
    terms = annotated.batch.shard.terms
    vocabulary.term_counts += np.bincount(terms[terms >= 0], minlength=len(vocabulary.terms))
    if not vocabulary.term_counts.any():
        raise AspectraError(
            f"{getattr(reviews, 'name', 'The reviews')}: there are no usable words, only stop words, "
            "numbers or words rarer than `min_df`. Check the text column, or lower `min_df`."
        )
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
        sample=vocabulary.batch_of(sample),
        annotated=annotated,
        seeds=labels.from_seeds(guidance, aspects, vocabulary),
        factors=resolve(guidance, vocabulary),
        progress=progress,
        checkpoint=NoCheckpoint(),
        previous=carried,
    )
    labels.warn_of_unguided(training)
    return training, _origin(training, annotations, reviews_digest, unusable, previous)


def _complaint_estimate(labels: Labels, tested: SpanTable, sentiment: Stage) -> dict[str, float]:
    """The F1 of (review, aspect) pairs with a negative span, and how many are found for 100 true ones."""
    shard, unmarked = labels.batch.shard, labels.aspects.shape[1] - 1
    reviews = shard.review_of(labels.segments.first)
    # Reviews that were marked without sentiments can't say whether a complaint is right.
    judged = np.intersect1d(
        reviews[labels.sentiments.sum(axis=1) > 0], shard.review_of(tested.segments.first)
    )
    negative = (labels.sentiments[:, NEGATIVE] > 0) & np.isin(reviews, judged)
    true = set(zip(reviews[negative].tolist(), labels.aspects[negative].argmax(axis=1).tolist(), strict=True))
    if not true or (tested.aspects == unmarked).all():
        return {}
    spans = sentiment(labels.batch, tested.where(tested.aspects != unmarked))
    places = shard.review_of(spans.segments.first)
    negative = (spans.sentiments == NEGATIVE) & np.isin(places, judged)
    negative &= labels.word_labels()[spans.segments.first] >= 0
    found = set(zip(places[negative].tolist(), spans.aspects[negative].tolist(), strict=True))
    return {
        "complaints": 200 * len(true & found) / (len(true) + len(found)),
        "overcount": 100 * len(found) / len(true),
    }


def _origin(
    training: Training,
    annotations: Sequence[Annotation],
    reviews_digest: str,
    unusable: int,
    previous: FittedModel | None,
) -> Origin:
    labelled = training.annotated
    arrays = [digest(array.tobytes()) for array in (*labelled.segments, *labelled[2:])]
    evidence = [list(training.aspects), list(labelled.batch.texts), arrays]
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
        unannotated=earlier.unannotated + training.engine.n_reviews,
        annotated=sorted(annotated),
        taught=sorted(annotated - by_people),
        skipped={"no usable words": unusable} if unusable else {},
    )


@contextmanager
def _meanwhile(work: Callable[[], R], threads: int | None) -> Iterator[Callable[[], R]]:
    """Start `work`, and give a function that waits for its result. On one thread, that function does it."""
    if thread_count(threads) == 1:
        yield work
        return
    with ThreadPoolExecutor(1, thread_name_prefix="aspectra") as pool:
        yield pool.submit(work).result
