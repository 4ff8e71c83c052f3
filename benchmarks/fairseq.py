"""Beside fairseq 0.12.3, on a CPU: making batches, turning text into token files, training and decoding.

It needs `paradise install fairseq`. fairseq tries several configurations each time, and its fastest counts.
"""

import json
import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from benchmarks import training
from benchmarks.decoding import DECODING, small_model, test_set, timed
from benchmarks.direct import run_recipe
from benchmarks.setup import DEFAULT_KERNEL_CACHES, WORK, measured_command, web_documents, write_lines, write_recipe
from corpora.vocabulary import SENTENCEPIECE_MODEL
from evaluation.decoding import Translator
from evaluation.scores import bleu
from storage.machine import cores
from storage.snapshots import load_snapshot
from storage.workspace import Workspace
from training.batches.micro import micro_pairs, padded, shifted
from training.fairseq import environment
from training.fairseq.datasets import export_snapshot
from training.fairseq.layout import architecture, as_options
from training.hardware import CACHED_KERNELS, best_precision
from training.pretraining import load_data
from training.settings import PretrainSettings
from training.streams import Packing

BLOCK_TOKENS, BLOCKS, MICRO_BLOCKS = 512, 4096, 32
COPIES = 8
"""Of 25 MB of web text."""
PRECISIONS = {"fp32": [], "bf16": ["--bf16"], "pure bf16": ["--memory-efficient-bf16"]}
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1)}
"""As our training has glibc do."""
TAGS = ["--task=translation_multi_simple_epoch", "--lang-tok-style=mbart", "--decoder-langtok"]
TAGS += ["--lang-tok-replacing-bos-eos"]


