"""Snapshots: immutable records that name everything a training run needs, and each recipe's current one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from storage.digests import digest_value
from storage.errors import UserError, suggest
from storage.manifests import read_manifest, write_manifest
from storage.steps import Output, map_leaves
from storage.workspace import Workspace, open_output


@dataclass(frozen=True)
class Snapshot:
    description: dict[str, Any]
    """Plain JSON: languages, sources, tasks, weights."""
    outputs: dict[str, Any]
    """Outputs, in nested mappings."""

    @property
    def id(self) -> str:
        return digest_value([self.description, map_leaves(lambda output: output.digest, self.outputs)])[:12]


def publish_snapshot(workspace: Workspace, recipe: str, snapshot: Snapshot) -> None:
    """Store a snapshot, then make it the recipe's current one."""
    try:
        load_snapshot(workspace, snapshot.id)
    except UserError:
        folders = map_leaves(lambda output: output.path.relative_to(workspace.home).as_posix(), snapshot.outputs)
        write_manifest(_path(workspace, snapshot.id), {"description": snapshot.description, "outputs": folders})
    write_manifest(recipe_folder(workspace, recipe) / "current.json", {"snapshot": snapshot.id})


def load_snapshot(workspace: Workspace, snapshot_id: str) -> Snapshot:
    def opened(folder: str) -> Output:
        if output := open_output(workspace.home / folder):
            return output
        raise UserError(
            f"Snapshot {snapshot_id} needs {workspace.home / folder}, which is missing or damaged. "
            "Run `paradise prepare` with its recipe to build it again."
        )

    manifest = read_manifest(_path(workspace, snapshot_id))
    if manifest is None:
        known = [path.stem for path in (workspace.home / "snapshots").glob("*.json")]
        way_out = suggest(snapshot_id, known) if known else "Run `paradise prepare` to make one."
        raise UserError(f"{workspace.home} has no snapshot '{snapshot_id}'. {way_out}")
    return Snapshot(manifest["description"], map_leaves(opened, manifest["outputs"]))


def current_output(workspace: Workspace, recipe: str, name: str) -> Output | None:
    """One output of the recipe's current snapshot, whatever has become of the others."""
    current = read_manifest(recipe_folder(workspace, recipe) / "current.json")
    manifest = current and read_manifest(_path(workspace, current["snapshot"]))
    return open_output(workspace.home / manifest["outputs"][name]) if manifest else None


def recipe_folder(workspace: Workspace, recipe: str) -> Path:
    return workspace.home / "recipes" / recipe


def _path(workspace: Workspace, snapshot_id: str) -> Path:
    return workspace.home / "snapshots" / f"{snapshot_id}.json"
