"""Faults in the middle of `paradise run`. After each, a rerun must give the same snapshot, weights and scores.

A workspace is killed several times over as its run advances, and then finished by the command. After each fault a copy
is finished too, in this process. The full disk is a small tmpfs in a mount namespace of the command's own.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, starmap
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, NamedTuple

import psutil

from benchmarks.direct import run_recipe
from benchmarks.setup import TINY
from storage.digests import digest_file
from storage.workspace import MANIFEST

SETTINGS = [*TINY, "training.checkpoint_steps=2", "finetuning.validations=1", "training.device=cpu"]
KILLS, KILLS_IN_A_ROW = 30, 6
OWN_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]
POLL_SECONDS = 0.002


class Moment(NamedTuple):
    work: str
    """A step's work folder."""
    seconds: float
    """After that appears."""


def essence(result: dict[str, Any]) -> Any:
    weights = [digest_file(Path(model["path"]) / "model.safetensors") for model in result["models"]]
    return result["snapshot"], weights, [(score["metric"], score["value"]) for score in result["scores"]]


class Trial:
    """Each method returns what went wrong, which should be nothing."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.whole, self.messages = folder, folder / "whole", list[str]()
        self.spans: dict[str, tuple[float, float]] = {}
        process = self.start(self.whole)
        while process.poll() is None:
            now = time.monotonic()
            self.spans |= {name: (self.spans.get(name, [now])[0], now) for name in _working(self.whole)}
            time.sleep(POLL_SECONDS)
        self.expected = essence(json.loads(process.communicate()[0]))

    def start(self, home: Path, wrapper: Sequence[Any] = ()) -> subprocess.Popen[str]:
        command = [sys.executable, "-P", "-m", "flows", "run", "demo", "--home", home, "--json"]
        self._said = TemporaryFile("w+")  # noqa: SIM115
        return subprocess.Popen(
            [*wrapper, *command, *(f"--set={given}" for given in SETTINGS)],
            env={**os.environ, "PREFECT_HOME": str(self.folder / "prefect"), "PREFECT_API_URL": ""},
            stdout=subprocess.PIPE,
            stderr=self._said,
            text=True,
            start_new_session=True,
        )

    def said(self) -> str:
        with self._said as file:
            file.seek(0)
            return file.read()

    def moments(self, count: int, seed: int) -> list[Moment]:
        """Dealt evenly among the stages, and in the run's order."""
        pick, found = random.Random(seed), []
        stages = sorted({name.partition("-")[0] for name in self.spans})
        pick.shuffle(stages)
        for n in range(count):
            name = pick.choice(sorted(name for name in self.spans if name.startswith(f"{stages[n % len(stages)]}-")))
            found.append(Moment(name, pick.random() * (self.spans[name][1] - self.spans[name][0])))
        return sorted(found, key=lambda moment: self.spans[moment.work][0] + moment.seconds)

    def rerun(self, home: Path, fault: str) -> list[str]:
        shutil.copytree(home, copy := self.folder / "copy", symlinks=True)
        try:
            found = essence(run_recipe("demo", copy, "scores", assignments=SETTINGS))
        except Exception as error:
            return [f"after {fault}, the rerun stopped: {error!r}"]
        finally:
            shutil.rmtree(copy)
        return [f"after {fault}, the rerun gave another result"] * (found != self.expected)

    def signals(self, moments: Sequence[Moment], number: int) -> list[str]:
        """SIGKILL takes the command alone and all its processes in turn. SIGINT goes to its group, as Ctrl-C does."""
        home, wrong = self._new_home(), []
        for n, moment in enumerate(moments):
            since, process = time.time(), self.start(home)
            while process.poll() is None and not _has_begun(home, moment.work, since):
                time.sleep(POLL_SECONDS)
            time.sleep(moment.seconds)
            family = []
            with suppress(psutil.NoSuchProcess, ProcessLookupError):
                family = psutil.Process(process.pid).children(recursive=True)
                os.killpg(process.pid, number) if number == signal.SIGINT else process.kill()
            for member in family if number == signal.SIGKILL and n % 2 else ():
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            process.communicate()
            fault = f"{signal.Signals(number).name} in {moment.work}"
            wrong += [f"{fault} left {member} running" for member in _survivors(family)]
            wrong += [f"{fault} gave a traceback"] * ("Traceback" in self.said() and number == signal.SIGINT)
            wrong += self.rerun(home, fault)
        printed, said = self.start(home).communicate()[0], self.said()
        return wrong + [f"the last run differs: {said}"] * (
            not printed or essence(json.loads(printed)) != self.expected
        )

    def full_disk(self, share: float) -> list[str]:
        size = int(share * sum(path.stat().st_size for path in self.whole.rglob("*") if path.is_file()))
        home, left = self._new_home(), self.folder / "left"
        script = f'mount -t tmpfs -o size={size} none "$0" && "$@"; status=$?; cp -a "$0" "$0/../left"; exit $status'
        wrong = self._stopped([*OWN_MOUNTS, "sh", "-c", script, home], home, "make room")
        wrong += self.rerun(left, f"a disk of {size} bytes")
        shutil.rmtree(left)
        return wrong

    def read_only(self) -> list[str]:
        script = 'mount --bind -o ro "$0" "$0" && "$@"'
        wrong = self._stopped([*OWN_MOUNTS, "sh", "-c", script, self.whole], self.whole, "Read-only")
        return wrong + self.rerun(self.whole, "a read-only workspace")

    def damage(self, path: Path, how: str) -> list[str]:
        shutil.copytree(self.whole, home := self._new_home(), dirs_exist_ok=True)
        content = bytearray((hurt := home / path.relative_to(self.whole)).read_bytes())
        content[len(content) // 2] ^= 1
        hurt.unlink() if how == "deleted" else hurt.write_bytes(content)
        return self.rerun(home, f"{hurt.relative_to(home)} was {how}")

    def targets(self) -> Iterator[Path]:
        """The largest file and the manifest of one output of each stage, and the workspace's other records."""
        for stage in sorted((self.whole / "outputs").iterdir()):
            files = [path for path in min(stage.iterdir()).rglob("*") if path.is_file()]
            yield from {max(files, key=lambda path: path.stat().st_size): None, min(stage.iterdir()) / MANIFEST: None}
        yield from sorted([*self.whole.glob("snapshots/*.json"), *self.whole.glob("recipes/**/*.json")])

    def _new_home(self) -> Path:
        shutil.rmtree(home := self.folder / "broken", ignore_errors=True)
        home.mkdir()
        return home

    def _stopped(self, wrapper: Sequence[Any], home: Path, words: str) -> list[str]:
        (process := self.start(home, wrapper)).communicate()
        self.messages.append((said := self.said()).partition("Error: ")[2].replace(str(home), "HOME").strip())
        is_clear = process.returncode == 1 and words in self.messages[-1] and "Traceback" not in said
        return [] if is_clear else [f"no clear message: {said[-2000:]}"]


def _working(home: Path) -> list[str]:
    return [path.name for path in (home / "work").glob("*")]


def _has_begun(home: Path, work: str, since: float) -> bool:
    """A step that an earlier run has finished gives way to any that this run has begun."""
    finished = (home / "outputs" / work.replace("-", "/")).exists()
    with suppress(FileNotFoundError):
        return any((home / "work" / name).stat().st_mtime > since for name in (_working(home) if finished else [work]))
    return False


def _survivors(family: list[psutil.Process]) -> list[psutil.Process]:
    deadline = time.monotonic() + 30
    while family and time.monotonic() < deadline:
        with suppress(psutil.NoSuchProcess):
            family = [member for member in family if member.is_running() and member.status() != psutil.STATUS_ZOMBIE]
        time.sleep(0.05)
    return family


def run() -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        trial, rows = Trial(Path(scratch)), KILLS // KILLS_IN_A_ROW
        kills, stops, shares = trial.moments(KILLS, seed=1), trial.moments(4, seed=2), (0.1, 0.4, 0.7, 1.0)
        damages = [(path, how) for path in trial.targets() for how in ("corrupted", "deleted")]
        trials: dict[str, tuple[int, Iterable[list[str]]]] = {
            "read_only": (1, [trial.read_only()]),
            "full_disk": (len(shares), map(trial.full_disk, shares)),
            "ctrl_c": (len(stops), starmap(trial.signals, [(stops, signal.SIGINT)])),
            "damaged_file": (len(damages), starmap(trial.damage, damages)),
            "sigkill": (KILLS, (trial.signals(kills[n::rows], signal.SIGKILL) for n in range(rows))),
        }
        found = {}
        for name, (count, results) in trials.items():
            found[name] = {"injected": count, "wrong": list(chain.from_iterable(results))}
            print(name, found[name], file=sys.stderr)
    return {
        "faults": found,
        "killed_in": dict(Counter(moment.work.partition("-")[0] for moment in kills)),
        "messages": trial.messages,
    }
