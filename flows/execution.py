"""Carrying out a request inside a flow run, and telling Prefect about it."""

from functools import partial
from typing import Any

from prefect import get_run_logger

from flows.executor import Executor
from flows.history import remember
from flows.jobs import RunJob, run_job
from flows.nodes import made_folders
from flows.progress import Display
from flows.report.artifacts import publish
from flows.report.content import sections
from flows.report.page import write_page
from flows.request import Request
from flows.slurm import run_on_slurm
from storage.claims import claim_outputs


def job_runner(request: Request, otherwise: RunJob = run_job) -> RunJob:
    slurm = request.recipe.cluster.slurm
    return partial(run_on_slurm, slurm) if slurm else otherwise


def execute(request: Request, computed: list[str], runner: RunJob) -> dict[str, Any]:
    """`computed` receives the label of each task that is started, also when the run then fails."""
    logger, recipe, workspace = get_run_logger(), request.recipe, request.workspace
    display = Display(logger.info)
    executor = Executor(request.downloader, display, computed, runner, recipe.cluster.dask)
    for note in request.notes:
        display.line(note)
    try:
        with display.bars:
            result = request.carry_out(executor.run)
    except BaseException:
        claim_outputs(workspace, recipe.name, made_folders(list(executor.results.values())), only=False)
        raise
    finally:
        remember(workspace, recipe.name, executor.origins)
    for warning in result["warnings"]:
        logger.warning(warning)
    if request.until != "downloads":
        content = sections(recipe, workspace, result)
        result["report"] = str(write_page(workspace, result, content))
        publish(recipe.name, content)
        logger.info(f"The report is {result['report']}")
    return {**result, "computed": computed}
