"""The second stage, for each language or pair: filter, dedup and cap its sources in one walk in hash order."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from corpora.filters.decontamination import HeldOut
from corpora.hashes import CHECK, HIGH, LOW
from corpora.judge import FINDINGS, SIGNATURES, Judge, Report, Sightings, mostly_foreign
from corpora.languages import script
from corpora.ledger import Ledger
from corpora.memos import Memo, keys_of, spread_if_heavy
from corpora.readers.frames import REASON
from corpora.reasons import OVER_CAP
from corpora.runs import HASHES, Runs
from corpora.settings import KEPT, CleanSettings, Earlier, SourceCleaning, text_columns
from corpora.walk import MIN_DOCUMENT_BYTES, Walk
from corpora.writers import ROW_OVERHEAD_BYTES, ArrowWriter
from storage.errors import UserError
from storage.machine import cores
from storage.steps import File, Output

BUCKET_BYTES = 8 * 2**20
BYTES_PER_RUN = 2**17
"""Every bucket opens every run, so buckets grow with their number to keep that cost in proportion."""
MAX_BUCKET_BYTES = 128 * 2**20
BUCKETS_PER_CAP = 8
"""For each core. So the buckets in flight when a cap fills are a small part of what it took."""
MIN_VERDICT_ROWS, EARLY_VERDICT_ROWS = 10, 5000
"""From how many rows a source is called mostly foreign: at its end, and before it."""

Bucket = tuple[dict[int, Judge], int, int]


class _Source:
    def __init__(self, folder: Path, settings: SourceCleaning, reads: Sequence[Output], name: str) -> None:
        self.folder, self.settings, self.name = folder, settings, name
        self.sides = text_columns(len(settings.languages))
        self.runs, self.writer, self.ledger = Runs(reads), ArrowWriter(folder, self.sides), Ledger()
        for read in reads:
            self.ledger.inherit(read.path, read.facts)
        self.unreached, self.judged, self.sightings = self.runs.rows, 0, Sightings()
        if self.ledger.dropped["script"] >= max(MIN_VERDICT_ROWS, self.runs.rows + 1):
            scripts = " and ".join(map(script, settings.languages))
            raise mostly_foreign(
                name, "-".join(settings.languages), f"another script than {scripts} (name one as in sr_Latn)"
            )

    def take(self, rows: pl.DataFrame, report: Report) -> None:
        reached = rows.filter(pl.col(REASON).ne_missing(OVER_CAP))
        self.unreached -= len(reached)
        if len(reached):  # how far beyond a cap rows are judged depends on the cores, so no memo may show it
            kept = self.ledger.settle(reached, self.sides)
            self.writer.add(kept.drop(HIGH, LOW, CHECK))
            Memo(self.folder, KEPT).append(keys_of(kept))
            for name, notes in report.notes.items():
                Memo(self.folder, name).append(*notes.through(reached[HIGH][-1]))
        self.judged += rows[HIGH].n_unique()
        self.sightings += report.sightings
        self._refuse_if_foreign(EARLY_VERDICT_ROWS)

    def close(self, crowded_out: bool) -> dict[str, Any]:
        """A source may end up empty only because others hold its rows, or filled a shared cap."""
        self._refuse_if_foreign(MIN_VERDICT_ROWS)
        ledger = self.ledger
        ledger.drop(OVER_CAP, self.unreached)
        if not (
            ledger.kept
            or ledger.dropped["duplicate"]
            or ledger.dropped["near_duplicate"]
            or (crowded_out and self.runs.rows)
        ):
            why = f"of {ledger.read} rows ({ledger.describe()})" if ledger.read else "as it has no rows"
            raise UserError(
                f"Nothing is left of {self.name}, {why}. Check its files, `rows`, languages, cap and filters."
            )
        return {**ledger.write(self.folder), "languages": self.settings.languages, "shards": self.writer.close()}

    def _refuse_if_foreign(self, min_rows: int) -> None:
        for (language, other), rows in self.sightings.most_common(1):
            if rows >= min_rows and rows > self.judged / 2:
                raise mostly_foreign(self.name, language, f"'{other}'")


def clean(
    folder: Path,
    settings: CleanSettings,
    reads: Sequence[Sequence[Output]],
    language_models: Sequence[File | None],
    held_out: Sequence[Output],
    word_list: Output | None,
    names: Sequence[str],
    earlier: Earlier | None = None,
) -> dict[str, Any]:
    """`reads`, `language_models` and `names` have an entry for each source."""
    held = cache(lambda language: HeldOut(held_out, language)) if held_out else None
    sources = [_Source(folder / str(n), cleaning, reads[n], names[n]) for n, cleaning in enumerate(settings.sources)]
    judges = []
    for n, (source, model) in enumerate(zip(sources, language_models, strict=True)):
        memos = _memos(earlier, n, source.settings, model, held_out) if earlier else {}
        judges.append(Judge(settings.kind, source.settings, source.runs, model, held, word_list, source.name, memos))
    walk = Walk(settings.sources, settings.cap, _most_documents(settings, sources))

    def buckets() -> Iterator[Bucket]:
        start = 0
        while start < HASHES and (
            open_ := [n for n, source in enumerate(sources) if source.unreached and not walk.is_full(n)]
        ):
            end = min(start + _bucket_width([sources[n] for n in open_], settings.cap, start), HASHES)
            yield {n: judges[n] for n in open_}, start, end
            start = end

    for reports in spread_if_heavy(_judge, buckets(), lambda reports: all(report.light for report in reports.values())):
        for n, rows in walk.take({n: report.judged for n, report in reports.items()}).items():
            sources[n].take(rows, reports[n])
    crowded = walk.shared_cap_is_full and any(source.ledger.kept for source in sources)
    return {
        "sources": [
            {**source.close(crowded), "calibration": judge.calibration()}
            for source, judge in zip(sources, judges, strict=True)
        ]
    }


def _memos(
    earlier: Earlier, place: int, settings: SourceCleaning, model: File | None, held_out: Sequence[Output]
) -> dict[str, Memo]:
    """Those of the source that had this place before, where they still hold. A signature depends on its text alone."""
    sources, inputs = earlier.origin["settings"]["sources"], earlier.origin["inputs"]
    alike = (
        place < len(sources)
        and sources[place] | {"cap": settings.cap} == settings.model_dump(mode="json")
        and inputs["language_models"][place] == (model and model.digest)
        and inputs["held_out"] == [output.digest for output in held_out]
    )
    names = [SIGNATURES, FINDINGS] if alike else [SIGNATURES]
    return {name: Memo(earlier.output.path / str(place), name) for name in names}


def _judge(bucket: Bucket) -> dict[int, Report]:
    judges, start, end = bucket
    return {n: judge.judge(start, end) for n, judge in judges.items()}


def _most_documents(settings: CleanSettings, sources: Sequence[_Source]) -> int:
    def within(documents: int, cap: int | None) -> int:
        return min(documents, cap // MIN_DOCUMENT_BYTES) if cap else documents

    signing = [source for source in sources if settings.kind == "mono" and source.settings.filters.near_dedup]
    return within(sum(within(source.runs.documents, source.settings.cap) for source in signing), settings.cap)


def _bucket_width(sources: Sequence[_Source], shared_cap: int | None, start: int) -> int:
    """Under a cap, buckets start small and grow with the distance walked, so little is judged in vain."""
    memory = min(max(BUCKET_BYTES, BYTES_PER_RUN * sum(source.runs.count for source in sources)), MAX_BUCKET_BYTES)
    shares = [memory / sum(source.runs.bytes + ROW_OVERHEAD_BYTES * source.runs.rows for source in sources)]
    capped: list[tuple[int | None, int]] = [(source.settings.cap, source.runs.bytes) for source in sources]
    capped.append((shared_cap, sum(source.runs.bytes for source in sources)))
    shares += [
        max(cap / size, start / HASHES) / (BUCKETS_PER_CAP * cores()) for cap, size in capped if cap and cap < size
    ]
    return math.ceil(max(min(shares), 1 / sum(source.runs.rows for source in sources)) * HASHES)
