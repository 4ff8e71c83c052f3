"""Which format a file's name stands for, and which settings make sense with it."""

from pathlib import PurePosixPath

from corpora.settings import Format, Kind, Layout

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd", ".zstd": "zstd"}
ONE_SIDED = {"text"}
"""Formats that need a file for each side of a pair."""

_BY_SUFFIX: dict[str, Format] = {
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
}
_TABLES = {"tsv", "pairs"}
_RECORDS = {"jsonl", "parquet"}
_ALLOWED = {
    "columns": _TABLES,
    "header": _TABLES,
    "field": _TABLES | _RECORDS,
    "keep": _TABLES | _RECORDS,
    "documents": {"text"},
}


def format_of(name: str, kind: Kind, layout: Layout, *, two_files: bool) -> Format:
    """A name that says nothing means plain text, or columns where one file must hold both sides."""
    if layout.format:
        return layout.format
    path = PurePosixPath(name.lower())
    suffix = (path.with_suffix("") if path.suffix in COMPRESSIONS else path).suffix
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if layout.columns or (kind == "bitext" and not two_files):
        return "tsv"
    return "pairs" if kind == "dictionary" else "text"


def check_layout(layout: Layout, sides: int) -> None:
    """Refuse a setting that the format would ignore."""
    for key, formats in _ALLOWED.items():
        if getattr(layout, key) != Layout.model_fields[key].default and layout.format not in formats:
            raise ValueError(f"`{key}` does not apply to the format '{layout.format}'. Remove it, or set `format`.")
    for key in ("field", "columns"):
        if len(getattr(layout, key)) not in (0, sides):
            raise ValueError(f"`{key}` needs {sides} {'entry' if sides == 1 else 'entries'}: one for each language.")
