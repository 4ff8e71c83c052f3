"""Running a recipe's steps in this process, without Prefect, for benchmarks and tests."""

from pathlib import Path
from typing import Any

from flows.nodes import FileOf, LocalFile, Node, bound, in_order, resolved
from flows.request import Request, Until, make_request
from storage.downloads import Download
from storage.jobs import Job
from storage.listings import Listing, fetch_listing


def build(request: Request, targets: Any) -> Any:
    results: dict[Node, Any] = {}
    for node in in_order(targets):
        if isinstance(node, Download):
            results[node] = request.downloader.fetch(node)
        elif isinstance(node, Listing):
            results[node] = fetch_listing(request.downloader, node)
        elif isinstance(node, LocalFile):
            results[node] = request.workspace.file(node.path)
        elif isinstance(node, FileOf):
            results[node] = node.within(results[node.step])
        elif node.stage.job:
            results[node] = Job.of(request.workspace, bound(node, results)).build()
        else:
            results[node] = request.workspace.run(bound(node, results))
    return resolved(targets, results)


def run_recipe(recipe: str | Path, home: Path, until: Until = "shards", **options: Any) -> dict[str, Any]:
    """The command's JSON, with the snapshot's outputs under `outputs`."""
    request, built = make_request(str(recipe), home=str(home), until=until, **options), []
    result = request.carry_out(lambda targets: built.append(build(request, targets)) or built[-1])
    data = [first for first, *_ in filter(None, built) if isinstance(first, dict)]
    return {**result, "outputs": data[0] if data else request.snapshot and request.snapshot.outputs}
