"""Learns what the lexicon lacks: from the corpus and its ratings, from pros and cons, and from labels.

Clauses of one review tend to agree. So a clause's surroundings are a noisy label for it that owes nothing
to its own words, and regressing on that label spreads the lexicon to the domain's words.
Labels then correct those weights, and tell how far to trust each kind of evidence.
"""

from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, logit, ndtri

from aspectra.kernels.sentiment import MODES
from aspectra.models.base import SpanTable, Training
from aspectra.models.segment.guide import ENCODED_WORDS, even_sample
from aspectra.models.sentiment.answers import LEADING, learn_idle
from aspectra.models.sentiment.clauses import HEADS, OPINION, PRAISE, Reading, chances
from aspectra.models.sentiment.encoded import fit_encoded
from aspectra.models.sentiment.lessons import Lesson, Text, side_labels
from aspectra.models.sentiment.lexicon import PROS, load_lexicon
from aspectra.models.sentiment.logistic import Examples, fit_logistic
from aspectra.models.sentiment.model import NONE, SentimentConfig, SentimentModel
from aspectra.text.batch import Batch
from aspectra.text.shard import CONJUNCTION, Segments, split_at

RARE = 5.0  # a token in one clause of e ** RARE is free to move; more common ones are held back
ROUNDS = 2
SURROUNDINGS = (1.0, 2.5)  # what the rest of the statement, and of the review, say of a clause
# Standard deviations, in log-odds: of the two noisy labels, and of a clause's own score in the end.
CONTEXT_SPREAD, RATING_SPREAD, OWN_SPREAD, LEAST_LEARNT = 2.0, 4.0, 2.2, 1.2
TRUSTED_CLAUSES = 300  # what is learnt from this many counts half
CORPUS_PRECISION, LABEL_PRECISION, EVIDENCE_PRECISION = 3.0, (3.0, 6.0, 0.5), 25.0  # the labels' is by head
FREE = 0.5  # the precision of an intercept
CORPUS_STEPS, LABEL_STEPS = 10, 20
FOLDS = 4
# A text with no verdict counts as most others with its question do. That begins where the first of these
# shares of their verdicts agree, and is certain at the second. A question that leads needs less.
UNLED, LED = (0.78, 0.9), (0.2, 0.8)


