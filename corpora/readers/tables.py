"""Rows of columns: TSV, in which quotes mean nothing, CSV, in which they do, and word lists."""

import csv
from collections.abc import Iterator
from typing import IO

import polars as pl
import pyarrow as pa

from corpora.readers.frames import REASON, Reading, first_reason, in_batches
from corpora.readers.lines import MAX_ROW_BYTES, lines
from storage.errors import UserError

_LINE, _CELLS = pl.col("line"), pl.col("cells")
REGULAR_SHARE = 0.9


def read_tsv(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    return _pick_columns((batch.str.split("\t") for batch in lines(stream, reading.name)), reading)


def read_pairs(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    """A word and its translation, between tabs where the line has any (so phrases work) and else between spaces."""
    line = _LINE.str.strip_chars(" \t")
    cells = (
        pl.when(line.str.contains("\t")).then(line.str.extract_all("[^\t]+")).otherwise(line.str.extract_all("[^ ]+"))
    )
    batches = (batch.to_frame("line").select(cells).to_series() for batch in lines(stream, reading.name))
    return _pick_columns(batches, reading)


def read_glossary(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    """A word, then each of its translations, between tabs. Every translation makes a row."""

    def pairs(batch: pl.Series) -> pl.Series:
        cells = _LINE.str.extract_all("[^\t]+")
        spread = batch.to_frame("line").with_columns(word=cells.list.first(), other=cells.list.slice(1))
        pair = pl.concat_list("word", "other").list.drop_nulls()
        return spread.explode("other", empty_as_null=True).select(pl.when(_LINE.is_not_null()).then(pair)).to_series()

    return _pick_columns(map(pairs, lines(stream, reading.name)), reading)


def read_csv(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    unreadable = False

    def text() -> Iterator[str]:
        nonlocal unreadable
        for batch in lines(stream, reading.name):
            for line in batch.str.replace_all("\r", " ", literal=True).to_list():
                unreadable = unreadable or line is None
                yield f"{line or ''}\n"

    def rows() -> Iterator[list[str] | None]:
        nonlocal unreadable
        csv.field_size_limit(MAX_ROW_BYTES)
        reader, start = csv.reader(text(), delimiter=reading.layout.separator, strict=True), 1
        try:
            for row in reader:
                yield None if unreadable else row
                unreadable, start = False, reader.line_num + 1
        except csv.Error as error:
            raise UserError(
                f"The row at line {start} of {reading.name} is not CSV ({error}). "
                "Close its quotes, or check `separator`."
            ) from None

    batches = in_batches(rows(), lambda row: sum(map(len, row or ())))
    return _pick_columns(map(_as_lists, batches), reading)


def _as_lists(rows: list[list[str] | None]) -> pl.Series:
    return pl.Series(pa.array(rows, pa.list_(pa.large_string())))


def _usual_width(batch: pl.Series) -> int:
    """Where nearly all rows have one width, a wider one holds a stray separator, which shifts the later columns."""
    widths = batch.list.len().drop_nulls()
    usual = int(widths.mode().sort()[-1]) if len(widths) else 0
    return usual if (widths == usual).sum() >= REGULAR_SHARE * len(widths) else 2**31 - 1


def _pick_columns(batches: Iterator[pl.Series], reading: Reading) -> Iterator[pl.DataFrame]:
    """Turn lists of cells into rows. Unless columns are chosen, a row must have exactly one for each side."""
    layout = reading.layout
    places = dict(zip(reading.sides, layout.columns or range(len(reading.sides)), strict=True))
    chosen = bool(layout.columns or layout.field or layout.keep)
    needs_header = bool(layout.header or layout.field or layout.keep)
    widest = 0
    for batch in batches:
        if needs_header:
            filled = batch.list.join("").str.contains(r"\S").fill_null(True).arg_true()
            if filled.is_empty():
                continue
            names = [name.strip() for name in batch[filled[0] :].head(1).to_list()[0] or []]
            reading.require([*layout.field, *layout.keep], names)
            named = dict(zip(reading.sides, layout.field, strict=False)) | {name: name for name in layout.keep}
            places |= {column: names.index(name) for column, name in named.items()}
            batch, needs_header = batch[filled[0] + 1 :], False
        needed = max(place + 1 if place >= 0 else -place for place in places.values())
        widest = widest or (_usual_width(batch) if chosen else needed)
        misshapen = ~_CELLS.list.len().is_between(needed, max(needed, widest))
        blank = _CELLS.list.join("").str.contains(r"^\s*$")
        tests = {"bad_utf8": _CELLS.is_null(), "empty": misshapen & blank, "bad_columns": misshapen}
        yield batch.to_frame("cells").select(
            *(_CELLS.list.get(place, null_on_oob=True).alias(column) for column, place in places.items()),
            first_reason(tests).alias(REASON),
        )
