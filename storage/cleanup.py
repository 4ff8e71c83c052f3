"""Freeing what no kept snapshot, model, recipe or running job needs."""

import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from storage.claims import claimed_outputs, runs
from storage.errors import UserError
from storage.manifests import read_manifest
from storage.snapshots import MEND_RECORD, Lineage, changing, damaged_records, recipes, snapshot_path
from storage.steps import leaves
from storage.workspace import Workspace

ABANDONED_DAYS = 30


@dataclass(frozen=True)
class Garbage:
    path: Path
    kind: str
    bytes: int


def find_garbage(workspace: Workspace, keep: int, data_stages: Sequence[str]) -> list[Garbage]:
    """`keep` is the number of each recipe's newest snapshots. Outputs of other stages, such as models, always stay."""
    home, needed, kept = workspace.home, set[str](), set[str]()
    for record in damaged_records(workspace):
        raise UserError(f"{record} is damaged, so what to keep is unknown. {MEND_RECORD}")
    for recipe in recipes(workspace):
        lineage = Lineage.of(workspace, recipe)
        kept |= {*list(lineage.history)[-keep:], str(lineage.snapshot)}
        for run, started in runs(workspace, recipe):
            if run.has_progress(workspace) or not (run.finished or _is_old(started)):
                kept.add(run.snapshot)
                needed |= set(run.inputs)
        needed |= claimed_outputs(workspace, recipe)
    for snapshot in kept:
        needed |= set(leaves((read_manifest(snapshot_path(workspace, snapshot)) or {}).get("outputs")))
    found = [(path, "snapshot") for path in (home / "snapshots").glob("*.json") if path.stem not in kept]
    for stage in data_stages:
        found += [
            (path, stage)
            for path in (home / "outputs" / stage).glob("*")
            if f"outputs/{stage}/{path.name}" not in needed
        ]
    found += [(path, "abandoned work") for path in _abandoned(workspace)]
    return [Garbage(path, kind, sum(file.stat().st_size for file in _files(path))) for path, kind in found]


def delete(workspace: Workspace, garbage: Sequence[Garbage]) -> None:
    """Snapshots go first, so that an interruption leaves none with parts missing."""
    gone = {item.path.stem for item in garbage if item.kind == "snapshot"}
    for recipe in recipes(workspace):
        if gone & Lineage.of(workspace, recipe).history.keys():
            with changing(workspace, recipe) as lineage:
                lineage.history = {snapshot: when for snapshot, when in lineage.history.items() if snapshot not in gone}
    for item in sorted(garbage, key=lambda item: item.kind != "snapshot"):
        shutil.rmtree(item.path) if item.path.is_dir() else item.path.unlink()


def _abandoned(workspace: Workspace) -> Iterator[Path]:
    for folder in (workspace.home / "work").glob("*"):
        try:
            with workspace.lock(folder.name).acquire(blocking=False):
                if _is_old(max(path.stat().st_mtime for path in [folder, *_files(folder)])):
                    yield folder
        except Timeout:
            continue


def _files(path: Path) -> list[Path]:
    return [file for file in [path, *path.rglob("*")] if file.is_file()]


def _is_old(moment: float) -> bool:
    return time.time() - moment > ABANDONED_DAYS * 86_400
