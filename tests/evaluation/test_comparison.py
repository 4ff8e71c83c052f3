import csv
import io

import numpy as np
import pytest

from evaluation.published import Paper
from evaluation.resampling import interval, resampled
from evaluation.significance import Estimate, holm, paired_test
from evaluation.table_formats import grid, latex, markdown, table_csv
from evaluation.tables import compare
from flows.recipe.loading import load_recipe


def accuracy(right):
    return resampled(np.column_stack([right, np.ones(len(right), int)]), lambda sums: 100 * sums[0] / sums[1])


def exact(value):
    return {"value": value, "resamples": np.full(2000, float(value))}


def scored(variant, task, subset, metric, found, **more):
    labels = {"variant": variant, "task": task, "subset": subset, "metric": metric, "head": None}
    return {**labels, "overlap": None, "signature": "", **found, **more}


def cells(comparison, name):
    (table,) = (table for table in comparison["tables"] if table["name"] == name)
    return {row["system"]: {key: cell["value"] for key, cell in row["cells"].items()} for row in table["rows"]}


def test_an_accuracys_interval_is_the_binomial_one():
    low, high = accuracy(np.arange(1000) < 700)["interval"]
    assert (high - low) / 2 == pytest.approx(100 * 1.96 * (0.7 * 0.3 / 1000) ** 0.5, rel=0.07)


def test_the_paired_test_is_mcnemars_although_the_intervals_overlap():
    first, second = np.arange(1000) < 700, (np.arange(1000) >= 20) & (np.arange(1000) < 740)
    test = paired_test(*(Estimate.of([accuracy(right)]) for right in (first, second)))
    assert (test["difference"], test["p"]) == (pytest.approx(2), pytest.approx(0.011, abs=0.007))  # z = 20 / 60**0.5
    assert paired_test(*[Estimate.of([accuracy(first)])] * 2)["p"] == 1


def test_seeds_give_students_interval():
    low, high = interval(Estimate.of([exact(29), exact(30), exact(31)]).samples(0))
    assert (high - low) / 2 == pytest.approx(4.303 / 3**0.5, rel=0.12)


def test_systems_that_differ_only_by_seed_are_seldom_told_apart():
    random = np.random.default_rng(0)
    pairs = ([Estimate.of([exact(v) for v in random.normal(30, 1, 3)]) for _ in range(2)] for _ in range(300))
    assert np.mean([paired_test(*pair)["p"] < 0.05 for pair in pairs]) < 0.05


def test_a_wide_gap_stands_among_any_number_of_pairs():
    test = paired_test(*(Estimate.of([accuracy(np.arange(1000) < right)]) for right in (300, 900)))
    assert all(holm([test["p"]] * 500))


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.005]) == [False, True, False, True]


def test_the_published_rows_give_the_papers_own_averages():
    scores, trained_in = [], {"xnli": "en", "paws-x": "en"}
    for task in load_recipe("paradise").tasks:
        subsets = task.languages if task.labels else map("-".join, task.pairs())
        for head in ("encoder-decoder", "encoder") if task.labels else (None,):
            metric = "accuracy" if head else "bleu"
            scores += [scored("ours", task.name, subset, metric, exact(1), head=head) for subset in subsets]
    found = compare(scores, {"ours": 10**6}, trained_in, Paper.load("paradise"))
    summary = {system: [round(v, 1) for v in row.values()] for system, row in cells(found, "summary").items()}
    assert summary["mBART (same size)"] == [68.1, 85.4, 21.1, 196]  # Table 4
    assert summary["PARADISE"] == [73.5, 89.0, 23.1, 196]
    assert summary["PARADISE++"] == [74.3, 89.2, 23.8, 196]
    assert summary["mBART-25"] == [23.5, 680]
    assert summary["XLM-R-base"] == [73.4, 87.4, 270]
    ablation = [cells(found, f"{side}-english")["PARADISE"]["average"] for side in ("from", "into")]
    assert ablation == pytest.approx([22.2, 25.9], abs=0.05)  # Table 2
    assert cells(found, "heads-xnli")["PARADISE++ encoder"] == {"average": 72.0}
    assert len(cells(found, "translation-bleu")["PARADISE"]) == 21


def test_a_table_in_each_format():
    languages = {"en": 90, "de": 70, "hi": 50}
    scores = [
        scored(variant, "my_task", code, "accuracy", accuracy(np.arange(200) < 2 * value + more), overlap=overlap)
        for variant, more, overlap in (("base", 0, None), ("new_one", 20, 0.25))
        for code, value in languages.items()
    ]
    found = compare(scores, {}, {"my_task": "en"}, Paper())
    assert cells(found, "accuracy-my_task")["base"] == pytest.approx({**languages, "average": 70, "transfer gap": 30})
    verdicts = {test["column"]: test["significant"] for test in found["differences"]}
    assert verdicts == {"en": True, "de": True, "hi": True, "average": True, "transfer gap": False}
    (table,) = found["tables"]
    assert r"| new\_one | 100.0 ± 0.0\* (25.0% overlap) |" in markdown(grid(table))
    assert r"new\_one & 100.0 $\pm$ 0.0$^*$ (25.0\% overlap) &" in latex(grid(table))
    rows = list(csv.DictReader(io.StringIO(table_csv(table))))
    assert [float(row["value"]) for row in rows if row["column"] == "de"] == [70, 80]
