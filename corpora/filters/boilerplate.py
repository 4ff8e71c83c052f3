"""Lines such as menus and cookie notices, which stand in many of a source's documents."""

import polars as pl

from corpora.filters.settings import Boilerplate

_SHORT_SENTENCE = r"""^.{0,29}[.!?。！？।؟…۔።။។։] ?["'“”‘’«»」]?$"""
"""Replies such as “Yes.” recur in any fiction."""


def find_boilerplate(sample: pl.Series, settings: Boilerplate) -> list[str]:
    documents = sample.filter(sample.str.contains("\n", literal=True))
    counts = documents.str.split("\n").list.unique().explode().drop_nulls().rename("line").value_counts()
    common = counts.filter(pl.col("count") >= max(settings.min_documents, settings.min_document_share * len(sample)))
    return common["line"].filter(~common["line"].str.contains(_SHORT_SENTENCE)).sort().to_list()


def strip_boilerplate(text: pl.Series, lines: list[str]) -> pl.Series:
    """Rows of one line are left alone. A document that held nothing else becomes empty."""
    stripped = text.str.split("\n").list.filter(~pl.element().is_in(lines)).list.join("\n")
    return stripped.zip_with(text.str.contains("\n", literal=True), text)