class SentimentFit:
    """A fit's `model`, and its `held_out` reading of the annotated reviews.

    `previous` is the model that this fit updates; its forms come first in the new vocabulary.
    """

    def __init__(self, training: Training, previous: SentimentModel | None = None) -> None:
        blank = self._blank = _blank(training, previous)
        sample, answered = training.sample, blank.answered(training.sample)
        if not answered.all():
            sample = blank.vocabulary.batch_of(list(compress(sample.reviews, answered)))
        corpus = self._corpus = Text.of(blank, sample)
        self._ratings = normal_scores(np.array([review.rating for review in sample.reviews], float))[
            corpus.reviews
        ]
        size, old_size = len(corpus.reviews), previous.clauses if previous else 0
        frequency = np.bincount(corpus.rows.indices, minlength=len(blank.tokens)) + 0.01
        self._stiffness = np.clip(-np.log(frequency / (size + 1)) / RARE, 0.1, 1) ** -4
        labels = [training.annotated, *training.taught, side_labels(sample, blank)]
        self._lessons = [Lesson.of(blank, each) for each in labels if len(each.weights)]
        # Where the lexicon is silent, the labels must tell praise from complaint first.
        self._needs_labels = np.count_nonzero(corpus.reading.rules) < size / 10 and not self._ratings.any()

        # An update averages the old model and the new one, by how many clauses each has seen.
        self._old, self._old_share = np.zeros(blank.tokens.shape), old_size / max(1, old_size + size)
        if previous:
            self._old[: len(previous.tokens)] = previous.tokens
        self._start = self._grown(None)
        weights = self._corrected(self._start, None)
        config = self._for_corpus(corpus.under(weights))
        if len(training.annotated.weights):
            config = self._calibrated(config, self._lessons[0])
        self.model = replace(blank, config=config, tokens=weights.astype(np.float32), clauses=old_size + size)
        if training.encoder:
            probe = even_sample(training, ENCODED_WORDS, filled=True)
            clauses = split_at(probe.shard, CONJUNCTION)
            spans = self.model(probe, SpanTable.of(clauses, 0 * clauses.first, np.ones(len(clauses.first))))
            if (heard := spans.sentiments != NONE).any():
                self.model = replace(self.model, encoded=fit_encoded(training, probe, spans.where(heard)))

    def held_out(self, batch: Batch, spans: SpanTable) -> SpanTable:
        """A stage for the annotated batch: each review is read with weights that never saw its labels."""
        folds = batch.shard.review_of(spans.segments.first) % FOLDS
        models = (replace(self.model, tokens=each.astype(np.float32), encoded=None) for each in self._folds)
        parts = [model(batch, spans.where(folds == fold)) for fold, model in enumerate(models)]
        first, last = map(np.concatenate, zip(*(part.segments for part in parts), strict=True))
        arrays = [name for name, column in spans._asdict().items() if isinstance(column, np.ndarray)]
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays
        }
        return SpanTable(Segments(first, last), **columns).where(np.argsort(first))

    @cached_property
    def _folds(self) -> list[np.ndarray]:
        starts = (self._grown(fold) if self._needs_labels else self._start for fold in range(FOLDS))
        return [self._corrected(start, fold) for fold, start in enumerate(starts)]

    def _grown(self, fold: int | None) -> np.ndarray:
        """The weights that the corpus gives, with any help from the labels outside a fold."""
        weights = self._old.copy()
        for _ in range(ROUNDS if len(self._ratings) else 0):
            anchors = self._corrected(weights, fold) if self._needs_labels else weights
            new = self._spread(self._corpus.under(anchors))
            weights[:, PRAISE] = self._old_share * self._old[:, PRAISE] + (1 - self._old_share) * new
        return weights

    def _spread(self, reading: Reading) -> np.ndarray:
        """The weights that best predict each clause's surroundings and rating from its own words."""
        rows, size = self._corpus.rows, len(self._ratings)
        context = np.column_stack(reading.context()) @ SURROUNDINGS
        targets = expit(CONTEXT_SPREAD * context / max(context.std(), 0.01) + RATING_SPREAD * self._ratings)
        # Praise and complaints count alike, so that common words don't soak up the base rate.
        share = (targets.sum() + 2) / (size + 4)
        votes = np.column_stack([(1 - targets) / (1 - share), targets / share]) / 2
        examples = _examples(rows, np.zeros(size), votes)
        weights = fit_logistic(examples, CORPUS_PRECISION * self._stiffness, CORPUS_STEPS)
        # The less the lexicon says, the more is left to these weights.
        spread = np.sqrt(max(LEAST_LEARNT**2, OWN_SPREAD**2 - reading.rules.var()))
        return weights * size / (size + TRUSTED_CLAUSES) * spread / max((rows @ weights).std(), 0.1)

    def _corrected(self, start: np.ndarray, fold: int | None) -> np.ndarray:
        """The weights moved toward every label outside a fold."""
        if not self._lessons:
            return start
        config, weights, parts = self._for_corpus(self._corpus.under(start)), start.copy(), []
        for lesson in self._lessons:
            reading, outside = lesson.text.under(start), lesson.text.reviews % FOLDS != fold
            praise, opinion = config.odds(reading)
            # A span's own words must bear out its label. A whole review's may owe it to their context.
            starts = [np.where(lesson.whole, praise, reading.own), opinion, config.requests(reading)]
            parts.append(
                (np.array(starts).T, lesson.votes(chances(praise, opinion)) * outside[:, None, None])
            )
        offsets, votes = map(np.concatenate, zip(*parts, strict=True))
        rows = sparse.vstack([lesson.text.rows for lesson in self._lessons], format="csr")
        used = np.unique(rows.indices)
        # Each source has an intercept, which is thrown away, and with it the bias of that source's sample.
        sources = sparse.block_diag([np.ones((len(lesson.whole), 1)) for lesson in self._lessons])
        features = sparse.hstack([rows[:, used], sources], format="csr")
        for head in HEADS:
            precision = np.append(LABEL_PRECISION[head] * self._stiffness[used], [FREE] * len(self._lessons))
            examples = _examples(features, offsets[:, head], votes[:, head])
            weights[used, head] += fit_logistic(examples, precision, LABEL_STEPS)[: len(used)]
        return weights

    def _for_corpus(self, corpus: Reading) -> SentimentConfig:
        """With the corpus's log-odds of praise, found by EM, and what a text with no verdict counts as."""
        config, odds = self._blank.config, 0.0
        scores = config.leaning(corpus)
        for _ in range(10):
            odds = logit((expit(scores + odds).sum() + TRUSTED_CLAUSES / 2) / (len(scores) + TRUSTED_CLAUSES))
        clauses, expected = corpus.clauses, []
        verdicts, questions = clauses.by_review(corpus.rules), clauses.highest(self._corpus.questions)
        # A text that only tells or asks something counts as well, and takes neither side.
        counted = (np.abs(verdicts) > 1) | (clauses.by_review(corpus.narration) > 0)
        for kind in range(len(config.expected)):
            sign, led = 1 if kind == PROS else -1, kind in LEADING
            own = sign * verdicts[(questions == kind) & counted]
            share = (np.sum(own > 1) + 1 + led) / (len(own) + 2)
            expected.append(sign * np.interp(share, LED if led else UNLED, (0, config.heading)))
        old, new = [config.base_rate, *config.expected], [odds, *expected]
        base_rate, *expected = np.average([old, new], 0, [self._old_share, 1 - self._old_share]).tolist()
        return replace(config, base_rate=base_rate, expected=tuple(expected))

    def _calibrated(self, config: SentimentConfig, lesson: Lesson) -> SentimentConfig:
        """The weights of the evidence, moved toward labels that the words' weights were not learnt from."""
        text = lesson.text
        learnt = np.choose((text.reviews % FOLDS)[:, None], [text.rows @ each for each in self._folds])
        reading = text.reading._replace(learnt=learnt)
        votes = lesson.votes(chances(*config.odds(reading))) * ~lesson.whole[:, None, None]
        evidence = reading.for_praise(config.base_rate)
        config = replace(config, praise=_moved(config.praise, evidence, votes[:, PRAISE]))
        evidence = reading.for_opinion(config.odds(reading)[0])
        config = replace(config, opinion=_moved(config.opinion, evidence, votes[:, OPINION]))
        evidence = reading.for_complaint()
        return replace(config, complaint=_moved(config.complaint, evidence, lesson.review_votes()))


