"""Opening files and the members of archives, with the decompression that their names call for.

Members are only ever read as streams. Their names never become paths.
"""

import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import IO, Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa
import rarfile

from corpora.formats import COMPRESSIONS, archive_type, is_compressed
from storage.addresses import file_name
from storage.errors import DamagedFileError, UserError
from storage.steps import File

_DAMAGE = (
    OSError,
    EOFError,
    lzma.LZMAError,
    zlib.error,
    pa.ArrowInvalid,
    ParseError,
    tarfile.TarError,
    zipfile.BadZipFile,
    rarfile.Error,
)
_NOT_DATA = re.compile(r"(^|/)(\.|__MACOSX/|(readme|licen[cs]e|copying)[^/]*$)", re.I)
_PIECE_BYTES = 2**16

Members = Iterator[tuple[str, Callable[[], IO[bytes]]]]


@contextmanager
def reporting_damage(file: File) -> Iterator[None]:
    try:
        yield
    except rarfile.RarCannotExec:
        raise UserError(f"Unpacking {file.address} needs unrar, unar, 7z or bsdtar. Install one of them.") from None
    except (rarfile.PasswordRequired, NotImplementedError) as error:
        raise UserError(f"{file.address} cannot be unpacked here ({error}). Unpack it yourself.") from None
    except _DAMAGE as error:
        message = f"{file.address} is cut off, damaged, or not what its name says ({error}). Fetch or copy it again."
        raise DamagedFileError(message, file.path) from None


def streams(file: File, patterns: Sequence[str]) -> Iterator[tuple[str, IO[bytes]]]:
    """The file with its name or, if it is an archive, each member that a pattern matches."""
    name = file_name(file.address)
    if not archive_type(name):
        with file.path.open("rb") as raw:
            if is_compressed(name) and not raw.peek(1):
                raise EOFError("it is empty")
            stream = _decompressed(raw, name)
            yield name, io.BufferedReader(_WholeLines(stream)) if file.partial else stream
        return
    unmatched, names = set(patterns), []
    for member, opener in _members(file):
        names.append(member)
        if matched := [pattern for pattern in patterns if matches(member, pattern)]:
            unmatched.difference_update(matched)
            with opener() as stream:
                yield member, _decompressed(stream, member)
    if unmatched:
        raise choose_member(file, names, f"has no member '{min(unmatched)}'")


def matches(member: str, pattern: str) -> bool:
    return member == pattern or (fnmatchcase(member, pattern) and not _NOT_DATA.search(member))


def data_members(file: File) -> list[str]:
    with reporting_damage(file):
        return [name for name, _ in _members(file) if not _NOT_DATA.search(name)]


def choose_member(file: File, names: Sequence[str], problem: str) -> UserError:
    shown = ", ".join(names[:12]) + (", ..." if names[12:] else "")
    return UserError(f"{file.address} {problem}. Set `member` to a name or glob; it holds: {shown or 'nothing'}.")


def _decompressed(raw: IO[bytes], name: str) -> IO[bytes]:
    """Each of these decompressors raises on a cut-off stream, and reads all the streams of a joined file."""
    codec = COMPRESSIONS.get(PurePosixPath(name).suffix.lower())
    return raw if codec is None else lzma.LZMAFile(raw) if codec == "xz" else pa.CompressedInputStream(raw, codec)


def _members(file: File) -> Members:
    name = file_name(file.address)
    if archive_type(name) == "tar":
        with file.path.open("rb") as raw:
            yield from _tar_members(_decompressed(raw, name))
        return
    archive: Any = (
        zipfile.ZipFile(file.path) if archive_type(name) == "zip" else rarfile.RarFile(file.path, errors="strict")
    )
    with archive:
        for info in archive.infolist():
            if not info.is_dir():
                if isinstance(info, zipfile.ZipInfo) and info.flag_bits & 1:
                    raise NotImplementedError("it has a password")
                yield info.filename.removeprefix("./"), lambda info=info: archive.open(info)  # type: ignore[misc]


def _tar_members(stream: IO[bytes]) -> Members:
    with tarfile.open(fileobj=stream, mode="r|", bufsize=_PIECE_BYTES) as archive:
        for info in archive:
            if info.isfile():
                yield info.name.removeprefix("./"), lambda info=info: archive.extractfile(info)  # type: ignore[misc]
        # tarfile takes a cut between members for the end, and stops short of the compressor's checksum.
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("the archive's end is missing")
        while stream.read(_PIECE_BYTES):
            pass


class _WholeLines(io.RawIOBase):
    """The whole lines of a stream that was cut off on purpose."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._held, self._whole = stream, bytearray(), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._whole:
            try:
                piece = self._stream.read(_PIECE_BYTES)
            except _DAMAGE:
                piece = b""
            if not piece:
                return 0
            self._whole = len(self._held) + piece.rfind(b"\n") + 1 if b"\n" in piece else 0
            self._held += piece
        size = min(len(buffer), self._whole)
        buffer[:size] = self._held[:size]
        del self._held[:size]
        self._whole -= size
        return size
