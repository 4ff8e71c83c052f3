"""A running job's progress: in the terminal, and as a progress artifact and a loss curve that follow it."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.runtime import flow_run

from flows.jobs import Watch, last_line
from flows.progress import Update
from flows.report.artifacts import key
from flows.report.charts import loss_curves
from storage.jobs import METRICS, Job

REDRAW_SECONDS = 20


@contextmanager
def watched(job: Job, update: Update) -> Iterator[Watch]:
    artifacts, drawn = dict[str, UUID](), time.monotonic() - REDRAW_SECONDS

    def show(kind: str, name: str, data: float | str, description: str) -> None:
        with suppress(httpx.HTTPError), get_client(sync_client=True) as client:  # training outlasts a server's restart
            if kind in artifacts:
                client.update_artifact(artifacts[kind], ArtifactUpdate(data=data, description=description))
            else:
                new = ArtifactCreate(
                    key=key(job.label, name), type=kind, data=data, description=description, flow_run_id=flow_run.id
                )
                artifacts[kind] = client.create_artifact(new).id

    def watch() -> None:
        nonlocal drawn
        try:
            metrics = json.loads(last_line(job.work / METRICS))
        except ValueError:  # no line yet, or half of one
            return
        state = f"step {metrics['step']} of {metrics['steps']}"
        if "loss" in metrics:
            state += f", loss {metrics['loss']:.2f}, {metrics['tokens_per_second']:,.0f} tokens/s"
            state += f", {timedelta(seconds=round(metrics['seconds_left']))} left"
        update(metrics["step"], metrics["steps"], state)
        if "loss" in metrics and time.monotonic() - drawn > REDRAW_SECONDS:
            drawn = time.monotonic()
            show("progress", "progress", round(100 * metrics["step"] / metrics["steps"], 1), state)
            if chart := loss_curves(job.work / METRICS):
                show("markdown", "live loss", f"![loss]({chart})", state)

    yield watch
    if artifacts:
        show("progress", "progress", 100.0, "done")
        show(
            "markdown",
            "live loss",
            f"![loss]({loss_curves(job.workspace.output_folder(job.origin) / METRICS)})",
            "done",
        )
