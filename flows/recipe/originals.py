"""Sources that stand in for one that is gated, private or missing, and the setting that switches to the original.

Such a source has `instead_of`, which says what it replaces and why, and `original`, the keys that take its place.
With no files of its own it is left out. The choice is made here, from the recipe alone, and never at run time.
"""

from typing import Any

from storage.errors import suggest
from storage.settings import as_list

_CARRIED_OVER = ("name", "language", "languages", "cap", "filters")


def choose_originals(data: dict[str, Any]) -> dict[str, Any]:
    """The recipe's keys with each stand-in settled, and the sources that are left out listed under `left_out`."""
    if not isinstance(data.get("sources"), list):
        return data
    wanted = data.get("originals") or []
    switchable = {
        str(source.get("name")) for source in data["sources"] if isinstance(source, dict) and "original" in source
    }
    chosen = switchable if wanted is True else set(map(str, as_list(wanted)))
    for name in chosen - switchable:
        raise ValueError(f"`originals` names '{name}', which has no original to switch to. {suggest(name, switchable)}")
    sources, left_out = [], {}
    for source in data["sources"]:
        if not (isinstance(source, dict) and "instead_of" in source):
            sources.append(source)
            continue
        own = {key: value for key, value in source.items() if key not in ("instead_of", "original")}
        name, why = str(source.get("name")), source["instead_of"]
        switch = f"--set originals={name}" if "original" in source else f"--set sources.{name}.path=FILES"
        if name in chosen:
            sources.append({**{key: own[key] for key in _CARRIED_OVER if key in own}, **source["original"]})
        elif "use" in own:
            sources.append({**own, "note": f"Stands in for {why}. For that, {switch}."})
        elif "path" in own or "url" in own:
            sources.append(own)
        else:
            left_out[name] = f"Left out: {why}. To use it, {switch}."
    return {**data, "sources": sources, "left_out": left_out}
