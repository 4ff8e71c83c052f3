"""The first stage, for each input file: read, normalise, apply the rules, and store runs of rows in hash order."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from corpora.filters.rules import rule_tests
from corpora.hashes import HIGH, LOW, identities, order_hashes
from corpora.ledger import Ledger
from corpora.readers.frames import REASON, first_reason
from corpora.readers.rows import read_rows
from corpora.reasons import CAUSES
from corpora.settings import ReadSettings
from corpora.text import normalise
from corpora.vocabulary import SPACES
from corpora.writers import ArrowWriter
from storage.errors import UserError
from storage.steps import File

MALFORMED_VERDICT_ROWS = 100_000
"""After this many rows, a mostly malformed file is refused without reading the rest."""


def read(folder: Path, settings: ReadSettings, parts: Sequence[Sequence[File]]) -> dict[str, Any]:
    sides, ledger = settings.sides, Ledger()
    writer = ArrowWriter(folder, sides, lambda rows: rows.sort(HIGH, LOW, maintain_order=True))
    tests = {"empty": pl.any_horizontal(pl.col(side).str.contains(f"^{SPACES}*$") for side in sides)}
    if settings.rules:
        tests |= rule_tests(settings.rules, settings.kind, settings.languages)
    for frame in read_rows(parts, settings.layout, settings.languages):
        if settings.normalise:
            frame = frame.with_columns(normalise(frame[side], keep_lines=settings.kind == "mono") for side in sides)
        kept = ledger.settle(frame.with_columns(pl.col(REASON).fill_null(first_reason(tests))), sides)
        writer.add(kept.with_columns(**order_hashes(identities(kept, sides, settings.languages))))
        if ledger.read >= MALFORMED_VERDICT_ROWS:
            _refuse_if_malformed(ledger, parts)
    _refuse_if_malformed(ledger, parts)
    return {**ledger.write(folder), "runs": writer.close()}


def hold_out(folder: Path, settings: ReadSettings, parts: Sequence[Sequence[File]]) -> dict[str, Any]:
    """Store a task's validation or test rows exactly as they are, in their own order."""
    ledger, writer = Ledger(), ArrowWriter(folder / "0", settings.sides)
    for frame in read_rows(parts, settings.layout, settings.languages):
        malformed = frame[REASON].is_in(list(CAUSES)).fill_null(False).arg_true()
        if len(malformed):
            row = (settings.layout.rows or (0,))[0] + ledger.read + malformed[0] + 1
            raise UserError(
                f"Row {row} of {_names(parts)} cannot be read, and a held-out set must be whole. "
                f"Likely cause: {CAUSES[frame[REASON][malformed[0]]]}."
            )
        whole = frame.with_columns(pl.col(settings.sides).fill_null(""), pl.lit(None, pl.String).alias(REASON))
        writer.add(ledger.settle(whole, settings.sides))
    if not ledger.kept_bytes:
        raise UserError(f"{_names(parts)} gives no held-out text. Check the file and `rows`.")
    facts = {**ledger.write(folder / "0"), "languages": settings.languages, "shards": writer.close()}
    return {"sources": [facts]}


def _refuse_if_malformed(ledger: Ledger, parts: Sequence[Sequence[File]]) -> None:
    malformed = {reason: ledger.dropped[reason] for reason in CAUSES}
    if sum(malformed.values()) > ledger.read / 2:
        raise UserError(
            f"{sum(malformed.values())} of {ledger.read} rows of {_names(parts)} are malformed. "
            f"Likely cause: {CAUSES[max(malformed, key=lambda reason: malformed[reason])]}."
        )


def _names(parts: Sequence[Sequence[File]]) -> str:
    return " and ".join(dict.fromkeys(file.address for file in parts[0])) + (" and the rest" if parts[1:] else "")
