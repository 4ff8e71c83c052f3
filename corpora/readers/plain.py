"""Plain text: a row on each line, or documents between blank lines."""

from collections.abc import Iterator
from typing import IO

import polars as pl

from corpora.readers.frames import REASON, Reading, any_null, first_reason
from corpora.readers.lines import check_row_size, lines


def read_text(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    rows = lines(stream, reading.name)
    if reading.layout.documents == "blank-line":
        rows = _documents(rows, reading.name)
    return map(text_frame, rows)


def text_frame(text: pl.Series) -> pl.DataFrame:
    return text.to_frame("text").with_columns(first_reason({"bad_utf8": any_null(["text"])}).alias(REASON))


def _documents(batches: Iterator[pl.Series], name: str) -> Iterator[pl.Series]:
    """Join the lines between blank ones. A document with an unreadable line is null."""
    unfinished = pl.Series(dtype=pl.String)
    for batch in batches:
        frame = (
            pl.concat([unfinished, batch])
            .to_frame("line")
            .with_columns(cut=pl.col("line").str.contains(r"^\s*$").fill_null(False))
        )
        cuts = frame["cut"].arg_true()
        end = cuts[-1] + 1 if len(cuts) else 0
        unfinished = frame["line"][end:]
        check_row_size(int(unfinished.str.len_bytes().sum()), name, "If it has no blank lines, leave `documents` out.")
        yield _join(frame[:end])
    yield _join(unfinished.to_frame("line").with_columns(cut=False))


def _join(frame: pl.DataFrame) -> pl.Series:
    numbered = frame.with_columns(document=pl.col("cut").cum_sum()).filter(~pl.col("cut"))
    grouped = numbered.group_by("document", maintain_order=True).agg("line")
    return grouped["line"].list.join("\n", ignore_nulls=False)
