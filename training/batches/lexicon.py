"""Dictionary noise (the paper's g_psi): words give way to their translations."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from training.batches.blocks import EOS, Index, Tokens
from training.batches.masking import INSIDE_CHARACTER, WORD_START, Flags, Keys
from training.batches.rng import below, kernel, uniform


class Lexicon(NamedTuple):
    """A word is found by the hash of its spelling, `h = h * power[id] + term[id]` over its ids."""

    starts: Keys
    """The hash's first value, for each language."""
    term: Keys
    power: Keys
    space: Keys
    """The term and the power of a space."""
    wordlike: Flags
    """False for the ids of punctuation and special tokens."""
    keys: Keys
    """Sorted hashes."""
    directory: Tokens
    """For each value of a hash's top bits, where such hashes begin in `keys`."""
    entries: Tokens
    """Each key's entry, or -1 where it is only the beginning of a longer one."""
    entry_groups: Index
    """Offsets: an entry has one group for each language that it can be translated into."""
    group_links: Index
    """Offsets: a group has one link for each translation."""
    links: Tokens
    """Numbers of words."""
    word_tokens: Index
    """Offsets of each word's ids in `tokens`."""
    tokens: Tokens

    @classmethod
    def load(cls, folder: Path) -> "Lexicon":
        return cls(*(np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in cls._fields))


_ABSENT = -2


@kernel
def replace_words(
    tokens: Tokens,
    offsets: Index,
    languages: Index,
    unspaced: Flags,
    keys: Keys,
    kinds: NDArray[np.uint8],
    lexicon: Lexicon,
    probability: float,
    max_tokens: int,
) -> tuple[Tokens, Index, Index]:
    """In each block with a language (others have -1), replace each word that has an entry, with `probability`.

    The longest entry wins. A language is drawn evenly among those with a translation, and then a translation.
    Punctuation round a word stays. Also returns each block's counts of words and of replacements.
    """
    wordlike, term, power = lexicon.wordlike, lexicon.term, lexicon.power
    hashes, directory, entries = lexicon.keys, lexicon.directory, lexicon.entries
    shift = np.uint64(64 - round(np.log2(len(directory) - 1)))
    changed = np.empty(len(tokens) + (languages >= 0).sum() * max_tokens, np.int32)
    ends = np.zeros(len(offsets), np.int64)
    counts = np.zeros((len(keys), 2), np.int64)
    size = 0
    for block in range(len(keys)):
        state = keys[block : block + 1].copy()
        place, end, spaced = offsets[block], offsets[block + 1], not unspaced[block]
        while place < end:
            if languages[block] < 0 or not wordlike[tokens[place]]:
                changed[size] = tokens[place]
                size, place = size + 1, place + 1
                continue

            # Extend the spelling a word at a time, for as long as some entry begins with it.
            spelling, entry, reach, stop = lexicon.starts[languages[block]], -1, place, place
            while True:
                begin = reach
                reach = ahead = begin + 1
                while ahead < end and (
                    kinds[tokens[ahead]] != WORD_START if spaced else kinds[tokens[ahead]] == INSIDE_CHARACTER
                ):
                    ahead += 1
                    if wordlike[tokens[ahead - 1]]:
                        reach = ahead
                if begin == place:
                    stop = reach
                elif kinds[tokens[begin]] == WORD_START:
                    spelling = spelling * lexicon.space[1] + lexicon.space[0]
                for piece in range(begin, reach):
                    spelling = spelling * power[tokens[piece]] + term[tokens[piece]]
                found, top = _ABSENT, np.int64(spelling >> shift)
                for slot in range(directory[top], directory[top + 1]):
                    if hashes[slot] == spelling:
                        found = entries[slot]
                if found >= 0:
                    entry, stop = found, reach
                if found == _ABSENT or reach < ahead or reach == end or tokens[reach] == EOS:
                    break

            counts[block, 0] += 1
            first = place
            if entry >= 0 and uniform(state) < probability:
                group = _draw(lexicon.entry_groups, entry, state)
                word = lexicon.links[_draw(lexicon.group_links, group, state)]
                start, finish = lexicon.word_tokens[word], lexicon.word_tokens[word + 1]
                if size - ends[block] + finish - start + end - stop <= max_tokens:
                    counts[block, 1] += 1
                    if place > offsets[block] and _is_bare_space(tokens[place - 1], kinds, term):
                        size -= 1  # the translation brings its own
                    for piece in range(start, finish):
                        changed[size] = lexicon.tokens[piece]
                        size += 1
                    first = stop
            for piece in range(first, stop):
                changed[size] = tokens[piece]
                size += 1
            place = stop
        ends[block + 1] = size
    return changed[:size], ends, counts


@kernel
def _draw(offsets: Index, row: int, state: Keys) -> int:
    return int(offsets[row] + below(state, offsets[row + 1] - offsets[row]))


@kernel
def _is_bare_space(token: int, kinds: NDArray[np.uint8], term: Keys) -> bool:
    return bool(token != EOS and kinds[token] == WORD_START and term[token] == 0)
