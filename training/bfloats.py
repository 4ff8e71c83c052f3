"""The softmax's loss and gradient for bf16 logits on a CPU, a row at a time, while it is in the cache.

A bf16 is the upper half of a float32, so the kernel works on the bits.
"""

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor

_LOG2_E = np.float32(np.log2(np.e))
_POWERS = np.polynomial.Chebyshev.interpolate(np.exp2, 5, [0, 1]).convert(kind=np.polynomial.Polynomial).coef
_C0, _C1, _C2, _C3, _C4, _C5 = _POWERS.astype(np.float32)
"""2**x on [0, 1] to seven digits. Unlike the library's `exp`, a polynomial vectorises."""
_LEAST_POWER = np.float32(-80)
"""Smaller shares would end as denormal numbers, which are slow."""

_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})


def bfloat_slopes(logits: Tensor, labels: Tensor, smoothing: float, scale: Tensor | None) -> tuple[Tensor, Tensor]:
    """The losses, and their gradient in the logits' place."""
    bits, losses = logits.view(torch.int16).numpy(), torch.empty(labels.shape)
    _slopes(bits, labels[:, 0].numpy(), smoothing, 1.0 if scale is None else float(scale), losses[:, 0].numpy())
    return losses, logits


@_kernel
def _widened(bits: np.int16) -> np.float32:
    return np.int32(np.int32(bits) << 16).view(np.float32)


@_kernel
def _rounded(value: np.float32) -> np.int16:
    """To the nearest, and among two to the even one."""
    bits = np.float32(value).view(np.int32)
    return np.int16(np.int32(bits + np.int32(0x7FFF) + np.int32((bits >> 16) & 1)) >> 16)


@_kernel
def _exp(value: np.float32) -> np.float32:
    power = max(value * _LOG2_E, _LEAST_POWER)
    whole = np.floor(power)
    x, exponent = power - whole, np.int32(np.int32(np.int32(whole) + 127) << 23)
    return (_C0 + x * (_C1 + x * (_C2 + x * (_C3 + x * (_C4 + x * _C5))))) * exponent.view(np.float32)


@_kernel
def _largest(row: NDArray[np.int16]) -> np.float32:
    """With a negative's other bits flipped, floats are in the order of integers."""
    top = np.int16(-0x8000)
    for n in range(len(row)):
        top = max(top, np.int16(row[n] ^ ((row[n] >> 15) & 0x7FFF)))
    return _widened(np.int16(top ^ ((top >> 15) & 0x7FFF)))


@_kernel
def _slopes(
    logits: NDArray[np.int16], labels: NDArray[np.int64], smoothing: float, scale: float, losses: NDArray[np.float32]
) -> None:
    size = logits.shape[1]
    shares, even = np.empty(size, np.float32), np.float32(scale * smoothing / size)
    for place in range(len(logits)):
        row, label = logits[place], labels[place]
        top, total, summed = _largest(row), np.float32(0), np.float32(0)
        for n in range(size):
            below = _widened(row[n]) - top
            shares[n] = _exp(below)
            total += shares[n]
            summed += below
        losses[place] = np.log(total) - (1 - smoothing) * (_widened(row[label]) - top) - smoothing * summed / size
        factor = np.float32(scale) / total
        shares[label] -= (1 - smoothing) * total
        for n in range(size):
            row[n] = _rounded(shares[n] * factor - even)
