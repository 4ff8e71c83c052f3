"""The catalogue of public sources, tasks and models. Its entries are data: templates of a recipe's own keys."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any, Literal

import yaml

from corpora.languages import alpha3, script
from corpora.weights import ENGLISH
from storage.errors import suggest
from storage.settings import Settings, merged

_DATA = resources.files("corpora").joinpath("data")
_PER_SIDE = ("url", "member", "columns", "field")


class Entry(Settings):
    kind: Literal["mono", "bitext", "dictionary", "translation", "classification", "qa", "model"]
    title: str
    licence: str
    citation: str
    options: dict[str, Any] = {}
    """Further keys that a recipe may set beside `use`, with their defaults. A null default must be set."""
    order: Literal["given", "alphabetical", "english-first", "english-last"] = "given"
    """How the publisher orders a pair. Templates and `covers` are written in that order."""
    covers: tuple[str, ...] | None = None
    """The languages or pairs that exist, where that is known."""
    lacks: tuple[str, ...] = ()
    """Otherwise, languages that it is known not to have."""
    code: str = "{language}"
    """How the publisher writes a language, from `{language}`, `{iso3}` and `{script}`."""
    codes: dict[str, str] = {}
    """Exceptions to that."""
    example: dict[str, Any] = {}
    """The keys with which `paradise sources --check` tries the entry. By default, the first that it covers."""
    knows: str = ""
    """A model's languages, between spaces, where they are on record."""
    template: dict[str, Any]
    """Text may hold `{code}`, or `{first}`, `{second}` and `{other}` (the one that is not English), and options."""
    releases: dict[str, str] = {}
    """The `option` that may be `latest`, with templates of the `url` and `pattern` that find the releases."""
    cases: dict[str, dict[str, Any]] = {}
    """Changes to the template for one language or pair."""

    def spell(self, language: str) -> str:
        return self.codes.get(language) or self.code.format(
            language=language, iso3=alpha3(language), script=script(language)
        )

    def example_keys(self) -> dict[str, Any]:
        return {"languages": self.covers[0].split("-"), **self.example} if self.covers else self.example


@dataclass(frozen=True)
class Known:
    """What is on record about one public file."""

    size: int | None = None
    checksum: str | None = None


@cache
def entries() -> dict[str, Entry]:
    found: dict[str, Any] = {}
    for file in sorted(_DATA.joinpath("catalogue").iterdir(), key=lambda file: file.name):
        found |= yaml.load(file.read_bytes(), yaml.CSafeLoader)
    return {name: Entry.model_validate(entry) for name, entry in found.items()}


@cache
def known_files() -> dict[str, Known]:
    rows = csv.DictReader(_DATA.joinpath("files.tsv").read_text(encoding="utf-8").splitlines(), delimiter="\t")
    return {row["url"]: Known(int(row["size"]) if row["size"] else None, row["checksum"] or None) for row in rows}


def find_entry(name: Any, kinds: Sequence[str]) -> Entry:
    choices = {key: entry for key, entry in entries().items() if entry.kind in kinds}
    if not isinstance(name, str) or name not in choices:
        raise ValueError(f"the catalogue has no '{name}' that fits here. {suggest(str(name), choices)}")
    return choices[name]


def expand(name: str, entry: Entry, languages: Sequence[str], options: Mapping[str, Any]) -> dict[str, Any]:
    """The recipe keys that an entry stands for, with sides in the order of `languages`."""
    ordered = _publishers_order(entry, languages)
    subject = "-".join(ordered)
    for wanted in ordered if entry.kind in ("classification", "qa") else [subject]:
        if entry.covers is not None and wanted not in entry.covers:
            raise ValueError(f"{name} has no '{wanted}'. It covers: {', '.join(entry.covers)}.")
    for language in set(languages) & set(entry.lacks):
        raise ValueError(f"{name} has no '{language}'. `paradise sources` lists the other entries.")
    codes = [entry.spell(language) for language in ordered]
    others = [code for language, code in zip(ordered, codes, strict=True) if language != ENGLISH]
    values = {**entry.options, **options}
    if unset := [key for key, value in values.items() if value is None]:
        raise ValueError(f"{name} needs `{unset[0]}`.")
    if codes:
        values |= {"code": codes[0], "first": codes[0], "second": codes[-1], "other": (others or codes)[0]}
    template = merged(entry.template, entry.cases.get(subject, {}))
    if latest := [key for key in entry.options if values[key] == "latest"]:
        if latest != [entry.releases.get("option")]:
            raise ValueError(f"{name} has no list of releases to find the latest in. Give `{latest[0]}` a value.")
        values[latest[0]] = "{latest}"
        template = {**template, "releases": {key: entry.releases[key] for key in ("url", "pattern")}}
    filled = _fill(template, values)
    if entry.kind in ("classification", "qa"):  # tested in every language, and trained in the first unless it says
        tests = [_fill(entry.template["test"], {**values, "code": code}) for code in codes]
        filled["test"] = [{**test, "language": language} for test, language in zip(tests, ordered, strict=True)]
    return dict(filled if ordered == list(languages) else _swap_sides(filled))


def _publishers_order(entry: Entry, languages: Sequence[str]) -> list[str]:
    if entry.order == "given":
        return list(languages)
    if entry.order != "alphabetical" and ENGLISH not in languages:
        raise ValueError(f"{entry.title} pairs each language with English only.")
    if entry.order == "alphabetical":
        return sorted(languages, key=entry.spell)
    return sorted(languages, key=lambda language: (language == ENGLISH) == (entry.order == "english-last"))


def _fill(template: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(template, dict):
        return {key: _fill(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [_fill(value, values) for value in template]
    return (
        re.sub(r"\{(\w+)\}", lambda found: str(values[found[1]]), template) if isinstance(template, str) else template
    )


def _swap_sides(keys: Any) -> Any:
    if isinstance(keys, list):
        return [_swap_sides(value) for value in keys]
    if isinstance(keys, dict):
        return {
            key: value[::-1] if key in _PER_SIDE and isinstance(value, list) else _swap_sides(value)
            for key, value in keys.items()
        }
    return keys
