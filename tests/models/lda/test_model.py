from dataclasses import replace

import numpy as np
import pytest

from aspectra.errors import AspectraError, AspectraWarning
from aspectra.models.lda.fit import LABELLINGS
from aspectra.models.lda.fit import fit as fit_words
from aspectra.models.lda.model import WordModel
from aspectra.models.lda.problem import default_topics
from aspectra.pipeline.fit import fit, prepare
from aspectra.records import Guidance
from tests.models.lda import planted
from tests.models.lda.planted import WORDS, classes_of, fitted, settings

# Food, service, price and parking. Class 3 is "no aspect", so parking is discovered.
PLANTED_CLASSES = [0, 2, 1, 4]


@pytest.fixture(scope="module")
def sslda():
    return fitted(settings())


@pytest.mark.parametrize("unit", ["sentence", "review"])
def test_planted_topics_are_recovered_without_guidance(unit):
    model, training = fitted(settings("lda", unit=unit, iterations=150), labelled=0)
    beta = model.topics.beta
    mass = np.array(
        [beta[list(map(training.vocabulary.term_of, words))].sum(axis=0) for words in WORDS.values()]
    )
    assert mass.max(axis=1).min() > 0.95
    assert sorted(classes_of(model, training)) == [1, 2, 3, 4]


@pytest.mark.parametrize("labelling", LABELLINGS)
def test_every_labelling_finds_the_named_aspects_and_discovers_the_unmarked_one(labelling):
    assert classes_of(*fitted(settings(inference={"labelling": labelling}))) == PLANTED_CLASSES


def test_sampled_classes_label_the_topics():
    chosen = settings(inference={"classes": "sampled", "labelling": "classes"})
    assert classes_of(*fitted(chosen)) == PLANTED_CLASSES


@pytest.mark.parametrize("labelled", [0, 10])
@pytest.mark.parametrize("model", ["lda", "sslda"])
def test_seeds_guide_both_models_with_or_without_annotations(model, labelled):
    result, training = fitted(settings(model), labelled, planted.SEEDS)
    assert classes_of(result, training) == PLANTED_CLASSES
    np.testing.assert_allclose(result.topics.counts.sum(axis=1), training.vocabulary.term_counts, atol=1e-3)


def test_annotations_alone_are_enough():
    assert classes_of(*fitted(settings(), labelled=30, corpus=[])) == PLANTED_CLASSES


def test_given_priors_stay_fixed_and_the_others_are_learned():
    fixed = fitted(settings(alpha=0.3, eta=0.2))[0].topics
    assert (fixed.alpha.tolist(), fixed.eta) == ([0.3] * 4, 0.2)
    # A planted sentence has one topic, which a small α expresses.
    learned = fitted(settings(eta=0.2))[0].topics
    assert len(set(learned.alpha)) == 4
    assert learned.alpha.max() < 0.05


def test_a_fit_runs_the_sweeps_asked_for_or_stops_when_settled():
    assert fitted(settings(iterations=23))[0].topics.trace[-1][0] == 23
    assert fitted(settings(iterations=1))[0].topics.counts.sum() > 0
    assert 100 < fitted(settings(iterations=None))[0].topics.trace[-1][0] < 300


def test_a_sentence_is_cut_where_its_subject_changes(sslda):
    model, training = sslda
    batch = training.vocabulary.batch(["The pizza, pasta and soup, but a rude slow waiter. Oh well.", ""])
    labelled = model.label(batch, explain=True)
    assert batch.strings(labelled.segments) == [
        "The pizza, pasta and soup",
        "but a rude slow waiter",
        "Oh well",
    ]
    assert labelled.classes.tolist() == [0, 2, 3]
    assert (labelled.confidence > 0.5).all()
    reasons = [
        {training.vocabulary.forms[batch.shard.forms[word]] for word in words} for words in labelled.reasons
    ]
    assert reasons == [{"pizza", "pasta", "soup"}, {"rude", "slow", "waiter"}, set()]


def test_a_review_is_read_the_same_alone_in_a_batch_and_after_a_restore(sslda):
    model, training = sslda
    texts = ["", "the", *(review.text for review in planted.reviews(20, seed=5)), "Unheard of."]
    restored = WordModel.restore(model.topics, *model.state(), training.vocabulary, None)
    for read in (
        lambda one, batch: one.label(batch).classes,
        lambda one, batch: one.label(batch).confidence,
        WordModel.mixture,
        WordModel.word_topics,
    ):
        alone = [read(restored, training.vocabulary.batch([text])) for text in texts]
        np.testing.assert_array_equal(read(model, training.vocabulary.batch(texts)), np.concatenate(alone))


