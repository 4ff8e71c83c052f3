"""Text as the corpus stages see it: its normal form, its form for matching, and its sentences."""

import unicodedata

import numpy as np
import polars as pl
from numpy.typing import NDArray

from corpora.vocabulary import INVISIBLE, SPACES

_UNTIDY = rf"{INVISIBLE}|[{SPACES}--[ \n]]|  | \n|\n |\n\n"
_MAY_COMPOSE = r"[^\x00-\u02FF\u2010-\u2027]"

# A full stop ends a sentence unless it follows what looks like an initial, a title or an ordinal.
_CLOSERS = r"""["'”’»)\]]*"""
_WORD_END = r"""(?:\p{Ll}{3}| \p{Ll}{2}|\p{Lu}{2}|[\p{Lo}\p{M}]{2}|\d{3}|["”’»)\]])"""
_SPACED_END = rf"((?:{_WORD_END}\.|[!?…।॥؟۔።։]){_CLOSERS}) (\P{{Ll}})"
_UNSPACED_END = r"([。！？]+[」』”’）]*) ?"


def normalise(text: pl.Series, *, keep_lines: bool) -> pl.Series:
    """NFC, with no control characters and single spaces. Joiners and combining marks stay."""
    if not keep_lines:
        text = text.str.replace_all("\n", " ", literal=True)
    untidy = text.str.contains(_UNTIDY).arg_true()
    if len(untidy):
        tidy = text[untidy].str.replace_all(INVISIBLE, "").str.replace_all(rf"[{SPACES}--[ \n]]", " ")
        tidy = tidy.str.replace_all("  +", " ").str.replace_all(r" \n[ \n]*|\n[ \n]+", "\n")
        text = text.clone().scatter(untidy, tidy)
    unsure = text.str.contains(_MAY_COMPOSE).arg_true()
    if len(unsure):  # Python's check for text that is already normal beats Polars' normaliser threefold
        composed = [unicodedata.normalize("NFC", row) for row in text[unsure].to_list()]
        text = text.clone().scatter(unsure, pl.Series(composed, dtype=pl.String))
    return text.str.strip_chars(" \n")


def matching_form(text: pl.Series, *, spaced: bool) -> pl.Series:
    """Case-folded words and numbers, each between spaces or with none. Marks stay, since they tell words apart."""
    folded = normalise(text, keep_lines=False).str.to_lowercase().str.replace_many({"ß": "ss", "ς": "σ"})
    words = folded.str.replace_all(r"[^\p{L}\p{M}\p{N} ]+", " ")
    return (" " + words + " ").str.replace_all("  +", " ") if spaced else words.str.replace_all(" ", "", literal=True)


def sentences(text: pl.Series) -> pl.Series:
    """The sentences of normalised rows, one after another. A line's end also ends a sentence."""
    return sentences_with_rows(text)[0]


def sentences_with_rows(text: pl.Series) -> tuple[pl.Series, NDArray[np.int64]]:
    """Also the row that each comes from."""
    marked = text.str.replace_all(_SPACED_END, "$1\n$2").str.replace_all(_UNSPACED_END, "$1\n")
    lists = marked.fill_null("").str.split("\n")
    found, rows = lists.explode(), np.repeat(np.arange(len(text)), lists.list.len().to_numpy())
    filled = (found != "").arg_true()
    return found[filled], rows[filled.to_numpy()]
