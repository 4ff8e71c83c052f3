"""The index that packs whole sentences into blocks.

`index[block, side]` holds the block's start and end among that side's tokens. Monolingual text is its own other side.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from training.batches.rng import kernel

BOS, EOS = 0, 2
FRAME_TOKENS = 2
"""`<s>` before a block and the language tag after it."""

Tokens = NDArray[Any]
Index = NDArray[np.int64]


def pack(first: Tokens, second: Tokens | None, block_tokens: int, max_sentences: int | None) -> tuple[Index, int]:
    """The blocks, and the number of pairs left out.

    A sentence that is too long for a block is cut into several. A pair cannot be cut, so it is left out.
    """
    paired = second is not None
    arguments = (first, second if paired else first, paired, block_tokens - FRAME_TOKENS, max_sentences or block_tokens)
    count, _ = _pack(*arguments, np.empty((0, 2, 2), np.int64))
    index = np.empty((count, 2, 2), np.int64)
    return index, _pack(*arguments, index)[1]


@kernel
def _sentence_end(tokens: Tokens, place: int) -> int:
    while place < len(tokens) - 1 and tokens[place] != EOS:
        place += 1
    return place + 1


@kernel
def _record(index: Index, row: int, start: int, end: int, other_start: int, other_end: int) -> int:
    if end == start:
        return row
    if len(index):
        index[row, 0, 0], index[row, 0, 1], index[row, 1, 0], index[row, 1, 1] = start, end, other_start, other_end
    return row + 1


@kernel
def _pack(first: Tokens, second: Tokens, paired: bool, room: int, max_sentences: int, index: Index) -> tuple[int, int]:
    """With an empty `index`, only counts."""
    blocks = left_out = sentences = 0
    start = other_start = place = other_place = 0
    while place < len(first):
        end = _sentence_end(first, place)
        other_end = _sentence_end(second, other_place) if paired else end
        if sentences == max_sentences or max(end - start, other_end - other_start) > room:
            blocks = _record(index, blocks, start, place, other_start, other_place)
            start, other_start, sentences = place, other_place, 0
        if max(end - start, other_end - other_start) <= room:
            sentences += 1
        elif paired:
            start, other_start, left_out = end, other_end, left_out + 1
        else:
            while end - start > room:
                cut = start + room - 1  # leaves room for the `</s>` that framing adds
                blocks = _record(index, blocks, start, cut, start, cut)
                start = other_start = cut
            sentences = 1
        place, other_place = end, other_end
    return _record(index, blocks, start, place, other_start, other_place), left_out


@kernel
def frame(tokens: Tokens, offsets: Index, tags: Tokens, with_bos: bool) -> tuple[Tokens, Index]:
    """Make each sequence `<s> x </s> [tag]`, or `x </s> [tag]`."""
    framed = np.empty(len(tokens) + 3 * len(tags), np.int32)
    ends = np.zeros(len(offsets), np.int64)
    size = 0
    for block in range(len(tags)):
        if with_bos:
            framed[size] = BOS
            size += 1
        for place in range(offsets[block], offsets[block + 1]):
            framed[size] = tokens[place]
            size += 1
        if tokens[offsets[block + 1] - 1] != EOS:
            framed[size] = EOS
            size += 1
        framed[size] = tags[block]
        size += 1
        ends[block + 1] = size
    return framed[:size], ends
