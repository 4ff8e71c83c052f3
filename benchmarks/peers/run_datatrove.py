"""datatrove's own blocks, chained without its executor, with uncompressed output and no shuffling."""

import json
import sys
import time
from collections import deque
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import fasttext
from datatrove.data import Document
from datatrove.pipeline.dedup import exact_dedup, minhash
from datatrove.pipeline.filters import GopherQualityFilter, GopherRepetitionFilter, LanguageFilter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.tokens import DocumentTokenizer
from datatrove.pipeline.writers import JsonlWriter
from datatrove.utils.word_tokenizers import SpaCyTokenizer, WhitespaceTokenizer
from loguru import logger


class SplitAtSpaces(WhitespaceTokenizer):
    """Faster than any of datatrove's own tokenizers, but blind to the words of Chinese, Japanese and Thai."""

    def word_tokenize(self, text: str) -> list[str]:
        return text.split()


def chain(*steps: Any, rank: int = 0, tasks: int = 1) -> None:
    data = None
    for step in steps:
        data = step(data, rank, tasks)
    deque(data or (), 0)


def content(document: Document) -> str:
    return document.text


def cleaning(path: Path, language: str, out: str, tools: dict[str, Any]) -> None:
    """Thresholds that assume English or spaces are off, and it checks one length of n-gram, as we do."""
    config, words = exact_dedup.ExactDedupConfig(content), tools["words"]
    chain(
        JsonlReader(str(path.parent), glob_pattern=path.name),
        exact_dedup.ExactDedupSignature(f"{out}/signatures", config),
    )
    chain(exact_dedup.ExactFindDedups(f"{out}/signatures", f"{out}/duplicates", config))
    identify = LanguageFilter([language], language_threshold=0.1)
    identify.model._model, identify.model.k = tools["model"], 1
    lenient = dict.fromkeys(["min_doc_words", "min_avg_word_length", "max_avg_word_length", "min_stop_words"])
    tools["tokenize"].output_folder = JsonlWriter(f"{out}/tokens").output_folder
    chain(
        JsonlReader(str(path.parent), glob_pattern=path.name),
        exact_dedup.ExactDedupFilter(f"{out}/duplicates", config),
        identify,
        GopherQualityFilter(**lenient, max_non_alpha_words_ratio=0.3, language=words),
        GopherRepetitionFilter(top_n_grams=(), dup_n_grams=((5, 0.5),), language=words),
        JsonlWriter(f"{out}/text", compression=None),
        tools["tokenize"],
    )


def near_dedup(path: Path, language: str, out: str, tools: dict[str, Any]) -> None:
    config = minhash.MinhashConfig(n_grams=4, num_buckets=10, hashes_per_bucket=6)
    chain(
        JsonlReader(str(path.parent), glob_pattern=path.name),
        minhash.MinhashDedupSignature(f"{out}/signatures", config, tools["words"]),
    )
    for band in range(config.num_buckets):
        chain(
            minhash.MinhashDedupBuckets(f"{out}/signatures", f"{out}/buckets", config=config),
            rank=band,
            tasks=config.num_buckets,
        )
    chain(minhash.MinhashDedupCluster(f"{out}/buckets", f"{out}/remove", config))
    chain(
        JsonlReader(str(path.parent), glob_pattern=path.name),
        minhash.MinhashDedupFilter(f"{out}/remove"),
        JsonlWriter(f"{out}/text", compression=None),
    )


def main(job: dict[str, Any]) -> None:
    logger.remove()
    work = near_dedup if job["task"] == "minhash" else cleaning
    tools = {
        "words": SplitAtSpaces() if job["lean"] else SpaCyTokenizer("xx"),
        "model": fasttext.load_model(job["model"]),
        "tokenize": DocumentTokenizer("unused", job["tokenizer"], shuffle_documents=False),
    }
    with TemporaryDirectory() as scratch:
        work(Path(job["warm_up"]), "en", f"{scratch}/warm-up/en", tools)
        started = time.process_time()
        for language, path in job["files"].items():
            work(Path(path), language, f"{scratch}/{language}", tools)
        seconds = time.process_time() - started
        kept = sum(path.read_bytes().count(b"\n") for path in Path(scratch).glob("*/text/*"))
    print(json.dumps({"cpu_seconds": round(seconds, 2), "rows_kept": kept}))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
