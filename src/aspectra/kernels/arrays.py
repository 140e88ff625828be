"""Sums over runs of rows, which NumPy and SciPy do several times more slowly."""

import numpy as np

from aspectra.kernels import kernel


def run_sums(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """float32: the sum of values[edges[r] : edges[r + 1]] for each r. `values` has one or two dimensions."""
    sums = np.zeros((len(edges) - 1, *values.shape[1:]), np.float32)
    width = values.shape[1] if values.ndim > 1 else 1
    _run_sums(np.ascontiguousarray(values, np.float32).reshape(-1, width), edges, sums.reshape(-1, width))
    return sums


@kernel(allocates=False)
def _run_sums(values: np.ndarray, edges: np.ndarray, sums: np.ndarray) -> None:
    for run in range(len(sums)):
        for column in range(values.shape[1]):
            total = np.float32(0)
            for row in range(edges[run], edges[run + 1]):
                total += values[np.uint64(row), column]
            sums[run, column] = total
