"""Reading a fairseq checkpoint without running any of it.

It is a pickle that names classes of argparse, OmegaConf and fairseq. Each gets an inert stand-in, and no name from the
file is ever imported. torch's loader for weights reads the zip format; the older one, which mBART has, is read here.
"""

import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO

import torch

from storage.errors import UserError

_OLD_MAGIC = 0x1950A86A20F9469CFC6C
_OLD_STORAGES = {
    "Half": torch.float16,
    "BFloat16": torch.bfloat16,
    "Float": torch.float32,
    "Double": torch.float64,
    "Long": torch.int64,
    "Int": torch.int32,
    "Short": torch.int16,
    "Char": torch.int8,
    "Byte": torch.uint8,
    "Bool": torch.bool,
}


class Inert:
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.state = arguments[0] if arguments else None  # an Enum's value

    def __setstate__(self, state: Any) -> None:
        self.state = state


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        checkpoint = _read_zipped(path) if zipfile.is_zipfile(path) else _read_old(path)
    except OSError:
        raise
    except Exception:  # a damaged pickle can raise anything
        raise UserError(
            f"{path} is cut short, is not a checkpoint, or holds more than weights and settings. Nothing in it was run."
        ) from None
    if not (isinstance(checkpoint, dict) and isinstance(checkpoint.get("model"), dict)):
        raise UserError(f"{path} is not a fairseq checkpoint: it has no `model`.")
    return checkpoint


def _read_zipped(path: Path) -> Any:
    names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
    with torch.serialization.safe_globals([(Inert, name) for name in names]):
        return torch.load(path, "cpu", weights_only=True, mmap=True)


class _OldPickle(pickle.Unpickler):
    """Its tensors are views of `storages`, whose bytes come later in the file."""

    def __init__(self, file: BinaryIO, room: int = 0) -> None:
        super().__init__(file)
        self.storages: dict[str, torch.Tensor] = {}
        self._room = room

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda storage, offset, size, stride, *_: torch.as_strided(storage, size, stride, offset)
        if (module, name) == ("torch._utils", "_rebuild_parameter"):
            return lambda tensor, *_: tensor
        if module == "torch" and name.endswith("Storage"):
            return _OLD_STORAGES[name.removesuffix("Storage")]
        return OrderedDict if (module, name) == ("collections", "OrderedDict") else type("Inert", (Inert,), {})

    def persistent_load(self, description: Any) -> torch.Tensor:
        _, dtype, key, _, count, view = description
        if key not in self.storages:
            self._room -= count * dtype.itemsize
            if self._room < 0 or view:
                raise EOFError
            self.storages[key] = torch.zeros(count, dtype=dtype)
        return self.storages[key]


def _read_old(path: Path) -> Any:
    """Five pickles: a magic number, a version, the machine, the checkpoint, and the order of the storages."""
    with path.open("rb") as file:
        magic, _, machine = (_OldPickle(file).load() for _ in range(3))
        if magic != _OLD_MAGIC or not machine["little_endian"]:
            raise ValueError
        checkpoint = (main := _OldPickle(file, path.stat().st_size)).load()
        for key in _OldPickle(file).load():
            storage, count = main.storages.pop(key), int.from_bytes(file.read(8), "little")
            if count != len(storage) or file.readinto(storage.view(torch.uint8).numpy().data) != storage.nbytes:
                raise EOFError
    if main.storages:
        raise EOFError
    return checkpoint


def settings_of(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """The model's and the task's, from whichever form its release of fairseq stored them in."""
    if isinstance(arguments := _plain(checkpoint.get("args")), dict):
        return arguments
    groups = _plain(checkpoint.get("cfg")) or {}
    task, model = (_plain(groups.get(name)) or {} for name in ("task", "model"))
    found = {"arch": model.get("_name"), "task": task.get("_name")}
    return {key: _plain(value) for key, value in (found | model | task).items()}


def _plain(value: Any) -> Any:
    """What a stand-in for a Namespace, or for one of OmegaConf's nodes, holds."""
    while isinstance(value, Inert):
        state = value.state
        value = state.get("_content", state.get("_val", state)) if isinstance(state, dict) else state
    return list(map(_plain, value)) if isinstance(value, list) else value
