"""The losses and the speed since the last report. Only reading them waits for the device."""

import time
from typing import Any

from torch import Tensor

from training.metrics import summarise
from training.steps import Passes

MIN_REPORT_SECONDS, MAX_REPORT_SECONDS = 2.0, 60.0
REPORTS = 200
"""Between those bounds, the time from one report to the next is this part of the time so far."""


class Meter:
    """`place` is in the schedule, and `clock` is the team's training time, on which all ranks agree."""

    tally: Tensor | None
    _reported: float
    _waited: float

    def __init__(self, passes: Passes, place: float, clock: float) -> None:
        self._passes, self._first, hardware = passes, (place, clock), passes.objective.hardware
        self._ceiling = hardware.peak_flops() * hardware.team.size / passes.objective.flops_per_token()
        self._restart(clock)

    def skip_pause(self) -> None:
        self._started = time.monotonic()

    def add(self, tally: Tensor | None) -> None:
        if tally is not None:
            self.tally = tally if self.tally is None else self.tally + tally

    def is_due(self, clock: float) -> bool:
        return clock - self._reported > min(max(clock / REPORTS, MIN_REPORT_SECONDS), MAX_REPORT_SECONDS)

    def read(self, place: float, steps: int, clock: float) -> dict[str, Any]:
        assert self.tally is not None
        metrics = summarise(self.tally, self._passes.objective.names)
        seconds, (first_place, first_clock) = time.monotonic() - self._started, self._first
        metrics |= {
            "tokens_per_second": metrics["tokens"] / seconds,
            "utilisation": metrics["tokens"] / seconds / self._ceiling,
            "waiting_share": (self._passes.waited - self._waited) / seconds,
            "seconds_left": (steps - place) * (clock - first_clock) / (place - first_place),
            "micro_batch_tokens": self._passes.micro_tokens,
        }
        self._restart(clock)
        return metrics

    def _restart(self, clock: float) -> None:
        self.tally = None
        self._reported, self._waited = clock, self._passes.waited
        self.skip_pause()
