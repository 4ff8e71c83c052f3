"""The wall time of every command, on the demo's tiny input and on real text in other scripts and formats."""

import csv
import json
import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.setup import LID, ntrex, web_documents, write_lines, write_recipe

PARADISE = [sys.executable, "-P", "-m", "flows"]
EMPTY_FLOW = [sys.executable, "-c", "import flows, prefect\n@prefect.flow\ndef empty(): pass\nempty()"]
"""Importing `flows` only switches telemetry off."""
SCORED = ("en", "ar", "hi", "ja", "ro", "th", "zh")
TIMES = 10
"""The large inputs are this many times the usual."""


class Shell:
    def __init__(self, folder: Path) -> None:
        self.folder, self.printed = folder, ""
        self.variables = {"PREFECT_HOME": str(folder / "prefect"), "PARADISE_HOME": str(folder / "home")}
        self.variables["PREFECT_API_URL"] = ""

    def seconds(self, command: list[Any], runs: int = 1, given: str = "") -> float:
        """The median."""
        times, keys = [], {"env": os.environ | self.variables, "cwd": self.folder, "input": given.encode()}
        for _ in range(runs):
            started = time.monotonic()
            done = subprocess.run(list(map(str, command)), capture_output=True, check=False, **keys)
            times.append(time.monotonic() - started)
            assert done.returncode == 0, done.stderr.decode()
        self.printed = done.stdout.decode()
        return round(statistics.median(times), 2)

    def paradise(self, *arguments: Any, runs: int = 1, given: str = "") -> float:
        return self.seconds([*PARADISE, *arguments], runs, given)

    def last_model(self, task: str) -> str:
        return str([model["path"] for model in json.loads(self.printed)["models"] if model["task"] == task][-1])

    @contextmanager
    def serving(self, recipe: str) -> Iterator[None]:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command, before = [*PARADISE, "serve", f"--port={port}", f"--refresh={recipe}"], dict(self.variables)
        with subprocess.Popen(command, env=os.environ | self.variables, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert any("Ctrl-C" in line for line in server.stdout or ())
                lines = (self.folder / "prefect/paradise-server.env").read_text().splitlines()
                self.variables |= dict(line.removeprefix("export ").split("=", 1) for line in lines)
                time.sleep(10)  # until its workers have started
                yield
            finally:
                self.variables = before
                server.terminate()


def demos(shell: Shell) -> dict[str, Any]:
    shell.seconds(EMPTY_FLOW)  # makes Prefect's database, as happens once on a machine
    seconds = {"run demo-araelectra": shell.paradise("run", "demo-araelectra", "--json")}
    answerer, scores = json.loads(shell.printed)["models"][-1]["path"], json.loads(shell.printed)["scores"]
    seconds["run demo"] = shell.paradise("run", "demo", "--json")
    translator, scores = shell.last_model("toy"), scores + json.loads(shell.printed)["scores"]
    lines = next((shell.folder / "home").glob("outputs/generate/*/train.ru")).read_text(encoding="utf-8")
    translate = ["translate", translator, "--from=ru", "--to=en"]
    seconds |= {
        "--help": shell.paradise("--help", runs=3),
        "init": shell.paradise("init"),
        "sources": shell.paradise("sources"),
        "plan demo": shell.paradise("plan", "demo", runs=3),
        "plan paradise++": shell.paradise("plan", "paradise++", runs=3),
        "run, with nothing to do": shell.paradise("run", "demo"),
        "download": shell.paradise("download", "demo"),
        "inspect": shell.paradise("inspect", "demo"),
        "verify": shell.paradise("verify"),
        "snapshots": shell.paradise("snapshots"),
        "gc": shell.paradise("gc"),
        "translate, 1 line": shell.paradise(*translate, runs=3, given=lines.partition("\n")[0]),
        "translate, 15,000 lines": shell.paradise(*translate, given=TIMES * lines),
        "answer": shell.paradise("answer", answerer, "--question=من؟", "--context=-", given=ntrex()["ar"][0]),
        "export fairseq, a snapshot": shell.paradise("export", "fairseq", "demo", "data"),
        "export fairseq, a model": shell.paradise("export", "fairseq", translator, "exported"),
        "import fairseq": shell.paradise("import", "fairseq", "exported/model.pt", "imported"),
    }
    best = {s["metric"]: {"score": s["value"], "baseline": s["copy_baseline"]} for s in scores if s["copy_baseline"]}
    return {"seconds": seconds, "scores": best}


def nothing_to_do(shell: Shell) -> dict[str, Any]:
    def pair() -> dict[str, float]:
        return {"empty_flow": shell.seconds(EMPTY_FLOW, 3), "prepare": shell.paradise("prepare", "demo", runs=3)}

    found = {"no_server": pair()}
    with shell.serving("demo"):
        found["server"] = pair()
        deployment = shell.seconds(
            [sys.executable, "-m", "prefect", "deployment", "run", "paradise/refresh", "--watch", "--watch-interval=1"]
        )
    return {**found, "refresh_deployment": deployment}


def scoring(shell: Shell) -> dict[str, dict[str, float]]:
    """Each hypothesis is its reference without the first quarter."""
    found: dict[str, dict[str, float]] = {}
    for language, lines in ((language, ntrex()[language]) for language in SCORED):
        for size, copies in {"usual": 1, "large": TIMES}.items():
            references = [f"{line} {n}" if n else line for n in range(copies) for line in lines]
            write_lines(shell.folder / "ref", references)
            write_lines(shell.folder / "hyp", (line[len(line) // 4 :] for line in references))
            command = "score", "--hyp=hyp", "--ref=ref", f"--language={language}"
            found.setdefault(language, {})[size] = shell.paradise(*command, runs=3 if copies == 1 else 1)
    return found


def real_text(shell: Shell) -> dict[str, Any]:
    """Ten times `small`'s 2.5 MB, in 20 languages, as spreadsheets' CSV."""
    sources, news = [], ntrex()
    for language, texts in web_documents().items():
        tables = {"mono": [[text] for text in texts], "bitext": list(zip(news["en"], news[language], strict=True))}
        for kind, rows in list(tables.items())[: 1 if language == "en" else 2]:
            with (path := shell.folder / f"{kind}.{language}.csv").open("w", encoding="utf-8-sig", newline="") as file:
                csv.writer(file).writerows(rows)
            sources.append({"kind": kind, "languages": ["en", language][kind == "mono" :], "path": path})
    languages, filters = list(web_documents()), {"language_id": {"model": LID}}
    recipe = write_recipe("tables", languages=languages, sources=sources, filters=filters)
    seconds = {"plan, before": shell.paradise("plan", recipe), "prepare": shell.paradise("prepare", recipe)}
    seconds["prepare, with nothing to do"] = shell.paradise("prepare", recipe)
    seconds |= {name: shell.paradise(name, recipe) for name in ("plan", "inspect", "verify")}
    seconds["export fairseq"] = shell.paradise("export", "fairseq", recipe, "tables")
    return {"megabytes": sum(source["path"].stat().st_size for source in sources) // 10**6, "seconds": seconds}


def run() -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        shell = Shell(Path(scratch))
        return {work.__name__: work(shell) for work in (demos, nothing_to_do, scoring, real_text)}
