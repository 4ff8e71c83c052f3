"""Counter-based randomness: any draw can be computed from its key, with no history."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

kernel = njit(cache=True, nogil=True, error_model="numpy")
State = NDArray[np.uint64]
"""A generator: one counter, in an array so that draws can advance it."""

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def mix(value: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def derive(key: int | np.uint64, index: int | np.uint64) -> np.uint64:
    """An unrelated key for each index."""
    return mix(mix(np.uint64(key) + _GOLDEN) + np.uint64(index) * _GOLDEN)


@kernel
def uniform(state: State) -> float:
    state[0] += _GOLDEN
    return float(mix(state[0]) >> np.uint64(11)) * 2.0**-53


@kernel
def below(state: State, bound: int) -> int:
    return int(uniform(state) * bound)


@kernel
def permuted(index: int, size: int, key: np.uint64) -> int:
    """Where a keyed permutation of range(size) takes `index`: a Feistel network, repeated until it lands in range."""
    half = np.uint64(1)
    while np.uint64(1) << (half + half) < np.uint64(size):
        half += np.uint64(1)
    low = (np.uint64(1) << half) - np.uint64(1)
    value = np.uint64(index)
    while True:
        left, right = value >> half, value & low
        for turn in range(6):
            left, right = right, left ^ (mix(key + np.uint64(turn) * _GOLDEN + right) & low)
        value = (left << half) | right
        if value < np.uint64(size):
            return int(np.int64(value))
