"""What every reader is given, and the frames that it gives back."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO

import polars as pl

from corpora.settings import Layout, text_columns
from storage.errors import UserError, suggest

REASON = "__reason"
"""The column that says why a row is dropped. It is null for a row that is still kept."""


@dataclass(frozen=True)
class Reading:
    """One stream to read: `languages` has an entry for each side that it holds."""

    name: str
    layout: Layout
    languages: tuple[str, ...]

    @property
    def sides(self) -> list[str]:
        return text_columns(len(self.languages))

    @property
    def fields(self) -> tuple[str, ...]:
        return self.layout.field or (("text",) if len(self.languages) == 1 else self.languages)

    def require(self, wanted: Iterable[str], present: Iterable[str]) -> None:
        present = list(present)
        for field in wanted:
            if field not in present:
                raise UserError(
                    f"{self.name} has no field '{field}'; see `field` and `keep`. {suggest(field, present)}"
                )


Reader = Callable[[IO[bytes], Reading], Iterator[pl.DataFrame]]


def first_reason(tests: dict[str, pl.Expr]) -> pl.Expr:
    """The name of the first test that holds, or null."""
    return pl.coalesce(*(pl.when(test).then(pl.lit(name)) for name, test in tests.items()), pl.lit(None, pl.String))


def any_null(columns: Iterable[str]) -> pl.Expr:
    return pl.any_horizontal(pl.col(column).is_null() for column in columns)
