"""Handing a batch maker to another Python. Token shards and indexes are named, never copied."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def hand_over(value: Any, path: Path) -> None:
    """Loading runs code, so `path` must be where only this user can write."""
    with path.open("wb") as file:
        _Pickler(file, protocol=5).dump(value)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        whole = value
        while isinstance(whole, np.ndarray) and isinstance(whole.base, np.ndarray):
            whole = whole.base
        if not (isinstance(whole, np.memmap) and value.size):
            return NotImplemented
        offset = whole.offset + value.ctypes.data - whole.ctypes.data
        return _mapped, (str(whole.filename), value.shape, value.dtype.str, offset, value.strides)


def _mapped(path: str, shape: tuple[int, ...], dtype: str, offset: int, strides: tuple[int, ...]) -> NDArray[Any]:
    return np.ndarray(shape, dtype, np.memmap(path, mode="r"), offset, strides)
