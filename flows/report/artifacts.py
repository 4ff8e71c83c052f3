"""Sections as Prefect artifacts. Its tables show cells as they are, whereas its Markdown would read them as HTML."""

import re
from collections.abc import Sequence

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from flows.report.content import Section


def key(*words: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", " ".join(words).lower().replace("+", " plus ")).strip("-")


def publish(recipe: str, sections: Sequence[Section]) -> None:
    for section in sections:
        description = f"{section.title}. {section.note}".strip()
        if section.chart:
            create_markdown_artifact(f"![chart]({section.chart})", key(recipe, section.title, "chart"), description)
        if section.rows:
            create_table_artifact(section.rows, key(recipe, section.title), description)
