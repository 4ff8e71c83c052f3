"""One pass over a step's blocks, in micro-batches that fit the memory."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from storage.errors import UserError
from training.hardware import Hardware, is_out_of_memory


class Objective(Protocol):
    @property
    def model(self) -> Any: ...

    @property
    def hardware(self) -> Hardware: ...

    @property
    def names(self) -> list[str]:
        """Of the streams, each as `task/language` or `task/source-target`."""

    def flops_per_token(self) -> float: ...

    def memory_for(self, micro_tokens: int) -> float:
        """Roughly the bytes that a micro-batch takes, beyond the weights, their gradient and the optimiser."""

    def prepare(self, step: int, micro_tokens: int) -> list[Any]:
        """This process's micro-batches: tensors on the host, in tuples and lists."""

    def losses(self, micro: Any, scale: Tensor | None) -> tuple[Tensor, Tensor]:
        """Each token's loss and stream. Unless gradients are off, it adds that of their sum times `scale`."""


class Passes:
    def __init__(self, objective: Objective, micro_tokens: int | None) -> None:
        self.objective, self._hardware = objective, objective.hardware
        self.micro_tokens = micro_tokens or self._hardware.fitting_tokens(objective.memory_for)
        self.waited = 0.0
        """Seconds that the host has spent waiting for batches."""
        self._thread = ThreadPoolExecutor(1)
        self._ahead: dict[tuple[int, int], Future[list[Any]]] = {}

    def run(
        self, step: int, begin: Callable[[], Tensor | None] = lambda: None, stop: Callable[[], bool] = lambda: False
    ) -> Tensor | None:
        """The sum of the losses and the count of tokens, for each stream, or None if `stop` cut the step short.

        `begin` prepares each attempt and gives the loss scale. Attempts exchange nothing, so a rank retries alone.
        """
        while True:
            scale, micros = begin(), self._fetch(step)
            try:
                return self._accumulate(micros, scale, stop)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            torch.cuda.empty_cache()
            self._shrink(step, len(micros))

    def _accumulate(self, micros: list[Any], scale: Tensor | None, stop: Callable[[], bool]) -> Tensor | None:
        device = self._hardware.device
        tally = torch.zeros(2, len(self.objective.names), dtype=torch.float64, device=device)
        for n, micro in enumerate(micros):
            if n and stop():
                return None
            losses, streams = self.objective.losses(self._hardware.to_device(micro), scale)
            tally.index_add_(1, streams, torch.stack([losses, torch.ones_like(losses)]).double())
        return tally

    def _fetch(self, step: int) -> list[Any]:
        started, key = time.perf_counter(), (step, self.micro_tokens)
        micros = self._ahead[key].result() if key in self._ahead else self._prepare(*key)
        if self._hardware.prefetch and torch.is_grad_enabled():
            self._ahead = {(step + 1, key[1]): self._thread.submit(self._prepare, step + 1, key[1])}
        self.waited += time.perf_counter() - started
        return micros

    def _prepare(self, step: int, micro_tokens: int) -> list[Any]:
        micros = self.objective.prepare(step, micro_tokens)
        if self._hardware.device.type != "cuda":
            return micros
        with torch.cuda.device(self._hardware.device):  # a new thread starts on device 0
            return list(tree_map_only(Tensor, Tensor.pin_memory, micros))

    def _shrink(self, step: int, parts: int) -> None:
        while self.micro_tokens > 1:
            self.micro_tokens = self.micro_tokens * 3 // 4
            if len(self.objective.prepare(step, self.micro_tokens)) > parts:
                print(f"Memory ran out, so micro-batches now hold {self.micro_tokens} tokens.", file=sys.stderr)
                return
        raise UserError(
            f"Memory ran out on {self._hardware.device} with one block at a time. "
            "Choose a smaller `model.size` or `pretraining.block_tokens`, or a device with more free memory."
        )
