"""Dask, Slurm and PostgreSQL, each real and on loopback. `make test-services` runs those that need Debian's packages."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from flows import servers
from flows.processes import stop
from tests.flows.operating import free_port, processes_naming, served, until
from tests.support import QUICK


def start(running, *command, **options):
    process = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
    running.callback(stop, process, 15)
    return process


def command(running, *arguments):
    printed = running.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    process = start(running, sys.executable, "-P", "-m", "flows", *arguments, "--json", stdout=printed)
    process.printed = printed
    return process


def result(process):
    assert process.wait(500) == 0
    process.printed.seek(0)
    return json.load(process.printed)


@pytest.fixture
def running():
    with ExitStack() as stack:
        yield stack


def test_dask_gives_the_local_snapshot_although_a_worker_is_killed(running, tmp_path, demo_data):
    address, dask = f"tcp://127.0.0.1:{free_port()}", [sys.executable, "-P", "-m", "dask"]
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--host", "127.0.0.1"]
    start(running, *dask, "scheduler", *quiet, "--port", address.rpartition(":")[2])
    workers = [start(running, *dask, "worker", address, *quiet, "--nthreads", 1, "--no-nanny") for _ in range(2)]
    preparing = command(running, "prepare", "demo", "--home", tmp_path, "--set", f"cluster.dask={address}")

    def cleaning(worker):
        return any("locks/clean-" in file.path for file in psutil.Process(worker.pid).open_files())

    until(lambda: next(filter(cleaning, workers), None)).kill()
    assert result(preparing)["snapshot"] == demo_data["snapshot"]


def test_two_runs_on_one_workspace_train_each_model_once(running, tmp_path):
    options = [word for setting in [*QUICK, "tasks=[]"] for word in ("--set", setting)]
    runs = [command(running, "run", "demo", "--home", tmp_path, *options) for _ in range(2)]
    seen = {}

    def note_outputs():
        for path in tmp_path.glob("outputs/*/*/manifest.json"):
            assert seen.setdefault(path, path.stat().st_mtime_ns) == path.stat().st_mtime_ns
        return all(run.poll() is not None for run in runs)

    until(note_outputs, 300)
    first, second = map(result, runs)
    assert (first["snapshot"], first["models"]) == (second["snapshot"], second["models"])
    assert (first["changed"] != second["changed"], list(tmp_path.glob("work/*"))) == (True, [])


@pytest.mark.parametrize(("kind", "moved"), [("nfs4", True), ("lustre", True), ("ext4", False)])
def test_prefects_database_leaves_a_network_file_system(monkeypatch, tmp_path, kind, moved):
    from prefect.settings import get_current_settings

    home = get_current_settings().home
    mounts = [SimpleNamespace(mountpoint="/", fstype="nfs"), SimpleNamespace(mountpoint=str(home.parent), fstype=kind)]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert (str(tmp_path) in str(servers.local_database(home))) == moved


@pytest.fixture
def slurm(running, tmp_path, monkeypatch):
    """Slurm listens on every interface, so it starts only where loopback is the only one."""
    assert all(name.startswith("lo") for name, state in psutil.net_if_stats().items() if state.isup)
    host, folder = socket.gethostname().split(".")[0], tmp_path / "slurm"
    for name in ("state", "spool"):
        (folder / name).mkdir(parents=True)
    (key := folder / "key").touch(0o600)
    key.write_bytes(os.urandom(128))
    (folder / "slurm.conf").write_text(
        f"""
        ClusterName=test
        SlurmctldHost={host}(127.0.0.1)
        SlurmUser=root
        AuthInfo=socket={folder}/munge
        StateSaveLocation={folder}/state
        SlurmdSpoolDir={folder}/spool
        SlurmctldPidFile={folder}/controller.pid
        SlurmdPidFile={folder}/node.pid
        ProctrackType=proctrack/linuxproc
        MpiDefault=none
        SlurmdParameters=config_overrides
        NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
        PartitionName=main Nodes=ALL Default=YES State=UP
    """.replace("        ", "")
    )
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
    files = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed", "log")]
    start(running, "munged", "--foreground", "--force", f"--socket={folder}/munge", *files)
    until((folder / "munge").exists)
    start(running, "slurmctld", "-D")
    start(running, "slurmd", "-D")
    until(lambda: "idle" in ask("sinfo", "--noheader"), 60)
    running.callback(ask, "scancel", "--me")


def ask(*arguments):
    return subprocess.run(arguments, capture_output=True, text=True, check=False).stdout.strip()


@pytest.mark.services
def test_a_slurm_job_is_requeued_on_a_warning_and_a_rerun_attaches_to_it(slurm, running, tmp_path):
    settings = ["tasks=[]", "pretraining.steps=1200", "training.device=cpu", "cluster.slurm.hours=1"]
    arguments = ["run", "demo", "--home", tmp_path / "home", *(word for one in settings for word in ("--set", one))]
    first = command(running, *arguments)
    until(lambda: any("loss" in path.read_text() for path in tmp_path.glob("home/work/pretrain-*/metrics.jsonl")))
    first.kill()
    number = ask("squeue", "--noheader", "--format=%i")
    ask("scancel", "--signal=USR2", number)  # as at the time limit
    until(lambda: ask("squeue", "--noheader", "--format=%T") == "PENDING")
    (checkpoint,) = tmp_path.glob("home/work/pretrain-*/checkpoints/0*")
    ask("scontrol", "update", f"JobId={number}", "StartTime=now")
    (model,) = result(command(running, *arguments))["models"]
    assert (
        f'{{"step": {int(checkpoint.stem)}, "steps": 1200, "time"'
        in (Path(model["path"]) / "metrics.jsonl").read_text()
    )
    assert ask("squeue", "--noheader", "--states=all", "--format=%i %T") == f"{number} COMPLETED"


@pytest.mark.services
def test_a_whole_run_works_inside_one_offline_allocation(slurm, tmp_path):
    options = " ".join(f"--set '{setting}'" for setting in QUICK)
    line = f"{sys.executable} -P -m flows run demo --offline --home {tmp_path}/home {options}"
    subprocess.run(["sbatch", "--wait", "--cpus-per-task=2", f"--output={tmp_path}/out", "--wrap", line], check=True)
    assert "Translation, BLEU" in (tmp_path / "out").read_text()


@pytest.fixture
def postgres(running):
    programs, port = max(Path("/usr/lib/postgresql").glob("*/bin")), free_port()
    folder = running.enter_context(tempfile.TemporaryDirectory())
    shutil.chown(folder, "postgres")
    subprocess.run([programs / "initdb", "-A", "trust", "-E", "UTF8", folder], user="postgres", cwd=folder, check=True)
    start(
        running,
        programs / "postgres",
        "-D",
        folder,
        "-h",
        "127.0.0.1",
        "-p",
        port,
        "-k",
        "",
        user="postgres",
        cwd=folder,
    )
    until(lambda: "accepting" in ask(programs / "pg_isready", "-h", "127.0.0.1", "-p", str(port)))
    return f"postgresql+asyncpg://postgres@127.0.0.1:{port}/postgres"


@pytest.mark.services
def test_on_postgresql_the_demo_completes_and_the_schedule_fires(postgres, tmp_path):
    choices = ["--refresh", "demo", "--cron", "* * * * *"]
    with served(tmp_path, *choices, PREFECT_SERVER_DATABASE_CONNECTION_URL=postgres) as server:
        (event, *_) = until(lambda: server.events("paradise.refresh.succeeded"), 240)
        assert server.command("flows", "deploy", "--cron", "0 3 * * *").returncode == 0
        run = server.start("pipeline")
        assert server.end(run, 400)["type"] == "COMPLETED"
        assert server.artifacts(run)["demo-scores"][0]["score"] > 60
    assert [path.stem for path in server.home.glob("snapshots/*")] == [event["payload"]["snapshot"]]
    assert not (tmp_path / "prefect/prefect.db").exists()


@pytest.mark.services
def test_the_runs_of_a_killed_worker_are_marked_crashed_and_a_retry_resumes(tmp_path):
    with served(tmp_path) as server, ExitStack() as running:
        assert server.command("flows", "deploy", "--cpu-pool", "cpu", "--gpu-pool", "gpu2").returncode == 0
        worker = [sys.executable, "-m", "prefect", "worker", "start", "--pool", "gpu2"]
        doomed = psutil.Process(start(running, *worker, env=server.environment).pid)
        run = server.start("pipeline", settings=["tasks=[]", "pretraining.steps=1200"])
        until(lambda: any("loss" in path.read_text() for path in server.home.glob("work/pretrain-*/metrics.jsonl")))
        trainer = processes_naming(server.home / "jobs")
        for process in [doomed, *doomed.children(recursive=True)]:
            if process not in trainer:
                process.send_signal(signal.SIGKILL)
        assert "Crashed" in server.end(run, 300)["message"]
        (checkpoint,) = server.home.glob("work/pretrain-*/checkpoints/0*")
        start(running, *worker, env=server.environment)
        assert server.command("prefect", "flow-run", "retry", run).returncode == 0
        assert server.end(run, 300)["type"] == "COMPLETED"
    (metrics,) = server.home.glob("outputs/pretrain/*/metrics.jsonl")
    assert f'{{"step": {int(checkpoint.stem)}, "steps": 1200, "time"' in metrics.read_text()
