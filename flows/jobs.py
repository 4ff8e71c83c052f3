"""The flow's side of a job: start the child process, watch its metrics, and stop it properly."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flows.progress import Update
from storage.errors import UserError
from storage.jobs import METRICS, USER_ERROR_STATUS, Job
from storage.steps import Output, Step
from storage.workspace import Workspace

POLL_SECONDS = 0.5
CHECKPOINT_SECONDS = 25
"""How long a job that is told to stop may take. Prefect kills a cancelled run after 30 s."""
_TAIL_BYTES = 65_536


def run_job(workspace: Workspace, step: Step, update: Update) -> Output:
    origin = step.origin()
    work = workspace.work_folder(origin)
    log = workspace.home / "logs" / f"{work.name}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch, log.open("ab") as output:
        Job.of(workspace, step).write(job := Path(scratch) / "job.json")
        runtime = step.context["runtime"]
        module = "training.launch" if runtime.gpus * runtime.nodes > 1 else "storage.jobs"
        command = [sys.executable, "-P", "-m", module, str(job), str(os.getpid())]
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        try:
            while not _has_ended(process, POLL_SECONDS):
                _show(_last_line(work / METRICS), update)
        finally:
            stop(process, CHECKPOINT_SECONDS)
    if process.returncode == USER_ERROR_STATUS:
        raise UserError(f"{step.label}: {_last_line(log)}")
    if found := workspace.find(origin):
        return found
    killed = process.returncode == -signal.SIGKILL
    cause = (
        "was killed, perhaps for want of memory"
        if killed
        else f"failed with status {process.returncode}: {_last_line(log)}"
    )
    raise UserError(f"{step.label} {cause}\nIts log is {log}. Running again resumes from the last checkpoint.")


def stop(process: subprocess.Popen[bytes], patience: float) -> None:
    """End a child that leads its own process group."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, number)
            _has_ended(process, patience)


def _has_ended(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def _last_line(path: Path) -> str:
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        return file.read().rstrip().rpartition(b"\n")[2].decode(errors="replace")
    return ""


def _show(line: str, update: Update) -> None:
    with suppress(ValueError):  # no line yet, or half of one
        metrics: dict[str, Any] = json.loads(line)
        state = f"step {metrics['step']} of {metrics['steps']}"
        if "loss" in metrics:
            state += f", loss {metrics['loss']:.2f}, {metrics['tokens_per_second']:,.0f} tokens/s"
            state += f", {timedelta(seconds=round(metrics['seconds_left']))} left"
        update(metrics["step"], metrics["steps"], state)
