"""The evaluation job: translate a task's test set and score it."""

from pathlib import Path
from typing import Any

from corpora.shards import text_sources
from evaluation.decoding import Translator
from evaluation.scores import score
from evaluation.settings import PREDICTIONS, EvaluateSettings
from storage.steps import Output
from training.settings import Runtime


def evaluate(
    folder: Path, work: Path, settings: EvaluateSettings, model: Output, test: Output, runtime: Runtime
) -> dict[str, Any]:
    (rows,) = text_sources(test)
    sources, references = (
        [line for table in rows.tables() for line in table[rows.columns(language)[0]].to_pylist()]
        for language in settings.direction
    )
    hypotheses = Translator(model.path, *settings.direction, settings.decoding, runtime.device).translate(sources)
    (folder / PREDICTIONS).write_bytes("".join(f"{line}\n" for line in hypotheses).encode())
    language = settings.direction[1]
    return {"scores": score(hypotheses, [references], language), "copy_scores": score(sources, [references], language)}
