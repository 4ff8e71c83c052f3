"""A source's rows, whatever its format: members are chosen, sides are paired, and rows are selected."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from corpora.formats import ONE_SIDED, archive_type, check_layout, format_of
from corpora.readers import markup, plain, records, tables, trees, wikipedia
from corpora.readers.frames import REASON, Reader, Reading, as_text, column_of
from corpora.readers.streams import choose_member, data_members, matches, reporting_damage, streams
from corpora.reasons import NOT_SELECTED
from corpora.settings import Kind, Layout
from storage.addresses import file_name
from storage.errors import UserError
from storage.steps import File

READERS: dict[str | None, Reader] = {
    "text": plain.read_text,
    "tsv": tables.read_tsv,
    "csv": tables.read_csv,
    "pairs": tables.read_pairs,
    "glossary": tables.read_glossary,
    "jsonl": records.read_jsonl,
    "parquet": records.read_parquet,
    "squad": records.read_squad,
    "sgml": markup.read_sgml,
    "iwslt": markup.read_iwslt,
    "wikiextractor": markup.read_wikiextractor,
    "arabic-news": markup.read_arabic_news,
    "tmx": trees.read_tmx,
    "wmt-xml": trees.read_wmt_xml,
    "mediawiki": wikipedia.read_mediawiki,
}

Side = tuple[File, tuple[str, ...]]
"""A file, with the patterns of its members if it is an archive."""


def read_rows(
    parts: Sequence[Sequence[File]], layout: Layout, kind: Kind, languages: tuple[str, ...]
) -> Iterator[pl.DataFrame]:
    """A part is one file, or one for each side. Parts follow one another."""
    first, end = layout.rows or (0, None)
    seen = 0
    for part in (whole for given in parts for whole in _whole_parts(given, layout.member)):
        sides, reading = _sides(part, layout, kind, languages), Reading("", layout, kind, languages)
        for frame in _read_side(sides[0], reading) if len(sides) == 1 else _pair(sides, reading):
            chosen = frame[max(first - seen, 0) : None if end is None else max(end - seen, 0)]
            seen += len(frame)
            if len(chosen):
                yield chosen
            if end is not None and seen >= end and len(sides) == 1:  # two sides are read on, to compare their lengths
                return


def _whole_parts(part: Sequence[File], members: tuple[str, ...]) -> list[Sequence[File]]:
    """Two archives are the sides of a pair only if the first lacks the second side. Else each is read by itself."""
    if len(part) == len(set(members)) == 2 and any(matches(name, members[1]) for name in data_members(part[0])):
        return [[file] for file in dict.fromkeys(part)]
    return [part]


def _sides(part: Sequence[File], layout: Layout, kind: Kind, languages: tuple[str, ...]) -> list[Side]:
    members = layout.member
    if len(part) == 2:
        return [
            (part[0], members[:1] or _only_member(part[0], languages[:1])),
            (part[1], members[-1:] or _only_member(part[1], languages[1:])),
        ]
    if members:
        paired = kind == "bitext" and len(members) == 2 and layout.format in ONE_SIDED
    else:
        members = _only_member(part[0], languages)
        paired = len(members) == 2
    return [(part[0], (member,)) for member in members] if paired else [(part[0], members)]


def _only_member(file: File, languages: tuple[str, ...]) -> tuple[str, ...]:
    """An archive's one data file or, as in OPUS's Moses archives, the one named after each language."""
    if not archive_type(file_name(file.address)):
        return ()
    names = data_members(file)
    by_language = [[name for name in names if matches(name, f"*.{language}")] for language in languages]
    if all(len(found) == 1 for found in by_language):
        return tuple(found[0] for found in by_language)
    if len(names) != 1:
        raise choose_member(file, names, "does not show which of its files to read")
    return tuple(names)


def _read_side(side: Side, reading: Reading, *, paired: bool = False) -> Iterator[pl.DataFrame]:
    file, patterns = side
    earlier: list[str] = []
    with reporting_damage(file):
        for member, stream in streams(file, patterns):
            name = f"{member} in {file.address}" if patterns else file.address
            if paired and earlier:  # their order could differ between the sides
                raise choose_member(
                    file, [*earlier, member], f"has several members '{patterns[0]}', and a side must be one"
                )
            earlier.append(member)
            try:
                layout = reading.layout.model_copy(
                    update={"format": format_of(member, reading.kind, reading.layout, two_files=paired)}
                )
                if archive_type(member):
                    raise ValueError("it is an archive inside an archive. Unpack the outer one first.")
                check_layout(layout, reading.kind, paired=paired)
            except ValueError as error:
                raise UserError(f"{name}: {error}") from None
            tested = tuple(dict.fromkeys([*layout.keep, *layout.where, *layout.unless]))
            widened = replace(reading, name=name, layout=layout.model_copy(update={"keep": tested}))
            for frame in filter(len, READERS[layout.format](stream, widened)):
                wanted = {*layout.keep, *(records.QUESTION if reading.kind == "qa" else ())}
                yield _select(frame, layout, reading.sides).drop(set(widened.kept) - wanted)


def _select(frame: pl.DataFrame, layout: Layout, sides: Sequence[str]) -> pl.DataFrame:
    def found(field: str, pattern: str) -> pl.Expr:
        return pl.lit(as_text(frame[column_of(field)])).str.contains(f"^(?s:{pattern})$").fill_null(False)

    if layout.unescape:
        frame = frame.with_columns(markup.unescaped(pl.col(sides)))
    tests = [~found(*test) for test in layout.where.items()] + [found(*test) for test in layout.unless.items()]
    if not tests:
        return frame
    return frame.with_columns(pl.col(REASON).fill_null(pl.when(pl.any_horizontal(tests)).then(pl.lit(NOT_SELECTED))))


def _pair(sides: Sequence[Side], reading: Reading) -> Iterator[pl.DataFrame]:
    readers = [
        _read_side(side, replace(reading, languages=(language,)), paired=True)
        for side, language in zip(sides, reading.languages, strict=True)
    ]
    waiting = [pl.DataFrame(), pl.DataFrame()]
    paired = 0
    while True:
        waiting = [frame if len(frame) else next(reader, frame) for frame, reader in zip(waiting, readers, strict=True)]
        rows = min(map(len, waiting))
        if not rows:
            break
        source, target = (frame[:rows] for frame in waiting)
        reason = source[REASON].fill_null(target[REASON])
        yield pl.DataFrame({"source": source["text"], "target": target["text"], REASON: reason})
        waiting = [frame[rows:] for frame in waiting]
        paired += rows
    counts = [paired + len(frame) + sum(map(len, reader)) for frame, reader in zip(waiting, readers, strict=True)]
    if counts[0] != counts[1] and not any(file.partial for file, _ in sides):
        first, second = (" in ".join([*patterns, file.address]) for file, patterns in sides)
        raise UserError(
            f"The sides of a pair differ in length: {first} has {counts[0]} rows and {second} has {counts[1]}. "
            "Row n of one must translate row n of the other, blank lines included."
        )


def names(parts: Sequence[Sequence[File]]) -> str:
    return " and ".join(dict.fromkeys(file.address for file in parts[0])) + (" and the rest" if parts[1:] else "")
