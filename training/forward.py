"""MBart's and BART's forward pass without padding. The modules are transformers' own, so checkpoints are standard.

The work on either side of attention takes flat tokens, so one compiled form serves every layer and every batch.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from training.attention import Attention, Packed
from training.dropout import dropout

POSITION_OFFSET = 2
_NOTHING = nn.Identity()


@cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    return torch.compile(function, dynamic=True)


@dataclass(frozen=True)
class Forward:
    model: Any
    """transformers' `MBartModel`, which normalises before each part of a layer, or `BartModel`, which does after."""
    dropout: float = 0.0
    attention_dropout: float = 0.0
    compiled: bool = False

    def encode(self, source: Packed) -> Tensor:
        hidden, own = self._embed(self.model.encoder, source), Attention(source, source, self.attention_dropout)
        for layer in self.model.encoder.layers:
            hidden = self._feed(layer, self._attend(layer.self_attn_layer_norm, layer.self_attn, own, hidden))
        return self._finish(self.model.encoder, hidden)

    def decode(self, inputs: Packed, memory: Tensor, source: Packed) -> Tensor:
        hidden = self._embed(self.model.decoder, inputs)
        own = Attention(inputs, inputs, self.attention_dropout, causal=True)
        cross = Attention(inputs, source, self.attention_dropout)
        for layer in self.model.decoder.layers:
            hidden = self._attend(layer.self_attn_layer_norm, layer.self_attn, own, hidden)
            hidden = self._attend(layer.encoder_attn_layer_norm, layer.encoder_attn, cross, hidden, memory)
            hidden = self._feed(layer, hidden)
        return self._finish(self.model.decoder, hidden)

    def _finish(self, stack: Any, hidden: Tensor) -> Tensor:
        return stack.layer_norm(hidden) if self.model.config.model_type == "mbart" else hidden

    def _around(self, norm: nn.Module) -> tuple[nn.Module, nn.Module]:
        return (norm, _NOTHING) if self.model.config.model_type == "mbart" else (_NOTHING, norm)

    def _embed(self, stack: Any, packed: Packed) -> Tensor:
        words = _Rows.apply(stack.embed_tokens.weight, packed.tokens)
        places = _Rows.apply(stack.embed_positions.weight, packed.positions + POSITION_OFFSET)
        summed = torch.add(places, words, alpha=stack.embed_tokens.embed_scale)
        return dropout(stack.layernorm_embedding(summed), self.dropout)

    def _attend(
        self, norm: nn.Module, module: Any, attention: Attention, hidden: Tensor, memory: Tensor | None = None
    ) -> Tensor:
        before, after = self._around(norm)
        projected = self._run(_project, before, module.q_proj, module.k_proj, module.v_proj, hidden, memory)
        mixed = attention(*(flat.unflatten(1, (module.num_heads, -1)) for flat in projected))
        return after(self._run(_add, module.out_proj, mixed, hidden, self.dropout))

    def _feed(self, layer: Any, hidden: Tensor) -> Tensor:
        before, after = self._around(layer.final_layer_norm)
        return after(self._run(_feed, before, layer.fc1, layer.activation_fn, layer.fc2, hidden, self.dropout))

    def _run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return (compiled(function) if self.compiled else function)(*arguments)


def _project(
    norm: nn.Module, query: nn.Module, key: nn.Module, value: nn.Module, hidden: Tensor, memory: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    normed = norm(hidden)
    known = normed if memory is None else memory
    return query(normed), key(known), value(known)


def _add(linear: nn.Module, values: Tensor, hidden: Tensor, share: float) -> Tensor:
    return hidden + dropout(linear(values.flatten(1)), share)


def _feed(
    norm: nn.Module, widen: nn.Module, bend: nn.Module, narrow: nn.Module, hidden: Tensor, share: float
) -> Tensor:
    return _add(narrow, bend(widen(norm(hidden))), hidden, share)


class _Rows(torch.autograd.Function):
    """An embedding that adds to its table's gradient in place. torch's own makes a whole new table each time."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor) -> Tensor:
        ctx.table, ctx.rows = table, rows
        return table.index_select(0, rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, None]:
        ctx.table.grad.index_add_(0, ctx.rows, gradient)
        return None, None
