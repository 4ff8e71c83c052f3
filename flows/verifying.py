"""`paradise verify`: reading stored outputs in full, against their checksums."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from flows.snapshots import snapshot_id
from storage.errors import UserError
from storage.machine import cores
from storage.manifests import read_manifest
from storage.snapshots import MEND_RECORD, damaged_records, load_snapshot, snapshot_path
from storage.steps import leaves
from storage.workspace import MANIFEST, Workspace, verify_output


def verify(workspace: Workspace, given: str | None) -> dict[str, Any]:
    """A snapshot by its id or recipe, an output's folder such as a model's, or else the whole workspace."""
    if given and Path(given).is_dir() and ((Path(given) / MANIFEST).exists() or "/" in given):
        records, folders = [], {Path(given).resolve()}
    else:
        if not (workspace.home / "outputs").is_dir():
            raise UserError(f"{workspace.home} is not a workspace yet. Give --home, or run `paradise prepare`.")
        everything = sorted((workspace.home / "snapshots").glob("*.json"))
        records = [snapshot_path(workspace, snapshot_id(workspace, given))] if given else everything
        named = leaves([(read_manifest(path) or {}).get("outputs") for path in records])
        folders = {*(workspace.home / name for name in named), *(() if given else workspace.home.glob("outputs/*/*/"))}
    with ThreadPoolExecutor(cores()) as pool:
        damaged = [path for paths in pool.map(verify_output, sorted(folders)) for path in paths]
    damaged += [] if given else damaged_records(workspace)
    for path in records if not damaged else ():
        try:
            load_snapshot(workspace, path.stem)
        except UserError:
            damaged.append(path)
    return {"snapshots": [path.stem for path in records], "outputs": len(folders), "damaged": list(map(str, damaged))}


def print_verification(result: dict[str, Any]) -> None:
    for path in result["damaged"]:
        print(f"Missing or damaged: {path}")
    verdict = MEND_RECORD if result["damaged"] else "All are whole."
    print(f"Checked {result['outputs']} outputs. {verdict}")
