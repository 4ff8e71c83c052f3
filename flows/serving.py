"""`paradise serve`: Prefect's server, a worker for each pool, and the deployments, as one foreground process."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event

import httpx
import psutil
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.settings import get_current_settings, temporary_settings
from prefect.states import Cancelled, Crashed

from flows.deploying import Choices, deploy
from flows.embedded import START_SECONDS
from flows.jobs import CHECKPOINT_SECONDS, last_line
from flows.processes import stop
from flows.servers import Server, bypass_proxy, claim_server, local_database, server_file, serving_lock
from storage.errors import UserError
from storage.machine import stop_with_parent
from storage.workspace import Workspace

WORKER_OPTIONS = {"cpu": [], "gpu": ["--limit", "1"]}
"""One job at a time has the machine's GPUs."""


def serve(port: int, choices: Choices) -> None:
    home, workspace, stopping = get_current_settings().home, Workspace.at(choices.home), Event()
    (logs := workspace.home / "logs").mkdir(parents=True, exist_ok=True)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: stopping.set())
    bypass_proxy()
    with ExitStack() as running:
        server = running.enter_context(_claimed(home, port))
        running.enter_context(temporary_settings({"api.url": server.url, "api.auth_string": server.login}))
        own = {
            "PREFECT_SERVER_API_AUTH_STRING": server.login,
            "PREFECT_SERVER_UI_API_URL": "/api",
            **local_database(home),
        }
        listening = ["server", "start", "--host", "127.0.0.1", "--port", str(port)]
        parts = {"server": running.enter_context(_started(listening, server.environment | own, logs / "server.log"))}
        _await_health(server, parts["server"], logs / "server.log", stopping)
        if stopping.is_set():
            return
        said = deploy(choices, {pool: pool for pool in WORKER_OPTIONS}, str(workspace.home))
        running.callback(_close_orphaned_runs)
        variables = {"PREFECT_WORKER_QUERY_SECONDS": os.environ.get("PREFECT_WORKER_QUERY_SECONDS", "2")}
        for pool, options in WORKER_OPTIONS.items():
            arguments = ["worker", "start", "--pool", pool, *options]
            parts[pool] = running.enter_context(
                _started(arguments, server.environment | variables, logs / f"{pool}.log")
            )
        print("\n".join([*said[-2:], *_greeting(server, home, logs)]), flush=True)
        while not stopping.wait(0.5):
            for name, process in parts.items():
                if process.poll() is not None:
                    raise UserError(f"Prefect's {name} process ended: {last_line(logs / f'{name}.log')}. See {logs}.")
        print("Stopping. Running jobs checkpoint first.", file=sys.stderr)


def _greeting(server: Server, home: Path, logs: Path) -> list[str]:
    login = server.login if sys.stdout.isatty() else f"the PREFECT_API_AUTH_STRING in {server_file(home)}"
    return [
        f"The UI is at {server.url.removesuffix('/api')}. Log in with {login}",
        f"For `prefect` commands in another shell: source {server_file(home)}",
        f"Logs are in {logs}. Ctrl-C stops everything.",
    ]


@contextmanager
def _claimed(home: Path, port: int) -> Iterator[Server]:
    home.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            held.enter_context(serving_lock(home).acquire(timeout=1))
            socket.create_server(("127.0.0.1", port)).close()
        except TimeoutError:
            raise UserError(f"`paradise serve` is already running for {home}.") from None
        except OSError as error:
            raise UserError(f"Port {port} cannot be used ({error.strerror}). Choose another with --port.") from None
        yield claim_server(home, f"http://127.0.0.1:{port}/api")


@contextmanager
def _started(arguments: list[str], variables: Mapping[str, str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    parent = os.getpid()
    with log.open("ab") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "prefect", *arguments],
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=lambda: stop_with_parent(parent),
        )
    try:
        yield process
    finally:
        descendants = []
        with suppress(psutil.NoSuchProcess):
            descendants = psutil.Process(process.pid).children(recursive=True)
        stop(process, CHECKPOINT_SECONDS)
        for left in psutil.wait_procs(descendants, CHECKPOINT_SECONDS)[1]:
            with suppress(psutil.NoSuchProcess):
                left.kill()


def _await_health(server: Server, process: subprocess.Popen[bytes], log: Path, stopping: Event) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not stopping.wait(0.2):
        if process.poll() is not None or time.monotonic() > deadline:
            raise UserError(f"Prefect's server did not start: {last_line(log)}. Its log is {log}.")
        with suppress(httpx.TransportError):
            if httpx.get(f"{server.url}/health", trust_env=False).is_success:
                return


def _close_orphaned_runs() -> None:
    """A worker that is stopped leaves its runs as they were."""
    unfinished = FlowRunFilter.model_validate({"state": {"type": {"any_": ["RUNNING", "PENDING", "CANCELLING"]}}})
    with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=unfinished):
            host, _, pid = (run.infrastructure_pid or "").rpartition(":")
            if pid.isdecimal() and host in ("", socket.gethostname()) and not psutil.pid_exists(int(pid)):
                ended = Cancelled if run.state and run.state.is_cancelling() else Crashed
                client.set_flow_run_state(
                    run.id, ended(message="`paradise serve` stopped. Retry to resume."), force=True
                )
