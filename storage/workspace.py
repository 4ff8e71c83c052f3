"""The folder that holds every output, and the one way in which outputs get there."""

import fcntl
import os
import pkgutil
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from storage.digests import digest_file, digest_value
from storage.errors import UserError
from storage.manifests import read_manifest, sync, write_manifest
from storage.steps import File, Output, Step, fingerprint

MANIFEST = "manifest.json"
EVENTS = "events.out.tfevents.0"
"""For TensorBoard. A model is whole without them."""
CHECKPOINTS = "checkpoints/[0-9]*"
"""The pattern of those in a job's work folder."""
SETTLED_NS = 2_000_000_000
"""A file younger than this may change again without its coarse timestamp moving."""

Maker = Callable[[Path, Path], dict[str, Any]]
"""Given an empty folder to fill and a work folder that survives crashes, returns the output's facts."""


@dataclass(frozen=True)
class Workspace:
    home: Path

    @classmethod
    def at(cls, home: str | Path | None = None) -> Workspace:
        return cls(Path(home or os.environ.get("PARADISE_HOME") or "~/paradise").expanduser().resolve())

    def lock(self, name: str) -> FileLock:
        """An operating-system lock, so it dies with its holder."""
        return FileLock(self.home / "locks" / f"{name}.lock")

    @contextmanager
    def in_use(self, *, alone: bool = False) -> Iterator[None]:
        """Builds share this lock. Cleaning up takes it alone, and does not wait for it."""
        (self.home / "locks").mkdir(parents=True, exist_ok=True)
        with (self.home / "locks" / "workspace.lock").open("a+") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
            except BlockingIOError:
                raise UserError(f"A corpus is being built in {self.home}. Try again when that is done.") from None
            yield

    def output_folder(self, origin: Mapping[str, Any]) -> Path:
        return self.home / "outputs" / str(origin["stage"]) / fingerprint(origin)

    def work_folder(self, origin: Mapping[str, Any]) -> Path:
        return self.home / "work" / f"{origin['stage']}-{fingerprint(origin)}"

    def origin_of(self, step: Step) -> dict[str, Any]:
        """A lasting step keeps the origin under which it was finished or begun, whatever is installed now."""
        own, name = step.origin(), step.stage.name
        if not step.stage.lasting or self.find(own):
            return own
        records = sorted([*self.home.glob(f"outputs/{name}/*/{MANIFEST}"), *self.home.glob(f"jobs/{name}-*.json")])
        versions = dict.fromkeys(map(_libraries, records))
        return max([own, *({**own, "libraries": dict(libraries)} for libraries in versions)], key=self._progress)

    def _progress(self, origin: Mapping[str, Any]) -> tuple[bool, float, bool]:
        """A whole output ranks above a checkpoint, and that above any other trace. Among equals, the later does."""
        output, work, whole = self.output_folder(origin), self.work_folder(origin), bool(self.find(origin))
        with suppress(FileNotFoundError):  # a running job has replaced it
            marks = [output] if whole else work.glob(CHECKPOINTS)
            return whole, max((mark.stat().st_mtime for mark in marks), default=0), output.exists() or work.exists()
        return whole, time.time(), True

    def find(self, origin: Mapping[str, Any]) -> Output | None:
        return open_output(self.output_folder(origin))

    def build(self, origin: Mapping[str, Any], make: Maker, *, keep_damaged: bool = False) -> Output:
        """The output with this origin, made first unless it exists. Of two callers, one makes it and one waits."""
        work, final = self.work_folder(origin), self.output_folder(origin)
        with self.lock(work.name):
            if found := open_output(final):
                return found
            aside = work / "output"
            shutil.rmtree(aside, ignore_errors=True)
            aside.mkdir(parents=True)
            try:
                _seal(aside, origin, make(aside, work))
                if keep_damaged and final.exists():
                    (self.home / "damaged").mkdir(exist_ok=True)
                    final.rename(self.home / "damaged" / f"{work.name}-{time.time_ns()}")
                shutil.rmtree(final, ignore_errors=True)
                final.parent.mkdir(parents=True, exist_ok=True)
                aside.rename(final)
            finally:
                shutil.rmtree(aside, ignore_errors=True)
            shutil.rmtree(work, ignore_errors=True)
            published = open_output(final)
            assert published
            return published

    def run(self, step: Step) -> Output:
        """Apply a step's stage in this process."""
        function = pkgutil.resolve_name(step.stage.function)
        return self.build(
            self.origin_of(step), lambda folder, _: function(folder, step.settings, **step.inputs, **step.context)
        )

    def known_file(self, path: Path) -> File | None:
        """A user's file, if its digest is on record and it has not changed since."""
        record = read_manifest(self._digest_record(path))
        return File(path, record["digest"], str(path)) if record and record["state"] == _state(path) else None

    def file(self, path: Path, *, record: bool = True) -> File:
        """A user's file with its digest, which is computed once for each state of the file."""
        if known := self.known_file(path):
            return known
        state = _state(path)
        settled = time.time_ns() - state[-1] > SETTLED_NS
        digest = digest_file(path)
        if record and settled:
            write_manifest(self._digest_record(path), {"state": state, "digest": digest})
        return File(path, digest, str(path))

    def _digest_record(self, path: Path) -> Path:
        return self.home / "digests" / f"{digest_value(str(path))}.json"


