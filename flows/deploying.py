"""Registering `prefect.yaml`'s deployments, their pools and the automations that watch them."""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.schedules import CronSchedule
from prefect.events.schemas.automations import AutomationCore
from prefect.exceptions import ObjectNotFound
from prefect.settings import get_current_settings
from prefect.workers.process import ProcessWorker

from flows.children import FLOW_NAME
from flows.embedded import require_server
from flows.recipe.loading import load_recipe
from flows.refresh import STALE_HOURS, SUCCEEDED
from storage.errors import UserError
from storage.workspace import Workspace

SILENCE = timedelta(seconds=120)
"""Four heartbeats."""
_AUTOMATIONS: list[dict[str, Any]] = [
    {
        "name": "paradise-mark-dead-runs",
        "description": "Marks a run as crashed when its heartbeat stops.",
        "trigger": {
            "after": ["prefect.flow-run.heartbeat"],
            "expect": ["prefect.flow-run.*"],
            "match": {"prefect.resource.id": "prefect.flow-run.*"},
            "match_related": {"prefect.resource.role": "flow", "prefect.resource.name": FLOW_NAME},
            "within": SILENCE,
        },
        "actions": [{"type": "change-flow-run-state", "state": "CRASHED", "message": "Its heartbeat stopped."}],
    },
    {
        "name": "paradise-refresh-overdue",
        "description": "Fires when a corpus goes unrefreshed, even with every worker down. Add your notification here.",
        "trigger": {"after": [SUCCEEDED], "expect": [SUCCEEDED], "within": timedelta(hours=STALE_HOURS)},
        "actions": [{"type": "do-nothing"}],
    },
]


@dataclass(frozen=True)
class Choices:
    """What is null stays as the server has it."""

    refresh: str | None
    cron: str | None
    train_on_change: bool | None
    home: str | None

    @classmethod
    def checked(cls, refresh: str | None, cron: str | None, train: bool | None, home: str | None) -> Choices:
        if refresh:
            load_recipe(refresh)
            refresh = str(path.resolve()) if (path := Path(refresh).expanduser()).is_file() else refresh
        try:
            CronSchedule(cron=cron or "0 0 * * *")
        except ValueError:
            raise UserError(f"--cron '{cron}' is no schedule. Give five fields, as in '0 3 * * *'.") from None
        return cls(refresh, cron, train, home and str(Workspace.at(home).home))


def deploy(choices: Choices, pools: Mapping[str, str | None], first_home: str | None = None) -> list[str]:
    """`pools` maps the file's names to the user's. `first_home` serves a deployment that has no workspace yet.

    Returns what was done, in sentences.
    """
    if not (url := get_current_settings().api.url):
        raise UserError("No server is configured. Set PREFECT_API_URL, or run `paradise serve` to start one.")
    require_server(url)
    project = yaml.safe_load(resources.files("flows").joinpath("prefect.yaml").read_bytes())
    with get_client(sync_client=True) as client:
        entries = [_adapted(client, entry, choices, pools, first_home) for entry in project["deployments"]]
        said = [_ensure_pool(client, pool) for pool in dict.fromkeys(entry["work_pool"]["name"] for entry in entries)]
        project["deployments"] = entries
        _run_prefect_deploy(project)
        for automation in _AUTOMATIONS:
            if not client.read_automations_by_name(automation["name"]):
                trigger = {"type": "event", "posture": "Proactive", "for_each": ["prefect.resource.id"]}
                client.create_automation(AutomationCore(**automation | {"trigger": trigger | automation["trigger"]}))
    names = ", ".join(f"{FLOW_NAME}/{entry['name']}" for entry in project["deployments"])
    chosen = next(entry["parameters"].get("recipe") for entry in project["deployments"] if entry["name"] == "refresh")
    refreshing = (
        f"The schedule refreshes {chosen}." if chosen else "The schedule is idle until you give --refresh RECIPE."
    )
    return [*said, f"Deployed {names}.", refreshing]


def _ensure_pool(client: SyncPrefectClient, name: str) -> str:
    with suppress(ObjectNotFound):
        return f"The pool {client.read_work_pool(name).name} exists, and is left as it is."
    template = ProcessWorker.get_default_base_job_template()
    client.create_work_pool(WorkPoolCreate(name=name, type="process", base_job_template=template))
    return f"Created the pool {name}."


def _adapted(
    client: SyncPrefectClient,
    entry: dict[str, Any],
    choices: Choices,
    pools: Mapping[str, str | None],
    first_home: str | None,
) -> dict[str, Any]:
    """Pools, parameters, variables and schedules that the user has set on the server outlive a new deployment."""
    parameters, pool = dict(entry.get("parameters", {})), dict(entry["work_pool"])
    with suppress(ObjectNotFound):
        earlier = client.read_deployment_by_name(f"{FLOW_NAME}/{entry['name']}")
        parameters |= earlier.parameters
        pool["name"] = earlier.work_pool_name or pool["name"]
        pool["job_variables"] = pool["job_variables"] | earlier.job_variables
        entry["schedules"] = [
            {
                **one.schedule.model_dump(mode="json"),
                "active": one.active,
                "slug": one.slug,
                "parameters": one.parameters,
            }
            for one in earlier.schedules
        ]
    chosen: dict[str, Any] = {"home": choices.home or parameters.get("home") or first_home}
    if entry["name"] == "refresh":
        chosen |= {"recipe": choices.refresh, "train_on_change": choices.train_on_change}
        if choices.cron:
            entry["schedules"] = [{"cron": choices.cron, "timezone": "UTC", "slug": "refresh"}]
    parameters |= {key: value for key, value in chosen.items() if value is not None}
    return {
        **entry,
        "parameters": parameters,
        "work_pool": {**pool, "name": pools[entry["work_pool"]["name"]] or pool["name"]},
    }


def _run_prefect_deploy(project: dict[str, Any]) -> None:
    with TemporaryDirectory() as folder:
        (Path(folder) / "prefect.yaml").write_text(yaml.safe_dump(project), encoding="utf-8")
        command = [sys.executable, "-P", "-m", "prefect", "--no-prompt", "deploy", "--all"]
        environment = get_current_settings().to_environment_variables(exclude_unset=True)
        done = subprocess.run(
            command, cwd=folder, env=os.environ | environment, capture_output=True, text=True, check=False
        )
    if done.returncode:
        raise UserError(f"`prefect deploy` failed: {(done.stdout + done.stderr).strip()[-1000:]}")
