"""Walking a source's sorted runs in hash order, one bucket at a time."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from corpora.hashes import HIGH, LOW
from corpora.shards import read_arrow
from storage.steps import Output

HASHES = 2**64


class Runs:
    """The rows that the first stage kept of one source."""

    def __init__(self, reads: Sequence[Output]) -> None:
        self._paths = [read.path / name for read in reads for name in read.facts["runs"]]
        self.count = len(self._paths)
        self.rows: int = sum(read.facts["rows_kept"] for read in reads)
        self.documents: int = sum(read.facts["documents"] for read in reads)
        self.bytes: int = sum(read.facts["bytes"] for read in reads)

    def bucket(self, start: int, end: int) -> pl.DataFrame:
        """The rows whose hashes' top halves lie in [start, end), sorted. Equal rows stay in the input's order.

        Files are mapped anew each time, so the pages of earlier buckets do not stay in this process's memory.
        """
        frames = []
        for path in self._paths:
            table = read_arrow(path)
            hashes = table[HIGH].to_numpy()
            first = np.searchsorted(hashes, np.uint64(start))
            last = np.searchsorted(hashes, np.uint64(end - 1), side="right")
            frames.append(pl.DataFrame(table.slice(first, last - first)))
        return pl.concat(frames, how="vertical_relaxed").sort(HIGH, LOW, maintain_order=True)
