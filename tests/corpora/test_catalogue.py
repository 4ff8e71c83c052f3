import hashlib
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from corpora.catalogue import entries, known_files
from corpora.shards import read_arrow
from flows.plan import make_plan
from flows.recipe.loading import load_recipe
from flows.recipe.variants import BUILT_IN_VARIANTS
from flows.request import make_request
from flows.sources import describe_catalogue, example_recipe
from storage.errors import UserError
from tests.publishers import ROWS, answer, published, sentences
from tests.support import mono, paradise, rows, run_recipe, serving

DATA_ENTRIES = [name for name, entry in entries().items() if entry.kind != "model"]


@pytest.fixture(scope="module")
def mirror():
    with serving(answer) as (url, _):
        yield {"mirror": url, "offline": True}


def checksums():
    """Those of the small copies, in place of the catalogue's."""
    bodies = {url: published(url.partition("://")[2]) for url in known_files()}
    return {url: hashlib.sha256(body).hexdigest() for url, body in bodies.items() if body}


def extend(project, parent, **keys):
    tokenizer = {} if parent == "araelectra" else {"vocab_size": 2000}
    recipe = {"extends": parent, "checksums": checksums(), "tokenizer": tokenizer, **keys}
    return project.write("recipe.yaml", json.dumps(recipe))


def assert_rightly_read(result):
    """Nothing is lost, each column is in its language, and sides belong together."""
    assert result["sources"] or result["tasks"]
    for part in [*result["sources"], *result["tasks"]]:
        assert part["rows_kept"] >= ROWS - 1, part
        assert set(part["dropped"]) <= {"not_selected"}, part
        for row in read_arrow(Path(part["shards"][0])).to_pylist():
            texts = [row[column] for column in ("text", "source", "target", "first", "context") if column in row]
            assert [text[:2] for text in texts] == part["languages"], part
            assert part.get("kind") == "dictionary" or len({text.split()[-1] for text in texts}) == 1


@pytest.mark.parametrize("turn", [1, -1])
@pytest.mark.parametrize("name", DATA_ENTRIES)
def test_each_entry_is_fetched_and_read_in_either_order(project, mirror, name, turn):
    recipe = example_recipe(name, entries()[name])
    (keys,) = recipe["sources"] or recipe["tasks"]
    keys["languages"] = keys["languages"][:: 1 if name == "muse" else turn]
    if entries()[name].kind == "translation" and "train" in entries()[name].template:
        keys["pretrain"] = True
    path = project.write("recipe.yaml", json.dumps({**recipe, "checksums": checksums()}))
    assert_rightly_read(run_recipe(path, project.home, **mirror))


@pytest.mark.parametrize("name", sorted(set(entries()) - set(DATA_ENTRIES)))
def test_each_model_is_fetched_and_its_labels_understood(project, mirror, name):
    source = mono(project.write("a.txt", [*sentences("eu", "a"), sentences("en", "a")[0]]), "eu")
    found = project.one(source, options=mirror, filters={"language_id": {"model": name}}, checksums=checksums())
    assert (found["rows_kept"], found["dropped"]) == (ROWS, {"language": 1})


def test_the_catalogues_checksums_are_enforced(project, mirror):
    with pytest.raises(UserError, match=r"ar-en\.txt\.zip has the checksum .* 504f96e1"):
        project.prepare([{"use": "unpc", "languages": ["en", "ar"]}], options=mirror)


@pytest.mark.services
def test_the_larger_paper_recipe_downloads_and_then_prepares_offline_elsewhere(project):
    recipe = extend(project, "paradise++")
    with serving(answer) as (url, _):
        paradise("download", recipe, "--home", project.home, "--mirror", url, "--offline")
    moved = shutil.move(project.home, project.folder / "moved")
    result = json.loads(paradise("prepare", recipe, "--home", moved, "--offline", "--json").stdout)
    assert_rightly_read(result)
    assert not [step for step in result["computed"] if step.startswith(("download", "list"))]
    assert (len(result["weights"]["languages"]), len(result["weights"]["directions"])) == (20, 2 * 19)
    assert all(weight > 0 for weights in result["weights"].values() for weight in weights.values())
    assert len({task["name"] for task in result["tasks"]}) == 12

    tiny = "model={size: tiny, width: 16, layers: 1} pretraining.steps=2 pretraining.blocks_per_step=4 finetuning.steps=1 decoding.beam=1"
    settings = [
        tiny[: tiny.index("}") + 1],
        *tiny.partition("} ")[2].split(),
        "tasks=[{name: wmt16-ro, use: wmt16, languages: [en, ro], directions: en-ro}]",
    ]
    scores = json.loads(
        paradise("run", recipe, "--home", moved, "--offline", "--json", *(f"--set={each}" for each in settings)).stdout
    )["scores"]
    assert [(score["subset"], score["metric"]) for score in scores] == [("en-ro", "bleu"), ("en-ro", "chrf")]


