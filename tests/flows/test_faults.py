"""A seeded part of `python -m benchmarks faults`, and `paradise verify`."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from benchmarks.faults import OWN_MOUNTS, Trial
from storage.workspace import open_output
from tests.support import command

can_mount = shutil.which("unshare") and subprocess.run([*OWN_MOUNTS, "true"], capture_output=True).returncode == 0


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    return Trial(tmp_path_factory.mktemp("faults"))


def test_kills_change_nothing(trial):
    assert trial.signals(trial.moments(3, seed=7), signal.SIGKILL) == []


@pytest.mark.skipif(not can_mount, reason="needs user namespaces")
def test_a_full_disk_and_a_read_only_workspace_are_named(trial):
    assert trial.full_disk(0.4) + trial.read_only() == []


def test_damaged_outputs_are_built_again(trial):
    targets = [
        path for path in trial.targets() if path.parts[-3] in ("tokenize", "snapshots") or path.name == "rows.json"
    ]
    assert len(targets) >= 3
    assert [wrong for path in targets for wrong in trial.damage(path, "corrupted")] == []


def test_verify_finds_a_flipped_bit_that_left_size_and_time_alone(trial, tmp_path):
    home = shutil.copytree(trial.whole, tmp_path / "home")
    assert command("verify", "demo", "--home", home)["damaged"] == []
    (snapshot,) = home.glob("snapshots/*.json")
    shard = home / json.loads(snapshot.read_text())["outputs"]["tokens"]["web-en"] / "train.en.bin"
    before, content = shard.stat(), shard.read_bytes()
    shard.write_bytes(bytes([content[0] ^ 1]) + content[1:])
    os.utime(shard, ns=(before.st_atime_ns, before.st_mtime_ns))
    for what in ([], ["demo"], [snapshot.stem], [shard.parent]):
        assert command("verify", *what, "--home", home, status=1)["damaged"] == [str(shard)]
    assert open_output(shard.parent) is None
    assert trial.rerun(home, "rot") == []
