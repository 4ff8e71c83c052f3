"""Length ratios, judged against the source's own usual ratio."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from corpora.filters.characters import Text, lengths

PADDING = 10
"""Added to both lengths, since short phrases differ freely."""
MIN_SAMPLE_ROWS = 100
"""A smaller source takes the prior: that the scripts' widths make both sides equally long."""
MAX_CENTRE = 0.7
"""The furthest from the prior that any language lies. Beyond it, most of the sample is wrong."""


def log_ratios(source: NDArray[np.float64], target: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.log((target + PADDING) / (source + PADDING)))


def _of(sides: Sequence[pl.Series]) -> NDArray[np.float64]:
    return log_ratios(*(lengths(Text.of(side)) for side in sides))


def find_centre(sample: Sequence[pl.Series]) -> float:
    if len(sample[0]) < MIN_SAMPLE_ROWS:
        return 0.0
    return round(float(np.clip(np.median(_of(sample)), -MAX_CENTRE, MAX_CENTRE)), 2)


def is_lopsided(sides: Sequence[pl.Series], centre: float, max_ratio: float) -> NDArray[np.bool_]:
    return np.asarray(np.abs(_of(sides) - centre) > np.log(max_ratio))
