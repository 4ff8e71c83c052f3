"""A recipe's downstream tasks."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from corpora.languages import Language
from corpora.settings import Kind, Layout, RowRange
from flows.recipe.files import Credited, Files, from_catalogue
from flows.recipe.sources import Source, with_languages
from storage.addresses import file_name, is_url
from storage.digests import digest_value
from storage.errors import suggest
from storage.settings import Name, Strings, as_list

SPLITS = ("train", "valid", "test", "references")


class SplitFiles(Files):
    language: Language | None = None
    """In classification and question answering. By default the task's first."""


class ReferenceFile(SplitFiles):
    """One more translation of a test set. By default it is in the task's second language."""


def as_parts(value: Any) -> Any:
    """A split is an address, a list of addresses, a mapping, or a list of mappings."""
    parts = as_list(value or [])
    if parts and all(isinstance(address, str) for address in parts):
        return [{"url" if is_url(parts[0]) else "path": parts}]
    return parts


def as_references(value: Any) -> Any:
    return [part for one in as_list(value or []) for part in as_parts(one)]


Parts = Annotated[tuple[SplitFiles, ...], BeforeValidator(as_parts)]
References = Annotated[tuple[ReferenceFile, ...], BeforeValidator(as_references)]


class Task(Credited):
    name: Name
    """By default the entry that it uses."""
    kind: Literal["translation", "classification", "qa"] = "translation"
    """What is fine-tuned and scored."""
    languages: Annotated[tuple[Language, ...], BeforeValidator(as_list), Field(min_length=1)]
    """For translation two, in the order of the files or columns."""
    language: None = None
    """For one language, in place of `languages`."""
    train: Parts = ()
    """With no training data, the pretrained model itself is scored."""
    train_on_sources: bool = False
    """Fine-tune on the recipe's own bitext for this pair too."""
    trained_on: Name | None = None
    """Another task, whose models are scored on this one's test set."""
    valid: Parts = ()
    """Chooses the weights that are kept. Without it, some training rows are held out."""
    test: Annotated[Parts, Field(min_length=1)]
    """Files, a mapping of the keys for files, or a list of such mappings. So are `train` and `valid`."""
    references: References = ()
    """Further translations of the test set, a file each, by default in the second language."""
    rows: dict[Literal["train", "valid", "test"], RowRange] = {}
    """A range for each split. A split's own mapping can hold `rows` too."""
    pretrain: bool = False
    """Whether the training data is also pretraining bitext."""
    directions: Strings = ()
    """Such as `de-en`. By default both."""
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
            self._check_translation([*self.train, *self.valid, *self.test])
        elif self.pretrain or self.train_on_sources or self.directions or self.references:
            raise ValueError("`pretrain`, `train_on_sources`, `directions` and `references` are for translation tasks.")
        if (self.kind == "classification") != (len(set(self.labels)) > 1):
            raise ValueError("a classification task needs two or more `labels`, and no other task takes any.")
        for files in parts:
            files.check(self.kind_of(files))
        if self.trained_on and (self.is_trained or self.valid):
            raise ValueError("a task with `trained_on` is only scored, so it takes no training or validation data.")
        return self

    def _check_translation(self, splits: list[SplitFiles]) -> None:
        if not len(self.languages) == len(set(self.languages)) == 2 or any(files.language for files in splits):
            raise ValueError("a translation task needs two different `languages`, and its splits take no `language`.")
        if {files.language for files in self.references} - {None, *self.languages}:
            raise ValueError("`references` must be in one of the task's `languages`.")
        known = ["-".join(self.languages), "-".join(self.languages[::-1]), "both"]
        for direction in set(self.directions) - set(known):
            raise ValueError(f"'{direction}' is not a direction of this task. Choose from: {', '.join(known)}.")
        if self.pretrain and not self.train:
            raise ValueError("`pretrain: true` needs `train`.")
        if self.valid[1:] or self.test[1:]:
            raise ValueError("`valid` and `test` are one set of files each. Add a task for another test set.")

    def check_trainer(self, tasks: Mapping[str, Task]) -> None:
        trained = [name for name, task in tasks.items() if task.is_trained and task.kind == self.kind]
        if self.trained_on not in trained:
            way_out = suggest(str(self.trained_on), trained) if trained else "Add one."
            raise ValueError(f"{self.name}'s `trained_on` must name a {self.kind} task with training data. {way_out}")
        trainer = tasks[str(self.trained_on)]
        if set(self.labels) != set(trainer.labels) or (self.kind == "translation" and not self.pairs_with(trainer)):
            raise ValueError(f"{self.name} needs the same labels as {trainer.name}, or a direction that it has.")

    @property
    def is_trained(self) -> bool:
        return bool(self.train or self.train_on_sources)

    @property
    def definition(self) -> str:
        """A digest of the keys that decide its data. Files go by name, so that their folder may move."""
        parts = [
            [
                split,
                files.language,
                [*map(file_name, files.addresses)],
                Layout(**files.part(Layout)).model_dump(mode="json"),
            ]
            for split in SPLITS
            for files in self.files(split)
        ]
        return digest_value([self.kind, self.languages, self.labels, self.train_on_sources, parts])[:12]

    def kind_of(self, files: SplitFiles) -> Kind:
        return "mono" if isinstance(files, ReferenceFile) else "bitext" if self.kind == "translation" else self.kind

    def files(self, split: str) -> list[SplitFiles]:
        rows = next((rows for name, rows in self.rows.items() if name == split.replace("references", "test")), None)
        return [files.model_copy(update={"rows": rows}) if rows else files for files in getattr(self, split)]

    def languages_of(self, files: SplitFiles) -> tuple[str, ...]:
        if self.kind_of(files) == "bitext":
            return self.languages
        return (files.language or self.languages[isinstance(files, ReferenceFile)],)

    def pairs(self) -> list[tuple[str, str]]:
        """A translation task's directions, as (source, target)."""
        first, second = self.languages
        wanted = set(self.directions or ["both"])
        return [pair for pair in [(first, second), (second, first)] if wanted & {"-".join(pair), "both"}]

    def pairs_with(self, trainer: Task) -> list[tuple[str, str]]:
        return [pair for pair in self.pairs() if pair in trainer.pairs()]

    def borrowed(self, sources: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
        """Of a snapshot's text sources, those that `train_on_sources` adds to its own training data."""
        own = [source.name for source in self.training_sources()] if self.pretrain else []
        same = [source for source in sources if set(source["languages"]) == set(self.languages)]
        return [source for source in same if self.train_on_sources and source["name"] not in own]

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
