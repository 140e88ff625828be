import numpy as np
from scipy.sparse import csr_array

from aspectra.annotate.selection import cover, rank, term_worth
from aspectra.models.base import Topics
from aspectra.pipeline.model import FittedModel


def test_a_term_is_worth_more_if_it_is_frequent_telling_and_of_a_rare_aspect():
    rows = {
        "frequent": [300, 0, 0],
        "of a common aspect": [0, 100, 0],
        "of a rare aspect": [0, 0, 100],
        "seldom": [10, 0, 0],
        "everywhere": [100, 100, 100],
        "filler": [0, 210, 210],
    }
    topics = Topics(
        np.array(list(rows.values()), np.float32), np.ones(3), 0.1, np.eye(3), np.array([0, 0, 1])
    )
    worth = dict(zip(rows, term_worth(topics), strict=True))
    assert worth["frequent"] > worth["of a common aspect"] > worth["seldom"] > worth["everywhere"]
    assert worth["of a rare aspect"] > 1.5 * worth["of a common aspect"]


def test_a_run_of_choices_is_varied_and_minds_the_cost():
    counts = csr_array(np.array([[2, 2, 0], [2, 2, 0], [0, 0, 2], [0, 0, 2]]))
    assert cover(counts, np.ones(3), np.array([10, 10, 40, 10]), 9) == [0, 3, 1, 2]


def test_what_is_annotated_already_is_not_asked_for_again(demo_model):
    model = FittedModel.load(demo_model)
    texts = ["The waiter was rude and the service slow.", "The music was loud and the room noisy.", "It is."]
    assert rank(model, texts, texts[:1] * 4, 3) == [1, 0, 2]
    assert rank(model, texts, texts[1:2] * 4, 3) == [0, 1, 2]


def test_a_very_long_review_comes_last_however_much_it_would_teach(demo_model):
    model = FittedModel.load(demo_model)
    long = " ".join(model.vocabulary.labels[:400])
    texts = [long, "The waiter was rude.", "The music was loud.", "The bill was high."]
    assert rank(model, texts, [], 4)[-1] == 0
