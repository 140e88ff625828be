"""The part of pretrained models in a fit: choosing them, tuning the encoder, and the teachers' labels."""

from dataclasses import replace

import numpy as np

from aspectra.config import SegmentConfig
from aspectra.errors import AspectraError, warn
from aspectra.models.base import PERSON, TEACHER, WHOLE_REVIEW, Labels, Remarks, SpanTable, Training
from aspectra.models.meaning.fit import with_encoder
from aspectra.models.problems import described
from aspectra.models.segment.classifier import softmax
from aspectra.models.segment.cuts import pieces_of, segments_of
from aspectra.models.segment.guide import ENCODED_WORDS, Learner, even_sample
from aspectra.settings import Settings
from aspectra.teachers import encoder as models
from aspectra.teachers.encoder import AUTO, Pretrained, load_encoder, teachers_of, vector_teacher
from aspectra.teachers.reading import Encoder
from aspectra.text.shard import CONJUNCTION, split_at
from aspectra.text.vocabulary import Vocabulary

LEAST_FORMS = 10_000
# Tuning needs this many labelled reviews. People's are kept out of it, up to this share and number.
LEAST_TUNED, KEPT_SHARE, MOST_KEPT = 100, 0.2, 100
# Multiplications that a teacher of sentiment spends on the sample.
SENTIMENT_WORK = 3e12
# What a teacher's labels count beside a person's, and the powers that its probabilities are raised to.
ASPECT_WEIGHT, SENTIMENT_WEIGHT = 0.25, 0.5
ASPECT_POWER, SENTIMENT_POWER = 2.0, 0.5


def widened(vocabulary: Vocabulary, settings: Settings) -> Vocabulary:
    """A small corpus's vocabulary, filled up with the teacher's commonest words."""
    teacher = vector_teacher(settings, vocabulary.languages)
    if not teacher or vocabulary.language != "en":
        return vocabulary
    known, terms = set(vocabulary.forms), set(vocabulary.terms)
    words = [word for word in teacher.words() if len(word) > 2 and word not in known]
    # Another inflection of a term is read as that term already.
    new = [word for word, key in zip(words, vocabulary.analyser.keys(words), strict=True) if key not in terms]
    new = new[: max(0, LEAST_FORMS - len(known))]
    form_terms = np.pad(vocabulary.form_terms, (0, len(new)), constant_values=-1)
    return replace(vocabulary, forms=vocabulary.forms + new, form_terms=form_terms)


def with_pretrained(training: Training) -> Training:
    """With its encoder, tuned if there are enough labels, and with the teachers' labels of sentiment."""
    teachers = teachers_of(training.settings, training.vocabulary.languages)
    readers = [name for name, teacher in teachers.items() if not teacher.classifies]
    unused = readers[1:-1] if training.guided and not training.settings.encoder else readers[1:]
    if idle := [name for name in unused if name in training.settings.teacher]:
        warn(
            f"The teacher {' and '.join(idle)} is not used. Of several sentence encoders, the quickest gives "
            "word vectors, and the largest teaches the aspects that you name, unless there is an `encoder`."
        )
    if training.settings.encoder:
        training = _with_encoder(training)
    taught = [_sentiments(training, one) for one in teachers.values() if one.classifies]
    return replace(training, taught=taught)


def _with_encoder(training: Training) -> Training:
    name, labels = str(training.settings.encoder), training.annotated
    reviews = labels.batch.shard.review_of(labels.segments.first)
    placed = np.unique(reviews[labels.sources != WHOLE_REVIEW])
    enough = len(placed) >= LEAST_TUNED
    if name == AUTO:
        from aspectra.teachers.transformer import device

        # In the time that a CPU has, the small model learns more than the large one.
        english = models.SMALL if enough and device().type == "cpu" else models.LARGE
        name = english if training.vocabulary.languages == ["en"] else models.MULTILINGUAL
        training = replace(training, settings=replace(training.settings, encoder=name))
    model = load_encoder(name)
    if model.classifies:
        raise AspectraError(f"{name} is a sentiment classifier, not an encoder. Give it as `teacher`.")
    if not (enough and model.tunable):
        return replace(training, encoder=Pretrained(name, model.fingerprint))

    from aspectra.models.tuning import tune
    from aspectra.teachers.transformer import TorchEncoder

    assert isinstance(model, TorchEncoder)
    # Only reviews that the tuning never saw can estimate the F1.
    rng, by_people = np.random.default_rng(0), np.setdiff1d(reviews, reviews[labels.sources != PERSON])
    kept = rng.permutation(by_people)[: min(int(KEPT_SHARE * len(placed)), MOST_KEPT)]
    adapters = tune(model, labels.where(~np.isin(reviews, kept)), training.settings.seed, training.progress)
    tuned = Pretrained(name, model.fingerprint, adapters)
    return replace(training, encoder=tuned, tuned_on=np.setdiff1d(reviews, kept).tolist())


def with_taught_aspects(training: Training) -> Training:
    """With what the classifier makes of the sample when it reads with the strongest teacher."""
    teachers = teachers_of(training.settings, training.vocabulary.languages)
    readers = [Pretrained(name, one.fingerprint) for name, one in teachers.items() if not one.classifies]
    if training.encoder or not (readers and training.guided):
        return training
    assert training.meaning
    training.progress("Asking the teacher for aspects", 0, None)
    batch = even_sample(training, ENCODED_WORDS, filled=True)
    segments = segments_of(pieces_of(batch.shard, SegmentConfig()))
    ones = np.ones(len(segments.first), np.float32)
    remarks = Remarks(batch, SpanTable.of(segments, ones, ones), ones)
    space = with_encoder(training.meaning.space, readers[-1], remarks, training.vocabulary)
    centres = described(training.guidance, training.guided, training.aspects, space, training.vocabulary)
    meaning = training.meaning._replace(space=space, centres=centres)
    learner = Learner(replace(training, meaning=meaning), SegmentConfig())
    scores = learner.guide(learner.words).classifier.scores(batch, segments)
    labels = Labels.of(batch, segments, softmax(ASPECT_POWER * scores), TEACHER)
    weighted = labels._replace(weights=labels.weights * ASPECT_WEIGHT)
    return replace(training, taught=[*training.taught, weighted])


def _sentiments(training: Training, teacher: Encoder) -> Labels:
    training.progress("Asking the teacher for sentiment", 0, None)
    batch = even_sample(training, teacher.affordable(SENTIMENT_WORK), filled=True)
    clauses = split_at(batch.shard, CONJUNCTION)
    found = teacher.encode(batch.strings(clauses)) ** SENTIMENT_POWER
    labels = Labels.of(batch, clauses, np.zeros((len(found), len(training.aspects) + 1), np.float32), TEACHER)
    return labels._replace(
        sentiments=found / found.sum(axis=1, keepdims=True), weights=labels.weights * SENTIMENT_WEIGHT
    )
