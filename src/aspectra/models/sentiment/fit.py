"""Learns what the lexicon lacks: from the corpus and its ratings, from pros and cons, and from labels.

Clauses of one review tend to agree. So a clause's surroundings are a noisy label for it that owes nothing
to its own words, and regressing on that label spreads the lexicon to the domain's words and phrases.
Labels then correct those weights, and tell how far to trust each kind of evidence.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit, ndtri

from aspectra.kernels.sentiment import MODES
from aspectra.models.base import PERSON, TEACHER, WHOLE_REVIEW, Labels, SpanTable, Training
from aspectra.models.segment.guide import ENCODED_WORDS, even_sample
from aspectra.models.sentiment.encoded import fit_encoded
from aspectra.models.sentiment.layout import IN_PROS, UNDER_PROS, Layout
from aspectra.models.sentiment.lexicon import load_lexicon, stem
from aspectra.models.sentiment.logistic import Examples, fit_logistic
from aspectra.models.sentiment.model import (
    HEADS,
    NEGATIVE,
    NEUTRAL,
    NONE,
    OPINION,
    POSITIVE,
    PRAISE,
    Reading,
    SentimentConfig,
    SentimentModel,
    Weights,
    weighed,
)
from aspectra.text.batch import Batch
from aspectra.text.shard import COMMA, CONJUNCTION, Segments, split_at

PAIR_COUNT = 3  # how often two words must follow each other to get a weight of their own
RARE = 5.0  # a feature in one clause of e ** RARE is free to move; more common ones are held back

ROUNDS = 2
# What the rest of the statement, its neighbours and the review say of a clause.
SURROUNDINGS = (1.0, 0.5, 2.0)
# Standard deviations, in log-odds: of the two noisy labels, and of a clause's own score in the end.
CONTEXT_SPREAD, RATING_SPREAD, OWN_SPREAD, LEAST_LEARNT = 2.0, 4.0, 2.2, 1.2
TRUSTED_CLAUSES = 300  # what is learnt from this many counts half
CORPUS_PRECISION, CORPUS_STEPS = 6.0, 10

LABEL_PRECISION, LABEL_STEPS = (3.0, 6.0, 0.5), 20  # by head
EVIDENCE_PRECISION = 40.0
UNMARKED = 0.3  # how much text that has no aspect counts as neutral
SIDES = 0.5  # the weight of an item in a list of pros or cons
FOLDS = 4
# A label on a whole review, or a classifier's on a lone clause, says nothing of facts or of context.
ROUGH = WHOLE_REVIEW, TEACHER


class Text(NamedTuple):
    """A batch's clauses as the lexicon reads them, and a row of features for each."""

    reading: Reading
    rows: sparse.csr_array

    def under(self, weights: np.ndarray) -> Reading:
        return self.reading._replace(learnt=self.rows @ weights)


class Lesson(NamedTuple):
    """S labels of a text.

    pooling  [S, clauses]  each clause's share of a label's words
    targets  [S, HEADS]    the probability of praise, of an opinion and of a request
    counts   [S, HEADS]    how much each counts; 0 where the label says nothing of it
    folds    [S]           the fold of each label's review
    """

    text: Text
    pooling: sparse.csr_array
    targets: np.ndarray
    counts: np.ndarray
    sources: np.ndarray
    folds: np.ndarray


