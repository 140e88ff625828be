from itertools import accumulate

import numpy as np
import pytest

from aspectra.annotate.selection import cover, rank
from aspectra.pipeline.fit import fit
from aspectra.pipeline.model import FittedModel
from aspectra.settings import Settings
from tests.fits import annotations, reviews


@pytest.fixture(scope="module")
def model(demo_model):
    return FittedModel.load(demo_model)


def test_a_run_of_choices_is_varied_and_minds_the_cost():
    contents = np.array([[4, 0], [4, 0], [0, 3], [0, 3]])
    assert cover(contents, np.zeros(2), np.array([10, 10, 40, 10]), 9) == [0, 3, 1, 2]


def test_a_rare_subject_gets_more_than_its_share_and_less_than_a_common_one():
    contents = np.repeat([[1, 0], [0, 1]], [900, 100], axis=0)
    rare = sum(place >= 900 for place in cover(contents, np.zeros(2), np.ones(1000), 40))
    assert 8 <= rare <= 12


def test_what_is_annotated_already_is_not_asked_for_again(model):
    texts = ["The waiter was rude and the service slow.", "The music was loud and the room noisy.", "Zzyx."]
    assert rank(model, texts, texts[:1] * 4, 3) == [1, 0, 2]
    assert rank(model, texts, texts[1:2] * 4, 3) == [0, 1, 2]


@pytest.mark.slow
def test_chosen_reviews_show_more_themes_than_as_many_others():
    texts, rng = [review.text for review in reviews()], np.random.default_rng(0)
    drawn = [rng.choice(len(texts), 20, replace=False) for _ in range(100)]

    def shown(seed):
        model = fit(reviews(), annotations(), settings=Settings(seed=seed), threads=1)
        themes = [{span.theme for span in spans} for spans in model.extract(texts)]
        runs = [rank(model, texts, [], 20), *drawn]
        return [sum(map(len, accumulate((themes[place] for place in run), set.union))) for run in runs]

    # Summed over every length of the run and over fits, since the count for any one is mostly luck.
    chosen, *others = np.sum([shown(seed) for seed in range(12)], axis=0)
    assert chosen > np.percentile(others, 75)


def test_a_very_long_review_comes_last_however_much_it_would_teach(model):
    long = " ".join(model.vocabulary.labels[:400])
    texts = [long, "The waiter was rude.", "The music was loud.", "The bill was high."]
    assert rank(model, texts, [], 4)[-1] == 0


@pytest.mark.parametrize("texts", [[], ["Zzyx", "Qwrt"], ["!!!"], ["Good soup"]])
def test_next_to_no_text_is_still_ranked(model, texts):
    assert sorted(rank(model, texts, [], 5)) == list(range(len(texts)))
