"""`paradise prepare` on one large source, with every default: how time and memory grow."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from benchmarks.setup import DATA, LID, measured_command, text_lines, write_recipe

PHRASE_WORDS, DOCUMENT_PHRASES = 6, 32


def write_distinct_text(path: Path, size: int) -> None:
    """Documents of about a kilobyte, each a random draw of phrases from English novels."""
    words = [
        word for line in text_lines(DATA / "mono/novels-eltec/en.jsonl.xz") for word in json.loads(line)["text"].split()
    ]
    phrases = pl.Series([" ".join(words[n : n + PHRASE_WORDS]) for n in range(0, len(words), PHRASE_WORDS)])
    random, rows = np.random.default_rng(0), min(size // 1100, 20_000)
    with path.open("wb") as file:
        while file.tell() < size:
            drawn = {str(n): phrases[random.integers(len(phrases), size=rows)] for n in range(DOCUMENT_PHRASES)}
            file.write(
                pl.DataFrame(drawn)
                .select(text=pl.concat_str(pl.all(), separator=" "))
                .head(max(1, (size - file.tell()) // 1100))
                .write_ndjson()
                .encode()
            )


def timed_prepare(size: int, until: str, cores: int) -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        write_distinct_text(path := Path(scratch) / "text.jsonl", size)
        sources = [{"kind": "mono", "language": "en", "path": path}]
        recipe = write_recipe("scale", languages=["en"], sources=sources, filters={"language_id": {"model": LID}})
        result, cost = measured_command(
            "prepare", recipe, "--home", Path(scratch) / "home", "--until", until, only_cores=cores
        )
    return {**cost, "rows_kept": result["sources"][0]["rows_kept"], "snapshot": result["snapshot"]}


def run() -> dict[str, Any]:
    return {
        "to_text_shards": {
            name: timed_prepare(size, "shards", 2) for name, size in {"200MB": 2 * 10**8, "2GB": 2 * 10**9}.items()
        }
    }
