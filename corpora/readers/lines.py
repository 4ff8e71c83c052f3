"""Bytes to lines. A line ends at 0x0A and nowhere else, so no stray character can shift a pairing."""

import codecs
from collections.abc import Iterator
from typing import IO

import numpy as np
import polars as pl
import pyarrow as pa

from storage.errors import UserError

CHUNK_BYTES = 8 * 2**20
MAX_ROW_BYTES = 64 * 10**6
OLD_MAC_LINES = 10
"""With no newline at all, this many carriage returns are not stray ones."""


def check_row_size(size: int, name: str, way_out: str) -> None:
    if size > MAX_ROW_BYTES:
        raise UserError(f"{name} holds a row of over {MAX_ROW_BYTES // 10**6} MB, which is the limit. {way_out}")


def chunks(stream: IO[bytes], name: str) -> Iterator[bytes]:
    """Runs of whole lines, each ending in a newline, without the byte-order mark."""
    rest = stream.read(CHUNK_BYTES)
    if rest.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UserError(f"{name} is UTF-16 ('Unicode text'). Save it as UTF-8.")
    if b"\n" not in rest and rest.count(b"\r") >= OLD_MAC_LINES:
        raise UserError(
            f"{name} ends its lines with \\r alone, as old Macs did. Save it with Unix or Windows line ends."
        )
    rest = rest.removeprefix(codecs.BOM_UTF8)
    while more := stream.read(CHUNK_BYTES):
        end = rest.rfind(b"\n") + 1
        if end:
            yield rest[:end]
        else:
            check_row_size(len(rest), name, "Check that its lines end in \\n, and that `format` is right.")
        rest = rest[end:] + more
    if rest:
        yield rest if rest.endswith(b"\n") else rest + b"\n"


def lines(stream: IO[bytes], name: str) -> Iterator[pl.Series]:
    """The lines without their ends. One that is not UTF-8 is null."""
    for chunk in chunks(stream, name):
        offsets = np.concatenate([[0], np.flatnonzero(np.frombuffer(chunk, np.uint8) == 0x0A) + 1])
        raw = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, [None, *map(pa.py_buffer, (offsets, chunk))])
        yield decode(raw).str.strip_suffix("\n").str.strip_suffix("\r")


def decode(raw: pa.Array) -> pl.Series:
    """UTF-8 to text, with null for a value that is not."""
    try:
        return pl.Series(raw.cast(pa.large_string()))
    except pa.ArrowInvalid:
        return pl.Series([_decode_one(value) for value in raw.to_pylist()], dtype=pl.String)


def _decode_one(value: bytes | None) -> str | None:
    try:
        return None if value is None else value.decode()
    except UnicodeDecodeError:
        return None
