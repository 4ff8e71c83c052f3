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

from storage.machine import require_disk
from storage.manifests import FORMAT_VERSION, written_aside


class Checkpoints:
    def __init__(self, work: Path, kept: int, writing: bool) -> None:
        self._folder, self._kept = work / "checkpoints", kept
        for leftover in self._folder.glob(".*") if writing else ():
            leftover.unlink()

    def require_room(self, size: int) -> None:
        """For as many checkpoints of this size as are kept, and the one being written."""
        stored = sum(path.stat().st_size for path in self._paths())
        require_disk(self._folder.parent, (self._kept + 1) * size - stored, "Checkpoints")

    def save(self, step: int, tensors: dict[str, Tensor], progress: dict[str, Any]) -> None:
        tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        text = json.dumps(progress)
        notes = {"format_version": str(FORMAT_VERSION), "progress": text, "digest": _digest(tensors, text)}
        path = self._folder / f"{step:09d}.safetensors"
        with written_aside(path) as aside:
            save_file(tensors, aside, notes)
        for old in [other for other in self._paths() if other <= path][self._kept :]:
            old.unlink()

    def latest(self) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
        """The newest checkpoint that is whole."""
        for path in self._paths():
            try:
                with safe_open(path, "pt") as file:
                    tensors, notes = {name: file.get_tensor(name) for name in file.keys()}, file.metadata()  # noqa: SIM118
                if notes["digest"] == _digest(tensors, notes["progress"]):
                    return tensors, json.loads(notes["progress"])
            except SafetensorError, KeyError, TypeError, ValueError:
                pass
            print(f"{path} is damaged, so an earlier checkpoint is used.", file=sys.stderr)
        return None

    def _paths(self) -> list[Path]:
        return sorted(self._folder.glob("*.safetensors"), reverse=True)


def _digest(tensors: dict[str, Tensor], progress: str) -> str:
    digest = xxhash.xxh3_128(progress.encode())
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
