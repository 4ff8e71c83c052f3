"""The lexicon stage's identity and settings."""

from storage.settings import Settings
from storage.steps import Stage

LEXICON = Stage("lexicon", 2, "dictionaries.lexicon:build_lexicon", ("sentencepiece", "opencc"))


class LexiconSettings(Settings):
    pivot: bool = True
    """Whether two words that translate the same English word also translate each other."""
