"""Charts as self-contained SVG images."""

import base64
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pygal
from pygal.style import Style

WIDTH, BAR_HEIGHT, MAX_POINTS = 760, 24, 200
_STYLE = Style(
    background="#fff",
    plot_background="#fff",
    font_family="sans-serif",
    label_font_size=12,
    major_label_font_size=12,
    legend_font_size=12,
    title_font_size=13,
    opacity="1",
    colors=(
        "#0072b2",
        "#e69f00",
        "#009e73",
        "#cc79a7",
        "#56b4e9",
        "#d55e00",
        "#777777",
        "#f0e442",
        "#332288",
        "#882255",
    ),
)
_OPTIONS = {
    "style": _STYLE,
    "js": [],
    "width": WIDTH,
    "explicit_size": True,
    "no_prefix": True,
    "truncate_label": 28,
    "truncate_legend": 24,
}


def bars(labels: Sequence[str], series: Mapping[str, Sequence[float]], unit: str) -> str:
    height = max(BAR_HEIGHT * len(labels), 20 * len(series)) + 90
    chart = pygal.HorizontalStackedBar(height=height, x_title=unit, show_legend=any(series), **_OPTIONS)
    chart.x_labels = list(labels)[::-1]
    for name, values in series.items():
        chart.add(name, list(values)[::-1])
    return _image(chart)


def loss_curves(metrics: Path) -> str | None:
    reports = []
    with suppress(FileNotFoundError, ValueError):  # no report yet, or half of the last
        for line in metrics.read_bytes().splitlines():
            reports.append(json.loads(line))
    if not (reports := [report for report in reports if "loss" in report]):
        return None
    chart = pygal.XY(height=300, x_title="step", y_title="nats a token", dots_size=1.5, **_OPTIONS)
    shown = reports[:: -(len(reports) // MAX_POINTS + 1)][::-1]
    for task in dict.fromkeys(task for report in shown for task in report.get("tasks", {})):
        chart.add(task, [(report["step"], report["tasks"][task]) for report in shown if task in report["tasks"]])
    checked = [report["validation"] for report in reports if "validation" in report]
    for measure in ("loss", "error"):
        if points := [(found["step"], found[measure]) for found in checked if measure in found]:
            chart.add(f"validation {measure}", points, dots_size=3)
    return _image(chart)


def _image(chart: Any) -> str:
    chart.uuid = "chart"  # so that the same figures give the same bytes
    svg = re.sub(rb"<!--.*?-->|<script.*?(?:</script>|/>)", b"", chart.render(), flags=re.S)
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
