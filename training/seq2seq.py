"""The sequence-to-sequence loss, which serves all three objectives and translation: they differ only in batches."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from training.attention import Packed
from training.batches.maker import Batch, BatchMaker
from training.batches.micro import micro_pairs, pair_lengths, shifted
from training.forward import Forward
from training.hardware import Hardware
from training.loss import chunk_rows, cross_entropy
from training.settings import Optimisation
from training.sizes import Shape


class Micro(NamedTuple):
    source: Packed
    inputs: Packed
    labels: Tensor
    streams: Tensor
    """Of each label."""


@dataclass(frozen=True)
class Seq2Seq:
    model: Any
    maker: BatchMaker
    blocks_per_step: int
    settings: Optimisation
    hardware: Hardware
    block_tokens: int
    """A block's usual length, for estimates."""

    @property
    def names(self) -> list[str]:
        return [stream.name for stream in self.maker.streams]

    @property
    def shape(self) -> Shape:
        config = self.model.config
        return Shape(config.encoder_layers, config.d_model, config.encoder_attention_heads, config.encoder_ffn_dim)

    def flops_per_token(self) -> float:
        return self.shape.flops_per_token(self.model.config.vocab_size, self.block_tokens)

    def memory_for(self, micro_tokens: int) -> float:
        shape, size, device = self.shape, self.model.config.vocab_size, self.hardware.device.type
        scores = 3 * shape.heads * self.block_tokens if device == "cpu" else 0
        values = shape.layers * ((20 * shape.width + 4 * shape.feed_forward + scores) * self.hardware.dtype.itemsize)
        logits = 8 * min(chunk_rows(size, device), micro_tokens)
        return micro_tokens * (values + shape.layers * 40 * shape.width) + size * (logits + 4 * shape.width)

    def held_out(self, maker: BatchMaker, blocks: int) -> Seq2Seq:
        """The same loss on other data, without dropout or smoothing. Its step 0 is the first `blocks` blocks."""
        plain = Optimisation(dropout=0, attention_dropout=0, label_smoothing=0)
        eager = replace(self.hardware, compiled=False)
        return replace(self, maker=maker, blocks_per_step=blocks, settings=plain, hardware=eager)

    def prepare(self, step: int, micro_tokens: int) -> list[Micro]:
        first, count = self.hardware.team.share(step * self.blocks_per_step, self.blocks_per_step)
        return self.micro_batches(self.maker.batch(first, count), micro_tokens) if count else []

    def micro_batches(self, batch: Batch, micro_tokens: int) -> list[Micro]:
        micros = []
        for source, target, streams in micro_pairs(batch, micro_tokens):
            cuts = self.hardware.attention_cuts(pair_lengths(source, target), self.shape.width // self.shape.heads)
            labels = torch.from_numpy(target.tokens.astype(np.int64))
            micros.append(
                Micro(Packed.of(source, cuts), Packed.of(shifted(target), cuts), labels, torch.from_numpy(streams))
            )
        return micros

    def losses(self, micro: Micro, scale: Tensor | None) -> tuple[Tensor, Tensor]:
        settings, hardware = self.settings, self.hardware
        forward = Forward(self.model.model, settings.dropout, settings.attention_dropout, hardware.compiled)
        with hardware.autocast():
            hidden = forward.decode(micro.inputs, forward.encode(micro.source), micro.source)
        weight = self.model.lm_head.weight
        return cross_entropy(hidden, weight, micro.labels, hardware, settings.label_smoothing, scale), micro.streams
