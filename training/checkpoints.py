"""Checkpoints: one safetensors file each, written whole or not at all, and checked when read."""

import json
import sys
from pathlib import Path
from typing import Any

import torch
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from storage.manifests import FORMAT_VERSION, written_aside

KEPT = 2


class Checkpoints:
    def __init__(self, work: Path) -> None:
        self._folder = work / "checkpoints"
        for leftover in self._folder.glob(".*"):
            leftover.unlink()

    def save(self, step: int, tensors: dict[str, Tensor], progress: dict[str, Any]) -> None:
        tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        notes = {"format_version": str(FORMAT_VERSION), "progress": json.dumps(progress), "digest": _digest(tensors)}
        path = self._folder / f"{step:09d}.safetensors"
        with written_aside(path) as aside:
            save_file(tensors, aside, notes)
        for old in [other for other in self._paths() if other <= path][KEPT:]:
            old.unlink()

    def latest(self) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
        """The newest checkpoint that is whole."""
        for path in self._paths():
            try:
                with safe_open(path, "pt") as file:
                    tensors, notes = {name: file.get_tensor(name) for name in file.keys()}, file.metadata()  # noqa: SIM118
                if notes["digest"] == _digest(tensors):
                    return tensors, json.loads(notes["progress"])
            except (SafetensorError, KeyError, ValueError):
                pass
            print(f"{path} is damaged, so an earlier checkpoint is used.", file=sys.stderr)
        return None

    def _paths(self) -> list[Path]:
        return sorted(self._folder.glob("*.safetensors"), reverse=True)


def _digest(tensors: dict[str, Tensor]) -> str:
    digest = xxhash.xxh3_128()
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
