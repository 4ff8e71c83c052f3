"""Rows of named fields: JSON Lines, Parquet and SQuAD JSON."""

import codecs
import io
from collections.abc import Iterator
from typing import IO, Any

import orjson
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from corpora.readers.frames import REASON, Reading, any_null, first_reason, in_batches
from corpora.readers.lines import CHUNK_BYTES, check_row_size, chunks, decode
from corpora.settings import LABEL
from storage.errors import UserError

MAX_PARQUET_BATCH_ROWS = 1024
MAX_JSON_BYTES = 500 * 10**6
"""SQuAD JSON is parsed whole. The largest public set has a tenth of this."""
QUESTION = {
    "id": pa.string(),
    "context": pa.string(),
    "question": pa.string(),
    "answers": pa.list_(pa.string()),
    "starts": pa.list_(pa.int64()),
}


def read_jsonl(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    unseen = dict.fromkeys([*reading.fields, *reading.layout.keep])
    present: list[str] = []
    for chunk in chunks(stream, reading.name):
        lines = chunk.split(b"\n")[:-1]
        records = list(map(_parse, lines))
        values = {field: _values(records, field) for field in [*reading.fields, *reading.layout.keep]}
        unseen = {field: None for field in unseen if not any(_has(record, field) for record in records)}
        present = present or next((list(record) for record in records if record), [])
        texts = {
            side: _scalars(values[field]).cast(pl.String) if side == LABEL else _strings(values[field])
            for side, field in zip(reading.sides, reading.fields, strict=True)
        }
        faults = pl.Series(
            [_fault(line) if record is None else None for line, record in zip(lines, records, strict=True)],
            dtype=pl.String,
        )
        reason = pl.lit(faults).fill_null(first_reason({"bad_field": any_null(reading.sides)}))
        kept = {column: _scalars(values[field]) for column, field in reading.kept.items()}
        yield pl.DataFrame(texts | kept).with_columns(reason.alias(REASON))
    if present:
        reading.require(unseen, present)


def _parse(line: bytes) -> dict[str, Any] | None:
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    return record if type(record) is dict else None


def _fault(line: bytes) -> str:
    try:
        return "bad_json" if line.decode().strip() else "empty"
    except UnicodeDecodeError:
        return "bad_utf8"


def _values(records: list[Any], field: str) -> list[Any]:
    """A field of each record. Dots lead into nested objects, unless a record has that very key."""
    direct = [record.get(field) if type(record) is dict else None for record in records]
    outer, dot, inner = field.partition(".")
    if not dot:
        return direct
    nested = _values(_values(records, outer), inner)
    return [deep if value is None else value for value, deep in zip(direct, nested, strict=True)]


def _has(record: Any, field: str) -> bool:
    outer, _, inner = field.partition(".")
    return type(record) is dict and (field in record or _has(record.get(outer), inner))


def _strings(values: list[Any]) -> pl.Series:
    return pl.Series([value if type(value) is str else None for value in values], dtype=pl.String)


def _scalars(values: list[Any]) -> pl.Series:
    """Kept fields hold their JSON type; lists and objects become JSON text."""
    flat = [orjson.dumps(value).decode() if isinstance(value, list | dict) else value for value in values]
    scalars = pl.Series(flat, strict=False)
    return scalars.cast(pl.String) if scalars.dtype == pl.Int128 else scalars  # which Arrow lacks


def read_parquet(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    if not isinstance(getattr(stream, "raw", None), io.FileIO):
        raise UserError(f"{reading.name} is Parquet inside an archive or a compressed file. Unpack it first.")
    file = pq.ParquetFile(stream, buffer_size=CHUNK_BYTES, pre_buffer=False)
    wanted = dict(zip(reading.sides, reading.fields, strict=True)) | reading.kept
    reading.require(
        wanted.values(), [*file.schema_arrow.names, *_flatten(file.schema_arrow.empty_table()).column_names]
    )
    for batches in in_batches(_small_batches(file, sorted(set(wanted.values()))), lambda batch: batch.nbytes):
        if batches:
            table = pa.Table.from_batches(batches)
            flat = _flatten(table)
            columns = dict(zip([*table.column_names, *flat.column_names], [*table.columns, *flat.columns], strict=True))
            frame = pl.DataFrame(
                {
                    column: _text(
                        columns[field].cast(pa.string()) if column == LABEL else columns[field], field, reading
                    )
                    if column in reading.sides
                    else pl.Series(columns[field])
                    for column, field in wanted.items()
                }
            )
            yield frame.with_columns(first_reason({"bad_field": any_null(reading.sides)}).alias(REASON))


def _small_batches(file: pq.ParquetFile, fields: list[str]) -> Iterator[pa.RecordBatch]:
    """A file records its encoded size, and repeated text may be far larger once it is decoded."""
    for group in range(file.num_row_groups):
        size = file.metadata.row_group(group)
        rows = min(max(1, size.num_rows * CHUNK_BYTES // max(1, size.total_byte_size)), MAX_PARQUET_BATCH_ROWS)
        yield from file.iter_batches(rows, [group], fields, use_threads=False)


def _flatten(table: pa.Table) -> pa.Table:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def _text(column: pa.ChunkedArray, field: str, reading: Reading) -> pl.Series:
    try:
        text = decode(column.combine_chunks().cast(pa.large_binary()))
    except pa.ArrowNotImplementedError:
        raise UserError(f"The field '{field}' of {reading.name} holds {column.type}, not text. Set `field`.") from None
    check_row_size(pl.select(pl.lit(text).str.len_bytes().max()).item() or 0, reading.name, "Split such rows.")
    return text


def read_squad(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    """A row for each question. Offsets are as published, right or wrong."""
    reading.require(reading.layout.keep, QUESTION)
    content = stream.read(MAX_JSON_BYTES + 1)
    if len(content) > MAX_JSON_BYTES:
        raise UserError(
            f"{reading.name} is larger than {MAX_JSON_BYTES // 10**6} MB, the limit for SQuAD JSON. Split it."
        )
    try:
        rows = (
            _question(paragraph, question)
            for article in orjson.loads(content.removeprefix(codecs.BOM_UTF8))["data"]
            for paragraph in article["paragraphs"]
            for question in paragraph["qas"]
        )
        for batch in in_batches(rows, lambda row: len(row[1] or "")):
            table = pa.table(list(zip(*batch, strict=True)) or [()] * len(QUESTION), pa.schema(QUESTION))
            yield pl.DataFrame(table).with_columns(first_reason({"bad_field": any_null(reading.sides)}).alias(REASON))
    except (ValueError, KeyError, TypeError) as error:
        cause = f"the key {error} is missing" if isinstance(error, KeyError) else error
        raise UserError(f"{reading.name} is not whole SQuAD JSON in UTF-8: {cause}. Fetch or save it again.") from None


def _question(paragraph: Any, question: Any) -> tuple[Any, ...]:
    """Without its text, if any part of it is missing."""
    try:
        answers, starts = ([answer[key] for answer in question["answers"]] for key in ("text", "answer_start"))
        if all(type(text) is str for text in [paragraph["context"], question["question"], *answers]):
            return str(question["id"]), paragraph["context"], question["question"], answers, list(map(int, starts))
    except KeyError, TypeError, ValueError:
        pass
    return (None,) * len(QUESTION)
