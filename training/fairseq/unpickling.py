"""Reading a fairseq checkpoint without running any of it.

It is a pickle that names classes of argparse, OmegaConf and fairseq. torch's loader for weights builds an inert
stand-in for each, and never imports a name from the file.
"""

import pickle
import pickletools
import struct
import zipfile
from pathlib import Path
from typing import Any

import torch

from storage.errors import UserError

_LEGACY_PICKLES = 4
"""Before torch 1.6: a magic number, a version, the machine, and then the checkpoint."""


class Inert:
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.state = arguments[0] if arguments else None  # an Enum's value

    def __setstate__(self, state: Any) -> None:
        self.state = state


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        with torch.serialization.safe_globals([(Inert, name) for name in _names(path)]):
            checkpoint = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except pickle.UnpicklingError, RuntimeError, ValueError, EOFError, LookupError, TypeError, struct.error:
        raise UserError(
            f"{path} is cut short, is not a checkpoint, or holds more than weights and settings. Nothing in it was run."
        ) from None
    if not (isinstance(checkpoint, dict) and isinstance(checkpoint.get("model"), dict)):
        raise UserError(f"{path} is not a fairseq checkpoint: it has no `model`.")
    return checkpoint


def _names(path: Path) -> set[str]:
    if zipfile.is_zipfile(path):
        return set(torch.serialization.get_unsafe_globals_in_checkpoint(path))
    with path.open("rb") as file:
        codes = (code for _ in range(_LEGACY_PICKLES) for code in pickletools.genops(file))
        names = {str(name).replace(" ", ".") for code, name, _ in codes if code.name == "GLOBAL"}
    return names | {name.replace("__builtin__.", "builtins.") for name in names} | {"builtins.int"}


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
