"""What the benchmarks share: the real data, a workspace that is kept between runs, and the machine's description."""

import gzip
import json
import lzma
import os
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from storage.machine import cores

SHARED = Path(os.environ.get("PARADISE_SHARED", Path(__file__).parents[2] / "shared")).resolve()
DATA = SHARED / "data"
WORK = Path(__file__).parent.resolve() / ".work"


def machine() -> dict[str, Any]:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return {"cpu": named[1] if named else platform.processor(), "cores": cores(), "python": platform.python_version()}


def paradise(*arguments: Any) -> dict[str, Any]:
    """The JSON of a command, with Prefect's records kept out of the user's own."""
    environment = {**os.environ, "PREFECT_HOME": str(WORK / "prefect"), "PREFECT_API_URL": ""}
    command = [sys.executable, "-P", "-m", "flows", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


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
