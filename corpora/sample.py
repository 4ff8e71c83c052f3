"""The tokenizer's training sample: bounded, seeded, and weighted so that small languages are heard."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import polars as pl

from corpora.hashes import draws
from corpora.settings import TokenizerSettings, text_columns
from corpora.shards import TextSource, read_arrow
from corpora.text import normalise, sentences
from corpora.weights import share_out
from storage.parallel import ordered_map

MAX_SENTENCE_CHARACTERS = 1000
SPARE_LINES = 200


def draw_sample(sources: Sequence[TextSource], settings: TokenizerSettings) -> dict[str, list[str]]:
    """For each language, the distinct sentences with the lowest salted hashes, up to its budget."""
    sizes: Counter[str] = Counter()
    rows: Counter[str] = Counter()
    for source in sources:
        rows.update(dict.fromkeys(source.languages, source.facts["rows_kept"]))
        for table in source.tables():
            for language, side in zip(source.languages, text_columns(len(source.languages)), strict=True):
                sizes[language] += table[side].nbytes - 8 * len(table)  # less the offsets
    salt, sample = f"tokenizer {settings.seed}", {}
    for language, budget in sorted(share_out(sizes, settings.sample, settings.alpha).items()):
        share = 1.5 * budget / sizes[language] + SPARE_LINES / rows[language]
        found = sentences(normalise(_lines(sources, language, share, salt), keep_lines=False))
        found = found.str.head(MAX_SENTENCE_CHARACTERS).unique().sort()
        found = found[draws(found.cast(pl.Binary).to_list(), f"{salt} sentences").argsort(kind="stable")]
        sample[language] = found.filter(found.str.len_bytes().cast(pl.Int64).cum_sum() <= budget).to_list()
    return sample


def _lines(sources: Sequence[TextSource], language: str, share: float, salt: str) -> pl.Series:
    """About `share` of a language's lines. Drawing lines keeps one long document from filling the sample."""
    shards = [(path, side) for source in sources for side in source.columns(language) for path in source.shards]
    return pl.concat(ordered_map(partial(_draw_lines, share, salt), shards))


def _draw_lines(share: float, salt: str, shard: tuple[Path, str]) -> pl.Series:
    lines = pl.Series(read_arrow(shard[0])[shard[1]]).str.split("\n").explode()
    drawn = lines.filter(draws(lines.cast(pl.Binary).to_list(), salt) < share)
    return pl.Series(drawn.to_list(), dtype=pl.String)  # a copy, which lets the shard go
