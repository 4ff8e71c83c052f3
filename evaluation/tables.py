"""A run's scores as tables shaped like the papers', and the tests of their differences. All are plain JSON."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from evaluation.published import Key, Paper, Weights
from evaluation.resampling import interval
from evaluation.significance import Estimate, holm, paired_test

AVERAGE, GAIN, GAP, PARAMETERS = "average", "gain", "transfer gap", "parameters (M)"
METRICS = {"bleu": "BLEU", "chrf": "chrF"}
SCORINGS = {"-arabert": "the paper's scoring, on preprocessed text", "": "scored on the raw text"}
"""By the ending of an answer's metrics."""

Score = Mapping[str, Any]
Scores = dict[Key, list[Score]]
"""A system's, for each seed."""


@dataclass(frozen=True)
class _Shape:
    name: str
    title: str
    columns: dict[str, Weights]
    systems: dict[str, Scores]
    gain: bool = False
    published: Mapping[str, Mapping[str, float | None]] = field(default_factory=dict)


def compare(
    scores: Sequence[Score],
    parameters: Mapping[str, int],
    trained_in: Mapping[str, str],
    paper: Paper,
    pretraining_repeated: bool = False,
    not_comparable: Collection[str] = (),
) -> dict[str, Any]:
    """`parameters` is by variant, and `trained_in` has each classification task's training language.

    `not_comparable` are the variants that lack their own preprocessing.
    """
    tables, tests = [], dict[Any, Any]()
    for shape in _shapes(scores, trained_in, paper):
        table, found = _table(shape, paper)
        if shape.name == "summary":
            _add_parameters(table, parameters, paper)
        for row in table["rows"]:
            row["comparable"] = row["published"] or row["system"] not in not_comparable
        tables.append({**table, "pretraining_repeated": pretraining_repeated})
        for test in found:  # a column that an earlier table has is listed once
            tests.setdefault((*shape.columns[test["column"]].items(), test["first"], test["second"]), test)
    return {"tables": tables, "differences": list(tests.values())}


def _shapes(scores: Sequence[Score], trained_in: Mapping[str, str], paper: Paper) -> Iterator[_Shape]:
    by_head: dict[tuple[str, str | None], Scores] = defaultdict(lambda: defaultdict(list))
    for score in scores:
        by_head[score["variant"], score["head"]][score["task"], score["subset"], score["metric"]].append(score)
    systems: dict[str, Scores] = defaultdict(dict)
    for (variant, _), own in by_head.items():  # the first head stands for its variant
        systems[variant] = {**own, **systems[variant]}
    keys = list(dict.fromkeys((score["task"], score["subset"], score["metric"]) for score in scores))
    summary = {}
    for metric, name in METRICS.items():
        if found := [key for key in keys if key[2] == metric]:
            yield _Shape(f"translation-{metric}", f"Translation, {name}", _with_average(found), systems)
    bleu = [key for key in keys if key[2] == "bleu"]
    ablated = [key for key in bleu if paper.tasks.get(key[0]) in paper.ablation] or bleu
    for side, name in enumerate(["from", "into"]):
        if len(found := [key for key in ablated if key[1].split("-")[side] == "en"]) > 1:
            yield _Shape(f"{name}-english", f"Translation {name} English, BLEU", _with_average(found), systems, True)
    for task, language in trained_in.items():
        if not (found := [key for key in keys if key[0] == task]):
            continue
        columns, summary[task] = _with_average(found), _mean(found)
        if (home := (task, language, "accuracy")) in found and found[1:]:
            columns[GAP] = {key: 1 if key == home else -1 / (len(found) - 1) for key in found}
        yield _Shape(f"accuracy-{task}", f"{task}, accuracy", columns, systems)
        heads = {f"{variant} {head}": own for (variant, head), own in by_head.items() if head and found[0] in own}
        if len(heads) > len({variant for (variant, head), own in by_head.items() if head and found[0] in own}):
            given = paper.heads.get(task, {}) if paper.is_whole_average(summary[task]) else {}
            published = {name: {AVERAGE: value} for name, value in given.items()}
            yield _Shape(f"heads-{task}", f"{task}, accuracy by head", {AVERAGE: summary[task]}, heads, True, published)
    for ending, scoring in SCORINGS.items():
        if found := [key for key in keys if key[2] in (f"em{ending}", f"f1{ending}")]:
            several = len({subset for _, subset, _ in found}) > 1
            columns = {f"{key[0]}{f' {key[1]}' * several} {key[2][:2].upper()}": {key: 1.0} for key in found}
            yield _Shape(f"answers{ending or '-raw'}", f"Question answering, {scoring}", columns, systems)
    if bleu:
        chosen = [key for key in bleu if key[0] in paper.tasks and key[1] in paper.summary] or bleu
        summary[f"BLEU over {len(chosen)} direction{'s' * (len(chosen) > 1)}"] = _mean(chosen)
    if len(summary) > 1:
        yield _Shape("summary", "Averages", summary, systems)


