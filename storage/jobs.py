"""A job's side of its contract with the flow: `python -P -m storage.jobs JOB.json` builds one output.

The job reads plain JSON and appends to `metrics.jsonl` in its work folder. It holds the output's lock itself, so
the lock lasts exactly as long as the work does.
"""

import pkgutil
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import validate_call
from pydantic_core import to_jsonable_python

from storage.digests import digest_value
from storage.errors import UserError
from storage.machine import stop_with_parent
from storage.manifests import read_manifest, write_manifest
from storage.steps import Output, Step
from storage.workspace import EVENTS, Workspace

METRICS = "metrics.jsonl"
USER_ERROR_STATUS = 3
"""The exit status of a job whose last line of output is a message for the user."""


@dataclass(frozen=True)
class Job:
    workspace: Workspace
    label: str
    function_name: str
    origin: dict[str, Any]
    arguments: dict[str, Any]

    @classmethod
    def of(cls, workspace: Workspace, step: Step) -> Job:
        arguments = to_jsonable_python({"settings": step.settings, **step.inputs, **step.context})
        return cls(workspace, step.label, step.stage.function, workspace.origin_of(step), arguments)

    @classmethod
    def read(cls, path: Path) -> Job:
        job = read_manifest(path)
        assert job, f"{path} is not a job file"
        return cls(Workspace(Path(job["home"])), job["label"], job["function"], job["origin"], job["arguments"])

    @property
    def work(self) -> Path:
        return self.workspace.work_folder(self.origin)

    @property
    def log(self) -> Path:
        return self.workspace.home / "logs" / f"{self.work.name}.log"

    def store(self) -> Path:
        """In the workspace, where a worker on another machine finds it."""
        self.write(path := self.workspace.home / "jobs" / f"{self.work.name}-{digest_value(self.arguments)[:8]}.json")
        return path

    def write(self, path: Path) -> None:
        where = {"home": str(self.workspace.home), "label": self.label, "function": self.function_name}
        write_manifest(path, {**where, "origin": self.origin, "arguments": self.arguments})

    def function(self) -> Callable[..., Any]:
        return validate_call(pkgutil.resolve_name(self.function_name))

    def build(self, function: Callable[..., Any] | None = None) -> Output:
        """`function` stands in for the job's own."""

        def make(folder: Path, work: Path) -> Any:
            facts = (function or self.function())(folder=folder, work=work, **self.arguments)
            for name in (METRICS, EVENTS):
                if (work / name).exists():
                    shutil.copyfile(work / name, folder / name)
            return facts

        return self.workspace.build(self.origin, make, keep_damaged=True)


@contextmanager
def user_errors_as_status() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        print(f"\n{error}", file=sys.stderr)
        sys.exit(USER_ERROR_STATUS)


def main(path: str, parent: str | None = None) -> None:
    if parent:
        stop_with_parent(int(parent))
    with user_errors_as_status():
        Job.read(Path(path)).build()


if __name__ == "__main__":
    main(*sys.argv[1:])
