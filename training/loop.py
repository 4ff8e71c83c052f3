"""The one training loop. A step depends only on the weights and its number, so a resumed run is an unbroken one."""

import math
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import Any, Protocol

import torch
from torch import Tensor

from storage.errors import UserError
from storage.jobs import log_metrics
from training.checkpoints import Checkpoints
from training.settings import Optimisation, Runtime
from training.sizes import Schedule

REPORT_SECONDS = 2.0

Validate = Callable[[], dict[str, Any]]
"""Measures the model on held-out data. Its `loss` is what model selection minimises."""


class Objective(Protocol):
    model: Any

    def batch(self, step: int) -> Any: ...

    def backward(self, batch: Any) -> None: ...

    def report(self) -> dict[str, Any]:
        """At least `loss` and `tokens`, since the last report."""


class Trainer:
    def __init__(self, objective: Objective, schedule: Schedule, settings: Optimisation) -> None:
        self.objective, self.schedule, self.settings = objective, schedule, settings
        self.weights: dict[str, Tensor] = dict(objective.model.named_parameters())
        self.optimizer = torch.optim.AdamW(
            self.weights.values(),
            betas=settings.betas,
            eps=settings.epsilon,
            weight_decay=settings.weight_decay,
            fused=True,
        )
        self.step = 0
        self.validation: dict[str, Any] | None = None
        """That of the best weights when selecting, else the latest."""
        self.best: dict[str, Tensor] = {}

    def take_step(self) -> None:
        torch.manual_seed(self.settings.seed * 2_654_435_761 + self.step)
        self.optimizer.param_groups[0]["lr"] = self.schedule.rate(self.step)
        self.objective.backward(self.objective.batch(self.step))
        if self.settings.clip_norm:
            torch.nn.utils.clip_grad_norm_(self.weights.values(), self.settings.clip_norm, foreach=True)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.step += 1

    def run(self, work: Path, runtime: Runtime, validate: Validate | None, *, select: bool) -> dict[str, Any]:
        """Train to the end, from the newest checkpoint. With `select`, the weights end as those that validated best."""
        checkpoints, steps = Checkpoints(work), self.schedule.steps
        if latest := checkpoints.latest():
            self._restore(*latest)
        log_metrics(work, step=self.step, steps=steps)
        reported = saved = time.monotonic()
        with _stop_requests() as stop:
            while self.step < steps:
                self.take_step()
                now, stopping = time.monotonic(), stop.is_set()
                validating = self.step * self.settings.validations % steps < self.settings.validations
                saving = stopping or now - saved > 60 * runtime.checkpoint_minutes
                saving = saving or (runtime.checkpoint_steps is not None and self.step % runtime.checkpoint_steps == 0)
                if validating or saving or now - reported > REPORT_SECONDS:
                    metrics = self.objective.report()
                    self._require_finite(metrics["loss"], weights_too=saving or self.step == steps)
                    metrics["tokens_per_second"] = metrics["tokens"] / (time.monotonic() - reported)
                    if validating and validate:
                        metrics["validation"] = self._validate(validate, select)
                    log_metrics(work, step=self.step, steps=steps, rate=self.schedule.rate(self.step - 1), **metrics)
                    if saving:
                        checkpoints.save(self.step, self._state(), {"step": self.step, "validation": self.validation})
                        saved = time.monotonic()
                    reported = time.monotonic()
                if stopping:
                    sys.exit(128 + signal.SIGTERM)
        self._set_weights(self.best)
        return {"steps": steps, "blocks_per_step": self.schedule.blocks_per_step, "validation": self.validation}

    def _validate(self, validate: Validate, select: bool) -> dict[str, Any]:
        result = {**validate(), "step": self.step}
        if not select or self.validation is None or result["loss"] < self.validation["loss"]:
            self.validation = result
            if select:
                self.best = {name: weight.detach().to("cpu", copy=True) for name, weight in self.weights.items()}
        return result

    def _require_finite(self, loss: float, weights_too: bool) -> None:
        if not math.isfinite(loss) or (weights_too and not all(w.isfinite().all() for w in self.weights.values())):
            raise UserError(
                f"The loss was no longer finite by step {self.step}; the last good checkpoint is untouched. "
                "Lower `learning_rate`, or raise `warmup_share`."
            )

    def _state(self) -> dict[str, Tensor]:
        state = {f"best/{name}": weight for name, weight in self.best.items()}
        for name, weight in self.weights.items():
            state[f"model/{name}"] = weight
            state |= {f"{key}/{name}": value for key, value in self.optimizer.state[weight].items()}
        return state

    def _restore(self, state: dict[str, Tensor], progress: dict[str, Any]) -> None:
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in state.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor.clone()
        self._set_weights(groups.pop("model"))
        self.best, self.step, self.validation = groups.pop("best", {}), progress["step"], progress["validation"]
        moments = {
            n: {key: group[name] for key, group in groups.items() if name in group}
            for n, name in enumerate(self.weights)
        }
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})

    @torch.no_grad()
    def _set_weights(self, values: dict[str, Tensor]) -> None:
        for name, value in values.items():
            self.weights[name].copy_(value)


@contextmanager
def _stop_requests() -> Iterator[Event]:
    """SIGTERM and SIGINT, however often they come, only ask the loop to checkpoint and leave."""
    stop = Event()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
