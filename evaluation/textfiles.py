"""Line-aligned text that must be read whole: hypotheses, references and text to translate."""

import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from corpora.formats import archive_type
from corpora.readers.streams import reporting_damage, streams
from storage.errors import UserError
from storage.steps import File


def text_lines(lines: Iterable[bytes], name: str) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        try:
            yield line.decode("utf-8-sig" if number == 1 else "utf-8").removesuffix("\n").removesuffix("\r")
        except UnicodeDecodeError:
            raise UserError(f"Line {number} of {name} is not UTF-8. Save it as UTF-8 text.") from None


def read_aligned(paths: Sequence[Path]) -> list[list[str]]:
    files = []
    for path in paths:
        if archive_type(path.name):
            raise UserError(f"{path} is an archive. Give the text file in it.")
        with reporting_damage(given := File(path, "", str(path))):
            for _, stream in streams(given, ()):
                files.append(list(text_lines(io.BytesIO(stream.read()), str(path))))
        if not files[-1]:
            raise UserError(f"{path} is empty. Give a file with one sentence on each line.")
    rows, shortest = min((len(lines), path) for path, lines in zip(paths, files, strict=True))
    for path, lines in zip(paths, files, strict=True):
        if any(line.strip() for line in lines[rows:]):  # blank lines at the end shift nothing
            raise UserError(
                f"{path} has {len(lines)} lines and {shortest} has {rows}. "
                "Line n of one must belong with line n of the other, blank lines included."
            )
    return [lines[:rows] for lines in files]
