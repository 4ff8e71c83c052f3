"""Rows of columns: TSV, in which quotes mean nothing, and word lists."""

from collections.abc import Iterator
from typing import IO

import polars as pl

from corpora.readers.frames import REASON, Reading, first_reason
from corpora.readers.lines import lines

_CELLS = pl.col("cells")


def read_tsv(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    return pick_columns((batch.str.split("\t") for batch in lines(stream, reading.name)), reading)


def read_pairs(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    """A word and its translation, between tabs where the line has any (so phrases work) and else between spaces."""
    line = pl.col("line").str.strip_chars(" \t")
    cells = (
        pl.when(line.str.contains("\t")).then(line.str.extract_all("[^\t]+")).otherwise(line.str.extract_all("[^ ]+"))
    )
    batches = (batch.to_frame("line").select(cells).to_series() for batch in lines(stream, reading.name))
    return pick_columns(batches, reading)


def pick_columns(batches: Iterator[pl.Series], reading: Reading) -> Iterator[pl.DataFrame]:
    """Turn lists of cells into rows. Unless columns are chosen, a row must have exactly one for each side."""
    layout = reading.layout
    places = dict(zip(reading.sides, layout.columns or range(len(reading.sides)), strict=True))
    chosen = bool(layout.columns or layout.field or layout.keep)
    needs_header = bool(layout.header or layout.field or layout.keep)
    for batch in batches:
        if needs_header and len(batch):
            names = [name.strip() for name in ([] if batch[0] is None else batch[0])]
            reading.require([*layout.field, *layout.keep], names)
            named = dict(zip(reading.sides, layout.field, strict=False)) | {name: name for name in layout.keep}
            places |= {column: names.index(name) for column, name in named.items()}
            batch, needs_header = batch[1:], False
        needed = max(place + 1 if place >= 0 else -place for place in places.values())
        tests = {
            "bad_utf8": _CELLS.is_null(),
            "empty": _CELLS.list.join("").str.contains(r"^\s*$"),
            "bad_columns": _CELLS.list.len() < needed if chosen else _CELLS.list.len() != needed,
        }
        yield batch.to_frame("cells").select(
            *(_CELLS.list.get(place, null_on_oob=True).alias(column) for column, place in places.items()),
            first_reason(tests).alias(REASON),
        )
