"""The pair score, and the threshold below which a pair counts as misaligned.

The score weighs two accounts of a pair: that it is a translation, or that its sides met by chance. A word whose
translation (or itself) stands on the other side speaks for the first, the more so the rarer that is by chance. A word
with none speaks against it. How often each happens is measured on a sample of the source, and chance on the same
sample with its pairs shuffled, so nothing is set for any language.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from corpora.filters.characters import Text, kernel, lengths
from corpora.filters.length_ratio import log_ratios
from corpora.filters.shingles import Hashes
from corpora.filters.stems import FRAGMENT, NUMBER, Stems, origin, spelling, stems

Floats = NDArray[np.float64]
MIN_SAMPLE_ROWS = 200
"""A smaller source is too small to calibrate on, and is not scored."""
MIN_COVERAGE = 0.1
"""Where the dictionary has less of a side's words, no threshold is set."""
LISTED, UNLISTED, DIGITS = range(3)
"""The classes of word, each with its own chance of being matched in a true pair."""
WORDS, TRANSLATED, STRAY_NUMBERS = range(3)
"""The columns of a row's tally."""
WEIGHTS = {"evidence": 0.5, "translated": 4.0, "stray_numbers": -1.5, "language_doubt": -1.0}
MAX_EVIDENCE = 4.0
"""Evidence beyond this shows only that a pair is long. The other terms then rank it."""
SHUFFLES = 3
MAX_THRESHOLD = -2.0
"""Only evidence against a pair drops it. Short pairs and small word lists give little either way."""
NOISE_ODDS = 2
"""A threshold must drop this many misaligned pairs for each true one."""
_BIN_BITS = 16
_BIN_SHIFT = np.uint64(62 - _BIN_BITS)
"""Spellings are 62-bit hashes, so their top bits say about where each stands among sorted ones."""


class Direction(NamedTuple):
    """What is known of one side's stems. Each is also listed as its own translation."""

    words: Hashes
    listed: NDArray[np.bool_]
    """Whether the dictionary has the word."""
    offsets: NDArray[np.int64]
    translations: Hashes
    chance: Floats
    """How often any of a word's translations turns up, for each character of the other side."""
    rare_chance: float
    rates: Floats
    """By class, the share of words that true pairs match beyond chance."""


@kernel
def _evidence(
    ours: Stems, theirs: Stems, their_lengths: Floats, partners: NDArray[np.int64], known: Direction
) -> tuple[Floats, Floats, Floats]:
    """Each row's log-likelihood ratio and tally; and by class, all words, matches, and matches by chance."""
    words, listed, offsets, translations, chances, rare_chance, rates = known
    ratios, tallies, totals = np.zeros(len(partners)), np.zeros((len(partners), 3)), np.zeros((3, 3))
    misses = np.log(1 - rates)
    firsts = np.searchsorted(words >> _BIN_SHIFT, np.arange(2**_BIN_BITS, dtype=np.uint64))
    for row, partner in enumerate(partners):
        others = theirs.hashes[theirs.offsets[partner] : theirs.offsets[partner + 1]] >> np.uint64(2)
        for stem in ours.hashes[ours.offsets[row] : ours.offsets[row + 1]]:
            word = spelling(stem)
            place = min(firsts[word >> _BIN_SHIFT], len(words) - 1)
            while place < len(words) - 1 and words[place] < word:
                place += 1
            seen = place >= 0 and words[place] == word
            group = DIGITS if origin(stem) == NUMBER else LISTED if seen and listed[place] else UNLISTED
            if group == UNLISTED and origin(stem) == FRAGMENT:
                continue
            matched = False
            for other in others:
                matched |= other == word
            same = matched
            for link in range(offsets[place], offsets[place + 1] if seen else 0):
                for other in others:
                    matched |= other == translations[link]
            chance = 1 - np.exp(-(chances[place] if seen else rare_chance) * (their_lengths[partner] + 1))
            ratios[row] += np.log(1 - rates[group] + rates[group] / chance) if matched else misses[group]
            tallies[row, WORDS] += 1
            tallies[row, TRANSLATED] += matched and not same
            tallies[row, STRAY_NUMBERS] += group == DIGITS and not matched
            totals[group, 0] += 1
            totals[group, 1] += matched
            totals[group, 2] += chance
    return ratios, tallies, totals


def _direction(links: pl.DataFrame, theirs: Stems, their_length: float) -> Direction:
    """`links` holds the spellings `word` and `other`."""
    counts = pl.Series("other", theirs.hashes >> np.uint64(2)).value_counts()
    selves = pl.concat([links["word"], counts["other"].rename("word")]).unique().to_frame().with_columns(other="word")
    table = pl.concat([links, selves]).unique().join(counts, on="other", how="left").sort("word", "other")
    words = table.group_by("word", maintain_order=True).agg(
        pl.len(), pl.col("count").sum(), listed=(pl.col("other") != pl.col("word")).any()
    )
    return Direction(
        words["word"].to_numpy(writable=True),
        words["listed"].to_numpy(writable=True),
        np.append(0, words["len"].cast(pl.Int64).cum_sum()),
        table["other"].to_numpy(writable=True),
        (words["count"].to_numpy() + 1) / their_length,
        1 / their_length,
        np.full(3, 0.5),
    )


