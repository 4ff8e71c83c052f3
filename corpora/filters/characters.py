"""Text as arrays of classified characters, which the filters' kernels read.

A character is one integer: its lower-case code point, its class, and its width. Digits of every system become ASCII
ones. Widths make lengths comparable between scripts: a Han character says about as much as three Latin letters.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numba import njit
from numpy.typing import NDArray

from corpora.languages import UNSPACED_SCRIPTS, unicode_scripts

kernel = njit(cache=True, nogil=True, error_model="numpy")

SPACE, SYMBOL, DIGIT, LETTER, UNSPACED, MARK = range(6)
"""A mark belongs to the word before it. An unspaced letter is a word by itself."""
LATIN_WIDTH = 2
_WIDTHS = {r"\p{Han}": 6, r"[\p{Hangul}\p{Ethiopic}]": 4, r"[\p{Hiragana}\p{Katakana}ー]": 3}
_CODE_POINTS = 0x33480
"""The last letters lie below this."""

Offsets = NDArray[np.int64]
Codes = NDArray[np.uint32]


class Text(NamedTuple):
    codes: Codes
    offsets: Offsets

    @classmethod
    def of(cls, rows: pl.Series) -> Text:
        """Null counts as empty."""
        array = rows.fill_null("").rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
        _, offsets, data = array.buffers()
        bounds = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(rows) + 1]
        return cls(*_classify(np.frombuffer(data or b"", np.uint8).view(), bounds, _table()))


@kernel
def point(code: int) -> int:
    return code & 0x1FFFFF


@kernel
def kind(code: int) -> int:
    return (code >> 24) & 7


@kernel
def width(code: int) -> int:
    return code >> 28


@cache
def _characters() -> pl.Series:
    points = np.arange(_CODE_POINTS, dtype="<u4")
    points[0xD800:0xE000] = 0xFFFD  # surrogates are not characters
    return pl.Series(list(points.tobytes().decode("utf-32-le")))


def _matching(pattern: str) -> NDArray[np.bool_]:
    return _characters().str.contains(pattern).to_numpy()


@cache
def _table() -> Codes:
    lowered = _characters().str.to_lowercase().str.head(1).str.join("").item()
    points = np.frombuffer(lowered.encode("utf-32-le"), "<u4").copy()
    points[[ord("ς"), ord("ı")]] = ord("σ"), ord("i")
    digits = np.flatnonzero(_matching(r"\p{Nd}"))
    points[digits] = ord("0") + np.arange(len(digits)) % 10  # Unicode lists digits in whole runs from 0 to 9
    unspaced = "".join(rf"\p{{{name}}}" for name in UNSPACED_SCRIPTS)
    classes = {
        MARK: r"[\p{M}\u200C\u200D]",
        UNSPACED: rf"[\p{{L}}&&[{unspaced}ー]]",
        LETTER: r"\p{L}",
        DIGIT: r"\p{Nd}",
        SPACE: r"\s",
    }
    kinds = np.select(list(map(_matching, classes.values())), list(classes), SYMBOL)
    widths = np.select(list(map(_matching, _WIDTHS)), list(_WIDTHS.values()), LATIN_WIDTH)
    return np.asarray(points | kinds << 24 | widths << 28, np.uint32)


@cache
def own_letters(language: str) -> NDArray[np.bool_]:
    """By code point, whether the language's script uses it. Where Unicode lacks the script, all count."""
    try:
        return _matching("|".join(rf"\p{{scx={name}}}" for name in unicode_scripts(language)))
    except pl.exceptions.PolarsError:
        return np.ones(_CODE_POINTS, np.bool_)


@kernel
def _classify(data: NDArray[np.uint8], bounds: Offsets, table: Codes) -> tuple[Codes, Offsets]:
    codes, offsets = np.empty(bounds[-1] - bounds[0], np.uint32), np.zeros(len(bounds), np.int64)
    size = 0
    for row in range(len(bounds) - 1):
        place, end = bounds[row], bounds[row + 1]
        while place < end:
            value, length = np.int64(data[place]), 1
            if value >= 0x80:
                length = 2 if value < 0xE0 else 3 if value < 0xF0 else 4
                value &= 0x7F >> length
                for more in range(1, length):
                    value = value << 6 | (data[place + more] & 0x3F)
            codes[size] = table[value if value < len(table) else 0xFFFD]
            size, place = size + 1, place + length
        offsets[row + 1] = size
    return codes[:size], offsets


@kernel
def lengths(text: Text) -> NDArray[np.float64]:
    """About the length that each row would have in Latin letters."""
    codes, offsets = text
    found = np.empty(len(offsets) - 1)
    for row in range(len(found)):
        total = 0
        for code in codes[offsets[row] : offsets[row + 1]]:
            total += width(code)
        found[row] = total / LATIN_WIDTH
    return found
