"""Writes FORMAT_VERSION's archive, once, when that version is released. It is never written again."""

import json
import random
import tarfile
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import torch
import transformers

from benchmarks.direct import run_recipe
from storage.manifests import FORMAT_VERSION
from tests.support import Project, bitext, dictionary, mono, rows
from training.checkpoints import Checkpoints

ENGLISH = "dog cat house tree sees finds likes small old red quickly today".split()
RUSSIAN = "собака кошка дом дерево видит находит любит малый старый красный быстро сегодня".split()
COMMON = {
    "filters": {"language_id": None, "alignment": None},
    "model": {"layers": 1, "width": 16, "heads": 2},
    "pretraining": {"steps": 4, "blocks_per_step": 4, "block_tokens": 32},
    "training": {"checkpoint_steps": 2, "device": "cpu", "precision": "fp32"},
}
TASK = {"name": "toy", "languages": ["en", "ru"], "directions": "ru-en", "train": "train.tsv", "test": "test.tsv"}
RECIPES = {
    "translator": {
        "languages": ["en", "ru"],
        "sources": [mono("en.txt"), bitext("pairs.tsv", ["en", "ru"]), dictionary("words.txt", ["en", "ru"])],
        "tasks": [TASK],
        "finetuning": {"steps": 2, "validations": 1},
        "decoding": {"beam": 1},
    },
    "encoder": {"method": "araelectra", "languages": ["en"], "sources": [mono("en.txt")]},
}
UNFINISHED = ["pretraining.steps=6"]


def output_of(folder):
    """Of the network in plain transformers, for a fixed input."""
    with torch.no_grad():
        model = transformers.AutoModel.from_pretrained(folder)
        return model(torch.tensor([[5, 9, 7, 2]])).last_hidden_state.flatten().tolist()


def fill(project):
    pick = random.Random(1)
    sentences = [pick.choices(range(len(ENGLISH)), k=pick.randint(5, 9)) for _ in range(400)]
    pairs = ["\t".join(" ".join(words[n] for n in row) + "." for words in (ENGLISH, RUSSIAN)) for row in sentences]
    files = {"en.txt": [pair.split("\t")[0] for pair in pairs[:200]], "pairs.tsv": pairs[200:300]}
    files |= {"train.tsv": pairs[300:396], "test.tsv": pairs[396:]}
    for name, lines in {**files, "words.txt": list(map(" ".join, zip(ENGLISH, RUSSIAN, strict=True)))}.items():
        project.write(name, lines)
    expected = {}
    for name, keys in RECIPES.items():
        recipe = project.write(f"{name}.yaml", json.dumps({"name": name, **COMMON, **keys}))
        result = run_recipe(recipe, project.home, "scores")
        folders = [Path(model["path"]) for model in result["models"]]
        expected[name] = {
            "snapshot": result["snapshot"],
            "rows": [rows(source) for source in result["sources"]],
            "models": {folder.relative_to(project.home).as_posix(): output_of(folder) for folder in folders},
        }
    save = Checkpoints.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with patch.object(Checkpoints, "save", save_and_stop), suppress(KeyboardInterrupt):
        run_recipe(project.folder / "translator.yaml", project.home, "scores", assignments=UNFINISHED)
    project.write("expected.json", json.dumps(expected))


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return None if member.name.endswith(("/locks", "/digests")) else member


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        fill(Project(Path(scratch)))
        with tarfile.open(Path(__file__).with_name(f"format-{FORMAT_VERSION}.tar.xz"), "x:xz") as archive:
            archive.add(scratch, ".", filter=anonymous)
