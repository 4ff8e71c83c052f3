"""The first stage, for each input file: read, normalise, apply the rules, and store runs of rows in hash order."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from corpora.filters.rules import rule_tests
from corpora.hashes import HIGH, LOW, identities, order_hashes
from corpora.ledger import Ledger, text_bytes
from corpora.readers.frames import REASON, first_reason
from corpora.readers.rows import read_rows
from corpora.settings import ReadSettings, text_columns
from corpora.text import normalise
from corpora.vocabulary import SPACES
from corpora.writers import ArrowWriter
from storage.steps import File

MALFORMED_VERDICT_ROWS = 100_000
"""After this many rows, a mostly malformed file is refused without reading the rest."""


def read(folder: Path, settings: ReadSettings, parts: Sequence[Sequence[File]]) -> dict[str, Any]:
    sides, ledger = text_columns(len(settings.languages)), Ledger()
    writer = ArrowWriter(folder, sides, lambda rows: rows.sort(HIGH, LOW, maintain_order=True))
    tests = {"empty": pl.any_horizontal(pl.col(side).str.contains(f"^{SPACES}*$") for side in sides)}
    if settings.rules:
        tests |= rule_tests(settings.rules, settings.kind, settings.languages)
    for frame in read_rows(parts, settings.layout, settings.kind, settings.languages):
        if settings.normalise:
            frame = frame.with_columns(normalise(frame[side], keep_lines=settings.kind == "mono") for side in sides)
        wanted = judged = frame.with_columns(pl.col(REASON).fill_null(first_reason(tests)))
        if settings.head:
            filled = pl.when(pl.col(REASON).is_null()).then(text_bytes(sides)).otherwise(0).cum_sum()
            wanted = judged.filter(filled <= settings.head - ledger.kept_bytes)
        kept = ledger.settle(wanted, sides)
        writer.add(kept.with_columns(**order_hashes(identities(kept, sides, settings.languages))))
        if len(wanted) < len(judged):
            break
        if ledger.read >= MALFORMED_VERDICT_ROWS:
            ledger.refuse_if_malformed(names(parts))
    ledger.refuse_if_malformed(names(parts))
    return {**ledger.write(folder), "runs": writer.close()}


def names(parts: Sequence[Sequence[File]]) -> str:
    return " and ".join(dict.fromkeys(file.address for file in parts[0])) + (" and the rest" if parts[1:] else "")