class SentimentFit:
    """A fit's `model`, and its `held_out` reading of the annotated reviews.

    `previous` is the model that this fit updates; its forms come first in the new vocabulary.
    """

    def __init__(self, training: Training, previous: SentimentModel | None = None) -> None:
        self._blank = _blank(training, previous)
        self._features = _features(self._blank)
        corpus, sample = self._text(training.sample), training.sample
        frequency = np.bincount(corpus.rows.indices, minlength=corpus.rows.shape[1]) + 0.01
        self._stiffness = np.clip(-np.log(frequency / (corpus.rows.shape[0] + 1)) / RARE, 0.1, 1) ** -4
        labels = [training.annotated, *training.taught, _sides(sample, self._blank)]
        self._lessons = [self._lesson(each) for each in labels if len(each.weights)]

        ratings = normal_scores(np.array([review.rating for review in sample.reviews], float))
        ratings = ratings[sample.shard.review_of(corpus.reading.clauses.edges[:-1])]
        size, old_size = len(ratings), previous.clauses if previous else 0
        old = np.zeros((self._features.shape[1], len(HEADS)))
        if previous:
            old[: self._features.shape[0]] = _carried(previous, self._blank)
        # An update averages the old model and the new one, by how many clauses each has seen.
        old_share = old_size / max(1, old_size + size)

        def grown(fold: int | None) -> np.ndarray:
            weights = old
            # Where the lexicon is silent, the labels must tell praise from complaint first.
            anchors = self._corrected(old, fold) if self._needs_labels else old
            for _ in range(ROUNDS):
                weights = old.copy()
                new = self._grow(corpus, corpus.under(anchors), ratings)
                weights[:, PRAISE] = old_share * old[:, PRAISE] + (1 - old_share) * new
                anchors = self._corrected(weights, fold) if self._needs_labels else weights
            return weights

        self._needs_labels = np.count_nonzero(corpus.reading.rules) < size / 10 and not ratings.any()
        self._grown, self._start = grown, grown(None)
        weights = self._corrected(self._start, None)
        config = _for_corpus(corpus.under(weights), self._blank.config)
        if previous:
            config = _averaged(previous.config, config, old_share)
        self.model = replace(self._with(weights), config=self._calibrated(config), clauses=old_size + size)
        if training.encoder:
            probe = even_sample(training, ENCODED_WORDS, filled=True)
            clauses = split_at(probe.shard, CONJUNCTION)
            spans = self.model(probe, SpanTable.of(clauses, 0 * clauses.first, np.ones(len(clauses.first))))
            if (heard := spans.sentiments != NONE).any():
                self.model = replace(self.model, encoded=fit_encoded(training, probe, spans.where(heard)))

    def held_out(self, batch: Batch, spans: SpanTable) -> SpanTable:
        """A stage for the annotated batch: each review is read with weights that never saw its labels."""
        folds = batch.shard.review_of(spans.segments.first) % FOLDS
        parts = [
            replace(self._with(weights), config=self.model.config)(batch, spans.where(folds == fold))
            for fold, weights in enumerate(self._folds)
        ]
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

    def _with(self, weights: np.ndarray) -> SentimentModel:
        tokens = (self._features @ weights).astype(np.float32)
        return replace(self._blank, weights=Weights(tokens, self._blank.weights.pairs))

    def _text(self, batch: Batch, segments: Segments | None = None) -> Text:
        model, cues = self._blank, self._blank.cues(batch)
        reading = model.read(batch.shard, cues, segments)
        damping, edges = reading.clauses.damping(model.config.typical_words), reading.clauses.edges
        tokens = np.column_stack(model.weights.rows(batch.shard, cues.modes)).ravel()
        known = np.flatnonzero(tokens >= 0)
        starts = np.searchsorted(known, 2 * edges)
        shape = (len(damping), self._features.shape[0])
        rows = sparse.csr_array((np.repeat(damping, np.diff(starts)), tokens[known], starts), shape=shape)
        return Text(reading, rows @ self._features)

    def _lesson(self, labels: Labels) -> Lesson:
        text, sentiments = self._text(labels.batch, labels.segments), labels.sentiments.astype(float)
        sentiments[:, NEUTRAL] += UNMARKED * (sentiments.sum(axis=1) == 0) * labels.aspects[:, -1]
        polar = sentiments[:, NEGATIVE] + sentiments[:, POSITIVE]
        counts = np.column_stack([polar, sentiments.sum(axis=1), labels.requests.sum(axis=1)])
        targets = np.column_stack([sentiments[:, POSITIVE], polar, labels.requests[:, 1]])
        targets /= np.maximum(counts, 1e-9)
        counts *= labels.weights[:, None]
        counts[np.isin(labels.sources, ROUGH), OPINION] = 0
        folds = labels.batch.shard.review_of(labels.segments.first) % FOLDS
        return Lesson(
            text, text.reading.clauses.pooling(labels.segments), targets, counts, labels.sources, folds
        )

    def _grow(self, corpus: Text, reading: Reading, ratings: np.ndarray) -> np.ndarray:
        """The weights that best predict each clause's surroundings and rating from its own words."""
        size, nothing = len(ratings), np.zeros(corpus.rows.shape[1])
        if not size:
            return nothing
        context = weighed(
            np.column_stack(reading.clauses.context(reading.voice(self._blank.config))), SURROUNDINGS
        )
        targets = expit(CONTEXT_SPREAD * context / max(context.std(), 0.01) + RATING_SPREAD * ratings)
        # Praise and complaints count alike, so that common words don't soak up the base rate.
        share = (targets.sum() + 2) / (size + 4)
        praise, complaint = targets / share / 2, (1 - targets) / (1 - share) / 2
        examples = Examples(corpus.rows, np.zeros(size), praise / (praise + complaint), praise + complaint)
        weights = fit_logistic(examples, CORPUS_PRECISION * self._stiffness, CORPUS_STEPS)
        # The less the lexicon says, the more is left to these weights.
        spread = np.sqrt(max(LEAST_LEARNT**2, OWN_SPREAD**2 - reading.rules.var()))
        return weights * size / (size + TRUSTED_CLAUSES) * spread / max((corpus.rows @ weights).std(), 0.1)

    def _corrected(self, start: np.ndarray, fold: int | None) -> np.ndarray:
        """The weights moved toward every label outside a fold."""
        if not self._lessons:
            return start
        config, weights, parts = self._blank.config, start.copy(), []
        for lesson in self._lessons:
            reading, summing = lesson.text.under(start), lesson.pooling.sqrt()
            praise = weighed(reading.for_praise(config), config.praise)
            opinion = weighed(reading.for_opinion(config, praise), config.opinion)
            offsets = np.column_stack(
                [summing @ reading.own, lesson.pooling @ opinion, lesson.pooling @ reading.request(config)]
            )
            counts = lesson.counts * (lesson.folds != fold)[:, None]
            parts.append((summing @ lesson.text.rows, offsets, lesson.targets, counts, lesson.sources))
        rows, *others = zip(*parts, strict=True)
        features, (offsets, targets, counts, sources) = (
            sparse.vstack(rows, format="csr"),
            map(np.concatenate, others),
        )
        used = np.unique(features.indices)
        features = features[:, used]
        for head in HEADS:
            if (chosen := np.flatnonzero(counts[:, head])).size:
                examples = Examples(
                    features[chosen], *(each[chosen, head] for each in (offsets, targets, counts))
                )
                precision = LABEL_PRECISION[head] * self._stiffness[used]
                weights[used, head] += _apart_from_base_rates(examples, sources[chosen], precision)
        return weights

    def _calibrated(self, config: SentimentConfig) -> SentimentConfig:
        """The weights of the evidence, moved toward labels that the words' weights were not learnt from."""
        parts = [
            (
                lesson,
                lesson.text.under(weights),
                lesson.pooling[lesson.folds == fold].tocoo(),
                lesson.folds == fold,
            )
            for lesson in self._lessons
            if not np.isin(lesson.sources, ROUGH).all()
            for fold, weights in enumerate(self._folds)
        ]
        for head, name in ((PRAISE, "praise"), (OPINION, "opinion")):
            usual, columns = np.array(getattr(config, name)), []
            for lesson, reading, shares, chosen in parts:
                evidence = reading.for_praise(config)
                if head == OPINION:
                    evidence = reading.for_opinion(config, weighed(evidence, config.praise))
                labels = np.flatnonzero(chosen)[shares.row]
                counts = lesson.counts[labels, head] * shares.data * ~np.isin(lesson.sources[labels], ROUGH)
                columns.append(
                    (evidence[shares.col], lesson.targets[labels, head], counts, lesson.sources[labels])
                )
            if columns:
                evidence, targets, counts, sources = map(np.concatenate, zip(*columns, strict=True))
                examples = Examples(sparse.csr_array(evidence), weighed(evidence, usual), targets, counts)
                precision = np.full(len(usual), EVIDENCE_PRECISION)
                moved = usual + _apart_from_base_rates(examples, sources, precision, spared=PERSON)
                config = replace(config, **{name: tuple(moved.tolist())})  # type: ignore[arg-type]
        return config


