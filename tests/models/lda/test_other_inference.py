"""What variational and uncollapsed inference must do, like the collapsed sampler."""

import numpy as np
import pytest

from aspectra.engine.checkpoints import CheckpointFile
from aspectra.errors import AspectraError
from aspectra.pipeline.fit import fit
from aspectra.records import Guidance
from tests.models.lda import planted

pytestmark = pytest.mark.parametrize("method", ["variational", "uncollapsed"])


@pytest.mark.parametrize("model", ["lda", "sslda"])
def test_planted_topics_are_recovered(method, model):
    fitted, training = planted.fitted(planted.settings(model, {"method": method}, iterations=100))
    beta = fitted.topics.beta
    masses = [
        beta[[training.vocabulary.term_of(w) for w in words]].sum(axis=0) for words in planted.WORDS.values()
    ]
    assert np.max(masses, axis=1).min() > 0.95
    assert planted.classes_of(fitted, training, planted.NAMED) == [0, 1, 2]
    np.testing.assert_allclose(fitted.topics.counts.sum(axis=1), training.vocabulary.term_counts, rtol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_seeds_decide_which_topic_takes_a_subject(method, seed):
    settings = planted.settings("lda", {"method": method}, seed=seed)
    fitted, training = planted.fitted(settings, labelled=0, guidance=planted.SEEDS)
    unseeded = [training.vocabulary.term_of(planted.WORDS[name][-1]) for name in planted.NAMED]
    assert fitted.topics.counts[unseeded].argmax(axis=1).tolist() == [0, 1, 2]


def test_one_seed_gives_one_model_on_any_number_of_threads(method, monkeypatch):
    monkeypatch.setattr("aspectra.pipeline.corpus.SHARD_CHARS", 15_000)
    monkeypatch.setattr("aspectra.engine.threads._LEAST_WORDS", 1)
    one, two, seven, other = (
        planted.fitted(planted.settings("sslda", {"method": method}, iterations=12, seed=seed), threads=n)[0]
        for seed, n in ((0, 1), (0, 2), (0, 7), (1, 1))
    )
    planted.assert_same(one, two)
    planted.assert_same(one, seven)
    assert other.topics.trace != one.topics.trace


def test_annotated_reviews_alone_are_enough(method):
    fitted, training = planted.fitted(planted.settings("sslda", {"method": method}), labelled=30, corpus=[])
    assert planted.classes_of(fitted, training, planted.NAMED) == [0, 1, 2]


def test_a_resumed_fit_ends_as_an_unbroken_one(method, tmp_path, monkeypatch):
    monkeypatch.setattr("aspectra.engine.checkpoints.LEAST_SECONDS", 0)
    monkeypatch.setattr("aspectra.engine.checkpoints.PATIENCE", 0)
    job = planted.reviews(), planted.annotations(5), Guidance()
    settings, steps = planted.settings("sslda", {"method": method}, iterations=20), []

    def interrupt(stage, done, total):
        if (done, total) == (13, 20):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(*job, settings, checkpoint=CheckpointFile(tmp_path / "c"), progress=interrupt)
    checkpoint = CheckpointFile(tmp_path / "c", resume=True)
    resumed = fit(*job, settings, checkpoint=checkpoint, progress=lambda _, *step: steps.append(step))
    planted.assert_same(resumed.model, fit(*job, settings).model)
    assert (20, 20) in steps and (5, 20) not in steps


def test_constraints_are_refused(method):
    with pytest.raises(AspectraError, match="`method='gibbs'`"):
        planted.fitted(
            planted.settings("lda", {"method": method}), guidance=Guidance(must_link=[["car", "tax"]])
        )
