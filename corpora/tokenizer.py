"""Training SentencePiece, and exporting it as a generic `tokenizer.json` that gives the same ids."""

import io
import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from corpora.pieces import save_tokenizer
from corpora.sample import MAX_SENTENCE_CHARACTERS, training_sample
from corpora.settings import VocabularySettings
from corpora.vocabulary import BOS, EOS, INVISIBLE, PAD, SENTENCEPIECE_MODEL, SPACES, UNK, Vocabulary
from storage.errors import UserError
from storage.steps import Output

THREADS = 16
"""Fixed, because the order in which threads' sums are added shapes the model."""
SCORE_STEP = 2**-8
"""Sums of such scores are exact, so SentencePiece (32-bit) and `tokenizers` (64-bit) break ties alike."""
MIN_HINT_COUNT = 5
SEEDS_PER_PIECE = 8
"""Candidates to prune. The default of a million whatever the size only adds rounds."""


def train_tokenizer(folder: Path, settings: VocabularySettings, texts: Sequence[Output]) -> dict[str, Any]:
    lines, size, facts = training_sample(texts, settings)
    model = _train(lines, size, settings)
    for piece in model.pieces:
        piece.score = round(piece.score / SCORE_STEP) * SCORE_STEP
    (folder / SENTENCEPIECE_MODEL).write_bytes(model.SerializeToString())
    _export(folder, model, Vocabulary(len(model.pieces), settings.languages))
    return {**settings.facts(), "pieces": len(model.pieces), **facts}


def _whole_word_hints(lines: list[str], size: int) -> list[str]:
    """Frequent words, once each with a full stop.

    SentencePiece only considers a substring that it has seen before two different characters. A word such as 'the',
    which only ever stands before a space, would never become a piece.
    """
    counts = pl.Series("word", lines).str.split(" ").explode().value_counts()
    frequent = counts.filter(pl.col("count") >= MIN_HINT_COUNT, pl.col("word").str.contains(r"[^.]$"))
    return (frequent.sort("count", "word", descending=True)["word"].head(size) + ".").to_list()


def _train(lines: list[str], size: int, settings: VocabularySettings) -> ModelProto:
    written = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=chain(lines, _whole_word_hints(lines, size)),
            model_writer=written,
            vocab_size=size,
            hard_vocab_limit=settings.vocab_size is not None,
            character_coverage=settings.character_coverage,
            seed_sentencepiece_size=max(SEEDS_PER_PIECE * size, 100_000),
            byte_fallback=True,
            normalization_rule_name="identity",  # its default destroys ZWNJ, so text is normalised beforehand
            max_sentence_length=4 * MAX_SENTENCE_CHARACTERS,
            bos_id=BOS,
            pad_id=PAD,
            eos_id=EOS,
            unk_id=UNK,
            num_threads=THREADS,
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        if most := re.search(r"value <= (\d+)", str(error)):
            raise UserError(
                f"`tokenizer.vocab_size` is {size}, more than this text gives. Use at most {most[1]}."
            ) from None
        if least := re.search(r"required_chars\. \d+ vs (\d+)", str(error)):
            raise UserError(
                f"`tokenizer.vocab_size` is {size}, too few for this text's characters. Use at least {least[1]}."
            ) from None
        raise
    return ModelProto.FromString(written.getvalue())


def _export(folder: Path, model: ModelProto, vocabulary: Vocabulary) -> None:
    pieces = [(piece.piece, piece.score) for piece in model.pieces]
    tokenizer = Tokenizer(models.Unigram(pieces, unk_id=UNK, byte_fallback=True))
    tokenizer.normalizer = normalizers.Sequence(
        [
            normalizers.Replace(Regex(INVISIBLE), ""),
            normalizers.Replace(Regex(f"{SPACES}+"), " "),
            normalizers.NFC(),
            normalizers.Strip(),
            normalizers.Prepend("▁"),
            normalizers.Replace(" ", "▁"),
        ]
    )
    # Text that spells a control or byte piece must stay text, so it is cut where no ordinary piece can cross.
    spelt = Regex(r"<(?:/?s|pad|unk)(?=>)|<0(?=x[0-9A-F]{2}>)")
    tokenizer.pre_tokenizer = pre_tokenizers.Split(spelt, behavior="merged_with_previous")
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", left=1)]
    )
    special = [piece for piece, _ in pieces[: UNK + 1]] + vocabulary.added_tokens()
    tokenizer.add_special_tokens([AddedToken(token, normalized=False, special=True) for token in special])
    save_tokenizer(tokenizer, folder)
