"""The files behind an address with `*` in its last part. A listing is stored, so later runs need no network for it."""

import html
import json
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from storage.addresses import HUGGING_FACE, file_name, host, is_http, is_url, redact
from storage.downloads import Downloader, address_origin, not_at_hand
from storage.errors import NotFoundError, UserError
from storage.revisions import Marks
from storage.steps import Output

MAX_INDEX_BYTES = 50 * 10**6
MAX_PAGES = 100
_HUB_FOLDER = re.compile(rf"https://{re.escape(HUGGING_FACE)}/(datasets/)?([^/]+/[^/]+)/resolve/(.+)/")

Found = dict[str, dict[str, Any]]
"""By file name, whatever an index tells of its `size` and `checksum`."""


@dataclass(frozen=True)
class Listing:
    url: str = field(repr=False)
    index: str | None = field(default=None, repr=False)
    """A document that names the files. By default Hugging Face's API, or the folder's own page."""
    release: str | None = None
    """Makes this a listing of releases: a regular expression whose group finds their names in the index."""

    @property
    def label(self) -> str:
        return f"list {redact(self.url)}"

    @property
    def folder(self) -> str:
        return self.url.partition("?")[0].rpartition("/")[0] + "/"

    @property
    def index_address(self) -> str:
        hub = _HUB_FOLDER.fullmatch(self.folder)
        return self.index or (
            f"https://{HUGGING_FACE}/api/{hub[1] or 'models/'}{hub[2]}/tree/{hub[3]}" if hub else self.address("")
        )

    def origin(self) -> dict[str, Any]:
        if self.release:
            return {**address_origin("listing", self.index_address), "release": self.release}
        return {**address_origin("listing", self.url), "index": self.index and address_origin("", self.index)}

    def address(self, name: str) -> str:
        return self.folder + quote(name) + "".join(self.url.partition("?")[1:])


def fetch_listing(downloader: Downloader, listing: Listing) -> Output:
    """Its facts are `files`: names in natural order, each with its size and checksum where those are known."""

    def make(_: Path, work: Path) -> tuple[dict[str, Any], Marks]:
        marks = Marks()
        found = _from_mirror(downloader, listing, work, marks) or _from_source(downloader, listing, work, marks)
        if not found:
            raise UserError(f"{redact(listing.url)} matches no file. Check the address, language and version.")
        order = sorted(found, key=lambda name: [part.zfill(20) for part in re.split(r"(\d+)", name)])
        return {"files": [{"name": name, "size": None, "checksum": None, **found[name]} for name in order]}, marks

    return downloader.store(listing.origin(), make)


def _from_mirror(downloader: Downloader, listing: Listing, work: Path, marks: Marks) -> Found:
    """A mirrored index comes first, since it shows which files the mirror lacks. Else the mirror's folder is listed."""
    for index in dict.fromkeys([listing.index_address, listing.index_address if listing.release else listing.folder]):
        try:
            return _read_index(downloader, listing, index, work, marks, mirror_only=True)
        except NotFoundError:
            pass
    folder = downloader.mirror_path(listing.folder)
    paths = folder.iterdir() if folder and folder.is_dir() else []
    return _matching(listing, {path.name: {"size": path.stat().st_size} for path in paths if path.is_file()})


def _from_source(downloader: Downloader, listing: Listing, work: Path, marks: Marks) -> Found:
    if downloader.offline:
        raise not_at_hand(listing.url)
    if is_http(listing.url) or listing.index:
        return _read_index(downloader, listing, listing.index_address, work, marks, mirror_only=False)
    from storage.object_stores import list_objects

    return {name: {"size": size} for name, size in list_objects(listing.url).items()}


def _read_index(
    downloader: Downloader, listing: Listing, url: str, work: Path, marks: Marks, *, mirror_only: bool
) -> Found:
    found: Found = {}
    page = url
    for _ in range(MAX_PAGES):
        (part := work / "index.part").unlink(missing_ok=True)
        page_marks, following = downloader.obtain(page, part, MAX_INDEX_BYTES, mirror_only=mirror_only)
        if part.stat().st_size > MAX_INDEX_BYTES:
            break
        try:
            text = part.read_text(encoding="utf-8")
            found |= _releases(listing.release, text) if listing.release else _matching(listing, _parse(url, text))
        except ValueError, KeyError, TypeError:
            raise UserError(
                f"{redact(url)} is not the list of files that it should be. Open it in a browser."
            ) from None
        if not following:
            if page == listing.index_address and page_marks.keys() != {"size"}:  # a name may change for one as long
                marks |= page_marks
            return found
        if not is_url(following) or host(following) != host(url):
            raise UserError(f"{redact(url)} continues on another host, which is not followed. List the files in `url`.")
        page = following
    raise UserError(
        f"{redact(url)} passes the limit for a list of files: {MAX_PAGES} pages of {MAX_INDEX_BYTES // 10**6} MB."
    )


def _parse(url: str, text: str) -> Found:
    if url.startswith(f"https://{HUGGING_FACE}/api/"):
        files = [item for item in json.loads(text) if item["type"] == "file"]
        return {
            file_name(item["path"]): {"size": item["size"], "checksum": _checksum(item.get("lfs", {}).get("oid", ""))}
            for item in files
        }
    if file_name(url) == "dumpstatus.json":
        job = json.loads(text)["jobs"]["articlesmultistreamdump"]
        if job["status"] != "done":
            raise UserError(f"The dump at {redact(url)} is not finished. Choose an earlier date.")
        return {name: {"size": item.get("size"), "checksum": item.get("sha1")} for name, item in job["files"].items()}
    if links := re.findall(r"""href\s*=\s*["']([^"'?#]+)""", text, re.I):
        return {unquote(html.unescape(link)).rpartition("/")[2]: {} for link in links}
    # Names or addresses, one on each line, perhaps beside a checksum.
    return {
        word.lstrip("*").rpartition("/")[2]: {"checksum": _checksum(line)}
        for line in text.splitlines()
        for word in line.split()
    }


def _releases(pattern: str, text: str) -> Found:
    return {name: {} for name in re.findall(pattern, text) if re.fullmatch(r"\w[\w.+-]*", name)}


def _checksum(line: str) -> str | None:
    return next((word for word in line.split() if re.fullmatch(r"[0-9a-f]{64}|[0-9a-f]{40}|[0-9a-f]{32}", word)), None)


def _matching(listing: Listing, found: Found) -> Found:
    return {name: facts for name, facts in found.items() if name and fnmatchcase(name, file_name(listing.url))}
