import subprocess
import sys

import pytest

from flows.recipe.loading import load_recipe
from storage.errors import UserError
from tests.support import paradise

BASE = "name: mine\nlanguages: [en, de, no]\nsources:\n  - {name: news, kind: mono, language: de, path: news.txt}\n"


def test_paths_start_at_the_recipe_that_names_them(project):
    project.write("base/recipe.yaml", BASE + "tokenizer: {vocab_size: 8000, seed: 5}\n")
    child = (
        "extends: base/recipe.yaml\ntokenizer: {seed: 6}\ntasks: [{name: t, languages: [de, en], test: [t.de, t.en]}]\n"
    )
    recipe = load_recipe(project.write("child.yaml", child), ["sources.news.cap=2GB", "pretraining.learning_rate=1e-3"])
    assert recipe.sources[0].path == (str(project.folder / "base/news.txt"),)
    assert recipe.tasks[0].test[0].path == (str(project.folder / "t.de"), str(project.folder / "t.en"))
    assert (recipe.tokenizer.vocab_size, recipe.tokenizer.seed, recipe.sources[0].cap) == (8000, 6, 2 * 10**9)
    assert (recipe.languages, recipe.pretraining.learning_rate) == (("en", "de", "no"), 0.001)


def test_a_recipe_saved_on_windows_is_the_same(project):
    clean = load_recipe(project.write("a.yaml", BASE))
    for encoding in ("utf-8-sig", "utf-16"):
        assert load_recipe(project.write("b.yaml", BASE.replace("\n", "\r\n").encode(encoding))) == clean


def test_a_sources_filters_change_the_recipes(project):
    settings = [
        "filters.language_id.min_confidence=0.9",
        "sources.0.filters={dedup: false, language_id: {min_characters: 5}}",
    ]
    recipe = load_recipe(project.write("a.yaml", BASE), settings)
    filters = recipe.sources[0].filters_over(recipe.filters)
    assert (
        filters.dedup,
        filters.normalise,
        filters.language_id.min_confidence,
        filters.language_id.min_characters,
    ) == (False, True, 0.9, 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "tokeniser: {}", "unknown key 'tokeniser'. Did you mean 'tokenizer'"),
        (BASE + "tokenizer: {vocabsize: 5}", "tokenizer: unknown key 'vocabsize'. Did you mean 'vocab_size'"),
        (BASE.replace("path:", "pth:"), "sources.0: unknown key 'pth'. Did you mean 'path'"),
        (BASE.replace("no]", "zz]"), "'zz' is not a known language code"),
        (BASE.replace("[en,", "[eng,"), "Did you mean 'en'"),
        (BASE.replace("language: de", "language: fr"), "not in `languages`"),
        (BASE.replace("news.txt", "news.txt, field: body"), "`field` does not apply"),
        (BASE.replace("news.txt", "news.txt, rows: [5, 5]"), "selects nothing"),
        (BASE.replace("kind: mono", "kind: bitext"), "two different languages"),
        (BASE.replace("name: mine", "name: ../up"), "name: "),
        (BASE + "caps: {de: '1,5GB'}", "not a size"),
        (BASE + "caps: {en: 1GB}", "which no source holds"),
        (BASE + "name: again", "'name' appears twice"),
        (BASE + "\ttasks: []", "line 5 is not valid YAML"),
        (BASE + "extends: a.yaml", "circle"),
        ("", "a recipe is a mapping"),
        ("a: " + "[" * 5000, "nested more than"),
        ("a: &a [*a]", "nested more than"),
        (
            "a: &0 [x]\n" + "".join(f"k{n}: &{n + 1} [{', '.join([f'*{n}'] * 9)}]\n" for n in range(12)),
            "values, which is the limit",
        ),
        ("#" * 1_000_001, "larger than"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_names_the_file_and_the_cause(project, text, message):
    with pytest.raises(UserError, match=message) as raised:
        load_recipe(project.write("a.yaml", text))
    assert "a.yaml" in str(raised.value)


def test_a_mistake_is_reported_before_prefect_loads(project):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "flows",
        "run",
        project.write("a.yaml", BASE + "tokeniser: {}"),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Did you mean 'tokenizer'?" in done.stderr
    assert not any(word in done.stderr for word in ("Traceback", " prefect", " torch", " polars"))


def test_help_lists_the_commands():
    assert all(f"  {name} " in paradise("--help").stdout for name in ("run", "prepare", "plan", "score", "translate"))


def test_a_model_beside_the_recipe_comes_before_the_catalogues(project):
    path = project.write("a.yaml", BASE + "filters: {language_id: {model: lid.176.ftz}}")
    assert load_recipe(path).filters.language_id.model == "lid.176.ftz"
    own = project.write("lid.176.ftz", b"")
    assert load_recipe(path).filters.language_id.model == own


def test_one_filter_can_be_switched_back_on(project):
    project.write("base.yaml", BASE + "filters: none")
    extended = load_recipe(project.write("child.yaml", "extends: base.yaml\nfilters: {dedup: true}"))
    assert extended.filters == load_recipe(str(project.folder / "base.yaml"), ["filters.dedup=true"]).filters
    assert [name for name, value in extended.filters if value] == ["dedup"]
    assert extended.name == "child"
