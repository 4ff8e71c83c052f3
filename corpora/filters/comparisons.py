"""Comparing the two sides of a pair without a dictionary: their numbers, and how much one copies the other."""

import numpy as np
from numpy.typing import NDArray

from corpora.filters.characters import DIGIT, Codes, Text, kernel, kind, point
from corpora.filters.shingles import scratch, words

MAX_NUMBERS, MAX_WORDS = 64, 256
"""Only a side's first are compared, which bounds the time that a row takes."""
_CONVERSIONS = (12, 543, 57, 56)
"""Differences that are no mismatch: the 24-hour clock, and years of the Thai and Nepali calendars."""


@kernel
def _numbers(codes: Codes, found: NDArray[np.int64]) -> int:
    """Each run of digits, and also what it makes with the runs before it where single characters part them.

    So `1,500.5` and `1 500,5` have a number in common, and a sign or a hyphen means nothing.
    """
    count = run = joined = 0
    gap = 2
    for place in range(len(codes)):
        if kind(codes[place]) != DIGIT:
            gap += 1
            continue
        digit = point(codes[place]) - ord("0")
        run, joined = (0 if gap else run * 10 % 10**17) + digit, (0 if gap > 1 else joined * 10 % 10**17) + digit
        gap = 0
        if (place + 1 == len(codes) or kind(codes[place + 1]) != DIGIT) and count < len(found):
            found[count], found[count + 1] = run, joined
            count += 2
    return count


@kernel
def _significant(number: int) -> int:
    """Without its last zeros, since languages count in thousands, ten thousands or lakhs."""
    while number and number % 10 == 0:
        number //= 10
    return number


@kernel
def numbers_differ(source: Text, target: Text) -> NDArray[np.bool_]:
    """Both sides hold numbers, and none of one's is among the other's. One side may well spell its numbers out."""
    differ = np.zeros(len(source.offsets) - 1, np.bool_)
    ours, theirs = np.empty(2 * MAX_NUMBERS, np.int64), np.empty(2 * MAX_NUMBERS, np.int64)
    for row in range(len(differ)):
        our_count = _numbers(source.codes[source.offsets[row] : source.offsets[row + 1]], ours)
        their_count = _numbers(target.codes[target.offsets[row] : target.offsets[row + 1]], theirs) if our_count else 0
        differ[row] = their_count > 0
        for one in ours[:our_count]:
            for other in theirs[:their_count]:
                apart, larger = abs(one - other), max(one, other)
                converted = apart in _CONVERSIONS and (larger <= 24 if apart == 12 else larger > 1900)
                if (converted or _significant(one) == _significant(other)) and (
                    one or other or our_count + their_count == 4
                ):
                    differ[row] = False
    return differ


@kernel
def copied_shares(source: Text, target: Text) -> NDArray[np.float64]:
    """The share of the longer side's letters that stand in words of the other side too."""
    shares = np.zeros(len(source.offsets) - 1)
    (ours, our_widths), (theirs, their_widths) = scratch(source), scratch(target)
    for row in range(len(shares)):
        our_count = words(source.codes[source.offsets[row] : source.offsets[row + 1]], ours, our_widths)
        their_count = words(target.codes[target.offsets[row] : target.offsets[row + 1]], theirs, their_widths)
        our_count, their_count, common = min(our_count, MAX_WORDS), min(their_count, MAX_WORDS), 0
        for word in range(our_count):
            for other in range(their_count):
                if ours[word] == theirs[other]:
                    common += our_widths[word]
                    theirs[other] = 0
                    break
        shares[row] = common / max(our_widths[:our_count].sum(), their_widths[:their_count].sum(), 1)
    return shares
