"""Intervals and paired tests that allow for both the choice of test rows and the choice of seeds."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evaluation.resampling import Samples, interval

LEVEL = 0.05


@dataclass(frozen=True)
class Estimate:
    by_seed: Samples
    resamples: Samples
    """Of the test rows, averaged over the seeds."""

    @classmethod
    def of(cls, scores: Sequence[Any]) -> Estimate:
        """From one system's score for each seed."""
        return cls(np.array([s["value"] for s in scores]), np.mean([s["resamples"] for s in scores], axis=0))

    @classmethod
    def weighted(cls, terms: Iterable[tuple[float, Estimate]]) -> Estimate:
        """A term with one seed counts alike for every seed of the others."""
        by_seed: Any = 0
        resamples: Any = 0
        for weight, term in terms:
            by_seed, resamples = by_seed + weight * term.by_seed, resamples + weight * term.resamples
        return cls(by_seed, resamples)

    @property
    def value(self) -> float:
        return float(self.by_seed.mean())

    def samples(self, key: int) -> Samples:
        """Each resample moves by Student's t times the seeds' standard error. Systems with other keys move apart.

        Resampling two or three seeds instead would make intervals far too narrow.
        """
        if (seeds := len(self.by_seed)) == 1:
            return self.resamples
        error = self.by_seed.std(ddof=1) / np.sqrt(seeds)
        return np.asarray(
            self.resamples + error * np.random.default_rng(key).standard_t(seeds - 1, len(self.resamples))
        )


def paired_test(first: Estimate, second: Estimate) -> dict[str, Any]:
    """The second less the first. `p` is how often a resample strays as far from the middle as zero lies."""
    difference, samples = second.value - first.value, second.samples(1) - first.samples(0)
    as_far = np.count_nonzero(np.abs(samples - np.median(samples)) >= abs(difference) - 1e-9)
    p = (1 + int(as_far)) / (1 + len(samples))
    if not as_far:  # a normal tail goes below the resamples' floor, which a correction for many pairs can pass
        p = min(p, math.erfc(abs(difference) / max(samples.std() * math.sqrt(2), 1e-12)))
    return {"difference": difference, "interval": interval(samples), "p": p}


def holm(p_values: Sequence[float]) -> list[bool]:
    """Which of several tests stand, with a chance of `LEVEL` that any does wrongly."""
    standing = [False] * len(p_values)
    for rank, test in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[test] > LEVEL / (len(p_values) - rank):
            break
        standing[test] = True
    return standing
