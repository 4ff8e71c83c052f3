"""Text shards to token shards, split into training and validation."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from corpora.hashes import draws
from corpora.memos import Keys, Mask, Memo, Notes, spread_if_heavy
from corpora.newer import are_newer, require_both_splits
from corpora.pieces import Pieces, load_pieces
from corpora.settings import KEPT, Earlier, Threshold, TokenizeSettings, text_columns
from corpora.shards import Split, TextSource, read_arrow, read_tokens, text_sources, token_path
from corpora.text import normalise, sentences_with_rows
from corpora.vocabulary import EOS, Vocabulary
from corpora.weights import ENGLISH
from storage.steps import Output

SENTENCES_PER_CALL = 50_000
SLICE_BYTES = 8 * 2**20
ROUND_TRIPS = 100
"""Of each slice's sentences, those that are decoded again."""
MEASURES = ("tokens", "sentences", "characters", "byte_tokens", "round_trips_tried", "round_trips_exact")
TRAINING_ROWS = "train"
"""The memo of each training row's validation draw, and by side, its characters and where its ids end."""

Ids = NDArray[Any]
Places = NDArray[np.int64]
Encoded = dict[tuple[Split, str], tuple[Ids, dict[str, int]]]


class _Slice(NamedTuple):
    shard: Path
    first: int
    keys: Keys


def encode(pieces: Pieces, texts: pl.Series) -> NDArray[np.int32]:
    starts = range(0, len(texts), SENTENCES_PER_CALL)
    encoded = (pieces.encode(texts[start : start + SENTENCES_PER_CALL].to_list()) for start in starts)
    return np.concatenate([np.empty(0, np.int32), *encoded])


def tokenize(
    folder: Path, settings: TokenizeSettings, text: Output, tokenizer: Output, earlier: Earlier | None = None
) -> dict[str, Any]:
    """Its facts count, by language, the pieces of each split, and what the tokenizer made of the training text."""
    source = text_sources(text)[settings.source]
    share = min(settings.validation.share, settings.validation.max_rows / max(source.facts["rows_kept"], 1))
    if newest := settings.validation_from:
        share = 0
        require_both_splits(source, newest)
    keyed = Memo(source.folder, KEPT).exists()  # a task's split is not in hash order
    alike = earlier and keyed and _is_alike(earlier, source, tokenizer)
    encoder = _Encoder(tokenizer, source.languages, share, newest, earlier.output if earlier and alike else None)
    counts: dict[tuple[Split, str], Counter[str]] = {
        key: Counter() for key in product(get_args(Split), source.languages)
    }
    for split, language in counts:
        token_path(folder, split, language).touch()
    written = np.zeros(len(source.languages), np.int64)
    for encoded, notes in spread_if_heavy(encoder.encode, _slices(source, keyed), lambda done: done[1].mostly_recalled):
        for (split, language), (ids, measured) in encoded.items():
            counts[split, language].update(measured)
            with token_path(folder, split, language).open("ab") as file:
                file.write(ids.data)
        notes.values["end"] += written
        written += [len(encoded["train", language][0]) for language in source.languages]
        if keyed:
            Memo(folder, TRAINING_ROWS).append(notes.keys, notes.values)
    return {
        "languages": source.languages,
        "dtype": Vocabulary.of(tokenizer).dtype,
        **{name: {language: counts["train", language][name] for language in source.languages} for name in MEASURES},
        "valid_tokens": {language: counts["valid", language]["tokens"] for language in source.languages},
    }


def _is_alike(earlier: Earlier, source: TextSource, tokenizer: Output) -> bool:
    before = earlier.origin["inputs"]["tokenizer"], tuple(earlier.output.facts["languages"])
    return before == (tokenizer.digest, source.languages)


