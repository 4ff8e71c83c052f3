"""Checking that a vocabulary without byte fallback, and its preprocessing, can read the text."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from corpora.arabert import erased_letters
from corpora.pieces import normaliser_of, open_tokenizer, prepared
from corpora.shards import text_sources
from storage.errors import UserError
from storage.settings import Settings
from storage.steps import Output

MAX_UNKNOWN = 0.1
"""Of a language's characters. mBERT loses 5% of Thai, and the English T5 19% of Bulgarian."""
SAMPLE_ROWS, SAMPLE_CHARACTERS = 500, 1000

Subject = tuple[str, bool]


def check_reading(
    folder: Path, settings: Settings, model: Output, texts: Sequence[Output], name: str
) -> dict[str, Any]:
    """By language, the share of characters that are erased or become unknown, in the first rows of each text."""
    tokenizer, unknown, read = open_tokenizer(model.path), Counter[Subject](), Counter[Subject]()
    normaliser, erased = normaliser_of(model.path), Counter[Subject]()
    sources = [source for output in texts for source in text_sources(output)]
    for source in sources:
        for language in source.languages if source.shards else ():
            subject = language, "columns" in source.facts  # a task's text could hide among the corpus's
            first = next(source.tables())[:SAMPLE_ROWS]
            rows = [row[:SAMPLE_CHARACTERS] for column in source.columns(language) for row in first[column].to_pylist()]
            read[subject] += sum(len(row) - row.count(" ") for row in rows)
            erased[subject] += sum(map(erased_letters, rows)) if normaliser else 0
            for encoding in tokenizer.encode_batch(prepared(normaliser, rows), add_special_tokens=False):
                spans = zip(encoding.ids, encoding.offsets, strict=True)
                unknown[subject] += sum(end - start for n, (start, end) in spans if n == model.facts["unknown_id"])
    if lost := _too_many(erased, read):
        raise UserError(
            f"The normaliser {normaliser} of {name} erases {lost}: it is for Arabic only. "
            "Use a vocabulary without it, or leave that language out."
        )
    if lost := _too_many(unknown + erased, read):
        raise UserError(
            f"The tokenizer of {name} turns {lost} into unknown tokens. "
            "Choose a checkpoint or a vocabulary that covers it, or leave that language out."
        )
    return {"unknown": _shares(unknown + erased, read)}


def _shares(lost: Counter[Subject], read: Counter[Subject]) -> dict[str, float]:
    """By language, the larger of the corpus's and the tasks'."""
    shares = sorted((min(lost[subject] / count, 1), subject[0]) for subject, count in read.items() if count)
    return {language: round(share, 4) for share, language in shares}


def _too_many(lost: Counter[Subject], read: Counter[Subject]) -> str:
    shares = _shares(lost, read).items()
    return ", ".join(f"{share:.0%} of the '{language}' text" for language, share in shares if share > MAX_UNKNOWN)
