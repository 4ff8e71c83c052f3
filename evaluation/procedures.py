"""How each target language is prepared for BLEU: PARADISE's appendix C, and word breaks where it is silent."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from corpora.languages import common_code, is_unspaced, script

Prepare = Callable[[str], str]

_ROMANIAN = str.maketrans("şţșțăâîŞŢȘȚĂÂÎ", "ststaaiSTSTAAI")
_ARABIC = str.maketrans(
    "٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹،؛؟٪٫٬أإآٱىة",
    "01234567890123456789,;?%.,اااايه",
    "".join(map(chr, [0x640, *range(0x64B, 0x653), 0x670])),
)


@dataclass(frozen=True)
class Procedure:
    tokenize: str
    """sacreBLEU's tokenizer, which comes last."""
    name: str | None = None
    library: str | None = None
    load: Callable[[], Prepare] = lambda: str
    comparable: bool = True
    """False for a substitute of a tool that the paper used."""

    @property
    def signature(self) -> str:
        named = f"|procedure:{self.name}-{version(self.library)}" if self.library else ""
        return named + ("" if self.comparable else "|paper:not-comparable")


def _indic(language: str) -> Prepare:
    from indicnlp.normalize.indic_normalize import IndicNormalizerFactory
    from indicnlp.tokenize.indic_tokenize import trivial_tokenize

    normaliser = IndicNormalizerFactory().get_normalizer(language, remove_nuktas=False)
    return lambda line: " ".join(trivial_tokenize(normaliser.normalize(line.strip()), language))


def _moses_clean_up(language: str) -> Prepare:
    from sacremoses import MosesPunctNormalizer

    normaliser = MosesPunctNormalizer(language, pre_replace_unicode_punct=True, post_remove_control_chars=True)
    return lambda line: str(normaliser.normalize(line))


def _moses_words(language: str) -> Prepare:
    from sacremoses import MosesTokenizer

    return partial(MosesTokenizer(language).tokenize, escape=False, return_str=True)


def _romanian() -> Prepare:
    clean_up, words = _moses_clean_up("ro"), _moses_words("ro")
    return lambda line: words(clean_up(line).translate(_ROMANIAN))


def _japanese() -> Prepare:
    clean_up = _moses_clean_up("ja")
    return lambda line: "".join(clean_up(line).split())


def _arabic() -> Prepare:
    words = _moses_words("ar")
    return lambda line: words(re.sub(r"(?<!\S)و\s+", "و", line.translate(_ARABIC)))


def _thai() -> Prepare:
    os.environ.setdefault("PYTHAINLP_READ_ONLY", "1")  # else it makes a folder in the user's home
    from pythainlp.tokenize import word_tokenize

    return lambda line: " ".join(word_tokenize(line, engine="newmm", keep_whitespace=False))


_PROCEDURES = {
    **{code: Procedure("none", "indic-nlp", "indic-nlp-library", partial(_indic, code)) for code in ("hi", "ne", "si")},
    "ro": Procedure("none", "moses-no-diacritics", "sacremoses", _romanian),
    "ja": Procedure("ja-mecab", "moses-no-blanks", "sacremoses", _japanese, comparable=False),
    "ar": Procedure("none", "folded-arabic-moses", "sacremoses", _arabic, comparable=False),
    "th": Procedure("13a", "pythainlp-newmm", "pythainlp", _thai),
}


def procedure_for(language: str) -> Procedure:
    """sacreBLEU's default splits at spaces, which would make one word of a Khmer sentence."""
    code = common_code(language)
    if code in _PROCEDURES and script(language) == script(code):
        return _PROCEDURES[code]
    if script(language) in ("Hans", "Hant", "Hani"):
        return Procedure("zh")
    return Procedure("char" if is_unspaced(language) else "13a")
