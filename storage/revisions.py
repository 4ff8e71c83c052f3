"""The copies of one remote file or listing. Each is an output that never changes; a record names the current one."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from storage.manifests import read_manifest, write_manifest
from storage.steps import Output, fingerprint
from storage.workspace import Workspace

Marks = dict[str, Any]
"""What an address tells of its content without sending it: validators, a size."""

Fetch = Callable[[Path, Path], tuple[dict[str, Any], Marks]]
"""Makes an output, and also gives the marks that came with its content."""


@dataclass(frozen=True)
class Revisions:
    workspace: Workspace
    origin: Mapping[str, Any]

    @property
    def name(self) -> str:
        return fingerprint(self.origin)

    def record(self) -> dict[str, Any]:
        """`gone` says that the user has accepted the address's death."""
        return read_manifest(self._path) or {"revision": 0, "marks": {}, "gone": False}

    def note(self, **changes: Any) -> None:
        write_manifest(self._path, self.record() | changes)

    def find(self) -> Output | None:
        return self.workspace.find(self._numbered(self.record()["revision"]))

    def is_same(self, marks: Marks) -> bool:
        known = self.record()["marks"]
        shared = known.keys() & marks.keys()
        return bool(shared) and all(known[key] == marks[key] for key in shared)

    def renew(self, fetch: Fetch, outdated: Output | None) -> Output:
        """Fetch a copy to follow `outdated`, unless another process has done so."""
        with self.workspace.lock(f"upstream-{self.name}"):
            if (current := self.find()) and current != outdated:
                return current
            revision, marks = self.record()["revision"] + bool(current), Marks()

            def make(folder: Path, work: Path) -> dict[str, Any]:
                facts, found = fetch(folder, work)
                marks.update(found)
                return facts

            copy = self.workspace.build(self._numbered(revision), make)
            if current and copy.digest == current.digest:
                shutil.rmtree(copy.path)
                copy, revision = current, revision - 1
            self.note(revision=revision, marks=marks, gone=False)
            return copy

    @classmethod
    def discard(cls, workspace: Workspace, numbered: Mapping[str, Any]) -> None:
        """Delete the copy with this origin. The one before it is current again, and counts as outdated."""
        copies = cls(workspace, {key: value for key, value in numbered.items() if key != "revision"})
        with workspace.lock(f"upstream-{copies.name}"):
            if copies.record()["revision"] == (revision := numbered.get("revision", 0)):
                copies.note(revision=max(revision - 1, 0), marks={})
            shutil.rmtree(workspace.output_folder(numbered), ignore_errors=True)

    def _numbered(self, revision: int) -> dict[str, Any]:
        return {**self.origin, "revision": revision} if revision else dict(self.origin)

    @property
    def _path(self) -> Path:
        return self.workspace.home / "upstream" / f"{self.name}.json"
