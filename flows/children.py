"""Jobs as child runs of the `pretrain`, `finetune` and `evaluate` deployments, which another pool's workers take."""

import time
from collections.abc import Callable

from prefect import get_client
from prefect.deployments import run_deployment
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Cancelling

from flows.jobs import Watch
from storage.errors import UserError
from storage.jobs import Job
from storage.steps import Output

FLOW_NAME = "paradise"
POLL_SECONDS = 1.0
PATIENCE_SECONDS = 60


def run_as_child(recipe: str, say: Callable[[str], None], job: Job, watch: Watch) -> Output:
    deployment = f"{FLOW_NAME}/{job.origin['stage']}"
    parameters = {"recipe": recipe, "home": str(job.workspace.home), "job": job.store().name}
    try:
        child = run_deployment(deployment, parameters=parameters, flow_run_name=f"{recipe}: {job.label}", timeout=0)
    except ObjectNotFound:
        raise UserError(f"The server has no deployment {deployment}. Run `paradise deploy`.") from None
    assert not hasattr(child, "__await__")
    late: float | None = time.monotonic() + PATIENCE_SECONDS
    with get_client(sync_client=True) as client:
        state = child.state
        try:
            while not (state := client.read_flow_run(child.id).state) or not state.is_final():
                if late and time.monotonic() > late and state and state.is_scheduled():
                    say(f"{job.label} is waiting for a free worker in the pool '{child.work_pool_name}'.")
                    late = None
                watch()
                time.sleep(POLL_SECONDS)
        except BaseException as error:
            if not isinstance(error, Exception):  # this run was cancelled, or its worker is stopping
                client.set_flow_run_state(child.id, Cancelled() if state and state.is_scheduled() else Cancelling())
            raise
    if found := job.workspace.find(job.origin):
        return found
    cause = "Both pools' workers must see the workspace at the same path." if state.is_completed() else state.message
    raise UserError(f"{job.label}: its run ended as {state.name}. {cause or ''}")
