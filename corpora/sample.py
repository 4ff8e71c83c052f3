"""The tokenizer's training sample: bounded, seeded, and weighted so that small languages are heard."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from corpora.hashes import draws
from corpora.settings import TokenizerSettings, text_columns
from corpora.shards import TextSource, read_arrow, text_sources
from corpora.text import normalise, sentences
from corpora.vocabulary import BYTE_IDS
from corpora.weights import share_out
from storage.errors import UserError
from storage.parallel import ordered_map
from storage.steps import Output

MAX_SENTENCE_CHARACTERS = 1000
SPARE_LINES = 200
MAX_DEFAULT_SIZE = 64_000


def training_sample(texts: Sequence[Output], settings: TokenizerSettings) -> tuple[list[str], int, dict[str, Any]]:
    """The lines, the size of vocabulary to train, and facts for the tokenizer's output."""
    sources = [source for output in texts for source in text_sources(output)]
    sample = draw_sample(sources, settings)
    sizes = {language: sum(len(line.encode()) for line in lines) for language, lines in sample.items()}
    lines = list(chain.from_iterable(sample.values()))
    if not lines:
        raise UserError(f"`tokenizer.sample` ({settings.sample} bytes) has no room for one sentence. Raise it.")
    facts = {"sample_bytes": sizes, "corpus_bytes": sum(source.facts["bytes"] for source in sources)}
    return lines, settings.vocab_size or _default_size(lines, sum(sizes.values())), facts


def _default_size(lines: list[str], sample_bytes: int) -> int:
    """About 4,000 pieces for a megabyte and 28,000 for fifty, beyond the characters themselves."""
    characters = len(set("".join(lines)))
    return BYTE_IDS.stop + characters + min(int(4 * sample_bytes**0.5), MAX_DEFAULT_SIZE)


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
