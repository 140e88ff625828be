import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from aspectra.kernels.sentiment import match
from aspectra.models.sentiment.fit import normal_scores
from aspectra.models.sentiment.lexicon import load_lexicon
from aspectra.models.sentiment.logistic import Examples, fit_logistic


def test_the_regression_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    features = random.poisson(0.3, (200, 12)).astype(float)
    targets = (features @ random.normal(size=12) + random.normal(size=200) > 0).astype(float)
    counts = random.uniform(0.5, 2, 200)
    expected = (
        LogisticRegression(C=0.5, fit_intercept=False, tol=1e-10).fit(features, targets, counts).coef_[0]
    )
    found = fit_logistic(
        Examples(sparse.csr_array(features), np.zeros(200), targets, counts),
        np.full(12, 2.0),
        40,
    )
    assert found == pytest.approx(expected, abs=1e-3)


def test_ratings_count_by_rank_and_a_missing_one_says_nothing():
    scores = normal_scores(np.array([1, np.nan, 3, 9999, np.inf]))
    assert scores == pytest.approx([-0.967, 0, 0, 0.967, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("language", "inflected", "unrelated"),
    [
        ("en", "recommended", "wonder"),
        ("nl", "geweldige", "wel"),
        ("da", "venlige", "ven"),
        ("ru", "хорошая", "хор"),
    ],
)
def test_basic_words_match_their_inflections_but_not_all_that_shares_a_stem(language, inflected, unrelated):
    lexicon = load_lexicon([language])
    weights = lexicon.table[1][lexicon.cues.singles[lexicon.keys([inflected, unrelated])[0]]]
    assert np.sign(weights).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("text", "kind"),
    [("can't wait to go back", "superb"), ("can't ever go back", "fault"), ("could care less", "fault")],
)
def test_of_two_phrases_on_the_same_words_the_more_exact_one_wins(text, kind):
    lexicon, words = load_lexicon(["en"]), text.split()
    classes, lengths = match(lexicon.keys(words)[0], np.zeros(len(words), np.uint8), lexicon.cues)
    assert (classes[0], lengths[0]) == (lexicon.number(kind), len(words))
