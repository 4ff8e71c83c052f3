"""Text to ids and back, for the recipe's own SentencePiece or WordPiece model and for a checkpoint's tokenizer."""

import json
from array import array
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from corpora.vocabulary import (
    BYTE_IDS,
    EOS,
    MASK_TEXT,
    SENTENCEPIECE_MODEL,
    SPECIAL_TEXTS,
    TOKENIZER_CONFIG,
    TOKENIZER_JSON,
    UNK,
    WORDPIECE_SPECIALS,
    is_wordpiece,
)
from storage.parallel import threads
from storage.steps import Output

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_SHIFTED = [byte for byte in range(256) if byte not in _PRINTABLE]
_BYTE_LEVEL = {chr(byte): byte for byte in _PRINTABLE} | {chr(256 + n): byte for n, byte in enumerate(_SHIFTED)}
"""The character that stands for each byte in a byte-level vocabulary, such as BART's."""


CACHED_WORDS = 10**6


class Pieces(Protocol):
    fallback: range = BYTE_IDS
    """The ids on which text outside the vocabulary falls back."""

    def encode(self, texts: list[str]) -> NDArray[np.int32]:
        """The ids of normalised texts back to back, with `</s>` after each and nowhere else."""

    def decode(self, ids: list[int]) -> str: ...

    def spellings(self) -> list[bytes]:
        """Each piece's UTF-8, with a space where it starts a word. A special token has none."""

    def is_exact(self, ids: list[int], text: str) -> bool:
        return self.decode(ids) == text


def load_pieces(tokenizer: Output) -> Pieces:
    return _load(tokenizer.path, tokenizer.digest, is_wordpiece(tokenizer))


@lru_cache(maxsize=1)
def _load(folder: Path, digest: str, wordpiece: bool) -> Pieces:
    if wordpiece:
        return _WordPieces(folder)
    return _Own(folder) if (folder / SENTENCEPIECE_MODEL).exists() else _Published(folder)


class _Own(Pieces):
    def __init__(self, folder: Path) -> None:
        import sentencepiece

        self._model = sentencepiece.SentencePieceProcessor(model_file=str(folder / SENTENCEPIECE_MODEL))

    def encode(self, texts: list[str]) -> NDArray[np.int32]:
        return np.concatenate(self._model.encode(texts, add_eos=True, return_type="numpy", num_threads=threads()))

    def decode(self, ids: list[int]) -> str:
        return str(self._model.decode(ids))

    def spellings(self) -> list[bytes]:
        return [_spelt(self._model.id_to_piece(n)) if n > UNK else b"" for n in range(self._model.get_piece_size())]


class _Published(Pieces):
    def __init__(self, folder: Path) -> None:
        self._tokenizer = open_tokenizer(folder)

    def encode(self, texts: list[str]) -> NDArray[np.int32]:
        rows = [encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
        # Some vocabularies hold `</s>` as an ordinary piece too, and text that spells it must not end a sentence.
        return np.fromiter((n for row in rows for n in (*(max(n, UNK) for n in row), EOS)), np.int32)

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids)).strip()

    def spellings(self) -> list[bytes]:
        tokenizer, special = self._tokenizer, self._tokenizer.get_added_tokens_decoder()
        byte_level = type(tokenizer.decoder).__name__ == "ByteLevel"
        spell = (lambda piece: bytes(map(_BYTE_LEVEL.__getitem__, piece))) if byte_level else _spelt
        return [b"" if n in special else spell(tokenizer.id_to_token(n)) for n in range(tokenizer.get_vocab_size())]


class _WordPieces(_Published):
    """In shards the id of `</s>` ends a sentence, so `[SEP]` and the piece with that id change places."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        separator, unknown = (self._tokenizer.token_to_id(WORDPIECE_SPECIALS[role]) for role in ("sep", "unk"))
        self._swapped = np.arange(self._tokenizer.get_vocab_size(), dtype=np.int32)
        self._swapped[[EOS, separator]] = separator, EOS
        self.fallback = range(self._swapped[unknown], self._swapped[unknown] + 1)
        self._normaliser, self._end, self._words = normaliser_of(folder), array("i", [separator]), dict[str, Any]()

    def encode(self, texts: list[str]) -> NDArray[np.int32]:
        """No piece crosses a space, so each word is looked up once."""
        words = " \n ".join([*prepared(self._normaliser, texts), ""]).split(" ")
        known = self._words = self._words if 0 < len(self._words) < CACHED_WORDS else {"\n": self._end.tobytes()}
        new = list(set(words).difference(known))
        encodings = self._tokenizer.encode_batch_fast(new, add_special_tokens=False)
        known.update(zip(new, (array("i", encoding.ids).tobytes() for encoding in encodings), strict=True))
        return self._swapped[np.frombuffer(b"".join(map(known.__getitem__, words)), np.int32)]

    def decode(self, ids: list[int]) -> str:
        return super().decode(self._swapped[ids].tolist())

    def is_exact(self, ids: list[int], text: str) -> bool:
        """WordPiece keeps no record of spaces."""
        return self.decode(ids).replace(" ", "") == prepared(self._normaliser, [text])[0].replace(" ", "")


def normaliser_of(folder: Path) -> str | None:
    """The name of the preprocessing that a tokenizer's or a model's folder asks for."""
    config = folder / TOKENIZER_CONFIG
    return json.loads(config.read_bytes()).get("normaliser") if config.exists() else None


def prepared(normaliser: str | None, texts: list[str], *, keep_tags: bool = False) -> list[str]:
    if not normaliser:
        return texts
    from corpora import arabert

    return arabert.clean(texts, keep_tags=keep_tags)


def _spelt(piece: str) -> bytes:
    is_byte = len(piece) == 6 and piece.startswith("<0x") and piece.endswith(">")
    return bytes.fromhex(piece[3:5]) if is_byte else piece.replace("▁", " ").encode()


def open_tokenizer(folder: Path) -> Any:
    """A folder's `tokenizer.json`, for which text that spells a special token stays text."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_JSON))
    tokenizer.encode_special_tokens = True
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def set_template(tokenizer: Any, single: str, pair: str | None = None) -> None:
    """What is put round a text `$A`, and round a pair `$A`, `$B`."""
    from tokenizers.processors import TemplateProcessing

    special = [(word, tokenizer.token_to_id(word)) for word in dict.fromkeys(single.split()) if word != "$A"]
    tokenizer.post_processor = TemplateProcessing(single, pair, special)


def save_tokenizer(tokenizer: Any, folder: Path) -> None:
    """As a generic tokenizer, since `MBartTokenizer` fixes its languages and has no byte fallback."""
    set_template(tokenizer, "$A </s>")
    special = dict(zip(["bos", "pad", "eos", "unk", "mask"], [*SPECIAL_TEXTS, MASK_TEXT], strict=True))
    save_generic(tokenizer, folder, special, ["input_ids", "attention_mask"])


def save_generic(tokenizer: Any, folder: Path, special: Mapping[str, str], inputs: list[str], **more: Any) -> None:
    """transformers then takes `tokenizer.json` as it stands."""
    tokenizer.save(str(folder / TOKENIZER_JSON))
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        **{f"{role}_token": text for role, text in special.items()},
        "split_special_tokens": "cls" not in special,  # users of an encoder type its `[MASK]`
        "clean_up_tokenization_spaces": False,
        "padding_side": "right",
        "model_input_names": inputs,
        **more,
    }
    (folder / TOKENIZER_CONFIG).write_text(json.dumps(config, indent=1), encoding="utf-8")
