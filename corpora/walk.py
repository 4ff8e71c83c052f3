"""Dedup and caps: one pass over rows in hash order, in which each row meets only the rows already kept.

So no chain of similar documents can wipe one another out, and a cap stops at the first row that would pass it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from corpora.filters.characters import kernel
from corpora.filters.shingles import SIGNATURE_BYTES, extend
from corpora.hashes import HIGH, LOW
from corpora.ledger import text_bytes
from corpora.readers.frames import REASON
from corpora.reasons import OVER_CAP
from corpora.settings import SourceCleaning, text_columns

MIN_DOCUMENT_BYTES = 200
"""Shorter rows are sentences, in which one word can change the meaning, so only their exact copies are dropped."""
BANDS, BAND_BYTES = 10, 6
"""Documents that share a band are compared: 95% of those with a similarity of 0.8, and 4% of those with 0.4."""
MAX_PROBES = 12
"""Bounds the time for a document, however many share a band through a common header."""
_VERDICTS = pl.Series([None, "duplicate", "near_duplicate", OVER_CAP], dtype=pl.String)
_AS_JUDGED, _DUPLICATE, _NEAR_DUPLICATE, _OVER_CAP = range(4)
_ENDLESS = 2**62

Signatures = NDArray[np.uint8]


class Judged(NamedTuple):
    """One source's rows of a bucket, with the filters' reasons."""

    rows: pl.DataFrame
    signatures: Signatures
    """Of the rows that `signed` marks, in order."""
    signed: NDArray[np.bool_]


class Walk:
    def __init__(self, sources: Sequence[SourceCleaning], shared_cap: int | None, documents: int) -> None:
        """`documents` is the most that can be kept."""
        self._sources = sources
        self._room = np.array([*(source.cap or _ENDLESS for source in sources), shared_cap or _ENDLESS], np.int64)
        """Bytes left for each source and, last, for all together. Negative once that cap is full."""
        self._dedup = np.array([source.filters.dedup for source in sources])
        near = [source.filters.near_dedup for source in sources]
        self._agreement = np.array(
            [(settings.min_similarity if settings else 1) * SIGNATURE_BYTES for settings in near]
        )
        self._kept = np.empty((documents + 1, SIGNATURE_BYTES), np.uint8)
        self._count, self._slots = np.zeros(1, np.int64), np.zeros(3 * BANDS * documents // 2 + 64, np.uint32)

    @property
    def shared_cap_is_full(self) -> bool:
        return bool(self._room[-1] < 0)

    def is_full(self, source: int) -> bool:
        return bool(self._room[source] < 0) or self.shared_cap_is_full

    def take(self, bucket: dict[int, Judged]) -> dict[int, pl.DataFrame]:
        """Each source's rows with their final reasons."""
        size = text_bytes(text_columns(len(self._sources[0].languages)))
        rows = pl.concat(
            judged.rows.select(HIGH, LOW, source=pl.lit(n, pl.Int64), passed=pl.col(REASON).is_null(), size=size)
            for n, judged in bucket.items()
        )
        high, low, source, passed, sizes = (column.to_numpy(writable=True) for column in rows)
        signed = np.concatenate([judged.signed for judged in bucket.values()])
        signature = np.where(signed, np.cumsum(signed) - 1, -1)
        order = np.lexsort(
            (self._dedup[source], low, high)
        )  # a row that is kept whatever happens goes before its copies
        verdicts = _walk(
            order,
            (high, low, source, passed, sizes, signature),
            np.concatenate([judged.signatures for judged in bucket.values()]),
            (self._room, self._dedup, self._agreement),
            (self._kept, self._count, self._slots),
        )
        return {
            n: judged.rows.with_columns(_VERDICTS[verdicts[source == n]].fill_null(judged.rows[REASON]).alias(REASON))
            for n, judged in bucket.items()
        }


@kernel
def _walk(order: NDArray[np.int64], rows: Any, signatures: Signatures, sources: Any, index: Any) -> NDArray[np.int64]:
    high, low, source_of, passed, sizes, signature_of = rows
    room, dedup, agreement = sources
    verdicts, last_kept = np.zeros(len(order), np.int64), -1
    for row in order:
        source, signature = source_of[row], signature_of[row]
        if room[source] < 0 or room[-1] < 0:
            verdicts[row] = _OVER_CAP
        elif not passed[row]:
            verdicts[row] = _AS_JUDGED
        elif dedup[source] and last_kept >= 0 and high[row] == high[last_kept] and low[row] == low[last_kept]:
            verdicts[row] = _DUPLICATE
        elif signature >= 0 and _has_similar(index, signatures[signature], agreement[source]):
            verdicts[row] = _NEAR_DUPLICATE
        elif sizes[row] > min(room[source], room[-1]):
            room[source if sizes[row] > room[source] else -1] = -1
            verdicts[row] = _OVER_CAP
        else:
            room[source] -= sizes[row]
            room[-1] -= sizes[row]
            last_kept = row
            if signature >= 0:
                _remember(index, signatures[signature])
    return verdicts


@kernel
def _first_slot(signature: Signatures, band: int, slots: int) -> int:
    key = np.uint64(band + 1)
    for place in range(band * BAND_BYTES, (band + 1) * BAND_BYTES):
        key = key << np.uint64(8) | np.uint64(signature[place])
    return int(np.int64(extend(extend(key, 0), 0) % np.uint64(slots - MAX_PROBES)))


@kernel
def _has_similar(index: Any, signature: Signatures, agreement: float) -> bool:
    kept, _, slots = index
    for band in range(BANDS):
        first = _first_slot(signature, band, len(slots))
        for slot in range(first, first + MAX_PROBES):
            if not slots[slot]:
                break
            agreeing = 0
            for place in range(SIGNATURE_BYTES):
                agreeing += kept[slots[slot], place] == signature[place]
            if agreeing >= agreement:
                return True
    return False


@kernel
def _remember(index: Any, signature: Signatures) -> None:
    """Documents are numbered from 1, since 0 marks a free slot."""
    kept, count, slots = index
    count[0] += 1
    kept[count[0]] = signature
    for band in range(BANDS):
        first = _first_slot(signature, band, len(slots))
        for slot in range(first, first + MAX_PROBES):
            if not slots[slot]:
                slots[slot] = count[0]
                break
