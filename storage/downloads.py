"""Remote files, fetched once into the workspace from a mirror or from their own address."""

import hashlib
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from storage.addresses import file_name, host, is_url, mirror_path, redact, without_login
from storage.digests import digest_file, digest_value
from storage.errors import UserError
from storage.steps import File, Output
from storage.workspace import Workspace

if TYPE_CHECKING:
    from storage.transfer import OnProgress

CONTENT = "content"
_ALGORITHMS = {32: "md5", 40: "sha1", 64: "sha256"}
_WEB_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*<(!doctype html|html|head|body)\b", re.I | re.S
)


@dataclass(frozen=True)
class Download:
    url: str = field(repr=False)
    checksum: str | None = None
    """MD5, SHA-1 or SHA-256, in hexadecimal."""

    @property
    def label(self) -> str:
        return f"download {file_name(self.url)} from {host(self.url)}"

    def origin(self) -> dict[str, Any]:
        address = digest_value(without_login(self.url))
        return {"stage": "download", "url": redact(self.url), "address": address, "checksum": self.checksum}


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

    def in_mirror_folder(self, url: str) -> Path | None:
        if not self.mirror or is_url(self.mirror):
            return None
        path = Path(self.mirror).expanduser() / unquote(mirror_path(url))
        return path if path.is_file() else None

    def fetch(self, download: Download, on_progress: "OnProgress" = lambda done, total: None) -> File:
        def make(folder: Path, work: Path) -> dict[str, Any]:
            part = work / "content.part"
            self._obtain(download.url, part, on_progress)
            content = part.rename(folder / CONTENT)
            _refuse_web_page(content, download.url)
            verify_checksum(content, download.checksum, redact(download.url))
            return {"digest": digest_file(content)}

        return self.find(download) or _as_file(self.workspace.build(download.origin(), make), download)

    def discard(self, path: Path) -> None:
        """Forget a download that proved damaged, so that the next run fetches it again. Other files are left."""
        if path.parent.parent == self.workspace.home / "outputs" / "download":
            shutil.rmtree(path.parent, ignore_errors=True)

    def _obtain(self, url: str, part: Path, on_progress: "OnProgress") -> None:
        from storage.transfer import NotFoundError, transfer

        if copy := self.in_mirror_folder(url):
            part.with_suffix(".json").unlink(missing_ok=True)
            shutil.copyfile(copy, part)
            return None
        if self.mirror and is_url(self.mirror):
            try:
                return transfer(f"{self.mirror.rstrip('/')}/{mirror_path(url)}", part, on_progress, self.stop)
            except NotFoundError:
                pass
        if self.offline:
            raise UserError(
                f"{redact(url)} is in neither the workspace nor a mirror, and --offline forbids fetching it. "
                "Run once with a network, or put the file in a folder for --mirror."
            )
        transfer(url, part, on_progress, self.stop)
        return None


def verify_checksum(path: Path, expected: str | None, address: str) -> None:
    if expected:
        with path.open("rb") as file:
            found = hashlib.file_digest(file, _ALGORITHMS[len(expected)]).hexdigest()
        if found != expected.lower():
            raise UserError(
                f"{address} has the checksum {found}, not the expected {expected}. Run again in case it was damaged "
                "on the way. If the publisher has replaced the file, set `checksum` to the new value."
            )


def _refuse_web_page(path: Path, url: str) -> None:
    with path.open("rb") as file:
        if _WEB_PAGE.match(file.read(2048)) and not file_name(url).endswith((".html", ".htm")):
            raise UserError(
                f"{redact(url)} gave an HTML page instead of data. The source may have moved or need a login: "
                "open the address in a browser."
            )


def _as_file(output: Output, download: Download) -> File:
    return File(output.path / CONTENT, output.facts["digest"], redact(download.url))
