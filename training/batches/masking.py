"""mBART's noise (the paper's g_phi): sentence permutation, then span masking."""

import math

import numpy as np
from numpy.typing import NDArray

from training.batches.blocks import EOS, Index, Tokens
from training.batches.rng import State, below, kernel, uniform

Flags = NDArray[np.bool_]
Keys = NDArray[np.uint64]

WORD_START, INSIDE_WORD, INSIDE_CHARACTER = range(3)
"""What an id is: a special token or a piece that begins with ▁; another piece; a byte that continues a character."""


def poisson_table(mean: float) -> NDArray[np.float64]:
    """Cumulative probabilities of the span lengths 0, 1, 2, ..."""
    lengths = range(int(4 * mean) + 30)
    table = np.cumsum([math.exp(k * math.log(mean) - mean - math.lgamma(k + 1)) for k in lengths])
    return np.asarray(table / table[-1])


@kernel
def permute_sentences(tokens: Tokens, offsets: Index, chosen: Flags, keys: Keys) -> Tokens:
    """Shuffle the sentences of the chosen blocks. Every block ends in `</s>` or is a single sentence."""
    shuffled = tokens.copy()
    starts = np.empty(np.diff(offsets).max() + 1, np.int64)
    order = np.empty_like(starts)
    for block in np.flatnonzero(chosen):
        state = keys[block : block + 1].copy()
        count, starts[0] = 0, offsets[block]
        for place in range(offsets[block], offsets[block + 1]):
            if tokens[place] == EOS:
                swap = below(state, count + 1)
                order[count] = order[swap]
                order[swap] = count
                count += 1
                starts[count] = place + 1
        size = offsets[block]
        for sentence in order[:count]:
            for place in range(starts[sentence], starts[sentence + 1]):
                shuffled[size] = tokens[place]
                size += 1
    return shuffled


@kernel
def draw_spans(units: int, ratio: float, table: NDArray[np.float64], state: State, spans: Index, free: Index) -> int:
    """Set `spans[u]` to the length of the span that starts at unit u, and return the number of empty spans.

    Lengths are drawn until they cover `ratio` of the units. Starts are distinct, but spans may overlap.
    """
    for unit in range(units):
        spans[unit], free[unit] = 0, unit
    budget, placed, empty = math.ceil(ratio * units), 0, 0
    while budget > 0:
        draw, length = uniform(state), 0
        while table[length] <= draw:
            length += 1
        if length == 0:
            empty += 1
            continue
        pick = placed + below(state, units - placed)
        spans[free[pick]] = min(length, budget)
        free[pick] = free[placed]
        budget, placed = budget - length, placed + 1
    return empty


@kernel
def mask_spans(
    tokens: Tokens,
    offsets: Index,
    unspaced: Flags,
    keys: Keys,
    kinds: NDArray[np.uint8],
    mask: int,
    ratio: float,
    table: NDArray[np.float64],
    random_share: float,
    max_tokens: int,
) -> tuple[Tokens, Index]:
    """Turn spans of words (of pieces, in unspaced scripts) into one `<mask>` each, in framed blocks.

    An empty span inserts a token. The first and last tokens of a block, `<s>` and the tag, stay as they are.
    """
    ids, longest = len(kinds), np.diff(offsets).max()
    noised = np.empty(2 * len(tokens), np.int32)
    ends = np.zeros(len(offsets), np.int64)
    starts, spans, free = np.empty(longest, np.int64), np.empty(longest, np.int64), np.empty(longest, np.int64)
    size = 0
    for block in range(len(keys)):
        state = keys[block : block + 1].copy()
        first, last = offsets[block], offsets[block + 1] - 1
        widest = INSIDE_WORD if unspaced[block] else WORD_START
        units, starts[0] = 1, first + 1
        for place in range(first + 2, last):
            starts[units] = place
            units += kinds[tokens[place]] <= widest
        starts[units] = last
        empty = draw_spans(units, ratio, table, state, spans, free)

        noised[size] = tokens[first]
        size += 1
        covered = 0
        for unit in range(units):
            if unit >= covered and spans[unit]:
                noised[size] = _random_id(state, ids) if uniform(state) < random_share else mask
                size += 1
            elif unit >= covered:
                for place in range(starts[unit], starts[unit + 1]):
                    noised[size] = tokens[place]
                    size += 1
            covered = max(covered, unit + spans[unit])

        for inserted in range(min(empty, units, max_tokens - (size + 1 - ends[block]))):
            place = ends[block] + 1 + below(state, size - ends[block])
            for moved in range(size, place, -1):
                noised[moved] = noised[moved - 1]
            noised[place] = _random_id(state, ids) if inserted < math.ceil(empty * random_share) else mask
            size += 1
        noised[size] = tokens[last]
        size += 1
        ends[block + 1] = size
    return noised[:size], ends


@kernel
def _random_id(state: State, ids: int) -> int:
    """Any id but `<s>` and `<pad>`."""
    return EOS + below(state, ids - EOS)
