"""Text shards to token shards, split into training and validation."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from corpora.hashes import draws
from corpora.settings import TokenizeSettings, text_columns
from corpora.shards import Split, TextSource, read_arrow, text_sources, token_path
from corpora.text import normalise, sentences
from corpora.vocabulary import BYTE_IDS, EOS, Vocabulary, load_sentencepiece
from corpora.weights import ENGLISH
from storage.parallel import ordered_map, threads
from storage.steps import Output

SENTENCES_PER_CALL = 50_000
SLICE_BYTES = 8 * 2**20
ROUND_TRIPS = 100
"""Of each slice's sentences, those that are decoded again."""
MEASURES = ("tokens", "sentences", "characters", "byte_tokens", "round_trips_tried", "round_trips_exact")


def encode(model: Any, texts: pl.Series) -> NDArray[np.int32]:
    """The ids of normalised texts back to back, with `</s>` after each."""
    encoded = [np.empty(0, np.int32)]
    for start in range(0, len(texts), SENTENCES_PER_CALL):
        batch = texts[start : start + SENTENCES_PER_CALL].to_list()
        encoded.append(np.concatenate(model.encode(batch, add_eos=True, return_type="numpy", num_threads=threads())))
    return np.concatenate(encoded)


def tokenize(folder: Path, settings: TokenizeSettings, text: Output, tokenizer: Output) -> dict[str, Any]:
    """Its facts count, by language, the pieces of each split, and what the tokenizer made of the training text."""
    source, dtype = text_sources(text)[settings.source], Vocabulary.of(tokenizer).dtype
    share = min(settings.validation.share, settings.validation.max_rows / max(source.facts["rows_kept"], 1))
    counts: dict[tuple[Split, str], Counter[str]] = {
        key: Counter() for key in product(get_args(Split), source.languages)
    }
    for split, language in counts:
        token_path(folder, split, language).touch()
    for encoded in ordered_map(partial(_encode_rows, tokenizer, source.languages, share), _slices(source)):
        for (split, language), (ids, measured) in encoded.items():
            counts[split, language].update(measured)
            with token_path(folder, split, language).open("ab") as file:
                file.write(ids.data)
    return {
        "languages": source.languages,
        "dtype": dtype,
        **{name: {language: counts["train", language][name] for language in source.languages} for name in MEASURES},
        "valid_tokens": {language: counts["valid", language]["tokens"] for language in source.languages},
    }


def _slices(source: TextSource) -> Iterator[tuple[Path, int, int]]:
    for path in source.shards:
        table = read_arrow(path)
        rows = max(1, len(table) * SLICE_BYTES // table.nbytes)
        yield from ((path, first, rows) for first in range(0, len(table), rows))


def _encode_rows(
    tokenizer: Output, languages: tuple[str, ...], share: float, place: tuple[Path, int, int]
) -> dict[tuple[Split, str], tuple[NDArray[Any], dict[str, int]]]:
    """Monolingual rows are split into sentences. Each side of a pair stays one sentence, however many it holds."""
    model, sides, encoded = load_sentencepiece(tokenizer), text_columns(len(languages)), {}
    rows = pl.DataFrame(read_arrow(place[0]).slice(*place[1:]).select(sides))
    rows = rows.with_columns(normalise(rows[side], keep_lines=len(sides) == 1) for side in sides)
    # One side decides, so a sentence with several translations, in one source or in many, is held out with them all.
    deciding = sides[languages.index(ENGLISH if ENGLISH in languages else min(languages))]
    held = draws(rows[deciding].cast(pl.Binary).to_list(), "validation") < share
    for split, (language, side) in product(get_args(Split), zip(languages, sides, strict=True)):
        texts = rows[side].filter(held if split == "valid" else ~held)
        texts = sentences(texts) if len(sides) == 1 else texts
        ids = encode(model, texts)
        encoded[split, language] = ids.astype(Vocabulary.of(tokenizer).dtype), _measure(model, texts, ids)
    return encoded


def _measure(model: Any, texts: pl.Series, ids: NDArray[np.int32]) -> dict[str, int]:
    checked = np.split(ids, np.flatnonzero(ids == EOS)[:ROUND_TRIPS] + 1)[:-1]
    return {
        "tokens": len(ids) - len(texts),
        "sentences": len(texts),
        "characters": int(texts.str.len_chars().cast(pl.Int64).sum()),
        "byte_tokens": int(((ids >= BYTE_IDS.start) & (ids < BYTE_IDS.stop)).sum()),
        "round_trips_tried": len(checked),
        "round_trips_exact": sum(model.decode(sentence.tolist()) == texts[n] for n, sentence in enumerate(checked)),
    }
