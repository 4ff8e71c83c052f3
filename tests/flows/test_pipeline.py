"""The command, as users run it: through Prefect's embedded server, with jobs as child processes."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import mono, paradise


def query(sql):
    with closing(sqlite3.connect(Path(os.environ["PREFECT_HOME"]) / "prefect.db")) as database:
        return database.execute(sql).fetchall()


def test_the_demo_clearly_beats_copying(demo):
    bleu = demo["scores"][0]
    assert (bleu["variant"], bleu["task"], bleu["subset"], bleu["seed"], bleu["metric"]) == (
        "paradise",
        "toy",
        "ru-en",
        1,
        "bleu",
    )
    assert bleu["value"] > bleu["copy_baseline"] + 60
    assert len(Path(bleu["predictions"]).read_text().splitlines()) == 200
    assert [model["task"] for model in demo["models"]] == [None, "toy", "topics"]
    assert all(
        source["rows_read"] == source["rows_kept"] + sum(source["dropped"].values()) for source in demo["sources"]
    )


def test_the_weights_with_the_best_validation_bleu_are_kept(demo):
    model = demo["models"][1]
    reports = map(json.loads, (Path(model["path"]) / "metrics.jsonl").read_text().splitlines())
    seen = [report["validation"]["bleu"] for report in reports if "validation" in report]
    assert (len(seen), model["training"]["validation"]["bleu"]) == (10, max(seen))
    assert max(seen) == pytest.approx(demo["scores"][0]["value"], abs=8)


def test_a_head_trained_on_english_beats_chance_in_another_language(demo):
    lowest = {score["subset"]: score["interval"][0] for score in demo["scores"] if score["task"] == "topics"}
    assert lowest.pop("en") > 90
    assert max(lowest.values()) > 100 / 3


def test_another_workspace_gives_the_same_snapshot(demo, demo_data):
    assert demo["snapshot"] == demo_data["snapshot"]


def test_prefect_has_recorded_a_task_for_each_source_and_stage(demo):
    recorded = {name for (name,) in query("select name from task_run where state_type = 'COMPLETED'")}
    assert recorded >= set(demo["computed"]) >= {f"read {source['name']}" for source in demo["sources"]}
    assert ("demo", "COMPLETED") in query("select name, state_type from flow_run")


def test_a_second_run_computes_nothing_even_after_a_move(demo, tmp_path):
    moved = shutil.copytree(demo["home"], tmp_path / "moved")
    again = json.loads(
        paradise("run", "demo", "--home", moved, "--set", "training.checkpoint_steps=7", "--json").stdout
    )
    expected = json.loads(json.dumps(demo).replace(demo["home"], str(moved)))
    assert again == {**expected, "computed": [], "changed": False, "report": again["report"]}
    assert again["models"][1]["path"] in Path(again["report"]).read_text()


def test_a_fine_tuning_setting_reruns_only_fine_tuning_and_evaluation(demo):
    options = ["demo", "--home", demo["home"], "--set", "finetuning.steps=5", "--json"]
    pending = {
        step["step"]: step["why"]
        for step in json.loads(paradise("plan", *options).stdout)["steps"]
        if not step["built"]
    }
    assert pending == {
        "finetune paradise toy ru-en": "changed: finetuning.steps",
        "evaluate paradise toy ru-en": "follows finetune paradise toy ru-en",
    }
    assert json.loads(paradise("run", *options, "--snapshot", demo["snapshot"]).stdout)["computed"] == list(pending)


def test_one_failed_source_spares_the_others_and_the_summary_says_where_results_are(project):
    sources = [mono(project.write("en.txt", ["A good line."])), mono(project.write("de.txt.gz", b"not gzip"), "de")]
    command = ["prepare", project.recipe(sources), "--home", project.home, "--until", "shards"]
    failed = paradise(*command, "--json", check=False)
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "de.txt.gz is cut off" in failed.stderr
    assert "Traceback" not in failed.stderr
    sources[1] = mono(project.write("de.txt", ["Eine gute Zeile."]), "de")
    project.recipe(sources)
    done = paradise(*command)
    assert [line.split(":")[0] for line in done.stderr.splitlines()] == ["read mono-de", "clean mono de"]
    assert f"Shards of mono-de: {project.home}/outputs/clean/" in done.stdout


def test_plan_needs_no_network_and_writes_nothing(project):
    plan = json.loads(paradise("plan", "small", "--home", project.home, "--json").stdout)
    words = next(source for source in plan["sources"] if source["kind"] == "dictionary")
    assert (words["languages"], words["urls"]) == (
        ["en", "de"],
        ["https://dl.fbaipublicfiles.com/arrival/dictionaries/en-de.txt"],
    )
    assert not project.home.exists()
