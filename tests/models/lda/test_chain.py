import copy
from dataclasses import replace

import numpy as np
import pytest

from aspectra.engine import threads as thread_engine
from aspectra.formats.reviews import read_reviews
from aspectra.kernels.gibbs_classes import sweep_classes
from aspectra.kernels.gibbs_state import Priors
from aspectra.models.lda import gibbs
from aspectra.models.lda.fit import fit as fit_words
from aspectra.models.lda.gibbs import Chain
from aspectra.models.lda.problem import all_tokens, lay_out, pose
from aspectra.pipeline import corpus
from aspectra.pipeline.fit import prepare
from aspectra.records import Guidance
from tests.kernels.plain_gibbs import Plain
from tests.models.lda import planted

LINKED = Guidance(must_link=[["pizza", "waiter"]], cannot_link=[["car", "garage"]])
KINDS = {
    "lda": (planted.settings("lda", unit="review", n_topics=11), Guidance()),
    "summed": (planted.settings(), planted.SEEDS),
    "sampled": (planted.settings(inference={"classes": "sampled"}, n_topics=6), Guidance()),
    "constrained": (planted.settings(), LINKED),
    "settling": (planted.settings(iterations=None), Guidance()),
}


def states_of(training):
    return [part.state for part in training.engine.parts]


@pytest.fixture
def many_parts(monkeypatch):
    """Even a small corpus then has several shards, and work for every thread."""
    monkeypatch.setattr(corpus, "SHARD_CHARS", 15_000)
    monkeypatch.setattr(thread_engine, "_LEAST_WORDS", 1)


@pytest.mark.parametrize("kind", ["lda", "summed", "sampled", "constrained"])
def test_one_seed_gives_one_model_on_any_number_of_threads(kind, many_parts):
    settings, guidance = KINDS[kind]
    settings = replace(settings, iterations=12)
    one, two, seven = (planted.fitted(settings, guidance=guidance, threads=n)[0] for n in (1, 2, 7))
    planted.assert_same(one, two)
    planted.assert_same(one, seven)
    other, _ = planted.fitted(replace(settings, seed=1), guidance=guidance)
    assert other.topics.trace != one.topics.trace


def test_changes_sent_as_tables_and_as_lists_give_one_model(monkeypatch, many_parts):
    models = []
    for threshold in (0, 10**9):
        monkeypatch.setattr(gibbs, "_DENSE", threshold)
        models.append(planted.fitted(replace(KINDS["sampled"][0], iterations=8), threads=2)[0])
    planted.assert_same(*models)


@pytest.mark.parametrize("kind", ["lda", "sampled", "constrained"])
def test_the_counts_stay_those_of_the_tokens(kind, many_parts):
    settings, guidance = KINDS[kind]
    with prepare(planted.reviews(), planted.annotations(5), guidance, settings, 2) as training:
        problem = pose(training)
        chain = Chain(training, problem)
        chain.warm(0, 2, 4)
        for sweep in range(1, 5):
            chain.sweep(sweep, 2)
        model = Plain(chain.priors, len(problem.word_prior), problem.n_classes)
        everywhere = [chain.annotated, *map(all_tokens, states_of(training))]
        words, _, classes = (sum(tables) for tables in zip(*map(model.count, everywhere), strict=True))
    assert words.sum() == training.vocabulary.term_counts.sum()
    words[:, : chain.n_topics] += problem.word_prior
    np.testing.assert_equal(tuple(chain.counts), (words, words.sum(axis=0), classes))


def test_the_measured_fit_is_the_log_joint_probability():
    with prepare(planted.reviews(30), [], Guidance(), planted.settings("lda"), 1) as training:
        chain = Chain(training, pose(training))
        chain.sweep(1, 0)
        (tokens,) = map(all_tokens, states_of(training))
        expected = Plain(chain.priors, len(training.vocabulary.terms)).log_joint(tokens) / len(tokens.terms)
        assert chain.measure(learn=False) == pytest.approx(expected, rel=1e-9)


def test_the_batched_chain_ends_within_half_a_percent_of_the_sequential_one(demo_reviews):
    """The exact kernel stands in for the plain sampler, whose draws it repeats, on real text."""
    settings = planted.settings("lda", n_topics=10, alpha=0.1, eta=0.05, unit="review", iterations=400)
    settings = replace(settings, text=replace(settings.text, min_df=3))
    ours, exact = [], []
    with prepare(read_reviews(demo_reviews), [], Guidance(), settings, 1) as training:
        model = Plain(Priors(np.full(10, 0.1), 0.05, 1.0), len(training.vocabulary.terms))
        for seed in range(3):
            trace = fit_words(replace(training, settings=replace(settings, seed=seed))).topics.trace
            ours += [fit for sweep, fit in trace if sweep > 300]
            tokens = all_tokens(
                lay_out(training.engine.parts[0].shard, {}, "review", np.empty(0, int), False)
            )
            counts, rng = model.count(tokens), np.random.default_rng(seed)
            for sweep in range(1, 401):
                sweep_classes(tokens, counts, model.priors, rng.random((1, len(tokens.terms)), "f"), True)
                if sweep > 300 and sweep % 25 == 0:
                    exact.append(model.log_joint(tokens) / len(tokens.terms))
    assert np.mean(ours) == pytest.approx(np.mean(exact), rel=0.005)


class Remembering:
    """A checkpoint that saves at one chosen offer, and puts that back ever after."""

    def __init__(self, engine, due):
        self.engine, self.due, self.offers, self.saved = engine, due, 0, None

    def restore(self):
        if self.saved is None:
            return None
        arrays, states = self.saved
        for shard, state in enumerate(states):
            self.engine.set_state(shard, state)
        return arrays

    def offer(self, arrays):
        self.offers += 1
        if self.offers == self.due:
            self.saved = copy.deepcopy(
                (arrays(), list(map(self.engine.changed_state, range(self.engine.n_shards))))
            )


@pytest.mark.parametrize(
    ("kind", "due"), [("summed", 3), ("summed", 45), ("sampled", 20), ("constrained", 9), ("settling", 130)]
)
def test_a_resumed_fit_ends_as_an_unbroken_one(kind, due):
    settings, guidance = KINDS[kind]
    with prepare(planted.reviews(), planted.annotations(5), guidance, settings, 1) as training:
        checkpoint = Remembering(training.engine, due)
        training = replace(training, checkpoint=checkpoint)
        unbroken, sweeps = fit_words(training), checkpoint.offers
        planted.assert_same(unbroken, fit_words(training))
    assert checkpoint.offers == 2 * sweeps - due


def test_the_warm_start_grows_to_half_the_corpus_and_costs_less_than_the_sweeps_asked_for():
    with prepare(planted.reviews(600), [], Guidance(), planted.settings("lda"), 1) as training:
        strides = [stride for _, stride in gibbs.warm_start(training, 4)]
    assert list(dict.fromkeys(strides)) == [8, 4, 2]
    assert sum(1 / stride for stride in strides) < 40


@pytest.mark.parametrize(("iterations", "warmed"), [(399, True), (400, False)])
def test_a_long_chain_starts_cold(iterations, warmed):
    settings = planted.settings("lda", iterations=iterations)
    with prepare(planted.reviews(600), [], Guidance(), settings, 1) as training:
        assert bool(gibbs.warm_start(training, 4)) == warmed
