"""BLEU and chrF, each with its bootstrap resamples and the signature of how it was computed."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from evaluation.ngrams import Counts, bleu_counts, chrf_counts
from evaluation.procedures import Procedure, procedure_for
from evaluation.resampling import resampled
from storage.errors import UserError, suggest

TOKENIZERS = ("13a", "char", "intl", "ja-mecab", "none", "zh")
SLICE_ROWS = 200
"""Few enough for their n-grams to be sorted in the processor's cache."""


def score(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], language: str, tokenize: str | None = None
) -> list[dict[str, Any]]:
    """`references` holds one or more whole reference translations. `tokenize` replaces the language's procedure."""
    if tokenize and tokenize not in TOKENIZERS:
        raise UserError(f"--tokenize does not know '{tokenize}'. {suggest(tokenize, TOKENIZERS)}")
    procedure = Procedure(tokenize) if tokenize else procedure_for(language)
    by_words, by_characters = BLEU(tokenize=procedure.tokenize, force=True), CHRF()
    sides = [hypotheses, *references]
    found = _measure("bleu", by_words, _word_counts(by_words, procedure, sides), len(references))
    found["signature"] += procedure.signature
    counts = _in_slices(partial(chrf_counts, score=partial(_value, by_characters)), sides)
    return [found, _measure("chrf", by_characters, counts, len(references))]


def bleu(hypotheses: Sequence[str], references: Sequence[str], language: str) -> float:
    """The value alone."""
    metric = BLEU(tokenize=(procedure := procedure_for(language)).tokenize, force=True)
    return _value(metric, _word_counts(metric, procedure, [hypotheses, references]).sum(0).tolist())


def _word_counts(metric: BLEU, procedure: Procedure, sides: Sequence[Sequence[str]]) -> Counts:
    prepare = procedure.load()
    return _in_slices(bleu_counts, [[metric.tokenizer(prepare(line).rstrip()) for line in side] for side in sides])


def _in_slices(count: Callable[[Sequence[Sequence[str]]], Counts], sides: Sequence[Sequence[str]]) -> Counts:
    firsts = range(0, len(sides[0]), SLICE_ROWS)
    return np.concatenate([count([side[first : first + SLICE_ROWS] for side in sides]) for first in firsts])


def _value(metric: Any, sums: list[int]) -> float:
    """Through the method that sacreBLEU's own significance tests use."""
    return float(metric._compute_score_from_stats(sums).score)


def _measure(name: str, metric: Any, counts: Counts, references: int) -> dict[str, Any]:
    metric.num_refs = references
    return {"metric": name, **resampled(counts, partial(_value, metric)), "signature": str(metric.get_signature())}
