"""What every reader is given, and the frames that it gives back."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import polars as pl

from corpora.readers.lines import CHUNK_BYTES
from corpora.settings import LABEL, Kind, Layout, row_columns
from storage.errors import UserError, suggest

REASON = "__reason"
"""The column that says why a row is dropped. It is null for a row that is still kept."""
MAX_FRAME_ROWS = 50_000


@dataclass(frozen=True)
class Reading:
    """One stream to read: `languages` has an entry for each language that it holds."""

    name: str
    layout: Layout
    kind: Kind
    languages: tuple[str, ...]

    @property
    def sides(self) -> list[str]:
        return row_columns(self.kind, self.languages, self.layout)

    @property
    def fields(self) -> tuple[str, ...]:
        if self.kind == "classification":
            return self.layout.field or ("premise", "hypothesis", LABEL)
        return self.layout.field or (("text",) if len(self.languages) == 1 else self.languages)

    @property
    def kept(self) -> dict[str, str]:
        """The further fields to read, by column."""
        return {column_of(field): field for field in self.layout.keep}

    def require(self, wanted: Iterable[str], present: Iterable[str]) -> None:
        present = list(present)
        for field in wanted:
            if field not in present:
                raise UserError(
                    f"{self.name} has no field '{field}'. {suggest(field, present)} See `field` and `separator`."
                )


Reader = Callable[[IO[bytes], Reading], Iterator[pl.DataFrame]]


def column_of(field: str) -> str:
    """A field that is only tested may have the name of a column of text, which it must not replace."""
    return f"__{field}" if field in ("text", "source", "target", "first", "second", LABEL) else field


def as_text(field: pl.Series) -> pl.Series:
    return (
        field.list.eval(pl.element().cast(pl.String)).list.join(" ")
        if field.dtype == pl.List
        else field.cast(pl.String)
    )


def first_reason(tests: dict[str, pl.Expr]) -> pl.Expr:
    """The name of the first test that holds, or null."""
    return pl.coalesce(*(pl.when(test).then(pl.lit(name)) for name, test in tests.items()), pl.lit(None, pl.String))


def any_null(columns: Iterable[str]) -> pl.Expr:
    return pl.any_horizontal(pl.col(column).is_null() for column in columns)


def in_batches(rows: Iterable[Any], size: Callable[[Any], int]) -> Iterator[list[Any]]:
    """For readers that parse one row at a time."""
    batch, filled = [], 0
    for row in rows:
        batch.append(row)
        filled += size(row)
        if filled > CHUNK_BYTES or len(batch) == MAX_FRAME_ROWS:
            yield batch
            batch, filled = [], 0
    yield batch


def text_frames(rows: Iterable[tuple[str | None, ...]], columns: list[str]) -> Iterator[pl.DataFrame]:
    """Each row is its columns' text, then its reason."""
    for batch in in_batches(rows, lambda row: sum(map(len, filter(None, row)))):
        yield pl.DataFrame(batch, dict.fromkeys([*columns, REASON], pl.String), orient="row")
