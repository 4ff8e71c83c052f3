"""Refusing a corpus in which a source has shrunk although its settings are the same."""

from collections.abc import Mapping
from typing import Any

from corpora.settings import Layout
from corpora.shards import text_sources
from flows.recipe.model import Recipe
from storage.addresses import file_name
from storage.digests import digest_value
from storage.errors import ACCEPT_LOSS, UserError
from storage.manifests import read_manifest, write_manifest
from storage.snapshots import Snapshot, recipe_folder
from storage.steps import Step
from storage.workspace import Workspace

MAX_LOSS = 0.2


def guard_rows(
    workspace: Workspace, recipe: Recipe, cleaning: Mapping[str, Step], data: Snapshot, accept: bool
) -> None:
    """Compare with the last build that passed, and then take its place. `cleaning` has each source's step."""
    path, now = recipe_folder(workspace, recipe.name) / "rows.json", dict[str, Any]()
    for source, described in zip(recipe.all_sources, data.description["sources"], strict=True):
        name, group = str(source.name), cleaning[str(source.name)].settings.model_dump(mode="json")
        settings = [
            Layout(**source.part(Layout)).model_dump(mode="json"),
            [*map(file_name, source.addresses), source.max_files, source.head],
            group if group["cap"] else group["sources"][described["place"]],  # others may crowd it out of a shared cap
        ]
        rows = text_sources(data.outputs["text"][name])[described["place"]].facts["rows_kept"]
        now[name] = {"settings": digest_value(settings), "rows": rows}
    before = (read_manifest(path) or {}).get("sources", {})
    shrunken = [
        f"{name} now keeps {new['rows']:,} rows, down from {old['rows']:,} under the same settings."
        for name, new in now.items()
        if (old := before.get(name))
        and old["settings"] == new["settings"]
        and new["rows"] < (1 - MAX_LOSS) * old["rows"]
    ]
    if shrunken and not accept:
        raise UserError("\n".join([*shrunken, f"The last good snapshot stays current. Check the files. {ACCEPT_LOSS}"]))
    write_manifest(path, {"sources": now})