@pytest.mark.parametrize("texts", [[], [""], ["the"], ["", "pizza", "?"]])
def test_empty_and_tiny_batches_are_covered_word_for_word(sslda, texts):
    model, training = sslda
    batch = training.vocabulary.batch(texts)
    (first, last), *columns = model.label(batch, explain=True)
    assert {len(column) for column in columns} == {len(first)}
    assert ((last - first).sum(), len(model.mixture(batch))) == (batch.shard.n_words, len(texts))


def test_an_update_keeps_the_old_counts_and_names_and_makes_room_for_a_new_aspect():
    chosen = settings(n_topics=None)
    old = fit(
        planted.reviews(), planted.annotations(10, named=["food", "service"]), settings=chosen, threads=1
    )
    new = fit(planted.reviews(50, seed=2), planted.annotations(10), settings=chosen, previous=old, threads=1)
    before, after = old.model.topics.counts, new.model.topics.counts
    assert after.shape[1] == before.shape[1] + 1
    assert (after[: len(before), :-1] >= before - 1).all()
    assert after.sum() == pytest.approx(new.vocabulary.term_counts.sum(), rel=1e-4)
    texts = [" ".join(words) for words in WORDS.values()]
    was, now = ([spans[0].aspect for spans in model.extract(texts)] for model in (old, new))
    assert now == ["food", "service", "price", was[3]]


def test_the_default_number_of_topics_follows_the_text_and_the_aspects():
    assert 2 <= default_topics(1, 0) < default_topics(10**4, 0) < default_topics(10**6, 0)
    assert default_topics(10**10, 0) == 100
    assert default_topics(100, 30) > 31


def test_fewer_topics_than_aspects_gives_a_warning():
    with pytest.warns(AspectraWarning, match="fewer than the 3 named aspects"):
        fitted(settings(n_topics=1, iterations=2), guidance=planted.SEEDS)


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        (settings(unit="word"), "`unit` 'word'.*sentence, review"),
        (settings(inference={"method": "em"}), "`method` 'em'"),
        (settings(inference={"classes": "both"}), "summed, sampled"),
        (settings(inference={"labelling": "l3"}), "jaccard"),
        (settings(inference={"thin": 0}), "`thin` is 0"),
        (settings(inference={"burn_in": -1}), "`burn_in` is -1"),
        (settings(inference={"burn_in": 40}), "discard all 40"),
        (settings("lda", inference={"classes": "sampled"}), "classes='sampled'.*model='sslda'"),
        (settings("lda", inference={"labelling": "classes"}), "labelling='classes'.*model='sslda'"),
        (settings(inference={"classes": "sampled", "method": "variational"}), "use `method='gibbs'`"),
        (settings(inference={"labelling": "js"}), "Give `annotations`"),
    ],
)
def test_options_that_cannot_work_are_refused(chosen, message):
    with pytest.raises(AspectraError, match=message):
        fitted(chosen, labelled=0, corpus=planted.reviews(5))


def test_more_topics_than_the_chain_can_number_are_refused():
    with (
        prepare(planted.reviews(5), [], Guidance(), settings(n_topics=70_000)) as training,
        pytest.raises(AspectraError, match="too many"),
    ):
        fit_words(training)


def test_constraints_need_the_gibbs_sampler():
    with pytest.raises(AspectraError, match="can't apply word constraints"):
        fitted(settings(inference={"method": "variational"}), 0, Guidance(must_link=[["pizza", "pasta"]]))


@pytest.mark.parametrize("prior", [1e-8, 1e6])
def test_the_most_extreme_priors_still_give_finite_results(prior):
    model, training = fitted(settings(alpha=prior, eta=prior, phi=prior, iterations=10))
    batch = training.vocabulary.batch(["pizza", "pizza waiter car", "tax " * 500])
    assert np.isfinite(model.topics.trace).all()
    assert ((model.label(batch).confidence > 0) & (model.label(batch).confidence <= 1)).all()
    np.testing.assert_allclose(model.mixture(batch).sum(axis=1), 1)


@pytest.mark.parametrize("model", ["lda", "sslda"])
def test_the_order_of_the_annotated_reviews_changes_nothing(model):
    def fit(annotations):
        with prepare(planted.reviews(), annotations, Guidance(), settings(model), 1) as training:
            return fit_words(training)

    planted.assert_same(fit(planted.annotations(10)), fit(planted.annotations(10)[::-1]))


@pytest.mark.parametrize("rule", ["soft", "js"])
@pytest.mark.parametrize(("weight", "teacher_wins"), [(0.1, False), (10, True)])
def test_labels_name_the_topics_by_their_weight(rule, weight, teacher_wins):
    chosen = settings("lda", inference={"labelling": rule})
    with prepare(planted.reviews(), planted.annotations(10), Guidance(), chosen, 1) as training:
        own = training.annotated
        swapped = own._replace(aspects=own.aspects[:, [1, 0, 2, 3]], weights=own.weights * weight)
        model = fit_words(replace(training, taught=[swapped]))
    assert classes_of(model, training, ["food", "price"]) == ([1, 0] if teacher_wins else [0, 1])
