"""Checking for free disk before steps start. Sizes err on the low side, so a build that fits is not refused."""

from collections.abc import Iterable

from corpora.settings import CLEAN, TOKENIZE, CleanSettings, ReadSettings, TokenizeSettings
from corpora.shards import text_sources
from flows.nodes import Node, Results, bound
from storage.downloads import Download
from storage.machine import require_disk
from storage.steps import Step, leaves
from storage.workspace import Workspace


def require_room(workspace: Workspace, nodes: Iterable[Node], results: Results) -> None:
    """For nodes whose inputs are all at hand."""
    require_disk(workspace.home, sum(_bytes(node, results) for node in nodes), "The next steps")


def _bytes(node: Node, results: Results) -> int:
    if isinstance(node, Download):
        return min(node.size or 0, node.limit or node.size or 0)
    if not isinstance(node, Step):
        return 0
    settings, inputs = node.settings, bound(node, results).inputs
    if isinstance(settings, ReadSettings):
        layout = settings.layout
        is_part = settings.head or layout.rows or layout.where or layout.unless or layout.member
        return 0 if is_part else sum(file.path.stat().st_size for file in leaves(inputs["parts"])) // 2
    if node.stage is CLEAN and isinstance(settings, CleanSettings):
        read = (sum(output.facts["bytes"] for output in outputs) // 2 for outputs in inputs["reads"])
        total = sum(min(size, source.cap or size) for size, source in zip(read, settings.sources, strict=True))
        return int(min(total, settings.cap or total))
    if node.stage is TOKENIZE and isinstance(settings, TokenizeSettings):
        return int(text_sources(inputs["text"])[settings.source].facts["bytes"] // 4)
    return 0
