"""Rows of columns: TSV, CSV and word lists."""

import csv
import io
from collections.abc import Iterator
from typing import IO

import polars as pl
import pyarrow as pa

from corpora.readers.frames import REASON, Reading, first_reason, in_batches
from corpora.readers.lines import MAX_ROW_BYTES, chunks, lines
from storage.errors import UserError

_LINE, _CELLS = pl.col("line"), pl.col("cells")
_QUOTED = '^"([^"]|"")*"$'
_NUMBER_OR_BLANK = r"^[-+.,\deE]*$"
_FAULTY = "(faulty quotes)"
REGULAR_SHARE = 0.9


def read_tsv(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    return _pick_columns(_unquoted(batch.str.split("\t") for batch in lines(stream, reading.name)), reading)


def _unquoted(batches: Iterator[pl.Series]) -> Iterator[pl.Series]:
    """In TSV, quotes are text, unless a spreadsheet has put them round cells. The first quotes show which."""
    quoted, cell = None, pl.element()
    inner = cell.str.slice(1).str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    for batch in batches:
        if quoted is None:
            cells = batch.explode(empty_as_null=False).drop_nulls()
            cells = cells.filter(~cells.str.contains(_NUMBER_OR_BLANK) & (cells.str.count_matches('"') % 2 == 0))
            if len(marked := cells.filter(cells.str.contains('"', literal=True))):
                wrapped = marked.filter(marked.str.contains(_QUOTED))
                is_telling = wrapped.str.contains('.""|"".').any() or len(wrapped) == len(cells)
                quoted = is_telling and len(wrapped) >= REGULAR_SHARE * len(marked)
        if quoted:  # a cell that a line break or tab has cut makes its row a faulty one, which is counted
            is_cut = _CELLS.list.eval(cell.str.count_matches('"') % 2 == 1).list.any()
            bare = _CELLS.list.eval(pl.when(cell.str.contains(_QUOTED)).then(inner).otherwise(cell))
            batch = batch.to_frame("cells").select(pl.when(is_cut).then(pl.lit([_FAULTY])).otherwise(bare)).to_series()
        yield batch


def read_pairs(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    """A word and its translation, between tabs where the line has any (so phrases work) and else between spaces."""
    line = _LINE.str.strip_chars(" ")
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
    return _pick_columns(
        map(_as_lists, in_batches(_csv_rows(stream, reading), lambda row: sum(map(len, row or ())))), reading
    )


def _csv_rows(stream: IO[bytes], reading: Reading) -> Iterator[list[str] | None]:
    """A row that is not UTF-8 is None. One line with faulty quotes is a row of one cell, so it is counted."""
    decoded = (
        chunk.decode(errors="surrogateescape").replace("\r\n", "\n").replace("\r", " ")
        for chunk in chunks(stream, reading.name)
    )
    csv.field_size_limit(MAX_ROW_BYTES)
    reader = csv.reader(
        (line for chunk in decoded for line in io.StringIO(chunk, newline="\n")),
        delimiter=reading.layout.separator,
        strict=True,
    )
    while True:
        start = reader.line_num + 1
        try:
            row = next(reader)
            "".join(row).encode()
            yield row
        except StopIteration:
            return
        except UnicodeEncodeError:
            yield None
        except csv.Error as error:
            if reader.line_num > start:  # an open quote has swallowed other rows
                raise UserError(
                    f"The row at line {start} of {reading.name} is not CSV ({error}). Close its quotes."
                ) from None
            yield [_FAULTY]


def _as_lists(rows: list[list[str] | None]) -> pl.Series:
    return pl.Series(pa.array(rows, pa.list_(pa.large_string())))


def _usual_width(batch: pl.Series) -> int | None:
    """Where nearly all rows have one width, any other means a stray or missing separator, which shifts columns."""
    widths = batch.list.len().drop_nulls()
    usual = int(widths.mode().sort()[-1]) if len(widths) else 0
    return usual if (widths == usual).sum() >= REGULAR_SHARE * len(widths) else None


def _pick_columns(batches: Iterator[pl.Series], reading: Reading) -> Iterator[pl.DataFrame]:
    """Turn lists of cells into rows. Unless columns are chosen, a row must have exactly one for each side."""
    layout = reading.layout
    places = dict(zip(reading.sides, layout.columns or range(len(reading.sides)), strict=True))
    chosen = bool(layout.columns or layout.field or layout.keep)
    started, width = False, None
    for batch in batches:
        if not started:
            filled = batch.list.join("").str.contains(r"\S").fill_null(True).arg_true()
            if filled.is_empty():
                continue
            names = [name.strip() for name in batch[filled[0] :].head(1).to_list()[0] or []]
            started, width = True, _usual_width(batch[filled]) if chosen else len(places)
            if layout.header or layout.field or layout.keep or (len(names) > 1 and tuple(names) == reading.languages):
                reading.require([*layout.field, *layout.keep], names)
                named = dict(zip(reading.sides, layout.field, strict=False)) | reading.kept
                places |= {column: names.index(name) for column, name in named.items()}
                batch, width = batch[filled[0] + 1 :], len(names) if chosen else width
        needed = max(place + 1 if place >= 0 else -place for place in places.values())
        misshapen = (_CELLS.list.len() < needed) | (_CELLS.list.len() != width if width else False)
        blank = _CELLS.list.join("").str.contains(r"^\s*$")
        tests = {"bad_utf8": _CELLS.is_null(), "empty": misshapen & blank, "bad_columns": misshapen}
        yield batch.to_frame("cells").select(
            *(_CELLS.list.get(place, null_on_oob=True).alias(column) for column, place in places.items()),
            first_reason(tests).alias(REASON),
        )
