"""A task's splits, stored as they are: never filtered, deduplicated, normalised or reordered."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from corpora.ledger import Ledger
from corpora.readers.frames import REASON, first_reason
from corpora.readers.rows import names, read_rows
from corpora.reasons import CAUSES
from corpora.settings import LABEL, SplitSettings, row_columns
from corpora.writers import ArrowWriter
from storage.errors import UserError
from storage.steps import File


def store_split(folder: Path, settings: SplitSettings, parts: Sequence[Sequence[File]]) -> dict[str, Any]:
    sides = row_columns(settings.kind, settings.languages, settings.layout)
    ledger, writer = Ledger(), ArrowWriter(folder / "0", sides)
    for frame in read_rows(parts, settings.layout, settings.kind, settings.languages):
        if settings.labels:
            frame = _name_labels(frame, sides, settings.labels)
        malformed = frame[REASON].is_in(list(CAUSES)).fill_null(False).arg_true()
        if settings.held_out and len(malformed):
            row = (settings.layout.rows or (0,))[0] + ledger.read + malformed[0] + 1
            raise UserError(
                f"Row {row} of {names(parts)} cannot be read, and a held-out set must be whole. "
                f"Likely cause: {CAUSES[frame[REASON][malformed[0]]]}."
            )
        writer.add(ledger.settle(frame, sides))
    ledger.refuse_if_malformed(names(parts))
    if not ledger.kept_bytes:
        raise UserError(f"{names(parts)} gives no rows for its task. Check the file, `rows` and `where`.")
    languages = settings.languages if settings.kind == "bitext" else settings.languages * len(sides)
    columns = {side: language for side, language in zip(sides, languages, strict=True) if side != LABEL}
    facts = {**ledger.write(folder / "0"), "languages": settings.languages, "columns": columns}
    return {"sources": [{**facts, "shards": writer.close()}]}


def _name_labels(frame: pl.DataFrame, sides: list[str], labels: tuple[str, ...]) -> pl.DataFrame:
    """A file may give each label by name, or by its number in `labels`."""
    spellings = {str(n): label for n, label in enumerate(labels)} | {label: label for label in labels}
    named = pl.col(LABEL).str.strip_chars().replace_strict(spellings, default=None)
    blank = pl.all_horizontal(pl.col(sides).str.strip_chars() == "")
    reason = first_reason({"empty": blank, "bad_label": named.is_null()})
    return frame.with_columns(named, pl.col(REASON).fill_null(reason))
