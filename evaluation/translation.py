"""The evaluation job: translate a task's test set and score it."""

from pathlib import Path
from typing import Any

from corpora.shards import text_sources
from evaluation.decoding import Translator
from evaluation.resampling import store_scores
from evaluation.scores import score
from evaluation.settings import EvaluateSettings
from storage.steps import Output
from training.settings import Runtime

PREDICTIONS = "hyp.txt"


def evaluate(
    folder: Path, work: Path, settings: EvaluateSettings, model: Output, tests: list[Output], runtime: Runtime
) -> dict[str, Any]:
    """`tests` is the test set, and then any further references."""
    parts = [rows for test in tests for rows in text_sources(test)]
    (sources, *_), references = (
        [rows.column(column) for rows in parts for column in rows.columns(language)] for language in settings.direction
    )
    hypotheses = Translator(model.path, *settings.direction, settings.decoding, runtime.device).translate(sources)
    (folder / PREDICTIONS).write_bytes("".join(f"{line}\n" for line in hypotheses).encode())
    ours, copied = (score(lines, references, settings.direction[1]) for lines in (hypotheses, sources))
    labels = {"subset": "-".join(settings.direction), "predictions": PREDICTIONS}
    scores = [{**labels, **own, "copy_baseline": copy["value"]} for own, copy in zip(ours, copied, strict=True)]
    return {"scores": store_scores(folder, scores)}
