import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from aspectra import AspectExtractor, AspectraError, TextOptions, read_reviews
from tests.fits import LINKED, annotations, reviews, texts

QUICK = {"model": "sslda", "n_topics": 8, "iterations": 20}
GAPS = ["Delicious pizza.", None, "Rude waiter."]


@pytest.fixture(scope="module")
def extractor(demo_model):
    return AspectExtractor.load(demo_model)


def test_python_fits_the_model_that_the_command_does(demo_model, demo_reviews, tmp_path):
    AspectExtractor().fit(read_reviews(demo_reviews, dates=True), annotations=annotations()).save(
        tmp_path / "model"
    )
    assert (tmp_path / "model").read_bytes() == demo_model.read_bytes()
    ratings = pd.Series([review.rating for review in reviews()])
    bare = AspectExtractor().fit(texts(), annotations=annotations(), ratings=ratings)._fitted()
    # Bare texts have no ids or dates, so only the period and the fingerprints for a later update differ.
    full = type(bare).load(demo_model)
    dated = bare.baseline._replace(first=full.baseline.first, last=full.baseline.last)
    assert replace(bare, held=full.held, baseline=dated).to_bytes() == demo_model.read_bytes()


def test_clone_keeps_options_and_drops_the_fit():
    original = AspectExtractor(LINKED, text=TextOptions(min_df=2), **QUICK)
    before = original.get_params()
    copy = clone(original.fit(texts()))
    assert copy.get_params() == original.get_params() == before
    with pytest.raises(NotFittedError):
        copy.extract(["Good."])
    assert [constraint["kind"] for constraint in original.describe()["constraints"]] == [
        "must_link",
        "cannot_link",
    ]


def test_a_search_over_a_pipeline():
    about_parking = ["park" in text.lower() for text in texts()]
    aspects = AspectExtractor({"parking": ["park", "garage"]}, grain=0, **QUICK)
    pipeline = Pipeline([("aspects", aspects), ("classifier", LogisticRegression())])
    search = GridSearchCV(
        pipeline, {"aspects__n_topics": np.array([8, 12])}, cv=2, scoring="roc_auc", error_score="raise"
    )
    search.fit(texts(), about_parking, aspects__annotations=annotations())
    assert search.best_score_ > 0.7


def test_a_search_by_held_out_likelihood():
    search = GridSearchCV(AspectExtractor(grain=0, **QUICK), {"eta": [0.1, 1e-8]}, cv=2, error_score="raise")
    assert search.fit(texts()).best_params_ == {"eta": 0.1}


def test_annotations_are_scored_by_f1(extractor):
    assert 60 < extractor.score(annotations()) <= 100


@pytest.mark.parametrize(
    "make",
    [
        iter,
        tuple,
        pl.Series,
        pl.DataFrame,
        pd.DataFrame,
        lambda values: np.array(values, object),
        lambda values: pd.Series(values, index=[7, 3, 5]),
        lambda values: pd.Series(values, dtype="string"),
        lambda values: pd.Series(values, dtype="category"),
    ],
)
def test_columns_with_missing_values(make, extractor):
    found = extractor.extract(make(GAPS))
    assert found == extractor.extract([text or "" for text in GAPS])
    assert [len(spans) for spans in found] == [1, 0, 1]


def test_transform_gives_each_aspect_a_column(extractor):
    table = pickle.loads(pickle.dumps(extractor)).set_output(transform="pandas").transform(GAPS)
    assert list(table.columns) == extractor.aspects_
    assert table[["food", "service"]].to_numpy().tolist() == [[1, 0], [0, 0], [0, 1]]
    assert extractor.transform([]).shape == (0, len(extractor.aspects_))


def test_a_path_is_streamed(extractor, demo_reviews):
    assert extractor.extract(demo_reviews) == extractor.extract(texts())


def test_fit_transform_takes_a_generator_with_gaps():
    assert len(AspectExtractor(["food"], **QUICK).fit_transform(iter(texts() + GAPS))) == len(texts()) + 3


def test_update_keeps_the_columns():
    extractor = AspectExtractor(**QUICK).fit(texts()[:200], annotations=annotations())
    before = extractor.aspects_
    assert set(before) <= set(extractor.update(texts()[200:], annotations=annotations()).aspects_)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("One review.", r"\[text\]"),
        (np.array([["1", "Good."]]), "text column"),
        (["Good.", 5], "Review 2 is of type int"),
        (["x" * 1_000_001], "limit"),
        (None, "NoneType"),
    ],
)
def test_what_is_not_texts_is_named(given, cause, extractor):
    for method in (AspectExtractor().fit, extractor.extract, extractor.transform, extractor.score):
        with pytest.raises(AspectraError, match=cause):
            method(given)


@pytest.mark.parametrize(
    ("options", "given", "cause"),
    [
        ({"aspects": "food"}, {}, "list of names"),
        ({"aspects": {"food": "pizza"}}, {}, "list of strings"),
        ({"n_jobs": 0}, {}, "n_jobs"),
        ({}, {"annotations": "labels.jsonl"}, "read_annotations"),
        ({}, {"annotations": [{"text": "Good."}]}, "is a dict"),
        ({}, {"ratings": [5, 4]}, "only 2 ratings"),
        ({}, {"ratings": [5, "good", 1]}, "Rating 2"),
    ],
)
def test_other_mistakes_are_named(options, given, cause):
    with pytest.raises(AspectraError, match=cause):
        AspectExtractor(**options).fit(GAPS, **given)
