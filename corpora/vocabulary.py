"""The vocabulary's layout, which every layer shares: `<s> <pad> </s> <unk>`, pieces, tags, spare tags, `<mask>`."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from storage.steps import Output

BOS, PAD, EOS, UNK = range(4)
SPECIAL_TEXTS, MASK_TEXT = ("<s>", "<pad>", "</s>", "<unk>"), "<mask>"
BYTE_IDS = range(4, 260)
"""The first pieces, on which characters outside the vocabulary fall back."""
SENTENCEPIECE_MODEL, TOKENIZER_JSON = "sentencepiece.model", "tokenizer.json"
WORDPIECE_VOCABULARY, TOKENIZER_CONFIG = "vocab.txt", "tokenizer_config.json"
TOKENIZER_FILES = (SENTENCEPIECE_MODEL, WORDPIECE_VOCABULARY, TOKENIZER_JSON, TOKENIZER_CONFIG)
WORDPIECE_SPECIALS = {"cls": "[CLS]", "pad": "[PAD]", "sep": "[SEP]", "unk": "[UNK]", "mask": "[MASK]"}
"""In the order of a vocabulary that is trained here."""
MIN_SPARE_TAGS = 8
SIZE_MULTIPLE = 64

# Normalising removes the first class and turns the second into spaces. Both Polars and `tokenizers` read them.
INVISIBLE = r"[\x{0}-\x{8}\x{E}-\x{1F}\x{7F}-\x{84}\x{86}-\x{9F}\x{AD}\x{FEFF}]"
SPACES = r"[\x{9}-\x{D}\x{20}\x{85}\x{A0}\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{2581}\x{3000}]"


def is_wordpiece(tokenizer: Output) -> bool:
    return "special_ids" in tokenizer.facts


def copy_tokenizer(source: Path, folder: Path) -> None:
    for name in TOKENIZER_FILES:
        if source != folder and (source / name).exists():
            shutil.copyfile(source / name, folder / name)


def tag_text(language: str) -> str:
    return f"[{language}]"


@dataclass(frozen=True)
class Vocabulary:
    pieces: int
    """SentencePiece's size. Its ids are ours."""
    languages: tuple[str, ...]

    @classmethod
    def of(cls, tokenizer: Output) -> Vocabulary:
        facts, languages = tokenizer.facts, tuple(tokenizer.facts["settings"]["languages"])
        if "tag_ids" in facts:
            return _Published(facts["pieces"], languages, tuple(facts["tag_ids"]), facts["mask_id"])
        return cls(facts["pieces"], languages)

    @property
    def size(self) -> int:
        needed = self.pieces + len(self.languages) + MIN_SPARE_TAGS + 1
        return -(-needed // SIZE_MULTIPLE) * SIZE_MULTIPLE

    @property
    def mask(self) -> int:
        return self.size - 1

    @property
    def dtype(self) -> str:
        return "<u2" if self.size <= 2**16 else "<u4"

    def tag(self, language: str) -> int:
        return self.pieces + self.languages.index(language)

    def added_tokens(self) -> list[str]:
        """All that follows the pieces."""
        spare = [f"[spare{n}]" for n in range(self.mask - self.pieces - len(self.languages))]
        return [*map(tag_text, self.languages), *spare, MASK_TEXT]


@dataclass(frozen=True)
class _Published(Vocabulary):
    """A published checkpoint's starts with the same four ids. Its tags and `<mask>` lie anywhere among its pieces."""

    tag_ids: tuple[int, ...]
    mask_id: int

    @property
    def size(self) -> int:
        return self.pieces

    @property
    def mask(self) -> int:
        return self.mask_id

    def tag(self, language: str) -> int:
        return self.tag_ids[self.languages.index(language)]
