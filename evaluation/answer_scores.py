"""Exact match and F1 as in SQuAD 1.1: on the raw text, and for Arabic also on preprocessed text, as in AraELECTRA."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpora.languages import common_code
from corpora.pieces import prepared
from evaluation.resampling import resampled
from training.windows import Question

FIRST_WORDS = (1, 2, 3, 5, 8, 13, 21)
"""The baseline answers with this many words from the start of the context. Its best count stands."""
_UNIT = 10**9
"""Resampling takes whole numbers."""
_PUNCTUATION, _ARTICLES = str.maketrans("", "", string.punctuation), re.compile(r"\b(?:an?|the)\b")


def matches(predictions: Sequence[str], questions: Sequence[Question], normaliser: str | None) -> NDArray[np.float64]:
    """Each question's exact match and F1, from 0 to 1, against the reference that is best for each."""

    def words(texts: Sequence[str]) -> list[list[str]]:
        cleaned = prepared(normaliser, list(texts), keep_tags=True)
        return [_ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split() for text in cleaned]

    found, guesses = np.zeros((len(questions), 2)), words(predictions)
    owners = [n for n, question in enumerate(questions) for _ in question.answers]
    for n, truth in zip(owners, words([text for question in questions for text in question.answers]), strict=True):
        shared = (Counter(guesses[n]) & Counter(truth)).total()
        found[n] = np.maximum(found[n], (guesses[n] == truth, shared and 2 * shared / (len(guesses[n]) + len(truth))))
    return found


def score_answers(predictions: Sequence[str], questions: Sequence[Question], language: str) -> list[dict[str, Any]]:
    scores, openings = [], [question.context.split(maxsplit=max(FIRST_WORDS)) for question in questions]
    for normaliser in [None, *["arabert"] * (common_code(language) == "ar")]:
        naive = [matches([" ".join(words[:n]) for words in openings], questions, normaliser) for n in FIRST_WORDS]
        own, baselines = matches(predictions, questions, normaliser), 100 * np.mean(naive, 1).max(0)
        for metric, values, baseline in zip(("em", "f1"), own.T, baselines.tolist(), strict=True):
            counts = np.stack([np.round(_UNIT * values), np.full(len(values), _UNIT)], 1).astype(np.int64)
            labels = {"subset": language, "metric": f"{metric}-{normaliser}" if normaliser else metric}
            labels["signature"] = f"questions:{len(questions)}|squad:1.1|text:{normaliser or 'raw'}"
            scores.append({**labels, "copy_baseline": baseline, **resampled(counts, lambda s: 100 * s[0] / s[1])})
    return scores
