"""The first stage, for each input file: read, normalise, apply the rules, and store runs of rows in hash order."""

from collections import deque
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from corpora.filters.adult import AdultCheck
from corpora.filters.rules import apply_rules
from corpora.hashes import HIGH, LOW, identities, order_hashes
from corpora.ledger import Ledger, text_bytes
from corpora.readers.frames import REASON, first_reason
from corpora.readers.rows import names, read_rows
from corpora.settings import ReadSettings, text_columns
from corpora.text import normalise
from corpora.vocabulary import SPACES
from corpora.walk import MIN_DOCUMENT_BYTES
from corpora.writers import ArrowWriter
from storage.parallel import ordered_map
from storage.steps import File

MALFORMED_VERDICT_ROWS = 100_000
"""After this many rows, a mostly malformed file is refused without reading the rest."""


def read(
    folder: Path,
    settings: ReadSettings,
    parts: Sequence[Sequence[File]],
    adult_words: File | None = None,
    adult_domains: File | None = None,
) -> dict[str, Any]:
    sides, ledger, documents = text_columns(len(settings.languages)), Ledger(), 0
    writer = ArrowWriter(folder, sides, lambda rows: rows.sort(HIGH, LOW, maintain_order=True))
    adult = AdultCheck(settings.adult, settings.layout, adult_words, adult_domains) if settings.adult else None
    fields = tuple(dict.fromkeys([*settings.layout.keep, *(adult.fields if adult else [])]))
    frames = read_rows(parts, settings.layout.model_copy(update={"keep": fields}), settings.kind, settings.languages)
    for judged in ordered_map(partial(_judge, settings, adult), frames):
        wanted = judged
        if settings.head:
            filled = pl.when(pl.col(REASON).is_null()).then(text_bytes(sides)).otherwise(0).cum_sum()
            wanted = judged.filter(filled <= settings.head - ledger.kept_bytes)
        writer.add(kept := ledger.settle(wanted, sides))
        documents += int((kept[sides[0]].str.len_bytes() >= MIN_DOCUMENT_BYTES).sum())
        if len(wanted) < len(judged):
            if len(parts[0]) == 2 and not parts[0][0].partial:
                deque(frames, 0)  # two sides are read on, to compare their lengths
            break
        if ledger.read >= MALFORMED_VERDICT_ROWS:
            ledger.refuse_if_malformed(names(parts))
    ledger.refuse_if_malformed(names(parts))
    return {**ledger.write(folder), "documents": documents, "runs": writer.close()}


def _judge(settings: ReadSettings, adult: AdultCheck | None, frame: pl.DataFrame) -> pl.DataFrame:
    """Add each row's reason, if it has none yet, and its hash."""
    sides = text_columns(len(settings.languages))
    if settings.normalise:
        frame = frame.with_columns(normalise(frame[side], keep_lines=settings.kind == "mono") for side in sides)
    tests = {"empty": pl.any_horizontal(pl.col(side).str.contains(f"^{SPACES}*$") for side in sides)}
    if adult:
        tests["adult"] = pl.lit(adult.finds(frame, sides, settings.languages))
    if settings.rules:
        verdicts = apply_rules(settings.rules, settings.kind, settings.languages, [frame[side] for side in sides])
        tests |= {reason: pl.lit(pl.Series(found)) for reason, found in verdicts.items() if found.any()}
    hashes = order_hashes(identities(frame, sides, settings.languages))
    return frame.select(*sides, *settings.layout.keep, pl.col(REASON).fill_null(first_reason(tests)), **hashes)
