"""MBart's forward pass without padding.

The modules and weights are transformers' own, so every checkpoint is a standard one. Only attention sees padded
rows; the linear layers, where the time goes, see real tokens alone.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.batches.maker import Sequences

POSITION_OFFSET = 2
FUSED_ATTENTION_LENGTH = 128
"""On a CPU, plain attention is the faster below this length."""


@dataclass(frozen=True)
class Packed:
    """Sequences on the device, with the maps between their flat form and their padded form."""

    tokens: Tensor
    positions: Tensor
    to_padded: Tensor
    """For each slot of [rows, longest], a token. Padding repeats the row's last."""
    to_flat: Tensor
    bias: Tensor
    """[rows, 1, 1, longest]: minus infinity at the padding."""

    @classmethod
    def of(cls, sequences: Sequences, device: torch.device) -> "Packed":
        lengths = np.diff(sequences.offsets)[:, None]
        slots = np.arange(lengths.max())
        real = slots < lengths
        arrays = (
            sequences.tokens.astype(np.int64),
            real.nonzero()[1],
            (sequences.offsets[:-1, None] + np.minimum(slots, lengths - 1)).ravel(),
            np.flatnonzero(real),
            np.where(real, 0, -np.inf).astype(np.float32)[:, None, None],
        )
        return cls(*(torch.from_numpy(array).to(device, non_blocking=True) for array in arrays))

    def split_heads(self, flat: Tensor, heads: int) -> Tensor:
        """[tokens, width] to [rows, heads, longest, width / heads]."""
        padded = flat.index_select(0, self.to_padded)
        return padded.view(len(self.bias), self.bias.shape[-1], heads, -1).transpose(1, 2)

    def join_heads(self, padded: Tensor) -> Tensor:
        return padded.transpose(1, 2).reshape(len(self.to_padded), -1).index_select(0, self.to_flat)


def shifted(target: Sequences) -> Sequences:
    """The decoder's input: each target with its last token, the language tag, moved to the front."""
    tokens = np.roll(target.tokens, 1)
    tokens[target.offsets[:-1]] = target.tokens[target.offsets[1:] - 1]
    return Sequences(tokens, target.offsets)


def dropout(values: Tensor, share: float) -> Tensor:
    """On a CPU, torch draws a number for each value, one at a time. A 64-bit draw serves four values here."""
    if not share or values.is_cuda:
        return functional.dropout(values, share) if share else values
    draws = torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    kept = draws[: values.numel()].view(values.shape) >= round(share * 2**16) - 2**15
    return values * kept.to(values.dtype).mul_(1 / (1 - share))


@dataclass(frozen=True)
class Forward:
    model: Any
    """transformers' `MBartModel`."""
    dropout: float = 0.0
    attention_dropout: float = 0.0

    def encode(self, source: Packed) -> Tensor:
        hidden = self._embed(self.model.encoder, source)
        for layer in self.model.encoder.layers:
            normed = layer.self_attn_layer_norm(hidden)
            hidden = self._feed(layer, hidden + self._attend(layer.self_attn, normed, source, normed, source))
        return self.model.encoder.layer_norm(hidden)

    def decode(self, inputs: Packed, memory: Tensor, source: Packed) -> Tensor:
        hidden = self._embed(self.model.decoder, inputs)
        for layer in self.model.decoder.layers:
            normed = layer.self_attn_layer_norm(hidden)
            hidden = hidden + self._attend(layer.self_attn, normed, inputs, normed, inputs, causal=True)
            normed = layer.encoder_attn_layer_norm(hidden)
            hidden = self._feed(layer, hidden + self._attend(layer.encoder_attn, normed, inputs, memory, source))
        return self.model.decoder.layer_norm(hidden)

    def _embed(self, stack: Any, packed: Packed) -> Tensor:
        places = functional.embedding(packed.positions + POSITION_OFFSET, stack.embed_positions.weight)
        return dropout(stack.layernorm_embedding(stack.embed_tokens(packed.tokens) + places), self.dropout)

    def _feed(self, layer: Any, hidden: Tensor) -> Tensor:
        inner = layer.activation_fn(layer.fc1(layer.final_layer_norm(hidden)))
        return hidden + dropout(layer.fc2(inner), self.dropout)

    def _attend(
        self, module: Any, asking: Tensor, askers: Packed, memory: Tensor, keys: Packed, causal: bool = False
    ) -> Tensor:
        query = askers.split_heads(module.q_proj(asking), module.num_heads)
        key, value = (keys.split_heads(project(memory), module.num_heads) for project in (module.k_proj, module.v_proj))
        length = key.shape[2]
        if query.is_cuda or (length >= FUSED_ATTENTION_LENGTH and not self.attention_dropout):
            bias = None if causal else keys.bias.to(query.dtype)  # padding is on the right, so the future hides it
            mixed = functional.scaled_dot_product_attention(query, key, value, bias, self.attention_dropout, causal)
        else:
            bias = torch.full((length, length), -torch.inf).triu_(1) if causal else keys.bias
            scores = torch.add(bias.to(query.dtype), query @ key.mT, alpha=module.scaling)
            mixed = dropout(scores.softmax(-1), self.attention_dropout) @ value
        return dropout(module.out_proj(askers.join_heads(mixed)), self.dropout)
