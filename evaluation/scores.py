"""BLEU and chrF, each with the signature of how it was computed."""

from collections.abc import Sequence
from typing import Any

from sacrebleu.metrics import BLEU, CHRF

from corpora.languages import is_unspaced, script
from storage.errors import UserError, suggest

TOKENIZERS = ("13a", "char", "intl", "none", "zh")


def bleu_tokenizer(language: str) -> str:
    """sacreBLEU's default splits at spaces, which would make one word of a Japanese or Thai sentence."""
    if script(language) in ("Hans", "Hant", "Hani"):
        return "zh"
    return "char" if is_unspaced(language) else "13a"


def score(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], language: str, tokenize: str | None = None
) -> list[dict[str, Any]]:
    """`references` holds one or more whole reference translations."""
    if tokenize and tokenize not in TOKENIZERS:
        raise UserError(f"--tokenize does not know '{tokenize}'. {suggest(tokenize, TOKENIZERS)}")
    metrics = {"bleu": BLEU(tokenize=tokenize or bleu_tokenizer(language), force=True), "chrf": CHRF()}
    return [
        {
            "metric": name,
            "value": metric.corpus_score(hypotheses, references).score,
            "signature": str(metric.get_signature()),
        }
        for name, metric in metrics.items()
    ]
