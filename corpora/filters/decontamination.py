"""Keeping the tasks' validation and test text out of training data."""

from collections.abc import Sequence

import polars as pl

from corpora.filters.characters import Text, lengths
from corpora.languages import common_code
from corpora.shards import text_sources
from corpora.text import matching_form
from storage.steps import Output

MIN_LETTERS = 20
"""Shorter held-out text may be a common phrase, so only a row that holds nothing else counts as its copy."""


class HeldOut:
    """One language's held-out text. Matching ignores case, punctuation and spacing."""

    def __init__(self, held_out: Sequence[Output], language: str) -> None:
        found = [pl.Series(dtype=pl.String)]
        for source in (source for output in held_out for source in text_sources(output)):
            columns = [
                column
                for own in source.languages
                if common_code(own) == common_code(language)
                for column in source.columns(own)
            ]
            found += [pl.Series(table[column]) for column in columns for table in source.tables()]
        self._all = matching_form(pl.concat(found), spaced=False).unique()
        self._distinctive = self._all.filter(lengths(Text.of(self._all)) >= MIN_LETTERS)

    def match(self, text: pl.Series) -> tuple[pl.Series, pl.Series]:
        """Which rows contain distinctive held-out text, and which equal any held-out text."""
        if self._all.is_empty():
            none = pl.repeat(False, len(text), eager=True)
            return none, none
        form = matching_form(text, spaced=False)
        return pl.select(pl.lit(form).str.contains_any(pl.lit(self._distinctive).implode())).to_series(), form.is_in(
            self._all.implode()
        )

    def found_in(self, text: pl.Series) -> pl.Series:
        """The held-out texts that `match` would find, in their form for matching."""
        form = matching_form(text, spaced=False)
        inside = pl.select(pl.lit(form).str.extract_many(pl.lit(self._distinctive).implode(), overlapping=True))
        return pl.concat([inside.to_series().explode(), self._all.filter(self._all.is_in(form.implode()))]).unique()

    @staticmethod
    def is_among(text: pl.Series, found: pl.Series) -> pl.Series:
        form = matching_form(text, spaced=False)
        return form.is_in(found.drop_nulls().implode()) & (form != "")


def is_contaminated(sides: Sequence[pl.Series], held_out: Sequence[HeldOut]) -> pl.Series:
    contains, equals = zip(*(held.match(side) for side, held in zip(sides, held_out, strict=True)), strict=True)
    return pl.select(pl.any_horizontal(*map(pl.lit, contains)) | pl.all_horizontal(*map(pl.lit, equals))).to_series()
