"""A recipe's downstream tasks."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from corpora.languages import Language
from corpora.settings import Kind, RowRange
from flows.recipe.files import Credited, Files, from_catalogue
from flows.recipe.sources import Source, with_languages
from storage.addresses import is_url
from storage.settings import Name, Strings, as_list

SPLITS = ("train", "valid", "test")


class SplitFiles(Files):
    language: Language | None = None
    """In classification and question answering. By default the task's first."""


def _as_parts(value: Any) -> Any:
    """A split is an address, a list of addresses, a mapping, or a list of mappings."""
    parts = as_list(value or [])
    if parts and all(isinstance(address, str) for address in parts):
        return [{"url" if is_url(parts[0]) else "path": parts}]
    return parts


Parts = Annotated[tuple[SplitFiles, ...], BeforeValidator(_as_parts)]


class Task(Credited):
    name: Name
    kind: Literal["translation", "classification", "qa"] = "translation"
    languages: Annotated[tuple[Language, ...], BeforeValidator(as_list), Field(min_length=1)]
    language: None = None
    train: Parts = ()
    """With no training data, the pretrained model itself is scored."""
    train_on_sources: bool = False
    """Fine-tune on the recipe's own bitext for this pair too."""
    valid: Parts = ()
    test: Annotated[Parts, Field(min_length=1)]
    rows: dict[Literal["train", "valid", "test"], RowRange] = {}
    """A range for each split. A split's own mapping can hold `rows` too."""
    pretrain: bool = False
    """Whether the training data is also pretraining bitext."""
    directions: Strings = ()
    """Such as `[de-en, en-de]`, or `both`. By default the one that `languages` spells."""
    labels: Strings = ()
    """A classification task's classes. Files give them by name, or by their number here."""

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        if isinstance(data.get("rows"), list):
            raise ValueError("a task's `rows` must say which split it cuts, as in `rows: {train: [0, 5000]}`.")
        data = from_catalogue(with_languages(data), ("translation", "classification", "qa"))
        return {"name": data["use"], **data} if data.get("use") else data

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        parts = [files for split in SPLITS for files in self.files(split)]
        if self.kind == "translation":
            self._check_translation(parts)
        elif self.pretrain or self.train_on_sources or self.directions:
            raise ValueError("`pretrain`, `train_on_sources` and `directions` are for translation tasks.")
        if (self.kind == "classification") != (len(set(self.labels)) > 1):
            raise ValueError("a classification task needs two or more `labels`, and no other task takes any.")
        for files in parts:
            files.check(self.row_kind)
        return self

    def _check_translation(self, parts: list[SplitFiles]) -> None:
        if not len(self.languages) == len(set(self.languages)) == 2 or any(files.language for files in parts):
            raise ValueError("a translation task needs two different `languages`, and its splits take no `language`.")
        known = ["-".join(self.languages), "-".join(self.languages[::-1]), "both"]
        for direction in set(self.directions) - set(known):
            raise ValueError(f"'{direction}' is not a direction of this task. Choose from: {', '.join(known)}.")
        if self.pretrain and not self.train:
            raise ValueError("`pretrain: true` needs `train`.")
        if self.valid[1:] or self.test[1:]:
            raise ValueError("`valid` and `test` are one set of files each. Add a task for another test set.")

    @property
    def row_kind(self) -> Kind:
        return "bitext" if self.kind == "translation" else self.kind

    def files(self, split: str) -> list[SplitFiles]:
        rows = next((rows for name, rows in self.rows.items() if name == split), None)
        return [files.model_copy(update={"rows": rows}) if rows else files for files in getattr(self, split)]

    def languages_of(self, files: SplitFiles) -> tuple[str, ...]:
        return self.languages if self.kind == "translation" else (files.language or self.languages[0],)

    def pairs(self) -> list[tuple[str, str]]:
        """A translation task's directions, as (source, target)."""
        first, second = self.languages
        wanted = set(self.directions or [f"{first}-{second}"])
        return [pair for pair in [(first, second), (second, first)] if wanted & {"-".join(pair), "both"}]

    def training_sources(self) -> list[Source]:
        """A translation task's training files, as bitext sources."""
        parts = self.files("train")
        credit: dict[str, Any] = {**self.part(Credited), "note": None}
        return [
            Source.model_construct(
                **files.part(Files) | credit,
                name=f"{self.name}-{n}" if parts[1:] else self.name,
                kind="bitext",
                languages=self.languages,
            )
            for n, files in enumerate(parts, 1)
        ]
