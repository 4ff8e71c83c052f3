"""`validation_from`: the rows of a source from a number or a date on."""

import numpy as np
import polars as pl
import pyarrow as pa

from corpora.memos import Mask
from corpora.settings import ISO_DATE, Threshold
from corpora.shards import TextSource
from storage.errors import UserError


def are_newer(table: pa.Table, start: Threshold) -> Mask:
    """A row without a value is not."""
    ((field, first),) = start.items()
    given = pl.Series(table[field]).cast(pl.String).str.strip_chars().replace("", None)
    if isinstance(first, str):
        values, kind = given.str.replace(" ", "T").str.extract(f"({ISO_DATE}.*)"), "a date such as 2020-09-01"
    else:
        values, kind = given.cast(pl.Float64, strict=False), "a number"
    for unread in given.filter(values.is_null()).drop_nulls().head(1):
        raise UserError(f"`validation_from` needs {kind} in the field '{field}', but a row has {unread[:40]!r}.")
    return np.asarray((values >= first).fill_null(False).to_numpy())


def require_both_splits(source: TextSource, start: Threshold) -> None:
    newer = sum(int(are_newer(table, start).sum()) for table in source.tables())
    if source.shards and newer in (0, source.facts["rows_kept"]):
        raise UserError(
            f"`validation_from` holds out {'every' if newer else 'no'} row of its source. "
            f"Choose another value for '{next(iter(start))}'."
        )
