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
from contextlib import contextmanager, suppress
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
    except ParseError as error:
        raise UserError(
            f"{file.address} is cut off, or is not well-formed XML ({error}). Check it, and `format`."
        ) from None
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
            yield name, io.BufferedReader(_Pieces(_whole_lines(stream))) if file.partial else stream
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
    return (
        raw
        if codec is None
        else io.BufferedReader(_Pieces(_xz_pieces(raw)))
        if codec == "xz"
        else pa.CompressedInputStream(raw, codec)
    )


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


def _xz_pieces(raw: IO[bytes]) -> Iterator[bytes]:
    """`lzma.open` stops without a word at padding between streams, or at a damaged later one."""
    data = b""
    while data := data or raw.read(_PIECE_BYTES):
        if not (data := data.lstrip(b"\0")):
            continue
        stream = lzma.LZMADecompressor(lzma.FORMAT_XZ)
        while not stream.eof:
            if stream.needs_input and not (data := data or raw.read(_PIECE_BYTES)):
                raise EOFError("the stream's end is missing")
            yield stream.decompress(data, _PIECE_BYTES)
            data = b""
        data = stream.unused_data


def _whole_lines(stream: Any) -> Iterator[bytes]:
    """Of a stream that was cut off on purpose."""
    held = bytearray()
    with suppress(*_DAMAGE):
        while piece := stream.read(_PIECE_BYTES):
            whole, newline, rest = piece.rpartition(b"\n")
            if newline:
                yield bytes(held + whole + newline)
                held.clear()
            held += rest


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._held = filter(None, pieces), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._held = self._held or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(self._held))
        buffer[:size], self._held = self._held[:size], self._held[size:]
        return size
