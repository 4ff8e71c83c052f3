"""How much of a test set occurs in text that was never decontaminated against it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from corpora.filters.decontamination import HeldOut
from corpora.languages import common_code
from corpora.settings import OverlapSettings
from corpora.shards import TextSource, text_sources
from storage.steps import Output


def measure_overlap(
    folder: Path, settings: OverlapSettings, tests: Sequence[Output], texts: Sequence[Output]
) -> dict[str, Any]:
    """For each part of the test set, its rows and those of them with any text in the corpus."""
    corpus = [text_sources(output)[place] for output, place in zip(texts, settings.places, strict=True)]
    parts = []
    for test in tests:
        (rows,) = text_sources(test)
        seen = pl.repeat(False, rows.facts["rows_kept"], eager=True)
        for language in rows.languages:
            held = HeldOut([test], language)
            found = pl.concat([pl.Series(dtype=pl.String), *(held.found_in(text) for text in _texts(corpus, language))])
            for column in rows.columns(language):
                seen |= held.is_among(pl.Series(rows.column(column), dtype=pl.String), found)
        parts.append({"languages": rows.languages, "rows": len(seen), "seen": int(seen.sum())})
    return {"parts": parts}


def _texts(corpus: Sequence[TextSource], language: str) -> Iterator[pl.Series]:
    for source in corpus:
        columns = [
            name
            for own in source.languages
            if common_code(own) == common_code(language)
            for name in source.columns(own)
        ]
        yield from (pl.Series(table[column]) for column in columns for table in source.tables())
