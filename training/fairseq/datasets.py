"""A snapshot as fairseq's data files. Its `.bin` is a token shard as it stands, so only the index is new."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import numpy as np

from corpora.pieces import open_tokenizer
from corpora.shards import Split, read_tokens, text_sources
from corpora.vocabulary import EOS, SPECIAL_TEXTS, Vocabulary, copy_tokenizer, is_wordpiece
from storage.errors import UserError
from storage.snapshots import Snapshot
from storage.steps import Output
from training.batches.blocks import Tokens

DICTIONARY = "dict.txt"
TAGGED = "tagged"
"""In this copy of a task, each line ends in its language's tag. The one task that would add it crashes in 0.12."""
SLICE_TOKENS = 2**24
_TYPE_CODES = {"<u2": 8, "<u4": 9}


def export_snapshot(snapshot: Snapshot, folder: Path) -> dict[str, Any]:
    tokenizer, files = snapshot.outputs["tokenizer"], defaultdict[Path, list[Tokens]](list)
    if is_wordpiece(tokenizer):
        raise UserError(f"Snapshot {snapshot.id} is for the method araelectra. Only paradise's can be exported.")
    pairs: dict[frozenset[str], str] = {}
    for tokens in snapshot.outputs["tokens"].values():
        languages = tokens.facts["languages"]
        pair = pairs.setdefault(frozenset(languages), "-".join(languages))
        for split in get_args(Split):
            for language in languages:
                stem = f"{split}.{pair}.{language}" if languages[1:] else f"{language}/{split}"
                files[folder / stem].append(read_tokens(tokens, split, language))
    for name, sets in snapshot.outputs["translation"].items():
        for stem, ids in _task_files(sets, snapshot.outputs["splits"][name]["test"], tokenizer):
            for place in (folder / "tasks" / name, folder / "tasks" / name / TAGGED):
                files[place / stem].append(ids)
    vocabulary, lines = Vocabulary.of(tokenizer), {}
    for path, parts in files.items():
        tag = vocabulary.tag(path.suffix[1:]) if path.parent.parent.parent == folder / "tasks" else None
        lines[path] = write_dataset(path, parts, vocabulary.dtype, tag)
    write_vocabulary(tokenizer.path, folder)
    for copy in {path.with_name(f"dict{path.suffix}.txt") for path in files if path.suffix and lines[path]}:
        copy.write_bytes((folder / DICTIONARY).read_bytes())
    return {
        "languages": list(vocabulary.languages),
        "lines": {path.relative_to(folder).as_posix(): count for path, count in sorted(lines.items()) if count},
    }


def _task_files(sets: Mapping[str, Any], tests: list[Output], tokenizer: Output) -> Iterator[tuple[str, Tokens]]:
    """The validation set is the one that our own fine-tuning takes. The test set has no token shard yet."""
    (test,) = text_sources(tests[0])
    checking: list[tuple[Output, Split]] = (
        [(sets["valid"], "train")] if sets["valid"] else [(tokens, "valid") for tokens in sets["train"]]
    )
    for language in test.languages:
        suffix = f"{'-'.join(test.languages)}.{language}"
        yield from ((f"train.{suffix}", read_tokens(tokens, "train", language)) for tokens in sets["train"])
        yield from ((f"valid.{suffix}", read_tokens(tokens, split, language)) for tokens, split in checking)
        encodings = open_tokenizer(tokenizer.path).encode_batch_fast(test.column(test.columns(language)[0]))
        yield f"test.{suffix}", np.concatenate([encoding.ids for encoding in encodings])


def write_dataset(stem: Path, parts: Iterable[Tokens], dtype: str, tag: int | None = None) -> int:
    """Returns the number of lines. With none there are no files, since fairseq cannot map an empty one."""
    if not (parts := [part for part in parts if len(part)]):
        return 0
    stem.parent.mkdir(parents=True, exist_ok=True)
    bounds, written = [np.zeros(1, np.int64)], 0
    with stem.with_name(f"{stem.name}.bin").open("wb") as file:
        for ids in (part[n : n + SLICE_TOKENS] for part in parts for n in range(0, len(part), SLICE_TOKENS)):
            ends = np.flatnonzero(ids == EOS) + 1
            if tag:
                ids, ends = np.insert(ids, ends, tag), ends + np.arange(1, len(ends) + 1)
            file.write(ids.astype(dtype, copy=False).data)
            bounds.append(ends + written)
            written += len(ids)
    starts = np.concatenate(bounds)
    with stem.with_name(f"{stem.name}.idx").open("wb") as file:
        file.write(struct.pack("<9sQBQ", b"MMIDIDX", 1, _TYPE_CODES[dtype], len(starts) - 1))
        file.write(np.diff(starts).astype("<i4").data)
        file.write((starts[:-1] * np.dtype(dtype).itemsize).astype("<i8", copy=False).data)
    return len(starts) - 1


def write_vocabulary(tokenizer_folder: Path, folder: Path) -> None:
    """The tags and `<mask>` are listed too. fairseq's tasks then find them, and every id stays ours."""
    tokenizer = open_tokenizer(tokenizer_folder)
    symbols = map(tokenizer.id_to_token, range(len(SPECIAL_TEXTS), tokenizer.get_vocab_size()))
    (folder / DICTIONARY).write_bytes("".join(f"{symbol} 1\n" for symbol in symbols).encode())
    copy_tokenizer(tokenizer_folder, folder)
