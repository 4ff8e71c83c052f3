"""The costly filters of one source, calibrated on its lowest-hash rows. A verdict depends on no other row."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from corpora.filters import alignment
from corpora.filters.alignment import PairScorer
from corpora.filters.boilerplate import find_boilerplate, strip_boilerplate
from corpora.filters.characters import Text
from corpora.filters.decontamination import HeldOut, is_contaminated
from corpora.filters.language_id import LanguageCheck
from corpora.filters.length_ratio import find_centre, is_lopsided
from corpora.filters.shingles import signatures
from corpora.hashes import HIGH, LOW
from corpora.readers.frames import REASON
from corpora.runs import HASHES, Runs
from corpora.settings import SourceCleaning, SourceKind, text_columns
from corpora.walk import MIN_DOCUMENT_BYTES, Judged
from corpora.word_lists import word_pairs
from storage.errors import UserError
from storage.steps import File, Output

SAMPLE_ROWS, MIN_SAMPLE_ROWS, SAMPLE_BYTES = 5000, 400, 16 * 2**20
MIN_SHINGLES = 16

Sightings = Counter[tuple[str, str]]
"""How often text that should be in the first language was likely in the second."""


class Judge:
    def __init__(
        self,
        kind: SourceKind,
        settings: SourceCleaning,
        runs: Runs,
        model: File | None,
        held_out: Callable[[str], HeldOut] | None,
        word_list: Output | None,
        name: str,
    ) -> None:
        filters, self._languages = settings.filters, settings.languages
        self._runs, self._sides = runs, text_columns(len(self._languages))
        self._held_out = (
            [held_out(language) for language in self._languages] if held_out and filters.decontaminate else []
        )
        self._checks = [
            LanguageCheck(model, filters.language_id, language)
            for language in self._languages
            if model and filters.language_id
        ]
        self._signs = kind == "mono" and filters.near_dedup is not None
        self._boilerplate: list[str] = []
        self._ratio: tuple[float, float] | None = None
        self._scorer: PairScorer | None = None
        if not runs.rows:
            return
        sample = self._sample(settings.cap)
        if kind == "dictionary":
            self._check_word_list(sample, name)
        if kind == "mono" and filters.boilerplate:
            self._boilerplate = find_boilerplate(sample[0], filters.boilerplate)
        if kind == "bitext" and filters.rules:
            self._ratio = find_centre(sample), filters.rules.max_length_ratio
        if word_list and filters.alignment and len(sample[0]) >= alignment.MIN_SAMPLE_ROWS:
            shards = list(word_pairs([word_list]))
            dictionary = [pl.concat(shard[language] for shard in shards) for language in self._languages]
            scorer = PairScorer.calibrated(sample, self._doubts(sample)[0], dictionary, filters.alignment.max_true_loss)
            self._scorer = scorer if np.isfinite(scorer.threshold) else None

    def calibration(self) -> dict[str, Any]:
        found: dict[str, Any] = {"boilerplate_lines": len(self._boilerplate)} if self._boilerplate else {}
        if self._ratio:
            found["length_ratio"] = round(float(np.exp(self._ratio[0])), 2)
        if self._scorer:
            found |= {"min_pair_score": self._scorer.threshold, "misaligned_share": self._scorer.noise_share}
        return found

    def judge(self, start: int, end: int) -> tuple[Judged, Sightings]:
        """A bucket's rows with their reasons. Copies of a row are judged once."""
        rows = self._runs.bucket(start, end)
        first = _firsts(rows)
        distinct, copy_of = rows.filter(first), first.cum_sum() - 1
        sides = [distinct[side] for side in self._sides]
        reasons = pl.repeat(None, len(distinct), dtype=pl.String, eager=True)
        left = np.arange(len(distinct))

        def drop(reason: str, found: Any) -> None:
            nonlocal left, sides
            if (found := np.asarray(found)).any():
                reasons.scatter(left[found], reason)
                left, sides = left[~found], [side.filter(~found) for side in sides]

        if self._boilerplate:
            sides = [strip_boilerplate(sides[0], self._boilerplate)]
            rows = rows.with_columns(sides[0].zip_with(sides[0] != "", distinct["text"]).gather(copy_of).alias("text"))
            drop("boilerplate", sides[0] == "")
        if self._held_out:
            drop("contaminated", is_contaminated(sides, self._held_out))
        if self._ratio:
            drop("length_ratio", is_lopsided(sides, *self._ratio))
        doubts, sightings = self._doubts(sides)
        if self._checks:
            foreign = np.max(doubts, axis=0) >= max(self._checks[0].settings.min_confidence, 1e-9)
            doubts = [doubt[~foreign] for doubt in doubts]
            drop("language", foreign)
        if self._scorer:
            drop("misaligned", self._scorer.score(sides, doubts) < self._scorer.threshold)
        return self._sign(rows.with_columns(reasons.gather(copy_of).alias(REASON))), sightings

    def _sign(self, rows: pl.DataFrame) -> Judged:
        text = rows[self._sides[0]]
        signed = (rows[REASON].is_null() & (text.str.len_bytes() >= MIN_DOCUMENT_BYTES)).to_numpy() & self._signs
        found, long_enough = signatures(Text.of(text.filter(signed)), MIN_SHINGLES)
        signed[signed] = long_enough
        return Judged(rows, found[long_enough], signed)

    def _doubts(self, sides: Sequence[pl.Series]) -> tuple[list[Any], Sightings]:
        doubts, sightings = [np.zeros(len(side)) for side in sides], Sightings()
        for n, check in enumerate(self._checks):
            doubts[n], others = check.doubts(sides[n])
            sightings.update({(self._languages[n], other): count for other, count in others.items()})
        return doubts, sightings

    def _sample(self, cap: int | None) -> list[pl.Series]:
        """No more rows than the walk will reach anyway, unless that is too few to calibrate on."""
        runs = self._runs
        share = min(
            max(min(cap or runs.bytes, runs.bytes) / runs.bytes, MIN_SAMPLE_ROWS / runs.rows),
            SAMPLE_ROWS / runs.rows,
            SAMPLE_BYTES / runs.bytes,
        )
        rows = runs.bucket(0, min(int(share * HASHES) + 1, HASHES))
        return [rows[side].filter(_firsts(rows)) for side in self._sides]

    def _check_word_list(self, sample: list[pl.Series], name: str) -> None:
        """A list is judged as a whole, since one word says little, and without its pairs of identical words."""
        differing = sample[0].str.to_lowercase() != sample[1].str.to_lowercase()
        for check, language, words in zip(self._checks, self._languages, sample, strict=False):
            if other := check.language_of_list(words.filter(differing)):
                raise mostly_foreign(name, language, f"'{other}'")
        self._checks = []


def mostly_foreign(name: str, language: str, other: str) -> UserError:
    return UserError(
        f"{name} should be in '{language}', but most of that text is in {other}. Check the files and the order of "
        "`languages`. If they are right, try the model glotlid, or switch off `language_id` or `rules` in "
        "this source's `filters`."
    )


def _firsts(rows: pl.DataFrame) -> pl.Series:
    return rows[HIGH].ne_missing(rows[HIGH].shift()) | rows[LOW].ne_missing(rows[LOW].shift())
