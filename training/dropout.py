"""Dropout. On a CPU, torch draws its numbers one at a time; here a hash of each value's place decides, in one pass."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from training.batches.rng import kernel

Draw = tuple[int, int, int]
"""The hash's two keys, and the hash below which a value is dropped."""


def dropout(values: Tensor, share: float) -> Tensor:
    if not share:
        return values
    if values.is_cuda or torch.compiler.is_compiling():
        return functional.dropout(values, share)
    return _Dropout.apply(values, _draw(share), 1 / (1 - share))


def dropped_product(weights: Tensor, values: Tensor, share: float) -> Tensor:
    """`dropout(weights) @ values` on a CPU. It keeps no second copy of the weights, which are the larger."""
    return _DroppedProduct.apply(weights, values, _draw(share), 1 / (1 - share)) if share else weights @ values


def _draw(share: float) -> Draw:
    first, second = torch.randint(2**32, (2,)).tolist()
    return first, second, round(share * 2**32)


class _Dropout(torch.autograd.Function):
    """The backward pass hashes again, so no mask is kept."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, draw: Draw, gain: float) -> Tensor:
        ctx.draw, ctx.gain = draw, gain
        return _thin(values, draw).mul_(gain)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _thin(gradient, ctx.draw).mul_(ctx.gain), None, None


class _DroppedProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, values: Tensor, draw: Draw, gain: float) -> Tensor:
        ctx.draw, ctx.gain = draw, gain
        ctx.save_for_backward(weights, values)
        return (_thin(weights, draw) @ values).mul_(gain)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        (weights, values), gradient = ctx.saved_tensors, gradient * ctx.gain
        return _thin(gradient @ values.mT, ctx.draw), _thin(weights, ctx.draw).mT @ gradient, None, None


def _thin(values: Tensor, draw: Draw) -> Tensor:
    bits = values.detach().contiguous().view(torch.int32 if values.itemsize == 4 else torch.int16)
    kept = torch.empty_like(bits)
    _zero_some(bits.numpy().ravel(), kept.numpy().ravel(), *map(np.uint32, draw))
    return kept.view(values.dtype)


@kernel
def _zero_some(bits: NDArray[Any], kept: NDArray[Any], first: np.uint32, second: np.uint32, limit: np.uint32) -> None:
    """MurmurHash3's finaliser, keyed twice. The casts keep it in 32 bits, which vectorises."""
    for n in range(len(bits)):
        value = np.uint32(np.uint32(n) * np.uint32(0x9E3779B1) + first)
        value = np.uint32(np.uint32(value ^ (value >> np.uint32(16))) * np.uint32(0x85EBCA6B) + second)
        value = np.uint32(np.uint32(value ^ (value >> np.uint32(13))) * np.uint32(0xC2B2AE35))
        kept[n] = bits[n] * (value >= limit)
