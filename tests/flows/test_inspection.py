import json

import pytest

from tests.support import QUICK, mono, paradise, run_recipe


def test_inspect_shows_dropped_rows_and_noised_examples(demo_home, demo_data):
    found = json.loads(paradise("inspect", "demo", "--home", demo_home, "--json").stdout)
    assert found["snapshot"] == demo_data["snapshot"]
    samples = {source["name"]: source["samples"] for source in found["sources"]}
    assert samples["news-hi"]["no_letters"] == [["* * * 2024 * * *"]] * 5
    examples = {example["stream"]: example for example in found["examples"]}
    assert {"mono/zh", "dict/ru", "bitext/en-hi"} <= set(examples)
    assert (examples["bitext/en-hi"]["source"][-4:], examples["bitext/en-hi"]["target"][-9:]) == ("[en]", "</s> [hi]")
    assert sum("<mask>" in example["source"] for example in examples.values()) > len(examples) / 2


def test_corpus_text_cannot_command_the_terminal(project):
    lines = ["A fair line.", "\x1b[2J[bold]<b>x</b>"]
    project.prepare([mono(project.write("a.txt", lines), filters={"normalise": False})])
    shown = paradise("inspect", project.folder / "recipe.yaml", "--home", project.home).stdout
    assert "dropped as markup:\n  \\x1b[2J[bold]<b>x</b>" in shown


def test_the_language_report_matches_a_real_run(demo_home):
    result = run_recipe("demo", demo_home, "scores", assignments=[*QUICK, "pretraining.steps=60"])
    with open(f"{result['models'][0]['path']}/metrics.jsonl") as file:  # noqa: PTH123
        seen = sum(json.loads(line).get("tokens", 0) for line in file)
    russian, weights = result["languages"]["ru"], result["weights"]
    tokens = next(source["tokens"]["ru"] for source in result["sources"] if source["name"] == "crawl-ru")
    framed = seen * (weights["tasks"]["mono"] + weights["tasks"]["dict"]) * weights["languages"]["ru"] / tokens
    assert russian["epochs"] == pytest.approx(framed * 0.8, rel=0.15)  # a fifth of these short blocks is special tokens
    assert (russian["round_trip"], russian["dictionary_coverage"]) == (1, pytest.approx(1, abs=0.01))
    assert russian["byte_fallback_share"] < 0.05 < russian["tokens_per_character"] < 0.3
