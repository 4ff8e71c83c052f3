"""Which format a file's name stands for, and which settings make sense with it."""

import re

from corpora.settings import Format, Kind, Layout

COMPRESSIONS = {".gz": "gzip", ".tgz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd", ".zstd": "zstd"}
ONE_SIDED = {"text", "sgml", "iwslt"}
"""Formats that need a file for each side of a pair."""
CUTTABLE = {"text", "tsv", "pairs", "jsonl"}
"""Formats of which the first bytes can be read without the rest."""

_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst|zstd)$", re.I)
_ARCHIVE = re.compile(r"\.(zip|rar|tar|tgz)$", re.I)
_BY_NAME: dict[str, Format] = {
    r"\.(tsv|tab)$": "tsv",
    r"\.csv$": "csv",
    r"\.(jsonl|ndjson|json)$": "jsonl",
    r"\.parquet$": "parquet",
    r"\.tmx$": "tmx",
    r"\.sgml?$|iwslt[^/]*\.xml$": "sgml",
    r"(^|/)train\.tags\.": "iwslt",
    r"wiki-.*pages-(articles|meta-current).*\.xml": "mediawiki",
    r"wikiextractor|(^|/)wiki_\d\d$": "wikiextractor",
    r"_utf_8\.xml$": "arabic-news",
}
_UNREADABLE = re.compile(r"\.(xlsx?|ods|docx?|pdf|7z|arrow|feather|html?|warc|wet)$", re.I)
_TABLES = {"tsv", "csv", "pairs", "glossary"}
_FIELDS = _TABLES | {"jsonl", "parquet", "mediawiki", "wikiextractor", "arabic-news", "squad"}
_FORMATS_OF_KEY = {
    "columns": _TABLES,
    "header": _TABLES,
    "separator": {"csv"},
    "field": _TABLES | {"jsonl", "parquet"},
    "keep": _FIELDS,
    "annotation_field": _FIELDS,
    "url_field": _FIELDS,
    "where": _FIELDS,
    "unless": _FIELDS,
    "documents": {"text"},
}
_PAIRS = _TABLES | ONE_SIDED | {"jsonl", "parquet", "tmx", "wmt-xml"}
_FORMATS_OF_KIND = {
    "mono": _PAIRS | {"mediawiki", "wikiextractor", "arabic-news"},
    "bitext": _PAIRS,
    "dictionary": _PAIRS - ONE_SIDED,
    "classification": {"tsv", "csv", "jsonl", "parquet"},
    "qa": {"squad"},
}


def archive_type(name: str) -> str | None:
    found = _ARCHIVE.search(_COMPRESSED.sub("", name))
    return found and found[1].lower().replace("tgz", "tar")


def is_compressed(name: str) -> bool:
    return bool(_COMPRESSED.search(name))


def format_of(name: str, kind: Kind, layout: Layout, *, two_files: bool) -> Format | None:
    """A name that says nothing means plain text, or columns where one file must hold several.

    It is None where only the names inside an archive can tell.
    """
    if layout.format or kind == "qa":
        return layout.format or "squad"
    if archive_type(name):
        if not layout.member or layout.member[0].endswith("*"):
            return None
        name = layout.member[0]
    plain = _COMPRESSED.sub("", name).lower()
    if found := next((format for pattern, format in _BY_NAME.items() if re.search(pattern, plain)), None):
        return found
    if plain.endswith(".xml") and kind == "bitext":
        return "sgml" if two_files else "wmt-xml"
    if plain.endswith(".xml") or _UNREADABLE.search(plain):
        raise ValueError(f"the name {name} is of no known format. Set `format`, or save it as text, CSV or JSON Lines.")
    if layout.columns or kind == "classification" or (kind == "bitext" and not two_files):
        return "tsv"
    return "pairs" if kind == "dictionary" else "text"


def check_layout(layout: Layout, kind: Kind, *, paired: bool) -> None:
    """Refuse a format that cannot hold this kind of row, and a setting that the format would ignore."""
    if layout.format is None:
        return
    if layout.format not in _FORMATS_OF_KIND[kind]:
        choices = ", ".join(sorted(_FORMATS_OF_KIND[kind]))
        raise ValueError(f"{kind} rows cannot be in the format '{layout.format}'. Use one of: {choices}.")
    if layout.format in ONE_SIDED and kind == "bitext" and not paired:
        raise ValueError(f"the format '{layout.format}' holds one side, so give two files: one for each language.")
    for key, formats in _FORMATS_OF_KEY.items():
        if getattr(layout, key) != Layout.model_fields[key].default and layout.format not in formats:
            raise ValueError(f"`{key}` does not apply to the format '{layout.format}'. Remove it, or set `format`.")
    wanted = {"mono": (1,), "classification": (2, 3)}.get(kind, (2,))
    for key in ("field", "columns"):
        if len(set(getattr(layout, key))) not in (0, *wanted) or len(getattr(layout, key)) > max(wanted):
            what = "each text, then the label" if kind == "classification" else "each language"
            raise ValueError(f"`{key}` needs a different entry for {what}.")
