"""Merging word lists into one lexicon: flat arrays that the noise kernel maps into memory.

The arrays are described where they are read, in `training.batches.lexicon`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from corpora.languages import is_unspaced
from corpora.pieces import Pieces, load_pieces
from corpora.tokenize import encode
from corpora.vocabulary import EOS, Vocabulary
from corpora.weights import ENGLISH
from corpora.word_lists import word_pairs
from dictionaries.settings import LexiconSettings
from dictionaries.spelling import extend, fold, language_start, piece_table
from storage.steps import Output

MAX_ENTRY_CHARACTERS = 100
"""Longer entries are explanations rather than words or phrases."""


def build_lexicon(
    folder: Path, settings: LexiconSettings, word_lists: Sequence[Output], tokenizer: Output
) -> dict[str, Any]:
    vocabulary, model = Vocabulary.of(tokenizer), load_pieces(tokenizer)
    words, links = _number_words(_read_pairs(word_lists))
    links = _connect(words, links, settings.pivot)
    groups = links.group_by("word", "language", maintain_order=True).len()
    entries = groups.group_by("word", maintain_order=True).len()
    headwords = words[entries["word"]]
    arrays = {
        **piece_table(model.spellings(), vocabulary.size),
        **_lookup_table(headwords),
        **_spell(model, words["shown"]),
        "starts": np.array([language_start(language) for language in vocabulary.languages], np.uint64),
        "entry_groups": _offsets(entries["len"].to_numpy()),
        "group_links": _offsets(groups["len"].to_numpy()),
        "links": links["other"].to_numpy().astype(np.int32),
    }
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    return {"entries": dict(sorted(headwords["language"].value_counts().rows())), "links": len(links)}


def _read_pairs(word_lists: Sequence[Output]) -> pl.DataFrame:
    """Both sides of every pair, a row each: the pair's number, the language, and the word as listed."""
    sides, pairs = [], 0
    for shard in word_pairs(word_lists):
        for language, words in shard.items():
            sides.append(words.to_frame("shown").with_row_index("pair", pairs).with_columns(language=pl.lit(language)))
        pairs += len(sides[-1])
    return pl.concat(sides).filter(pl.col("shown").str.len_chars().is_between(1, MAX_ENTRY_CHARACTERS))


def _number_words(sides: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The distinct words of each language, and links between their numbers in both directions."""
    sides = sides.with_columns(folded=pl.Series([fold(word) for word in sides["shown"].to_list()], dtype=pl.String))
    words = sides.group_by("language", "folded").agg(pl.col("shown").max()).sort("language", "folded")
    words = words.with_row_index("word")
    numbered = sides.join(words, on=["language", "folded"]).select("pair", "word")
    return words, numbered.join(numbered.rename({"word": "other"}), on="pair").drop("pair")


def _connect(words: pl.DataFrame, links: pl.DataFrame, pivot: bool) -> pl.DataFrame:
    """Each word's translations with their languages, sorted. A word never translates to its own spelling."""
    language = pl.lit(words["language"].rank("dense"))
    spelling = pl.lit(words["folded"].rank("dense"))
    word, other = pl.col("word"), pl.col("other")
    useful = (language.gather(word) != language.gather(other)) & (spelling.gather(word) != spelling.gather(other))
    links = links.filter(useful).unique()
    if pivot:
        english = links.filter(pl.lit(words["language"] == ENGLISH).gather(word)).rename({"word": "english"})
        through = english.rename({"other": "word"}).join(english, on="english").drop("english")
        links = pl.concat([links, through.filter(useful)]).unique()
    return links.sort("word", "other").with_columns(language=language.gather(other))


def _lookup_table(headwords: pl.DataFrame) -> dict[str, NDArray[Any]]:
    """Sorted hashes, with a directory of their top bits. The start of a longer entry is listed too, as -1."""
    table: dict[int, int] = {}
    for entry, (language, folded) in enumerate(headwords.select("language", "folded").iter_rows()):
        state = language_start(language)
        steps = folded if is_unspaced(language) else folded.replace(" ", "\0 ").split("\0")
        for step in steps:
            state = extend(state, step.encode())
            table.setdefault(state, -1)
        table[state] = entry
    keys = np.fromiter(table, np.uint64, len(table))
    order = keys.argsort()
    bits = max(1, len(table).bit_length())
    directory = np.searchsorted(keys[order] >> np.uint64(64 - bits), np.arange(2**bits + 1, dtype=np.uint64))
    return {
        "keys": keys[order],
        "entries": np.fromiter(table.values(), np.int32, len(table))[order],
        "directory": directory.astype(np.int32),
    }


def _spell(model: Pieces, words: pl.Series) -> dict[str, NDArray[Any]]:
    """Token ids for every word. Lists are often lower-cased, so a word is capitalised where the vocabulary knows
    it better that way, as with German nouns and with names."""
    words, capitalised = " " + words, " " + words.str.head(1).str.to_uppercase() + words.str.slice(1)
    listed, raised = (np.diff(np.flatnonzero(encode(model, form) == EOS), prepend=-1) for form in (words, capitalised))
    ids = encode(model, capitalised.zip_with(pl.Series(raised < listed), words))
    return {"word_tokens": _offsets(np.minimum(listed, raised) - 1), "tokens": ids[ids != EOS].astype(np.int32)}


def _offsets(lengths: NDArray[Any]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
