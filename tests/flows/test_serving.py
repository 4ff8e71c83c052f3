"""`paradise serve` and the deployments, against a real server and real workers. The tests share one, in order."""

import json
import shutil
import signal
from pathlib import Path

import httpx
import psutil
import pytest
from prefect import get_client
from prefect.settings import temporary_settings

from flows.deploying import Choices, _adapted
from flows.servers import server_file
from tests.flows.operating import processes_naming, served, until
from tests.support import QUICK, ROOT, Project, mono

ENDLESS = [*QUICK, "pretraining.steps=1000000"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("served")) as server:
        yield server


def test_it_listens_on_loopback_behind_a_private_password(server):
    family = psutil.Process(server.process.pid).children(recursive=True)
    assert {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
    assert httpx.post(f"{server.api.base_url}flow_runs/filter").status_code == 401
    assert server_file(server.folder / "prefect").stat().st_mode & 0o077 == 0
    password = server.environment["PREFECT_API_AUTH_STRING"].partition(":")[2]
    assert not any(password in log.read_text() for log in server.home.glob("logs/*.log"))
    automations = {found["name"] for found in server.ask("POST", "/automations/filter")}
    assert automations == {"paradise-mark-dead-runs", "paradise-refresh-overdue", "paradise-train-on-change"}
    assert "recipe" not in server.deployment("refresh")["parameters"]


def test_prefect_yaml_runs_the_demo_across_both_pools(server, tmp_path):
    shutil.copy(ROOT / "prefect.yaml", tmp_path)
    assert server.command("prefect", "--no-prompt", "deploy", "--all", cwd=tmp_path).returncode == 0
    parameters = ["-p", f"settings={json.dumps(QUICK)}", "-p", f"home={server.home}"]
    done = server.command(
        "prefect", "deployment", "run", "paradise/pipeline", *parameters, "--watch", "--watch-interval=1"
    )
    assert done.returncode == 0, done.stdout
    (run,) = server.ask("POST", "/flow_runs/filter", flow_runs={"name": {"any_": ["demo: pipeline"]}})
    assert [(child["name"], child["work_pool_name"]) for child in [run, *server.children(run["id"])]] == [
        ("demo: pipeline", "cpu"),
        ("demo: pretrain paradise", "gpu"),
        ("demo: finetune paradise toy ru-en", "gpu"),
        ("demo: evaluate paradise toy ru-en", "gpu"),
    ]
    artifacts = server.artifacts(run["id"])
    assert [score["metric"] for score in artifacts["demo-scores"]] == ["bleu", "chrf"]
    assert {"demo-ledger-chart", "demo-dropped-samples", "demo-tokenizer", "demo-data-card"} <= artifacts.keys()


def test_a_stage_alone_starts_no_other(server):
    run = server.start("evaluate", recipe="demo", variants=["mbart"], home=str(server.home))
    assert "Run paradise/pretrain first" in server.end(run)["message"]


def test_a_refresh_raises_events_and_a_change_trains_on_request_with_a_child_whose_failure_is_the_parents(server):
    project = Project(server.folder / "user")
    lines = [f"Line number {n} of the text." for n in range(200)]
    recipe = project.recipe([mono(project.write("en.txt", lines))], model={"width": 16})
    deployed = server.command("flows", "deploy", "--refresh", recipe, "--train-on-change", "--home", server.home)
    assert "left as it is" in deployed.stdout, deployed.stderr
    with temporary_settings({"api.url": str(server.api.base_url), "api.auth_string": server.login}):
        entry = {"name": "refresh", "work_pool": {"name": "first", "job_variables": {}}}
        again = _adapted(get_client(sync_client=True), entry, Choices(None, None, None, None), {"first": None}, "/else")
    assert (again["work_pool"]["name"], again["parameters"]["home"]) == ("cpu", str(server.home))
    run = server.start("refresh", settings=["pretraining.learning_rate=1e30", "validation.share=0"])
    assert server.end(run)["type"] == "COMPLETED"
    (event,) = until(lambda: server.events("paradise.corpus.changed"))
    (trained,) = until(
        lambda: server.ask("POST", "/flow_runs/filter", flow_runs={"name": {"any_": ["recipe: pipeline"]}})
    )
    assert trained["parameters"]["snapshot"] == event["payload"]["snapshot"]
    assert "no longer finite" in server.end(trained["id"])["message"]
    assert [child["state_type"] for child in server.children(trained["id"])] == ["FAILED"]

    project.write("en.txt", lines[:100])
    assert "accept_loss" in server.end(server.start("refresh", stale_hours=0))["message"]
    assert until(lambda: server.events("paradise.refresh.stale"))


def training(server, past):
    def step():
        reports = [
            line for path in server.home.glob("work/pretrain-*/metrics.jsonl") for line in path.read_text().splitlines()
        ]
        return (
            max([json.loads(line)["step"] for line in reports if '"loss"' in line and "time" in line[-30:]], default=0)
            > past
        )

    until(step)


def last_checkpoint(server):
    return max((int(Path(path).stem) for path in server.home.glob("work/pretrain-*/checkpoints/0*")), default=0)


def test_cancelling_checkpoints_and_a_retry_resumes_until_serve_stops_it_all(server):
    run = server.start("pipeline", settings=ENDLESS)
    training(server, past=0)
    assert "pretrain-paradise-progress" in until(lambda: server.artifacts(run))
    server.ask("POST", f"/flow_runs/{run}/set_state", state={"type": "CANCELLING"})
    assert server.end(run)["type"] == server.end(server.children(run)[0]["id"])["type"] == "CANCELLED"
    until(lambda: not processes_naming(server.home / "jobs"), 30)
    cancelled_at = last_checkpoint(server)
    assert cancelled_at

    server.ask("POST", f"/flow_runs/{run}/set_state", state={"type": "SCHEDULED", "name": "AwaitingRetry"}, force=True)
    training(server, past=cancelled_at)
    metrics = max(server.home.glob("work/pretrain-*/metrics.jsonl"), key=lambda path: path.stat().st_mtime)
    assert f'{{"step": {cancelled_at}, "steps": 1000000, "time"' in metrics.read_text()

    family = psutil.Process(server.process.pid).children(recursive=True)
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(90) == 0
    assert not [process for process in family if process.is_running() and process.status() != "zombie"]
    assert last_checkpoint(server) > cancelled_at
