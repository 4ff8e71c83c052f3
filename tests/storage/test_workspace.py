import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from storage import steps
from storage import workspace as module
from storage.errors import UserError
from storage.jobs import Job
from storage.steps import Stage, Step
from storage.workspace import Workspace
from training.settings import Runtime

ORIGIN = {"stage": "test", "settings": 1}


def maker(calls, text="result"):
    def make(folder, work):
        calls.append(work)
        (folder / "file").write_text(text)
        time.sleep(0.05)
        return {"size": len(text)}

    return make


def test_callers_at_once_share_one_build(tmp_path):
    calls = []
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda _: Workspace(tmp_path).build(ORIGIN, maker(calls)), range(4)))
    assert len(calls) == 1
    assert outputs == [outputs[0]] * 4


def test_a_failed_build_publishes_nothing_but_keeps_its_work(tmp_path):
    def fail(folder, work):
        (folder / "half").write_text("half")
        (work / "checkpoint").write_text("kept")
        raise RuntimeError

    workspace = Workspace(tmp_path)
    with pytest.raises(RuntimeError):
        workspace.build(ORIGIN, fail)
    assert workspace.find(ORIGIN) is None
    output = workspace.build(ORIGIN, lambda folder, work: {"found": (work / "checkpoint").read_text()})
    assert output.facts == {"found": "kept"}
    assert [path.name for path in output.path.iterdir()] == ["manifest.json"]


@pytest.mark.parametrize("name", ["file", "manifest.json"])
def test_a_damaged_output_is_built_again(tmp_path, name):
    workspace, calls = Workspace(tmp_path), []
    first = workspace.build(ORIGIN, maker(calls))
    (first.path / name).write_text("r")
    assert workspace.build(ORIGIN, maker(calls)) == first
    assert len(calls) == 2


def test_the_digest_follows_content_not_origin(tmp_path):
    digests = [Workspace(tmp_path).build({**ORIGIN, "n": n}, maker([], text)).digest for n, text in enumerate("aab")]
    assert digests[0] == digests[1] != digests[2]


def test_a_newer_format_is_refused(tmp_path):
    manifest = Workspace(tmp_path).build(ORIGIN, maker([])).path / "manifest.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "format_version": 99}))
    with pytest.raises(UserError, match="format version 99"):
        Workspace(tmp_path).find(ORIGIN)


def test_an_edit_that_keeps_size_and_time_is_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "SETTLED_NS", 0)
    (path := tmp_path / "data").write_text("one")
    status, first = path.stat(), Workspace(tmp_path).file(path)
    assert Workspace(tmp_path).known_file(path) == first
    time.sleep(0.02)
    path.write_text("two")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert Workspace(tmp_path).file(path).digest != first.digest


@pytest.mark.parametrize("lasting", [True, False])
def test_a_first_job_is_found_again_after_an_upgrade(tmp_path, monkeypatch, lasting):
    step = Step(Stage("train", 1, "some:function", ("torch",), job=True, lasting=lasting), "", Runtime())
    (job := Job.of(Workspace(tmp_path), step)).store()
    job.work.mkdir(parents=True)
    monkeypatch.setattr(steps, "_version", lambda _: "99")
    assert (Job.of(job.workspace, step).work == job.work) == lasting
    assert Job.of(job.workspace, replace(step, settings=Runtime(gpus=2))).origin["libraries"] == {"torch": "99"}


def test_of_several_versions_the_one_that_got_furthest_counts(tmp_path, monkeypatch):
    workspace, jobs = Workspace(tmp_path), []
    step = Step(Stage("train", 1, "some:function", ("torch",), job=True), "", Runtime())
    for version in "1234":
        monkeypatch.setattr(steps, "_version", lambda _, version=version: version)
        jobs.append(job := Job.of(workspace, step))
        job.store()
        (job.work / "checkpoints").mkdir(parents=True)
    lasting = replace(step, stage=replace(step.stage, lasting=True))
    (jobs[2].work / "checkpoints/00000010.safetensors").touch()
    assert workspace.origin_of(lasting) == jobs[2].origin
    older, newer = (
        workspace.build(job.origin, lambda folder, _: {"bytes": (folder / "a").write_text("a")}) for job in jobs[:2]
    )
    os.utime(older.path, (0, 0))
    assert workspace.origin_of(lasting) == jobs[1].origin
    (newer.path / "a").unlink()
    assert workspace.origin_of(lasting) == jobs[0].origin
