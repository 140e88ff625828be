import numpy as np

from aspectra.models.segment.discovery import MOST, discover


def discovered(sizes, subjects=None):
    """Topic 0 is named and the others are free. Each has ten pieces, on a subject of its own by default."""
    n_topics = len(sizes)
    posteriors = np.repeat(np.eye(n_topics), 10, axis=0)
    points = np.repeat(np.eye(n_topics)[subjects or slice(None)], 10, axis=0)
    return discover(np.diag(sizes) + 0.0, posteriors, points, np.minimum(np.arange(n_topics), 1), 1).tolist()


def test_topics_on_different_subjects_are_separate_aspects_with_the_largest_first():
    assert discovered([40, 10, 30, 20]) == [0, 4, 2, 3]


def test_topics_that_mean_the_same_are_one_aspect_though_they_share_no_word():
    assert discovered([40, 15, 25, 20], [0, 1, 2, 1]) == [0, 2, 3, 2]


def test_a_named_topic_never_merges():
    assert discovered([40, 35, 25, 20], [0, 0, 2, 3]) == [0, 2, 3, 4]


def test_a_tiny_topic_is_no_aspect():
    assert discovered([400, 300, 300, 5])[-1] == 1


def test_there_are_only_a_few_aspects():
    assert max(discovered([10] * 12)) - 1 == MOST
