"""Cross-entropy that never holds all the logits: each chunk's gradient is made while its logits are at hand."""

from collections.abc import Callable

import torch
from torch import Tensor

from training.bfloats import bfloat_slopes
from training.hardware import Hardware
from training.layers import compiled

MIN_CHUNK_ROWS = 768
"""Each chunk reads and writes the whole weight gradient, which fewer rows would not repay."""
CHUNK_LOGITS = {"cpu": 2**20, "cuda": 2**29}
WIDENED_LOGITS = {"cpu": 2**21, "cuda": 2**26}
"""How many 16-bit logits are turned into 32 bits at a time. On a CPU they then stay in the cache."""


def chunk_rows(size: int, device: str) -> int:
    return max(MIN_CHUNK_ROWS, CHUNK_LOGITS[device] // size)


def cross_entropy(
    hidden: Tensor,
    weight: Tensor,
    labels: Tensor,
    hardware: Hardware,
    smoothing: float = 0,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    look: Callable[[Tensor], None] = lambda logits: None,
) -> Tensor:
    """Each row's loss for the logits `hidden @ weight.T + bias`. `look` is shown each chunk of those in turn.

    If `hidden` has a history, the gradient of their sum, times `scale`, goes to `weight.grad` and back along it.
    """
    learning, dtype, most = hidden.requires_grad, hardware.dtype, chunk_rows(len(weight), hardware.device.type)
    slopes = _compiled_slopes if hardware.compiled else _slopes
    if dtype == torch.bfloat16 and hardware.device.type == "cpu":
        slopes = bfloat_slopes
    chunks, losses, gradients = -(-len(labels) // most), [], []
    with torch.no_grad():
        matrix = weight.to(dtype)
        room = matrix.new_empty(-(-len(labels) // chunks), len(matrix))
        for chunk, wanted in zip(hidden.to(dtype).tensor_split(chunks), labels.tensor_split(chunks), strict=True):
            logits = torch.mm(chunk, matrix.T, out=room[: len(chunk)])
            look(logits if bias is None else logits.add_(bias.to(dtype)))
            loss, slope = slopes(logits, wanted[:, None], smoothing, scale)
            losses.append(loss[:, 0])
            if learning:
                assert weight.grad is not None
                gradients.append(slope @ matrix)
                if dtype == weight.dtype:
                    weight.grad.addmm_(slope.T, chunk)
                else:
                    rows = WIDENED_LOGITS[chunk.device.type] // chunk.shape[1]
                    for gradient, part in zip(weight.grad.split(rows), slope.T.split(rows), strict=True):
                        gradient += part @ chunk
                if bias is not None and bias.grad is not None:
                    bias.grad += slope.sum(0)
            del logits, slope
        del room, matrix
    if learning:
        hidden.backward(torch.cat(gradients).to(hidden.dtype))
    return torch.cat(losses)


def sample(logits: Tensor, draws: Tensor) -> Tensor:
    """For each row, the class at which the softmax's running sum passes that row's draw from [0, 1)."""
    rows, found = max(WIDENED_LOGITS[logits.device.type] // logits.shape[1], 1), []
    for part, drawn in zip(logits.split(rows), draws.split(rows), strict=True):
        sums = part.softmax(1, torch.float32).cumsum_(1)
        found.append(torch.searchsorted(sums, drawn[:, None] * sums[:, -1:], right=True)[:, 0])
    return torch.cat(found).clamp_max_(logits.shape[1] - 1)


def _slopes(logits: Tensor, labels: Tensor, smoothing: float, scale: Tensor | None) -> tuple[Tensor, Tensor]:
    """The losses, and their gradient in the logits' place, in as few passes as torch's own kernels allow."""
    size, losses = logits.shape[1], []
    rows = len(logits) if logits.dtype == torch.float32 else max(WIDENED_LOGITS[logits.device.type] // size, 1)
    for part, wanted in zip(logits.split(rows), labels.split(rows), strict=True):
        values = part.float()
        lead = smoothing * (values.gather(1, wanted) - values.mean(1, keepdim=True)) if smoothing else 0
        torch.softmax(values, -1, out=values)
        losses.append(lead - values.gather(1, wanted).clamp_min(torch.finfo(values.dtype).tiny).log())
        if smoothing:
            values -= smoothing / size
        values.scatter_add_(1, wanted, values.new_full(wanted.shape, smoothing - 1))
        part.copy_(values if scale is None else values.mul_(scale))
    return torch.cat(losses), logits


def _compiled_slopes(logits: Tensor, labels: Tensor, smoothing: float, scale: Tensor | None) -> tuple[Tensor, Tensor]:
    torch._dynamo.mark_static(logits, 1)  # a known width lets the kernel load whole vectors
    return compiled(_fused_slopes)(logits, labels, smoothing, scale)


def _fused_slopes(logits: Tensor, labels: Tensor, smoothing: float, scale: Tensor | None) -> tuple[Tensor, Tensor]:
    """The same as one formula, which the compiler turns into a kernel that stores nothing in 32 bits."""
    values, size = logits.float(), logits.shape[1]
    total = values.logsumexp(1, keepdim=True)
    losses = total - (1 - smoothing) * logits.gather(1, labels).float() - smoothing * values.mean(1, keepdim=True)
    wanted = torch.arange(size, device=logits.device) == labels
    slope = (values - total).exp() - smoothing / size - (1 - smoothing) * wanted
    return losses, (slope if scale is None else slope * scale).to(logits.dtype)
