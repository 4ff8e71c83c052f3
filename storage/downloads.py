"""Remote files, fetched once into the workspace from a mirror or from their own address."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any
from urllib.parse import unquote

from storage.addresses import file_name, host, is_http, is_url, mirror_path, redact, without_login
from storage.digests import digest_file, digest_value
from storage.errors import NotFoundError, UserError
from storage.manifests import read_manifest
from storage.steps import File, Output
from storage.workspace import MANIFEST, Workspace

CONTENT = "content"
_ALGORITHMS = {32: "md5", 40: "sha1", 64: "sha256"}
_WEB_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head|body|meta|title|error)\b",
    re.I | re.S,
)

OnProgress = Callable[[int, int | None], None]
"""Told the bytes so far and the total, if that is known."""


def address_origin(stage: str, url: str) -> dict[str, Any]:
    """The address is recorded without its secrets. Its digest tells apart those that then look alike."""
    return {"stage": stage, "url": redact(url), "address": digest_value(without_login(url))}


@dataclass(frozen=True)
class Download:
    url: str = field(repr=False)
    checksum: str | None = None
    """MD5, SHA-1 or SHA-256, in hexadecimal."""
    limit: int | None = None
    """Fetch no more than this many bytes. A file that is cut short cannot be checked against its checksum."""
    size: int | None = field(default=None, compare=False)
    """As far as it is known beforehand."""

    @property
    def label(self) -> str:
        return f"download {file_name(self.url)} from {host(self.url)}"

    def origin(self) -> dict[str, Any]:
        return {**address_origin("download", self.url), "checksum": self.checksum, "limit": self.limit}


@dataclass(frozen=True)
class Downloader:
    workspace: Workspace
    mirror: str | None = field(default=None, repr=False)
    offline: bool = False
    stop: Event = field(default_factory=Event)

    def __post_init__(self) -> None:
        if self.mirror and not is_url(self.mirror) and not Path(self.mirror).expanduser().is_dir():
            raise UserError(f"The mirror {self.mirror} is not a folder. Give a folder or URL laid out as host/path.")

    def find(self, download: Download) -> File | None:
        output = self.workspace.find(download.origin())
        return _as_file(output, download) if output else None

    def fetch(self, download: Download, on_progress: OnProgress = lambda done, total: None) -> File:
        def make(folder: Path, work: Path) -> dict[str, Any]:
            part = work / "content.part"
            self.obtain(download.url, part, download.limit, on_progress)
            content = part.rename(folder / CONTENT)
            _refuse_web_page(content, download.url)
            partial = download.limit is not None and content.stat().st_size > download.limit
            if partial:
                os.truncate(content, download.limit or 0)
            else:
                _verify_checksum(content, download)
            return {"digest": digest_file(content), "partial": partial}

        return self.find(download) or _as_file(self.workspace.build(download.origin(), make), download)

    def discard(self, path: Path) -> None:
        """Forget a download that proved damaged, if fetching it again could help. Other files are left."""
        manifest = path.parent.parent == self.workspace.home / "outputs" / "download" and read_manifest(
            path.parent / MANIFEST
        )
        if manifest and not manifest["origin"]["checksum"] and (self.mirror or not self.offline):
            shutil.rmtree(path.parent, ignore_errors=True)

    def mirror_path(self, url: str) -> Path | None:
        """Where a mirror folder would hold this address."""
        return (
            Path(self.mirror).expanduser() / unquote(mirror_path(url))
            if self.mirror and not is_url(self.mirror)
            else None
        )

    def obtain(
        self,
        url: str,
        part: Path,
        limit: int | None = None,
        on_progress: OnProgress = lambda done, total: None,
        *,
        mirror_only: bool = False,
    ) -> str | None:
        """Fill `part` from the mirror, else from the address. Returns the next page's address, if there is one."""
        if (copy := self.mirror_path(url)) and copy.is_file():
            return self._transfer(copy.resolve().as_posix(), part, limit, on_progress)
        if self.mirror and is_url(self.mirror) and "?" not in url:  # a query may hold a key, which is not the mirror's
            try:
                unexpanded = mirror_path(url).replace("${", "$%7B")
                return self._transfer(f"{self.mirror.rstrip('/')}/{unexpanded}", part, limit, on_progress)
            except UserError as error:  # a store may well answer 403 for a file that it lacks
                if self.offline and not isinstance(error, NotFoundError):
                    raise
        if mirror_only or self.offline:
            raise not_at_hand(url)
        return self._transfer(url, part, limit, on_progress)

    def _transfer(self, address: str, part: Path, limit: int | None, on_progress: OnProgress) -> str | None:
        from storage.object_stores import copy_object
        from storage.transfer import transfer

        if is_http(address):
            return transfer(address, part, on_progress, self.stop, limit).links.get("next", {}).get("url")
        part.with_suffix(".json").unlink(missing_ok=True)  # what is copied must never be continued over HTTP
        copy_object(address, part, on_progress, self.stop, limit)
        return None


def not_at_hand(url: str) -> NotFoundError:
    return NotFoundError(
        f"{redact(url)} is in neither the workspace nor a mirror, and --offline forbids fetching it. "
        "Run `paradise download` where there is a network, or put it in a folder for --mirror."
    )


def _verify_checksum(path: Path, download: Download) -> None:
    if expected := download.checksum:
        with path.open("rb") as file:
            found = hashlib.file_digest(file, _ALGORITHMS[len(expected)]).hexdigest()
        if found != expected.lower():
            raise UserError(
                f"{redact(download.url)} has the checksum {found}, not the expected {expected}. "
                "Run again in case it was damaged on the way. "
                "If the publisher has replaced it, give the new value under the recipe's `checksums`."
            )


def _refuse_web_page(path: Path, url: str) -> None:
    with path.open("rb") as file:
        if not (start := file.read(2048)):
            raise UserError(f"{redact(url)} gave an empty file. Check the address, or try again later.")
        if _WEB_PAGE.match(start) and not file_name(url).endswith((".html", ".htm")):
            raise UserError(
                f"{redact(url)} gave an HTML page instead of data. The source may have moved or need a login: "
                "open the address in a browser."
            )


def _as_file(output: Output, download: Download) -> File:
    return File(output.path / CONTENT, output.facts["digest"], redact(download.url), output.facts["partial"])
