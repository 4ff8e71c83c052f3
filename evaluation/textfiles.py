"""Line-aligned text that must be read whole: hypotheses, references and text to translate."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from storage.errors import UserError


def text_lines(lines: Iterable[bytes], name: str) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        try:
            yield line.decode("utf-8-sig" if number == 1 else "utf-8").removesuffix("\n").removesuffix("\r")
        except UnicodeDecodeError:
            raise UserError(f"Line {number} of {name} is not UTF-8. Save it as uncompressed UTF-8 text.") from None


def read_aligned(paths: Sequence[Path]) -> list[list[str]]:
    files = []
    for path in paths:
        with path.open("rb") as file:
            files.append(list(text_lines(file, str(path))))
        if not files[-1]:
            raise UserError(f"{path} is empty. Give a file with one sentence on each line.")
        if len(files[-1]) != len(files[0]):
            raise UserError(
                f"{paths[0]} has {len(files[0])} lines and {path} has {len(files[-1])}. "
                "Line n of one must belong with line n of the other, blank lines included."
            )
    return files
