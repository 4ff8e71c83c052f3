"""The filters' settings. Wherever a filter may be null, `none` and `false` switch it off too."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from storage.settings import Settings, Share


def is_off(value: Any) -> bool:
    return value is None or value is False or (isinstance(value, str) and value.lower() in ("none", "off"))


Switch = BeforeValidator(lambda value: None if is_off(value) else {} if value is True else value)


class Rules(Settings):
    """Tests of one row alone."""

    max_pair_characters: PositiveInt = 3000
    """For each side of a pair."""
    max_length_ratio: Annotated[float, Field(gt=1)] = 3.0


class LanguageId(Settings):
    model: str | None = None
    """A fastText model's path or URL. By default the catalogue's lid.176."""
    min_confidence: Share = 0.8
    """A row is dropped only when another language is at least this likely."""
    min_characters: NonNegativeInt = 20
    """Shorter text is not judged."""
    max_characters: PositiveInt = 300
    """How much of a row is read."""


class Filters(Settings):
    normalise: bool = True
    rules: Annotated[Rules | None, Switch] = Rules()
    dedup: bool = True
    decontaminate: bool = True
    language_id: Annotated[LanguageId | None, Switch] = LanguageId()

    @model_validator(mode="before")
    @classmethod
    def _none_switches_all_off(cls, data: Any) -> Any:
        return dict.fromkeys(cls.model_fields, False) if data is not None and is_off(data) else data or {}