@pytest.mark.services
@pytest.mark.parametrize("parent", ["paradise", "paradise++"])
def test_the_papers_recipes_run_every_task_and_variant(project, mirror, parent):
    recipe = extend(project, parent)
    variants = [*BUILT_IN_VARIANTS["paradise"], *load_recipe(recipe).variants]
    small = ["model={size: tiny, width: 16, layers: 1}", "pretraining.steps=2", "pretraining.blocks_per_step=4"]
    small += [
        "finetuning={steps: 1, blocks_per_step: 4}",
        "classification={steps: 1, blocks_per_step: 4}",
        "decoding.beam=1",
    ]
    options = [*(f"--variant={name}" for name in variants), *(f"--set={each}" for each in small), "--json"]
    options += ["--home", project.home, "--mirror", mirror["mirror"], "--offline"]
    result = json.loads(paradise("run", recipe, *options, timeout=1800).stdout)
    assert Counter(score["variant"] for score in result["scores"]) == dict.fromkeys(variants, 2 * 20 + 15 + 5)
    assert len({model["path"] for model in result["models"] if not model["parent"]}) == len(variants)
    tables = {table["name"]: table for table in result["tables"]}
    assert (
        list(tables)
        == "translation-bleu translation-chrf from-english into-english accuracy-xnli accuracy-paws-x summary".split()
    )
    assert tables["translation-bleu"]["not_comparable"] == ["en-ja", "en-ar", "average"]
    assert "| PARADISE (paper) | 32.6 | 30.0 |" in (Path(result["table_folder"]) / "translation-bleu.md").read_text()


@pytest.mark.parametrize(
    ("parent", "keys"), [("araelectra", {}), ("araelectra", {"originals": True}), ("paradise", {"originals": True})]
)
def test_the_papers_recipes_prepare_with_stand_ins_and_with_originals(project, mirror, parent, keys):
    result = run_recipe(extend(project, parent, **keys), project.home, "snapshot", **mirror)
    assert_rightly_read(result)
    assert result["snapshot"]


def test_the_arabic_papers_recipe_downloads_and_then_runs_offline(project, mirror):
    recipe = extend(project, "araelectra")
    small = ["model={width: 16, layers: 1}", "pretraining={steps: 2, blocks_per_step: 2}", "answering.steps=1"]
    fetched = run_recipe(recipe, project.home, "downloads", **mirror)["downloads"]
    result = run_recipe(recipe, project.home, "scores", assignments=small, offline=True)
    assert [file["url"].rpartition("/")[2] for file in fetched].count("vocab.txt") == 1
    assert [one["learning_rate"] for one in result["models"][1]["training"]["search"]] == [4.7e-4, 7e-4, 1.2e-3]
    assert result["tables"][0]["columns"] == ["tydiqa EM", "tydiqa F1", "arcd EM", "arcd F1"]


def test_plan_says_what_stands_in_and_one_setting_switches(project):
    def plan(*settings):
        made = make_plan(make_request("araelectra", home=str(project.home), assignments=settings, until=None))
        return {source["name"]: source for source in made["sources"]}, made["left_out"]

    sources, left_out = plan()
    assert "Stands in for OSCAR" in sources["web"]["note"]
    assert ("fineweb-2" in sources["web"]["urls"][0], list(left_out)) == (True, ["as-safir"])
    assert (
        sources["newspapers"]["bytes"]
        == sum(known.size for url, known in known_files().items() if url.endswith(".rar"))
        > 3.8e9
    )
    sources, left_out = plan("originals=web", f"sources.as-safir.path={project.write('a.txt', ['نص'])}")
    assert ("/oscar/1.0/unshuffled/original/ar/" in sources["web"]["urls"][0], sources["web"]["cap"]) == (
        True,
        57 * 10**9,
    )
    assert ("as-safir" in sources, left_out) == (True, {})


def test_sources_lists_every_entry_and_checks_its_addresses(mirror):
    listed = describe_catalogue([], check=True, **mirror)["sources"]
    assert [entry["name"] for entry in listed] == list(entries())
    assert {check["error"] for entry in listed for check in entry["checks"]} == {None}
    assert all(entry["licence"] and entry["citation"] and entry["checks"] for entry in listed)
    assert "paracrawl" in paradise("sources").stdout
    failed = paradise(
        "sources", "cc100", "--check", "--offline", "--mirror", f"{mirror['mirror']}/nowhere", check=False
    )
    assert (failed.returncode, failed.stdout.startswith("cc100: FAILED")) == (1, True)


def test_labels_and_answers_arrive_whole(project, mirror):
    tasks = [{"use": "paws-x", "languages": ["en", "de"]}, {"use": "tydiqa", "languages": ["ar"]}]
    found = project.prepare([], options=mirror, tasks=tasks, checksums="none")["tasks"]
    tests = {(task["name"], *task["languages"]): rows(task) for task in found if task["split"] == "test"}
    assert [row[2] for row in tests["paws-x", "de"]] == (["different", "paraphrase"] * ROWS)[1:ROWS]
    assert [(row[0], row[3], row[4]) for row in tests["tydiqa", "ar"]] == [
        (f"arabic-{n}", ["ar"], [0]) for n in range(ROWS)
    ]
