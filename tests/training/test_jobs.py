"""Pretraining in real processes: killed, stopped, and shared among ranks."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest
import torch
from safetensors.torch import load_file

from flows.request import make_request
from flows.variant_graph import model_graph
from storage.errors import UserError
from storage.jobs import Job
from storage.snapshots import load_snapshot
from storage.workspace import Workspace
from tests.support import needs_fairseq

KILLED_IN_CHECKPOINT = """
import os, sys
from storage import jobs
from training import checkpoints

def half_written(tensors, path, notes, save=checkpoints.save_file):
    save(tensors, path, notes)
    if '"step": 40' in notes["progress"][:12]:
        os.truncate(path, path.stat().st_size // 2)
        os.kill(os.getpid(), 9)

checkpoints.save_file = half_written
jobs.main(*sys.argv[1:])
"""
PLAIN = [
    "pretraining.steps=30",
    "pretraining.blocks_per_step=7",
    "training.precision=fp32",
    "pretraining.learning_rate=3e-4",
]


@pytest.fixture
def job(demo_data, tmp_path):
    def job(name, *assignments):
        request = make_request("demo", assignments=["tasks=[]", "training.device=cpu", *assignments])
        snapshot = load_snapshot(Workspace.at(demo_data["home"]), demo_data["snapshot"])
        (step,) = model_graph(request.recipe, request.variants, snapshot, {}, ()).steps
        return Job.of(Workspace(tmp_path / name), step)

    return job


def start(job, *entry, **options):
    job.write(path := job.workspace.home / f"job-{job.arguments['runtime']['node']}.json")
    return subprocess.Popen(
        [sys.executable, "-P", *(entry or ("-m", "storage.jobs")), path, str(os.getpid())], **options
    )


def await_checkpoint(job, process):
    while not list(job.workspace.work_folder(job.origin).glob("checkpoints/0*")):
        assert process.poll() is None
        time.sleep(0.01)


def weights(job):
    return load_file(job.workspace.find(job.origin).path / "model.safetensors")


def totals(job):
    lines = (job.workspace.find(job.origin).path / "metrics.jsonl").read_text().splitlines()
    return sum(json.loads(line).get("tokens", 0) for line in lines)


def test_two_kills_one_inside_a_checkpoint_change_no_bit(job, tmp_path):
    settings = ["pretraining.steps=50", "pretraining.dropout=0.1", "pretraining.attention_dropout=0.1"]
    broken, whole = job("broken", *settings, "training.checkpoint_steps=5"), job("whole", *settings)
    await_checkpoint(broken, process := start(broken))
    process.kill()
    assert process.wait() == start(broken, "-c", KILLED_IN_CHECKPOINT).wait() == -signal.SIGKILL
    assert list(broken.workspace.work_folder(broken.origin).glob("checkpoints/.*partial"))
    no_compiler = {**os.environ, "PATH": str(tmp_path), "CXX": "none"}
    assert start(broken, env=no_compiler).wait() == 0
    whole.build()
    torch.testing.assert_close(weights(broken), weights(whole), rtol=0, atol=0)
    assert totals(broken) == totals(whole)


def test_two_ranks_agree_with_one_process_which_can_also_finish_their_run(job):
    alone, team = job("alone", *PLAIN), job("team", *PLAIN, "training.gpus=2", "training.checkpoint_steps=2")
    await_checkpoint(team, process := start(team, "-m", "training.launch"))
    ranks = psutil.Process(process.pid).children()
    listening = [
        c.laddr.ip for p in [psutil.Process(process.pid), *ranks] for c in p.net_connections() if c.status == "LISTEN"
    ]
    process.terminate()
    assert (process.wait(), len(ranks), set(listening)) == (128 + signal.SIGTERM, 2, {"127.0.0.1"})
    assert not any(rank.is_running() for rank in ranks)
    handed_over = job("handed-over", *PLAIN)
    shutil.copytree(team.workspace.home, handed_over.workspace.home)
    assert start(team, "-m", "training.launch").wait() == 0
    expected = alone.build().facts["validation"]["losses"]
    for other in (team, handed_over):
        assert other.build().facts["validation"]["losses"] == pytest.approx(expected, rel=1e-5)
        torch.testing.assert_close(weights(other), weights(alone), rtol=0, atol=2e-5)
        assert totals(other) == totals(alone)


def test_two_nodes_meet_and_a_ranks_error_reaches_the_user(job):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        cluster = ["training.nodes=2", f"training.leader=127.0.0.1:{probe.getsockname()[1]}"]
    nodes = [job("shared", *PLAIN, *cluster, "pretraining.learning_rate=1e30", f"training.node={n}") for n in range(2)]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    first, second = (start(node, "-m", "training.launch", env=environment, stderr=subprocess.PIPE) for node in nodes)
    assert b"no longer finite" in first.communicate()[1].splitlines()[-1]
    assert (first.returncode, second.communicate() and second.returncode != 0) == (3, True)


@needs_fairseq
def test_fairseq_resumes_to_the_bit_and_its_two_ranks_agree_with_one(job):
    settings = [*PLAIN, "training.engine=fairseq", "training.checkpoint_steps=4", "pretraining.validations=2"]
    whole, broken, team = job("whole", *settings), job("broken", *settings), job("team", *settings, "training.gpus=2")
    await_checkpoint(broken, process := start(broken))
    (engine,) = psutil.Process(process.pid).children()
    process.kill()
    assert process.wait() == -signal.SIGKILL
    while engine.is_running() and engine.status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.01)
    assert whole.build().facts == broken.build().facts
    torch.testing.assert_close(weights(broken), weights(whole), rtol=0, atol=0)
    assert start(team, "-m", "training.launch").wait() == 0
    torch.testing.assert_close(weights(team), weights(whole), rtol=0, atol=2e-5)
    assert totals(team) == totals(broken) == totals(whole)


@needs_fairseq
def test_fairseqs_divergence_reaches_the_user(job):
    with pytest.raises(UserError, match="no longer finite"):
        job("wild", *PLAIN, "training.engine=fairseq", "pretraining.learning_rate=1e30").build()
