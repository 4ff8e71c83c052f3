"""The manual's examples, links and generated pages, and the recipe that `paradise init` writes."""

import json
import re
import shlex
from pathlib import Path

import jsonschema
import pytest
import typer
import yaml
from typer.testing import CliRunner

from benchmarks.direct import run_recipe
from benchmarks.page import render
from flows.cli import app
from flows.recipe.loading import load_recipe
from flows.recipe.reference import reference
from flows.recipe.schema import recipe_schema
from storage.errors import UserError
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EDITOR = jsonschema.Draft202012Validator(recipe_schema())


def blocks(language):
    found = [(page, text) for page in PAGES for text in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)]
    return [pytest.param(text, id=f"{page.stem}-{n}") for n, (page, text) in enumerate(found)]


def as_editors_read(text):
    """In YAML 1.2, 3e-4 is a number and a date is text."""
    return json.loads(json.dumps(yaml.safe_load(re.sub(r"(?<=[ \[])(\d)e-", r"\1.0e-", text)), default=str))


def test_generated_pages_are_current():
    assert (ROOT / "docs/reference.md").read_text() == reference(), "run `make docs`"
    assert (ROOT / "docs/benchmarks.md").read_text() == render(), "run `make docs`"
    assert not re.findall(r"^.*\|\s+(?:\[Its keys.*|One of.*)?\|$", reference(), re.M), "a setting has no docstring"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / (target or page.name)
        assert path.exists()
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("text", blocks("yaml"))
def test_recipes_load_and_suit_the_schema(text, tmp_path):
    """A fragment is laid over the README's recipe."""
    (tmp_path / "base.yaml").write_text(blocks("yaml")[0].values[0].replace("[en, de]\n", "[en, de, sw]\n", 1))
    (path := tmp_path / "recipe.yaml").write_text(text if text.startswith("name:") else f"extends: base.yaml\n{text}")
    assert load_recipe(str(path)).all_sources
    EDITOR.validate(as_editors_read(path.read_text()))


@pytest.mark.parametrize("text", blocks("sh"))
def test_commands_exist_with_their_options(text):
    for line in re.findall(r"(?:^|\| )paradise (.*)", text, re.M):
        name, *arguments = shlex.split(line, comments=True)
        known = typer.main.get_command(app).commands[name]
        options = {option for parameter in known.params for option in parameter.opts}
        assert {word for word in arguments if word.startswith("--")} <= options
        if name in ("run", "prepare", "plan") and not arguments[0].endswith(".yaml"):
            pairs = list(zip(arguments, arguments[1:], strict=False))  # noqa: RUF007
            recipe = load_recipe(arguments[0], [value for option, value in pairs if option == "--set"])
            assert recipe.choose_variants([value for option, value in pairs if option == "--variant"])


@pytest.mark.parametrize("text", blocks("python"))
def test_python_examples_run(text, demo, capsys):
    exec(text, {"folder": demo["models"][1]["path"]})
    assert capsys.readouterr().out.startswith("['")


@pytest.mark.parametrize("path", sorted(ROOT.glob("flows/recipes/*.yaml")), ids=lambda path: path.stem)
def test_built_in_recipes_suit_the_schema(path):
    EDITOR.validate(as_editors_read(path.read_text()))


@pytest.mark.parametrize(
    "text",
    [
        "tokeniser: {}",
        "sources: [{knd: mono}]",
        "sources: [{use: wikipeda}]",
        "model: {layers: many}",
        "filters: {dedupe: true}",
    ],
)
def test_the_schema_marks_mistakes(text):
    assert not EDITOR.is_valid(yaml.safe_load(text))


@pytest.mark.parametrize("options", [["--languages=no"], ["--languages=ar", "--method=araelectra"], []])
def test_a_starter_is_valid_as_it_is_and_with_every_example_switched_on(tmp_path, options):
    arguments = ["init", str(path := tmp_path / "my recipe.yaml"), *options]
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert load_recipe(str(path)).name == "my-recipe"
    editor = jsonschema.Draft202012Validator(json.loads((tmp_path / "recipe.schema.json").read_text()))
    path.write_text(text := uncommented(path))
    assert load_recipe(str(path)).pretraining.steps
    assert "=no" in str(options) or editor.is_valid(yaml.safe_load(text))
    with pytest.raises(UserError, match="already there"):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert path.read_text() == text


def uncommented(path):
    return re.sub(r"^( *)# (?=-|  |pretraining|finetuning|answering|filters)", r"\1", path.read_text(), flags=re.M)


def test_a_starter_runs_on_the_files_that_it_names(project, demo_data):
    CliRunner().invoke(
        app, ["init", str(path := project.folder / "recipe.yaml"), "--languages=en,ru"], catch_exceptions=False
    )
    (world,) = Path(demo_data["home"]).glob("outputs/generate/*")
    sides = {code: (world / f"train.{code}").read_text().splitlines() for code in ("en", "ru")}
    files = {f"{split}.{code}": f"{split}.{code}" for split in ("train", "valid", "test") for code in sides}
    files |= {
        "text.en.txt": "train.en",
        "text.ru.txt": "train.ru",
        "words.en-ru.txt": "en-ru.txt",
        "lid.176.ftz": "lid.bin",
    }
    for name, original in files.items():
        project.write(f"data/{name}", (world / original).read_bytes())
    project.write("data/pairs.en-ru.tsv", [f"{a} {a}\t{b} {b}" for a, b in zip(*sides.values(), strict=True)][:300])
    path.write_text(re.sub(r".*use: wikipedia.*", "", uncommented(path)))
    quick = [
        "pretraining.steps=2",
        "finetuning.steps=1",
        "decoding.beam=1",
        "model.width=16",
        "tasks.0.rows={test: [0, 4], valid: [0, 4]}",
    ]
    result = run_recipe(path, project.home, "scores", assignments=quick)
    assert {score["subset"] for score in result["scores"]} == {"ru-en", "en-ru"}
