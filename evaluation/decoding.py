"""Beam search over a model folder, through CTranslate2."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ctranslate2

from corpora.pieces import open_tokenizer
from corpora.vocabulary import tag_text
from evaluation.settings import Decoding
from storage.digests import digest_file, digest_value
from storage.errors import UserError, suggest
from storage.machine import cores

MAX_SOURCE_TOKENS = 320
"""A longer line is translated in parts, so that its translation has room too."""
MAX_TARGET_TOKENS = 1020
BATCH_TOKENS = 1024
GPU_STREAMS = 4
_MODEL_FILES = ("config.json", "model.safetensors", "tokenizer.json")
_LINE_BREAKS = re.compile(r"[\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")


def converted_folder(model: Path) -> Path:
    """Named after the model's content, so that a conversion is never used for weights that have since changed."""
    return model / f"ctranslate2-{digest_value([digest_file(model / name) for name in _MODEL_FILES])[:12]}"


def convert(model: Path, folder: Path) -> None:
    from transformers.utils import logging

    logging.disable_progress_bar()
    ctranslate2.converters.TransformersConverter(str(model)).convert(str(folder), force=True)
    config = json.loads((folder / "config.json").read_bytes())
    config["decoder_start_token"] = None  # the target's tag, given with each request, starts the decoder
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")


class Translator:
    def __init__(self, model: Path, source: str, target: str, decoding: Decoding, device: str = "auto") -> None:
        if not all((model / name).is_file() for name in _MODEL_FILES):
            raise UserError(f"{model} is not a model folder. Give one of the paths that `paradise run` lists.")
        _check_direction(model, config := _read_json(model / "config.json"), source, target)
        generation = _read_json(model / "generation_config.json")
        self._decoding, self._growth = decoding, config.get("growth", {}).get(f"{source}-{target}", 1)
        self._tokenizer = open_tokenizer(model)
        self._start = ["<s>"] if config["starts_with_bos"] else []
        first, second = (config.get("language_tags", {}).get(code, tag_text(code)) for code in (source, target))
        self._end, self._prefix = ["</s>", first], [second, *self._start]
        suppressed = map(self._tokenizer.id_to_token, generation["suppress_tokens"])
        self._banned = [[token] for token in suppressed if token not in self._start]
        with TemporaryDirectory() as scratch:
            folder = converted_folder(model)
            if not folder.is_dir():
                convert(model, folder := Path(scratch))
            with ThreadPoolExecutor(1) as aside:  # it sets OpenMP's threads for its caller, which may go on to train
                self._engine = aside.submit(_engine, folder, device).result()

    def translate(self, lines: Sequence[str]) -> list[str]:
        """One line for each line. An empty one stays empty."""
        encoded = self._tokenizer.encode_batch(list(lines), add_special_tokens=False)
        most = max(MAX_SOURCE_TOKENS // self._growth, 1)
        parts = [(line, part) for line, encoding in enumerate(encoded) for part in _parts(encoding.tokens, most)]
        translations: list[list[str]] = [[] for _ in lines]
        for (line, _), pieces in zip(parts, self._search([part for _, part in parts]), strict=True):
            translations[line] += [piece for piece in pieces if piece not in self._prefix]
        return [_LINE_BREAKS.sub(" ", self._tokenizer.decoder.decode(pieces)).strip() for pieces in translations]

    def _search(self, sources: list[list[str]]) -> list[list[str]]:
        pending: dict[int, ctranslate2.AsyncTranslationResult] = {}
        for members, limit in length_batches(list(map(len, sources)), self._growth):
            results = self._engine.translate_batch(
                [self._start + sources[n] + self._end for n in members],
                target_prefix=[self._prefix] * len(members),
                beam_size=self._decoding.beam,
                length_penalty=self._decoding.length_penalty,
                max_decoding_length=limit,
                suppress_sequences=self._banned,
                asynchronous=True,
            )
            pending |= dict(zip(members, results, strict=True))
        return [pending[n].result().hypotheses[0] for n in range(len(sources))]


def length_batches(lengths: Sequence[int], growth: int = 1) -> Iterator[tuple[list[int], int]]:
    """Rows, with the limit for their translations. It goes by class of length, so no result depends on its batch."""
    order = sorted(range(len(lengths)), key=lambda row: -lengths[row])
    for bits, group in groupby(order, key=lambda row: lengths[row].bit_length()):
        rows, size = list(group), max(BATCH_TOKENS >> bits, 1)
        for first in range(0, len(rows), size):
            yield rows[first : first + size], min(3 * growth * 2**bits + 10, MAX_TARGET_TOKENS)


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise UserError(f"{path} is damaged. Copy the model again, or rerun its recipe.") from None


def _engine(folder: Path, device: str) -> ctranslate2.Translator:
    if device != "cpu" and ctranslate2.get_cuda_device_count():
        try:
            engine = ctranslate2.Translator(str(folder), "cuda", inter_threads=GPU_STREAMS)
            engine.translate_batch([["</s>"]], target_prefix=[["<s>"]], max_decoding_length=2)
            return engine
        except RuntimeError as error:  # it loads cuBLAS at first use, and may need another release than torch brought
            print(f"CTranslate2 cannot use the GPU ({error}), so it decodes on the CPU.", file=sys.stderr)
    return ctranslate2.Translator(str(folder), "cpu", inter_threads=min(cores(), 8), intra_threads=max(cores() // 8, 1))


def _parts(pieces: list[str], most: int) -> Iterator[list[str]]:
    """Cut a long line after a sentence where there is one, else before a word."""
    start = 0
    while len(pieces) - start > most:
        places = range(start + most, start, -1)
        words = [n for n in places if pieces[n].startswith(("▁", "Ġ"))]
        ends = [
            n
            for n in places
            if pieces[n - 1].endswith(tuple("。！？")) or (n in words and pieces[n - 1].endswith(tuple(".!?।؟")))
        ]
        cut = (ends or words or places)[0]
        yield pieces[start:cut]
        start = cut
    if pieces:
        yield pieces[start:]


def _check_direction(model: Path, config: dict[str, list[str]], source: str, target: str) -> None:
    if "languages" not in config:
        raise UserError(f"{model} was not made by paradise-flows. Give one of the paths that `paradise run` lists.")
    if not config["architectures"][0].endswith("ConditionalGeneration"):
        raise UserError(f"{model} is a classifier. Give a pretrained model, or one fine-tuned for translation.")
    for language in (source, target):
        if language not in config["languages"]:
            raise UserError(
                f"{model} does not know the language '{language}'. {suggest(language, config['languages'])}"
            )
    if f"{source}-{target}" not in config.get("directions", [f"{source}-{target}"]):
        known = ", ".join(config["directions"]) or "another placing of the tags"
        raise UserError(
            f"{model} was fine-tuned for {known}, not {source}-{target}. "
            "Add that direction to the task's `directions` and run the recipe again."
        )
