"""Files at s3://, gs:// and the like, through fsspec. Each store's library finds its credentials in the environment."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import Any

import fsspec

from storage.addresses import file_name, redact, with_secrets
from storage.downloads import OnProgress
from storage.errors import NotFoundError, UserError
from storage.revisions import Marks

_PIECE_BYTES = 8 * 2**20


@contextmanager
def _store(url: str) -> Iterator[tuple[Any, str]]:
    try:
        yield fsspec.core.url_to_fs(with_secrets(url))
    except ImportError as error:
        raise UserError(
            f"{redact(url)} needs another library ({error}). For S3 and GCS, install the extra `cloud`."
        ) from None
    except FileNotFoundError:
        raise NotFoundError(f"{redact(url)} does not exist. Check the address.") from None
    except UserError:
        raise
    except Exception as error:  # each store's library has errors of its own, whose text may hold a signed address
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise UserError(f"Could not copy {redact(url)} ({cause}). Check the address and credentials.") from None


def copy_object(url: str, part: Path, on_progress: OnProgress, stop: Event, limit: int | None) -> None:
    with _store(url) as (store, path), store.open(path, "rb") as source, part.open("wb") as copy:
        size = store.size(path)
        while (limit is None or copy.tell() <= limit) and (piece := source.read(_PIECE_BYTES)):
            if stop.is_set():
                raise UserError(f"The download of {redact(url)} was stopped.")
            copy.write(piece)
            on_progress(copy.tell(), size)


def object_marks(url: str) -> Marks:
    with _store(url) as (store, path):
        found = store.info(path)
        return {name: str(found[name]) for name in ("size", "mtime", "ETag", "etag", "LastModified") if name in found}


def list_objects(pattern: str) -> dict[str, int]:
    """The size of each file that matches, by name."""
    with _store(pattern) as (store, path):
        found = store.glob(path, detail=True)
        return {file_name(name): info["size"] for name, info in found.items() if info["type"] == "file"}
