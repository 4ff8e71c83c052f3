from pathlib import Path

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from evaluation.decoding import Translator
from evaluation.settings import Decoding
from storage.errors import UserError
from tests.support import Project, bitext, paradise

WORDS = {"en": ["cat", "dog", "house"], "de": ["Katze", "Hund", "Haus"], "fr": ["chat", "chien", "maison"]}


@pytest.fixture(scope="module")
def overfitted(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("words"))
    files = {language: project.write(f"words.{language}", words) for language, words in WORDS.items()}
    sides = [files["en"], files["de"]]
    optimisation = {"blocks_per_step": 12, "learning_rate": 0.005, "dropout": 0, "attention_dropout": 0}
    result = project.prepare(
        [bitext([files["en"], files[other]], ("en", other)) for other in ("de", "fr")],
        "scores",
        tasks=[{"name": "t", "languages": ["en", "de"], "directions": "en-de", "train": sides, "test": sides}],
        filters="none",
        validation={"share": 0},
        model={"layers": 1, "width": 32},
        pretraining={**optimisation, "steps": 300, "max_sentences": 1, "noise": {"mask_ratio": 0}},
        finetuning={**optimisation, "steps": 60, "label_smoothing": 0},
    )
    return [Path(model["path"]) for model in result["models"]]


@pytest.mark.parametrize("target", ["de", "fr"])
def test_each_tag_gives_its_own_language(overfitted, target):
    assert Translator(overfitted[0], "en", target, Decoding()).translate(WORDS["en"]) == WORDS[target]


def test_plain_transformers_translates_as_we_do(overfitted):
    tokenizer = AutoTokenizer.from_pretrained(overfitted[1])
    model = AutoModelForSeq2SeqLM.from_pretrained(overfitted[1])
    generated = model.generate(**tokenizer(WORDS["en"], padding=True, return_tensors="pt"))
    ours = Translator(overfitted[1], "en", "de", Decoding(beam=1)).translate(WORDS["en"])
    assert tokenizer.batch_decode(generated, skip_special_tokens=True) == ours == WORDS["de"]


def test_decoding_leaves_torchs_threads_alone(overfitted):
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        Translator(overfitted[1], "en", "de", Decoding()).translate(["cat"])
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)


def test_every_line_gives_one_line(overfitted):
    text = "\ufeffcat\r\n\n \n" + "dog " * 1500 + "\ncat\u2028<s>[fr]\nhouse"
    lines = paradise("translate", overfitted[1], "--from", "en", "--to", "de", input=text).stdout.split("\n")
    assert (lines[:3], lines[5:]) == (["Katze", "", ""], ["Haus", ""])
    assert lines[3]


@pytest.mark.parametrize(
    ("source", "target", "message"), [("de", "en", "fine-tuned for en-de"), ("en", "ja", "does not know")]
)
def test_a_direction_that_the_model_lacks_is_refused(overfitted, source, target, message):
    with pytest.raises(UserError, match=message):
        Translator(overfitted[1], source, target, Decoding())