def _slices(source: TextSource, keyed: bool) -> Iterator[_Slice]:
    passed = 0
    for path in source.shards:
        table = read_arrow(path)
        rows = max(1, len(table) * SLICE_BYTES // table.nbytes)
        keys = (
            Memo(source.folder, KEPT).keys()[passed:][: len(table)] if keyed else np.zeros((len(table), 2), np.uint64)
        )
        yield from (_Slice(path, first, keys[first : first + rows]) for first in range(0, len(table), rows))
        passed += len(table)


@dataclass(frozen=True)
class _Encoder:
    tokenizer: Output
    languages: tuple[str, ...]
    share: float
    """Of the rows, those that are held out for validation."""
    newest: Threshold | None
    """Where the rows start that are held out instead."""
    earlier: Output | None

    def encode(self, part: _Slice) -> tuple[Encoded, Notes]:
        """Training rows that the earlier output has are copied from it. The notes' ends count from this slice."""
        table = read_arrow(part.shard).slice(part.first, len(part.keys))
        newer = are_newer(table, self.newest) if self.newest else np.zeros(len(table), np.bool_)
        table = table.select(text_columns(len(self.languages)))
        known, notes, starts = self._recall(part.keys)
        known &= ~newer
        fresh = self._normalised(table.filter(~known))
        # One side decides, so a sentence with several translations, in any sources, is held out with them all.
        deciding = fresh[ENGLISH if ENGLISH in self.languages else min(self.languages)]
        notes["draw"][~known] = draws(deciding.cast(pl.Binary).to_list(), "validation")
        train, encoded = (notes["draw"] >= self.share) & ~newer, Encoded()
        new = train & ~known
        for side, language in enumerate(self.languages):
            ids, _, _ = self._encode(fresh[language].filter(~train[~known]))
            encoded["valid", language] = ids, {"tokens": int((ids != EOS).sum())}
            ids, bounds, notes["characters"][new, side] = self._encode(fresh[language].filter(train[~known]))
            starts[new, side], notes["end"][new, side] = bounds[:-1], bounds[1:]
            spans = starts[train, side], notes["end"][train, side]
            if self.earlier and known.any():
                ids = _splice((ids, read_tokens(self.earlier, "train", language)), known[train], *spans)
            notes["end"][train, side] = ends = np.cumsum(spans[1] - spans[0])
            characters = int(notes["characters"][train, side].sum())
            measured = self._measure(table, np.flatnonzero(train), language, ids, ends)
            encoded["train", language] = ids, {**measured, "characters": characters}
        return encoded, Notes(part.keys[train], notes[train], int(known.sum()))

    def _recall(self, keys: Keys) -> tuple[Mask, NDArray[Any], Places]:
        """Which rows were training rows before and still are; their notes; and where their ids started."""
        sides = (len(self.languages),)
        notes = np.zeros(len(keys), [("draw", "<f8"), ("end", "<i8", sides), ("characters", "<u4", sides)])
        known, starts = np.zeros(len(keys), np.bool_), np.zeros_like(notes["end"])
        if self.earlier and (memo := Memo(self.earlier.path, TRAINING_ROWS)).exists():
            places, stored = memo.places(keys), memo.values(notes.dtype)
            notes[places >= 0] = stored[places[places >= 0]]
            starts[places > 0] = stored["end"][places[places > 0] - 1]
            known = (places >= 0) & (notes["draw"] >= self.share)
        return known, notes, starts

    def _normalised(self, table: pa.Table) -> pl.DataFrame:
        """With a column for each language."""
        sides = zip(self.languages, pl.DataFrame(table), strict=True)
        return pl.DataFrame({language: normalise(side, keep_lines=table.num_columns == 1) for language, side in sides})

    def _sentences(self, rows: pl.Series) -> tuple[pl.Series, Places]:
        """Monolingual rows are split into sentences. Each side of a pair stays one sentence, however many it holds."""
        return sentences_with_rows(rows) if len(self.languages) == 1 else (rows, np.arange(len(rows)))

    def _encode(self, rows: pl.Series) -> tuple[Ids, Places, NDArray[Any]]:
        """The rows' ids, the bounds between rows, and each row's characters."""
        texts, row_of = self._sentences(rows)
        ids = encode(load_pieces(self.tokenizer), texts).astype(Vocabulary.of(self.tokenizer).dtype)
        bounds = np.append(0, np.flatnonzero(ids == EOS) + 1)[np.searchsorted(row_of, np.arange(len(rows) + 1))]
        return ids, bounds, np.bincount(row_of, texts.str.len_chars().to_numpy(), len(rows))

    def _measure(self, table: pa.Table, rows: Places, language: str, ids: Ids, ends: Places) -> dict[str, int]:
        """`ids` are those of these rows of the table."""
        model, stops = load_pieces(self.tokenizer), np.flatnonzero(ids == EOS) + 1
        checked = np.split(ids, stops[:ROUND_TRIPS])[:-1]
        first_rows = rows[: np.searchsorted(ends, sum(map(len, checked))) + 1]
        texts, _ = self._sentences(self._normalised(table.take(first_rows))[language])
        return {
            "tokens": len(ids) - len(stops),
            "sentences": len(stops),
            "byte_tokens": int(np.count_nonzero((ids >= model.fallback.start) & (ids < model.fallback.stop))),
            "round_trips_tried": len(checked),
            "round_trips_exact": sum(model.is_exact(sentence.tolist(), texts[n]) for n, sentence in enumerate(checked)),
        }


def _splice(pools: tuple[Ids, Ids], pool_of: Mask, starts: Places, ends: Places) -> Ids:
    """Each row's span of its pool, back to back. Spans that adjoin are copied as one."""
    breaks = np.flatnonzero((pool_of[1:] != pool_of[:-1]) | (starts[1:] != ends[:-1]))
    firsts, lasts = np.append(0, breaks + 1), np.append(breaks, len(ends) - 1)
    spans = zip(pool_of[firsts].tolist(), starts[firsts].tolist(), ends[lasts].tolist(), strict=True)
    return np.concatenate([pools[pool][start:end] for pool, start, end in spans])
