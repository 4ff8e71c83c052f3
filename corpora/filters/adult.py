"""Adult content, by a publisher's annotations and a user's own lists."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from corpora.filters.settings import Adult
from corpora.languages import is_unspaced
from corpora.readers.frames import REASON, as_text
from corpora.readers.rows import read_rows
from corpora.settings import Layout
from corpora.text import matching_form
from storage.errors import UserError
from storage.steps import File

MAX_HOST_LABELS = 8


@lru_cache(maxsize=2)
def _entries(file: File) -> pl.Series:
    """A list's lines, without blank ones and comments."""
    rows = pl.concat(
        [
            pl.DataFrame(schema={"text": pl.String, REASON: pl.String}),
            *read_rows([[file]], Layout(format="text"), "mono", ("en",)),
        ]
    )
    if rows["text"].has_nulls():
        raise UserError(f"{file.address} is not UTF-8. Save it as UTF-8, with one entry on each line.")
    lines = rows["text"].str.strip_chars()
    return lines.filter(lines.str.contains("^[^#]"))


def _hosts(addresses: pl.Series) -> pl.Series:
    return (
        addresses.cast(pl.String)
        .str.to_lowercase()
        .str.extract(r"^(?:[a-z]+://)?(?:[^/@]*@)?[*.]*([^/:?#]+)")
        .str.strip_suffix(".")
    )


@lru_cache(maxsize=1)
def _domains(file: File) -> frozenset[str]:
    return frozenset(_hosts(_entries(file)).drop_nulls().to_list())


@dataclass(frozen=True)
class AdultCheck:
    settings: Adult
    layout: Layout
    words: File | None
    domains: File | None

    @property
    def fields(self) -> list[str]:
        """The input fields that it needs."""
        wanted = [self.settings.annotations and self.layout.annotation_field, self.domains and self.layout.url_field]
        return [field for field in wanted if isinstance(field, str)]

    def finds(self, frame: pl.DataFrame, sides: Sequence[str], languages: Sequence[str]) -> pl.Series:
        found = pl.repeat(False, len(frame), eager=True)
        if self.settings.annotations and self.layout.annotation_field:
            found |= as_text(frame[self.layout.annotation_field]).str.contains(r"\badult\b").fill_null(False)
        if self.domains and self.layout.url_field:
            listed = _domains(self.domains)
            found |= pl.Series(
                [_is_listed(host or "", listed) for host in _hosts(frame[self.layout.url_field])], dtype=pl.Boolean
            )
        for side, language in zip(sides, languages, strict=True):
            if self.words:
                text, words = frame[side].fill_null(""), _entries(self.words)
                if is_unspaced(language):  # a Latin entry is still a whole word, between whatever is not Latin
                    latin = words.str.contains(r"\p{Latin}")
                    hits = _count(text, words.filter(~latin), spaced=False)
                    hits += _count(text.str.replace_all(r"[\p{L}--\p{Latin}]+", " "), words.filter(latin), spaced=True)
                else:
                    hits = _count(text, words, spaced=True)
                found |= hits >= self.settings.min_words
        return found


def _count(text: pl.Series, entries: pl.Series, *, spaced: bool) -> pl.Series:
    """How many different entries each row holds."""
    forms = matching_form(entries, spaced=spaced)
    patterns = pl.lit(forms.filter(forms.str.contains(r"\S"))).implode()
    found = pl.lit(matching_form(text, spaced=spaced)).str.extract_many(patterns, overlapping=True)
    return pl.select(found.list.n_unique()).to_series()


def _is_listed(host: str, listed: frozenset[str]) -> bool:
    labels = host.split(".")[-MAX_HOST_LABELS:]
    return any(".".join(labels[first:]) in listed for first in range(len(labels)))
