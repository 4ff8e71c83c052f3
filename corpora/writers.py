"""Writing rows to Arrow files of bounded size."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import IO

import polars as pl
import pyarrow as pa

from corpora.ledger import text_bytes

FILE_BYTES = 64 * 2**20
ROW_OVERHEAD_BYTES = 32


class ArrowWriter:
    """Numbered Arrow IPC files. Where each ends depends on the rows alone, not on the frames that brought them."""

    def __init__(
        self, folder: Path, sides: Sequence[str], arrange: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows
    ) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._size = text_bytes(sides) + ROW_OVERHEAD_BYTES
        self._arrange = arrange
        self._waiting: list[pl.DataFrame] = []
        self._room = FILE_BYTES
        self._names: list[str] = []
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def add(self, frame: pl.DataFrame) -> None:
        while len(frame):
            sizes = frame.select(self._size.cum_sum()).to_series()
            rows = min(int((sizes < self._room).sum()) + 1, len(frame))
            self._waiting.append(frame[:rows])
            self._room -= sizes[rows - 1]
            frame = frame[rows:]
            if self._room <= 0:
                self._flush()

    def close(self) -> list[str]:
        if self._waiting:
            self._flush()
        self._thread.shutdown()
        self._finish()
        return self._names

    def _flush(self) -> None:
        """A file is written in the background, while the next one's rows are made."""
        self._finish()
        self._names.append(f"{len(self._names):04d}.arrow")
        file = (self._folder / self._names[-1]).open("wb")  # here, so that nothing new appears once a step has failed
        self._writing = self._thread.submit(self._write, self._waiting, file)
        self._waiting, self._room = [], FILE_BYTES

    def _finish(self) -> None:
        if self._writing:
            self._writing.result()

    def _write(self, frames: list[pl.DataFrame], file: IO[bytes]) -> None:
        with file:
            rows = self._arrange(pl.concat(frames, how="vertical_relaxed", rechunk=True))
            table = rows.to_arrow(compat_level=pl.CompatLevel.oldest()).combine_chunks()
            with pa.ipc.new_file(file, table.schema) as writer:
                writer.write_table(table)
