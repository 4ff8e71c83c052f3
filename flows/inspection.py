"""`paradise inspect`: the ledger with samples of dropped rows, and noised examples."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from corpora.ledger import SAMPLES
from flows.data_graph import DataGraph
from flows.nodes import Node, resolved
from flows.plan import survey
from flows.request import Request
from flows.results import data_result
from flows.warnings import recipe_warnings
from storage.errors import UserError
from storage.snapshots import Snapshot
from training.previews import masked_examples, noised_examples


def inspect_data(request: Request, prepare: Callable[[Request], Any]) -> dict[str, Any]:
    """Of the snapshot if it is built, else of the text shards if they are, else of a snapshot made now."""
    recipe = request.recipe
    whole = replace(request, until="shards" if request.until == "shards" else "snapshot", variants={}, snapshot=None)
    data = _built(whole) or _built(replace(whole, until="shards"))
    if data is None:
        prepare(whole)
        data = _built(whole)
    if data is None:
        raise UserError(f"A file of {recipe.name} changed while it was being prepared. Run again.")
    result, outputs = data_result(recipe, data), data.outputs
    for source in result["sources"]:
        source["samples"] = json.loads((Path(source["folder"]) / SAMPLES).read_bytes())
    examples = []
    if "tokenizer" in outputs and recipe.method == "araelectra":
        examples = masked_examples(recipe.detection, outputs["tokenizer"], list(outputs["tokens"].values()))
    elif "tokenizer" in outputs:
        examples = noised_examples(
            recipe.pretraining.noise, outputs["tokenizer"], list(outputs["tokens"].values()), outputs["lexicon"]
        )
    warnings = recipe_warnings(recipe, training=False) + result["warnings"]
    return {
        "recipe": recipe.name,
        "description": recipe.description,
        **result,
        "examples": examples,
        "warnings": warnings,
    }


def _built(request: Request) -> Snapshot | None:
    graph, results = DataGraph(request.recipe, request.workspace), dict[Node, Any]()
    targets = request.data_targets(graph)
    if all(step["built"] for step in survey(request, targets, results)):
        return graph.snapshot(resolved(targets, results))
    return None
