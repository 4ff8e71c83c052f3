"""docs/benchmarks.md, written from the figures that `python -m benchmarks NAME --record` keeps."""

import json
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

HERE = Path(__file__).parent
FIGURES = HERE / "figures"


def record(name: str, figures: dict[str, Any]) -> None:
    FIGURES.mkdir(exist_ok=True)
    (FIGURES / f"{name}.json").write_text(json.dumps(figures, indent=1) + "\n", encoding="utf-8")


def render() -> str:
    figures = {path.stem: json.loads(path.read_bytes()) for path in sorted(FIGURES.glob("*.json"))}
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters |= {
        "whole": "{:,.0f}".format,
        "tenths": "{:,.1f}".format,
        "percent": "{:.1%}".format,
        "gigabytes": lambda megabytes: f"{megabytes / 1000:.1f} GB",
        "millions": lambda count: f"{count / 1e6:.1f}M",
        "worst": lambda summary: min(summary["each"], key=summary["each"].get),
    }
    machines: dict[tuple[Any, ...], list[str]] = {}
    for name, found in figures.items():
        machines.setdefault(tuple(found["machine"].items()), []).append(name)
    template = environment.from_string((HERE / "page.md.jinja").read_text(encoding="utf-8"))
    return template.render(figures, machines=[(dict(machine), names) for machine, names in machines.items()])


if __name__ == "__main__":
    (HERE.parent / "docs/benchmarks.md").write_text(render(), encoding="utf-8")
