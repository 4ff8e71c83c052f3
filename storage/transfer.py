"""One file over HTTP: retries, and resuming only where the server vouches that the file is the same."""

import re
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent import futures
from email.utils import parsedate_to_datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from threading import BoundedSemaphore, Event, Lock, Thread

import httpx

from storage.addresses import HUGGING_FACE, credentials, file_name, host, redact, with_secrets
from storage.downloads import OnProgress
from storage.errors import NotFoundError, UserError
from storage.manifests import read_manifest, write_manifest
from storage.revisions import Marks

CONNECTIONS_PER_HOST = 2
"""Wikimedia, the strictest of the catalogue's hosts, answers 429 above this."""
MAX_FAILURES = 6
"""In a row: an attempt that gets further into the file than any before it starts the count again."""
MAX_UNREACHABLE = 3
"""The same, while the host has never answered."""
FIRST_WAIT_SECONDS = 1.0
MAX_WAIT_SECONDS = 900.0
PASSING_STATUSES = {408, 425, 429, 500, 502, 503, 504}

_slots: defaultdict[str, BoundedSemaphore] = defaultdict(lambda: BoundedSemaphore(CONNECTIONS_PER_HOST))
_slots_lock = Lock()


class _PassingError(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


@cache
def client() -> httpx.Client:
    agent = f"paradise-flows/{metadata.version('paradise-flows')} (research corpus downloader; httpx)"
    headers = {"User-Agent": agent, "Accept-Encoding": "identity"}
    return httpx.Client(headers=headers, follow_redirects=True, timeout=httpx.Timeout(120, connect=30, pool=None))


def transfer(url: str, part: Path, on_progress: OnProgress, stop: Event, limit: int | None = None) -> httpx.Response:
    """Complete `part`, which may hold the start of the file from an earlier run, or fill it past `limit` bytes."""
    return _persist(url, lambda: _attempt(url, part, on_progress, stop, limit), lambda: _size(part), stop)


def probe(url: str, stop: Event) -> httpx.Response:
    """The file's headers. Where HEAD is refused, as for signed addresses, a GET is dropped before its body."""

    def attempt() -> httpx.Response:
        for method in ("HEAD", "GET"):
            with client().stream(method, with_secrets(url), headers=credentials(url)) as response:
                if response.status_code not in (400, 403, 405, 501):
                    break
        _check_status(url, response)
        return response

    return _persist(url, attempt, lambda: 0, stop)


def marks(url: str, response: httpx.Response) -> Marks:
    total = re.fullmatch(r"bytes .*/(\d+)", response.headers.get("Content-Range", ""))
    found = {name: response.headers.get(name) for name in ("etag", "last-modified")}
    return {
        name: value
        for name, value in {**found, "size": int(total[1]) if total else _length(url, response)}.items()
        if value
    }


def _persist(url: str, attempt: Callable[[], httpx.Response], done: Callable[[], int], stop: Event) -> httpx.Response:
    with _slots_lock:
        slot = _slots[host(url)]
    failures, furthest, answered = 0, done(), False
    with slot:
        while not stop.is_set():
            try:
                return _unless_stopped(attempt, stop)
            except (_PassingError, httpx.TransportError) as error:
                if isinstance(error, httpx.UnsupportedProtocol | httpx.LocalProtocolError):
                    raise UserError(f"{redact(url)} cannot be requested. Check the address and the token.") from None
                answered = answered or not isinstance(error, httpx.ConnectError)
                failures = 1 if done() > furthest else failures + 1
                furthest = max(furthest, done())
                wait = max(getattr(error, "wait", 0), FIRST_WAIT_SECONDS * 2 ** (failures - 1))
                if failures >= (MAX_FAILURES if answered else MAX_UNREACHABLE) or wait > MAX_WAIT_SECONDS:
                    raise UserError(
                        f"Could not download {redact(url)}: {error or type(error).__name__}. Run again to continue "
                        "from where it stopped, or put the file in a folder for --mirror."
                    ) from None
                stop.wait(wait)
            except (httpx.InvalidURL, httpx.TooManyRedirects) as error:
                raise UserError(f"{redact(url)} leads nowhere ({type(error).__name__}). Check the address.") from None
    raise UserError(f"The download of {redact(url)} was stopped. Run again to continue it.")


def _unless_stopped(attempt: Callable[[], httpx.Response], stop: Event) -> httpx.Response:
    """A read from a stalled server cannot be interrupted, so it runs in a thread that can be left behind."""
    outcome: futures.Future[httpx.Response] = futures.Future()

    def run() -> None:
        try:
            outcome.set_result(attempt())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    while not futures.wait([outcome], timeout=0.2).done:
        if stop.is_set():
            raise _PassingError("stopped")
    return outcome.result()


def _attempt(url: str, part: Path, on_progress: OnProgress, stop: Event, limit: int | None) -> httpx.Response:
    record = part.with_suffix(".json")
    earlier = read_manifest(record) or {}
    have = _size(part) if earlier.get("validator") and earlier.get("host") == host(url) else 0
    headers = credentials(url) | ({"Range": f"bytes={have}-", "If-Range": earlier["validator"]} if have else {})
    with client().stream("GET", with_secrets(url), headers=headers) as response:
        if have and response.status_code in (206, 416):
            total = earlier["total"]
            if not _continues(response, have, earlier):
                part.unlink()
                raise _PassingError("the file changed on the server")
        else:
            _check_status(url, response)
            unchanged = earlier.get("validator") and earlier["validator"] == _validator(response)
            have, total = 0, _length(url, response) or (earlier["total"] if unchanged else None)
            part.write_bytes(b"")
            validator = _validator(response) if total else None
            write_manifest(record, {"host": host(url), "validator": validator, "total": total})
        with part.open("ab") as file:
            for chunk in _decoded(response) if _recoded(url, response) else response.iter_raw():
                if stop.is_set():
                    raise _PassingError("stopped")
                have += file.write(chunk)
                on_progress(have, total)
                if limit is not None and have > limit:
                    return response
    if total is not None and have != total:
        raise _PassingError(f"the server sent {have} of {total} bytes")
    return response


def _continues(response: httpx.Response, have: int, earlier: dict[str, object]) -> bool:
    """Some servers honour Range but ignore If-Range, so the answer's own validator and range are checked."""
    found = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
    same_range = found is not None and (int(found[1]), int(found[2])) == (have, earlier["total"])
    return response.status_code == 206 and same_range and _validator(response) == earlier["validator"]


def _validator(response: httpx.Response) -> str | None:
    """A weak ETag does not vouch for the bytes, and a date beside one says no more."""
    tag = response.headers.get("ETag") or response.headers.get("Last-Modified")
    return str(tag) if tag and not tag.startswith("W/") else None


def _decoded(response: httpx.Response) -> Iterator[bytes]:
    """httpx would take half of a gzip body for the whole."""
    decoder = zlib.decompressobj(zlib.MAX_WBITS | 32)  # gzip or deflate
    try:
        yield from map(decoder.decompress, response.iter_raw())
    except zlib.error:
        raise _PassingError("the answer's Content-Encoding cannot be undone") from None
    if not decoder.eof:
        raise _PassingError("the compressed answer was cut off")


def _recoded(url: str, response: httpx.Response) -> bool:
    """Whether the server compressed the file for the journey. Many say so of a .gz that they send as it is."""
    encoded = response.headers.get("Content-Encoding", "identity") != "identity"
    return encoded and not file_name(url).endswith((".gz", ".tgz"))


def _length(url: str, response: httpx.Response) -> int | None:
    length = response.headers.get("Content-Length")
    return int(length) if length and not _recoded(url, response) else None


def _check_status(url: str, response: httpx.Response) -> None:
    status = response.status_code
    answer = f"{status} {response.reason_phrase}".strip()
    if status in PASSING_STATUSES:
        wait = _retry_after(response)
        raise _PassingError(f"the server answered {answer}" + (f", to wait {wait:.0f} s" if wait else ""), wait)
    if status in (401, 403):
        way_out = (
            "Accept the data set's terms on its page, and set HF_TOKEN to a token that may read it."
            if HUGGING_FACE in url
            else "Check the login or token in the address, and that it may read this file."
        )
        raise UserError(f"{redact(url)} refused access ({answer}). {way_out}")
    if status != 200:
        kind = NotFoundError if status in (404, 410) else UserError
        raise kind(f"{redact(url)} answered {answer}. Check the address, or put the file in a folder for --mirror.")


def _retry_after(response: httpx.Response) -> float:
    """Seconds, from `Retry-After` (a number or a date) or Hugging Face's `RateLimit`."""
    given = response.headers.get("Retry-After", "").strip()
    if given.isdecimal():
        return float(given)
    try:
        return max(0.0, parsedate_to_datetime(given).timestamp() - time.time())
    except ValueError:
        found = re.search(r"\bt=(\d+)", response.headers.get("RateLimit", ""))
        return float(found[1]) if found and response.status_code == 429 else 0.0


def _size(part: Path) -> int:
    return part.stat().st_size if part.exists() else 0
