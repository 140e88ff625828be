import math
from itertools import product

import numpy as np
import pytest

from aspectra.errors import AspectraError
from aspectra.evaluation.perplexity import perplexity
from aspectra.kernels.perplexity import REDRAWS, FixedTopics, harmonic_mean, left_to_right
from aspectra.models.base import Topics
from aspectra.text.shard import REVIEW, SENTENCE, SPACE, Shard


def make_topics(n_topics, n_terms=6):
    counts = np.random.default_rng(1).gamma(0.5, 20, (n_terms, n_topics)).astype(np.float32)
    alpha = np.linspace(0.1, 0.6, n_topics)
    return Topics(counts, alpha, 0.5, np.ones((n_topics, 1)), np.zeros(n_topics, np.int32))


def make_shard(reviews):
    """Each review is a list of sentences, and each sentence a list of terms."""
    terms = np.array([t for review in reviews for sentence in review for t in sentence], np.int32)
    gaps = [
        SPACE if i else SENTENCE if s else REVIEW
        for review in reviews
        for s, sentence in enumerate(review)
        for i in range(len(sentence))
    ]
    starts = np.cumsum([0] + [sum(map(len, review)) for review in reviews])
    none = np.empty(0, np.int32)
    return Shard(starts, terms, terms, np.array(gaps, np.uint8), none, none)


def enumerated(topics, words):
    """log p(w | β, α), summed over every assignment of topics."""
    beta, alpha, total = topics.beta, topics.alpha, 0.0
    for z in product(range(len(alpha)), repeat=len(words)):
        p = 1.0
        for n, (word, k) in enumerate(zip(words, z, strict=True)):
            p *= beta[word, k] * (z[:n].count(k) + alpha[k]) / (n + alpha.sum())
        total += p
    return math.log(total)


def estimate(kernel, topics, words, n_samples):
    fixed, edges = FixedTopics(topics.beta, topics.alpha), np.array([0, len(words)])
    return kernel(fixed, edges, np.array(words, np.int32), n_samples, np.random.default_rng(0))


@pytest.mark.parametrize(("n_topics", "length"), [(1, 4), (3, 1), (3, 7), (2, REDRAWS + 4)])
def test_left_to_right_matches_enumeration(n_topics, length):
    topics, words = make_topics(n_topics), np.random.default_rng(length).integers(6, size=length).tolist()
    assert estimate(left_to_right, topics, words, 20_000) == pytest.approx(
        enumerated(topics, words), abs=0.02
    )


def test_harmonic_mean_reaches_enumeration_on_a_short_document():
    topics, words = make_topics(2), [0, 3, 4]
    assert estimate(harmonic_mean, topics, words, 200_000) == pytest.approx(
        enumerated(topics, words), abs=0.05
    )


def test_each_unit_gives_its_exact_perplexity_and_skips_words_without_a_term():
    topics = make_topics(3)
    shard = make_shard([[[0, -1, 0, 1], [-1], [4, 5, 2]], []] * 300)
    by_sentence = math.exp(-(enumerated(topics, [0, 0, 1]) + enumerated(topics, [4, 5, 2])) / 6)
    by_review = math.exp(-enumerated(topics, [0, 0, 1, 4, 5, 2]) / 6)
    assert abs(by_sentence / by_review - 1) > 0.03
    assert perplexity(topics, shard, unit="sentence") == pytest.approx(by_sentence, rel=0.01)
    assert perplexity(topics, shard, unit="review") == pytest.approx(by_review, rel=0.01)


def test_harmonic_mean_flatters_the_model_on_long_documents():
    topics = make_topics(10, n_terms=50)
    shard = make_shard([[words] for words in np.random.default_rng(0).integers(50, size=(10, 80))])
    harmonic = perplexity(topics, shard, unit="review", method="harmonic")
    assert harmonic < 0.9 * perplexity(topics, shard, unit="review")


def test_a_seed_repeats_the_estimate():
    topics, shard = make_topics(3), make_shard([[[0, 1, 2, 3, 4, 5]]])
    values = [perplexity(topics, shard, unit="review", seed=seed) for seed in (0, 0, 1)]
    assert values[0] == values[1] != values[2]


def test_refusals_name_their_cause():
    with pytest.raises(AspectraError, match="none of the model's words"):
        perplexity(make_topics(2), make_shard([[[-1, -1]]]), unit="review")
    with pytest.raises(AspectraError, match="left-to-right, harmonic"):
        perplexity(make_topics(2), make_shard([[[0]]]), unit="review", method="mean")
