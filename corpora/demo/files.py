"""The generated world as files in the real sources' formats, with planted faults for the filters to find."""

import gzip
import json
import lzma
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import fasttext
import pyarrow as pa
import pyarrow.parquet as pq

from corpora.demo.world import GRAMMARS, World
from corpora.settings import WorldSettings

DOCUMENTS = 1200
PAIRS = 1500
HELD_OUT_PAIRS = 200
FAULTS = 10
"""Of each kind, in each file that has that kind."""


def generate(folder: Path, settings: WorldSettings) -> dict[str, Any]:
    world = World(settings.seed)
    splits = {
        "train": world.pairs("ru", "en", PAIRS),
        **{name: world.pairs("ru", "en", HELD_OUT_PAIRS) for name in ("valid", "test")},
    }
    for name, pairs in splits.items():
        for language, side in zip(("ru", "en"), zip(*pairs, strict=True), strict=True):
            write(folder / f"{name}.{language}", side)

    english = world.documents("en", DOCUMENTS)
    leaks = [f"{world.sentences('en', 1)[0]} {target.upper()}" for _, target in splits["test"][:FAULTS]]
    english += english[:FAULTS] + leaks + [" ".join(world.sentences("ru", 3)) for _ in range(FAULTS)]
    records = [json.dumps({"id": n, "text": text}) for n, text in enumerate(english)]
    write(folder / "web.en.jsonl.gz", [*records, *['{"text": "cut o'] * FAULTS])
    russian = ["\n".join(world.sentences("ru", 3)) + "\n" for _ in range(DOCUMENTS)]
    write(folder / "crawl.ru.txt.xz", [*russian, *["Ба \udcff ва.\n"] * FAULTS])
    write(folder / "news.hi.txt", [*world.sentences("hi", 2 * DOCUMENTS), *["* * * 2024 * * *"] * FAULTS])
    pq.write_table(pa.table({"text": world.documents("zh", DOCUMENTS)}), folder / "wiki.zh.parquet")

    crawl = world.pairs("en", "hi", PAIRS // 2)
    crawl += [(text, text) for text in world.documents("en", FAULTS)]
    crawl += [(" ".join(world.sentences("en", 8)), text) for text in world.sentences("hi", FAULTS)]
    write(folder / "crawl.en-hi.tsv", [f"page-{n}\t{source}\t{target}" for n, (source, target) in enumerate(crawl)])
    for language, side in zip(("en", "zh"), zip(*world.pairs("en", "zh", PAIRS // 2), strict=True), strict=True):
        write(folder / f"talks.{language}.gz", side)

    for language, separator in {"ru": " ", "hi": "\t", "zh": " "}.items():
        entries = [*world.words[language].items(), ("the", "the")]
        write(folder / f"en-{language}.txt", map(separator.join, entries))
    train_language_model(folder, world)
    write(folder / "topics.train.tsv", map("\t".join, world.labelled("en", PAIRS)))
    for language in GRAMMARS:
        write(folder / f"topics.{language}.tsv", map("\t".join, world.labelled(language, HELD_OUT_PAIRS)))
    return {"generated": True}


def write(path: Path, lines: Iterable[str]) -> None:
    data = "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
    path.write_bytes(
        gzip.compress(data, mtime=0) if path.suffix == ".gz" else lzma.compress(data) if path.suffix == ".xz" else data
    )


def train_language_model(folder: Path, world: World) -> None:
    lines = [f"__label__{language} {text}" for language in world.grammars for text in world.documents(language, 300)]
    world.random.shuffle(lines)
    write(examples := folder / "examples.txt", lines)
    model = fasttext.train_supervised(
        str(examples), dim=8, minn=1, maxn=3, bucket=5000, epoch=10, lr=0.5, thread=1, verbose=0
    )
    model.save_model(str(folder / "lid.bin"))
    examples.unlink()
