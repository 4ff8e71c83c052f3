"""The processes that train one model together. Alone, a process is a team of one."""

import os
from dataclasses import dataclass

import torch
from torch import Tensor, distributed


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1

    @classmethod
    def current(cls) -> Team:
        if not (distributed.is_available() and distributed.is_initialized()):
            return cls()
        return cls(*(int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")))

    @property
    def leads(self) -> bool:
        """Only the leader writes."""
        return self.rank == 0

    def share(self, first: int, count: int) -> tuple[int, int]:
        """This process's part of `count` blocks from `first` on, in the same form."""
        start, end = (count * rank // self.size for rank in (self.rank, self.rank + 1))
        return first + start, end - start

    def add_up(self, values: Tensor) -> Tensor:
        """In place. Every process must call it."""
        if self.size > 1:
            distributed.all_reduce(values)
        return values

    def leaders(self, value: float) -> float:
        """The leader's value. Every process must call it."""
        return float(self.add_up(torch.tensor([value * self.leads], dtype=torch.float64)))
