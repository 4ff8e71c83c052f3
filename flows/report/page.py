"""Sections as one HTML file that needs nothing else."""

from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

from jinja2 import Environment

from flows.report.content import Section
from storage.digests import digest_value
from storage.manifests import written_aside
from storage.workspace import Workspace


def write_page(workspace: Workspace, result: Mapping[str, Any], sections: Sequence[Section]) -> Path:
    """Named after its content, so that a run that changed nothing adds no file."""
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    page = Environment(autoescape=True).from_string(template).render(result=result, sections=sections)
    path = workspace.home / "reports" / f"{result['recipe']}-{digest_value(page)[:12]}.html"
    with written_aside(path) as aside:
        aside.write_text(page, encoding="utf-8")
    return path
