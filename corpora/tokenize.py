"""Text shards to token shards, split into training and validation."""

from itertools import product
from pathlib import Path
from typing import Any, get_args

import numpy as np
import polars as pl
import sentencepiece
from numpy.typing import NDArray

from corpora.hashes import draws, identities
from corpora.settings import TokenizeSettings, text_columns
from corpora.shards import Split, text_sources, token_path
from corpora.text import normalise, sentences
from corpora.vocabulary import SENTENCEPIECE_MODEL, Vocabulary
from storage.machine import cores
from storage.steps import Output

SENTENCES_PER_CALL = 50_000


def load_sentencepiece(tokenizer: Output) -> Any:
    return sentencepiece.SentencePieceProcessor(model_file=str(tokenizer.path / SENTENCEPIECE_MODEL))


def encode(model: Any, texts: pl.Series) -> NDArray[np.int32]:
    """The ids of normalised texts back to back, with `</s>` after each."""
    encoded = [np.empty(0, np.int32)]
    for start in range(0, len(texts), SENTENCES_PER_CALL):
        batch = texts[start : start + SENTENCES_PER_CALL].to_list()
        encoded.append(np.concatenate(model.encode(batch, add_eos=True, return_type="numpy", num_threads=cores())))
    return np.concatenate(encoded)


def tokenize(folder: Path, settings: TokenizeSettings, text: Output, tokenizer: Output) -> dict[str, Any]:
    """Monolingual rows are split into sentences. Each side of a pair stays one sentence, however many it holds."""
    source, model, dtype = (
        text_sources(text)[settings.source],
        load_sentencepiece(tokenizer),
        Vocabulary.of(tokenizer).dtype,
    )
    sides = text_columns(len(source.languages))
    share = min(settings.validation.share, settings.validation.max_rows / max(source.facts["rows_kept"], 1))
    tokens: dict[Split, dict[str, int]] = {split: dict.fromkeys(source.languages, 0) for split in get_args(Split)}
    for split, language in product(tokens, source.languages):
        token_path(folder, split, language).touch()
    for table in source.tables():
        rows = pl.DataFrame(table.select(sides))
        rows = rows.with_columns(normalise(rows[side], keep_lines=len(sides) == 1) for side in sides)
        held = draws(identities(rows, sides, source.languages), "validation") < share
        for split, counts in tokens.items():
            chosen = rows.filter(held if split == "valid" else ~held)
            for language, side in zip(source.languages, sides, strict=True):
                texts = sentences(chosen[side]) if len(sides) == 1 else chosen[side]
                ids = encode(model, texts)
                counts[language] += len(ids) - len(texts)
                with token_path(folder, split, language).open("ab") as file:
                    file.write(ids.astype(dtype).data)
    return {"languages": source.languages, "dtype": dtype, "tokens": tokens["train"], "valid_tokens": tokens["valid"]}
