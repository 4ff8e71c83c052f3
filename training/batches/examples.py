"""An encoder's pretraining examples: blocks as `[CLS] A [SEP] B [SEP]`, with some tokens picked for prediction."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from training.batches.blocks import EOS, Index, Tokens
from training.batches.maker import BatchMaker, Sequences
from training.batches.rng import State, below, kernel, uniform
from training.batches.schedule import noise_keys

ORIGINAL, SHOWN, SEGMENT, DRAW = range(4)
"""An example's columns. The draw is -1, or at a picked token a number below `DRAWS` by which to sample."""
DRAWS = 2**24
SINGLE_SHARE, SHORT_SHARE, SHORTEST = 0.1, 0.05, 5


class Masking(NamedTuple):
    cls: int
    sep: int
    mask: int
    pieces: int
    block_tokens: int
    ratio: float
    masked_share: float
    """Of the picked tokens, those that become `[MASK]`."""
    random_share: float
    """Those that become any piece. The rest stay."""


@dataclass(frozen=True)
class ExampleMaker:
    blocks: BatchMaker
    masking: Masking
    seed: int

    def batch(self, first: int, count: int) -> tuple[Sequences, Index]:
        """The examples at positions `first` to `first + count` of the run, and their streams."""
        streams, text, _ = self.blocks.blocks(first, count)
        keys = noise_keys(first, count, self.seed, 0)
        return Sequences(*_make(text.tokens, text.offsets, keys, self.masking)), streams


@kernel
def _make(tokens: Tokens, offsets: Index, keys: NDArray[np.uint64], masking: Masking) -> tuple[Tokens, Index]:
    rows, ends = np.empty((len(tokens) + 2 * len(keys), 4), np.int32), np.zeros(len(offsets), np.int64)
    for n in range(len(keys)):
        state = keys[n : n + 1].copy()
        ends[n + 1] = ends[n] + _frame(tokens[offsets[n] : offsets[n + 1]], rows[ends[n] :], state, masking)
        _pick(rows[ends[n] : ends[n + 1]], state, masking)
    return rows[: ends[-1]], ends


@kernel
def _frame(block: Tokens, rows: Tokens, state: State, masking: Masking) -> int:
    """The second segment starts at the end of the sentence that is nearest the middle."""
    if uniform(state) < SHORT_SHARE:
        block = block[: SHORTEST - 2 + below(state, masking.block_tokens - SHORTEST + 1)]
    cut = -1
    if uniform(state) >= SINGLE_SHARE:
        for place in range(1, len(block) - 1):
            if block[place] == EOS and (cut < 0 or abs(2 * place - len(block)) < abs(2 * cut - len(block))):
                cut = place
    rows[0, ORIGINAL], rows[0, SEGMENT], size = masking.cls, 0, 1
    for place in range(len(block) + 1):
        if place in (cut, len(block)):
            rows[size, ORIGINAL] = masking.sep
        elif block[place] != EOS:
            rows[size, ORIGINAL] = EOS if block[place] == masking.sep else block[place]  # shards swap the two
        else:
            continue
        rows[size, SEGMENT], size = 0 <= cut < place, size + 1
    return size


@kernel
def _pick(rows: Tokens, state: State, masking: Masking) -> None:
    """Without replacement: each token is picked with the chance that fills the count from those that are left."""
    rows[:, SHOWN], rows[:, DRAW] = rows[:, ORIGINAL], -1
    places = np.flatnonzero((rows[:, ORIGINAL] != masking.cls) & (rows[:, ORIGINAL] != masking.sep))
    wanted = max(round(masking.ratio * len(rows)), 1)
    for passed, place in enumerate(places):
        if below(state, len(places) - passed) < wanted:
            wanted, rows[place, DRAW], fate = wanted - 1, below(state, DRAWS), uniform(state)
            if fate < masking.masked_share:
                rows[place, SHOWN] = masking.mask
            elif fate < masking.masked_share + masking.random_share:
                rows[place, SHOWN] = below(state, masking.pieces)
