"""A real server with its workers, driven as a user would."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import psutil

from flows.processes import stop
from flows.servers import server_file

FINAL = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return found


def processes_naming(text):
    return [p for p in psutil.process_iter(["cmdline"]) if str(text) in " ".join(p.info["cmdline"] or [])]


class Served:
    def __init__(self, folder, process, environment):
        self.folder, self.home, self.process = folder, folder / "home", process
        lines = server_file(folder / "prefect").read_text().replace("export ", "").splitlines()
        self.environment = environment | dict(line.split("=") for line in lines)
        self.login = self.environment["PREFECT_API_AUTH_STRING"]
        login = tuple(self.login.split(":"))
        self.api = httpx.Client(base_url=self.environment["PREFECT_API_URL"], auth=login, timeout=60)

    def ask(self, method, path, **body):
        while (answer := self.api.request(method, path, json=body)).status_code == 503:  # SQLite is locked
            time.sleep(0.5)
        return answer.raise_for_status().content and answer.json()

    def command(self, module, *arguments, **options):
        command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=400, **options)

    def deployment(self, name):
        return self.ask("GET", f"/deployments/name/paradise/{name}")

    def start(self, name, **parameters):
        return self.ask("POST", f"/deployments/{self.deployment(name)['id']}/create_flow_run", parameters=parameters)[
            "id"
        ]

    def state(self, run):
        return self.ask("GET", f"/flow_runs/{run}")["state"]

    def end(self, run, seconds=240):
        return until(lambda: (state := self.state(run))["type"] in FINAL and state, seconds)

    def children(self, run):
        return self.ask(
            "POST", "/flow_runs/filter", flow_runs={"parent_flow_run_id": {"any_": [run]}}, sort="START_TIME_ASC"
        )

    def artifacts(self, run):
        found = self.ask("POST", "/artifacts/filter", artifacts={"flow_run_id": {"any_": [run]}})
        return {a["key"]: json.loads(a["data"]) if a["type"] == "table" else a["data"] for a in found}

    def events(self, name):
        return self.ask("POST", "/events/filter", filter={"event": {"name": [name]}})["events"]


@contextmanager
def served(folder, *arguments, **variables):
    environment = {
        **os.environ,
        "PREFECT_HOME": str(folder / "prefect"),
        "PREFECT_WORKER_QUERY_SECONDS": "1",
        **variables,
    }
    command = [
        sys.executable,
        "-P",
        "-m",
        "flows",
        "serve",
        "--port",
        str(free_port()),
        "--home",
        folder / "home",
        *arguments,
    ]
    process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, start_new_session=True)
    try:
        assert any(b"Ctrl-C" in line for line in process.stdout)
        yield Served(folder, process, environment)
    finally:
        stop(process, 90)
