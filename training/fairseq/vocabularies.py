"""From fairseq's `dict.txt` and a SentencePiece model to a tokenizer with fairseq's ids."""

from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers
from transformers.tokenization_utils_base import generate_merges

from corpora.pieces import open_tokenizer
from corpora.vocabulary import SPECIAL_TEXTS, TOKENIZER_JSON, UNK
from storage.errors import UserError

NEVER = -1e6
"""The score of a symbol that SentencePiece does not have, such as fairseq's `madeupword0000`."""


def read_dictionary(path: Path) -> list[str]:
    """The symbol of each id."""
    try:
        lines = path.read_text(encoding="utf-8-sig").rstrip().split("\n")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    symbols = dict.fromkeys(SPECIAL_TEXTS)
    for number, line in enumerate(lines, 1):
        symbol, _, count = line.rstrip().rpartition(" ")
        if not count.lstrip("-").isdigit() or not symbol or symbol in symbols:
            raise UserError(f"{path}, line {number}: this should be a new symbol, a space and a count.")
        symbols[symbol] = None
    return list(symbols)


def exported_tokenizer(folder: Path, symbols: list[str]) -> Any:
    """The one that `paradise export fairseq` left beside the dictionary, if it did."""
    if not (folder / TOKENIZER_JSON).is_file():
        return None
    tokenizer = open_tokenizer(folder)
    return tokenizer if list(map(tokenizer.id_to_token, range(tokenizer.get_vocab_size()))) == symbols else None


def build_tokenizer(path: Path, symbols: list[str], added: list[str]) -> Any:
    """BPE passes through pieces that a dictionary made by counting lacks. They get the ids after the `added` ones."""
    try:
        model = ModelProto.FromString(path.read_bytes())
    except DecodeError:
        raise UserError(f"{path} is not a SentencePiece model.") from None
    scores = {piece.piece: piece.score for piece in model.pieces}
    if sum(symbol in scores for symbol in symbols) < 0.9 * len(symbols):
        raise UserError(f"{path} lacks much of the dictionary. Give --sentencepiece the model that made the data.")
    fallback, rules = model.trainer_spec.byte_fallback, model.normalizer_spec
    if model.trainer_spec.model_type == TrainerSpec.BPE:
        ids = {symbol: n for n, symbol in enumerate(dict.fromkeys([*symbols, *added, *scores]))}
        merges = generate_merges(ids, scores)
        tokenizer = Tokenizer(
            models.BPE(ids, merges, unk_token=SPECIAL_TEXTS[UNK], fuse_unk=True, byte_fallback=fallback)
        )
    else:
        tokenizer = Tokenizer(models.Unigram([(text, scores.get(text, NEVER)) for text in symbols], UNK, fallback))
    steps = [normalizers.Precompiled(rules.precompiled_charsmap)] if rules.precompiled_charsmap else []
    tokenizer.normalizer = normalizers.Sequence([*steps, normalizers.Replace(Regex(" +"), " "), normalizers.Strip()])
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="always" if rules.add_dummy_prefix else "never")
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", left=1)]
    )
    return tokenizer
