"""Attention over sequences that lie back to back.

FlashAttention takes them as they are. Elsewhere, neighbours of similar length are padded together in small groups.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.batches.blocks import Index
from training.batches.maker import Sequences
from training.dropout import dropped_product

GROUP_SCORES = {"cpu": 2**18, "cuda": 2**24}
"""The most scores for each head in a group. Fewer would not repay the kernels that a CPU compiles for each shape."""


class Group(NamedTuple):
    """The maps between some rows' flat form and their padded form."""

    to_padded: Tensor
    """For each slot of [rows, longest], a token. Padding repeats the row's last."""
    to_flat: Tensor
    bias: Tensor
    """[rows, 1, 1, longest]: minus infinity at the padding."""

    @classmethod
    def of(cls, offsets: Index) -> Group:
        lengths = np.diff(offsets)[:, None]
        slots = np.arange(lengths.max())
        real = slots < lengths
        to_padded = (offsets[:-1, None] - offsets[0] + np.minimum(slots, lengths - 1)).ravel()
        bias = np.where(real, 0, -np.inf).astype(np.float32)[:, None, None]
        return cls(*map(torch.from_numpy, (to_padded, np.flatnonzero(real), bias)))

    @property
    def is_padded(self) -> bool:
        return len(self.to_padded) > len(self.to_flat)

    def pad(self, flat: Tensor) -> Tensor:
        """[tokens, heads, size] to [rows, heads, longest, size]."""
        padded = flat.index_select(0, self.to_padded) if self.is_padded else flat
        return padded.unflatten(0, (len(self.bias), -1)).transpose(1, 2)

    def unpad(self, padded: Tensor) -> Tensor:
        flat = padded.transpose(1, 2).flatten(0, 1)
        return flat.index_select(0, self.to_flat) if self.is_padded else flat.contiguous()


class Packed(NamedTuple):
    tokens: Tensor
    positions: Tensor
    offsets: Tensor
    longest: int
    groups: list[Group]
    """Empty for FlashAttention."""

    @classmethod
    def of(cls, sequences: Sequences, cuts: list[int]) -> Packed:
        """`cuts` are the rows at which groups start and end."""
        offsets, lengths = sequences.offsets, np.diff(sequences.offsets)
        positions = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
        arrays = sequences.tokens.astype(np.int64), positions, offsets.astype(np.int32)
        tokens, places, starts = map(torch.from_numpy, arrays)
        groups = [Group.of(offsets[first : end + 1]) for first, end in pairwise(cuts)]
        return cls(tokens, places, starts, int(lengths.max()), groups)

    def split(self, flat: Tensor) -> tuple[Tensor, ...]:
        return flat.split([len(group.to_flat) for group in self.groups]) if self.groups[1:] else (flat,)


def group_cuts(lengths: Index, device: str) -> list[int]:
    """For rows that are sorted from the longest down."""
    cuts = [0]
    while cuts[-1] < len(lengths):
        cuts.append(min(cuts[-1] + max(GROUP_SCORES[device] // int(lengths[cuts[-1]]) ** 2, 1), len(lengths)))
    return cuts


@dataclass(frozen=True)
class Attention:
    askers: Packed
    keys: Packed
    dropout: float
    causal: bool = False

    def __call__(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Each is [tokens, heads, size]."""
        askers, keys = self.askers, self.keys
        if not askers.groups:  # torch's public `varlen_attn` wraps this operator, but has no dropout
            layout = askers.offsets, keys.offsets, askers.longest, keys.longest
            return torch.ops.aten._flash_attention_forward(
                query, key, value, *layout, self.dropout, self.causal, False
            )[0]
        parts = zip(askers.groups, keys.groups, askers.split(query), keys.split(key), keys.split(value), strict=True)
        mixed = [
            rows.unpad(self._padded(rows.pad(q), known.pad(k), known.pad(v), known)) for rows, known, q, k, v in parts
        ]
        return torch.cat(mixed) if mixed[1:] else mixed[0]

    def _padded(self, query: Tensor, key: Tensor, value: Tensor, keys: Group) -> Tensor:
        """Padding is on the right, so a causal mask hides it too."""
        bias = keys.bias.to(query.dtype) if keys.is_padded and not self.causal else None
        if query.is_cuda:
            return functional.scaled_dot_product_attention(query, key, value, bias, self.dropout, self.causal)
        if self.causal:
            bias = torch.full((key.shape[2],) * 2, -torch.inf, dtype=query.dtype).triu_(1)
        scores = (query * query.shape[-1] ** -0.5) @ key.mT
        weights = (scores if bias is None else scores.add_(bias)).softmax(-1)
        return dropped_product(weights, value, self.dropout)
