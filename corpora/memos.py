"""What a stage worked out for each row, kept in its output so that the next build can look it up.

A memo is two flat files, of keys in hash order and of their values. It holds what a build from nothing would work
out, and no more, so it shows nothing of the builds before it.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from corpora.hashes import CHECK, HIGH
from corpora.shards import read_array
from storage.parallel import ordered_map

_KEY = np.dtype(("<u8", 2))
Keys = NDArray[np.uint64]
"""For each row, the top half of its order hash, and 64 more bits that change with its text."""
Mask = NDArray[np.bool_]
MOSTLY = 0.9


class Notes(NamedTuple):
    keys: Keys
    values: NDArray[Any]
    recalled: int = 0
    """How many of them came from a memo."""

    @property
    def mostly_recalled(self) -> bool:
        return self.recalled >= MOSTLY * len(self.keys)

    def through(self, high: int) -> tuple[Keys, NDArray[Any]]:
        """The keys and values up to a place in hash order."""
        end = np.searchsorted(self.keys[:, 0], np.uint64(high), side="right")
        return self.keys[:end], self.values[:end]


class Memo(NamedTuple):
    folder: Path
    name: str

    def exists(self) -> bool:
        return self._path("keys").exists()

    def append(self, keys: Keys, values: NDArray[Any] | None = None) -> None:
        for part, array in (("keys", keys), ("values", values)):
            if array is not None:
                with self._path(part).open("ab") as file:
                    file.write(array.tobytes())

    def keys(self) -> Keys:
        return read_array(self._path("keys"), _KEY)

    def values(self, dtype: DTypeLike) -> NDArray[Any]:
        return read_array(self._path("values"), dtype)

    def places(self, keys: Keys) -> NDArray[np.int64]:
        """Where each key stands, or -1."""
        if not self.exists() or not len(stored := self.keys()):
            return np.full(len(keys), -1)
        places = np.minimum(np.searchsorted(stored[:, 0], keys[:, 0]), len(stored) - 1)
        return np.where((stored[places] == keys).all(axis=1), places, -1)

    def _path(self, part: str) -> Path:
        return self.folder / f"{self.name}.{part}"


def keys_of(rows: pl.DataFrame) -> Keys:
    return rows.select(HIGH, CHECK).to_numpy(order="c")


def recall(memo: Memo | None, keys: Keys, work_out: Callable[[Mask], NDArray[Any]]) -> Notes:
    """Each key's value. `work_out` is asked for the rows that the memo lacks."""
    places = memo.places(keys) if memo else np.full(len(keys), -1)
    known = places >= 0
    fresh = work_out(~known)
    if not (memo and known.any()):
        return Notes(keys, fresh)
    values = np.empty(len(keys), fresh.dtype)
    values[known], values[~known] = memo.values(fresh.dtype)[places[known]], fresh
    return Notes(keys, values, int(known.sum()))


def spread_if_heavy[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], is_light: Callable[[Result], bool]
) -> Iterator[Result]:
    """`ordered_map` from the first heavy result on. Rows cost more to send between processes than to look up."""
    items = iter(items)
    for result in map(function, items):
        yield result
        if not is_light(result):
            break
    yield from ordered_map(function, items)
