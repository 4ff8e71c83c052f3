"""Bootstrap resamples of a test set. They depend on its size alone, so any two systems' scores on it are paired."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2000
RESAMPLES_FILE = "resamples.npy"
"""A row of resampled values for each of an evaluation's scores."""

Samples = NDArray[np.float64]


def resampled(statistics: NDArray[Any], score: Callable[[list[int]], float]) -> dict[str, Any]:
    """`statistics` has counts for each test row, and `score` takes their sums."""
    rows, counts = len(statistics), statistics.astype(np.float64)
    random = np.random.default_rng(rows)
    sums = (np.bincount(random.integers(rows, size=rows), minlength=rows) @ counts for _ in range(RESAMPLES))
    samples = np.array([score(total.astype(np.int64).tolist()) for total in sums])
    return {"value": score(statistics.sum(0).tolist()), "interval": interval(samples), "resamples": samples}


def interval(samples: Samples) -> list[float]:
    """The middle 95%."""
    return list(np.percentile(samples, [2.5, 97.5]).tolist())


def without_resamples(scores: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    return [{key: value for key, value in score.items() if key != "resamples"} for score in scores]


def store_scores(folder: Path, scores: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    np.save(folder / RESAMPLES_FILE, np.array([score["resamples"] for score in scores]))
    return without_resamples(scores)


def load_resamples(folder: Path) -> Samples:
    return np.asarray(np.load(folder / RESAMPLES_FILE))
