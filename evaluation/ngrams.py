"""The counts behind BLEU and chrF for each row, as sacreBLEU lays them out, but found for all rows at once.

Each function takes `sides`: the hypotheses, and then each whole reference translation.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]
BLEU_ORDERS, CHRF_ORDERS = 4, 6


def bleu_counts(sides: Sequence[Sequence[str]]) -> Counts:
    """Of tokenized text: the length, the nearest reference's length, each order's matches, and each order's total."""
    rows, ids = [line.split() for line in chain(*sides)], dict[str, int]()
    words = np.array([ids.setdefault(word, len(ids)) for word in chain(*rows)], np.int64)
    lengths = np.reshape(list(map(len, rows)), (len(sides), -1))
    ascending = np.sort(lengths[1:], 0)
    nearest = np.take_along_axis(ascending, np.abs(ascending - lengths[0]).argmin(0)[None], 0)[0]
    matches = [
        np.bincount(row, np.minimum(counts[0], counts[1:].max(0)), len(nearest))
        for row, counts in _occurrences(words, lengths, BLEU_ORDERS)
    ]
    return np.column_stack([lengths[0], nearest, *matches, *_totals(lengths[0], BLEU_ORDERS)]).astype(np.int64)


def chrf_counts(sides: Sequence[Sequence[str]], score: Callable[[list[int]], float]) -> Counts:
    """Each order's total in the hypothesis and the reference, and matches. The best reference by `score` counts."""
    rows = ["".join(line.split()) for line in chain(*sides)]
    characters = np.frombuffer("".join(rows).encode("utf-32-le"), "<u4").astype(np.int64)
    lengths = np.reshape(list(map(len, rows)), (len(sides), -1))
    columns: list[Any] = []
    occurrences = _occurrences(characters, lengths, CHRF_ORDERS)
    for (row, counts), totals in zip(occurrences, _totals(lengths, CHRF_ORDERS), strict=True):
        matches = [np.bincount(row, np.minimum(counts[0], theirs), lengths.shape[1]) for theirs in counts[1:]]
        columns += [totals[0] * (totals[1:] > 0), totals[1:], matches]
    by_row = np.array(columns, np.int64).transpose(2, 1, 0)
    return np.array([max(choices, key=score) for choices in by_row.tolist()]) if len(sides) > 2 else by_row[:, 0]


def _totals(lengths: Counts, orders: int) -> list[Counts]:
    return [np.maximum(lengths - order, 0) for order in range(orders)]


def _occurrences(symbols: Counts, lengths: Counts, orders: int) -> Iterator[tuple[Counts, Counts]]:
    """For each order, the row of every distinct n-gram, and how often each side has it in that row."""
    sides, rows = lengths.shape
    side, row = np.divmod(np.repeat(np.arange(lengths.size), lengths.ravel()), rows)
    ends, base = np.repeat(lengths.cumsum(), lengths.ravel()), symbols.max(initial=0) + 1
    starts, grams, row_of = np.arange(len(symbols)), row, np.arange(rows)
    for order in range(orders):
        fits = starts + order < ends[starts]
        starts = starts[fits]
        distinct, grams = np.unique(grams[fits] * base + symbols[starts + order], return_inverse=True)
        row_of = row_of[distinct // base]
        counts = np.bincount(side[starts] * len(distinct) + grams, minlength=sides * len(distinct))
        yield row_of, counts.reshape(sides, -1)
