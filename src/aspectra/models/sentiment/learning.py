"""Learns word weights from the lexicon, labelled text, ratings and the corpus itself.

Clauses of one review tend to agree. So a clause's surroundings are a noisy label for it that owes nothing
to its own words, and regressing on that label spreads a few known words to the domain's whole vocabulary.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit, ndtri

from aspectra.models.base import Training
from aspectra.models.sentiment.clauses import Clauses
from aspectra.models.sentiment.features import Features
from aspectra.models.sentiment.lexicon import Lexicon, Weights, load_lexicon
from aspectra.models.sentiment.model import NEGATIVE, NEUTRAL, POSITIVE, Learnt, SentimentModel
from aspectra.models.sentiment.regression import Examples, fit_logistic
from aspectra.text.batch import Batch
from aspectra.text.shard import Segments, joined

ROUNDS = 3
# Standard deviations, in log-odds: of the two noisy labels, and of the clause scores learnt from them.
CONTEXT_SPREAD, RATING_SPREAD, LEARNT_SPREAD = 2.0, 4.0, 2.0
TRUSTED_CLAUSES = 300  # what is learnt from this many counts half
CORPUS_PRECISION, LABEL_PRECISION = 6.0, 2.0
CORPUS_STEPS, LABEL_STEPS = 10, 20
RARE = 5.0  # a feature in one clause of e ** RARE is free to move; more common ones are held back
USUAL_SPREAD = 6.0  # of a corpus's final log-odds
BASE_RATE = 1.5  # the weight of the corpus's own log-odds of praise
QUIET, USUAL_NEUTRAL = 1.4, 0.1  # the loudness that makes this share of spans neutral

NOTHING = Learnt(Weights(np.zeros((0, 2), np.float32), np.zeros(0, np.uint8)))


class Corpus(NamedTuple):
    """The clauses to learn from, their features, and their review's rating as a normal score, or 0."""

    clauses: Clauses
    rows: sparse.csr_array
    ratings: np.ndarray


def fit_sentiment(training: Training, previous: SentimentModel | None = None) -> SentimentModel:
    """`previous` is the model that this fit updates; its forms come first in the new vocabulary."""
    lexicon = load_lexicon(training.vocabulary.language)
    learnt = _learn(training, lexicon, previous.learnt if previous else NOTHING)
    return SentimentModel(learnt, lexicon, _neutral_band(training.annotated.sentiments))


def _neutral_band(sentiments: np.ndarray) -> float:
    """Say neutral about as readily as the annotations do. The default counts as 20 spans."""
    given = sentiments[sentiments.any(axis=1)].argmax(axis=1)
    share = (np.count_nonzero(given == NEUTRAL) + 20 * USUAL_NEUTRAL) / (len(given) + 20)
    return QUIET * float(np.clip(share / USUAL_NEUTRAL, 0.7, 4))


def _learn(training: Training, lexicon: Lexicon, previous: Learnt) -> Learnt:
    reviews = training.sample.reviews
    shard = joined(training.sample.shard, training.annotated.batch.shard)
    features = Features.of(training.vocabulary, lexicon)
    clauses = features.clauses(shard)
    ratings = np.zeros(shard.n_reviews)
    ratings[: len(reviews)] = normal_scores(np.array([review.rating for review in reviews], float))
    corpus = Corpus(clauses, features.rows(shard, clauses), ratings[shard.review_of(clauses.edges[:-1])])
    count = len(corpus.ratings)

    spans, notes = _annotated(training, features), _pros_and_cons(training, features)
    targets = np.concatenate([spans.targets, notes.targets])
    labelled = Examples.balanced(sparse.vstack([spans.features, notes.features], format="csr"), targets)
    frequency = (np.bincount(corpus.rows.indices, minlength=features.size) + 0.01) / (count + 1)
    stiffness = np.clip(-np.log(frequency) / RARE, 0.1, 1) ** -4

    # An update averages the old model and the new one, by how many clauses each has seen.
    old_share = previous.clauses / max(1, previous.clauses + count)
    old, prior = features.vector(previous.weights), features.vector(features.lexicon)

    def corrected(grown: np.ndarray) -> np.ndarray:
        mean = old_share * old + (1 - old_share) * (prior + grown)
        return fit_logistic(labelled, mean, LABEL_PRECISION * stiffness, LABEL_STEPS)

    vector = corrected(np.zeros(features.size))
    # Without something to tell praise from complaint, the rounds would amplify noise into opinions.
    anchored = lexicon.stems or ratings.any() or len(set(targets)) > 1 or previous.clauses
    if not (anchored and count):
        return previous._replace(weights=features.weights(vector))
    for _ in range(ROUNDS):
        vector = corrected(_grow(corpus, vector, CORPUS_PRECISION * stiffness))

    own = corpus.rows @ vector
    odds = own + clauses.context(own)
    bias, scale = BASE_RATE * _base_rate(odds), np.clip(odds.std() / USUAL_SPREAD, 0.3, 1)
    return Learnt(
        features.weights(vector),
        bias=float(bias + old_share * (previous.bias - bias)),
        scale=float(scale + old_share * (previous.scale - scale)),
        clauses=previous.clauses + count,
    )


