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
    return torch.compile(function, dynamic=True)


@dataclass(frozen=True)
class Layers:
    """The base of a forward pass without padding. The modules are transformers' own, so checkpoints are standard."""

    model: Any
    dropout: float = 0.0
    attention_dropout: float = 0.0
    compiled: bool = False

    def _mix(
        self,
        norm: nn.Module,
        linears: tuple[nn.Module, ...],
        heads: int,
        attention: Attention,
        hidden: Tensor,
        memory: Tensor | None = None,
    ) -> Tensor:
        """`linears` make the query, the key, the value and the output."""
        projected = self._run(_project, norm, *linears[:3], hidden, memory)
        mixed = attention(*(flat.unflatten(1, (heads, -1)) for flat in projected))
        return self._run(_add, linears[3], mixed, hidden, self.dropout)

    def _widen(self, norm: nn.Module, widen: nn.Module, bend: nn.Module, narrow: nn.Module, hidden: Tensor) -> Tensor:
        return self._run(_feed, norm, widen, bend, narrow, hidden, self.dropout)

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
