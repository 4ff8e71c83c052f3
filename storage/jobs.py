"""A job's side of its contract with the flow: `python -P -m storage.jobs JOB.json` builds one output.

The job reads plain JSON and appends to `metrics.jsonl` in its work folder. It holds the output's lock itself, so
the lock lasts exactly as long as the work does.
"""

import json
import pkgutil
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import validate_call
from pydantic_core import to_jsonable_python

from storage.errors import UserError
from storage.machine import stop_with_parent
from storage.manifests import read_manifest, write_manifest
from storage.steps import Output, Step
from storage.workspace import Workspace

METRICS = "metrics.jsonl"
USER_ERROR_STATUS = 3
"""The exit status of a job whose last line of output is a message for the user."""


def write_job(path: Path, workspace: Workspace, step: Step) -> None:
    arguments = to_jsonable_python({"settings": step.settings, **step.inputs, **step.context})
    write_manifest(
        path,
        {
            "home": str(workspace.home),
            "function": step.stage.function,
            "origin": step.origin(),
            "arguments": arguments,
        },
    )


def log_metrics(work: Path, **values: Any) -> None:
    with (work / METRICS).open("a", encoding="utf-8") as file:
        file.write(json.dumps(values) + "\n")


def build_job(
    workspace: Workspace, origin: dict[str, Any], function: Callable[..., Any], arguments: dict[str, Any]
) -> Output:
    def make(folder: Path, work: Path) -> Any:
        facts = function(folder=folder, work=work, **arguments)
        if (work / METRICS).exists():
            shutil.copyfile(work / METRICS, folder / METRICS)
        return facts

    return workspace.build(origin, make)


def main(path: str, parent: str | None = None) -> None:
    if parent:
        stop_with_parent(int(parent))
    job = read_manifest(Path(path))
    assert job, f"{path} is not a job file"
    function = validate_call(pkgutil.resolve_name(job["function"]))
    try:
        build_job(Workspace(Path(job["home"])), job["origin"], function, job["arguments"])
    except UserError as error:
        print(f"\n{error}", file=sys.stderr)
        sys.exit(USER_ERROR_STATUS)


if __name__ == "__main__":
    main(*sys.argv[1:])
