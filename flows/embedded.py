"""Prefect's embedded server, for runs with no server configured.

It keeps its runs in Prefect's own database, so `prefect server start` shows them later. Prefect could start it
unasked, but that one has no password, outlives a killed run, and loses the last task states when it exits.
"""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryFile

from filelock import FileLock

from flows.processes import stop
from flows.servers import bypass_proxy, local_database, running_server
from storage.addresses import redact
from storage.errors import UserError
from storage.machine import collect_rarely, stop_with_parent

START_SECONDS = 180
RECORD_SECONDS = 30


@contextmanager
def prefect_server(tasks: Sized) -> Iterator[None]:
    """Use the configured server, or `paradise serve`'s, or else the embedded one until it has recorded `tasks`."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    from prefect.settings import get_current_settings, temporary_settings

    settings = get_current_settings()
    if settings.api.url:
        require_server(settings.api.url)
        yield
        return
    if served := running_server(settings.home):
        bypass_proxy()
        with temporary_settings({"api.url": served.url, "api.auth_string": served.login}):
            yield
        return
    password = f"paradise:{secrets.token_urlsafe()}"
    with _serving(settings.home, password) as url, temporary_settings({"api.url": url, "api.auth_string": password}):
        started = datetime.now(UTC)
        try:
            yield
        finally:
            _wait_until_recorded(len(tasks), started)


@contextmanager
def _serving(home: Path, password: str) -> Iterator[str]:
    environment = {
        **os.environ,
        **local_database(home),
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_UI_ENABLED": "false",
    }
    with (
        TemporaryFile() as log,
        FileLock(home / "paradise-start.lock") as starting,
    ):  # two first starts would both migrate
        with socket.create_server(("127.0.0.1", 0)) as listener:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(listener.fileno()), str(os.getpid())],
                env=environment,
                pass_fds=[listener.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            import httpx

            import flows.pipeline  # noqa: F401  (loads while the server does)

            try:
                httpx.get(f"{url}/health", timeout=START_SECONDS, trust_env=False).raise_for_status()
            except httpx.HTTPError:
                log.seek(0)
                said = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise UserError(
                    f"Prefect's server did not start in {home} ({said}). Set PREFECT_HOME to another folder."
                ) from None
            starting.release()
            bypass_proxy()
            yield url
        finally:
            stop(process, 10)


def require_server(url: str) -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if client.api_healthcheck():
            raise UserError(
                f"The Prefect server at {redact(url)} does not answer. Start it, or unset PREFECT_API_URL "
                "(`prefect config unset PREFECT_API_URL`) to use the embedded one."
            )


def _wait_until_recorded(tasks: int, started: datetime) -> None:
    """Task states travel as events, which the server stores some time after it gets them."""
    from prefect import get_client
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=RECORD_SECONDS)
    EventsWorker.drain_all(timeout=RECORD_SECONDS)
    final = {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]}}
    query = {"task_runs": {"state": final, "start_time": {"after_": started.isoformat()}}}
    deadline = time.monotonic() + RECORD_SECONDS
    with get_client(sync_client=True) as client:
        while (
            tasks
            and time.monotonic() < deadline
            and client.request("POST", "/task_runs/count", json=query).json() < tasks
        ):
            time.sleep(0.2)


def main(descriptor: str, parent: str) -> None:
    stop_with_parent(int(parent))
    collect_rarely()
    import uvicorn
    from prefect.server.api.server import create_app

    config = uvicorn.Config(
        create_app(ephemeral=True, final=True), log_level="error", lifespan="on", timeout_graceful_shutdown=3
    )
    uvicorn.Server(config).run([socket.socket(fileno=int(descriptor))])


if __name__ == "__main__":
    main(*sys.argv[1:])
