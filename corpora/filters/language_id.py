"""Language identification that drops a row only when the model is sure of another language."""

from functools import lru_cache
from typing import Any

import fasttext
import polars as pl

from corpora.filters.rules import weighted_length
from corpora.filters.settings import LanguageId
from corpora.languages import common_code, neighbours, unicode_scripts
from storage.errors import DamagedFileError
from storage.steps import File

LABEL_PREFIX = "__label__"


@lru_cache(maxsize=2)
def load_model(file: File) -> Any:
    try:
        return fasttext.load_model(str(file.path))
    except (ValueError, MemoryError):
        raise DamagedFileError(
            f"{file.address} is not a fastText model. Check `filters.language_id.model`.", file.path
        ) from None


class LanguageCheck:
    def __init__(self, model: File, settings: LanguageId, language: str) -> None:
        self._model, self._settings = load_model(model), settings
        names = {label: label.removeprefix(LABEL_PREFIX) for label in self._model.get_labels()}
        self._accepted = {label for label, name in names.items() if common_code(name) in neighbours(language)}
        if not any(common_code(name) == common_code(language) for name in names.values()):
            own = set(unicode_scripts(language))  # with no label of its own, only another script is evidence
            self._accepted |= {label for label, name in names.items() if own & set(unicode_scripts(name))}

    def is_foreign(self, text: pl.Series) -> pl.Series:
        sample = text.str.head(self._settings.max_characters).str.replace_all("\n", " ", literal=True)
        long = sample.to_frame("text").select(weighted_length(pl.col("text")) >= self._settings.min_characters)
        judged = long.to_series().arg_true()
        labels, _ = self._model.predict(sample[judged].to_list(), k=1, threshold=self._settings.min_confidence)
        foreign = pl.Series([bool(found) and found[0] not in self._accepted for found in labels], dtype=pl.Boolean)
        return pl.repeat(False, len(text), eager=True).scatter(judged, foreign)
