"""Tests that need only the row itself. Lengths are weighed by script, never counted in words."""

from collections.abc import Sequence

import polars as pl

from corpora.filters.settings import Rules
from corpora.settings import Kind, text_columns

SHORT_CHARACTERS = 20
"""Up to this length a name or a word such as 'Taxi!' may well be the same on both sides."""


def weighted_length(text: pl.Expr) -> pl.Expr:
    """About the length that the text would have in Latin letters."""
    dense = 2.5 * text.str.count_matches(r"\p{Han}") + text.str.count_matches(r"[\p{Hangul}\p{Ethiopic}]")
    return text.str.len_chars() + dense


def rule_tests(rules: Rules, kind: Kind, languages: Sequence[str]) -> dict[str, pl.Expr]:
    sides = [pl.col(side) for side in text_columns(len(languages))]
    tests = {"no_letters": pl.any_horizontal(~side.str.contains(r"\p{L}") for side in sides)}
    if kind == "mono":
        return tests
    source, target = sides
    same = source.str.to_lowercase() == target.str.to_lowercase()
    if kind == "dictionary":
        return tests | {"identical": same}
    ratio = (weighted_length(source) + 5) / (weighted_length(target) + 5)
    return tests | {
        "too_long": pl.any_horizontal(side.str.len_chars() > rules.max_pair_characters for side in sides),
        "untranslated": same & (source.str.len_chars() > SHORT_CHARACTERS),
        "length_ratio": ~ratio.is_between(1 / rules.max_length_ratio, rules.max_length_ratio),
    }
