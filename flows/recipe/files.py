"""The keys with which a recipe says where rows are, and whose they are."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from corpora.catalogue import expand, find_entry
from corpora.formats import ONE_SIDED, archive_type, check_layout, format_of
from corpora.languages import check_language
from corpora.settings import Kind, Layout
from storage.addresses import file_name, is_pattern, is_url, redact
from storage.settings import Bytes, Settings, Strings, as_list

Checksum = Annotated[str, Field(pattern=r"^([0-9a-fA-F]{32}|[0-9a-fA-F]{40}|[0-9a-fA-F]{64})$")]


LATEST = "{latest}"


class Releases(Settings):
    """Where to learn what `{latest}` stands for in a URL: the last, in natural order, of the names found."""

    url: str = Field(repr=False)
    """The page that names the releases."""
    pattern: re.Pattern[str]
    """Its one group is a release's name."""

    @model_validator(mode="after")
    def _has_one_group(self) -> Self:
        if self.pattern.groups != 1 or not is_url(self.url):
            raise ValueError("`url` must be a URL, and `pattern` needs one group in brackets, for a release's name.")
        return self


class Files(Layout):
    """Two plain-text files of a pair are its sides. Any other list is read in order."""

    path: Strings = ()
    """A file, folder or glob, or a list. Two plain-text files of bitext are its sides, and two globs pair up."""
    url: Strings = Field((), repr=False)
    """The same, to download. `${NAME}` stands for an environment variable."""
    checksum: Annotated[tuple[Checksum, ...], BeforeValidator(as_list)] = ()
    """MD5, SHA-1 or SHA-256, one for each URL."""
    index: str | None = Field(None, repr=False)
    """The URL of a document that names the files for a `url` with `*` in it."""
    releases: Releases | None = None
    """For a `url` with `{latest}` in it."""
    max_files: PositiveInt | None = None
    """Of those that a glob matches, only the first."""
    size: Bytes | None = None
    """Roughly how much there is to download, for `paradise plan`."""

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if bool(self.path) == bool(self.url) or "" in self.path:
            raise ValueError("give either `path` or `url`.")
        for url in self.url:
            if not is_url(url):
                raise ValueError(f"'{redact(url)}' is not a URL. Start it with https://, or use `path`.")
            if LATEST in url and not self.releases:
                raise ValueError(
                    f"a `url` with {LATEST} needs `releases`, with the `url` and `pattern` that name them."
                )
        if self.checksum and (len(self.checksum) != len(self.url) or any(map(is_pattern, self.url))):
            raise ValueError("`checksum` needs one value for each `url`, and none of those may hold a *.")
        return self

    @property
    def addresses(self) -> tuple[str, ...]:
        return self.path or self.url

    def is_paired(self, kind: Kind, name: str) -> bool:
        """Whether each side is a file, or an archive's member, of its own."""
        two = kind == "bitext" and 2 in (len(self.addresses), len(self.member))
        return two and format_of(name, kind, self, two_files=True) in ONE_SIDED

    def layout(self, kind: Kind, name: str) -> Layout:
        """How to read the file with this name."""
        if self.member and not archive_type(name):
            raise ValueError(f"`member` needs a zip, tar or RAR archive, which {name} is not.")
        paired = self.is_paired(kind, name)
        layout = Layout(**self.part(Layout) | {"format": format_of(name, kind, self, two_files=paired)})
        check_layout(layout, kind, paired=paired or bool(archive_type(name) and not self.member))
        return layout

    def check(self, kind: Kind) -> None:
        """A local glob or folder is checked once its files' own names are known."""
        for name in map(file_name, self.addresses):
            if self.url or ("." in name and not set(name) & set("*?[")):
                self.layout(kind, name)


class Credited(Settings):
    use: str | None = None
    """The catalogue entry that supplies the other keys."""
    public: bool = False
    """Whether reports may quote it. `use` sets it, unless the recipe gives files of its own."""
    licence: str | None = None
    """For `paradise plan` and the cards."""
    citation: str | None = None
    """For the cards."""
    note: str | None = None
    """Shown by `paradise plan`."""


def from_catalogue(data: dict[str, Any], kinds: tuple[str, ...]) -> dict[str, Any]:
    """The keys of a source or task, laid over those of the entry that it uses."""
    if data.get("use") is None:
        return data
    entry = find_entry(data["use"], kinds)
    languages = [check_language(str(language)) for language in as_list(data.get("languages", []))]
    wanted = {"mono": 1, "classification": len(languages) or 1, "qa": len(languages) or 1}.get(entry.kind, 2)
    if len(languages) != wanted:
        raise ValueError(f"{data['use']} needs {'a `language`' if wanted == 1 else 'two `languages`'}.")
    options = {key: value for key, value in data.items() if key in entry.options}
    given = {key: value for key, value in data.items() if key not in (*options, "codes")}
    if not isinstance(codes := data.get("codes", {}), dict):
        raise ValueError("`codes` maps a language to the publisher's own code, as in {zh: zh_CN}.")
    entry = entry.model_copy(update={"codes": {**entry.codes, **{key: str(code) for key, code in codes.items()}}})
    keys = expand(data["use"], entry, languages, options)
    if "path" in given or "url" in given:  # the user's own copy of the entry's files
        packed = any(archive_type(file_name(str(own))) for own in as_list(given.get("path") or given.get("url")))
        keys = {
            key: value
            for key, value in keys.items()
            if key not in ("url", "index", "releases", "size") and (packed or key != "member")
        }
    note = " ".join(filter(None, [given.get("note"), keys.get("note")])) or None
    credit = {"licence": entry.licence, "citation": entry.citation}
    published = not given.keys() & {"path", "url", "train"}
    return {"kind": entry.kind, **credit, "public": published, **keys, **given, "note": note}