def fairseq(program: str, *arguments: Any, **variables: str) -> str:
    command = [environment.program(program), *map(str, arguments)]
    done = subprocess.run(
        command,
        env=environment.variables() | KEEP_FREED_MEMORY | variables,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise RuntimeError(f"{program} failed:\n{done.stderr[-3000:]}")
    return done.stdout + done.stderr * (program != "python")


def in_fairseq(function: str, variables: dict[str, str] | None = None, **arguments: Any) -> Any:
    script = Path(__file__).with_name("peers") / "in_fairseq.py"
    printed = fairseq("python", script, function, json.dumps(arguments, default=str), **variables or {})
    return json.loads(printed.splitlines()[-1])


def generated(printed: str) -> list[str]:
    """The translations in `fairseq-generate`'s output, in the order of the sources."""
    found = {int(row): text for row, text in re.findall(r"^D-(\d+)\t[^\t]*\t(.*)$", printed, re.M)}
    return [found[row] for row in sorted(found)]


def side_by_side(ours: float, theirs: dict[str, float], unit: str) -> dict[str, Any]:
    ratio = min(theirs.values()) / ours if unit == "seconds" else ours / max(theirs.values())
    rounded = {name: round(value, 2) for name, value in theirs.items()}
    return {"unit": unit, "ours": round(ours, 2), "fairseq": rounded, "ratio": round(ratio, 2)}


def binarize(scratch: Path) -> dict[str, Any]:
    """Whole commands, from a file of sentences and a trained SentencePiece model. Ours include starting Prefect."""
    lines = [line for texts in web_documents().values() for text in texts for line in text.split("\n") if line.strip()]
    text, home = write_lines(scratch / "text.txt", lines[::10]), scratch / "home"
    source = {"kind": "mono", "language": "en", "path": text}
    recipe = write_recipe(
        "binarize", languages=["en"], sources=[source], filters="none", tokenizer={"vocab_size": 32e3}
    )
    first = measured_command("prepare", recipe, "--home", home)[0]
    measured_command("export", "fairseq", first["snapshot"], vocabulary := scratch / "vocabulary", "--home", home)
    write_lines(text, lines * COPIES)
    ours = measured_command("prepare", recipe, "--home", home)[1]["seconds"]
    ours += measured_command("export", "fairseq", recipe, scratch / "ours", "--home", home)[1]["seconds"]

    started, model = time.monotonic(), f"--model={vocabulary / SENTENCEPIECE_MODEL}"
    subprocess.run(["split", "-n", f"l/{cores()}", text, scratch / "part"], check=True)
    parts = sorted(scratch.glob("part*"))
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(lambda part: fairseq("spm_encode", model, f"--input={part}", f"--output={part}.spm"), parts))
    with (pieces := scratch / "pieces").open("wb") as file:
        for part in parts:
            file.write(Path(f"{part}.spm").read_bytes())
    encoding, where = time.monotonic() - started, [f"--srcdict={vocabulary}/dict.txt", f"--destdir={scratch}/theirs"]
    fairseq("fairseq-preprocess", "--only-source", f"--trainpref={pieces}", *where, f"--workers={cores()}")
    figures = side_by_side(ours, {f"{cores()} workers": time.monotonic() - started}, "seconds")
    sizes = {side: sum(path.stat().st_size for path in (scratch / side).rglob("*.bin")) for side in ("ours", "theirs")}
    return {**figures, "megabytes": text.stat().st_size // 10**6, "spm_seconds": round(encoding, 1), "bin_bytes": sizes}


def batches(scratch: Path) -> dict[str, Any]:
    """mBART's noise on English web text, as far as padded micro-batches, on one core."""
    text = write_lines(scratch / "en.txt", (line for text in web_documents()["en"] for line in text.split("\n")))
    source = {"kind": "mono", "language": "en", "path": text}
    recipe = write_recipe("noise", languages=["en"], sources=[source], filters="none", tokenizer={"vocab_size": 8000})
    result = run_recipe(recipe, home := scratch / "home", "snapshot")
    export_snapshot(snapshot := load_snapshot(Workspace(home), result["snapshot"]), scratch / "data")
    settings = PretrainSettings.model_validate({"model": {}, "pretraining": {}, "sampling": {}, "objectives": ["mono"]})
    tokenizer, sources = snapshot.outputs["tokenizer"], list(snapshot.outputs["tokens"].values())
    maker = load_data(settings, Packing(scratch, BLOCK_TOKENS, None), tokenizer, sources, None).train
    tokens, started = 0, time.process_time()
    for first in range(0, 16 * BLOCKS, 1024):
        for source_ids, target, streams in micro_pairs(maker.batch(first, 1024), MICRO_BLOCKS * BLOCK_TOKENS):
            tokens += len(streams)
            for side in (source_ids, shifted(target), target):
                padded(side)
    ours = tokens / (time.process_time() - started)
    keys = {"folder": scratch / "data", "language": "en", "block_tokens": BLOCK_TOKENS, "micro_blocks": MICRO_BLOCKS}
    theirs = {
        name: in_fairseq("batch_rate", blocks=BLOCKS, whole_words=name == "words", **keys)
        for name in ("words", "pieces")
    }
    return side_by_side(ours, theirs, "target tokens for each CPU second")


def train(scratch: Path, name: str = "transformers") -> dict[str, Any]:
    """`name` is a case of `python -m benchmarks training`, whose model, batches and optimiser it takes."""
    case, settings = training.CASES["cpu"][name], training.SETTINGS
    batch = case.maker().batch(0, (training.WARM_STEPS + case.steps) * case.blocks)
    sides = {"source": batch.source, "target": batch.target}
    arrays = {side: rows.tokens for side, rows in sides.items()}
    np.savez(scratch / "batches.npz", **arrays, **{f"{side}_offsets": rows.offsets for side, rows in sides.items()})
    for language in ("de", "en"):
        write_lines(scratch / f"dict.{language}.txt", (f"{n} 1" for n in range(4, case.vocabulary.size)))
    keys = {"source_lang": "de", "target_lang": "en", **architecture(case.new_model().config), "cpu": True}
    keys |= {"dropout": settings.dropout, "attention_dropout": settings.attention_dropout, "optimizer": "adam"}
    keys |= {"lr": training.RATE, "weight_decay": settings.weight_decay, "clip_norm": settings.clip_norm}
    tokens, theirs = np.diff(batch.target.offsets[:: case.blocks]), dict[tuple[str, int, bool], float]()

    def measure(precision: str, micro_blocks: int, default_cache: bool = False) -> None:
        ends = in_fairseq(
            "step_ends",
            DEFAULT_KERNEL_CACHES if default_cache else dict.fromkeys(DEFAULT_KERNEL_CACHES, str(CACHED_KERNELS)),
            arguments=[str(scratch), *as_options(keys), *PRECISIONS[precision]],
            batches=scratch / "batches.npz",
            blocks=case.blocks,
            micro_blocks=micro_blocks,
        )
        rates = (tokens[1:] / np.diff(ends))[training.WARM_STEPS - 1 :]
        theirs[precision, micro_blocks, default_cache] = float(np.median(rates))

    for precision in ["bf16", "pure bf16"] if best_precision(torch.device("cpu")) == "bf16" else ["fp32"]:
        measure(precision, case.peer_blocks[-1])
    for micro_blocks in case.peer_blocks[:-1]:
        measure(max(theirs, key=theirs.__getitem__)[0], micro_blocks)
    measure(*max(theirs, key=theirs.__getitem__)[:2], default_cache=True)
    named = {f"{a}, {b} blocks{', default kernel cache' * c}": rate for (a, b, c), rate in theirs.items()}
    ours = training.in_new_process(name, 0)
    assert ours
    return side_by_side(ours["tokens_per_second"], named, "target tokens a second")


def decoding(scratch: Path) -> dict[str, Any]:
    """`small`'s model and test set. fairseq's time is its own count, which leaves out loading and writing."""
    model, (sources, references) = small_model(), test_set()
    measured_command("export", "fairseq", model, scratch / "model")
    measured_command("export", "fairseq", "small", scratch / "data", "--home", WORK / "small")
    ours, hypotheses = timed(Translator(model, "de", "en", DECODING, "cpu").translate, sources)
    command = [scratch / "data/tasks/m30k/tagged", f"--path={scratch}/model/model.pt", *TAGS, "--langs=de,en"]
    command += ["--lang-pairs=de-en", "-s", "de", "-t", "en", f"--beam={DECODING.beam}", "--post-process=sentencepiece"]
    theirs, printed = {}, ""

    def generate(rows: int, shards: int, shard: int) -> str:
        share = [f"--batch-size={rows}", f"--num-shards={shards}", f"--shard-id={shard}"]
        return fairseq("fairseq-generate", *command, "--cpu", *share, OMP_NUM_THREADS=str(cores() // shards))

    for rows, shards in product((32, 128, 512), (1, cores())):
        with ThreadPoolExecutor(shards) as pool:
            printed = "".join(pool.map(partial(generate, rows, shards), range(shards)))
        counted = re.findall(r"Translated .* in ([\d.]+)s", printed)
        theirs[f"{rows} sentences, {shards} processes"] = max(map(float, counted))
    scores = {"ours": bleu(hypotheses, references, "en"), "fairseq": bleu(generated(printed), references, "en")}
    return {**side_by_side(ours, theirs, "seconds"), "bleu": {name: round(value, 2) for name, value in scores.items()}}


def run() -> dict[str, Any]:
    environment.program("fairseq-train")
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    WORK.mkdir(exist_ok=True)
    works = {
        "batches": batches,
        "binarize": binarize,
        "training": train,
        "decoding": decoding,
    }
    cases = {}
    for name, work in works.items():
        with TemporaryDirectory(dir=WORK) as scratch:
            cases[name] = work(Path(scratch))
    return {"ratios": {name: case["ratio"] for name, case in cases.items()}, "cases": cases}
