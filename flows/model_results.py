"""The model side of a run's result: models, scores, tables and the tests of their differences."""

from collections.abc import Iterator
from typing import Any

from evaluation.published import Paper
from evaluation.resampling import load_resamples, without_resamples
from evaluation.table_formats import differences_grid, grid, latex, markdown, records_csv, table_csv
from evaluation.tables import compare
from flows.additions import shown
from flows.model_graph import Evaluation, Model, ModelGraph
from flows.nodes import Results, resolved
from flows.recipe.model import Recipe
from flows.warnings import model_warnings, reading_warnings
from storage.digests import digest_value
from storage.manifests import written_aside
from storage.steps import Step
from storage.workspace import Workspace

_RESOLVED = ("size", "parameters", "steps", "blocks_per_step", "block_tokens", "learning_rate")


def model_result(recipe: Recipe, workspace: Workspace, graph: ModelGraph, results: Results) -> dict[str, Any]:
    scores = [score for evaluation in graph.evaluations for score in _scores(evaluation, results)]
    sizes = {m.labels["variant"]: resolved(m.node, results).facts["parameters"] for m in graph.models if not m.parent}
    trained_in = {
        task.name: trainer.languages_of((trainer.train or trainer.test)[0])[0]
        for task in recipe.tasks
        if task.kind == "classification"
        for trainer in recipe.tasks
        if trainer.name == (task.trained_on or task.name)
    }
    paper = Paper.load(recipe.report.published)
    marked = [name for name, v in recipe.all_variants.items() if not v.comparable]
    comparison = compare(scores, sizes, trained_in, paper, recipe.repeat_pretraining, marked)
    warnings = [*graph.warnings]
    for name, check in graph.checks.items():
        warnings += reading_warnings(name, results[check].facts["unknown"])
    for step in graph.steps:
        warnings += model_warnings(step.label, results[step])
    return {
        "models": [_model(recipe, model, results) for model in graph.models],
        "scores": without_resamples(scores),
        **comparison,
        "table_folder": _write_tables(recipe, workspace, comparison) if scores else None,
        "warnings": warnings,
    }


def _model(recipe: Recipe, model: Model, results: Results) -> dict[str, Any]:
    output, line = resolved(model.node, results), [one for one in (model.parent, model) if one]
    variant = recipe.all_variants.get(model.labels["variant"])
    steps = [one.node for one in line if isinstance(one.node, Step)]
    return {
        **model.labels,
        "path": str(output.path),
        "parent": model.parent and str(resolved(model.parent.node, results).path),
        "checkpoint": variant and variant.checkpoint and shown(variant.checkpoint),
        "data": list(dict.fromkeys(name for one in line for name in one.data)),
        "settings": {step.stage.name: _settings(step, results) for step in steps},
        "training": output.facts,
    }


def _settings(step: Step, results: Results) -> dict[str, Any]:
    """With what the job made of those that follow from the size and the data."""
    used = {key: value for key, value in results[step].facts.items() if key in _RESOLVED}
    return {**step.settings.model_dump(mode="json", exclude_none=True), "as_run": used}


def _scores(evaluation: Evaluation, results: Results) -> Iterator[dict[str, Any]]:
    output, parts = results[evaluation.step], results[evaluation.overlap].facts["parts"] if evaluation.overlap else []
    for score, resamples in zip(output.facts["scores"], load_resamples(output.path), strict=True):
        own = [part for part in parts if part["languages"][1:] or part["languages"] == [score["subset"]]]
        yield {
            **evaluation.model.labels,
            "task": evaluation.task,
            "copy_baseline": None,
            **score,
            "overlap": sum(part["seen"] for part in own) / sum(part["rows"] for part in own) if own else None,
            "model": str(resolved(evaluation.model.node, results).path),
            "predictions": str(output.path / score["predictions"]),
            "resamples": resamples,
        }


def _write_tables(recipe: Recipe, workspace: Workspace, comparison: dict[str, Any]) -> str:
    """The folder is named after its content, so that a run that changed nothing adds none."""
    formats = {table["name"]: (grid(table), table_csv(table)) for table in comparison["tables"]}
    if tests := comparison["differences"]:
        formats["differences"] = differences_grid(tests), records_csv(tests)
    folder = workspace.home / "reports" / f"{recipe.name}-tables-{digest_value(comparison)[:12]}"
    for name, (shown_grid, numbers) in formats.items():
        for suffix, text in {"md": markdown(shown_grid), "tex": latex(shown_grid), "csv": numbers}.items():
            with written_aside(folder / f"{name}.{suffix}") as aside:
                aside.write_text(text, encoding="utf-8")
    return str(folder)
