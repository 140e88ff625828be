"""Degenerate inputs and settings still give a model that saves, loads and extracts."""

from dataclasses import replace

import numpy as np
import pytest

from aspectra import Annotation, AspectraWarning, Guidance, Review, Span
from aspectra.pipeline.fit import fit
from aspectra.pipeline.model import FittedModel
from aspectra.settings import Settings
from tests.models.lda import planted

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

FOOD = "The pizza sauce cheese bread."


def checked(reviews, annotations=(), guidance=None, **options):
    settings = Settings(text=planted.TEXT, **{"iterations": 4} | options)
    model = fit(reviews, annotations, guidance or Guidance(), settings, threads=1)
    model = FittedModel.from_bytes(model.to_bytes())
    texts = [FOOD, "", "the", " ".join(planted.WORDS["food"] * 20)]
    np.testing.assert_allclose(model.mixture(texts).sum(axis=1), 1)
    assert np.isfinite(model.model.topics.trace).all()
    assert all(0 <= span.confidence <= 1 for spans in model.extract(texts, explain=True) for span in spans)
    return model


def aspects(model):
    return [span.aspect for span in model.extract([FOOD])[0]]


@pytest.mark.parametrize("texts", [[FOOD], ["pizza"] * 30, [FOOD] * 30], ids=["one", "one term", "copies"])
@pytest.mark.parametrize("seeds", [{}, {"food": ["pizza"]}], ids=["unguided", "seeded"])
def test_tiny_corpora(texts, seeds):
    model = checked([Review(str(number), text) for number, text in enumerate(texts)], (), Guidance(seeds))
    assert [aspect.name for aspect in model.aspects if not aspect.discovered] == list(seeds)


def test_one_annotated_review_and_nothing_else():
    assert aspects(checked([], [Annotation("1", FOOD, [Span(0, len(FOOD), "food")])])) == ["food"]


def test_only_annotated_reviews():
    assert aspects(checked([], planted.annotations(20))) == ["food"]


@pytest.mark.parametrize("unscored", [[], [(0, 10)]])
def test_annotations_without_spans(unscored):
    blank = [replace(one, spans=[], unscored=unscored) for one in planted.annotations(12)]
    assert checked(planted.reviews(50), blank, planted.SEEDS).model.estimate is None


def test_an_aspect_without_evidence_takes_nothing_from_the_others():
    with pytest.warns(AspectraWarning, match="配送"):
        model = checked(planted.reviews(50), planted.annotations(9), Guidance({"配送": [], "shipping": []}))
    marked = model.extract([review.text for review in planted.reviews(50)])
    assert {span.aspect for spans in marked for span in spans} & {"food", "shipping", "配送"} == {"food"}


def test_one_topic():
    assert len(checked(planted.reviews(50), n_topics=1).naming.classes) == 1
    with pytest.warns(AspectraWarning, match="each aspect needs one"):
        assert aspects(checked(planted.reviews(50), planted.annotations(9), n_topics=1)) == ["food"]


def test_one_sweep():
    model = checked(planted.reviews(50), planted.annotations(9), iterations=1)
    assert len(model.model.topics.trace) == 1 and aspects(model) == ["food"]


@pytest.mark.parametrize("prior", ["alpha", "eta", "phi"])
@pytest.mark.parametrize("value", [1e-8, 1e6])
def test_extreme_priors(prior, value):
    assert aspects(checked(planted.reviews(50), planted.annotations(9), n_topics=6, **{prior: value}))
