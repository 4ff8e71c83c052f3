"""Hashes of spellings that can be put together piece by piece.

A word's hash is `h = (h + byte) * MULTIPLIER` over its case-folded UTF-8 bytes, from a start that depends on its
language. Running that over one piece is `h = h * power + term`, so a kernel finds a word from its token ids alone,
in whatever case it is written and however it was cut into pieces.
"""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

MULTIPLIER = 0x9E3779B97F4A7C15
_WRAP = 2**64 - 1
_DOTS = str.maketrans("İı", "ii")  # Turkish pairs I with ı and İ with i; folding all four needs no locale


def fold(text: str) -> str:
    return text.translate(_DOTS).casefold()


def language_start(language: str) -> int:
    return xxhash.xxh3_64_intdigest(language.encode())


def extend(state: int, spelling: bytes) -> int:
    for byte in spelling:
        state = (state + byte) * MULTIPLIER & _WRAP
    return state


def is_punctuation(text: str) -> bool:
    return all(unicodedata.category(character)[0] in "PS" for character in text)


def piece_table(pieces: Sequence[bytes], size: int) -> dict[str, NDArray[Any]]:
    """For every id: its term and power, without the word-start mark, and whether it is part of a word at all."""
    spellings: list[bytes] = [b""] * size
    wordlike = np.zeros(size, np.bool_)
    for n, piece in enumerate(pieces):
        text = piece.removeprefix(b" ").decode(errors="surrogateescape")  # a piece may be part of a character
        spellings[n], wordlike[n] = fold(text).encode(errors="surrogateescape"), not is_punctuation(text)
    return {"wordlike": wordlike, **_terms(spellings), "space": np.array([extend(0, b" "), MULTIPLIER], np.uint64)}


def _terms(spellings: Sequence[bytes]) -> dict[str, NDArray[np.uint64]]:
    return {
        "term": np.array([extend(0, spelling) for spelling in spellings], np.uint64),
        "power": np.array([pow(MULTIPLIER, len(spelling), 2**64) for spelling in spellings], np.uint64),
    }