def normal_scores(ratings: np.ndarray) -> np.ndarray:
    """Ratings on any scale, by rank, as a standard normal would have them. A missing one is 0."""
    rated = np.isfinite(ratings)
    _, levels, counts = np.unique(ratings[rated], return_inverse=True, return_counts=True)
    scores = np.zeros(len(ratings))
    scores[rated] = ndtri((np.cumsum(counts) - counts / 2) / max(1, rated.sum()))[levels]
    return scores


def _grow(corpus: Corpus, vector: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The weights that best predict each clause's surroundings and rating from its own words."""
    context = corpus.clauses.context(corpus.rows @ vector)
    label = CONTEXT_SPREAD * _standard(context) + RATING_SPREAD * corpus.ratings
    examples = Examples.balanced(corpus.rows, expit(label))
    grown = fit_logistic(examples, np.zeros_like(vector), precision, CORPUS_STEPS)
    trust = len(label) / (len(label) + TRUSTED_CLAUSES)
    return grown * trust * LEARNT_SPREAD / max((corpus.rows @ grown).std(), 0.1)


def _standard(values: np.ndarray) -> np.ndarray:
    return values / max(values.std(), 0.01)


def _base_rate(scores: np.ndarray) -> float:
    """The log-odds of praise in the corpus, by EM. Context counts evidence twice, so scores are halved."""
    odds = 0.0
    for _ in range(10):
        odds = logit((expit(scores / 2 + odds).sum() + TRUSTED_CLAUSES / 2) / (len(scores) + TRUSTED_CLAUSES))
    return odds


def _annotated(training: Training, features: Features) -> Examples:
    polar = training.annotated.where(training.annotated.sentiments[:, [NEGATIVE, POSITIVE]].sum(axis=1) > 0)
    return _examples(features, polar.batch, polar.segments, polar.sentiments[:, POSITIVE])


def _pros_and_cons(training: Training, features: Features) -> Examples:
    reviews = training.sample.reviews
    pros, cons = [r.pros for r in reviews if r.pros], [r.cons for r in reviews if r.cons]
    batch = training.vocabulary.batch(pros + cons)
    edges = np.append(np.flatnonzero(features.clauses(batch.shard).breaks), batch.shard.n_words)
    items = Segments(edges[:-1], edges[1:])
    return _examples(features, batch, items, batch.shard.review_of(items.first) < len(pros))


def _examples(features: Features, batch: Batch, segments: Segments, praise: np.ndarray) -> Examples:
    clauses = features.clauses(batch.shard, segments)
    owners, inside = clauses.within(segments)
    shares = np.bincount(owners)[owners] ** -0.5
    pooling = sparse.csr_array((shares, (owners, inside)), shape=(len(praise), len(clauses.reviews)))
    return Examples(pooling @ features.rows(batch.shard, clauses), praise.astype(float), np.ones(len(praise)))
