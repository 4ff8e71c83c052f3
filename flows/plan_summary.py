"""Plans and the catalogue as people read them in a terminal."""

import re
from collections import Counter
from typing import Any

from rich.filesize import decimal

from flows.printer import Printer

MAX_STEPS_SHOWN = 40


def print_plan(plan: dict[str, Any]) -> None:
    out, data = Printer(), [*plan["sources"], *plan["tasks"]]
    out.heading(plan)
    out.table(
        ["name", "kind", "languages", "size", "cap", "licence"],
        (
            [
                d["name"],
                d["kind"],
                ("-" if len(d["languages"]) < 3 else " ").join(d["languages"]),
                "unknown" if d["bytes"] is None else "about " * d["estimated"] + decimal(d["bytes"]),
                _size(d.get("cap")),
                d["licence"],
            ]
            for d in data
        ),
    )
    for entry in data:
        if entry["note"]:
            out.line(f"{entry['name']}: {entry['note']}")
    for name, why in plan["left_out"].items():
        out.line(f"{name}: {why}")
    if plan["caps"]:
        out.line(
            "Caps on all sources together: " + ", ".join(f"{key} {decimal(cap)}" for key, cap in plan["caps"].items())
        )
    pending = [step for step in plan["steps"] if not step["built"]]
    if len(pending) <= MAX_STEPS_SHOWN:
        out.table(["will run", "why"], ([step["step"], step["why"]] for step in pending))
    else:
        stages = Counter((step["step"].split()[0], re.sub(r"^(follows \S+).*", r"\1", step["why"])) for step in pending)
        out.table(["will run", "steps", "why"], ([stage, count, why] for (stage, why), count in stages.items()))
    if count := plan["to_fetch"]["addresses"]:
        unknown = plan["to_fetch"]["of_unknown_size"]
        known = f"{decimal(plan['to_fetch']['known_bytes'])} from {count - unknown} addresses"
        out.line(
            f"To fetch: about {known}" + (f", and {unknown} more whose sizes are not on record." if unknown else ".")
        )
    if pending:
        _print_estimates(out, plan["estimates"])
    out.line(f"{len(plan['steps']) - len(pending)} of {len(plan['steps'])} steps are already built in {plan['home']}.")
    out.warnings(plan)


def _print_estimates(out: Printer, estimates: dict[str, Any]) -> None:
    disk, hours, unsized = estimates["disk_bytes"], estimates["gpu_hours"], len(estimates["unsized_sources"])
    parts = ", ".join(f"{name} {decimal(size)}" for name, size in disk.items() if size)
    more = f" {unsized} sources of unknown size will add to it." if unsized else ""
    out.line(f"Disk: roughly {decimal(sum(disk.values()))}{f' ({parts})' if parts else ''}.{more}")
    if any(hours.values()):
        times = ", ".join(
            f"{name} {f'{time:.1f}' if time >= 0.1 else 'under 0.1'}" for name, time in hours.items() if time
        )
        out.line(
            f"Hours on one H100, by calculation: {times}. "
            f"The model is `{estimates['size']}`; it sees about {estimates['pretraining_tokens'] / 1e6:,.1f}M tokens."
        )


def print_catalogue(result: dict[str, Any]) -> None:
    out, entries = Printer(), result["sources"]
    if "checks" in entries[0]:
        for entry in entries:
            for check in entry["checks"]:
                out.line(
                    f"{entry['name']}: " + (f"FAILED. {check['error']}" if check["error"] else f"ok {check['url']}")
                )
        return
    out.table(
        ["use", "kind", "what", "options", "licence"],
        (
            [
                e["name"],
                e["kind"],
                e["title"],
                ", ".join(f"{key}: {value or '?'}" for key, value in e["options"].items()),
                e["licence"],
            ]
            for e in entries
        ),
    )
    for entry in entries if len(entries) == 1 else []:
        out.line(f"Covers: {', '.join(entry['covers'] or ['whatever the publisher has'])}\nCite: {entry['citation']}")


def _size(size: int | None) -> str | None:
    return None if size is None else decimal(size)
