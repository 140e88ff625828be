import numpy as np

from aspectra.models.segment.discovery import MOST_BESIDE_NAMED, discover


def discovered(sizes, hesitations=()):
    """Topic 0 is named and the others are free. Each has a word of its own."""
    n_topics = len(sizes)
    clear = np.repeat(np.eye(n_topics), 10, axis=0)
    torn = [np.isin(np.arange(n_topics), pair) / 2 for pair in hesitations for _ in range(10)]
    owner = np.minimum(np.arange(n_topics), 1)
    return discover(np.diag(sizes) + 0.0, np.vstack([clear, *torn]), owner, 1, np.eye(n_topics)).tolist()


def test_topics_that_the_model_tells_apart_are_separate_aspects_with_the_largest_first():
    assert discovered([40, 10, 30, 20]) == [0, 4, 2, 3]


def test_topics_that_the_model_confuses_are_one_aspect_though_they_share_no_word():
    assert discovered([40, 15, 25, 20], [(1, 3)]) == [0, 2, 3, 2]


def test_a_named_topic_never_merges():
    assert discovered([40, 35, 25], [(0, 1)]) == [0, 2, 3]


def test_a_tiny_topic_is_no_aspect():
    assert discovered([400, 300, 300, 5])[-1] == 1


def test_there_are_only_a_few_aspects():
    assert max(discovered([10] * 12)) - 1 == MOST_BESIDE_NAMED