def _mean(keys: Sequence[Key]) -> Weights:
    return dict.fromkeys(keys, 1 / len(keys))


def _with_average(keys: Sequence[Key]) -> dict[str, Weights]:
    subsets = [subset for _, subset, _ in keys]
    columns = {key[1] if subsets.count(key[1]) == 1 else f"{key[0]} {key[1]}": {key: 1.0} for key in keys}
    return columns | ({AVERAGE: _mean(keys)} if keys[1:] else {})


def _table(shape: _Shape, paper: Paper) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    rows: dict[str, dict[str, Any]] = {system: {} for system in shape.systems}
    tests, substitutes = [], []
    for column, weights in shape.columns.items():
        scored = {system: own for system, own in shape.systems.items() if weights.keys() <= own.keys()}
        estimates = {
            system: Estimate.weighted((weight, Estimate.of(own[key])) for key, weight in weights.items())
            for system, own in scored.items()
        }
        for system, estimate in estimates.items():
            overlaps = [scored[system][key][0]["overlap"] for key in weights]
            rows[system][column] = {
                "value": estimate.value,
                "interval": interval(estimate.samples(0)),
                "seeds": len(estimate.by_seed),
                "overlap": max((share for share in overlaps if share is not None), default=None),
            }
        found = [
            {"table": shape.name, "column": column, "first": a, "second": b, **paired_test(estimates[a], estimates[b])}
            for a, b in combinations(estimates, 2)
        ]
        for test, stands in zip(found, holm([test["p"] for test in found]), strict=True):
            tests.append(test | {"significant": stands})
            if test["first"] == next(iter(estimates)):
                rows[test["second"]][column]["significant"] = stands
                if shape.gain and column == AVERAGE:
                    rows[test["second"]][GAIN] = {"value": test["difference"], "interval": test["interval"]}
        if any("not-comparable" in own[key][0]["signature"] for own in scored.values() for key in weights):
            substitutes.append(column)
    published = shape.published
    if not shape.name.startswith("heads-"):
        published = {name: {c: paper.value(name, w) for c, w in shape.columns.items()} for name in paper.systems}
    listed = [{"system": system, "published": False, "cells": cells} for system, cells in rows.items() if cells]
    listed += [
        {"system": system, "published": True, "cells": cells}
        for system, values in published.items()
        if (cells := {column: {"value": value} for column, value in values.items() if value is not None})
    ]
    columns = [*shape.columns, *[GAIN] * any(GAIN in cells for cells in rows.values())]
    table = {"name": shape.name, "title": shape.title, "columns": columns, "not_comparable": substitutes}
    return {**table, "rows": listed}, tests


def _add_parameters(table: dict[str, Any], parameters: Mapping[str, int], paper: Paper) -> None:
    table["columns"].insert(0, PARAMETERS)
    for row in table["rows"]:
        own = paper.systems[row["system"]].get("parameters") if row["published"] else parameters[row["system"]] / 1e6
        row["cells"] |= {PARAMETERS: {"value": own}} if own else {}
