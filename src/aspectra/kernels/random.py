"""Counter-based random numbers: a value depends on its key and its index, never on who asks or when."""

import numpy as np

from aspectra.kernels import kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel(inline="always")
def _mix(x: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel
def stream(seed: int, sweep: int, review: int) -> int:
    """The key of one stream. It is signed, so that it keeps its type on a trip through Python."""
    key = _mix(np.uint64(seed) + _GOLDEN)
    key = _mix(key + np.uint64(sweep) * _GOLDEN)
    return int(np.int64(_mix(key + np.uint64(review) * _GOLDEN)))


@kernel
def uniform(key: int, index: int) -> float:
    """A stream's `index`-th number, in [0, 1)."""
    bits = _mix(np.uint64(key) + np.uint64(index + 1) * _GOLDEN)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@kernel
def uniforms(key: int, start: int, stop: int) -> np.ndarray:
    """float32 in [0, 1) for a range of indices. Its hash has 32 bits, so that the loop is vectorised."""
    low, high = np.uint32(key & 0xFFFFFFFF), np.uint32((key >> 32) & 0xFFFFFFFF)
    numbers = np.empty(stop - start, np.float32)
    for i in range(stop - start):
        x = np.uint32(np.uint32(start + i) * np.uint32(0x9E3779B9) + low)
        x = np.uint32(np.uint32(x ^ (x >> np.uint32(16))) * np.uint32(0x85EBCA6B) + high)
        x = np.uint32(np.uint32(x ^ (x >> np.uint32(13))) * np.uint32(0xC2B2AE35))
        x = np.uint32(np.uint32(x ^ (x >> np.uint32(16))) * np.uint32(0x7FEB352D))
        numbers[i] = np.float32(np.int32(x >> np.uint32(8))) * np.float32(2.0**-24)
    return numbers


@kernel
def pick(weights: np.ndarray, point: float) -> int:
    """The index at which the running sum passes `point`; rounding never picks one of no weight."""
    chosen = 0
    for index in range(len(weights)):
        if weights[index] > 0:
            chosen = index
            point -= weights[index]
            if point < 0:
                break
    return chosen
