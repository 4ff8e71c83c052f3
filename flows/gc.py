"""`paradise gc`: show what can be freed, and then free it."""

from collections.abc import Callable
from typing import Any

from rich.filesize import decimal

from corpora.settings import CLEAN, OVERLAP, READ, READING, SPLIT, TOKENIZE, TOKENIZER
from dictionaries.settings import LEXICON
from flows.printer import Printer
from storage.cleanup import delete, find_garbage
from storage.workspace import Workspace
from training.settings import COVERAGE

DATA_STAGES = (
    "download",
    "listing",
    *(stage.name for stage in (READ, SPLIT, CLEAN, TOKENIZER, TOKENIZE, LEXICON, COVERAGE, OVERLAP, READING)),
)


def collect(workspace: Workspace, keep: int, agrees: Callable[[], bool], *, quiet: bool) -> dict[str, Any]:
    with workspace.in_use(alone=True):
        garbage = find_garbage(workspace, keep, DATA_STAGES)
    out, size = Printer(), sum(item.bytes for item in garbage)
    if not quiet:
        out.table(["what", "size", "path"], ([item.kind, decimal(item.bytes), item.path] for item in garbage))
        out.line(f"{decimal(size)} can be freed." if garbage else "Nothing can be freed.")
    if deleting := bool(garbage) and agrees():
        with workspace.in_use(alone=True):  # no build waited while the user thought, and one may need some of it now
            unneeded = {item.path for item in find_garbage(workspace, keep, DATA_STAGES)}
            delete(workspace, garbage := [item for item in garbage if item.path in unneeded])
    if garbage and not quiet:
        out.line("Deleted." if deleting else "Nothing was deleted. Add --yes to delete it.")
    listed = [{"path": str(item.path), "kind": item.kind, "bytes": item.bytes} for item in garbage]
    return {"garbage": listed, "bytes": sum(item.bytes for item in garbage), "deleted": deleting}
