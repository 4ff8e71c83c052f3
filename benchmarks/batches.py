"""The batch maker's speed on one core, with all three objectives.

With the real data: web text in 20 languages, NTREX bitext with English, and 13 MUSE lists. Without it: the demo.
"""

import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.setup import DATA, WORK, measured_command, muse, write_recipe
from corpora.languages import common_code
from storage.snapshots import load_snapshot
from storage.workspace import Workspace
from training.batches.maker import BatchMaker
from training.pretraining import load_data
from training.settings import PretrainSettings
from training.streams import Packing

BLOCK_TOKENS, BLOCKS_PER_STEP, STEPS = 512, 1024, 40


def real_recipe() -> Path:
    web = {path.name[:2]: path for path in sorted((DATA / "mono/web-hplt2").iterdir())}
    news = {common_code(path.name.split(".")[1][:3]): path for path in sorted((DATA / "parallel/ntrex").glob("*.xz"))}
    words = muse()
    sources = [{"kind": "mono", "language": code, "path": path} for code, path in web.items()]
    sources += [
        {"kind": "bitext", "languages": ["en", code], "path": [news["en"], news[code]]} for code in web if code != "en"
    ]
    sources += [{"kind": "dictionary", "languages": ["en", code], "path": path} for code, path in words.items()]
    return write_recipe(
        "batches", languages=list(web), sources=sources, filters={"language_id": None}, tokenizer={"vocab_size": 64_000}
    )


def tokens_per_second(maker: BatchMaker, first_step: int) -> int:
    """The median over steps, in the CPU time of the whole process."""
    rates = []
    for step in range(first_step, first_step + STEPS):
        started = time.process_time()
        batch = maker.batch(step * BLOCKS_PER_STEP, BLOCKS_PER_STEP)
        rates.append(len(batch.target.tokens) / (time.process_time() - started))
    return round(statistics.median(rates))


def run() -> dict[str, Any]:
    workspace = Workspace.at(WORK / "home")
    prepared, _ = measured_command("prepare", real_recipe() if DATA.is_dir() else "demo", "--home", workspace.home)
    outputs = load_snapshot(workspace, prepared["snapshot"]).outputs
    with TemporaryDirectory() as scratch:

        def maker(*objectives: str) -> BatchMaker:
            settings = PretrainSettings.model_validate(
                {
                    "model": {},
                    "pretraining": {"noise": {"permute_bitext": True}},
                    "sampling": {},
                    "objectives": objectives,
                }
            )
            packing = Packing(Path(scratch), BLOCK_TOKENS, None)
            return load_data(
                settings, packing, outputs["tokenizer"], list(outputs["tokens"].values()), outputs["lexicon"]
            ).train

        mixed = maker("mono", "dict", "bitext")
        return {
            "data": "real" if DATA.is_dir() else "generated",
            "target_tokens_per_second": tokens_per_second(mixed, 0),
            "target_tokens_per_second_at_step_90000": tokens_per_second(mixed, 90_000),
            "by_objective": {name: tokens_per_second(maker(name), 0) for name in ("mono", "dict", "bitext")},
            "task_weights": prepared["weights"]["tasks"],
        }
