"""Counter-based random numbers: a value depends on its key and its index, never on who asks or when."""

import numpy as np

from aspectra.kernels import inner, kernel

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


@inner
def gamma(shape: float, key: int) -> float:
    """A draw from Gamma(shape, 1), by Marsaglia and Tsang's method."""
    index = np.int64(1)
    boost = uniform(key, index - 1) ** (1 / shape) if shape < 1 else 1.0
    d = shape + (2 / 3 if shape < 1 else -1 / 3)
    while True:
        # Leva's ratio of uniforms needs no trigonometry, and rarely a logarithm.
        u, v = 1 - uniform(key, index), 1.7156 * (uniform(key, index + 1) - 0.5)
        accept = 1 - uniform(key, index + 2)
        index += 3
        x, y = u - 0.449871, abs(v) + 0.386595
        q = x * x + y * (0.196 * y - 0.25472 * x)
        if q > 0.27597 and (q > 0.27846 or v * v > -4 * u * u * np.log(u)):
            continue
        normal = v / u
        root, square = 1 + normal / np.sqrt(9 * d), normal * normal
        cube = root * root * root
        if cube > 0 and (
            accept < 1 - 0.0331 * square * square
            or np.log(accept) < square / 2 + d * (1 - cube + np.log(cube))
        ):
            return d * cube * boost


@inner
def pick(weights: np.ndarray, point: float) -> int:
    """The index at which the running sum passes `point`, counted with no branch."""
    chosen = 0
    for index in range(len(weights) - 1):
        point -= weights[index]
        chosen += point >= 0
    while chosen and weights[chosen] == 0:  # Rounding can carry it past the last that has a weight.
        chosen -= 1
    return chosen
