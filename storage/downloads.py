"""Remote files, fetched into the workspace from a mirror or from their own address."""

import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any
from urllib.parse import unquote

from storage.addresses import file_name, host, is_http, is_url, mirror_path, redact, without_login
from storage.digests import digest_file, digest_value
from storage.errors import ACCEPT_LOSS, NotFoundError, UserError
from storage.manifests import read_manifest
from storage.revisions import Fetch, Marks, Revisions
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
    accept_loss: bool = False
    stop: Event = field(default_factory=Event)
    outdated: dict[str, Output] = field(default_factory=dict)
    """Stored copies that are to be fetched again, by the name of their revisions."""
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.mirror and not is_url(self.mirror) and not Path(self.mirror).expanduser().is_dir():
            raise UserError(f"The mirror {self.mirror} is not a folder. Give a folder or URL laid out as host/path.")

    def stored(self, origin: dict[str, Any]) -> Output | None:
        copies = Revisions(self.workspace, origin)
        return None if copies.name in self.outdated else copies.find()

    def store(self, origin: dict[str, Any], fetch: Fetch) -> Output:
        """The current copy. An outdated one stands in for a dead address only once the user has accepted that."""
        copies = Revisions(self.workspace, origin)
        outdated = self.outdated.get(copies.name)
        try:
            copy = copies.renew(fetch, outdated)
        except UserError as error:
            if outdated is None or self.stop.is_set():
                raise
            if not (self.offline and isinstance(error, NotFoundError)):
                if not (self.accept_loss or copies.record()["gone"]):
                    raise UserError(
                        f"{error}\nAn earlier copy is stored, which --offline uses. {ACCEPT_LOSS}"
                    ) from None
                copies.note(gone=True)
                self.warnings.append(f"The stored copy stands in for an address that failed: {error}")
            copy = outdated
        self.outdated.pop(copies.name, None)
        return copy

    def find(self, download: Download) -> File | None:
        output = self.stored(download.origin())
        return _as_file(output, download) if output else None

    def fetch(self, download: Download, on_progress: OnProgress = lambda done, total: None) -> File:
        def make(folder: Path, work: Path) -> tuple[dict[str, Any], Marks]:
            part = work / "content.part"
            marks, _ = self.obtain(download.url, part, download.limit, on_progress)
            content = part.rename(folder / CONTENT)
            _refuse_web_page(content, download.url)
            partial = download.limit is not None and content.stat().st_size > download.limit
            if partial:
                os.truncate(content, download.limit or 0)
            else:
                _verify_checksum(content, download)
            return {"digest": digest_file(content), "partial": partial}, marks

        return self.find(download) or _as_file(self.store(download.origin(), make), download)

    def discard(self, path: Path) -> None:
        """Forget a download that proved damaged, if fetching it again could help. Other files are left."""
        manifest = path.parent.parent == self.workspace.home / "outputs" / "download" and read_manifest(
            path.parent / MANIFEST
        )
        if manifest and not manifest["origin"]["checksum"] and (self.mirror or not self.offline):
            Revisions.discard(self.workspace, manifest["origin"])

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
    ) -> tuple[Marks, str | None]:
        """Fill `part`. Returns its marks, and the next page's address if there is one."""
        return self._routed(url, lambda address: self._transfer(address, part, limit, on_progress), mirror_only)

    def probe(self, url: str) -> Marks:
        from storage.object_stores import object_marks
        from storage.transfer import marks, probe

        return self._routed(url, lambda at: marks(at, probe(at, self.stop)) if is_http(at) else object_marks(at), False)

    def _routed[Answer](self, url: str, ask: Callable[[str], Answer], mirror_only: bool) -> Answer:
        """From the mirror, else from the address."""
        if (copy := self.mirror_path(url)) and copy.is_file():
            return ask(copy.resolve().as_posix())
        if self.mirror and is_url(self.mirror) and "?" not in url:  # a query may hold a key, which is not the mirror's
            try:
                unexpanded = mirror_path(url).replace("${", "$%7B")
                return ask(f"{self.mirror.rstrip('/')}/{unexpanded}")
            except UserError as error:  # a store may well answer 403 for a file that it lacks
                if self.offline and not isinstance(error, NotFoundError):
                    raise
        if mirror_only or self.offline:
            raise not_at_hand(url)
        return ask(url)

    def _transfer(
        self, address: str, part: Path, limit: int | None, on_progress: OnProgress
    ) -> tuple[Marks, str | None]:
        from storage.object_stores import copy_object, object_marks
        from storage.transfer import marks, transfer

        if is_http(address):
            response = transfer(address, part, on_progress, self.stop, limit)
            return marks(address, response), response.links.get("next", {}).get("url")
        part.with_suffix(".json").unlink(missing_ok=True)  # what is copied must never be continued over HTTP
        before = object_marks(address)
        copy_object(address, part, on_progress, self.stop, limit)
        return before, None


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
