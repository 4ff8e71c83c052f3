"""Jobs on Slurm, through submitit. Slurm knows a job by a name made from its output, so a rerun finds a live one."""

import math
import shlex
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from flows.jobs import Watch, last_line, outcome, start
from flows.processes import stop
from flows.recipe.cluster import Slurm
from storage.digests import digest_value
from storage.errors import UserError
from storage.jobs import Job
from storage.manifests import read_manifest, write_manifest
from storage.steps import Output

FIRST_POLL_SECONDS, MAX_POLL_SECONDS = 1.0, 30.0
WARNING_SECONDS = 120
"""Before the time limit, for the checkpoint."""
MAX_REQUEUES, MAX_SUBMISSIONS = 100, 20
_INTERRUPTED = {"PREEMPTED", "TIMEOUT", "NODE_FAIL", "BOOT_FAIL"}
_ENDED = {*_INTERRUPTED, "COMPLETED", "FAILED", "CANCELLED", "OUT_OF_MEMORY", "DEADLINE"}


def run_on_slurm(settings: Slurm, job: Job, watch: Watch) -> Output:
    try:
        import submitit  # noqa: F401
    except ImportError:
        raise UserError("`cluster.slurm` needs the extra `slurm`: pip install 'paradise-flows[slurm]'.") from None
    name = f"paradise-{job.origin['stage']}-{digest_value(str(job.work))[:12]}"
    for _ in range(MAX_SUBMISSIONS):
        with job.workspace.lock(name):
            live = [number for number, state in _states(name).items() if state not in _ENDED]
            if not live and (found := job.workspace.find(job.origin)):
                return found
            number = live[0] if live else _submit(settings, job, name)
        try:
            state = _wait(name, number, watch)
        except BaseException as error:
            if not isinstance(error, Exception):  # the run was cancelled or interrupted
                subprocess.run(["scancel", number], check=False)
            raise
        status = (read_manifest(_folder(job) / f"{number}.json") or {}).get("status")
        stopped = status == 128 + signal.SIGTERM and state != "CANCELLED"
        if state in _INTERRUPTED or stopped:
            continue
        if status is not None or job.workspace.find(job.origin):
            return outcome(job, status or 0)
        said = last_line(_folder(job) / f"{number}_0_log.err")
        raise UserError(f"{job.label}: Slurm's job {number} ended as {state}. {said}\nIts logs are in {_folder(job)}.")
    raise UserError(f"{job.label} was interrupted {MAX_SUBMISSIONS} times. Running again resumes it.")


def _wait(name: str, number: str, watch: Watch) -> str:
    pause = FIRST_POLL_SECONDS
    while True:
        try:
            if (state := _states(name).get(number, "COMPLETED")) in _ENDED:  # Slurm soon forgets a job that has ended
                return state
        except UserError:  # a controller that restarts takes no job with it
            pass
        watch()
        time.sleep(pause)
        pause = min(pause * 1.05, MAX_POLL_SECONDS)


def _states(name: str) -> dict[str, str]:
    """By job number. submitit would ask sacct, which many clusters lack."""
    command = ["squeue", "--me", "--noheader", "--states=all", f"--name={name}", "--format=%i %T"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise UserError("`cluster.slurm` is set, but this machine has no `squeue`. Run on a login node.") from None
    if done.returncode:
        raise UserError(f"Slurm does not answer: {done.stderr.strip()}")
    return dict(line.split() for line in done.stdout.splitlines())


def _submit(settings: Slurm, job: Job, name: str) -> str:
    import submitit

    runtime = job.arguments["runtime"]
    executor = submitit.SlurmExecutor(_folder(job), MAX_REQUEUES, python=f"{shlex.quote(sys.executable)} -P")
    options = {
        "partition": settings.partition,
        "account": settings.account,
        "cpus_per_task": settings.cpus,
        "mem": settings.memory and f"{math.ceil(settings.memory / 2**20)}M",
        "gpus_per_node": runtime["device"] != "cpu" and runtime["gpus"],
    }
    executor.update_parameters(
        job_name=name,
        time=math.ceil(60 * settings.hours),
        nodes=runtime["nodes"],
        ntasks_per_node=1,
        signal_delay_s=WARNING_SECONDS,
        additional_parameters={"requeue": True, **settings.options},
        **{key: value for key, value in options.items() if value},
    )
    try:
        return str(executor.submit(_Allocation(job.store())).job_id)
    except submitit.core.utils.FailedJobError as error:
        raise UserError(f"Slurm refused {job.label}: {error}\nCheck `cluster.slurm` and `training.device`.") from None


def _folder(job: Job) -> Path:
    return job.log.with_suffix("")


class _Allocation:
    """What runs on each node. submitit calls `checkpoint` on Slurm's warning, and then requeues."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __call__(self) -> None:
        import submitit

        job, slurm = Job.read(self._path), submitit.JobEnvironment()
        place = {"node": slurm.node, "leader": f"{slurm.hostnames[0]}:{20_000 + int(slurm.job_id) % 10_000}"}
        job = replace(job, arguments={**job.arguments, "runtime": {**job.arguments["runtime"], **place}})
        warned = signal.signal(signal.SIGUSR2, signal.SIG_IGN)  # Slurm warns every process, and the child inherits this
        self._process = process = start(job)
        signal.signal(signal.SIGUSR2, warned)
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        while process.poll() is None:  # `wait` would hold a lock that `checkpoint` needs
            time.sleep(0.2)
        if slurm.node == 0:
            write_manifest(_folder(job) / f"{slurm.job_id}.json", {"status": process.returncode})
        if process.returncode:
            sys.exit(1)

    def checkpoint(self) -> Any:
        import submitit

        stop(self._process, WARNING_SECONDS / 2)
        return submitit.helpers.DelayedSubmission(_Allocation(self._path))
