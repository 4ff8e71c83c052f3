"""Shingles: hashes of short runs of words, which ignore case and punctuation but keep combining marks.

A run is measured by its width rather than in words, so it means the same in spaced and unspaced scripts.
"""

import numpy as np
from numpy.typing import NDArray

from corpora.filters.characters import DIGIT, LATIN_WIDTH, MARK, UNSPACED, Codes, Text, kernel, kind, point, width

Hashes = NDArray[np.uint64]
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
SHINGLE_WIDTH = 18 * LATIN_WIDTH
"""About four English words, or six Han characters."""
SIGNATURE_BYTES = 64
_PERMUTATIONS = (
    np.arange(1, SIGNATURE_BYTES + 1, dtype=np.uint64) ** np.uint64(7) * MULTIPLIER >> np.uint64(32)
).astype(np.uint32) | np.uint32(1)


@kernel
def extend(state: np.uint64, value: int | np.uint64) -> np.uint64:
    state = (state ^ np.uint64(value)) * MULTIPLIER
    return state ^ (state >> np.uint64(32))


@kernel
def words(codes: Codes, hashes: Hashes, widths: NDArray[np.int64]) -> int:
    """Fill in one row's words, and return their number."""
    count, inside = 0, False
    for code in codes:
        what = kind(code)
        if what < DIGIT:
            inside = False
            continue
        if count == 0 or (what != MARK and (what == UNSPACED or not inside)):
            hashes[count], widths[count] = 0, 0
            count += 1
        hashes[count - 1] = extend(hashes[count - 1], point(code))
        widths[count - 1] += width(code)
        if what != MARK:
            inside = what != UNSPACED
    return count


@kernel
def _shingle(codes: Codes, hashes: Hashes, widths: NDArray[np.int64]) -> int:
    """Leave one row's shingles in `hashes`, and return their number."""
    count = words(codes, hashes, widths)
    for first in range(count):
        state, covered, word = np.uint64(0), 0, first
        while covered < SHINGLE_WIDTH:
            if word == count:
                return first
            state, covered, word = (state + hashes[word]) * MULTIPLIER, covered + widths[word], word + 1
        hashes[first] = state
    return count


@kernel
def scratch(text: Text) -> tuple[Hashes, NDArray[np.int64]]:
    longest = np.diff(text.offsets).max() if len(text.offsets) > 1 else 0
    return np.empty(longest, np.uint64), np.empty(longest, np.int64)


@kernel
def repeated_shares(text: Text, min_shingles: int) -> NDArray[np.float64]:
    """The share of each row's shingles that it has had before."""
    codes, offsets = text
    hashes, widths = scratch(text)
    seen, shares = np.empty(4 * len(hashes) + 4, np.uint64), np.zeros(len(offsets) - 1)
    for row in range(len(shares)):
        count = _shingle(codes[offsets[row] : offsets[row + 1]], hashes, widths)
        if count < min_shingles:
            continue
        slots, repeats = 3 * count, 0
        seen[:slots] = 0
        for shingle in hashes[:count]:
            slot = int(np.int64((shingle >> np.uint64(32)) * np.uint64(slots) >> np.uint64(32)))
            while seen[slot] != 0 and seen[slot] != shingle:
                slot = slot + 1 if slot + 1 < slots else 0
            repeats += seen[slot] == shingle
            seen[slot] = shingle
        shares[row] = repeats / count
    return shares


@kernel
def signatures(text: Text, min_shingles: int) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """MinHash, one byte for each permutation, and which rows are long enough to have one.

    The share of bytes on which two rows agree estimates the Jaccard similarity of their shingles.
    """
    codes, offsets = text
    hashes, widths = scratch(text)
    found, signed = np.zeros((len(offsets) - 1, SIGNATURE_BYTES), np.uint8), np.zeros(len(offsets) - 1, np.bool_)
    least, factors = np.empty(SIGNATURE_BYTES, np.uint32), _PERMUTATIONS.copy()
    for row in range(len(found)):
        count = _shingle(codes[offsets[row] : offsets[row + 1]], hashes, widths)
        signed[row] = count >= min_shingles
        least[:] = 0xFFFFFFFF
        for shingle in hashes[:count]:
            value = np.uint32(shingle >> np.uint64(32))
            for n in range(SIGNATURE_BYTES):
                least[n] = min(least[n], np.uint32(value * factors[n]))
        for n in range(SIGNATURE_BYTES):
            found[row, n] = extend(np.uint64(n), least[n]) >> np.uint64(56)
    return found, signed
