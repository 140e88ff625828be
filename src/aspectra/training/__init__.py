"""Gathers everything that a model is fitted from."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aspectra import limits
from aspectra.engine.base import NoCheckpoint
from aspectra.engine.blocks import Source
from aspectra.engine.driver import Driver
from aspectra.engine.threads import ThreadEngine
from aspectra.errors import AspectraError, warn
from aspectra.fitted import FittedModel
from aspectra.fitted.origin import text_key
from aspectra.models.base import Previous, Training
from aspectra.models.constraints import resolve
from aspectra.progress import Progress, silent
from aspectra.records import Annotation, Guidance, Review
from aspectra.settings import Settings
from aspectra.text.builder import build_vocabulary, make_analyser, tally
from aspectra.text.language import DETECTOR
from aspectra.text.vocabulary import Vocabulary
from aspectra.text.words import split_words
from aspectra.training import corpus
from aspectra.training.guidance import annotate, aspect_names, reconciled, seed_terms


class Job(NamedTuple):
    """What decides a fit's result, besides the reviews."""

    annotations: Sequence[Annotation]
    guidance: Guidance
    settings: Settings
    previous: FittedModel | None = None


class Prepared(NamedTuple):
    """`digest` is a hash of the engine's reviews, of which `unusable` have no term."""

    training: Training
    digest: str
    unusable: int


class _IsAnnotated:
    def __init__(self, annotations: Sequence[Annotation]) -> None:
        self._keys = {text_key(annotation.text) for annotation in annotations}
        self._openings = set(map(_opening, self._keys))

    def __call__(self, review: Review) -> bool:
        # The opening rules out nearly every review, at a fraction of the cost of its whole key.
        return _opening(review.text) in self._openings and text_key(review.text) in self._keys


def _opening(text: str) -> str:
    return text_key(" ".join(text.split(maxsplit=3)[:3]))


def source_of(reviews: Iterable[Review], annotations: Sequence[Annotation]) -> Source:
    """The unannotated reviews. One that is also annotated counts once, as an annotation."""
    return Source(reviews, corpus.SHARD_CHARS, _IsAnnotated(annotations) if annotations else None)


@contextmanager
def prepare(
    reviews: Iterable[Review],
    annotations: Iterable[Annotation],
    guidance: Guidance,
    settings: Settings,
    threads: int | None = None,
) -> Iterator[Training]:
    """A `Training` on threads, for driving a model directly."""
    job = Job(*reconciled(annotations, guidance), settings)
    with closing(ThreadEngine(threads)) as engine:
        yield load(engine, source_of(reviews, job.annotations), job, silent).training


def load(engine: Driver, source: Source, job: Job, progress: Progress) -> Prepared:
    """Fill an empty engine with the corpus."""
    engine.take(source, progress)
    sample, digests = corpus.survey(engine)
    texts = [review.text for review in sample]

    progress("Choosing terms", 0, None)
    vocabulary = _vocabulary(engine, texts, job)
    _check_table(job.settings.n_topics, len(vocabulary.terms))
    vocabulary.term_counts, unusable = corpus.encode(engine, vocabulary)

    old_aspects = job.previous.naming.classes if job.previous else ()
    aspects = sorted(aspect_names(job.annotations, job.guidance).union(old_aspects))
    annotated = annotate(job.annotations, aspects, vocabulary)
    terms = annotated.batch.shard.terms
    vocabulary.term_counts += np.bincount(terms[terms >= 0], minlength=len(vocabulary.terms))
    if not vocabulary.term_counts.any():
        raise AspectraError(
            f"{getattr(source.reviews, 'name', 'The reviews')}: there are no usable words, only stop words, "
            "numbers or words rarer than --min-df. Check the text column, or lower --min-df."
        )
    previous = None
    if job.previous:
        old_counts = job.previous.vocabulary.term_counts
        vocabulary.term_counts[: len(old_counts)] += old_counts
        previous = Previous(job.previous.model, old_aspects, np.arange(len(old_counts)))

    seeds = [seed_terms(name, job.guidance.aspects.get(name, ()), vocabulary) for name in aspects]
    for number, name in enumerate(aspects):
        if not seeds[number] and number not in annotated.aspects and name not in old_aspects:
            warn(f"Nothing guides {name!r}: its name and seeds are not in the reviews. Add seeds that are.")
    training = Training(
        settings=job.settings,
        vocabulary=vocabulary,
        engine=engine,
        annotated=annotated,
        sample=vocabulary.batch(texts),
        sample_reviews=sample,
        aspects=aspects,
        seeds=seeds,
        factors=resolve(job.guidance, vocabulary),
        progress=progress,
        checkpoint=NoCheckpoint(),
        previous=previous,
        seed_words=[job.guidance.aspects.get(name, ()) for name in aspects],
    )
    return Prepared(training, hashlib.sha256("".join(digests).encode()).hexdigest(), unusable)


def _check_table(n_topics: int | None, n_terms: int) -> None:
    if n_topics and n_topics * n_terms > limits.MAX_TOPIC_TERMS:
        raise AspectraError(
            f"{n_topics:,} topics × {n_terms:,} terms is over the limit of {limits.MAX_TOPIC_TERMS:,}. "
            "Give fewer --topics or a higher --min-df."
        )


def _vocabulary(engine: Driver, sample: list[str], job: Job) -> Vocabulary:
    annotated = [annotation.text for annotation in job.annotations]
    constrained = [word for group in (*job.guidance.must_link, *job.guidance.cannot_link) for word in group]
    kept = sorted({*constrained, *(seed for seeds in job.guidance.aspects.values() for seed in seeds)})
    options, old = job.settings.text, job.previous.vocabulary if job.previous else None
    if old:
        options = replace(options, language=old.language, stop_words=tuple(old.analyser.stop_words))
    analyser = make_analyser(options, sample + annotated, kept)
    counts = corpus.count(engine, analyser)
    if counts.n_reviews > len(sample):
        # A large fit has more need of the memory than a later one has of the time.
        DETECTOR.unload()
    own = split_words(annotated)
    counts.add(tally(own.forms, [own], analyser))
    words = split_words(sample + annotated)
    return build_vocabulary(counts, words, analyser, options, kept=kept, apart=constrained, previous=old)