def _blank(training: Training, previous: SentimentModel | None) -> SentimentModel:
    """A model that has the lexicon, and a weight of 0 for each token and each frequent pair."""
    vocabulary, lexicon = training.vocabulary, load_lexicon(training.vocabulary.languages)
    size, none = len(MODES) * len(vocabulary.forms), np.zeros((0, 2), np.int32)
    weights = Weights(np.zeros((size, len(HEADS)), np.float32), none)
    model = SentimentModel(SentimentConfig(), lexicon, vocabulary, lexicon.keys(vocabulary.forms), weights)
    seen = []
    for batch in (training.sample, training.annotated.batch):
        tokens = weights.rows(batch.shard, model.cues(batch).modes)[0].astype(np.int64)
        paired = (tokens[:-1] >= 0) & (tokens[1:] >= 0) & (batch.shard.gaps[1:] < CONJUNCTION)
        seen.append((tokens[:-1] << 32 | tokens[1:])[paired])
    codes, counts = np.unique(np.concatenate(seen), return_counts=True)
    old = previous.weights.pairs if previous else none
    codes = np.union1d(codes[counts >= PAIR_COUNT], _codes(old))
    pairs = np.column_stack([codes >> 32, codes & 0xFFFFFFFF]).astype(np.int32)
    return replace(model, weights=Weights(np.zeros((size + len(pairs), len(HEADS)), np.float32), pairs))


def _codes(pairs: np.ndarray) -> np.ndarray:
    return pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1]


