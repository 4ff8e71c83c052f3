"""OpusFilter's own steps, with the filters that match ours. Language id comes last, so it sees the fewest pairs.

Its RepetitionFilter is left out, although we check repetition: it alone would take most of the time.
"""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from opusfilter.opusfilter import OpusFilter


def clean(files: list[str], model: str) -> dict[str, Any]:
    filters = [
        {"LengthFilter": {"unit": "char", "min_length": 1, "max_length": 3000}},
        {"LengthRatioFilter": {"unit": "char", "threshold": 2.5}},
        {"HtmlTagFilter": {}},
        {"CharacterScoreFilter": {"scripts": ["Latin", "Latin"], "thresholds": [0.15, 0.15]}},
        {"NonZeroNumeralsFilter": {}},
        {"SimilarityFilter": {"threshold": 0.9}},
        {"FastTextFilter": {"languages": ["en", "de"], "thresholds": [0, 0], "model_path": model}},
    ]
    steps = [
        {"type": "remove_duplicates", "parameters": {"inputs": files, "outputs": ["distinct.en", "distinct.de"]}},
        {
            "type": "filter",
            "parameters": {"inputs": ["distinct.en", "distinct.de"], "outputs": ["en", "de"], "filters": filters},
        },
    ]
    with TemporaryDirectory() as scratch:
        started = time.process_time()
        OpusFilter({"common": {"output_directory": scratch}, "steps": steps}).execute_steps()
        return {
            "cpu_seconds": round(time.process_time() - started, 2),
            "rows_kept": (Path(scratch) / "en").read_bytes().count(b"\n"),
        }


if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    clean(job["warm_up"], job["model"])
    print(json.dumps(clean(job["files"], job["model"])))
