"""BLEU and chrF, each with its bootstrap resamples and the signature of how it was computed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from evaluation.procedures import Procedure, procedure_for
from evaluation.resampling import resampled
from storage.errors import UserError, suggest

TOKENIZERS = ("13a", "char", "intl", "ja-mecab", "none", "zh")


def score(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], language: str, tokenize: str | None = None
) -> list[dict[str, Any]]:
    """`references` holds one or more whole reference translations. `tokenize` replaces the language's procedure."""
    if tokenize and tokenize not in TOKENIZERS:
        raise UserError(f"--tokenize does not know '{tokenize}'. {suggest(tokenize, TOKENIZERS)}")
    procedure = Procedure(tokenize) if tokenize else procedure_for(language)
    prepare = procedure.load()
    prepared, *prepared_references = (list(map(prepare, lines)) for lines in (hypotheses, *references))
    found = _measure("bleu", BLEU(tokenize=procedure.tokenize, force=True), prepared, prepared_references)
    found["signature"] += procedure.signature
    return [found, _measure("chrf", CHRF(), hypotheses, references)]


def bleu(hypotheses: Sequence[str], references: Sequence[str], language: str) -> float:
    """The value alone."""
    prepare = (procedure := procedure_for(language)).load()
    metric = BLEU(tokenize=procedure.tokenize, force=True)
    return metric.corpus_score(list(map(prepare, hypotheses)), [list(map(prepare, references))]).score


def _measure(name: str, metric: Any, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, Any]:
    """Through the two methods that sacreBLEU's own significance tests use."""
    statistics = np.array(metric._extract_corpus_statistics(hypotheses, references))
    found = resampled(statistics, lambda sums: float(metric._compute_score_from_stats(sums).score))
    return {"metric": name, **found, "signature": str(metric.get_signature())}
