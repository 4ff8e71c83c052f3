"""`prefect.yaml` against a real server and a real worker."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import httpx

from flows.jobs import stop
from tests.support import QUICK, ROOT


def test_the_deployment_runs_the_demo(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    api = f"http://127.0.0.1:{port}/api"
    environment = {
        **os.environ,
        "PREFECT_API_URL": api,
        "PARADISE_HOME": str(tmp_path / "home"),
        "PREFECT_WORKER_QUERY_SECONDS": "1",
    }
    shutil.copy(ROOT / "prefect.yaml", tmp_path)

    def start(*arguments):
        process = subprocess.Popen(
            [sys.executable, "-m", "prefect", *arguments], env=environment, cwd=tmp_path, start_new_session=True
        )
        running.callback(stop, process, 10)
        return process

    with ExitStack() as running:
        start("server", "start", "--host", "127.0.0.1", "--port", str(port), "--no-ui")
        for _ in range(240):
            with suppress(httpx.TransportError):
                httpx.get(f"{api}/health")
                break
            time.sleep(0.5)
        httpx.post(f"{api}/work_pools/", json={"name": "cpu", "type": "process"}).raise_for_status()
        start("worker", "start", "--pool", "cpu")
        assert start("--no-prompt", "deploy", "--all").wait(120) == 0
        settings = f"settings={QUICK}".replace("'", '"')
        assert (
            start("deployment", "run", "paradise/pipeline", "-p", settings, "--watch", "--watch-interval", "1").wait(
                400
            )
            == 0
        )
        scores = httpx.post(f"{api}/artifacts/filter", json={"artifacts": {"key": {"any_": ["scores"]}}}).json()
    assert '"metric": "bleu"' in scores[0]["data"]
    assert len(list((tmp_path / "home").glob("outputs/evaluate/*/hyp.txt"))) == 1
