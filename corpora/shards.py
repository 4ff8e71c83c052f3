"""Reading text shards and token shards. Jobs use this, so it needs no Polars."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from corpora.settings import text_columns
from storage.steps import Output

Split = Literal["train", "valid"]


def read_arrow(path: Path) -> pa.Table:
    """Memory-mapped: only what is touched is read."""
    with pa.memory_map(str(path)) as source:
        return pa.ipc.open_file(source).read_all()


def read_array(path: Path, dtype: DTypeLike) -> NDArray[Any]:
    """A flat file, memory-mapped."""
    if path.stat().st_size:
        return np.asarray(np.memmap(path, dtype, mode="r"))
    return np.frombuffer(b"", dtype)


@dataclass(frozen=True)
class TextSource:
    """One source's part of a cleaned output."""

    folder: Path
    facts: dict[str, Any]

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(self.facts["languages"])

    @property
    def shards(self) -> list[Path]:
        return [self.folder / name for name in self.facts["shards"]]

    def columns(self, language: str) -> list[str]:
        """The columns that hold text in a language."""
        languages = self.facts.get("columns") or dict(
            zip(text_columns(len(self.languages)), self.languages, strict=True)
        )
        return [column for column, spoken in languages.items() if spoken == language]

    def tables(self) -> Iterator[pa.Table]:
        return map(read_arrow, self.shards)

    def column(self, name: str) -> list[Any]:
        return [value for table in self.tables() for value in table[name].to_pylist()]


def text_sources(output: Output) -> list[TextSource]:
    return [TextSource(output.path / str(n), facts) for n, facts in enumerate(output.facts["sources"])]


def token_path(folder: Path, split: Split, language: str) -> Path:
    """Ids back to back, with `</s>` after each sentence. Sentence n of a pair's two files belong together."""
    return folder / f"{split}.{language}.bin"


def read_tokens(output: Output, split: Split, language: str) -> NDArray[Any]:
    return read_array(token_path(output.path, split, language), output.facts["dtype"])