def _examples(features: sparse.csr_array, offsets: np.ndarray, votes: np.ndarray) -> Examples:
    counts = votes.sum(axis=1)
    return Examples(features, offsets, votes[:, 1] / np.maximum(counts, 1e-9), counts)


def _moved(usual: tuple[float, ...], evidence: np.ndarray, votes: np.ndarray) -> tuple[float, ...]:
    examples = _examples(sparse.csr_array(evidence), evidence @ usual, votes)
    change = fit_logistic(examples, np.full(len(usual), EVIDENCE_PRECISION), LABEL_STEPS)
    return tuple((usual + change).tolist())


def _blank(training: Training, previous: SentimentModel | None) -> SentimentModel:
    """A model that has the lexicon, and a weight of 0 for each token."""
    vocabulary, lexicon = training.vocabulary, load_lexicon(training.vocabulary.languages)
    keys = lexicon.keys(vocabulary.forms)
    idle = learn_idle(training.sample, keys, vocabulary, lexicon)
    if previous:
        idle[: len(previous.idle)] |= previous.idle
    tokens = np.zeros((len(MODES) * len(vocabulary.forms), len(HEADS)), np.float32)
    config = previous.config if previous else SentimentConfig.under(lexicon)
    return SentimentModel(config, lexicon, vocabulary, keys, idle, tokens)


def normal_scores(ratings: np.ndarray) -> np.ndarray:
    """Ratings on any scale, by rank, as a standard normal would have them. A missing one is 0."""
    rated = np.isfinite(ratings)
    _, levels, counts = np.unique(ratings[rated], return_inverse=True, return_counts=True)
    scores = np.zeros(len(ratings))
    scores[rated] = ndtri((np.cumsum(counts) - counts / 2) / max(1, rated.sum()))[levels]
    return scores
