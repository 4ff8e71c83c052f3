"""The classification jobs: fine-tuning, stopped early on validation accuracy, and scoring each language."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from corpora.settings import LABEL
from corpora.shards import text_sources
from evaluation.resampling import resampled, store_scores
from evaluation.settings import MAX_VALIDATION_ROWS, VALIDATION_SHARE, ClassifySettings, LabelSettings
from storage.errors import UserError
from storage.steps import Output
from training.classifiers import Classifier, Text
from training.classifying import Classifying, predict
from training.hardware import Hardware
from training.loop import Trainer
from training.settings import Runtime
from training.sizes import PRESETS, Schedule


def finetune_classifier(
    folder: Path,
    work: Path,
    settings: ClassifySettings,
    pretrained: Output,
    train: list[Output],
    valid: list[Output],
    runtime: Runtime,
) -> dict[str, Any]:
    options = settings.classification
    classifier = Classifier.new(pretrained.path, settings.head, settings.labels, options.seed)
    texts, names = _rows([*train, *valid])
    for name in sorted(set(names) - set(settings.labels)):
        raise UserError(f"The snapshot's rows have the label '{name}', which the task's `labels` now lack.")
    encoded, labels = classifier.encode(texts, options.max_tokens), np.array(list(map(settings.labels.index, names)))
    if valid:
        rows, held_out = np.split(
            np.arange(len(texts)), [sum(text_sources(part)[0].facts["rows_kept"] for part in train)]
        )
    else:
        shuffled = np.random.default_rng(0).permutation(len(texts))
        held_out, rows = np.split(shuffled, [min(int(VALIDATION_SHARE * len(texts)), MAX_VALIDATION_ROWS)])
    preset = PRESETS[pretrained.facts["size"]]
    budget = preset.from_scratch(preset.classification) if settings.from_scratch else preset.classification
    schedule = Schedule.of(options, budget, len(rows), int(encoded.lengths[rows].sum()))
    hardware = Hardware.choose(runtime, classifier.model.config.hidden_size)
    objective = Classifying(classifier, encoded, labels, rows, schedule.blocks_per_step, options, hardware)
    checker = Classifying(classifier, encoded, labels, held_out, len(held_out), None, hardware)
    facts = Trainer(objective, schedule, options, runtime).run(work, checker if len(held_out) else None, "error")
    if hardware.team.leads:
        classifier.save(pretrained.path, folder)
    return {**facts, "rows": len(rows)}


def evaluate_classifier(
    folder: Path, work: Path, settings: LabelSettings, model: Output, tests: list[Output], runtime: Runtime
) -> dict[str, Any]:
    classifier, hardware, scores = Classifier.load(model.path), Hardware.exact(runtime), []
    spelt = {label.casefold(): label for label in settings.labels} | {label: label for label in settings.labels}
    names = {n: spelt.get(name) or spelt[name.casefold()] for n, name in classifier.model.config.id2label.items()}
    for language in dict.fromkeys(text_sources(test)[0].languages[0] for test in tests):
        texts, truth = _rows([test for test in tests if text_sources(test)[0].languages[0] == language])
        logits = predict(classifier, classifier.encode(texts, settings.max_tokens), hardware)
        predictions = [names[n] for n in logits.argmax(1).tolist()]
        (folder / (file := f"labels.{language}.txt")).write_bytes("".join(f"{p}\n" for p in predictions).encode())
        right = np.array([[guess == label, 1] for guess, label in zip(predictions, truth, strict=True)])
        score = {"subset": language, "metric": "accuracy", "signature": f"rows:{len(truth)}", "predictions": file}
        scores.append(score | resampled(right, lambda sums: 100 * sums[0] / sums[1]))
    return {"scores": store_scores(folder, scores)}


def _rows(parts: Sequence[Output]) -> tuple[list[Text], list[str]]:
    texts: list[Any] = []
    labels: list[str] = []
    for (rows,) in map(text_sources, parts):
        first, *second = map(rows.column, rows.columns(rows.languages[0]))
        texts += zip(first, second[0], strict=True) if second else first
        labels += rows.column(LABEL)
    return texts, labels
