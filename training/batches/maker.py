"""The batch maker: it gathers the blocks at given positions of a run, and noises their sources."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from training.batches.blocks import FRAME_TOKENS, Index, Tokens, frame
from training.batches.lexicon import Lexicon, replace_words
from training.batches.masking import mask_spans, permute_sentences, poisson_table
from training.batches.schedule import chain_shares, locate, noise_keys

MAX_POSITIONS = 1024
"""The longest sequence that a model takes."""


class Part(NamedTuple):
    """One source's blocks."""

    source: Tokens
    target: Tokens
    blocks: Index

    def reversed(self) -> "Part":
        return Part(self.target, self.source, self.blocks[:, ::-1])


@dataclass(frozen=True)
class Stream:
    """One objective in one language or direction."""

    name: str
    weight: float
    parts: Sequence[Part]
    source_tag: int
    target_tag: int
    unspaced: bool = False
    permute: bool = False
    lexicon_language: int = -1
    """The source's place among the lexicon's languages, if its words are to be replaced."""

    @property
    def size(self) -> int:
        return sum(len(part.blocks) for part in self.parts)


@dataclass(frozen=True)
class Noise:
    kinds: NDArray[np.uint8]
    """What each id is, in the terms of `masking`."""
    mask_ratio: float
    mean_span: float
    random_share: float
    replace_probability: float
    lexicon: Lexicon | None
    mask: int


@dataclass(frozen=True)
class Sequences:
    """Sequences back to back, without padding."""

    tokens: Tokens
    offsets: Index

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Tokens]:
        return iter(np.split(self.tokens, self.offsets[1:-1]))

    @classmethod
    def join(cls, rows: Sequence[Tokens]) -> "Sequences":
        offsets = np.zeros(len(rows) + 1, np.int64)
        np.cumsum(list(map(len, rows)), out=offsets[1:])
        return cls(np.concatenate(rows, dtype=np.int32, casting="unsafe"), offsets)

    def take(self, rows: Index) -> "Sequences":
        return Sequences.join([self.tokens[self.offsets[row] : self.offsets[row + 1]] for row in rows.tolist()])


@dataclass(frozen=True)
class Batch:
    source: Sequences
    target: Sequences
    streams: Index
    replacements: Index
    """For each block, the words that dictionary noise looked at, and those that it replaced."""


class BatchMaker:
    """With noise, sequences are `<s> x </s> [tag]`, as in mBART's pretraining. Without, they are `x </s> [tag]`."""

    def __init__(self, streams: Sequence[Stream], noise: Noise | None, seed: int) -> None:
        self.streams = [stream for stream in streams if stream.weight and stream.size]
        self._noise, self._seed = noise, seed
        self._shares = chain_shares(np.array([stream.weight for stream in self.streams], np.float64))
        self._sizes = np.array([stream.size for stream in self.streams], np.int64)
        self._stream_starts = np.cumsum(self._sizes) - self._sizes
        self._parts = [part for stream in self.streams for part in stream.parts]
        self._part_starts = np.cumsum([0] + [len(part.blocks) for part in self._parts])
        self._traits = {
            name: np.array([getattr(stream, name) for stream in self.streams])
            for name in ("source_tag", "target_tag", "unspaced", "permute", "lexicon_language")
        }
        self._span_table = poisson_table(noise.mean_span) if noise else None

    def blocks(self, first: int, count: int) -> tuple[Index, Sequences, Sequences]:
        """The streams, sources and targets at positions `first` to `first + count` of the run, as they are stored."""
        streams, blocks = locate(first, count, self._shares, self._sizes, self._seed)
        return streams, *self._gather(self._stream_starts[streams] + blocks)

    def batch(self, first: int, count: int) -> Batch:
        streams, source, target = self.blocks(first, count)
        traits = {name: values[streams] for name, values in self._traits.items()}
        target = Sequences(*frame(target.tokens, target.offsets, traits["target_tag"], self._noise is not None))
        tokens, offsets, replacements = source.tokens, source.offsets, np.zeros((count, 2), np.int64)
        noise, unspaced = self._noise, traits["unspaced"]
        if noise is None:
            return Batch(Sequences(*frame(tokens, offsets, traits["source_tag"], False)), target, streams, replacements)

        replacing, permuting, masking = (noise_keys(first, count, self._seed, purpose) for purpose in range(3))
        if noise.lexicon:
            tokens, offsets, replacements = replace_words(
                tokens,
                offsets,
                traits["lexicon_language"],
                unspaced,
                replacing,
                noise.kinds,
                noise.lexicon,
                noise.replace_probability,
                MAX_POSITIONS - FRAME_TOKENS - 1,
            )
        tokens = permute_sentences(tokens, offsets, traits["permute"], permuting)
        tokens, offsets = mask_spans(
            *frame(tokens, offsets, traits["source_tag"], True),
            unspaced,
            masking,
            noise.kinds,
            noise.mask,
            noise.mask_ratio,
            self._span_table,
            noise.random_share,
            MAX_POSITIONS,
        )
        return Batch(Sequences(tokens, offsets), target, streams, replacements)

    def _gather(self, blocks: Index) -> tuple[Sequences, Sequences]:
        owners = np.searchsorted(self._part_starts, blocks, side="right") - 1
        sources, targets = [], []
        for owner, row in zip(owners.tolist(), (blocks - self._part_starts[owners]).tolist(), strict=True):
            part = self._parts[owner]
            (start, end), (target_start, target_end) = part.blocks[row].tolist()
            sources.append(part.source[start:end])
            targets.append(part.target[target_start:target_end])
        return Sequences.join(sources), Sequences.join(targets)
