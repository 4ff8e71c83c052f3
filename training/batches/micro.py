"""Cutting a step's batch into the micro-batches that a model takes."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from training.batches.blocks import Index
from training.batches.maker import Batch, Sequences

PAD = 1


def micro_rows(lengths: Index, micro_tokens: int) -> list[Index]:
    """Even parts of about `micro_tokens` at most, each of rows that are close in length, from the longest down."""
    order = np.argsort(-lengths, kind="stable")
    ends = np.cumsum(lengths[order])
    marks = np.linspace(0, ends[-1], -(-ends[-1] // micro_tokens) + 1)
    return [order[first:end] for first, end in pairwise(np.unique(np.searchsorted(ends, marks, side="right")))]


def micro_pairs(batch: Batch, micro_tokens: int) -> Iterator[tuple[Sequences, Sequences, Index]]:
    """Each part's sources and targets, and the stream of each target token."""
    for rows in micro_rows(pair_lengths(batch.source, batch.target), micro_tokens):
        target = batch.target.take(rows)
        yield batch.source.take(rows), target, np.repeat(batch.streams[rows], np.diff(target.offsets))


def pair_lengths(source: Sequences, target: Sequences) -> Index:
    return np.asarray(np.maximum(np.diff(source.offsets), np.diff(target.offsets)))


def padded(sequences: Sequences) -> Index:
    """On the right."""
    lengths = np.diff(sequences.offsets)
    rows = np.full((len(lengths), lengths.max()), PAD, np.int64)
    rows[np.arange(lengths.max()) < lengths[:, None]] = sequences.tokens
    return rows


def shifted(target: Sequences) -> Sequences:
    """The decoder's input: each target with its last token, the language tag, moved to the front."""
    tokens = np.roll(target.tokens, 1)
    tokens[target.offsets[:-1]] = target.tokens[target.offsets[1:] - 1]
    return Sequences(tokens, target.offsets)
