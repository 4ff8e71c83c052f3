"""The stems of a text's words.

A stem is a word's first few letters, which is crude but needs nothing for each language. Where words cannot be told
apart, in unspaced scripts and behind Arabic's attached particles, every place at which one may begin gives a stem.
"""

from typing import NamedTuple

import numpy as np

from corpora.filters.characters import DIGIT, LATIN_WIDTH, MARK, UNSPACED, Offsets, Text, kernel, kind, point, width
from corpora.filters.shingles import Hashes, extend

STEM_WIDTH = 5 * LATIN_WIDTH
WORD, NUMBER, FRAGMENT = range(3)
"""What a stem was cut from. A fragment may not be a word at all."""
_PARTICLES = tuple(map(ord, "وفبكلا"))
_VOWEL_SIGNS = (0x64B, 0x652)
"""Arabic's, which most text leaves out."""


class Stems(NamedTuple):
    """Each row's distinct stems, sorted. The lowest two bits of each say what it was cut from."""

    hashes: Hashes
    offsets: Offsets


@kernel
def origin(stem: np.uint64) -> int:
    return int(stem & np.uint64(3))


@kernel
def spelling(stem: np.uint64) -> np.uint64:
    return stem >> np.uint64(2)


@kernel
def stems(text: Text, entries: bool) -> Stems:
    """With `entries`, each row is a dictionary's word, and gives just one stem: that of its longest word."""
    codes, offsets = text
    found = np.empty((len(offsets) if entries else 5 * len(codes)) + 1, np.uint64)
    ends = np.zeros(len(offsets), np.int64)
    size = 0
    for row in range(len(offsets) - 1):
        end, particles, longest = offsets[row + 1], 0, 0
        for start in range(offsets[row], end):
            what = kind(codes[start])
            before = kind(codes[start - 1]) if start > offsets[row] else 0
            if what < DIGIT or what == MARK:
                continue
            begins = before < DIGIT or (before != what and before != MARK)
            particles = 0 if begins else particles + 1 if point(codes[start - 1]) in _PARTICLES else 4
            if not begins and (entries or (what != UNSPACED and particles > 3)):
                continue
            state, covered, place = np.uint64(1), 0, start
            cut_from = NUMBER if what == DIGIT else WORD if begins and what != UNSPACED else FRAGMENT
            while place < end and covered < STEM_WIDTH and kind(codes[place]) in (what, MARK):
                if not _VOWEL_SIGNS[0] <= point(codes[place]) <= _VOWEL_SIGNS[1]:
                    state, covered = extend(state, point(codes[place])), covered + width(codes[place])
                    if what == UNSPACED and not entries and 2 * LATIN_WIDTH <= covered < STEM_WIDTH:
                        found[size] = state << np.uint64(2) | np.uint64(FRAGMENT)
                        size += 1
                place += 1
            if not entries or covered > longest:
                size, longest = ends[row] if entries else size, covered
                found[size] = state << np.uint64(2) | np.uint64(cut_from)
                size += 1
        mine = np.sort(found[ends[row] : size])
        size = ends[row]
        for n in range(len(mine)):
            if n == 0 or spelling(mine[n]) != spelling(mine[n - 1]):
                found[size] = mine[n]
                size += 1
        ends[row + 1] = size
    return Stems(found[:size].copy(), ends)
