"""What the benchmarks share: the real data, a workspace that is kept between runs, and the machine's description."""

import gzip
import json
import lzma
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import psutil

from corpora.languages import common_code
from storage.machine import cores

SHARED = Path(os.environ.get("PARADISE_SHARED", Path(__file__).parents[2] / "shared")).resolve()
DATA = SHARED / "data"
LID = SHARED / "mirror/dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.ftz"
WORK = Path(__file__).parent.resolve() / ".work"
TINY = [
    "tasks.topics=null",
    "pretraining.steps=6",
    "finetuning.steps=4",
    "decoding.beam=1",
    "tasks.toy.rows={test: [0, 8]}",
]
"""Settings under which the demo takes seconds."""
DEFAULT_KERNEL_CACHES = dict.fromkeys(("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"), "1024")
"""Peers try oneDNN's own size as well as our smaller one."""
_REPORT_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def machine() -> dict[str, Any]:
    info = Path("/proc/cpuinfo").read_text()
    named = re.search(r"model name\s*: (.*)", info)
    return {
        "cpu": named[1] if named else platform.processor(),
        "cores": cores(),
        "bf16": "bf16" in info,
        "gigabytes": round(psutil.virtual_memory().total / 2**30),
        "python": platform.python_version(),
        "torch": metadata.version("torch"),
    }


def measured_command(*arguments: Any, only_cores: int | None = None) -> tuple[dict[str, Any], dict[str, float]]:
    """A command's JSON, with its wall time and the peak memory of its largest process.

    Prefect's records are kept out of the user's own.
    """
    environment = {**os.environ, "PREFECT_HOME": str(WORK / "prefect"), "PREFECT_API_URL": ""}
    command = [*pinned(only_cores), sys.executable, "-P", "-m", "flows", *map(str, arguments), "--json"]
    started = time.monotonic()
    with TemporaryFile() as output:
        # A small parent, since a process starts with its parent's peak on record.
        subprocess.run([sys.executable, "-c", _REPORT_PEAK, *command], env=environment, stdout=output, check=True)
        output.seek(0)
        printed, _, kilobytes = output.read().rstrip().rpartition(b"\n")
    return json.loads(printed), {
        "seconds": round(time.monotonic() - started, 1),
        "peak_megabytes": int(kilobytes) // 1000,
    }


def pinned(count: int | None) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))] if count else []


def write_recipe(name: str, **keys: Any) -> Path:
    WORK.mkdir(exist_ok=True)
    path = WORK / f"{name}.yaml"
    path.write_text(json.dumps({"name": name, **keys}, default=str))
    return path


def text_lines(path: Path) -> list[str]:
    unpack = lzma.decompress if path.suffix == ".xz" else gzip.decompress
    return [line.removesuffix("\r") for line in unpack(path.read_bytes()).decode().removesuffix("\n").split("\n")]


def web_documents() -> dict[str, list[str]]:
    """25 MB of web text, by language."""
    paths = sorted((DATA / "mono/web-hplt2").iterdir())
    return {path.name[:2]: [json.loads(line)["text"] for line in text_lines(path)] for path in paths}


def real_pairs() -> list[tuple[str, str]]:
    """91,195 English-German pairs: Bible verses and image captions."""
    stems = ["bible-uedin/bible-uedin-v1.de-en", "multi30k/train"]
    sides = [
        [line.replace("\t", " ") for stem in stems for line in text_lines(DATA / f"parallel/{stem}.{code}.gz")]
        for code in ("en", "de")
    ]
    return list(zip(*sides, strict=True))


def ntrex() -> dict[str, list[str]]:
    """The same 1,997 news sentences in 21 languages."""
    return {
        common_code(path.name.split(".")[1][:3]): text_lines(path) for path in sorted(DATA.glob("parallel/ntrex*/*.xz"))
    }


def muse() -> dict[str, Path]:
    return {path.name[3:5]: path for path in sorted(DATA.glob("dictionaries/muse/*"))}


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return path
