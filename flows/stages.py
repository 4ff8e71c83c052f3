"""Pretraining, fine-tuning and evaluation as flows of their own, started by a user or by the pipeline."""

from pathlib import Path
from typing import Any

from prefect import Flow, flow, get_run_logger

from flows.children import FLOW_NAME
from flows.execution import execute, job_runner
from flows.forms import lasting, run_name
from flows.jobs import Watch, run_job
from flows.progress import Display
from flows.report.live import watched
from flows.request import make_request
from storage.errors import UserError
from storage.jobs import Job
from storage.steps import Output
from storage.workspace import Workspace


def _stage_flow(stage: str) -> Flow[..., Any]:
    def run(
        recipe: str,
        variants: list[str] = [],  # noqa: B006  (a default that is not null keeps the UI's form simple)
        snapshot: str = "",
        settings: list[str] = [],  # noqa: B006
        home: str = "",
        job: str = "",
    ) -> dict[str, Any] | None:
        """One stage's jobs, on a snapshot that exists. The stages before it must have run.

        Args:
            recipe: A built-in name, or the absolute path of a YAML file on the worker.
            variants: The systems to train and compare. By default `paradise`.
            snapshot: The id of a corpus, or `current`. By default an unfinished run's, else the current one.
            settings: Changes to the recipe, each as `a.b=value`.
            home: The workspace's absolute path. By default the worker's PARADISE_HOME, else ~/paradise.
            job: Leave this empty. The pipeline names one of its jobs here.
        """
        if job:
            _run_for_parent(Workspace.at(lasting(home)).home / "jobs" / Path(job).name)
            return None
        request = make_request(
            recipe,
            home=lasting(home),
            assignments=settings,
            variants=variants,
            snapshot=snapshot,
            last_job=stage,
        )

        def only_this_stage(needed: Job, watch: Watch) -> Output:
            if needed.origin["stage"] != stage:
                raise UserError(f"{needed.label} is not built. Run {FLOW_NAME}/{needed.origin['stage']} first.")
            return job_runner(request)(needed, watch)

        return execute(request, [], only_this_stage)

    run.__name__ = run.__qualname__ = stage
    return flow(run, name=FLOW_NAME, flow_run_name=run_name(stage), persist_result=False)  # type: ignore[call-overload]


def _run_for_parent(path: Path) -> None:
    if not path.is_file():
        raise UserError(f"{path} is not on this worker. Both pools' workers must see the workspace at the same path.")
    job = Job.read(path)
    with Display(get_run_logger().info).working(job.label) as update, watched(job, update) as watch:
        run_job(job, watch)


pretrain, finetune, evaluate = map(_stage_flow, ("pretrain", "finetune", "evaluate"))
