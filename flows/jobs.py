"""The flow's side of a job on this machine: start the child process, stop it properly, and say how it ended."""

import json
import os
import select
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from flows.processes import has_ended, stop
from storage.errors import UserError
from storage.jobs import USER_ERROR_STATUS, Job
from storage.machine import can_fork
from storage.steps import Output

POLL_SECONDS = 0.5
CHECKPOINT_SECONDS = 25
"""How long a job that is told to stop may take. Prefect kills a cancelled run after 30 s."""
_TAIL_BYTES = 65_536

Watch = Callable[[], None]
RunJob = Callable[[Job, Watch], Output]
"""Builds a job's output somewhere, and calls the watcher now and then meanwhile."""


def run_job(job: Job, watch: Watch) -> Output:
    process = start(job)
    try:
        while not has_ended(process, POLL_SECONDS):
            watch()
    finally:
        stop(process, CHECKPOINT_SECONDS)
    return outcome(job, process.returncode)


class Starter:
    """Runs jobs as `run_job` does, but through `storage.starter` where that is safe, which saves seconds on each."""

    _process: subprocess.Popen[bytes] | None = None

    def __call__(self, job: Job, watch: Watch) -> Output:
        if _has_ranks(job) or not can_fork():
            return run_job(job, watch)
        if not self._process or self._process.poll() is not None:
            command, pipe = [sys.executable, "-P", "-m", "storage.starter", str(os.getpid())], subprocess.PIPE
            self._process = subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, start_new_session=True)
        process = self._process
        assert process.stdin and process.stdout
        job.log.parent.mkdir(parents=True, exist_ok=True)
        try:
            process.stdin.write(f"{json.dumps(str(job.store()))}\n".encode())
            while not select.select([process.stdout], [], [], POLL_SECONDS)[0]:
                watch()
        except BaseException:
            self.close()
            raise
        return outcome(job, int(process.stdout.readline() or process.wait()))

    def close(self) -> None:
        if self._process:
            stop(self._process, CHECKPOINT_SECONDS)


def _has_ranks(job: Job) -> bool:
    return bool(job.arguments["runtime"]["gpus"] * job.arguments["runtime"]["nodes"] > 1)


def start(job: Job) -> subprocess.Popen[bytes]:
    module = "training.launch" if _has_ranks(job) else "storage.jobs"
    job.log.parent.mkdir(parents=True, exist_ok=True)
    with job.log.open("ab") as log:
        command = [sys.executable, "-P", "-m", module, str(job.store()), str(os.getpid())]
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)


def outcome(job: Job, status: int) -> Output:
    if status == USER_ERROR_STATUS:
        raise UserError(f"{job.label}: {last_line(job.log)}")
    if found := job.workspace.find(job.origin):
        return found
    causes = {-signal.SIGKILL: "was killed, perhaps for want of memory", 128 + signal.SIGTERM: "was stopped"}
    cause = causes.get(status, f"failed with status {status}: {last_line(job.log)}")
    raise UserError(f"{job.label} {cause}\nIts log is {job.log}. Running again resumes from the last checkpoint.")


def last_line(path: Path) -> str:
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        return file.read().rstrip().rpartition(b"\n")[2].decode(errors="replace")
    return ""
