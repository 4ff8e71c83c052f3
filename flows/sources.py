"""`paradise sources`: the catalogue, and whether its addresses answer."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from corpora.catalogue import Entry, entries
from flows.data_graph import DataGraph
from flows.recipe.model import Recipe
from storage.addresses import redact
from storage.downloads import Download, Downloader
from storage.errors import UserError, suggest
from storage.listings import Listing, fetch_listing
from storage.workspace import Workspace

PROBE_BYTES = 4096
CHECKS_AT_ONCE = 8


def describe_catalogue(names: list[str], *, check: bool, mirror: str | None, offline: bool) -> dict[str, Any]:
    for name in set(names) - set(entries()):
        raise UserError(f"The catalogue has no '{name}'. {suggest(name, entries())}")
    chosen = {name: entry for name, entry in entries().items() if name in names or not names}
    found = [
        {"name": name, **entry.model_dump(include={"kind", "title", "licence", "citation", "options", "covers"})}
        for name, entry in chosen.items()
    ]
    if check:
        with TemporaryDirectory() as scratch, ThreadPoolExecutor(CHECKS_AT_ONCE) as pool:
            downloader = Downloader(Workspace(Path(scratch)), mirror, offline)
            for described, checks in zip(found, pool.map(lambda name: _check(name, downloader), chosen), strict=True):
                described["checks"] = checks
    return {"sources": found}


def example_recipe(name: str, entry: Entry) -> dict[str, Any]:
    """The smallest recipe that uses an entry of data."""
    keys = {"use": name, **entry.example_keys()}
    where = "sources" if entry.kind in ("mono", "bitext", "dictionary") else "tasks"
    languages = list(dict.fromkeys([*keys["languages"], "en"]))
    return {"name": name, "languages": languages, "sources": [], where: [keys], "filters": {"language_id": None}}


def _check(name: str, downloader: Downloader) -> list[dict[str, Any]]:
    """Fetch the first bytes of each of an example's files, but of one only where they are listed."""
    entry, workspace = entries()[name], downloader.workspace
    if entry.kind == "model":
        nodes: list[Any] = [Download(entry.template["url"])]
    else:
        nodes = DataGraph(Recipe.model_validate(example_recipe(name, entry)), workspace).files()
    checks = []
    for node in nodes:
        try:
            if isinstance(node, Listing):
                node = Download(node.address(fetch_listing(downloader, node).facts["files"][0]["name"]))
            downloader.fetch(replace(node, limit=PROBE_BYTES, checksum=None))
            checks.append({"url": redact(node.url), "error": None})
        except UserError as error:
            checks.append({"url": redact(node.url), "error": str(error)})
    return checks
