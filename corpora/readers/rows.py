"""A source's rows, whatever its format: sides are paired, and the chosen range is cut out."""

from collections.abc import Iterator, Sequence

import polars as pl

from corpora.readers.frames import REASON, Reader, Reading
from corpora.readers.plain import read_text
from corpora.readers.records import read_jsonl, read_parquet
from corpora.readers.streams import opened
from corpora.readers.tables import read_pairs, read_tsv
from corpora.settings import Layout
from storage.errors import UserError
from storage.steps import File

READERS: dict[str | None, Reader] = {
    "text": read_text,
    "tsv": read_tsv,
    "pairs": read_pairs,
    "jsonl": read_jsonl,
    "parquet": read_parquet,
}


def read_rows(parts: Sequence[Sequence[File]], layout: Layout, languages: tuple[str, ...]) -> Iterator[pl.DataFrame]:
    """A part is one file, or one for each side. Parts follow one another."""
    first, end = layout.rows or (0, None)
    seen = 0
    for part in parts:
        for frame in _read_file(part[0], layout, languages) if len(part) == 1 else _pair(part, layout, languages):
            chosen = frame[max(first - seen, 0) : None if end is None else max(end - seen, 0)]
            seen += len(frame)
            if len(chosen):
                yield chosen
            if end is not None and seen >= end and len(part) == 1:  # two sides are read on, to compare their lengths
                return


def _read_file(file: File, layout: Layout, languages: tuple[str, ...]) -> Iterator[pl.DataFrame]:
    with opened(file) as stream:
        yield from filter(len, READERS[layout.format](stream, Reading(file.address, layout, languages)))


def _pair(files: Sequence[File], layout: Layout, languages: tuple[str, ...]) -> Iterator[pl.DataFrame]:
    sides = [_read_file(file, layout, (language,)) for file, language in zip(files, languages, strict=True)]
    waiting = [pl.DataFrame(), pl.DataFrame()]
    paired = 0
    while True:
        waiting = [frame if len(frame) else next(side, frame) for frame, side in zip(waiting, sides, strict=True)]
        rows = min(map(len, waiting))
        if not rows:
            break
        source, target = (frame[:rows] for frame in waiting)
        reason = source[REASON].fill_null(target[REASON])
        yield pl.DataFrame({"source": source["text"], "target": target["text"], REASON: reason})
        waiting = [frame[rows:] for frame in waiting]
        paired += rows
    counts = [paired + len(frame) + sum(map(len, side)) for frame, side in zip(waiting, sides, strict=True)]
    if counts[0] != counts[1]:
        raise UserError(
            f"The sides of a pair differ in length: {files[0].address} has {counts[0]} rows and {files[1].address} "
            f"has {counts[1]}. Row n of one must translate row n of the other, blank lines included."
        )
