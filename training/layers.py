"""The parts of a transformer layer on flat tokens, so that one compiled form serves every layer and every batch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from training.attention import Attention
from training.dropout import dropout

NOTHING = nn.Identity()


@cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """For inputs of any size. Floats are rates, which stay the same for a job."""
    return torch._dynamo.config.patch(specialize_float=True)(torch.compile(function, dynamic=True))


@dataclass(frozen=True)
class Layers:
    """The base of a forward pass without padding. The modules are transformers' own, so checkpoints are standard."""

    model: Any
    dropout: float = 0.0
    attention_dropout: float = 0.0
    compiled: bool = False

    def _stack(
        self, apply: Callable[..., Tensor], layers: nn.ModuleList, hidden: Tensor, own: Attention, *more: Any
    ) -> Tensor:
        """`apply` is the class's method for one layer. Padded groups differ in every batch, and are not compiled."""
        apply = compiled(apply) if self.compiled and not own.askers.groups else apply
        for layer in layers:
            hidden = apply(self, layer, hidden, own, *more)
        return hidden

    def _mix(
        self,
        norm: nn.Module,
        linears: tuple[nn.Module, ...],
        heads: int,
        attention: Attention,
        hidden: Tensor,
        memory: Tensor | None = None,
    ) -> Tensor:
        query, key, value, output = linears
        normed = norm(hidden)
        known = normed if memory is None else memory
        mixed = attention(*(flat.unflatten(1, (heads, -1)) for flat in (query(normed), key(known), value(known))))
        return hidden + dropout(output(mixed.flatten(1)), self.dropout)

    def _widen(self, norm: nn.Module, widen: nn.Module, bend: nn.Module, narrow: nn.Module, hidden: Tensor) -> Tensor:
        return hidden + dropout(narrow(bend(widen(norm(hidden)))), self.dropout)


class Rows(torch.autograd.Function):
    """An embedding that adds to its table's gradient in place. torch's own makes a whole new table each time."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor) -> Tensor:
        ctx.table, ctx.rows = table, rows
        return table.index_select(0, rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, None]:
        ctx.table.grad.index_add_(0, ctx.rows, gradient)
        return None, None
