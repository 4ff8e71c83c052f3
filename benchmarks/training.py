"""Training beside transformers' Trainer: the same model, batches, optimiser and precision, each side in a new process.

It needs only what a training job does, and `accelerate` for the Trainer. The text is random ids in sentences of
realistic lengths, packed and noised by the real batch maker.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from benchmarks.setup import DEFAULT_KERNEL_CACHES
from corpora.vocabulary import EOS, Vocabulary
from training.batches.blocks import pack
from training.batches.maker import BatchMaker, Noise, Part, Stream
from training.batches.masking import INSIDE_WORD, WORD_START
from training.hardware import Hardware
from training.loop import Trainer
from training.models import new_model
from training.seq2seq import Seq2Seq
from training.settings import ModelSettings, Pretraining, Runtime
from training.sizes import PRESETS, Schedule

SENTENCES, RATE, WARM_STEPS = 100_000, 1e-4, 2
SETTINGS = Pretraining()


@dataclass(frozen=True)
class Case:
    model: ModelSettings
    pieces: int
    block_tokens: int
    blocks: int
    """In a step."""
    steps: int
    peer_blocks: tuple[int, ...]
    """The sizes of micro-batch that the Trainer tries. Its fastest counts."""
    max_sentences: int | None = None

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.pieces, ("de", "en"))

    def new_model(self) -> Any:
        return new_model(self.model, PRESETS["base"], self.vocabulary, seed=1)

    def maker(self) -> BatchMaker:
        random, vocabulary = np.random.default_rng(0), self.vocabulary
        lengths = random.gamma(4, 6, SENTENCES)

        def text() -> Any:
            ends = np.cumsum(2 + (lengths * random.uniform(0.8, 1.2, SENTENCES)).astype(int))
            tokens = (EOS + 1 + (self.pieces - EOS - 2) ** random.random(ends[-1])).astype(np.int32)  # Zipf's law
            tokens[ends - 1] = EOS
            return tokens

        first, second, tags = text(), text(), (vocabulary.tag("de"), vocabulary.tag("en"))
        mono = Part(first, first, pack(first, None, self.block_tokens, self.max_sentences)[0])
        pairs = Part(first, second, pack(first, second, self.block_tokens, self.max_sentences)[0])
        streams = [
            Stream("mono/de", 0.7, [mono], tags[0], tags[0], permute=True),
            Stream("bitext/de-en", 0.3, [pairs], *tags),
        ]
        kinds = np.where(random.random(vocabulary.size) < 0.7, WORD_START, INSIDE_WORD).astype(np.uint8)
        noise = SETTINGS.noise
        return BatchMaker(
            streams, Noise(kinds, noise.mask_ratio, noise.mean_span, noise.random_share, 0, None, vocabulary.mask), 1
        )


SMALL, PAPER = ModelSettings(layers=3, width=256), ModelSettings(size="base")
CASES = {
    "cpu": {
        "transformers": Case(SMALL, 32_000, 128, 32, 8, (1, 2, 4, 16)),
        "transformers_paper": Case(PAPER, 125_000, 512, 4, 2, (1, 2, 4)),
        "transformers_sentences": Case(ModelSettings(layers=2, width=192, heads=4), 4000, 128, 64, 20, (16, 64), 1),
    },
    "cuda": {
        "transformers": Case(SMALL, 32_000, 128, 1024, 20, (256, 1024)),
        "transformers_paper": Case(PAPER, 125_000, 512, 1024, 5, (32, 64)),
    },
}


def our_step_ends(case: Case, hardware: Hardware) -> tuple[list[float], dict[str, Any]]:
    total = WARM_STEPS + case.steps
    objective = Seq2Seq(case.new_model(), case.maker(), case.blocks, SETTINGS, hardware, case.block_tokens)
    trainer, ends = Trainer(objective, Schedule(total, case.blocks, RATE, 0), SETTINGS, Runtime()), []
    for step in range(total):
        if step == WARM_STEPS:
            trainer.passes.waited = 0
            if hardware.device.type == "cuda":
                torch.cuda.set_sync_debug_mode("warn")  # says so if the host waits for the device inside a step
        tally, _ = trainer.take_step()
        if hardware.device.type == "cuda" and step == WARM_STEPS:
            torch.cuda.set_sync_debug_mode("default")
        hardware.synchronize()
        ends.append(time.perf_counter())
    assert tally is not None
    waiting = trainer.passes.waited / (ends[-1] - ends[WARM_STEPS - 1])
    facts = {"last_loss": round(float(tally[0].sum() / tally[1].sum()), 2), "waiting_share": round(waiting, 4)}
    return ends, {
        **facts,
        "parameters": objective.model.num_parameters(),
        "micro_batch_tokens": trainer.passes.micro_tokens,
    }


def measure(name: str, peer_blocks: int) -> dict[str, Any]:
    """Our side if `peer_blocks` is 0."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    case = CASES[device][name]
    if peer_blocks:
        from benchmarks.peers.trainer import step_ends

        with TemporaryDirectory() as scratch:
            ends, facts = step_ends(case, peer_blocks, Path(scratch))
    else:
        hardware = Hardware.choose(Runtime(), case.model.width or PRESETS["base"].width)
        ends, facts = our_step_ends(case, hardware)
        facts["precision"] = str(hardware.dtype).removeprefix("torch.")
    maker, steps = case.maker(), range(WARM_STEPS, WARM_STEPS + case.steps)
    rates = [len(maker.batch(n * case.blocks, case.blocks).target.tokens) / (ends[n] - ends[n - 1]) for n in steps]
    peak = (
        torch.cuda.max_memory_allocated()
        if device == "cuda"
        else 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    )
    return {"tokens_per_second": round(statistics.median(rates), 1), "peak_megabytes": peak // 10**6, **facts}


def in_new_process(name: str, peer_blocks: int, **variables: str) -> dict[str, Any] | None:
    one_gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]  # the Trainer would take all
    done = subprocess.run(
        [sys.executable, "-m", __name__, name, str(peer_blocks)],
        env={**os.environ, "CUDA_VISIBLE_DEVICES": one_gpu, **variables},
        stdout=subprocess.PIPE,
        check=not peer_blocks,
    )
    return None if done.returncode else dict(json.loads(done.stdout.splitlines()[-1]))


def fastest(tried: dict[str, Any]) -> dict[str, Any]:
    return dict(max(filter(None, tried.values()), key=lambda figures: figures["tokens_per_second"]))


def run() -> dict[str, Any]:
    on_gpu, cases = torch.cuda.is_available(), {}
    for name, case in CASES["cuda" if on_gpu else "cpu"].items():
        tried = {str(blocks): in_new_process(name, blocks) for blocks in case.peer_blocks}  # None if out of memory
        if not on_gpu:
            blocks = fastest(tried)["micro_batch_blocks"]
            tried[f"{blocks}, default kernel cache"] = in_new_process(name, blocks, **DEFAULT_KERNEL_CACHES)
        cases[name] = {"ours": in_new_process(name, 0), "trainer": fastest(tried), "trainer_by_micro_batch": tried}

    def ratios(key: str) -> dict[str, float]:
        return {name: round(case["ours"][key] / case["trainer"][key], 2) for name, case in cases.items()}

    return {
        "device": torch.cuda.get_device_name() if on_gpu else "cpu",
        "ratios": ratios("tokens_per_second"),
        "memory_ratios": ratios("peak_megabytes"),
        "cases": cases,
    }


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], int(sys.argv[2]))))
