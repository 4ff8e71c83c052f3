"""Rows of named fields: JSON Lines and Parquet."""

from collections.abc import Iterator
from typing import IO, Any

import orjson
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from corpora.readers.frames import REASON, Reading, any_null, first_reason
from corpora.readers.lines import CHUNK_BYTES, MAX_ROW_BYTES, decode, lines, row_too_long
from storage.errors import UserError


def read_jsonl(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    unseen = dict.fromkeys([*reading.fields, *reading.layout.keep])
    present: list[str] = []
    for batch in lines(stream, reading.name):
        records = [_parse(line) for line in batch.to_list()]
        values = {field: _values(records, field) for field in [*reading.fields, *reading.layout.keep]}
        unseen = {field: None for field in unseen if all(value is None for value in values[field])}
        present = present or next((list(record) for record in records if record), [])
        texts = {
            side: pl.Series([value if type(value) is str else None for value in values[field]], dtype=pl.String)
            for side, field in zip(reading.sides, reading.fields, strict=True)
        }
        tests = {
            "bad_utf8": pl.lit(batch.is_null()),
            "empty": pl.lit(batch.str.contains(r"^\s*$")),
            "bad_json": pl.lit(pl.Series([record is None for record in records])),
            "bad_field": any_null(reading.sides),
        }
        kept = {field: _scalars(values[field]) for field in reading.layout.keep}
        yield pl.DataFrame(texts | kept).with_columns(first_reason(tests).alias(REASON))
    if present:
        reading.require(unseen, present)


def _parse(line: str | None) -> dict[str, Any] | None:
    try:
        record = orjson.loads(line or "")
    except orjson.JSONDecodeError:
        return None
    return record if type(record) is dict else None


def _values(records: list[Any], field: str) -> list[Any]:
    """A field of each record. Dots lead into nested objects, unless a record has that very key."""
    direct = [record.get(field) if type(record) is dict else None for record in records]
    outer, dot, inner = field.partition(".")
    if not dot:
        return direct
    nested = _values(_values(records, outer), inner)
    return [deep if value is None else value for value, deep in zip(direct, nested, strict=True)]


def _scalars(values: list[Any]) -> pl.Series:
    """Kept fields hold their JSON type; lists and objects become JSON text."""
    flat = [orjson.dumps(value).decode() if isinstance(value, list | dict) else value for value in values]
    return pl.Series(flat, strict=False)


def read_parquet(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    try:
        file = pq.ParquetFile(stream, buffer_size=CHUNK_BYTES, pre_buffer=False)
    except pa.ArrowInvalid as error:
        raise OSError(str(error)) from None
    wanted = dict(zip(reading.sides, reading.fields, strict=True)) | {name: name for name in reading.layout.keep}
    reading.require(
        wanted.values(), [*file.schema_arrow.names, *_flatten(file.schema_arrow.empty_table()).column_names]
    )
    for group in range(file.num_row_groups):
        size = file.metadata.row_group(group)
        rows = min(max(1, size.num_rows * CHUNK_BYTES // max(1, size.total_byte_size)), 2**15)
        for batch in file.iter_batches(rows, [group], list(set(wanted.values())), use_threads=False):
            table = pa.Table.from_batches([batch])
            columns = {name: table[name] for name in table.column_names}
            columns |= dict(zip(_flatten(table).column_names, _flatten(table).columns, strict=True))
            frame = pl.DataFrame(
                {
                    column: _text(columns[field], field, reading)
                    if column in reading.sides
                    else pl.Series(columns[field])
                    for column, field in wanted.items()
                }
            )
            yield frame.with_columns(first_reason({"bad_field": any_null(reading.sides)}).alias(REASON))


def _flatten(table: pa.Table) -> pa.Table:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def _text(column: pa.ChunkedArray, field: str, reading: Reading) -> pl.Series:
    try:
        text = decode(column.combine_chunks().cast(pa.large_binary()))
    except pa.ArrowNotImplementedError:
        raise UserError(f"The field '{field}' of {reading.name} holds {column.type}, not text. Set `field`.") from None
    if (text.str.len_bytes() > MAX_ROW_BYTES).any():
        raise row_too_long(reading.name, "Split such rows.")
    return text
