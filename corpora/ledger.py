"""The ledger: every row read is either kept or dropped for one reason."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from corpora.readers.frames import REASON
from corpora.reasons import CAUSES
from storage.errors import UserError

SAMPLES = "dropped.json"
SAMPLES_PER_REASON = 5
SAMPLE_CHARACTERS = 300


@dataclass
class Ledger:
    kept: int = 0
    kept_bytes: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    samples: dict[str, list[list[str | None]]] = field(default_factory=dict)
    """The first few dropped rows of each reason, as lists of sides."""

    @property
    def read(self) -> int:
        return self.kept + self.dropped.total()

    def settle(self, frame: pl.DataFrame, sides: Sequence[str]) -> pl.DataFrame:
        """Count a frame's rows, and return those that have no reason against them."""
        for (reason,), rows in frame.filter(pl.col(REASON).is_not_null()).select(REASON, *sides).group_by(REASON):
            shown = rows.head(SAMPLES_PER_REASON).select(pl.col(sides).str.head(SAMPLE_CHARACTERS))
            self.drop(reason, len(rows), [list(row) for row in shown.rows()])
        kept = frame.filter(pl.col(REASON).is_null()).drop(REASON)
        self.kept += len(kept)
        self.kept_bytes += int(kept.select(text_bytes(sides)).to_series().sum())
        return kept

    def drop(self, reason: str, rows: int, samples: Sequence[list[str | None]] = ()) -> None:
        if rows:
            self.dropped[reason] += rows
            self.samples[reason] = [*self.samples.get(reason, []), *samples][:SAMPLES_PER_REASON]

    def inherit(self, folder: Path, facts: dict[str, Any]) -> None:
        """Take over the drops of an earlier stage."""
        samples = json.loads((folder / SAMPLES).read_bytes())
        for reason, rows in facts["dropped"].items():
            self.drop(reason, rows, samples[reason])

    def write(self, folder: Path) -> dict[str, Any]:
        """Store the samples, and return the counts as facts."""
        (folder / SAMPLES).write_text(json.dumps(self.samples, ensure_ascii=False, sort_keys=True), encoding="utf-8")
        dropped = dict(sorted(self.dropped.items()))
        return {"rows_read": self.read, "rows_kept": self.kept, "bytes": self.kept_bytes, "dropped": dropped}

    def refuse_if_malformed(self, name: str) -> None:
        malformed = {reason: self.dropped[reason] for reason in CAUSES}
        if sum(malformed.values()) > self.read / 2:
            raise UserError(
                f"{sum(malformed.values())} of {self.read} rows of {name} are malformed. "
                f"Likely cause: {CAUSES[max(malformed, key=lambda reason: malformed[reason])]}."
            )

    def describe(self) -> str:
        return ", ".join(f"{reason}: {rows}" for reason, rows in self.dropped.most_common())


def text_bytes(sides: Sequence[str]) -> pl.Expr:
    """What a row counts towards a cap."""
    return pl.sum_horizontal(pl.col(side).str.len_bytes().cast(pl.Int64) for side in sides)
