"""The question answering jobs: fine-tuning with a search over learning rates, and scoring each language."""

import json
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from corpora.shards import text_sources
from evaluation.answer_scores import matches, score_answers
from evaluation.resampling import store_scores
from evaluation.settings import MAX_VALIDATION_ROWS, VALIDATION_SHARE, AnswerSettings, SpanSettings
from storage.errors import UserError
from storage.jobs import METRICS
from storage.manifests import read_manifest, write_manifest
from storage.steps import Output
from storage.workspace import EVENTS
from training.answerers import Answerer
from training.classifying import Classifying
from training.hardware import Hardware
from training.loop import Trainer
from training.settings import Runtime, Size
from training.sizes import ENCODER_PRESETS, Budget, Schedule
from training.team import Team
from training.windows import Question

PAPERS_RATES = (2e-5, 3e-5, 5e-5)
MAX_STEPS = 100_000


def finetune_answerer(
    folder: Path,
    work: Path,
    settings: SpanSettings,
    pretrained: Output,
    train: list[Output],
    valid: list[Output],
    runtime: Runtime,
) -> dict[str, Any]:
    """Each rate has a work folder of its own, and one that has finished is not trained again."""
    questions, held_out = (_questions(train), _questions(valid)) if valid else hold_out(_questions(train))
    rates, tried, leads = _rates(settings, pretrained.facts["size"]), [], Team.current().leads
    held_out = [question for question in held_out if question.answers]
    if rates[1:] and not held_out:
        raise UserError(
            "No question with an answer is held out to choose a learning rate on. "
            "Give the task a `valid` with answers, or set `answering.learning_rate`."
        )
    for n, rate in enumerate(rates):
        (own := work / f"rate-{n}").mkdir(exist_ok=True)
        if not (facts := read_manifest(own / "facts.json")):
            if leads:
                _show_metrics(work, own)
            facts = _finetune(own, settings, rate, pretrained, questions, held_out, runtime)
            if leads:
                write_manifest(own / "facts.json", facts)
                shutil.rmtree(own / "checkpoints", ignore_errors=True)
        tried.append(facts)
    search = [{"learning_rate": one["learning_rate"], "f1": (one["validation"] or {}).get("f1")} for one in tried]
    best = max(range(len(search)), key=lambda n: search[n]["f1"] or 0)
    if leads:
        _show_metrics(work, work / f"rate-{best}")
        shutil.copytree(work / f"rate-{best}" / "model", folder, dirs_exist_ok=True)
    return {**tried[best], "held_out_questions": len(held_out), "search": search}


def hold_out(questions: Sequence[Question]) -> tuple[list[Question], list[Question]]:
    """Whole contexts, since the questions on one often share an answer."""
    contexts = list(dict.fromkeys(question.context for question in questions))
    share = min(VALIDATION_SHARE, MAX_VALIDATION_ROWS / len(questions))
    count = min(max(round(share * len(contexts)), 1), len(contexts) - 1)
    held = {contexts[n] for n in np.random.default_rng(0).permutation(len(contexts))[:count]}
    return [one for one in questions if one.context not in held], [one for one in questions if one.context in held]


def _rates(settings: SpanSettings, size: Size) -> Sequence[float]:
    options, preset = settings.answering, ENCODER_PRESETS["base" if settings.start == "checkpoint" else size]
    middle = (preset.pretraining if settings.start == "random" else preset.finetuning).learning_rate
    usual = [float(f"{rate * middle / PAPERS_RATES[1]:.2g}") for rate in PAPERS_RATES]
    return [options.learning_rate] if options.learning_rate else options.learning_rates or usual


def _show_metrics(work: Path, own: Path) -> None:
    for name in (METRICS, EVENTS):
        (work / name).unlink(missing_ok=True)
        (work / name).symlink_to(Path(own.name) / name)


def _finetune(
    work: Path,
    settings: SpanSettings,
    rate: float,
    pretrained: Output,
    questions: list[Question],
    held_out: list[Question],
    runtime: Runtime,
) -> dict[str, Any]:
    torch.manual_seed((options := settings.answering).seed)
    answerer = Answerer.load(pretrained.path, options, new_head=True)
    windows = answerer.windows(questions)
    labels, unanswered = windows.labels(questions)
    if len(unanswered) == len(questions):
        raise UserError("No training question has an answer that its context holds. Check the task's `train`.")
    rows, encoded = np.flatnonzero(~np.isin(windows.question, unanswered)), windows.encoded
    budget = Budget(ENCODER_PRESETS["base"].finetuning.tokens_per_step, rate, MAX_STEPS)
    schedule = Schedule.of(options, budget, len(rows), int(encoded.lengths[rows].sum()))
    hardware = Hardware.choose(runtime, answerer.model.config.hidden_size)
    objective = Classifying(answerer, encoded, labels, rows, schedule.blocks_per_step, options, hardware, "answering")
    judge = partial(_validation_f1, answerer, held_out, hardware) if held_out else None
    facts = Trainer(objective, schedule, options, runtime).run(work, None, judge=judge, by="f1")
    if hardware.team.leads:
        answerer.save(pretrained.path, work / "model")
    counts = {"questions": len(questions) - len(unanswered), "questions_left_out": len(unanswered)}
    return {**facts, **counts, "windows": len(rows)}


def _validation_f1(answerer: Answerer, questions: list[Question], hardware: Hardware) -> dict[str, float]:
    f1 = matches(_answers(answerer, questions, hardware), questions, None)[:, 1].mean() if hardware.team.leads else 0
    return {"f1": hardware.team.leaders(100 * f1)}


def evaluate_answerer(
    folder: Path, work: Path, settings: AnswerSettings, model: Output, tests: list[Output], runtime: Runtime
) -> dict[str, Any]:
    answerer, hardware, scores = Answerer.load(model.path, settings.spans), Hardware.exact(runtime), []
    unanswerable, unscored = 0, []
    for language in dict.fromkeys(text_sources(test)[0].languages[0] for test in tests):
        parts = [test for test in tests if text_sources(test)[0].languages[0] == language]
        questions, by_id = _questions(parts), dict[str, str]()
        predictions = _answers(answerer, questions, hardware)
        for n, name in enumerate(name for part in parts for name in text_sources(part)[0].column("id")):
            by_id[f"{name}#{n}" if name in by_id else name] = predictions[n]
        file = f"answers.{language}.json"
        (folder / file).write_bytes(json.dumps(by_id, ensure_ascii=False, indent=0).encode())
        if (blank := sum(not question.answers for question in questions)) == len(questions):
            unscored.append(file)
        else:
            scores += [score | {"predictions": file} for score in score_answers(predictions, questions, language)]
            unanswerable += blank
    return {"scores": store_scores(folder, scores), "unanswerable": unanswerable, "unscored": unscored}


def _answers(answerer: Answerer, questions: list[Question], hardware: Hardware) -> list[str]:
    spans = answerer.answer(questions, hardware)
    return [question.context[start:end] for question, (start, end) in zip(questions, spans, strict=True)]


def _questions(parts: Sequence[Output]) -> list[Question]:
    columns = [map(rows.column, Question._fields) for part in parts for rows in text_sources(part)]
    return [Question(*row).without_blanks() for part in columns for row in zip(*part, strict=True)]
