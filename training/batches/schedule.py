"""Which block stands at a position of the run, computed without looking at earlier positions."""

import numpy as np
from numpy.typing import NDArray

from training.batches.blocks import Index
from training.batches.rng import derive, kernel, permuted

_BITS = 30
"""Shares are fixed-point numbers, which leaves 33 bits for the position."""


def chain_shares(weights: NDArray[np.float64]) -> Index:
    """Each stream's share of what the streams before it leave over."""
    left = np.cumsum(weights[::-1])[::-1]
    return np.maximum(np.round(weights / left * 2**_BITS), 1).astype(np.int64)


@kernel
def locate(first: int, count: int, shares: Index, sizes: Index, seed: int) -> tuple[Index, Index]:
    """The stream of each position, and its block within that stream.

    A stream takes the positions at which its running quota passes a whole number, so the quota also tells how
    many blocks it has given before. That count is an epoch and a place in that epoch's permutation.
    """
    streams, blocks = np.empty(count, np.int64), np.empty(count, np.int64)
    for n in range(count):
        position, stream = first + n, 0
        while True:
            taken = (position * shares[stream]) >> _BITS
            if ((position + 1) * shares[stream]) >> _BITS > taken:
                break
            position -= taken
            stream += 1
        epoch, place = divmod(taken, sizes[stream])
        streams[n], blocks[n] = stream, permuted(place, sizes[stream], derive(derive(seed, stream), epoch))
    return streams, blocks


@kernel
def noise_keys(first: int, count: int, seed: int, purpose: int) -> NDArray[np.uint64]:
    keys = np.empty(count, np.uint64)
    for n in range(count):
        keys[n] = derive(derive(seed, 2**32 + purpose), first + n)
    return keys
