"""AraBERT's preprocessing beside the package `arabert`, and a pretraining step beside plain transformers modules."""

import json
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from benchmarks.setup import DATA, text_lines
from corpora import arabert
from corpora.vocabulary import EOS
from training.batches.blocks import pack
from training.batches.examples import ExampleMaker, Masking
from training.batches.maker import Part
from training.detection import Detecting
from training.electra import new_models
from training.hardware import Hardware
from training.loop import Trainer
from training.settings import Detection, EncoderPretraining, ModelSettings, Runtime
from training.sizes import ENCODER_PRESETS, EncoderShape, Schedule
from training.streams import encoder_examples

PIECES, LENGTH, RATE, WARM_STEPS, LINES_PER_CALL = 64_000, 512, 1e-5, 1, 10_000
SETTINGS, DETECTION, ON_GPU = EncoderPretraining(), Detection(), torch.cuda.is_available()
BLOCKS, STEPS = (256, 5) if ON_GPU else (8, 2)
PEER_SETUPS = [("sdpa", 32), ("sdpa", 64)] if ON_GPU else [("sdpa", 1), ("eager", 1), ("eager", 2), ("eager", 4)]
"""The kinds of attention and the blocks in a micro-batch that the peer tries."""


def preprocessing() -> dict[str, Any]:
    from arabert.preprocess import ArabertPreprocessor

    lines = [line for path in sorted(DATA.glob("mono/wikipedia/ar*")) for line in text_lines(path)]
    original, megabytes = ArabertPreprocessor("araelectra-base-discriminator"), len("".join(lines).encode()) / 1e6
    arabert.clean(lines[:100])
    started = time.process_time()
    ours = [row for n in range(0, len(lines), LINES_PER_CALL) for row in arabert.clean(lines[n : n + LINES_PER_CALL])]
    between = time.process_time()
    theirs = list(map(original.preprocess, lines))
    return {
        "ours_megabytes_per_second": round(megabytes / (between - started), 1),
        "arabert_megabytes_per_second": round(megabytes / (time.process_time() - between), 2),
        "lines": len(lines),
        "differing_lines": [line for line, a, b in zip(lines, ours, theirs, strict=True) if a != b],
    }


def examples() -> ExampleMaker:
    """Random ids by Zipf's law, in sentences of realistic lengths."""
    random = np.random.default_rng(0)
    ends = np.cumsum(2 + random.gamma(4, 6, 100_000).astype(int))
    tokens = (4 + (PIECES - 5) ** random.random(ends[-1])).astype(np.int32)
    tokens[ends - 1] = EOS
    parts = {"ar": [Part(tokens, tokens, pack(tokens, None, LENGTH, None)[0])]}
    maker = encoder_examples("detection", parts, {"ar": 1}, Masking(0, EOS, 4, PIECES, LENGTH, 0.15, 0.85, 0.0), 1)
    assert maker
    return maker


def our_step(models: Any) -> Callable[[int], float]:
    hardware = Hardware.choose(Runtime(), 768)
    objective = Detecting(models, examples(), BLOCKS, SETTINGS, hardware, DETECTION.weight)
    trainer = Trainer(objective, Schedule(10**6, BLOCKS, RATE, 0), SETTINGS, Runtime())
    return lambda _: float(torch.div(*trainer.take_step()[0].sum(1)))


def measure(side: str, attention: str, micro_blocks: int) -> dict[str, Any]:
    from benchmarks.peers.electra import plain_step

    shape = EncoderShape.of(ModelSettings(), ENCODER_PRESETS["base"])
    models = new_models(
        shape,
        shape.generator(DETECTION),
        1,
        vocab_size=PIECES,
        max_position_embeddings=LENGTH,
        attn_implementation=attention,
    )
    step, rates = our_step(models) if side == "ours" else plain_step(models, micro_blocks, side == "picked"), []
    for n in range(WARM_STEPS + STEPS):
        tokens, started = len(examples().batch(n * BLOCKS, BLOCKS)[0].tokens), time.perf_counter()
        loss = step(n)
        rates.append(tokens / (time.perf_counter() - started))
    peak = torch.cuda.max_memory_allocated() if ON_GPU else 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    speed = round(statistics.median(rates[WARM_STEPS:]), 1)
    return {"tokens_per_second": speed, "peak_megabytes": peak // 10**6, "last_loss": round(loss, 2)}


def in_new_process(side: str, attention: str = "sdpa", micro_blocks: int = 0) -> dict[str, Any]:
    command = [sys.executable, "-m", __name__, side, attention, str(micro_blocks)]
    figures = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])
    return {**figures, "setup": [attention, micro_blocks]} if micro_blocks else dict(figures)


def run() -> dict[str, Any]:
    """The peer's fastest setup counts. `picked` is that with its output layer on the picked tokens only."""
    tried = [in_new_process("plain", *setup) for setup in PEER_SETUPS]
    plain = max(tried, key=lambda figures: figures["tokens_per_second"])
    ours, picked = in_new_process("ours"), in_new_process("picked", *plain["setup"])
    peers = {"transformers": plain, "transformers_picked_only": picked}
    ratios = {name: ours["tokens_per_second"] / peer["tokens_per_second"] for name, peer in peers.items()}
    if cleaning := preprocessing() if DATA.is_dir() else None:
        ratios["arabert"] = cleaning["ours_megabytes_per_second"] / cleaning["arabert_megabytes_per_second"]
    return {
        "device": torch.cuda.get_device_name() if ON_GPU else "cpu",
        "ratios": {name: round(ratio, 2) for name, ratio in ratios.items()},
        "preprocessing": cleaning,
        "step": {"ours": ours, **peers, "transformers_by_setup": tried},
    }


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