def open_output(folder: Path) -> Output | None:
    """The output in `folder`, unless it is missing or damaged. Only files newer than its manifest are read."""
    manifest = _read_sealed(folder)
    if manifest is None or _damaged(folder, manifest, thorough=False):
        return None
    return Output(folder, manifest["digest"], manifest["facts"])


def verify_output(folder: Path) -> list[Path]:
    """The files that are missing or do not match their checksums. The output then counts as not built."""
    manifest = _read_sealed(folder)
    return [folder / MANIFEST] if manifest is None else _damaged(folder, manifest, thorough=True)


@cache
def _libraries(record: Path) -> tuple[tuple[str, str], ...]:
    return tuple((read_manifest(record) or {}).get("origin", {}).get("libraries", {}).items())


def _read_sealed(folder: Path) -> dict[str, Any] | None:
    manifest = read_manifest(folder / MANIFEST) or {}
    return manifest if manifest.get("digest") == digest_value([manifest.get("files"), manifest.get("facts")]) else None


def _damaged(folder: Path, manifest: Mapping[str, Any], *, thorough: bool) -> list[Path]:
    """The manifest's time is when its files were last known to be whole."""
    checked, started, found, read = (folder / MANIFEST).stat().st_mtime_ns, time.time_ns(), [], False
    for name, listed in manifest["files"].items():
        if not (path := folder / name).is_file() or (status := path.stat()).st_size != listed["bytes"]:
            found += [path] * (name != EVENTS)
        elif thorough or status.st_mtime_ns > checked:
            read = True
            found += [path] * (digest_file(path) != listed["digest"])
    with suppress(OSError):  # in a workspace that cannot be written, they are read each time
        for path in filter(Path.exists, found if thorough else ()):
            os.utime(path)  # so that the next run reads it too
        if read and not found:
            os.utime(folder / MANIFEST, ns=(started, started - SETTLED_NS))
    return found


def _seal(folder: Path, origin: Mapping[str, Any], facts: dict[str, Any]) -> None:
    files = {}
    for path in sorted(folder.rglob("*")):
        if path.is_file():
            sync(path)
            files[path.relative_to(folder).as_posix()] = {"bytes": path.stat().st_size, "digest": digest_file(path)}
    digest = digest_value([files, facts])
    write_manifest(folder / MANIFEST, {"origin": origin, "digest": digest, "files": files, "facts": facts})


def _state(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]
