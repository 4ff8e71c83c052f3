"""WordPiece vocabularies, from a `vocab.txt` or trained on the corpus, as a generic `tokenizer.json`."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

from corpora import arabert
from corpora.pieces import save_generic, set_template
from corpora.sample import training_sample
from corpora.settings import WordPieceSettings
from corpora.vocabulary import INVISIBLE, SPACES, WORDPIECE_SPECIALS, WORDPIECE_VOCABULARY
from storage.errors import UserError
from storage.steps import File, Output

LONGEST_WORD = 100
MAX_FILE_BYTES = 50 * 10**6


def train_wordpiece(folder: Path, settings: WordPieceSettings, texts: Sequence[Output]) -> dict[str, Any]:
    lines, size, facts = training_sample(texts, settings)
    lines = arabert.clean(lines) if settings.normaliser else lines
    alphabet = _alphabet(lines, settings.character_coverage)
    # A word with one unknown character, or of too many, would be unknown as a whole. Unspaced scripts have long ones.
    unknown = "[^ " + "".join(rf"\x{{{ord(character):X}}}" for character in alphabet) + "]"
    cuts = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in (unknown, f".{{{LONGEST_WORD}}}")]
    tokenizer = _tokenizer([], _plain_steps(), cuts)
    joining = [f"##{character}" for character in alphabet if len(_words(tokenizer, 2 * character)) == 1]
    # The trainer breaks ties by id, and would number these in the order of a hash table.
    first = [*WORDPIECE_SPECIALS.values(), *(arabert.PLACEHOLDERS if settings.normaliser else ()), *alphabet, *joining]
    if settings.vocab_size and size < len(first):
        raise UserError(
            f"`tokenizer.vocab_size` is {size}, too few for this text's characters. Use at least {len(first)}."
        )
    trainer = trainers.WordPieceTrainer(
        vocab_size=size,
        special_tokens=first,
        initial_alphabet=alphabet,
        limit_alphabet=len(alphabet),
        show_progress=False,
    )
    tokenizer.train_from_iterator(lines, trainer)
    pieces = sorted(ids := tokenizer.get_vocab(), key=ids.__getitem__)
    if settings.vocab_size and len(pieces) < size:
        raise UserError(f"`tokenizer.vocab_size` is {size}, more than this text gives. Use at most {len(pieces)}.")
    return {**facts, **_export(folder, settings, pieces, _plain_steps(), cuts)}


def take_wordpiece(folder: Path, settings: WordPieceSettings, vocabulary: File) -> dict[str, Any]:
    """A line's number is its piece's id. As in BERT's own reader, a repeated piece has its last."""
    way_out = "`tokenizer.vocabulary` must be a BERT vocab.txt in UTF-8, with one piece on each line."
    if vocabulary.path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{vocabulary.address} is larger than {MAX_FILE_BYTES // 10**6} MB. {way_out}")
    try:
        lines = [line.strip(" \t") for line in vocabulary.path.read_text("utf-8-sig").rstrip("\n").split("\n")]
    except UnicodeDecodeError:
        raise UserError(f"{vocabulary.address} is not UTF-8. {way_out}") from None
    ids = {piece: n for n, piece in enumerate(lines)}
    if missing := [text for text in WORDPIECE_SPECIALS.values() if text not in ids]:
        raise UserError(f"{vocabulary.address} lacks {', '.join(missing)}. {way_out}")
    pieces = [piece if piece and ids[piece] == n else f"[line{n}]" for n, piece in enumerate(lines)]
    spelt = "".join(piece for piece in pieces if not re.fullmatch(r"\[.+\]|<.+>", piece))
    uncased = re.search("[a-z]", spelt) and not re.search("[A-Z]", spelt)
    unaccented = uncased and not re.search("[à-åè-ïò-öù-üأإآй]", spelt)
    steps = [normalizers.NFC(), normalizers.BertNormalizer(strip_accents=bool(unaccented), lowercase=bool(uncased))]
    return _export(folder, settings, pieces, steps, [])


def _alphabet(lines: list[str], coverage: float) -> list[str]:
    counts = Counter[int]()
    for start in range(0, len(lines), 10_000):
        found = np.bincount(np.frombuffer("".join(lines[start : start + 10_000]).encode("utf-32-le"), np.uint32))
        counts.update({int(code): int(found[code]) for code in np.flatnonzero(found) if code != ord(" ")})
    ranked = sorted(counts, key=lambda code: (-counts[code], code))
    covered = np.cumsum([counts[code] for code in ranked])
    return sorted(map(chr, ranked[: np.searchsorted(covered, coverage * counts.total()) + 1]))


def _plain_steps() -> list[Any]:
    """BERT's own cleaning would remove the zero-width non-joiner."""
    return [
        normalizers.Replace(Regex(INVISIBLE), ""),
        normalizers.Replace(Regex(f"[{SPACES}&&[^ ]]"), " "),
        normalizers.NFC(),
        normalizers.BertNormalizer(clean_text=False, strip_accents=False, lowercase=False),
    ]


def _tokenizer(pieces: Sequence[str], steps: list[Any], after: list[Any], before: Sequence[Any] = ()) -> Any:
    """`after` and `before` cut the text further than BERT does."""
    ids = {piece: n for n, piece in enumerate(pieces)}
    tokenizer = Tokenizer(
        models.WordPiece(ids, unk_token=WORDPIECE_SPECIALS["unk"], max_input_chars_per_word=LONGEST_WORD)
    )
    tokenizer.normalizer, tokenizer.decoder = normalizers.Sequence(steps), decoders.WordPiece(cleanup=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*before, pre_tokenizers.BertPreTokenizer(), *after])
    return tokenizer


def _words(tokenizer: Any, text: str) -> list[Any]:
    return list(tokenizer.pre_tokenizer.pre_tokenize_str(tokenizer.normalizer.normalize_str(text)))


def _export(
    folder: Path, settings: WordPieceSettings, pieces: list[str], steps: list[Any], cuts: list[Any]
) -> dict[str, Any]:
    own_steps, own_cuts = arabert.tokenizer_steps() if settings.normaliser else ([], [])
    tokenizer = _tokenizer(pieces, [*own_steps, *steps], cuts, own_cuts)
    tokenizer.add_special_tokens(list(WORDPIECE_SPECIALS.values()))
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in arabert.PLACEHOLDERS if text in pieces])
    set_template(tokenizer, "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1")
    inputs = ["input_ids", "token_type_ids", "attention_mask"]
    save_generic(tokenizer, folder, WORDPIECE_SPECIALS, inputs, normaliser=settings.normaliser)
    (folder / WORDPIECE_VOCABULARY).write_bytes("".join(f"{piece}\n" for piece in pieces).encode())
    special = {role: tokenizer.token_to_id(text) for role, text in WORDPIECE_SPECIALS.items()}
    return {**settings.facts(), "pieces": len(pieces), "special_ids": special, "unknown_id": special["unk"]}
