import numpy as np
import pytest

from aspectra.kernels.arrays import Places, run_sums


def test_run_sums():
    values, edges = np.arange(10).reshape(5, 2), np.array([0, 2, 2, 5])
    assert run_sums(values, edges).tolist() == [[2, 4], [0, 0], [18, 21]]
    assert run_sums(values[:, 0] > 2, edges).tolist() == [0, 0, 3]


@pytest.mark.parametrize("size", [0, 1, 7, 5000])
def test_places_agree_with_a_dict(size):
    keys = np.random.default_rng(size).choice(1 << 40, 2 * size + 1, replace=False)
    assert Places(keys[:size]).find(keys).tolist() == [*range(size), *[-1] * (size + 1)]
