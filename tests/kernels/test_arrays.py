import numpy as np

from aspectra.kernels.arrays import run_sums


def test_run_sums():
    values, edges = np.arange(10).reshape(5, 2), np.array([0, 2, 2, 5])
    assert run_sums(values, edges).tolist() == [[2, 4], [0, 0], [18, 21]]
    assert run_sums(values[:, 0] > 2, edges).tolist() == [0, 0, 3]
