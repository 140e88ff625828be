"""Learns the steps of extraction one after another, each from what those before it make of the sample."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from aspectra.config import SegmentConfig
from aspectra.engine.threads import thread_count
from aspectra.formats.annotations import review_key
from aspectra.models import model_fitter, problems
from aspectra.models.answers import with_answers
from aspectra.models.base import Centres, Labels, Meaning, Remarks, SpanTable, Stage, Training
from aspectra.models.meaning.fit import learn_space, with_teacher
from aspectra.models.meaning.names import Namer
from aspectra.models.meaning.usage import Usage, combined, learn_usage, unweighted
from aspectra.models.segment.cuts import pieces_of, segments_of
from aspectra.models.segment.guide import goes_by_meaning
from aspectra.models.segment.model import SegmentModel
from aspectra.models.sentiment.fit import SentimentFit
from aspectra.models.themes.fit import counted
from aspectra.pipeline import pretrained
from aspectra.pipeline.baseline import Baseline
from aspectra.pipeline.corpus import SAMPLE_CHARS, SAMPLE_REVIEWS
from aspectra.pipeline.held import Sifted
from aspectra.pipeline.held_out import HeldOut, complaint_estimate
from aspectra.pipeline.labels import warn_of_unguided
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.naming import general_class, name_classes
from aspectra.pipeline.origin import Origin, text_hash
from aspectra.pipeline.spans import Found, placed
from aspectra.pipeline.steps import are_shown, classified, joined
from aspectra.pipeline.themes import learn_themes
from aspectra.records import Annotation, Review
from aspectra.teachers.reading import sharing
from aspectra.text.batch import Batch

R = TypeVar("R")

# What a remark that is no complaint counts, beside one that is, when meaning is learnt.
OTHER_WEIGHT = 0.2
# The multiplications that an encoder may spend on the sample.
ENCODER_WORK = 3e12


def learn(
    training: Training,
    previous: FittedModel | None,
    origin: Origin,
    sifted: Sifted,
    answers: Sequence[Annotation],
    threads: int | None,
) -> FittedModel:
    """Sentiment owes nothing to aspects, and is learnt first, since problems are found among complaints."""
    settings, vocabulary = training.settings, training.vocabulary
    training.progress("Learning sentiment", 0, None)
    with _meanwhile(partial(_usage, training, previous), threads) as own_usage:
        sentiment = SentimentFit(training, previous.sentiment if previous else None)
        remarks = _remarks(_sample(training, training.sample, training.annotated.batch), sentiment.model)

    training.progress("Learning what words mean", 0, None)
    usage = with_teacher(own_usage(), training)
    space = learn_space(
        training, remarks, usage, previous.space if previous else None, goes_by_meaning(training)
    )
    batch, namer = remarks.batch, Namer(space, vocabulary, sentiment.model.leaning, remarks.batch)
    centres = problems.described(training.guidance, training.guided, training.aspects, space, vocabulary)
    training = replace(training, meaning=Meaning(usage, space, centres, sentiment.model))
    warn_of_unguided(training)
    if settings.model == "segment":
        training = pretrained.with_taught_aspects(_with_problems(training, remarks, namer, previous))
    model = model_fitter(settings.model)(training)
    if answers and isinstance(model, SegmentModel):
        model = with_answers(model, training, remarks.batch, answers)

    training.progress("Finding themes", 0, None)
    general = general_class(training, model.topics, previous)
    spans = _with_sentiments(classified(batch, model, space, general), remarks.spans)
    naming = name_classes(
        training, model.topics, general, Remarks(batch, spans, spans.confidence), namer, previous
    )
    themes, naming = learn_themes(training, naming, batch, spans, namer, previous)
    spans = themes(batch, spans)
    themes = counted(themes, batch, spans.where(are_shown(spans, themes, naming)))

    def found(batch: Batch, spans: SpanTable) -> Found:
        return placed(batch, joined(batch, spans, themes, naming), sentiment.model.answered(batch))

    cross_fitted, annotated = None, training.annotated.batch
    if tested := model.held_out:
        fair = set(annotated.shard.review_of(tested.segments.first).tolist())
        hashes = [text_hash(text) if number in fair else "" for number, text in enumerate(annotated.texts)]
        tested = sentiment.held_out(annotated, tested)
        model.estimate = model.estimate and model.estimate | complaint_estimate(training.annotated, tested)
        cross_fitted = HeldOut(hashes, found(annotated, themes(annotated, tested)))

    def read(batch: Batch) -> SpanTable:
        return themes(batch, sentiment.model(batch, classified(batch, model, space, general)))

    return FittedModel(
        settings,
        vocabulary,
        space,
        model,
        sentiment.model,
        themes,
        naming,
        training.guidance,
        training.factors,
        origin,
        sifted.held,
        _baseline(training, previous, sifted, batch, spans, read, found),
        cross_fitted,
    )


def _baseline(
    training: Training,
    previous: FittedModel | None,
    sifted: Sifted,
    batch: Batch,
    spans: SpanTable,
    read: Callable[[Batch], SpanTable],
    found: Callable[[Batch, SpanTable], Found],
) -> Baseline:
    """Later exports are compared with an update's own reviews or, if it has none, with the last fit's."""
    # The export knows an annotated review's date, and who wrote it.
    exported = {text: sifted.new.get(review_key(text)) for text in training.annotated.batch.texts}
    stale = {text for text, review in exported.items() if previous and not review}
    stale |= {text for text in training.sample.texts if previous and previous.trained_on(text)}
    dates = [one.date for one in (*training.sample.reviews, *sifted.new.values()) if one.text not in stale]
    if stale.issuperset(batch.texts):
        stale = set()
        if sifted.old:
            batch = _sample(training, training.vocabulary.batch_of(sifted.old))
            spans, dates = read(batch), [review.date for review in sifted.old]
    is_latest = np.array([text not in stale for text in batch.texts], bool)
    latest = found(batch, spans.where(is_latest[batch.shard.review_of(spans.segments.first)]))
    latest = latest._replace(answered=latest.answered & is_latest)
    reviews = [exported.get(review.text) or review for review in batch.reviews]
    return Baseline.of(reviews, latest, training.vocabulary.analyser, dates)


@contextmanager
def _meanwhile(work: Callable[[], R], threads: int | None) -> Iterator[Callable[[], R]]:
    """Start `work`, and give a function that waits for its result. On one thread, that function does it."""
    if thread_count(threads) == 1:
        yield work
        return
    with ThreadPoolExecutor(1, thread_name_prefix="aspectra") as pool:
        yield pool.submit(work).result


def _sample(training: Training, sample: Batch, *annotated: Batch) -> Batch:
    """The sample, filled up with annotated reviews, and cut down to what an encoder can afford."""
    sizes = np.concatenate([np.diff(batch.shard.review_start) for batch in (sample, *annotated)])
    reviews = [*sample.reviews, *(Review("", text) for batch in annotated for text in batch.texts)]
    texts = [review.text for review in reviews]
    chosen = np.flatnonzero(np.cumsum([0, *map(len, texts)])[:-1][:SAMPLE_REVIEWS] < SAMPLE_CHARS)
    if training.encoder:
        hashes = [zlib.crc32(texts[number].encode(errors="surrogatepass")) for number in chosen]
        drawn, most = (
            chosen[np.argsort(hashes, kind="stable")],
            training.encoder.model.affordable(ENCODER_WORK),
        )
        chosen = np.sort(drawn[np.cumsum(sizes[drawn]) - sizes[drawn] < most])
    if np.array_equal(chosen, np.arange(len(sample.texts))):
        return sample
    return sharing(training.vocabulary.batch_of([reviews[number] for number in chosen.tolist()]), sample)


def _remarks(batch: Batch, feeling: Stage) -> Remarks:
    """A sentence counts once, however many pieces it has."""
    pieces = segments_of(pieces_of(batch.shard, SegmentConfig()))
    spans = feeling(
        batch, SpanTable.of(pieces, np.zeros(len(pieces.first), np.int32), np.ones(len(pieces.first)))
    )
    heads, _ = spans.runs(batch.shard)
    sizes = np.diff(heads, append=len(spans.aspects))
    remarks = Remarks(batch, spans, (1 / np.repeat(sizes, sizes)).astype(np.float32))
    return remarks._replace(
        weights=remarks.weights * np.where(remarks.complaints, 1, np.float32(OTHER_WEIGHT))
    )


def _with_sentiments(spans: SpanTable, felt: SpanTable) -> SpanTable:
    """The spans that have sentiments, each with the class of its first word."""
    rows = np.searchsorted(spans.segments.first, felt.segments.first, "right") - 1
    inside = felt.segments.first < np.append(spans.segments.last, 0)[rows]
    return felt.where(inside)._replace(
        aspects=spans.aspects[rows[inside]], confidence=spans.confidence[rows[inside]]
    )


def _usage(training: Training, previous: FittedModel | None) -> Usage:
    plain = unweighted(training.vocabulary)
    usage = learn_usage([training.sample.shard, training.annotated.batch.shard], plain)
    if not (previous and isinstance(old := previous.model, SegmentModel)):
        return usage
    places = np.arange(len(old.features.weights))
    others = old.features.of_form >= len(old.topics.counts)
    places[old.features.of_form[others]] = plain.of_form[: len(others)][others]
    return combined(old.usage, places, usage)


def _with_problems(
    training: Training, remarks: Remarks, namer: Namer, previous: FittedModel | None
) -> Training:
    """With the centres of aspects that an earlier fit found and, where the user names none, with new ones."""
    assert training.meaning
    aspects, meaning = list(training.aspects), training.meaning
    space, centres = meaning.space, meaning.centres
    if previous and isinstance(previous.model, SegmentModel):
        old, names = previous.model.classifier.nearness.centres, [*previous.naming.classes, None]
        old = old.where(np.array([names[n] not in (*training.guided, None) for n in old.classes], bool))
        if len(old.classes):
            classes = np.array([aspects.index(str(names[n])) for n in old.classes], np.int32)
            centres = Centres(np.vstack([centres.points, old.points]), np.append(centres.classes, classes))
    if len(training.guided) < len(aspects) or not (aspects or training.complete):
        settings = training.settings
        new = problems.discovered(remarks, space, namer, centres.points, settings.n_topics, settings.seed)
        classes = np.where(centres.classes < len(aspects), centres.classes, len(aspects) + len(new))
        classes = np.append(classes, len(aspects) + np.arange(len(new))).astype(np.int32)
        # They are named once their spans are known.
        aspects, centres = aspects + [""] * len(new), Centres(np.vstack([centres.points, new]), classes)
        training = replace(training, complete=True)

    def widened(labels: Labels) -> Labels:
        places = [len(training.aspects)] * (len(aspects) - len(training.aspects))
        return labels._replace(
            aspects=np.insert(labels.aspects, places, 0, axis=1),
            unasked=np.insert(labels.unasked, places, True, axis=1),
        )

    return replace(
        training,
        aspects=aspects,
        annotated=widened(training.annotated),
        seeds=widened(training.seeds),
        taught=list(map(widened, training.taught)),
        meaning=meaning._replace(centres=centres),
    )
