"""Beam search beside transformers' `generate`: `small`'s model and test set, the same beam, batches and cores.

The first run trains that model.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from benchmarks.setup import DATA, SHARED, WORK, measured_command, text_lines
from evaluation.decoding import Translator, length_batches
from evaluation.scores import score
from evaluation.settings import Decoding

DECODING = Decoding()


def generator(folder: Path) -> Callable[[list[str]], list[str]]:
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForSeq2SeqLM.from_pretrained(folder)

    @torch.inference_mode()
    def translate(lines: list[str]) -> list[str]:
        found = {}
        for rows, limit in length_batches(list(map(len, tokenizer(lines, add_special_tokens=False).input_ids))):
            inputs = tokenizer([lines[row] for row in rows], padding=True, return_tensors="pt")
            ids = model.generate(**inputs, num_beams=DECODING.beam, max_length=limit, early_stopping=True)
            found |= dict(zip(rows, tokenizer.batch_decode(ids, skip_special_tokens=True), strict=True))
        return [found[row] for row in range(len(lines))]

    return translate


def small_model() -> Path:
    result, _ = measured_command("run", "small", "--mirror", SHARED / "mirror", "--home", WORK / "small")
    return Path(next(model["path"] for model in result["models"] if model["task"]))


def test_set() -> list[list[str]]:
    return [text_lines(next(DATA.glob(f"parallel/multi30k/test*2016*.{code}.gz"))) for code in ("de", "en")]


def timed(translate: Callable[[list[str]], list[str]], sources: list[str]) -> tuple[float, list[str]]:
    """The faster of two runs."""
    times = []
    for _ in range(2):
        started = time.perf_counter()
        hypotheses = translate(sources)
        times.append(time.perf_counter() - started)
    return min(times), hypotheses


def run() -> dict[str, Any]:
    folder, (sources, references) = small_model(), test_set()
    sides = {"ours": Translator(folder, "de", "en", DECODING, "cpu").translate, "transformers": generator(folder)}
    figures = {}
    for name, translate in sides.items():
        seconds, hypotheses = timed(translate, sources)
        bleu = score(hypotheses, [references], "en")[0]["value"]
        figures[name] = {"seconds": round(seconds, 2), "bleu": round(bleu, 2)}
    ours, theirs = figures.values()
    return {
        "sentences": len(sources),
        "beam": DECODING.beam,
        **figures,
        "bleu_lost": round(theirs["bleu"] - ours["bleu"], 2),
        "ratios": {"transformers": round(theirs["seconds"] / ours["seconds"], 2)},
    }
