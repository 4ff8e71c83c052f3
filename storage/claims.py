"""What recipes and training runs still need, so that a rerun finds its snapshot and cleaning up spares both."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from storage.manifests import read_manifest, write_manifest
from storage.snapshots import recipe_folder
from storage.workspace import CHECKPOINTS, Workspace


def claimed_outputs(workspace: Workspace, recipe: str) -> set[str]:
    """The folders that the recipe's next build would otherwise have to make again."""
    return set((read_manifest(recipe_folder(workspace, recipe) / "used.json") or {}).get("outputs", []))


def output_names(workspace: Workspace, folders: Iterable[Path]) -> set[str]:
    """Of those that are outputs, the paths within the workspace."""
    outputs = workspace.home / "outputs"
    return {folder.relative_to(workspace.home).as_posix() for folder in folders if folder.parent.parent == outputs}


def claim_outputs(workspace: Workspace, recipe: str, folders: Iterable[Path], *, only: bool) -> None:
    with workspace.lock(f"recipe-{recipe}"):
        names = output_names(workspace, folders) | (set() if only else claimed_outputs(workspace, recipe))
        write_manifest(recipe_folder(workspace, recipe) / "used.json", {"outputs": sorted(names)})


@dataclass(frozen=True)
class Run:
    """One request to train on one snapshot."""

    request: str
    """A digest of what was asked for."""
    snapshot: str
    roots: list[list[str]]
    """The output folder and the work folder of each of its first jobs."""
    finished: bool = False
    inputs: list[str] = field(default_factory=list)
    """The folders that it reads. Its snapshot may come to name others with the same content."""
    pinned: bool = False
    """Whether the request named the snapshot, so that no other request resumes it."""

    def save(self, workspace: Workspace, recipe: str) -> None:
        write_manifest(recipe_folder(workspace, recipe) / "runs" / f"{self.request}-{self.snapshot}.json", asdict(self))

    def has_progress(self, workspace: Workspace) -> bool:
        home = workspace.home
        return any((home / output).is_dir() or any((home / work).glob(CHECKPOINTS)) for output, work in self.roots)


def runs(workspace: Workspace, recipe: str) -> list[tuple[Run, float]]:
    """Each with the time at which it last started or finished, the latest first."""
    paths = (recipe_folder(workspace, recipe) / "runs").glob("*.json")
    found = [(Run(**content), path.stat().st_mtime) for path in paths if (content := read_manifest(path))]
    return sorted(found, key=lambda pair: -pair[1])
