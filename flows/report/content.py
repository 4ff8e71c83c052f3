"""A run's result as sections, each a table, a chart or both. Only table cells hold text that users or corpora wrote."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from corpora.ledger import SAMPLES
from flows.recipe.model import Recipe
from flows.report.charts import bars, loss_curves
from flows.snapshots import difference
from flows.summary import counts, grids, system, training_note, visible
from storage.errors import UserError
from storage.jobs import METRICS
from storage.snapshots import Lineage
from storage.workspace import Workspace

SAMPLES_SHOWN, REASONS_DRAWN = 3, 8
Result = dict[str, Any]


@dataclass(frozen=True)
class Section:
    title: str
    note: str = ""
    rows: list[dict[str, Any]] = field(default_factory=list)
    chart: str | None = None


def sections(recipe: Recipe, workspace: Workspace, result: Result) -> list[Section]:
    found = [
        Section("Warnings", rows=[{"warning": warning} for warning in result["warnings"]]),
        *_models(result),
        _ledger(result),
        *_changes(workspace, result),
        *_languages(result),
        _samples(recipe, result),
        _data_card(result),
    ]
    return [section for section in found if section.rows or section.chart or section.title == "Dropped samples"]


def _models(result: Result) -> Iterator[Section]:
    for shown in grids(result):
        yield Section(shown.title, shown.note, [dict(zip(shown.headers, row, strict=True)) for row in shown.rows])
    rows = [
        {
            **{key: score[key] for key in ("variant", "task", "subset", "head", "seed", "metric")},
            "score": round(score["value"], 1),
            "copying the input": score["copy_baseline"] and round(score["copy_baseline"], 1),
            "overlap %": score["overlap"] and round(100 * score["overlap"], 1),
            "signature": score["signature"],
        }
        for score in result.get("scores", [])
    ]
    filled = [key for key in (rows[0] if rows else ()) if any(row[key] is not None for row in rows)]
    yield Section("Scores", rows=[{key: row[key] for key in filled} for row in rows])
    rows = [{"model": system(model, result["models"]), "folder": model["path"]} for model in result.get("models", [])]
    yield Section("Models", "`paradise translate`, `paradise answer` and transformers take these folders.", rows)
    for model in result.get("models", []):
        note, chart = training_note(model["training"]) or "", loss_curves(Path(model["path"]) / METRICS)
        yield Section(f"Loss of {system(model, result['models'])}", note[:1].upper() + note[1:], chart=chart)


def _ledger(result: Result) -> Section:
    sources = result["sources"]
    rows = [
        {
            "source": s["name"],
            "kind": s["kind"],
            "languages": "-".join(s["languages"]),
            "read": s["rows_read"],
            "kept": s["rows_kept"],
            "tokens": sum((s["tokens"] or {}).values()) or None,
            "dropped": counts(s["dropped"]),
        }
        for s in sources
    ]

    def shares(reasons: list[str]) -> list[float]:
        return [100 * sum(s["dropped"].get(reason, 0) for reason in reasons) / max(s["rows_read"], 1) for s in sources]

    reasons = sorted(
        {reason for s in sources for reason in s["dropped"]}, key=lambda reason: (-sum(shares([reason])), reason)
    )
    series = {reason: shares([reason]) for reason in reasons[:REASONS_DRAWN]}
    series |= {"other": shares(reasons[REASONS_DRAWN:])} if reasons[REASONS_DRAWN:] else {}
    chart = bars([s["name"] for s in sources], series, "% of rows dropped") if series else None
    return Section("Ledger", "Every row read was kept, or dropped for one reason.", rows, chart)


def _changes(workspace: Workspace, result: Result) -> Iterator[Section]:
    if earlier := Lineage.of(workspace, result["recipe"]).before(result["snapshot"]):
        with suppress(UserError):  # the earlier one is damaged
            found = difference(workspace, earlier, result["snapshot"])
            tokenizer = "the same" if found["same_tokenizer"] else "new"
            rows = [{key.replace("_", " "): value for key, value in row.items()} for row in found["sources"]]
            yield Section(
                "Changes", f"From snapshot {earlier} to {result['snapshot']}. The tokenizer is {tokenizer}.", rows
            )


def _languages(result: Result) -> Iterator[Section]:
    if not (weights := result["weights"]):
        return
    languages = result["languages"]
    rows = [
        {
            "of": group,
            "name": name,
            "weight": round(weight, 4),
            "epochs": languages.get(name, {}).get("epochs") if group == "languages" else None,
        }
        for group, shares in weights.items()
        for name, weight in shares.items()
    ]
    epochs = {language: facts["epochs"] for language, facts in languages.items() if facts["epochs"]}
    chart = bars(list(epochs), {"": list(epochs.values())}, "passes over the monolingual text") if epochs else None
    yield Section("Weights and epochs", "How often each task, language and direction is drawn.", rows, chart)
    shares = {
        "bytes or unknown %": "byte_fallback_share",
        "round trip %": "round_trip",
        "dictionary coverage %": "dictionary_coverage",
    }
    rows = [
        {
            "language": language,
            "tokens a character": facts["tokens_per_character"],
            **{name: None if facts[key] is None else round(100 * facts[key], 1) for name, key in shares.items()},
        }
        for language, facts in languages.items()
    ]
    chart = bars(list(languages), {"": [row["tokens a character"] for row in rows]}, "tokens a character")
    yield Section("Tokenizer", f"It has {result['tokenizer']['pieces']:,} pieces.", rows, chart)


def _samples(recipe: Recipe, result: Result) -> Section:
    public = {credit["name"] for credit in result["credits"] if credit["quotable"]}
    shown = [source for source in result["sources"] if recipe.report.own_text or source["name"] in public]
    rows = [
        {
            "source": source["name"],
            "reason": reason,
            **{key: visible(side or "") for key, side in zip(("text", "other side"), [*sides, ""], strict=False)},
        }
        for source in shown
        for reason, samples in json.loads((Path(source["folder"]) / SAMPLES).read_bytes()).items()
        for sides in samples[:SAMPLES_SHOWN]
        if reason != "adult" and any(sides)
    ]
    hidden = len(shown) < len(result["sources"])
    return Section(
        "Dropped samples",
        "Text from your own sources is left out unless the recipe sets report.own_text." * hidden,
        rows,
    )


def _data_card(result: Result) -> Section:
    rows = [
        {key: value for key, value in credit.items() if key not in ("quotable", "definition")}
        for credit in result["credits"]
    ]
    return Section("Data card", "The sources and tasks, with their terms as the catalogue or recipe gave them.", rows)
