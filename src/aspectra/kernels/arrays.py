"""Two things that extraction does for every word, and that NumPy and SciPy do several times more slowly."""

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


class Places:
    """A hash table from int64 keys to their places in the array that it was made from."""

    def __init__(self, keys: np.ndarray) -> None:
        self._bits = len(keys).bit_length() + 2
        self._keys, self._slots = np.append(keys, -1), np.full(1 << self._bits, -1, np.int32)
        left, slots = np.arange(len(keys), dtype=np.int32), self._hashed(keys)
        while len(left):
            free = self._slots[slots] < 0
            self._slots[slots[free]] = left[free]
            lost = self._slots[slots] != left
            left, slots = left[lost], (slots[lost] + 1) % len(self._slots)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """int32: each key's place, or -1."""
        slots = self._hashed(keys)
        places = self._slots.take(slots)
        left = np.flatnonzero((self._keys.take(places) != keys) & (places >= 0))
        while len(left):
            slots[left] += 1
            places[left] = found = self._slots.take(slots[left], mode="wrap")
            left = left[(self._keys.take(found) != keys[left]) & (found >= 0)]
        return places

    def _hashed(self, keys: np.ndarray) -> np.ndarray:
        return (keys.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - self._bits)).view(
            np.int64
        )
