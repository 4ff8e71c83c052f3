"""The filters' settings. Wherever a filter may be null, `none` and `false` switch it off too."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from storage.settings import Settings, Share


def is_off(value: Any) -> bool:
    return value is None or value is False or (isinstance(value, str) and value.lower() in ("none", "off"))


Switch = BeforeValidator(lambda value: None if is_off(value) else {} if value is True else value)


class Rules(Settings):
    """Lengths are in Latin letters: characters of denser scripts count for more."""

    min_characters: NonNegativeInt = 0
    """For each side of a row."""
    max_pair_characters: PositiveInt = 3000
    """For each side of a pair."""
    max_marks_per_character: Share = 0.005
    """HTML tags, and signs of wrongly decoded text."""
    min_letter_share: Share = 0.3
    """Of a row's characters."""
    min_script_share: Share = 0.15
    """Of the letters, those in the language's own script."""
    max_repeated_share: Share = 0.5
    """Of a row's runs of about four words, those that have come before."""
    max_copied_share: Share = 0.9
    """Of a side's letters, those in words that the other side copies."""
    numbers: bool = True
    """Drop pairs whose sides both hold numbers and share none."""
    max_length_ratio: Annotated[float, Field(gt=1)] = 2.5
    """Either way from the source's own median ratio."""


class Boilerplate(Settings):
    """Lines that recur in many of a source's documents are taken out of them."""

    min_document_share: Annotated[float, Field(gt=0, le=1)] = 0.02
    """Of the source's documents, those in which a line must stand."""
    min_documents: Annotated[int, Field(ge=2)] = 10
    """And in at least this many."""


class Adult(Settings):
    annotations: bool = True
    """Drop rows whose `annotation_field` says `adult`."""
    words: str | None = None
    """A file of words or phrases, one on each line."""
    min_words: PositiveInt = 1
    """How many different ones a row must hold."""
    domains: str | None = None
    """A file of host names. Their subdomains count too. It applies to sources with a `url_field`."""


class LanguageId(Settings):
    model: str | None = None
    """A fastText model's path, URL or catalogue name. By default lid.176.ftz."""
    min_confidence: Share = 0.8
    """A row is dropped only when another language is at least this likely."""
    min_characters: NonNegativeInt = 20
    """Shorter text is not judged."""
    max_characters: PositiveInt = 300
    """How much of a row is read, from its middle."""
    glance: NonNegativeInt = 40
    """How much is read first. With 0, all of `max_characters` is read at once."""


class Alignment(Settings):
    """It applies where the recipe has a dictionary for the pair."""

    max_true_loss: Annotated[float, Field(gt=0, le=0.5)] = 0.02
    """The estimated share of true pairs that may be dropped along with the misaligned ones."""


class NearDedup(Settings):
    min_similarity: Annotated[float, Field(ge=0.6, le=1)] = 0.75
    """The Jaccard similarity of shingles from which a document counts as a copy of one already kept."""


class Filters(Settings):
    normalise: bool = True
    """NFC and single spaces, without control characters or soft hyphens."""
    rules: Annotated[Rules | None, Switch] = Rules()
    """Checks of each row's length, letters, script and numbers."""
    adult: Annotated[Adult | None, Switch] = Adult()
    """Drop adult text."""
    boilerplate: Annotated[Boilerplate | None, Switch] = Boilerplate()
    """Take recurring lines out of documents."""
    decontaminate: bool = True
    """Drop rows with a task's validation or test text."""
    language_id: Annotated[LanguageId | None, Switch] = LanguageId()
    """Drop rows that are confidently in another language."""
    alignment: Annotated[Alignment | None, Switch] = Alignment()
    """Drop pairs that look like random partners."""
    dedup: bool = True
    """Drop exact copies."""
    near_dedup: Annotated[NearDedup | None, Switch] = NearDedup()
    """Drop documents much like a kept one."""

    @model_validator(mode="before")
    @classmethod
    def _none_switches_all_off(cls, data: Any) -> Any:
        return dict.fromkeys(cls.model_fields, False) if data is not None and is_off(data) else data or {}

    def without_paths(self) -> Filters:
        """As a stage gets them. The files are its inputs, so that only their content shapes its fingerprint."""
        return self.model_copy(
            update={
                "language_id": self.language_id and self.language_id.model_copy(update={"model": None}),
                "adult": self.adult and self.adult.model_copy(update={"words": None, "domains": None}),
            }
        )