def _features(model: SentimentModel) -> sparse.csr_array:
    """[tokens and pairs, features]: each is a feature, and a token also has its stem's, in its mode."""
    vocabulary, numbers = model.vocabulary, dict[str, int]()
    stems = np.array(
        [numbers.setdefault(key, len(numbers)) for key in stem(vocabulary.forms, vocabulary.language)], int
    )
    shared = (len(MODES) * stems[:, None] + np.array(MODES)).ravel()
    size = len(model.weights.tokens)
    places = np.append(np.arange(size), np.arange(len(shared))), np.append(np.arange(size), size + shared)
    return sparse.csr_array((np.ones(len(places[0])), places), shape=(size, size + len(MODES) * len(numbers)))


def _carried(previous: SentimentModel, model: SentimentModel) -> np.ndarray:
    """An earlier model's weights, in the rows that they have now."""
    weights, pairs = np.zeros(model.weights.tokens.shape), model.weights.pairs
    old = previous.weights
    places = len(weights) - len(pairs) + np.searchsorted(_codes(pairs), _codes(old.pairs))
    weights[np.append(np.arange(len(old.tokens) - len(old.pairs)), places)] = old.tokens
    return weights


def _sides(batch: Batch, model: SentimentModel) -> Labels:
    """A label for each item under a heading or in a column of pros or cons, even one beside the text."""
    apart = [
        review
        for review in batch.reviews
        if any(c and c not in review.text for c in (review.pros, review.cons))
    ]
    lists = [replace(review, text=f"{review.pros or ''}\n{review.cons or ''}") for review in apart]
    sides = Layout.of(batch, model.cues(batch).keys, model.lexicon).sides
    chosen = np.unique(batch.shard.review_of(np.flatnonzero(sides))).tolist()
    batch = model.vocabulary.batch_of([batch.reviews[number] for number in chosen] + lists)
    layout, items = Layout.of(batch, model.cues(batch).keys, model.lexicon), split_at(batch.shard, COMMA)
    items = layout.trimmed(SpanTable.of(items, items.first, items.first)).segments
    labels = Labels.of(batch, items, np.zeros((len(items.first), 1), np.float32), WHOLE_REVIEW)
    sides = layout.sides[items.first]
    labels.sentiments[
        np.arange(len(sides)), np.where(np.isin(sides, (UNDER_PROS, IN_PROS)), POSITIVE, NEGATIVE)
    ] = 1
    return labels._replace(weights=labels.weights * SIDES).where(sides > 0)


def _for_corpus(corpus: Reading, config: SentimentConfig) -> SentimentConfig:
    """With the corpus's own log-odds of praise, which are found by EM."""
    scores, odds = weighed(corpus.for_praise(config), (0, *config.praise[1:-1], 0)), 0.0
    for _ in range(10):
        odds = logit((expit(scores + odds).sum() + TRUSTED_CLAUSES / 2) / (len(scores) + TRUSTED_CLAUSES))
    return replace(config, base_rate=float(odds))


def _averaged(old: SentimentConfig, new: SentimentConfig, share: float) -> SentimentConfig:
    def mean(one: Sequence[float], other: Sequence[float]) -> tuple[float, ...]:
        return tuple(share * a + (1 - share) * b for a, b in zip(one, other, strict=True))

    (base_rate,) = mean([old.base_rate], [new.base_rate])
    praise, opinion = mean(old.praise, new.praise), mean(old.opinion, new.opinion)
    return replace(old, praise=praise, opinion=opinion, base_rate=base_rate)


def _apart_from_base_rates(
    examples: Examples, sources: np.ndarray, precision: np.ndarray, spared: int | None = None
) -> np.ndarray:
    """Weights around 0, fitted beside a free intercept for each source but the `spared` one.

    The intercepts are thrown away, and with them the share of complaints in whatever each source was shown.
    """
    others = np.setdiff1d(sources, [] if spared is None else [spared])
    features = sparse.hstack([examples.features, sparse.csr_array(sources[:, None] == others)], format="csr")
    precision = np.append(precision, np.full(len(others), 0.5))
    weights = fit_logistic(examples._replace(features=features), precision, LABEL_STEPS)
    return weights[: examples.features.shape[1]]


def normal_scores(ratings: np.ndarray) -> np.ndarray:
    """Ratings on any scale, by rank, as a standard normal would have them. A missing one is 0."""
    rated = np.isfinite(ratings)
    _, levels, counts = np.unique(ratings[rated], return_inverse=True, return_counts=True)
    scores = np.zeros(len(ratings))
    scores[rated] = ndtri((np.cumsum(counts) - counts / 2) / max(1, rated.sum()))[levels]
    return scores
