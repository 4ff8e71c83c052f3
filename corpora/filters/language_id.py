"""Language identification that holds against a row only what the model says of another language."""

from collections import Counter
from functools import lru_cache
from typing import Any

import fasttext
import numpy as np
import polars as pl
from numpy.typing import NDArray

from corpora.filters.characters import Text, lengths
from corpora.filters.settings import LanguageId
from corpora.languages import POORLY_KNOWN, common_code, mistaken_for, neighbours, unicode_scripts
from storage.errors import DamagedFileError
from storage.steps import File

LABEL_PREFIX = "__label__"
LIKELY = 0.5
"""Below this the model is guessing, and its label is ignored."""
PLAIN = 0.7
"""A row whose own language is this likely at a glance is read no further."""
CLOSE_POWER = 3
"""A close neighbour's probability is raised to this, so it needs 0.93 to count as 0.8."""
WORDS_PER_LINE = 30
"""A word list is judged in lines of this many words, since one word tells too little."""
MAX_LINES = 200

Labels = NDArray[np.uint16]
"""A model's labels, counted from 1. 0 is none."""


@lru_cache(maxsize=2)
def load_model(file: File) -> Any:
    try:
        return fasttext.load_model(str(file.path))
    except ValueError, MemoryError:
        raise DamagedFileError(
            f"{file.address} is not a fastText model. Check `filters.language_id.model`.", file.path
        ) from None


def _middle(text: pl.Series, characters: int) -> pl.Series:
    """Pages begin and end with menus. Text in capitals alone misleads the models."""
    row = pl.first()
    middle = row.str.slice((row.str.len_chars().cast(pl.Int64) - characters).clip(0) // 2, characters)
    sample = text.to_frame().select(middle.str.replace_all("\n", " ", literal=True)).to_series()
    shouting = sample.str.contains(r"^[^\p{Ll}]*\p{Lu}[^\p{Ll}]*$").arg_true()
    return sample.scatter(shouting, sample[shouting].str.to_lowercase())


class LanguageCheck:
    """Labels may be lid.176's (`de`), or NLLB's and GlotLID's (`deu_Latn`)."""

    def __init__(self, model: File, settings: LanguageId, language: str) -> None:
        self._file, self.settings = model, settings
        names = {label: label.removeprefix(LABEL_PREFIX) for label in load_model(model).get_labels()}
        self._numbers, self._names = {label: n for n, label in enumerate(names, 1)}, ["", *names.values()]
        group, own = neighbours(language), set(unicode_scripts(language))
        known = any(
            common_code(name) == common_code(language) and own & set(unicode_scripts(name)) for name in names.values()
        )
        # A language that the model does not know gets some other label, so no label is evidence against it.
        self._blind = not known or (language in POORLY_KNOWN and language in names.values())
        self._accepted = {label for label, name in names.items() if common_code(name) in group}
        self._close = {label for label, name in names.items() if common_code(name) in mistaken_for(language)}

    def doubts(self, text: pl.Series) -> tuple[NDArray[np.float64], Counter[str]]:
        """For each row, the probability of another language if one is likely, else 0. Also, how often each was."""
        doubts, others = self.findings(text)
        return doubts.astype(np.float64), self.count(others)

    def count(self, others: Labels) -> Counter[str]:
        return Counter(self._names[number] for number in others[others > 0])

    def findings(self, text: pl.Series) -> tuple[NDArray[np.float32], Labels]:
        """Each row's doubt, and the language that is likely instead."""
        if self._blind:
            return np.zeros(len(text), np.float32), np.zeros(len(text), np.uint16)
        doubts, others = self._of_middles(text)
        # One quotation must not condemn a long document, so one of its halves has to agree.
        long = np.flatnonzero((doubts > 0) & (text.str.len_chars().to_numpy() > 2 * self.settings.max_characters))
        if len(long):
            row, half = pl.first(), pl.first().str.len_chars().cast(pl.Int64) // 2
            halves = text[long].to_frame().select(first=row.str.head(half), second=row.str.slice(half))
            doubts[long] = np.minimum(doubts[long], np.maximum(*(self._of_middles(part)[0] for part in halves)))
        return doubts, others

    def _of_middles(self, text: pl.Series) -> tuple[NDArray[np.float32], Labels]:
        settings, predict = self.settings, load_model(self._file).predict
        sample = _middle(text, settings.max_characters)
        judged = np.flatnonzero(lengths(Text.of(sample)) >= settings.min_characters)
        if settings.glance:  # the model's time goes by the character, and most rows plainly are what they should be
            long = judged[sample[judged].str.len_chars().to_numpy() > 1.25 * settings.glance]
            labels, _ = predict(_middle(sample[long], settings.glance).to_list(), 1, PLAIN)
            judged = np.setdiff1d(judged, long[[bool(found) and found[0] in self._accepted for found in labels]])
        labels, probabilities = predict(sample[judged].to_list(), 1, min(LIKELY, settings.min_confidence))
        others = [n for n, found in enumerate(labels) if found and found[0] not in self._accepted]
        doubts, numbers = np.zeros(len(text), np.float32), np.zeros(len(text), np.uint16)
        found = [probabilities[n][0] ** (CLOSE_POWER if labels[n][0] in self._close else 1) for n in others]
        doubts[judged[others]] = found
        numbers[judged[others]] = [self._numbers[labels[n][0]] for n in others]
        return doubts, numbers * (doubts >= LIKELY)

    def language_of_list(self, words: pl.Series) -> str | None:
        """The other language that most of a word list is in, if there is one."""
        listed = words.head(WORDS_PER_LINE * MAX_LINES).to_list()
        lines = [
            " ".join(listed[n : n + WORDS_PER_LINE]) for n in range(0, len(listed) - WORDS_PER_LINE + 1, WORDS_PER_LINE)
        ]
        _, others = self.doubts(pl.Series(lines, dtype=pl.String))
        return next((other for other, count in others.items() if count > len(lines) / 2), None)