def _entry_stems(words: pl.Series) -> pl.Series:
    found = stems(Text.of(words), True)
    places = pl.Series(found.offsets[:-1]).set(pl.Series(np.diff(found.offsets) == 0), None)
    return pl.Series(found.hashes >> np.uint64(2)).gather(places)


class _Pairs:
    def __init__(self, sides: Sequence[pl.Series], doubts: Sequence[Floats]) -> None:
        self.texts = [Text.of(side) for side in sides]
        self.stems, self.lengths = [stems(text, False) for text in self.texts], [lengths(text) for text in self.texts]
        self.doubts, self.rows = doubts, np.arange(len(sides[0]))

    def evidence(self, side: int, partners: NDArray[np.int64], known: Direction) -> tuple[Floats, Floats, Floats]:
        return _evidence(self.stems[side], self.stems[1 - side], self.lengths[1 - side], partners, known)


@dataclass(frozen=True)
class PairScorer:
    directions: tuple[Direction, ...]
    centre: float
    spread: float
    threshold: float = -np.inf
    noise_share: float = 0.0

    @classmethod
    def calibrated(
        cls,
        sample: Sequence[pl.Series],
        doubts: Sequence[Floats],
        dictionary: Sequence[pl.Series],
        max_true_loss: float,
    ) -> PairScorer:
        """The sample's sides, in random order; their doubts of language; and the dictionary's sides."""
        pairs, entries, directions = _Pairs(sample, doubts), [_entry_stems(side) for side in dictionary], []
        covered = True
        for side in (0, 1):
            links = pl.DataFrame({"word": entries[side], "other": entries[1 - side]}).drop_nulls()
            known = _direction(links, pairs.stems[1 - side], pairs.lengths[1 - side].sum())
            words, matched, expected = pairs.evidence(side, pairs.rows, known)[2].T
            covered = covered and words[LISTED] >= MIN_COVERAGE * words.sum()
            directions.append(
                known._replace(rates=np.clip((matched - expected + 1) / (words - expected + 4), 0.01, 0.9).round(2))
            )
        ratios = log_ratios(*pairs.lengths)
        centre = float(np.median(ratios))
        scorer = cls(
            tuple(directions), round(centre, 2), round(max(float(np.median(np.abs(ratios - centre))), 0.05), 2)
        )
        if not covered:
            return scorer
        chance = np.concatenate([scorer._score(pairs, shift) for shift in range(1, SHUFFLES + 1)])
        threshold, noise = choose_threshold(scorer._score(pairs, 0), chance, max_true_loss)
        return replace(scorer, threshold=round(threshold, 1), noise_share=round(noise, 2))

    def score(self, sides: Sequence[pl.Series], doubts: Sequence[Floats]) -> Floats:
        """Higher is better."""
        return self._score(_Pairs(sides, doubts), 0)

    def terms(self, sides: Sequence[pl.Series], doubts: Sequence[Floats]) -> dict[str, Floats]:
        """What the score is a weighted sum of."""
        return self._terms(_Pairs(sides, doubts), 0)

    def _score(self, pairs: _Pairs, shift: int) -> Floats:
        return np.asarray(sum(WEIGHTS[name] * term for name, term in self._terms(pairs, shift).items()))

    def _terms(self, pairs: _Pairs, shift: int) -> dict[str, Floats]:
        """With each source set against the target `shift` rows on."""
        partners = np.roll(pairs.rows, -shift)
        forward, ours, _ = pairs.evidence(0, partners, self.directions[0])
        backward, theirs, _ = pairs.evidence(1, np.roll(pairs.rows, shift), self.directions[1])
        backward, theirs = backward[partners], theirs[partners]
        lopsided = np.abs(log_ratios(pairs.lengths[0], pairs.lengths[1][partners]) - self.centre) / self.spread
        return {
            "evidence": np.minimum((forward + backward - lopsided) / 2, MAX_EVIDENCE),
            "translated": np.minimum(*(tally[:, TRANSLATED] / (tally[:, WORDS] + 2) for tally in (ours, theirs))),
            "stray_numbers": np.minimum(ours[:, STRAY_NUMBERS] + theirs[:, STRAY_NUMBERS], 2),
            "language_doubt": pairs.doubts[0] + pairs.doubts[1][partners],
        }


def choose_threshold(scores: Floats, chance: Floats, max_true_loss: float) -> tuple[float, float]:
    """The threshold, and the estimated share of misaligned pairs.

    The data is a mixture of true pairs and pairs like the shuffled ones. Hardly a true pair scores below the shuffled
    median, so twice the share that does is the share of noise. Taking that noise away leaves the true pairs' scores.
    """
    noise = min(2 * float(np.mean(scores < np.median(chance))), 0.9)
    caught = np.linspace(0.01, 0.99, 99)
    candidates = np.quantile(chance, caught)
    true_loss = np.maximum(np.searchsorted(np.sort(scores), candidates) / len(scores) - noise * caught, 0)
    gain = np.where(true_loss <= max_true_loss * (1 - noise), noise * caught - NOISE_ODDS * true_loss, -1)
    return min(float(candidates[gain.argmax()]), MAX_THRESHOLD), noise
