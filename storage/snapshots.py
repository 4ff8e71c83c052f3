"""Snapshots: immutable records that name everything a training run needs, and each recipe's line of them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from storage.digests import digest_value
from storage.errors import UserError, suggest
from storage.manifests import read_manifest, write_manifest
from storage.steps import Output, map_leaves
from storage.workspace import Workspace, open_output

CURRENT = "current"
"""Stands for a recipe's current snapshot wherever an id does."""
MEND_RECORD = "Run its recipe again. What is still damaged after that belongs to an earlier run: restore or delete it."
_REBUILD = "Run `paradise prepare` with its recipe to build it again."


@dataclass(frozen=True)
class Snapshot:
    description: dict[str, Any]
    """Plain JSON: languages, sources, tasks, weights."""
    outputs: dict[str, Any]
    """Outputs, in nested mappings."""
    credits: list[dict[str, Any]] = field(default_factory=list)
    """The sources' and tasks' origins and terms. They are no part of the id."""

    @property
    def id(self) -> str:
        return digest_value([self.description, map_leaves(lambda output: output.digest, self.outputs)])[:12]


@dataclass
class Lineage:
    """A recipe's snapshots."""

    snapshot: str | None = None
    """The current one."""
    held: bool = False
    """After a rollback, newer snapshots are stored but do not become current."""
    history: dict[str, str] = field(default_factory=dict)
    """When each became the newest, with the newest last."""

    @classmethod
    def of(cls, workspace: Workspace, recipe: str) -> Lineage:
        lineage = cls(**read_manifest(recipe_folder(workspace, recipe) / "current.json") or {})
        if lineage.snapshot:
            lineage.history.setdefault(lineage.snapshot, "")
        return lineage

    def before(self, snapshot_id: str) -> str | None:
        ids = list(self.history)
        return ids[ids.index(snapshot_id) - 1] if snapshot_id in ids[1:] else None

    def resolve(self, given: str) -> str:
        if given == CURRENT and not self.snapshot:
            raise UserError("The recipe has no snapshot in this workspace yet. Run `paradise prepare`, or the refresh.")
        return str(self.snapshot) if given == CURRENT else given


@contextmanager
def changing(workspace: Workspace, recipe: str) -> Iterator[Lineage]:
    with workspace.lock(f"recipe-{recipe}"):
        yield (lineage := Lineage.of(workspace, recipe))
        write_manifest(recipe_folder(workspace, recipe) / "current.json", asdict(lineage))


def publish_snapshot(workspace: Workspace, recipe: str, snapshot: Snapshot) -> bool:
    """Store a snapshot and, unless a rollback holds, make it the recipe's current one. Says whether that moved."""
    folders = map_leaves(lambda output: output.path.relative_to(workspace.home).as_posix(), snapshot.outputs)
    content = {"description": snapshot.description, "outputs": folders, "credits": snapshot.credits}
    if read_manifest(snapshot_path(workspace, snapshot.id)) != content:  # the same data may lie in other folders now
        write_manifest(snapshot_path(workspace, snapshot.id), content)
    with changing(workspace, recipe) as lineage:
        if list(lineage.history)[-1:] != [snapshot.id]:
            lineage.history.pop(snapshot.id, None)
            lineage.history[snapshot.id] = datetime.now(UTC).isoformat(timespec="seconds")
        if moves := not lineage.held and lineage.snapshot != snapshot.id:
            lineage.snapshot = snapshot.id
    return moves


def roll_back(workspace: Workspace, recipe: str, snapshot_id: str | None) -> str:
    """By default to the snapshot before the current one."""
    with workspace.in_use(), changing(workspace, recipe) as lineage:
        wanted = lineage.resolve(snapshot_id) if snapshot_id else lineage.before(lineage.resolve(CURRENT))
        if wanted is None:
            raise UserError(f"{recipe} has no snapshot before {lineage.snapshot}.")
        if wanted not in lineage.history:
            raise UserError(f"{recipe} has no snapshot '{wanted}'. {suggest(wanted, lineage.history)}")
        lineage.snapshot, lineage.held = load_snapshot(workspace, wanted).id, True
    return wanted


def release(workspace: Workspace, recipe: str) -> str:
    with workspace.in_use(), changing(workspace, recipe) as lineage:
        lineage.snapshot, lineage.held = next(reversed(lineage.history), None), False
        return lineage.resolve(CURRENT)


def load_snapshot(workspace: Workspace, snapshot_id: str) -> Snapshot:
    def opened(folder: str) -> Output:
        if output := open_output(workspace.home / folder):
            return output
        raise UserError(
            f"Snapshot {snapshot_id} needs {workspace.home / folder}, which is missing or damaged. {_REBUILD}"
        )

    manifest = read_manifest(snapshot_path(workspace, snapshot_id))
    if manifest is None:
        known = [path.stem for path in (workspace.home / "snapshots").glob("*.json")]
        way_out = suggest(snapshot_id, known) if known else "Run `paradise prepare` to make one."
        raise UserError(f"{workspace.home} has no snapshot '{snapshot_id}'. {way_out}")
    found = Snapshot(
        manifest.get("description", {}), map_leaves(opened, manifest.get("outputs")), manifest.get("credits", [])
    )
    if found.id != snapshot_id:
        raise UserError(f"Snapshot {snapshot_id} no longer holds what it did. {_REBUILD}")
    return found


def first_folder(workspace: Workspace, snapshot_ids: Iterable[str], name: str) -> Path | None:
    """Where one output is, by the first of these snapshots whose record can be read."""
    manifests = (read_manifest(snapshot_path(workspace, snapshot_id)) for snapshot_id in snapshot_ids)
    return next((workspace.home / manifest["outputs"][name] for manifest in manifests if manifest), None)


def damaged_records(workspace: Workspace) -> list[Path]:
    paths = [*workspace.home.glob("recipes/**/*.json"), *workspace.home.glob("snapshots/*.json")]
    return sorted(path for path in paths if not path.name.startswith(".") and read_manifest(path) is None)


def recipes(workspace: Workspace) -> list[str]:
    return sorted(path.name for path in (workspace.home / "recipes").glob("*/"))


def recipe_folder(workspace: Workspace, recipe: str) -> Path:
    return workspace.home / "recipes" / recipe


def snapshot_path(workspace: Workspace, snapshot_id: str) -> Path:
    return workspace.home / "snapshots" / f"{snapshot_id}.json"
