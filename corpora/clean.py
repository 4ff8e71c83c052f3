"""The second stage, for each language or pair: filter, dedup and cap its sources in one walk in hash order."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from corpora.filters.decontamination import HeldOut, is_contaminated
from corpora.filters.language_id import LanguageCheck
from corpora.hashes import HIGH, LOW
from corpora.ledger import Ledger, text_bytes
from corpora.readers.frames import REASON
from corpora.reasons import OVER_CAP
from corpora.runs import HASHES, Runs
from corpora.settings import CleanSettings, SourceCleaning, text_columns
from corpora.writers import ROW_OVERHEAD_BYTES, ArrowWriter
from storage.errors import UserError
from storage.steps import File, Output

BUCKET_BYTES = 32 * 2**20
BYTES_PER_RUN = 2**17
"""Every bucket opens every run, so buckets grow with their number to keep that cost in proportion."""
BUCKETS_PER_CAP = 8
"""Buckets are this much smaller than a cap, so the costly filters see little that the cap then refuses."""


class _Source:
    def __init__(self, folder: Path, settings: SourceCleaning, reads: Sequence[Output]) -> None:
        self.folder, self.settings = folder, settings
        self.sides = text_columns(len(settings.languages))
        self.runs, self.writer, self.ledger = Runs(reads), ArrowWriter(folder, self.sides), Ledger()
        for read in reads:
            self.ledger.inherit(read.path, read.facts)
        self.unreached = self.runs.rows
        self.full = False
        self.held_out: list[HeldOut] = []
        self.language_checks: list[LanguageCheck] = []

    def judge(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add the costly filters' verdicts. Copies of a row are judged once."""
        first = rows.select(pl.struct(HIGH, LOW).is_first_distinct()).to_series()
        distinct = rows.filter(first)
        reasons = pl.repeat(None, len(distinct), dtype=pl.String, eager=True)
        if self.held_out:
            found = is_contaminated([distinct[side] for side in self.sides], self.held_out)
            reasons.scatter(found.arg_true(), "contaminated")
        for side, check in zip(self.sides, self.language_checks, strict=False):
            left = reasons.is_null().arg_true()
            reasons.scatter(left.filter(check.is_foreign(distinct[side][left])), "language")
        return rows.with_columns(reasons.gather(first.cum_sum() - 1).alias(REASON))

    def take(self, rows: pl.DataFrame) -> None:
        reached = rows.filter(pl.col(REASON).ne_missing(OVER_CAP))
        self.full = len(reached) < len(rows)
        self.unreached -= len(reached)
        self.writer.add(self.ledger.settle(reached, self.sides).drop(HIGH, LOW))

    def close(self, name: str, crowded_out: bool) -> dict[str, Any]:
        """A source may end up empty only because others hold its rows, or filled a shared cap."""
        self.ledger.drop(OVER_CAP, self.unreached)
        if not (self.ledger.kept or self.ledger.dropped["duplicate"] or (crowded_out and self.runs.rows)):
            why = f"of {self.ledger.read} rows ({self.ledger.describe()})" if self.ledger.read else "as it has no rows"
            raise UserError(f"Nothing is left of {name}, {why}. Check its files, `rows`, languages, cap and filters.")
        return {**self.ledger.write(self.folder), "languages": self.settings.languages, "shards": self.writer.close()}


def clean(
    folder: Path,
    settings: CleanSettings,
    reads: Sequence[Sequence[Output]],
    language_models: Sequence[File | None],
    held_out: Sequence[Output],
    names: Sequence[str],
) -> dict[str, Any]:
    """`reads`, `language_models` and `names` have an entry for each source."""
    held = cache(lambda language: HeldOut(held_out, language))
    sources = [_Source(folder / str(n), cleaning, reads[n]) for n, cleaning in enumerate(settings.sources)]
    for source, model in zip(sources, language_models, strict=True):
        filters, languages = source.settings.filters, source.settings.languages
        if filters.decontaminate and held_out:
            source.held_out = [held(language) for language in languages]
        if filters.language_id and model:
            source.language_checks = [LanguageCheck(model, filters.language_id, language) for language in languages]

    start, filled = 0, False
    while start < HASHES and (walking := [source for source in sources if source.unreached and not source.full]):
        end = min(start + _bucket_width(walking, settings.cap, start), HASHES)
        buckets = [source.judge(source.runs.bucket(start, end)) for source in walking]
        room = (settings.cap or math.inf) - sum(source.ledger.kept_bytes for source in sources)
        reasons, filled = _dedup_and_cap(walking, buckets, room)
        for source, rows, reason in zip(walking, buckets, reasons, strict=True):
            source.take(rows.with_columns(reason))
        start = HASHES if filled else end
    crowded = filled and any(source.ledger.kept for source in sources)
    return {"sources": [source.close(name, crowded) for source, name in zip(sources, names, strict=True)]}


def _bucket_width(sources: Sequence[_Source], shared_cap: int | None, start: int) -> int:
    """Under a cap, buckets start small and grow with the distance walked, so little is judged in vain."""
    memory = min(max(BUCKET_BYTES, BYTES_PER_RUN * sum(source.runs.count for source in sources)), 16 * BUCKET_BYTES)
    shares = [memory / sum(source.runs.bytes + ROW_OVERHEAD_BYTES * source.runs.rows for source in sources)]
    capped: list[tuple[int | None, int]] = [(source.settings.cap, source.runs.bytes) for source in sources]
    capped.append((shared_cap, sum(source.runs.bytes for source in sources)))
    shares += [max(cap / size, start / HASHES) / BUCKETS_PER_CAP for cap, size in capped if cap and cap < size]
    return math.ceil(max(min(shares), 1 / sum(source.runs.rows for source in sources)) * HASHES)


def _dedup_and_cap(
    sources: Sequence[_Source], buckets: Sequence[pl.DataFrame], shared_room: float
) -> tuple[list[pl.Series], bool]:
    """Each row's final reason, and whether the shared cap is now full.

    The result is what a walk of one row at a time would give: a row is a duplicate only of a row already kept, and
    a cap stops at the first row that would pass it.
    """
    rows = (
        pl.concat(
            bucket.select(
                HIGH,
                LOW,
                REASON,
                source=pl.lit(n),
                dedup=pl.lit(source.settings.filters.dedup),
                size=text_bytes(source.sides),
                room=pl.lit((source.settings.cap or math.inf) - source.ledger.kept_bytes, pl.Float64),
            )
            for n, (source, bucket) in enumerate(zip(sources, buckets, strict=True))
        )
        .sort(HIGH, LOW, "dedup", maintain_order=True)
        .with_row_index("place")
    )
    reason, passed = pl.col(REASON), pl.col(REASON).is_null()
    repeated = passed & pl.col("dedup") & ~pl.struct(HIGH, LOW, passed).is_first_distinct()
    size = pl.when(passed).then("size").otherwise(0)
    filled = False
    while True:
        walked = rows.with_columns(pl.when(repeated).then(pl.lit("duplicate")).otherwise(reason).alias(REASON))
        over = walked.select(
            "place", "source", own=size.cum_sum().over("source") > pl.col("room"), shared=size.cum_sum() > shared_room
        ).filter(pl.col("own") | pl.col("shared"))
        if over.is_empty():
            return [walked.filter(source=n)[REASON] for n in range(len(sources))], filled
        place, source, own, _ = over.row(0)
        filled = filled or not own
        stopped = (pl.col("place") >= place) & ((pl.col("source") == source) | (not own))
        rows = rows.with_columns(pl.when(stopped).then(pl.lit(OVER_CAP)).otherwise(reason).alias(REASON))
