"""Tests that need only the row itself. Nothing here counts words, and lengths are weighed by script."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from corpora.filters.characters import (
    DIGIT,
    LATIN_WIDTH,
    LETTER,
    SPACE,
    Text,
    kernel,
    kind,
    own_letters,
    point,
    width,
)
from corpora.filters.comparisons import copied_shares, numbers_differ
from corpora.filters.settings import Rules
from corpora.filters.shingles import repeated_shares
from corpora.settings import Kind

SHORT = 20
"""Up to this length, a row may well be a name, a number, or a word such as 'Taxi!' that is the same in any language."""
MIN_SHINGLES = 8
_ELEMENTS = "[abiup]|em|strong|span|div|font|img|li|[uo]l|table|t[rdh]|h[1-6]|script|style|html|head|body|meta|input"
_TAG = rf"(?i)</(?:{_ELEMENTS})>|<(?:{_ELEMENTS})\s[^<>=]*=[^<>]*>|<br ?/?>|&nbsp;"
_MISDECODED = r"\uFFFD|Ã[\xA1-\xBF]|â€|[ÐÑ][\xA1-\xBF][ÐÑ]"
"""Replacement characters, and what UTF-8 looks like when it is read as Latin-1."""

Verdicts = NDArray[np.bool_]


@kernel
def _measure(text: Text, own: Verdicts) -> NDArray[np.float64]:
    """In Latin letters, each row's length, its visible part, its digits, its letters, and those of its own script."""
    codes, offsets = text
    found = np.empty((5, len(offsets) - 1))
    for row in range(len(offsets) - 1):
        length = visible = digits = letters = native = 0
        for code in codes[offsets[row] : offsets[row + 1]]:
            what, size = kind(code), width(code)
            length += size
            visible += size * (what != SPACE)
            digits += size * (what == DIGIT)
            letters += size * (what >= LETTER)
            native += size * (what >= LETTER and own[point(code)])
        found[0, row] = length
        found[1, row] = visible
        found[2, row] = digits
        found[3, row] = letters
        found[4, row] = native
    return found / LATIN_WIDTH


def apply_rules(
    rules: Rules, row_kind: Kind, languages: Sequence[str], sides: Sequence[pl.Series]
) -> dict[str, Verdicts]:
    """For each reason, in order, the rows that it holds against."""
    if row_kind == "dictionary":
        source, target = (side.fill_null("").str.to_lowercase() for side in sides)
        wordless = ~(source.str.contains(r"\p{L}") & target.str.contains(r"\p{L}"))
        return {"no_letters": wordless.to_numpy(), "identical": (source == target).to_numpy()}
    texts, found = [Text.of(side) for side in sides], dict[str, Verdicts]()
    long = np.zeros(len(sides[0]), np.bool_)
    for side, text, language in zip(sides, texts, languages, strict=True):
        length, visible, digits, letters, native = _measure(text, own_letters(language))
        long |= letters > SHORT
        worded = letters + digits * (row_kind == "bitext")  # a number alone is a fair translation of a number
        marks = {
            name: side.str.count_matches(pattern).fill_null(0).to_numpy()
            for name, pattern in (("tags", _TAG), ("misdecoded", _MISDECODED))
        }
        tests = {
            "no_letters": worded == 0,
            "too_short": length < rules.min_characters,
            "too_long": (length > rules.max_pair_characters) & (row_kind == "bitext"),
            "markup": marks["tags"] > rules.max_marks_per_character * length,
            "misdecoded": marks["misdecoded"] > rules.max_marks_per_character * length,
            "few_letters": (length > SHORT)
            & (np.maximum(worded, letters + digits / 4) < rules.min_letter_share * visible),
            "script": (letters > SHORT) & (native < rules.min_script_share * letters),
            "repetition": repeated_shares(text, MIN_SHINGLES) > rules.max_repeated_share,
        }
        found = {reason: test | found.get(reason, False) for reason, test in tests.items()}
    if row_kind == "mono":
        return found
    untranslated = long & (copied_shares(*texts) > rules.max_copied_share)
    return {"untranslated": untranslated, **found, "numbers": numbers_differ(*texts) & rules.numbers}
