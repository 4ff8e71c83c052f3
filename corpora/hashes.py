"""Row hashes. xxhash's values never change, whereas Polars' own differ between its versions."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np
import polars as pl
import xxhash
from numpy.typing import NDArray

HIGH, LOW = "__high", "__low"
"""The halves of the 128-bit hash that orders all rows."""
CHECK = "__check"
"""With `HIGH`, it tells a row's text as the filters see it from any other."""


def identities(frame: pl.DataFrame, sides: Sequence[str], languages: Sequence[str]) -> list[bytes]:
    """Each row's text. A pair's sides go in alphabetical order of language, so en-de and de-en agree."""
    ordered = [side for _, side in sorted(zip(languages, sides, strict=True))]
    return frame.select(pl.concat_str(ordered, separator="\0").fill_null("").cast(pl.Binary)).to_series().to_list()


def order_hashes(rows: list[bytes]) -> dict[str, pl.Series]:
    halves = np.frombuffer(b"".join(map(xxhash.xxh3_128_digest, rows)), ">u8").astype(np.uint64)
    return {HIGH: pl.Series(halves[0::2]), LOW: pl.Series(halves[1::2])}


def checks(rows: pl.DataFrame, side: str, edited: pl.Series) -> pl.Series:
    """`edited` is the first side less what was cut out of it. Its length tells where a pair's sides part."""
    sizes = edited.str.len_bytes()
    found, cut = rows[LOW] ^ sizes.cast(pl.UInt64), (sizes != rows[side].str.len_bytes()).arg_true()
    return found.scatter(cut, order_hashes(edited[cut].cast(pl.Binary).to_list())[LOW]).alias(CHECK)


def draws(rows: list[bytes], salt: str) -> NDArray[np.float64]:
    """A number in [0, 1] for each row, fixed by its text and independent of the rows' order and of other salts."""
    seed = xxhash.xxh3_64_intdigest(salt.encode())
    return np.fromiter(map(xxhash.xxh3_64_intdigest, rows, repeat(seed)), np.uint64, len(rows)) / 2.0**64
