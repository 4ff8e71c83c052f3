"""The sequence-to-sequence loss, which serves all three objectives and translation: they differ only in batches."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from training.batches.maker import Batch, BatchMaker
from training.forward import Forward, Packed, shifted
from training.hardware import Hardware
from training.loss import chunked_cross_entropy
from training.settings import Optimisation


class Tally:
    """Losses and counts by stream. The losses stay on the device until they are reported."""

    def __init__(self, maker: BatchMaker, device: torch.device) -> None:
        self._names = [stream.name for stream in maker.streams]
        self._losses = torch.zeros(len(self._names), dtype=torch.float64, device=device)
        self._tokens = np.zeros(len(self._names), np.int64)

    def add(self, batch: Batch, losses: Tensor) -> None:
        streams = np.repeat(batch.streams, np.diff(batch.target.offsets))
        self._losses.index_add_(0, torch.from_numpy(streams).to(losses.device, non_blocking=True), losses.double())
        self._tokens += np.bincount(streams, minlength=len(self._names))

    def report(self) -> dict[str, Any]:
        """Nats for each target token since the last report."""
        losses, tokens = self._losses.tolist(), self._tokens.tolist()
        self._losses.zero_()
        self._tokens[:] = 0
        each = {name: loss / count for name, loss, count in zip(self._names, losses, tokens, strict=True) if count}
        return {"loss": sum(losses) / sum(tokens), "losses": each, "tokens": sum(tokens)}


class Seq2Seq:
    def __init__(
        self, model: Any, maker: BatchMaker, blocks_per_step: int, settings: Optimisation, hardware: Hardware
    ) -> None:
        self.model = model.to(hardware.device)
        self._maker, self._blocks, self._settings, self._hardware = maker, blocks_per_step, settings, hardware
        self._tally = Tally(maker, hardware.device)

    def batch(self, step: int) -> Batch:
        return self._maker.batch(step * self._blocks, self._blocks)

    def backward(self, batch: Batch) -> None:
        """Add the gradient of the loss, averaged over the whole step's target tokens."""
        forward = Forward(self.model.model, self._settings.dropout, self._settings.attention_dropout)
        for micro in batch.split(self._hardware.micro_batch_tokens):
            total, losses = self._losses(forward, micro, self._settings.label_smoothing)
            (total / len(batch.target.tokens)).backward()
            self._tally.add(micro, losses)

    def report(self) -> dict[str, Any]:
        return self._tally.report()

    @torch.no_grad()
    def measure(self, maker: BatchMaker, batches: Iterable[Batch]) -> dict[str, Any]:
        """The loss without dropout or smoothing."""
        tally = Tally(maker, self._hardware.device)
        for batch in batches:
            for micro in batch.split(self._hardware.micro_batch_tokens):
                tally.add(micro, self._losses(Forward(self.model.model), micro, 0.0)[1])
        return tally.report()

    def _losses(self, forward: Forward, batch: Batch, smoothing: float) -> tuple[Tensor, Tensor]:
        device = self._hardware.device
        source, inputs = Packed.of(batch.source, device), Packed.of(shifted(batch.target), device)
        labels = torch.from_numpy(batch.target.tokens.astype(np.int64)).to(device, non_blocking=True)
        with self._hardware.autocast():
            hidden = forward.decode(inputs, forward.encode(source), source)
        return chunked_cross_entropy(hidden, self.model.lm_head.weight, labels, smoothing, self._hardware.dtype)
