"""Each reader's speed on real text, and the first stage's peak memory as its input grows."""

import bz2
import csv
import gzip
import io
import json
import lzma
import tarfile
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.sax.saxutils import escape

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.setup import DATA, real_pairs, web_documents
from corpora.filters.settings import Rules
from corpora.read import read
from corpora.readers.rows import read_rows
from corpora.settings import ReadSettings
from flows.recipe.files import Files
from storage.steps import File

MEMORY_SIZES = {"100MB": 10**8, "1GB": 10**9, "3GB": 3 * 10**9}


def join(form: str, rows: list[Any], quote: Callable[[str], str] = str) -> bytes:
    return "".join(form.format(*map(quote, row if isinstance(row, tuple) else (row,))) for row in rows).encode()


def samples() -> dict[str, tuple[str, bytes, int, dict[str, Any]]]:
    """By file name: the kind of row, the file, its size unpacked, and further keys."""
    pairs, documents = real_pairs(), [text for texts in web_documents().values() for text in texts]
    sentences = [side for pair in pairs for side in pair]
    text = join("{}\n", sentences)
    csv.writer(table := io.StringIO()).writerows(pairs)
    pq.write_table(pa.table({"text": documents}), parquet := io.BytesIO())
    with zipfile.ZipFile(zipped := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", text)
    with tarfile.open(fileobj=(tarred := io.BytesIO()), mode="w:gz") as tar:
        info = tarfile.TarInfo("a.txt")
        info.size = len(text)
        tar.addfile(info, io.BytesIO(text))
    unit = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="de"><seg>{}</seg></tuv></tu>\n'
    document = '<doc><src lang="en"><seg id="1">{}</seg></src><ref lang="de"><seg id="1">{}</seg></ref></doc>\n'
    words = b"".join(lzma.decompress(path.read_bytes()) for path in sorted(DATA.glob("dictionaries/muse/*")))
    plain = {
        "text.txt": ("mono", text, {}),
        "blank-line.txt": ("mono", join("{}\n\n", documents), {"documents": "blank-line"}),
        "tsv.tsv": ("bitext", join("{}\t{}\n", pairs), {}),
        "csv.csv": ("bitext", table.getvalue().encode(), {}),
        "pairs.txt": ("dictionary", words, {}),
        "glossary.txt": ("dictionary", words.replace(b" ", b"\t"), {"format": "glossary"}),
        "jsonl.jsonl": (
            "mono",
            join('{{"text": {}}}\n', documents, lambda text: json.dumps(text, ensure_ascii=False)),
            {},
        ),
        "tmx.tmx": ("bitext", b"<tmx><body>" + join(unit, pairs, escape) + b"</body></tmx>", {}),
        "wmt-xml.xml": ("bitext", b"<dataset>" + join(document, pairs, escape) + b"</dataset>", {}),
        "sgml.sgm": ("mono", join('<seg id="1">{}</seg>\n', sentences, escape), {}),
        "iwslt.txt": ("mono", text, {"format": "iwslt"}),
        "arabic-news.xml": ("mono", join("<ID>1</ID>\n<Text>{}</Text>\n", documents), {"format": "arabic-news"}),
        "wikiextractor.txt": (
            "mono",
            lzma.decompress((DATA / "mono/wikipedia/ar.wikiextractor.txt.xz").read_bytes()),
            {},
        ),
        "mediawiki.xml": (
            "mono",
            bz2.decompress(next(DATA.glob("formats/mediawiki/en*")).read_bytes()),
            {"format": "mediawiki"},
        ),
        "squad.json": ("qa", lzma.decompress(next(DATA.glob("qa/tydiqa-goldp/*en.train*")).read_bytes()), {}),
    }
    packed = {
        "gz.txt.gz": gzip.compress(text, 6),
        "xz.txt.xz": lzma.compress(text, preset=1),
        "bz2.txt.bz2": bz2.compress(text),
        "zst.txt.zst": pa.compress(text, "zstd", asbytes=True),
        "zip.zip": zipped.getvalue(),
        "tar.tar.gz": tarred.getvalue(),
    }
    return {
        **{name: (kind, data, len(data), keys) for name, (kind, data, keys) in plain.items()},
        "parquet.parquet": ("mono", parquet.getvalue(), len(join("{}", documents)), {}),
        **{
            name: ("mono", data, len(text), {"member": "a.txt"} if name[:3] in ("zip", "tar") else {})
            for name, data in packed.items()
        },
    }


def seconds(path: Path, kind: Any, keys: dict[str, Any]) -> float:
    layout, started = Files(path=str(path), **keys).layout(kind, path.name), time.process_time()
    languages = ("en", "de") if kind in ("bitext", "dictionary") else ("en",)
    assert sum(map(len, read_rows([[File(path, "", str(path))]], layout, kind, languages)))
    return time.process_time() - started


def peak_megabytes(path: Path) -> int:
    layout = Files(path=str(path)).layout("mono", path.name)
    settings = ReadSettings(kind="mono", languages=("en",), layout=layout, normalise=True, rules=Rules())
    with TemporaryDirectory() as folder:
        read(Path(folder), settings, [[File(path, "", str(path))]])
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) // 1000


def repeated(source: Path, path: Path, size: int) -> Path:
    """The same rows over and over, which the first stage does not mind."""
    data = source.read_bytes()
    if path.suffix == ".parquet":
        table = pq.read_table(source)
        with pq.ParquetWriter(path, table.schema) as writer:
            for _ in range(size // table.nbytes):
                writer.write_table(table)
        return path
    head, tail = (b"<tmx><body>", b"</body></tmx>") if path.suffix == ".tmx" else (b"", b"")
    with path.open("wb") as file:
        unpacked = len(gzip.decompress(data)) if path.suffix == ".gz" else len(data)
        file.writelines([head, *[data[len(head) : len(data) - len(tail)]] * round(size / unpacked), tail])
    return path


def run() -> dict[str, Any]:
    speeds, peaks = {}, {}
    with TemporaryDirectory() as scratch:
        for name, (kind, data, size, keys) in samples().items():
            (path := Path(scratch) / name).write_bytes(data)
            speeds[name.partition(".")[0]] = round(size / 1e6 / min(seconds(path, kind, keys) for _ in range(2)), 1)
        for name in ("gz.txt.gz", "jsonl.jsonl", "parquet.parquet", "tmx.tmx"):
            for label, size in MEMORY_SIZES.items():
                path = repeated(Path(scratch) / name, Path(scratch) / f"large.{name}", size)
                with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                    peaks.setdefault(name.partition(".")[0], {})[label] = fresh.submit(peak_megabytes, path).result()
                path.unlink()
    return {"megabytes_per_cpu_second": speeds, "peak_megabytes": peaks}
