"""`paradise prepare` again after a large source has gained 1% more files, with every default."""

from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.scale import write_distinct_text
from benchmarks.setup import LID, measured_command, write_recipe

FILES = 100


def write_files(folder: Path, size: int) -> list[Path]:
    """`FILES` files that hold `size` bytes together, and one more like them."""
    write_distinct_text(whole := folder / "whole", size + size // FILES)
    paths = [folder / f"{n:03d}.jsonl" for n in range(FILES + 1)]
    with whole.open("rb") as lines:
        rows = sum(1 for _ in lines) // len(paths)
        lines.seek(0)
        for path in paths:
            path.write_bytes(b"".join(islice(lines, rows)))
    whole.unlink()
    return paths


def _recipe(path: Path) -> Path:
    sources = [{"kind": "mono", "language": "en", "path": path}]
    return write_recipe("refresh", languages=["en"], sources=sources, filters={"language_id": {"model": LID}})


def run(size: int = 10**9) -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        added = write_files(folder := Path(scratch), size)[-1]
        # Making Prefect's database and compiling kernels happen once on a machine, and would flatter the ratio.
        measured_command("prepare", _recipe(added), "--home", folder / "warm-up", "--until", "shards")
        aside = added.rename(folder / "aside")
        command = ("prepare", _recipe(folder / "*.jsonl"), "--home", folder / "home")
        before, first = measured_command(*command)
        aside.rename(added)
        after, refresh = measured_command(*command)
        _, unchanged = measured_command(*command)
    return {
        "first": {**first, "rows_kept": before["sources"][0]["rows_kept"]},
        "one_more_file": {**refresh, "rows_kept": after["sources"][0]["rows_kept"]},
        "nothing_changed": unchanged,
        "ratio": round(refresh["seconds"] / first["seconds"], 3),
        "tokenizer_kept": before["tokenizer"]["model"] == after["tokenizer"]["model"],
    }
