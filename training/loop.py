"""The one training loop. A step depends only on the weights and its number, so a resumed run is an unbroken one."""

import math
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import torch
from torch import Tensor

from storage.errors import UserError
from training.checkpoints import Checkpoints
from training.meter import Meter
from training.metrics import MetricsLog, summarise
from training.optimiser import Optimiser
from training.settings import Optimisation, Runtime
from training.sizes import Schedule
from training.steps import Objective, Passes

Judge = Callable[[], dict[str, float]]
"""Every rank calls it, and must get the same figures."""


class Trainer:
    def __init__(self, objective: Objective, schedule: Schedule, settings: Optimisation, runtime: Runtime) -> None:
        self.objective, self.schedule, self.settings, self.runtime = objective, schedule, settings, runtime
        self.team = objective.hardware.team
        self.optimiser = Optimiser(objective.model, settings, objective.hardware)
        self.passes = Passes(objective, runtime.micro_batch_tokens)
        self.step, self.seconds = 0, 0.0
        self.validation: dict[str, Any] | None = None
        """That of the best weights."""
        self.best: dict[str, Tensor] = {}
        self._clock = time.monotonic()

    @property
    def place(self) -> float:
        """In the schedule: the step, or further on if that share of the hours has passed."""
        hours = self.settings.hours
        return max(self.step, self.schedule.steps * min(self.seconds / (3600 * hours), 1) if hours else 0)

    @property
    def step_seed(self) -> int:
        return int(np.random.SeedSequence([self.settings.seed, self.step, self.team.rank]).generate_state(1)[0])

    def take_step(self, stop: Callable[[], bool] = lambda: False) -> tuple[Tensor | None, bool]:
        """The team's tally, unless a stop came too early for the step to count, and whether any rank is to stop."""
        rate, tally = self.schedule.rate(self.place), self.passes.run(self.step, self._begin, stop)
        counts, stopping = self.keep_time(tally is not None, stop())
        if tally is None or not counts:
            return None, True
        self.optimiser.update(rate, self.team.add_up(tally)[1].sum())
        self.step += 1
        return tally, stopping

    def keep_time(self, finished: bool, stopping: bool) -> tuple[bool, bool]:
        """After a step: whether every rank finished it, so that its time counts, and whether any is to stop."""
        before, self._clock = self._clock, time.monotonic()
        news = [not finished, stopping, (self._clock - before) * self.team.leads]
        unfinished, stops, seconds = self.team.add_up(torch.tensor(news, dtype=torch.float64)).tolist()
        self.seconds += 0 if unfinished else seconds
        return not unfinished, bool(stops)

    @contextmanager
    def stepping(self, work: Path) -> Iterator[None]:
        """Another engine starts its process here."""
        yield

    def fetch_weights(self) -> None:
        """Another engine brings the optimiser's tensors up to date here."""

    def run(
        self, work: Path, held_out: Objective | None, measure: str = "loss", judge: Judge | None = None, by: str = ""
    ) -> dict[str, Any]:
        """Train from the newest checkpoint. A validation has the `measure` on `held_out`, and what `judge` adds.

        The weights end as those whose validation has the highest `by`, and among equals the lowest `measure`.
        """
        checkpoints, steps = Checkpoints(work, self.runtime.checkpoints_kept, self.team.leads), self.schedule.steps
        self._restore(checkpoints)
        checkpoints.require_room(sum(tensor.nbytes for tensor in self.optimiser.tensors().values()))
        with ExitStack() as stack:
            log = stack.enter_context(MetricsLog(work, self.step)).add if self.team.leads else lambda **_: None
            log(step=self.step, steps=steps)
            if self.place < steps:
                stack.enter_context(self.stepping(work))
            stop = stack.enter_context(_stop_requests())
            meter, saved, self._clock = Meter(self.passes, self.place, self.seconds), self.seconds, time.monotonic()
            while (place := self.place) < steps and not self._is_out_of_patience():
                tally, stopping = self.take_step(stop.is_set)
                meter.add(tally)
                validating = tally is not None and self._validations(self.place) > self._validations(place)
                every = self.runtime.checkpoint_steps
                saving = stopping or self.seconds - saved > 60 * self.runtime.checkpoint_minutes
                saving = saving or (every is not None and self.step % every == 0)
                if saving or validating:
                    self.fetch_weights()
                    self.require_finite(sum(weight.detach().sum() for weight in self.optimiser.weights.values()))
                if meter.tally is not None and (validating or saving or meter.is_due(self.seconds)):
                    metrics = meter.read(self.place, steps, self.seconds)
                    self.require_finite(metrics["loss"])
                    if validating and (held_out or judge):
                        metrics["validation"] = self._validate(held_out, measure, judge, by)
                    log(step=self.step, steps=steps, rate=self.schedule.rate(place), **metrics)
                if saving:
                    self._save(checkpoints)
                    saved = self.seconds
                if validating or saving:
                    meter.skip_pause()
                if stopping:
                    self.team.add_up(torch.zeros(1))  # a rank that left early would have the leader ended mid-write
                    sys.exit(128 + signal.SIGTERM)
        for name, weight in self.best.items():
            self.optimiser.weights[name].detach().copy_(weight)
        facts: dict[str, Any] = {
            "steps": self.step,
            "planned_steps": steps,
            "blocks_per_step": self.schedule.blocks_per_step,
        }
        facts["learning_rate"] = self.schedule.learning_rate
        return {**facts, "stopped_early": self.place < steps, "validation": self.validation}

    def _begin(self) -> Tensor | None:
        torch.manual_seed(self.step_seed)
        self.optimiser.gradient.zero_()
        return self.optimiser.loss_scale()

    def _validations(self, place: float) -> float:
        return place * self.settings.validations // self.schedule.steps

    def _is_out_of_patience(self) -> bool:
        """The warm-up does not count."""
        if not (self.settings.patience and self.validation):
            return False
        since = max(self.validation["place"], self.schedule.warmup_steps)
        return bool(self._validations(self.place) - self._validations(since) >= self.settings.patience)

    @torch.no_grad()
    def _validate(self, held_out: Objective | None, measure: str, judge: Judge | None, by: str) -> dict[str, Any]:
        result: dict[str, Any] = {}
        if held_out:
            tally = Passes(held_out, self.passes.micro_tokens).run(0)
            assert tally is not None
            found = summarise(self.team.add_up(tally), held_out.names)
            self.require_finite(found["loss"])
            result = found if measure == "loss" else {measure: found["loss"]}
        result |= {"step": self.step, "place": self.place, **(judge() if judge else {})}
        if min(filter(None, [self.validation, result]), key=lambda one: (-one.get(by, 0), one.get(measure))) is result:
            self.validation = result
            if self.team.leads:
                self.best = {name: weight.to("cpu", copy=True) for name, weight in self.optimiser.weights.items()}
        return result

    def require_finite(self, value: float | Tensor) -> None:
        if not math.isfinite(value):
            raise UserError(
                f"The loss was no longer finite by step {self.step}; the last good checkpoint is untouched. "
                "To go on from it, try `training.precision=fp32`. To start again, lower `learning_rate`."
            )

    def _save(self, checkpoints: Checkpoints) -> None:
        if self.team.leads:
            tensors = self.optimiser.tensors() | {f"best/{name}": weight for name, weight in self.best.items()}
            progress = {"step": self.step, "seconds": self.seconds, "validation": self.validation}
            checkpoints.save(self.step, tensors, {**progress, "scaling": self.optimiser.scaling()})

    def _restore(self, checkpoints: Checkpoints) -> None:
        if latest := checkpoints.latest():
            tensors, progress = latest
            self.optimiser.restore(tensors, progress["scaling"])
            self.best = {name[5:]: weight.clone() for name, weight in tensors.items() if name.startswith("best/")}
            self.step, self.seconds, self.validation = progress["step"], progress["seconds"], progress["validation"]
        steps = self.team.add_up(torch.tensor([self.step, self.step**2])).tolist()
        if steps != [self.team.size * self.step, self.team.size * self.step**2]:
            raise UserError("The nodes see different checkpoints. Give them one workspace, on a shared file system.")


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
