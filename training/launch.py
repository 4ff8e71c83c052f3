"""A training job on several devices or nodes: `python -P -m training.launch JOB.json PARENT`.

This process holds the output's lock and publishes it. torchrun starts the ranks, which run the job's function.
"""

import os
import signal
import socket
import sys
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from torch import distributed
from torch.distributed import run as torchrun
from torch.distributed.elastic.multiprocessing import SignalException
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

from storage.errors import UserError
from storage.jobs import Job, user_errors_as_status
from storage.machine import cores, stop_with_parent
from storage.manifests import read_manifest, write_manifest
from training.hardware import uses_gpu
from training.settings import Runtime

PATIENCE = timedelta(hours=1)
"""For a rank that is still indexing the data or writing a checkpoint."""


def launch(path: str, parent: str) -> None:
    stop_with_parent(int(parent))
    job = Job.read(Path(path))
    runtime = Runtime.model_validate(job.arguments["runtime"])
    uses_gpu(runtime)
    if runtime.node == 0:
        job.build(lambda folder, work, **_: _run_ranks(path, runtime, folder, work))
        return
    work = job.work
    _run_ranks(path, runtime, work / "output", work)
    with job.workspace.lock(work.name):  # the first node lets go once it has published
        pass


def _run_ranks(path: str, runtime: Runtime, folder: Path, work: Path) -> dict[str, Any]:
    os.environ.setdefault("OMP_NUM_THREADS", str(max(cores() // runtime.gpus, 1)))
    os.environ["PYTHONSAFEPATH"] = "1"
    with TemporaryDirectory() as scratch:
        if runtime.nodes > 1:
            host, _, port = str(runtime.leader).rpartition(":")
            meeting, store = [f"--node-rank={runtime.node}", f"--master-addr={host}", f"--master-port={port}"], "env://"
        else:  # torch's own meeting point listens on every interface, with no password
            loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
            os.environ.update(
                TORCH_DISABLE_SHARE_RDZV_TCP_STORE="1", GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback
            )
            meeting = ["--rdzv-backend=c10d", f"--rdzv-endpoint={scratch}/agent", "--rdzv-conf=store_type=file"]
            meeting, store = [*meeting, "--local-addr=127.0.0.1"], f"file://{scratch}/ranks"
        options = [f"--nnodes={runtime.nodes}", f"--nproc-per-node={runtime.gpus}", f"--log-dir={scratch}", *meeting]
        arguments = ["rank", path, os.getpid(), folder, work, store, outcome := Path(scratch) / "outcome.json"]
        try:
            torchrun.main([*options, "-m", "training.launch", *map(str, arguments)])
        except SignalException:
            sys.exit(128 + signal.SIGTERM)
        except ChildFailedError as failure:
            said = read_manifest(outcome) or {}
            if "error" in said:
                raise UserError(said["error"]) from None
            rank, first = failure.get_first_failure()
            if any(ended.exitcode == -signal.SIGKILL for ended in failure.failures.values()):
                sys.exit("a rank was killed, perhaps for want of memory.")
            sys.exit(said.get("fault") or f"rank {rank} ended with status {first.exitcode}.")
        return dict((read_manifest(outcome) or {}).get("facts", {}))


def run_rank(path: str, parent: str, folder: str, work: str, store: str, outcome: str) -> None:
    stop_with_parent(int(parent), signal.SIGKILL)  # the lock dies with the launcher, so nothing may write after it
    job = Job.read(Path(path))
    backend = "cpu:gloo,cuda:nccl" if uses_gpu(Runtime.model_validate(job.arguments["runtime"])) else "gloo"
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    distributed.init_process_group(backend, store, PATIENCE, size, rank)
    try:
        facts = job.function()(folder=Path(folder), work=Path(work), **job.arguments)
    except Exception as error:
        if not Path(outcome).exists():  # the first failure makes the others
            said = {"error": str(error)} if isinstance(error, UserError) else {"fault": f"rank {rank}: {error!r}"}
            write_manifest(Path(outcome), said)
        raise
    if rank == 0:
        write_manifest(Path(outcome), {"facts": facts})
    with suppress(RuntimeError):  # a peer may have left already
        distributed.destroy_process_group()


if __name__ == "__main__":
    with user_errors_as_status():
        if sys.argv[1] == "rank":
            run_rank(*sys.argv[2:])
        else:
            launch(*sys.argv[1:])
