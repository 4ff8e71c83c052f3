"""The costly filters of one source, calibrated on its lowest-hash rows. A verdict depends on no other row."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from corpora.filters import alignment
from corpora.filters.alignment import PairScorer
from corpora.filters.boilerplate import find_boilerplate, strip_boilerplate
from corpora.filters.characters import Text
from corpora.filters.decontamination import HeldOut, is_contaminated
from corpora.filters.language_id import LanguageCheck
from corpora.filters.length_ratio import find_centre, is_lopsided
from corpora.filters.shingles import SIGNATURE_BYTES, signatures
from corpora.hashes import CHECK, HIGH, LOW, checks
from corpora.memos import Memo, Notes, keys_of, recall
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
FINDINGS, SIGNATURES = "findings", "signatures"
"""The memos of what no calibration affects: contamination and language, and MinHash."""


class Report(NamedTuple):
    judged: Judged
    sightings: Sightings
    notes: dict[str, Notes]
    """By memo."""
    light: bool
    """Whether there was little to work out."""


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
        memos: Mapping[str, Memo],
    ) -> None:
        """`memos` are those of an earlier build that still hold."""
        filters, self._languages = settings.filters, settings.languages
        self._runs, self._sides = runs, text_columns(len(self._languages))
        self._memos, sides = memos, (len(self._sides),)
        self._findings_type = np.dtype([("contaminated", "?"), ("doubt", "<f4", sides), ("other", "<u2", sides)])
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
            scorer = PairScorer.calibrated(sample, self._doubts(sample), dictionary, filters.alignment.max_true_loss)
            self._scorer = scorer if np.isfinite(scorer.threshold) else None

    def calibration(self) -> dict[str, Any]:
        found: dict[str, Any] = {"boilerplate_lines": len(self._boilerplate)} if self._boilerplate else {}
        if self._ratio:
            found["length_ratio"] = round(float(np.exp(self._ratio[0])), 2)
        if self._scorer:
            found |= {"min_pair_score": self._scorer.threshold, "misaligned_share": self._scorer.noise_share}
        return found

    def judge(self, start: int, end: int) -> Report:
        """A bucket's rows with their reasons. Copies of a row are judged once."""
        rows = self._runs.bucket(start, end)
        first = _firsts(rows)
        copy_of, edited = first.cum_sum() - 1, rows[self._sides[0]]
        if self._boilerplate:
            edited = strip_boilerplate(edited.filter(first), self._boilerplate).gather(copy_of)
        rows = rows.with_columns(checks(rows, self._sides[0], edited))
        left = rows.with_columns(edited).filter(first).select(HIGH, CHECK, *self._sides).with_row_index()
        reasons = pl.repeat(None, len(left), dtype=pl.String, eager=True)
        notes, sightings = dict[str, Notes](), Sightings()

        def drop(reason: str, found: Any) -> None:
            nonlocal left
            if (found := np.asarray(found)).any():
                reasons.scatter(left["index"].filter(found), reason)
                left = left.filter(~found)

        if self._boilerplate:
            rows = rows.with_columns(edited.zip_with(edited != "", rows["text"]))
            drop("boilerplate", left["text"] == "")
        findings = np.zeros(len(reasons), self._findings_type)
        if self._held_out or self._checks:
            notes[FINDINGS] = self._recall(FINDINGS, left, self._findings)
            findings[left["index"]] = notes[FINDINGS].values
            drop("contaminated", notes[FINDINGS].values["contaminated"])
        if self._ratio:
            drop("length_ratio", is_lopsided(left[self._sides].get_columns(), *self._ratio))
        doubts = findings["doubt"].astype(np.float64)
        for n, check in enumerate(self._checks):
            others = check.count(findings["other"][left["index"], n])
            sightings.update({(self._languages[n], other): count for other, count in others.items()})
        if self._checks:
            drop("language", doubts[left["index"]].max(axis=1) >= max(self._checks[0].settings.min_confidence, 1e-9))
        if self._scorer:
            scores = self._scorer.score(left[self._sides].get_columns(), list(doubts[left["index"]].T))
            drop("misaligned", scores < self._scorer.threshold)
        rows = rows.with_columns(reasons.gather(copy_of).alias(REASON))
        judged = Judged(rows, np.empty((0, SIGNATURE_BYTES), np.uint8), np.zeros(len(rows), np.bool_))
        if self._signs:
            judged, notes[SIGNATURES] = self._sign(rows)
        light = bool(self._memos) and not self._scorer and all(noted.mostly_recalled for noted in notes.values())
        return Report(judged, sightings, notes, light)

    def _sign(self, rows: pl.DataFrame) -> tuple[Judged, Notes]:
        signed = (rows[REASON].is_null() & (rows["text"].str.len_bytes() >= MIN_DOCUMENT_BYTES)).to_numpy(writable=True)
        notes = self._recall(SIGNATURES, rows.filter(signed), _signatures)
        signed[signed.copy()] = long_enough = notes.values["long_enough"]
        return Judged(rows, notes.values["signature"][long_enough], signed), notes

    def _recall(self, name: str, rows: pl.DataFrame, work_out: Callable[[list[pl.Series]], NDArray[Any]]) -> Notes:
        return recall(
            self._memos.get(name), keys_of(rows), lambda new: work_out(rows[self._sides].filter(new).get_columns())
        )

    def _findings(self, sides: Sequence[pl.Series]) -> NDArray[Any]:
        found = np.zeros(len(sides[0]), self._findings_type)
        if self._held_out:
            found["contaminated"] = is_contaminated(sides, self._held_out)
        for n, check in enumerate(self._checks):
            found["doubt"][:, n], found["other"][:, n] = check.findings(sides[n])
        return found

    def _doubts(self, sides: Sequence[pl.Series]) -> list[NDArray[np.float64]]:
        doubts = [check.doubts(side)[0] for check, side in zip(self._checks, sides, strict=False)]
        return doubts or [np.zeros(len(side)) for side in sides]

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


def _signatures(sides: Sequence[pl.Series]) -> NDArray[Any]:
    found = np.empty(len(sides[0]), [("signature", "u1", SIGNATURE_BYTES), ("long_enough", "?")])
    found["signature"], found["long_enough"] = signatures(Text.of(sides[0]), MIN_SHINGLES)
    return found


def _firsts(rows: pl.DataFrame) -> pl.Series:
    return rows[HIGH].ne_missing(rows[HIGH].shift()) | rows[LOW].ne_missing(rows[LOW].shift())
