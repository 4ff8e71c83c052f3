"""Versioned JSON records, written so that a reader sees either the whole of one or nothing."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from storage.digests import digest_value
from storage.errors import UserError

FORMAT_VERSION = 1


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def written_aside(path: Path) -> Iterator[Path]:
    """Yield a temporary name, which replaces `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield aside
        sync(aside)
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def write_manifest(path: Path, content: Mapping[str, Any]) -> None:
    plain = json.loads(json.dumps(dict(content)))
    record = {"format_version": FORMAT_VERSION, "checksum": digest_value(plain), **plain}
    with written_aside(path) as aside:
        aside.write_text(json.dumps(record, indent=1), encoding="utf-8")


def read_manifest(path: Path) -> dict[str, Any] | None:
    """The record's content, or None where it is missing or damaged."""
    try:
        content = json.loads(path.read_bytes())
        version = int(content.pop("format_version"))
    except FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError, AttributeError:
        return None
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade paradise-flows."
        )
    return dict(content) if content.pop("checksum", None) in (None, digest_value(content)) else None
