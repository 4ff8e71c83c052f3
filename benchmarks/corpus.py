"""Cleaning beside datatrove and OpusFilter, and the whole `paradise prepare` command.

Side by side, each tool runs on one core, after a warm-up on other text, and writes its output. CPU time is compared.
"""

import json
import os
import shutil
import subprocess
import sys
import time
import venv
from pathlib import Path
from typing import Any

from benchmarks.direct import run_recipe
from benchmarks.scale import timed_prepare
from benchmarks.setup import LID, WORK, pinned, real_pairs, web_documents, write_lines, write_recipe

PEERS = {
    "datatrove": [
        "datatrove[io]==0.10.1",
        "fasttext-numpy2-wheel",
        "fasteners",
        "nltk",
        "regex",
        "spacy",
        "tokenizers<1",
        "xxhash<4",
    ],
    "opusfilter": ["opusfilter==3.3.1", "fasttext-community", "xxhash<4"],
}
SAME_STEPS = ["filters.near_dedup=none", "filters.boilerplate=none"]
MINHASH_ONLY = [f"filters.{name}=false" for name in ("rules", "language_id", "boilerplate", "dedup")]
WHOLE_DOCUMENTS = ["filters.language_id.max_characters=1000000", "filters.language_id.glance=0"]


def measure(*command: Any) -> dict[str, float]:
    environment = {**os.environ, "HF_HUB_OFFLINE": "1", "DO_NOT_TRACK": "1", "TQDM_DISABLE": "1"}
    done = subprocess.run([*pinned(1), *map(str, command)], env=environment, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def peer(name: str, **job: Any) -> dict[str, float]:
    folder = WORK / name
    if not (folder / "installed").exists():
        venv.create(folder, with_pip=True, symlinks=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *PEERS[name]], stdout=sys.stderr, check=True)
        (folder / "installed").touch()
    script = Path(__file__).parent / "peers" / f"run_{name}.py"
    return measure(folder / "bin/python", "-P", script, json.dumps({**job, "model": LID}, default=str))


def ours(recipe: Path, until: str, *settings: str) -> dict[str, float]:
    return measure(sys.executable, "-m", "benchmarks.corpus", recipe, until, *settings)


def _time_ours(recipe: str, until: Any, *settings: str) -> None:
    """The warm-up reads other rows. The tokenizer, trained beforehand, is taken over; all else is built anew."""
    home = WORK / "corpus-home"
    for warm_up in (True, False):
        for stage in ("read", "clean", "tokenize"):
            shutil.rmtree(home / "outputs" / stage, ignore_errors=True)
        sources = json.loads(Path(recipe).read_text())["sources"]
        few = [f"sources.{n}.rows=[0, 20]" for n in range(len(sources)) if warm_up]
        started = time.process_time()
        result = run_recipe(recipe, home, until, assignments=[*settings, *few])
    kept = sum(source["rows_kept"] for source in result["sources"])
    print(json.dumps({"cpu_seconds": round(time.process_time() - started, 2), "rows_kept": kept}))


def side_by_side() -> dict[str, dict[str, float]]:
    filters, folder = {"language_id": {"model": LID}}, WORK / "corpus"
    documents = {
        code: [json.dumps({"text": text}, ensure_ascii=False) for text in texts]
        for code, texts in web_documents().items()
    }
    files = {code: write_lines(folder / f"{code}.jsonl", lines) for code, lines in documents.items()}
    sources = [{"kind": "mono", "language": code, "path": path} for code, path in files.items()]
    web = write_recipe(
        "web",
        languages=list(files),
        sources=sources,
        filters=filters,
        tokenizer={"vocab_size": 32_000, "sample": "10MB"},
    )
    tokenizer = Path(run_recipe(web, WORK / "corpus-home", "snapshot")["tokenizer"]["model"]).with_name(
        "tokenizer.json"
    )
    job = {
        "files": files,
        "tokenizer": tokenizer,
        "warm_up": write_lines(folder / "warm-up.jsonl", documents["en"][:20]),
    }

    sides = dict(zip(("en", "de"), zip(*real_pairs(), strict=True), strict=True))
    whole, few = (
        [write_lines(folder / f"pairs{end}.{code}", side[:end]) for code, side in sides.items()] for end in (None, 20)
    )
    pairs = write_recipe(
        "pairs",
        languages=list(sides),
        sources=[{"kind": "bitext", "languages": list(sides), "path": whole}],
        filters=filters,
    )
    return {
        "web": ours(web, "snapshot", *SAME_STEPS),
        "web_whole_documents": ours(web, "snapshot", *SAME_STEPS, *WHOLE_DOCUMENTS),
        "web_datatrove": peer("datatrove", **job, task="clean", lean=False),
        "web_datatrove_split_at_spaces": peer("datatrove", **job, task="clean", lean=True),
        "pairs": ours(pairs, "shards"),
        "pairs_whole_rows": ours(pairs, "shards", *WHOLE_DOCUMENTS),
        "pairs_opusfilter": peer("opusfilter", files=whole, warm_up=few),
        "minhash": ours(web, "shards", *MINHASH_ONLY),
        "minhash_datatrove": peer("datatrove", **job, task="minhash", lean=False),
        "minhash_datatrove_split_at_spaces": peer("datatrove", **job, task="minhash", lean=True),
    }


def run(quick: bool) -> dict[str, Any]:
    runs = side_by_side()
    compared = {
        "datatrove": ("web_datatrove", "web"),
        "datatrove_whole_documents": ("web_datatrove", "web_whole_documents"),
        "datatrove_split_at_spaces": ("web_datatrove_split_at_spaces", "web"),
        "opusfilter": ("pairs_opusfilter", "pairs"),
        "opusfilter_whole_rows": ("pairs_opusfilter", "pairs_whole_rows"),
        "minhash": ("minhash_datatrove", "minhash"),
        "minhash_split_at_spaces": ("minhash_datatrove_split_at_spaces", "minhash"),
    }
    ratios = {
        name: round(runs[theirs]["cpu_seconds"] / runs[own]["cpu_seconds"], 1)
        for name, (theirs, own) in compared.items()
    }
    prepare = {"1MB": timed_prepare(10**6, "snapshot", 2)}
    if not quick:
        prepare |= {"1GB": timed_prepare(10**9, "snapshot", 2), "1GB_on_one_core": timed_prepare(10**9, "snapshot", 1)}
        ratios["two_cores"] = round(prepare["1GB_on_one_core"]["seconds"] / prepare["1GB"]["seconds"], 2)
    return {"ratios": ratios, "runs": runs, "prepare": prepare}


if __name__ == "__main__":
    _time_ours(*sys.argv[1:])
