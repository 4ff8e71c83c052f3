import json
import random
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from evaluation.textfiles import read_aligned
from tests.evaluation.cards import run_card
from tests.support import DATA, Project, mono, needs_shared
from training.classifiers import Classifier
from training.classifying import predict
from training.hardware import Hardware

HEADS = ["encoder-decoder", "encoder", "decoder"]
WORDS = "apple river stone cloud garden horse".split()


def examples(seed, count):
    """The label is in the second text's last word."""
    pick = random.Random(seed)
    texts = ([" ".join(pick.choices(WORDS, k=pick.randint(1, 6))) for _ in range(2)] for _ in range(count))
    return [(first, f"{second} {label}", label) for first, second in texts for label in [pick.choice(["yes", "no"])]]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("classes"))
    train, test = (
        project.write(f"{n}.tsv", list(map("\t".join, examples(n, size)))) for n, size in ((0, 300), (1, 30))
    )
    task = {"kind": "classification", "languages": ["en"], "labels": ["no", "yes"], "test": test}
    return project.prepare(
        [mono(project.write("en.txt", [" ".join(row) for row in examples(2, 200)]))],
        "scores",
        {"variants": ["random"]},
        tasks=[
            {**task, "name": "t", "train": train},
            {**task, "name": "again", "labels": ["yes", "no"], "trained_on": "t"},
        ],
        model={"layers": 1, "width": 32},
        heads=HEADS,
        variants={"random": {"classification": {"steps": 600, "learning_rate": 0.003}}},
        classification={"validations": 30, "patience": 3, "blocks_per_step": 16, "dropout": 0, "attention_dropout": 0},
    )


@pytest.mark.parametrize("head", HEADS)
def test_each_head_learns_stops_early_and_runs_in_plain_transformers(result, head):
    (model,) = (model for model in result["models"] if model["head"] == head)
    first, again = (score for score in result["scores"] if score["head"] == head)
    assert (first["value"], again["value"]) == (100, 100)
    assert Path(first["predictions"]).read_text().split() == [row[2] for row in examples(1, 30)]
    assert model["training"]["validation"]["step"] + 60 == model["training"]["steps"] < 600
    classifier, texts = Classifier.load(Path(model["path"])), [row[:2] for row in examples(1, 3)]
    ours = predict(classifier, classifier.encode(texts, 512), Hardware(torch.device("cpu"), torch.float32))
    for pair, logits in zip(texts, ours, strict=True):
        assert torch.allclose(run_card(model["path"], texts=pair)["logits"].flatten(), logits, atol=1e-4)


def test_the_heads_are_compared_and_no_warning_blames_the_clock(result):
    (table,) = (table for table in result["tables"] if table["name"] == "heads-t")
    assert [row["system"] for row in table["rows"]] == [f"random {head}" for head in HEADS]
    assert "hours" not in json.dumps(result["warnings"])


@needs_shared
@pytest.mark.hub
def test_bart_large_mnli_predicts_as_in_transformers(project):
    name, path, count = "facebook/bart-large-mnli", DATA / "classification/xnli/test-en.tsv.xz", 200
    labels = ["entailment", "neutral", "contradiction"]
    task = {"name": "xnli", "kind": "classification", "languages": ["en"], "labels": labels, "test": path}
    result = project.prepare(
        [mono(project.write("en.txt", [f"Line number {n}." for n in range(50)]))],
        "scores",
        {"variants": ["bart"]},
        tasks=[{**task, "rows": {"test": [0, count]}}],
        variants={"bart": {"checkpoint": name}},
    )
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForSequenceClassification.from_pretrained(name)
    with torch.no_grad():
        rows = [line.split("\t") for line in read_aligned([path])[0][:count]]
        theirs = [
            model.config.id2label[model(**tokenizer(*row[:2], return_tensors="pt")).logits.argmax().item()]
            for row in rows
        ]
    (score,) = result["scores"]
    assert Path(score["predictions"]).read_text().split() == theirs
    assert score["value"] == 100 * sum(guess == row[2] for guess, row in zip(theirs, rows, strict=True)) / count > 85
