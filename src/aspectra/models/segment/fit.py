"""Fits the segment model: word vectors, then a classifier from the labels, then topics under its guidance."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from aspectra import limits
from aspectra.config import SegmentConfig
from aspectra.errors import warn
from aspectra.kernels import segments
from aspectra.kernels.pieces import spread
from aspectra.kernels.segments import Pieces
from aspectra.models.base import PERSON, WHOLE_REVIEW, Labels, Previous, Scorer, Topics, Training
from aspectra.models.segment.classifier import Classifier, Examples, matching_shift, softmax, train
from aspectra.models.segment.cuts import USUAL_LENGTH, learn_cuts, pieces_of, segments_of
from aspectra.models.segment.discovery import discover
from aspectra.models.segment.encoding import EncoderScorer, with_teacher
from aspectra.models.segment.features import Usage, combined, learn_usage, unit_rows, unweighted, weighted
from aspectra.models.segment.model import SegmentModel, calibrated, class_scores, margins, posteriors
from aspectra.models.segment.topics import (
    Assignments,
    Counts,
    Prior,
    Supervision,
    sample_briefly,
    sample_corpus,
    unigram_of,
)
from aspectra.text.batch import Batch
from aspectra.text.shard import REVIEW

# Words of the corpus for short runs of the sampler, and for measuring the classes' shares.
SAMPLE_WORDS, PROBE_WORDS, ENCODED_WORDS = 120_000, 40_000, 6_000
# With no annotations to drown out, seeds can pull harder against the regulariser.
SEED_WEIGHT, SEEDS_ALONE = 4.0, 3.0
USUAL_UNMARKED = 0.2
# Marking a doubtful span costs less F1 than missing it.
UNMARKED_DISCOUNT = 0.8
# How many annotated words the guessed shares, and USUAL_UNMARKED, are worth.
SHARE_PRIOR_WORDS, UNMARKED_PRIOR = 600, 100
# Annotated shares are only a sample of the corpus's, so scores move part of the way toward matching them.
MATCHING = 0.55
WHOLE_REVIEW_ROUNDS = 2
DEFAULT_PHI = 1e-3

# Each topic starts with this share of the corpus's tokens as background, within these bounds. That starves
# spare topics, which would otherwise split a subject; more would merge a small corpus's subjects.
SMOOTHING_SHARE = 1 / 30
SMOOTHING_TOKENS = (100.0, 1000.0)
CONCENTRATION = 10.0
LEAST_FREE = 4
LEAST_TOPICS, MOST_TOPICS = 14, 64
LEAST_GAIN = 0.01
LEAST_TOKENS = 400
TRIAL_SWEEPS = 8
POINTS_PER_TOPIC = 200
NEW_ASPECT_TOPICS = 2

FOLDS, LEAST_REVIEWS = 5, 10
USUAL_CALIBRATION, CALIBRATION_PRIOR = np.array([0.26, -0.5]), 10.0


def fit(training: Training, config: SegmentConfig) -> SegmentModel:
    previous = training.previous
    old = previous.model if previous else None
    assert old is None or isinstance(old, SegmentModel)
    training.progress("Learning word vectors", 0, None)
    learner = Learner(training, config, _usage(training, old))

    training.progress("Choosing topics", 0, None)
    guide = learner.guide(learner.words)
    if previous and old:
        owner, classes, base = _carried_over(old, previous, training)
    else:
        owner, classes, base = _choose_owners(learner, guide), None, None
    estimate, calibration = _validate(learner, owner, base)

    prior, counts, (annotated, _) = learner.start(guide, owner, base)
    counts, trace = sample_corpus(training, guide.supervision, prior, counts, annotated)
    if classes is None:
        topics, _ = posteriors(*learner.probe, guide.scorers, prior.chain(counts), config)
        classes = discover(counts.terms, topics, owner, len(training.aspects), learner.vectors)

    chain = prior.chain(counts, config.caution)
    gamma = np.eye(len(training.aspects) + 1)[owner] + guide.supervision.phi
    gamma /= gamma.sum(axis=1, keepdims=True)
    return SegmentModel(
        config=config,
        topics=Topics(counts.terms, chain.alpha, prior.smoothing / len(counts.terms), gamma, classes, trace),
        chain=chain,
        classifier=guide.classifier,
        encoder=guide.encoder,
        calibration=calibration,
        usage=learner.usage._replace(vectors=learner.usage.vectors.astype(np.float16)),
        segments=counts.segments,
        estimate=estimate,
    )


class Guide(NamedTuple):
    """What the labels in `words` teach before any topic is fitted. `supervision` needs no encoder."""

    words: np.ndarray
    hazard: np.ndarray
    classifier: Classifier
    encoder: EncoderScorer | None
    supervision: Supervision

    @property
    def scorers(self) -> list[Scorer]:
        return [self.classifier, self.encoder] if self.encoder else [self.classifier]


class Learner:
    """Holds the text that a fit works on, so that each fold of cross-validation only has to change labels.

    `annotated`, `sample` and `probe` are each a batch and its pieces. `words[p, c]` counts the words of
    annotated piece p in class c, where the last class is "no aspect".
    """

    def __init__(self, training: Training, config: SegmentConfig, usage: Usage) -> None:
        self.training, self.config, self.usage = training, config, usage
        self.features = weighted(training.vocabulary, usage.occurrences, usage.n_clauses)
        self.vectors = with_teacher(usage.trusted(), training, self.features, usage.occurrences)
        encoded = training.encoder and training.aspects
        self.annotated, self.sample, self.probe = (
            (batch, pieces_of(batch.shard, config))
            for batch in (
                training.annotated.batch,
                _even_sample(training, SAMPLE_WORDS),
                _even_sample(training, ENCODED_WORDS if encoded else PROBE_WORDS, filled=True),
            )
        )
        self.encoder = None
        if encoded:
            batch, pieces = self.probe
            self.encoder = EncoderScorer.around(training, config.sentence_share, batch, segments_of(pieces))

        self.words, self.weights, self.sources = _by_piece(training.annotated, self.annotated[1])
        self.taught = [self._taught_examples(labels) for labels in training.taught if labels.aspects.any()]

    def guide(self, words: np.ndarray) -> Guide:
        training, (probe, pieces) = self.training, self.probe
        placed, by_people = (
            words * (self.sources != WHOLE_REVIEW)[:, None],
            words * (self.sources == PERSON)[:, None],
        )
        carry, hazard = learn_cuts(self.annotated[1], placed)
        lengths = np.diff(pieces.edges)
        # Without any example of "no aspect", the shares are all that says where it begins.
        matching = MATCHING if placed[:, -1].any() else 1.0

        def trained(examples: Examples) -> tuple[Classifier, np.ndarray]:
            table, bias, dense = train(examples, self.vectors, carry, self.config)
            return Classifier(self.features, self._linked(table), bias, carry, self.config), dense

        def shifted(classifier: Classifier, scores: np.ndarray) -> Classifier:
            return classifier._replace(
                bias=classifier.bias + matching * matching_shift(scores, lengths, shares)
            )

        classifier, dense = trained(examples := self._examples(words))
        # A label on a whole review goes to the pieces that speak for it, by expectation maximisation.
        vague = np.flatnonzero((self.sources == WHOLE_REVIEW) & (np.count_nonzero(words, axis=1) > 1))
        for _ in range(WHOLE_REVIEW_ROUNDS if len(vague) else 0):
            beliefs = softmax(2 * classifier.scores(self.annotated[0], segments_of(self.annotated[1])))[vague]
            beliefs = (beliefs + 1e-6) * (self.words[vague] > 0)
            words = words.copy()
            words[vague] = beliefs * (self.words[vague].sum(axis=1) / beliefs.sum(axis=1))[:, None]
            classifier, dense = trained(examples := self._examples(words))
        scores = classifier.scores(probe, segments_of(pieces))
        if encoder := self.encoder and self.encoder._replace(dense=dense):
            scores += encoder.scores(probe, segments_of(pieces))
        shares = (
            _shares(by_people, _guessed_shares(training, scores, lengths)) if training.aspects else np.ones(1)
        )
        classifier = plain = shifted(classifier, scores)
        if encoder:
            plain, _ = trained(examples._replace(encoded=examples.encoded[:, :0]))
            plain = shifted(plain, plain.scores(probe, segments_of(pieces)))
        supervision = Supervision(plain, shares, training.settings.phi or DEFAULT_PHI)
        return Guide(words, hazard, classifier, encoder, supervision)

    def start(
        self, guide: Guide, owner: np.ndarray, base: Counts | None = None
    ) -> tuple[Prior, Counts, list[Assignments]]:
        """The sampler's start, on the annotated reviews and the sample.

        Each class's pieces, as the classifier sees them, are dealt among its topics by k-means.
        """
        training, settings, supervision = self.training, self.training.settings, guide.supervision
        term_counts = training.vocabulary.term_counts
        smoothing = float(np.clip(SMOOTHING_SHARE * term_counts.sum(), *SMOOTHING_TOKENS))
        prior = Prior(
            owner=owner,
            unigram=unigram_of(term_counts),
            smoothing=settings.eta * len(term_counts) if settings.eta else smoothing,
            concentration=settings.alpha * len(owner) if settings.alpha else CONCENTRATION,
            hazard=guide.hazard,
            base=base or Counts(np.zeros((len(term_counts), len(owner)), np.float32), np.zeros(len(owner))),
            factors=training.factors,
            sigma=settings.inference.sigma,
            config=self.config,
        )
        believed = [supervision.beliefs(*self.annotated, guide.words), supervision.beliefs(*self.sample)]
        links = guide.classifier.carry.astype(np.float32)
        groups, nearby, terms = [], [], []
        # The annotated reviews' random streams follow the engine's.
        firsts = [training.engine.n_reviews, 0]
        for (batch, pieces), beliefs, first in zip(
            [self.annotated, self.sample], believed, firsts, strict=True
        ):
            groups.append(Assignments.fresh(batch.shard.terms, pieces, supervision.evidence(beliefs), first))
            nearby.append(
                spread(self.features.matrix(batch.shard, pieces.edges) @ self.vectors, links[pieces.gaps])
            )
            terms.append(_term_matrix(batch.shard.terms, pieces, len(term_counts)))

        beliefs, points, rng = (
            np.vstack(believed),
            unit_rows(np.vstack(nearby)),
            np.random.default_rng(settings.seed),
        )
        memberships = np.zeros((len(points), len(owner)), np.float32)
        for own_class in np.unique(owner):
            topics = np.flatnonzero(owner == own_class)
            nearest = _k_means(points, beliefs[:, own_class], len(topics), rng)
            memberships[np.arange(len(points)), topics[nearest]] = beliefs[:, own_class]
        # Topics that an earlier fit filled start from its counts alone.
        memberships[:, prior.base.segments > 0] = 0
        counts = Counts(sparse.vstack(terms).T @ memberships, memberships.sum(axis=0, dtype=np.float64))
        return prior, counts, groups

    def _examples(self, words: np.ndarray) -> Examples:
        annotated = self._piece_examples(*self.annotated, words, self.weights)
        return Examples.stacked([annotated, *self.taught, self._seed_examples(alone=not words.any())])

    def _taught_examples(self, labels: Labels) -> Examples:
        pieces = pieces_of(labels.batch.shard, self.config)
        return self._piece_examples(labels.batch, pieces, *_by_piece(labels, pieces)[:2])

    def _piece_examples(
        self, batch: Batch, pieces: Pieces, words: np.ndarray, weights: np.ndarray
    ) -> Examples:
        """A longer piece counts for more, but not in proportion: its words are right or wrong together."""
        rows = np.flatnonzero(words.any(axis=1))
        gaps = np.where(np.diff(rows, prepend=-2) == 1, pieces.gaps[rows], REVIEW).astype(np.uint8)
        targets = (
            words[rows] * weights[rows, None] / np.sqrt(USUAL_LENGTH * words[rows].sum(axis=1, keepdims=True))
        )
        encoded = self.encoder.vectors(batch, segments_of(pieces)) if self.encoder else words[:, :0]
        return Examples(self.features.matrix(batch.shard, pieces.edges)[rows], gaps, encoded[rows], targets)

    def _seed_examples(self, alone: bool) -> Examples:
        """A row for each seed. An encoder also knows those that the corpus lacks."""
        seeds = self.training.seeds
        seeds = seeds.where((seeds.batch.shard.terms >= 0) | bool(self.encoder))
        columns = seeds.batch.shard.terms[seeds.segments.first]
        known = np.flatnonzero(columns >= 0)
        shape = len(columns), len(self.features.weights)
        words = sparse.csr_array((np.ones(len(known), np.float32), (known, columns[known])), shape)
        targets = SEED_WEIGHT * (SEEDS_ALONE if alone else 1) * seeds.weights[:, None] * seeds.aspects
        encoded = self.encoder.of_texts(seeds.batch.texts) if self.encoder else targets[:, :0]
        return Examples(words, np.full(len(columns), REVIEW, np.uint8), encoded, targets)

    def _linked(self, table: np.ndarray) -> np.ndarray:
        """Must-linked words share the mean of their weights."""
        weights = self.features.weights[:, None]
        for factor in self.training.factors:
            if factor.kind == "must_link":
                terms = list(factor.terms)
                table[terms] = np.mean(table[terms] * weights[terms], axis=0) / weights[terms]
        return table


def _by_piece(labels: Labels, pieces: Pieces) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each piece's labelled words in each class (float32[P, C]), and its labels' weight and source."""
    owners = labels.word_labels()
    known = np.flatnonzero(owners >= 0)
    rows, owners = np.searchsorted(pieces.edges, known, "right") - 1, owners[known]
    shape = len(pieces.gaps), len(labels.weights)
    words = sparse.csr_array((np.ones(len(known), np.float32), (rows, owners)), shape) @ labels.aspects
    weights, sources = np.zeros(len(words), np.float32), np.full(len(words), PERSON, np.uint8)
    weights[rows], sources[rows] = labels.weights[owners], labels.sources[owners]
    return words, weights, sources


