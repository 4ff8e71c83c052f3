"""Cleaned word lists, as the alignment filter and the lexicon read them."""

from collections.abc import Iterator, Sequence

import opencc
import polars as pl

from corpora.languages import script
from corpora.shards import text_sources
from corpora.text import normalise
from storage.steps import Output

_CONVERSIONS = {"Hans": "t2s", "Hant": "s2t"}


def word_pairs(word_lists: Sequence[Output]) -> Iterator[dict[str, pl.Series]]:
    """Each shard's two sides, by language, without punctuation round the words.

    Chinese is put in the recipe's own script: MUSE's list is Traditional, and most corpora are Simplified.
    """
    for source in (source for output in word_lists for source in text_sources(output)):
        for table in source.tables():
            yield {
                language: _tidy(pl.Series(table[source.columns(language)[0]]), language)
                for language in source.languages
            }


def _tidy(words: pl.Series, language: str) -> pl.Series:
    words = normalise(words, keep_lines=False).str.replace_all(r"^[\p{P}\p{S} ]+|[\p{P}\p{S} ]+$", "")
    if script(language) not in _CONVERSIONS:
        return words
    return pl.Series(opencc.OpenCC(_CONVERSIONS[script(language)]).convert("\n".join(words.to_list())).split("\n"))
