"""What users have stored opens, whole."""

import json
import shutil
from pathlib import Path

import pytest

from benchmarks.direct import run_recipe
from evaluation.decoding import Translator
from evaluation.settings import Decoding
from storage import steps
from storage.errors import UserError
from storage.manifests import FORMAT_VERSION
from storage.workspace import EVENTS
from tests.released.write import UNFINISHED, output_of
from tests.support import command, rows
from training.loop import Trainer


@pytest.fixture(params=["0.1.0", *(f"format-{n}" for n in range(1, FORMAT_VERSION + 1))])
def stored(request, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"{request.param}.tar.xz"), tmp_path, filter="data")
    return tmp_path, tmp_path / "home", json.loads((tmp_path / "expected.json").read_bytes())


def test_snapshots_and_models_hold_what_they_did(stored):
    folder, home, expected = stored
    assert command("verify", "--home", home)["damaged"] == []
    for name, then in expected.items():
        now = run_recipe(folder / f"{name}.yaml", home, "snapshot", snapshot=then["snapshot"])
        assert json.loads(json.dumps([rows(source) for source in now["sources"]])) == then["rows"]
        for model, output in then["models"].items():
            assert output_of(home / model) == pytest.approx(output, abs=1e-4)
    *_, translator = expected["translator"]["models"]
    (translations,) = home.glob("outputs/*/*/hyp.txt")
    sources = [line.split("\t")[1] for line in (folder / "test.tsv").read_text().splitlines()]
    found = Translator(home / translator, "ru", "en", Decoding(beam=1)).translate(sources)
    assert found == translations.read_text().splitlines()


def test_an_unfinished_run_goes_on_from_its_checkpoint(stored, monkeypatch):
    folder, home, expected = stored
    taken, take_step = [], Trainer.take_step
    monkeypatch.setattr(Trainer, "take_step", lambda self, stop: taken.append(self.step) or take_step(self, stop))
    result = run_recipe(folder / "translator.yaml", home, "scores", assignments=UNFINISHED)
    assert result["snapshot"] == expected["translator"]["snapshot"]
    assert taken == [2, 3, 4, 5, 0, 1]


def test_other_versions_of_the_libraries_retrain_nothing(stored, monkeypatch):
    folder, home, expected = stored
    monkeypatch.setattr(steps, "_version", lambda _: "99")
    for name, then in expected.items():
        now = run_recipe(folder / f"{name}.yaml", home, "scores", snapshot=then["snapshot"])
        assert [Path(model["path"]) for model in now["models"]] == [home / model for model in then["models"]]


def test_damage_costs_no_tokenizer_corpus_or_model(stored):
    folder, home, expected = stored
    recipe, first = folder / "translator.yaml", expected["translator"]
    with (folder / "en.txt").open("a") as file:
        file.write("A wholly new sentence, with zebras and a xylophone.\n")
    grown = run_recipe(recipe, home, "snapshot")
    for record in (home / "snapshots" / f"{grown['snapshot']}.json", home / "recipes/translator/current.json"):
        record.write_text("{")
        assert command("verify", "--home", home, status=1)["damaged"] == [str(record)]
        with pytest.raises(UserError, match="what to keep is unknown"):
            command("gc", "--yes", "--home", home)
        assert run_recipe(recipe, home, "snapshot")["snapshot"] == grown["snapshot"]

    *_, model = (home / name for name in first["models"])
    (model / EVENTS).unlink()
    assert command("verify", model)["damaged"] == []
    (model / "config.json").write_text("mine")
    run_recipe(recipe, home, "scores", snapshot=first["snapshot"])
    assert [path.read_text() for path in home.glob("damaged/*/config.json")] == ["mine"]

    Path(grown["tokenizer"]["model"]).unlink()
    with pytest.raises(UserError, match="--new-tokenizer"):
        run_recipe(recipe, home, "snapshot")
    assert run_recipe(recipe, home, "snapshot", new_tokenizer=True)["snapshot"] != grown["snapshot"]