def _usage(training: Training, old: SegmentModel | None) -> Usage:
    plain = unweighted(training.vocabulary)
    usage = learn_usage([training.sample.shard, training.annotated.batch.shard], plain)
    if not old:
        return usage
    places = np.arange(len(old.features.weights))
    others = old.features.of_form >= len(old.topics.counts)
    places[old.features.of_form[others]] = plain.of_form[: len(others)][others]
    return combined(old.usage, places, usage)


def _even_sample(training: Training, n_words: int, filled: bool = False) -> Batch:
    """About this many words of reviews, the last of which may be cut short."""
    texts, sizes = list(training.sample.texts), np.diff(training.sample.shard.review_start)
    if filled and sizes.sum() < n_words:
        texts += training.annotated.batch.texts
        sizes = np.append(sizes, np.diff(training.annotated.batch.shard.review_start))
    order = np.random.default_rng(0).permutation(np.flatnonzero(sizes))
    chosen = np.sort(order[np.cumsum(sizes[order]) - sizes[order] < n_words])
    return training.vocabulary.batch([texts[review][: 6 * n_words] for review in chosen])


def _guessed_shares(training: Training, scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The named aspects' sizes, as they are scored and, if all have seeds, as often as those occur."""
    named = softmax(2 * scores[:, :-1])
    # Only pieces that it is sure of count, or the shares would drift toward equal ones.
    found = (lengths * named.max(axis=1) ** 4) @ named + 1.0
    mentions = np.array([training.vocabulary.term_counts[list(terms)].sum() for terms in training.seed_terms])
    if all(map(training.guidance.aspects.get, training.aspects)) and mentions.all():
        found = np.sqrt(found * mentions)
    return found / found.sum()


def _shares(words: np.ndarray, guessed: np.ndarray) -> np.ndarray:
    """Each class's share of the words: as annotated and, with few annotations, as guessed."""
    seen = words.sum(axis=0, dtype=np.float64)
    unmarked = (UNMARKED_DISCOUNT * seen[-1] + UNMARKED_PRIOR * USUAL_UNMARKED) / (
        seen.sum() + UNMARKED_PRIOR
    )
    marked = seen[:-1] + SHARE_PRIOR_WORDS * guessed
    return np.append(marked / marked.sum() * (1 - unmarked), unmarked)


def _term_matrix(terms: np.ndarray, pieces: Pieces, n_terms: int) -> sparse.csr_array:
    places = np.flatnonzero(terms >= 0)
    parts = (
        np.ones(len(places), np.float32),
        terms[places],
        np.searchsorted(places, pieces.edges),
    )
    return sparse.csr_array(parts, (len(pieces.gaps), n_terms))


def _k_means(points: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Each point's nearest of k directions, which are fitted to points drawn by weight."""
    chances = np.square(weights, dtype=np.float64) + 1e-12
    drawn = points[rng.choice(len(points), POINTS_PER_TOPIC * k, p=chances / chances.sum())]
    centres = drawn[:k]
    for _ in range(10):
        centres = unit_rows(np.eye(k, dtype=np.float32)[(drawn @ centres.T).argmax(axis=1)].T @ drawn)
    return (points @ centres.T).argmax(axis=1)


def share_out(shares: np.ndarray, n_topics: int) -> np.ndarray:
    """Each topic's class. Every class has one, and the rest go by share; "no aspect" is served first."""
    sizes = np.ones(len(shares), int)
    sizes[-1] += np.clip(n_topics - 2 * len(shares), 0, LEAST_FREE - 1)
    for _ in range(n_topics - sizes.sum()):
        sizes[np.argmax(shares / (sizes + 0.5))] += 1
    return np.repeat(np.arange(len(shares), dtype=np.int32), sizes)


def _choose_owners(learner: Learner, guide: Guide) -> np.ndarray:
    """The number of topics grows by half for as long as held-out reviews become clearly more likely."""
    training, shares = learner.training, guide.supervision.shares
    if wanted := training.settings.n_topics:
        if wanted < len(shares):
            warn(f'Using {len(shares)} topics, not {wanted}: each aspect needs one, as does "no aspect".')
        return share_out(shares, max(wanted, len(shares)))

    size = max(2 * len(shares) + LEAST_FREE - 1, LEAST_TOPICS)
    term_counts = training.vocabulary.term_counts
    most = min(MOST_TOPICS, limits.MAX_TOPIC_TERMS // len(term_counts), term_counts.sum() // LEAST_TOKENS)
    fit = cache(lambda size: _held_out_fit(learner, guide, share_out(shares, size)))
    while (larger := size * 3 // 2) <= most and fit(larger) > fit(size) + LEAST_GAIN:
        size = larger
    return share_out(shares, size)


def _held_out_fit(learner: Learner, guide: Guide, owner: np.ndarray) -> float:
    """The log-likelihood a token of the sample's last quarter, after a short fit on the rest."""
    prior, counts, (annotated, sample) = learner.start(guide, owner)
    review_start, edges, gaps = sample.pieces
    cut = (len(review_start) - 1) * 3 // 4
    seen = Assignments.fresh(sample.terms, Pieces(review_start[: cut + 1], edges, gaps), sample.evidence)
    counts = sample_briefly(prior, counts, [annotated, seen], TRIAL_SWEEPS, learner.training.settings.seed)
    tokens = np.count_nonzero(sample.terms[edges[review_start[cut]] :] >= 0)
    unseen = Pieces(review_start[cut:], edges, gaps)
    return segments.log_likelihood(sample.terms, unseen, prior.chain(counts)) / max(int(tokens), 1)


def _carried_over(
    old: SegmentModel, previous: Previous, training: Training
) -> tuple[np.ndarray, np.ndarray, Counts]:
    """The old topics' owners, classes and counts under the new numbering, then topics for any new aspect."""
    aspects, n_old = list(training.aspects), len(old.segments)
    n_unnamed = max(old.topics.classes.max() + 1 - len(previous.aspects), 1)
    moved = np.array([*map(aspects.index, previous.aspects), *range(len(aspects), len(aspects) + n_unnamed)])
    added = np.repeat(
        [n for n, name in enumerate(aspects) if name not in previous.aspects], NEW_ASPECT_TOPICS
    )
    classes = np.append(moved[old.topics.classes], added).astype(np.int32)
    base = Counts(
        np.zeros((len(training.vocabulary.terms), len(classes)), np.float32), np.zeros(len(classes))
    )
    base.terms[previous.terms, :n_old], base.segments[:n_old] = old.topics.counts, old.segments
    return np.minimum(classes, len(aspects)), classes, base


def _validate(
    learner: Learner, owner: np.ndarray, base: Counts | None
) -> tuple[dict[str, Any] | None, np.ndarray]:
    """The cross-validated F1 on people's labels, and the calibration of confidence.

    Each fold refits the cuts, the classifier and, briefly, the topics, so no label leaks into its score.
    """
    training, config, words, (batch, pieces) = (
        learner.training,
        learner.config,
        learner.words,
        learner.annotated,
    )
    reviews = batch.shard.review_of(pieces.edges[:-1])
    checked = ~np.isin(reviews, reviews[learner.sources != PERSON]) & ~np.isin(reviews, training.tuned_on)
    numbers, places = np.unique(reviews[checked], return_inverse=True)
    if len(numbers) < LEAST_REVIEWS or not words[checked, :-1].any():
        return None, USUAL_CALIBRATION
    folds = np.full(len(words), -1)
    folds[checked] = places % FOLDS
    scores = np.empty_like(words)
    for fold in range(FOLDS):
        training.progress("Cross-validating", fold, FOLDS)
        guide = learner.guide(words * (folds != fold)[:, None])
        prior, counts, (annotated, sample) = learner.start(guide, owner, base)
        # The fold's words stay out of the topics too, as those of a new review do.
        held_out = np.repeat(folds == fold, np.diff(pieces.edges))
        groups = [replace(annotated, terms=np.where(held_out, np.int32(-1), annotated.terms)), sample]
        counts = prior.total(sample_briefly(prior, counts, groups, TRIAL_SWEEPS, training.settings.seed))
        topics, _ = posteriors(batch, pieces, guide.scorers, prior.chain(counts, config.caution), config)
        scores[folds == fold] = class_scores(topics, owner, words.shape[1])[folds == fold]
    training.progress("Cross-validating", FOLDS, FOLDS)
    words, scores = words[checked], scores[checked]
    estimate = _f1(words, scores.argmax(axis=1), list(training.aspects)) | {"reviews": len(numbers)}
    return estimate, _calibration(words, scores)


def _f1(words: np.ndarray, chosen: np.ndarray, aspects: list[str]) -> dict[str, Any]:
    confusion = np.zeros((words.shape[1], words.shape[1]))
    np.add.at(confusion, chosen, words)
    present = np.flatnonzero(words[:, :-1].any(axis=0))
    hits, both = np.diag(confusion)[present], (confusion.sum(axis=0) + confusion.sum(axis=1))[present]
    each = 200 * hits / both
    return {
        "micro": float(200 * hits.sum() / both.sum()),
        "macro": float(each.mean()),
        "aspects": {aspects[number]: float(f1) for number, f1 in zip(present, each, strict=True)},
    }


def _calibration(words: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Platt's scaling on the pieces that were given a named aspect, drawn toward its usual values."""
    chosen = scores.argmax(axis=1)
    marked = np.flatnonzero((chosen < words.shape[1] - 1) & words.any(axis=1))
    # A sentence's words are right or wrong together, so twenty of them count as one observation.
    right, seen = words[marked, chosen[marked]] / 20, words[marked].sum(axis=1) / 20
    margin = margins(scores)[marked]

    def loss(calibration: np.ndarray) -> float:
        p = calibrated(margin, calibration).clip(1e-6, 1 - 1e-6)
        misfit = -(right @ np.log(p) + (seen - right) @ np.log1p(-p))
        return misfit + CALIBRATION_PRIOR * np.square(calibration - USUAL_CALIBRATION) @ [4, 0.25]

    return minimize(loss, USUAL_CALIBRATION, method="Nelder-Mead").x
