"""The scheduled refresh of a corpus, and the events that it raises."""

import time
from typing import Any, Literal

from prefect import flow, get_run_logger
from prefect.events import emit_event

from flows.children import FLOW_NAME
from flows.execution import execute, job_runner
from flows.forms import lasting, run_name
from flows.request import for_snapshot, make_request
from storage.digests import digest_value
from storage.manifests import read_manifest, write_manifest
from storage.workspace import Workspace

CHANGED, SUCCEEDED, STALE = "paradise.corpus.changed", "paradise.refresh.succeeded", "paradise.refresh.stale"
STALE_HOURS = 72


@flow(name=FLOW_NAME, flow_run_name=run_name("refresh"), persist_result=False)
def refresh(
    recipe: str = "",
    until: Literal["shards", "snapshot"] = "snapshot",
    train_on_change: bool = False,
    accept_loss: bool = False,
    new_tokenizer: bool = False,
    stale_hours: float = STALE_HOURS,
    settings: list[str] = [],  # noqa: B006  (a default that is not null keeps the UI's form simple)
    home: str = "",
    mirror: str = "",
    offline: bool = False,
) -> dict[str, Any] | None:
    """Find what changed upstream, and build a snapshot from it.

    Args:
        recipe: A built-in name, or the absolute path of a YAML file on the worker. With none, nothing is done.
        until: `shards` stops before the tokenizer, and makes no snapshot.
        train_on_change: Start the pipeline on each new snapshot.
        accept_loss: Go on although a source has died or shrunk. Set it for one run, not for the schedule.
        new_tokenizer: Train a new vocabulary. Earlier models cannot read what it tokenizes.
        stale_hours: After so long without a success, a failure also raises `paradise.refresh.stale`.
        settings: Changes to the recipe, each as `a.b=value`.
        home: The workspace's absolute path. By default the worker's PARADISE_HOME, else ~/paradise.
        mirror: A folder or URL with files laid out as host/path, tried first.
        offline: Fetch nothing but from the mirror.
    """
    if not recipe:
        get_run_logger().info(
            "No recipe is chosen. Set this deployment's `recipe`, or use `paradise deploy --refresh`."
        )
        return None
    workspace, resource = Workspace.at(lasting(home)), {"prefect.resource.id": f"paradise.corpus.{recipe}"}
    record = workspace.home / "refreshes" / f"{digest_value(recipe)}.json"
    if (last := read_manifest(record)) is None:
        write_manifest(record, last := {"since": time.time()})
    try:
        request = make_request(
            recipe,
            home=home,
            mirror=mirror,
            offline=offline,
            assignments=settings,
            until=until,
            new_tokenizer=new_tokenizer,
            refresh=True,
            accept_loss=accept_loss,
        )
        result = execute(request, [], job_runner(request))
    except Exception:
        if (hours := (time.time() - last["since"]) / 3600) > stale_hours:
            emit_event(STALE, resource, payload={"hours": round(hours, 1)})
        raise
    shards = digest_value([source["shards"] for source in result["sources"]])
    write_manifest(record, {"since": time.time(), "shards": shards})
    emit_event(SUCCEEDED, resource, payload={"snapshot": result["snapshot"]})
    if result["changed"] or (until == "shards" and shards != last.get("shards")):
        training = {"paradise.train": str(train_on_change and result["changed"]).lower()}
        payload = {"recipe": recipe, "snapshot": result["snapshot"], "home": str(workspace.home)}
        emit_event(CHANGED, resource | training, payload={**payload, "settings": for_snapshot(settings)})
    return result
