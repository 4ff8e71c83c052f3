"""Listing and comparing snapshots."""

from pathlib import Path
from typing import Any

from corpora.shards import text_sources
from flows.printer import Printer
from flows.recipe.loading import load_recipe
from storage.errors import UserError, suggest
from storage.snapshots import CURRENT, Lineage, Snapshot, load_snapshot, recipes, snapshot_path
from storage.workspace import Workspace


def recipe_name(workspace: Workspace, given: str) -> str:
    """A recipe's name, or its file."""
    known = recipes(workspace)
    name = load_recipe(given).name if given not in known and Path(given).is_file() else given
    if name not in known:
        raise UserError(f"{workspace.home} has no snapshot of '{name}'. {suggest(name, known)}")
    return name


def snapshot_id(workspace: Workspace, given: str) -> str:
    """An id, or a recipe's current snapshot."""
    if given in recipes(workspace) or Path(given).is_file():
        return Lineage.of(workspace, recipe_name(workspace, given)).resolve(CURRENT)
    if not snapshot_path(workspace, given).is_file():
        known = [*recipes(workspace), *(path.stem for path in (workspace.home / "snapshots").glob("*.json"))]
        way_out = suggest(given, known) if known else "Give --home, or run `paradise prepare`."
        raise UserError(f"{workspace.home} has no snapshot or prepared recipe '{given}'. {way_out}")
    return given


def listing(workspace: Workspace, recipe: str | None) -> dict[str, Any]:
    found = []
    for name in [recipe_name(workspace, recipe)] if recipe else recipes(workspace):
        lineage = Lineage.of(workspace, name)
        for snapshot, made in lineage.history.items():
            try:
                sources = _sources(load_snapshot(workspace, snapshot)).values()
                sizes: dict[str, Any] = {key: sum(source[key] for source in sources) for key in ("rows", "tokens")}
            except UserError:
                sizes = {"rows": None, "tokens": None}
            current = snapshot == lineage.snapshot
            found.append(
                {
                    "recipe": name,
                    "id": snapshot,
                    "made": made,
                    "current": current,
                    "held": current and lineage.held,
                    **sizes,
                }
            )
    return {"snapshots": found}


def difference(workspace: Workspace, old_id: str, new_id: str) -> dict[str, Any]:
    old, new = load_snapshot(workspace, old_id), load_snapshot(workspace, new_id)
    before, after, sources = _sources(old), _sources(new), []
    for name in before | after:
        first, second = before.get(name, {}), after.get(name, {})
        change = "added" if not first else "removed" if not second else "changed" if first != second else "same"
        sizes = {
            f"{key}_{when}": side.get(key)
            for key in ("rows", "tokens")
            for when, side in (("before", first), ("after", second))
        }
        sources.append({"source": name, "change": change, **sizes})
    same_tokenizer = old.outputs["tokenizer"].digest == new.outputs["tokenizer"].digest
    return {"old": old_id, "new": new_id, "same_tokenizer": same_tokenizer, "sources": sources}


def _sources(snapshot: Snapshot) -> dict[str, dict[str, Any]]:
    found = {}
    for source in snapshot.description["sources"]:
        text, tokens = snapshot.outputs["text"][source["name"]], snapshot.outputs["tokens"].get(source["name"])
        found[source["name"]] = {
            "rows": text_sources(text)[source["place"]].facts["rows_kept"],
            "tokens": sum(tokens.facts["tokens"].values()) if tokens else 0,
            "digest": (tokens or text).digest,
        }
    return found


def print_listing(result: dict[str, Any]) -> None:
    def state(entry: dict[str, Any]) -> str:
        return ", ".join(name for name, holds in {**entry, "damaged": entry["rows"] is None}.items() if holds is True)

    rows = [[s["recipe"], s["id"], s["made"], s["rows"], s["tokens"], state(s)] for s in result["snapshots"]]
    out = Printer()
    out.table(["recipe", "snapshot", "made", "rows", "tokens", ""], rows)
    if not rows:
        out.line("There is no snapshot yet.")


def print_difference(result: dict[str, Any]) -> None:
    out, sources = Printer(), result["sources"]
    out.table([key.replace("_", " ") for key in sources[0]], (list(source.values()) for source in sources))
    tokenizer = "the same" if result["same_tokenizer"] else "another"
    out.line(f"From {result['old']} to {result['new']}, with {tokenizer} tokenizer.")
