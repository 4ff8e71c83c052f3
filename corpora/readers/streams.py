"""Opening files, with the decompression that their names call for."""

import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO

import pyarrow as pa

from corpora.formats import COMPRESSIONS
from storage.addresses import file_name
from storage.errors import DamagedFileError
from storage.steps import File


@contextmanager
def opened(file: File) -> Iterator[IO[bytes]]:
    """Every decompressor used here raises on a cut-off stream, and reads all the streams of a joined file."""
    codec = COMPRESSIONS.get(PurePosixPath(file_name(file.address)).suffix.lower())
    with file.path.open("rb") as raw:
        try:
            yield raw if codec is None else lzma.open(raw) if codec == "xz" else pa.CompressedInputStream(raw, codec)  # noqa: SIM115
        except (OSError, EOFError, lzma.LZMAError, zlib.error, pa.ArrowInvalid) as error:
            raise DamagedFileError(
                f"{file.address} is cut off, damaged, or not what its name says ({error}). Fetch or copy it again.",
                file.path,
            ) from None
