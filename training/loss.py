"""Cross-entropy that never holds all the logits: each chunk's gradient is made while its logits are at hand."""

from typing import Any

import torch
from torch import Tensor

MIN_CHUNK_ROWS = 512
"""Each chunk reads and writes the whole weight gradient, which fewer rows would not repay."""
CHUNK_LOGITS = {"cpu": 2**20, "cuda": 2**28}


def chunked_cross_entropy(
    hidden: Tensor, weight: Tensor, labels: Tensor, smoothing: float = 0.0, dtype: torch.dtype = torch.float32
) -> tuple[Tensor, Tensor]:
    """The summed, smoothed loss of `hidden @ weight.T` computed in `dtype`, and each row's plain loss."""
    with torch.autocast(hidden.device.type, enabled=False):
        return _ChunkedCrossEntropy.apply(hidden, weight, labels, smoothing, dtype, torch.is_grad_enabled())


class _ChunkedCrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, weight: Tensor, labels: Tensor, smoothing: float, dtype: torch.dtype, learning: bool
    ) -> tuple[Tensor, Tensor]:
        size = len(weight)
        rows = max(MIN_CHUNK_ROWS, CHUNK_LOGITS[hidden.device.type] // size)
        inputs, matrix = hidden.to(dtype), weight.to(dtype)
        plain = torch.empty(len(labels), device=hidden.device)
        total = plain.new_zeros(())
        if learning:
            ctx.gradients = hidden_gradient, weight_gradient = torch.empty_like(hidden), torch.zeros_like(weight)
        for start in range(0, len(labels), rows):
            chunk, wanted = inputs[start : start + rows], labels[start : start + rows, None]
            logs = torch.log_softmax(chunk @ matrix.T, -1, dtype=torch.float32)  # [rows, size]
            plain[start : start + rows] = -logs.gather(1, wanted)[:, 0]
            if smoothing:
                total -= smoothing / size * logs.sum()
            if not learning:
                continue
            slope = logs.exp_().sub_(smoothing / size) if smoothing else logs.exp_()
            slope = slope.scatter_add_(1, wanted, slope.new_full(wanted.shape, smoothing - 1)).to(dtype)
            hidden_gradient[start : start + rows] = slope @ matrix
            if dtype == weight.dtype:
                weight_gradient.addmm_(slope.T, chunk)
            else:
                weight_gradient += slope.T @ chunk
        ctx.mark_non_differentiable(plain)
        return total + (1 - smoothing) * plain.sum(), plain

    @staticmethod
    def backward(ctx: Any, scale: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        hidden_gradient, weight_gradient = ctx.gradients
        del ctx.gradients
        return hidden_gradient.mul_(scale), weight_gradient.mul_(scale), None, None, None, None
