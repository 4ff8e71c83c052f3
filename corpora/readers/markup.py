"""Formats that look like XML but that no XML parser would accept, so they are scanned for their tags."""

import re
from collections.abc import Iterator
from typing import IO

import polars as pl
import pyarrow as pa

from corpora.readers.frames import REASON, Reading, any_null, first_reason
from corpora.readers.lines import check_row_size, chunks, decode, lines
from corpora.readers.plain import text_frame
from storage.errors import UserError

_ESCAPES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'", "&#39;": "'", "&amp;": "&"}
_ESCAPES |= {"&#91;": "[", "&#93;": "]", "&#124;": "|"}  # Moses' own
_RECORD = pl.col("record")


def unescaped(text: pl.Expr) -> pl.Expr:
    return text.str.replace_many(_ESCAPES)


def read_sgml(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    """The `<seg>` elements of WMT's .sgm files, which hold bare ampersands, and of IWSLT's XML."""
    text = _RECORD.str.extract(r"(?is)^[^>]*>(.*?)</seg>").fill_null(
        pl.when(_RECORD.str.contains("^[^>]*/>")).then(pl.lit(""))
    )
    return _scan(stream, reading, rb"<(?:seg|SEG)(?=[\s>])", {"text": unescaped(text.str.strip_chars(" \r\n"))})


def read_iwslt(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    """IWSLT's train.tags files, in which a line that starts with a tag describes a talk."""
    for batch in lines(stream, reading.name):
        yield text_frame(batch.filter(~batch.str.contains(r"^\s*<").fill_null(False)).str.strip_chars(" "))


def read_wikiextractor(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    body = _RECORD.str.replace(r"^[^\n]*\n?", "").str.strip_chars_end().str.strip_suffix("</doc>").str.strip_chars()
    fields = {name: _RECORD.str.extract(rf'^[^\n]*?\b{name}="([^"]*)"') for name in ("id", "url", "title")}
    return _scan(
        stream,
        reading,
        rb"<doc (?=id=|url=|title=)",
        {"text": body.str.replace_all("\r\n", "\n", literal=True), **fields},
    )


def read_arabic_news(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    """The 1.5-billion-word Arabic corpus. Its records' own tags are often misspelt, but each begins with `<ID>`."""
    tags = {"text": "Text", "url": "URL", "headline": "Head?line", "dateline": "Dateline"}
    fields = {name: _RECORD.str.extract(rf"(?is)<{tag}>(.*?)</{tag}>").str.strip_chars() for name, tag in tags.items()}
    return _scan(stream, reading, rb"<ID>", {**fields, "id": _RECORD.str.extract("^([^<]*)")})


def _scan(stream: IO[bytes], reading: Reading, start: bytes, fields: dict[str, pl.Expr]) -> Iterator[pl.DataFrame]:
    reading.require(reading.layout.keep, fields)
    wanted = {column: fields[name] for column, name in {"text": "text", **reading.kept}.items()}
    tests = {"bad_utf8": _RECORD.is_null(), "bad_markup": any_null(["text"])}
    for records in _records(stream, reading, re.compile(start)):
        frame = decode(pa.array(records, pa.large_binary())).to_frame("record").with_columns(**wanted)
        yield frame.select(*wanted, first_reason(tests).alias(REASON))


def _records(stream: IO[bytes], reading: Reading, start: re.Pattern[bytes]) -> Iterator[list[bytes]]:
    """What lies between one start and the next."""
    unfinished: bytes | None = None
    for chunk in chunks(stream, reading.name):
        before, *found = start.split(chunk)
        if unfinished is not None:
            found.insert(0, unfinished + before)
        if found:
            unfinished = found.pop()
            check_row_size(len(unfinished), reading.name, "Check `format`.")
            yield found
    if unfinished is None:
        raise UserError(f"{reading.name} holds no record in the format '{reading.layout.format}'. Check `format`.")
    yield [unfinished]
