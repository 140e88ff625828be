from itertools import product

import numpy as np
import pytest
from scipy.stats import chisquare

from aspectra.kernels.random import pick, stream, uniform, uniforms


def one_by_one(key, start, stop):
    return np.array([uniform(key, index) for index in range(start, stop)])


def test_every_seed_sweep_and_review_has_its_own_key():
    keys = [stream(*key) for key in product(range(12), range(-6, 6), range(-2, 10))]
    assert len(set(keys)) == len(keys)


def test_a_number_does_not_depend_on_the_range_that_it_was_asked_in():
    key = stream(1, 2, 3)
    assert uniforms(key, 0, 100)[37:64].tolist() == uniforms(key, 37, 64).tolist()


@pytest.mark.parametrize("numbers", [uniforms, one_by_one])
def test_neighbours_in_a_stream_and_across_sweeps_are_independent_and_even(numbers):
    first, second = (numbers(stream(0, sweep, 0), 0, 40_000) for sweep in (1, 2))
    assert 0 <= first.min() <= first.max() < 1
    for pair in ((first[::2], first[1::2]), (first, second)):
        cells, *_ = np.histogram2d(*pair, bins=16, range=[(0, 1)] * 2)
        assert chisquare(cells.ravel()).pvalue > 0.001


def test_a_pick_follows_the_running_sum_and_never_lands_on_no_weight():
    weights = np.array([0.0, 1.0, 0.0, 2.0, 0.0])
    assert [pick(weights, point) for point in (0.0, 0.99, 1.0, 2.99, 3.0)] == [1, 1, 3, 3, 3]
