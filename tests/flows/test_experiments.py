"""Variants, seeds, published checkpoints and tasks added later, on a few words and models of one layer."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from flows.plan import make_plan
from flows.request import make_request
from storage.errors import UserError
from tests.evaluation.cards import card_code, run_card
from tests.support import Project, bitext, dictionary, mono, serving

WORDS = {
    "en": ["cat", "dog", "house", "red cat", "red dog"],
    "eu": ["katu", "txakur", "etxe", "katu gorria", "txakur gorria"],
    "ru": ["кошка", "собака", "дом", "рыжая кошка", "рыжая собака"],
}
LEARN = {"blocks_per_step": 10, "learning_rate": 0.005, "dropout": 0, "attention_dropout": 0, "label_smoothing": 0}
SHAPE = {
    "d_model": 32,
    **{
        f"{side}coder_{key}": n
        for side in ("en", "de")
        for key, n in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 64))
    },
}


class Lab(Project):
    def __init__(self, folder):
        super().__init__(folder)
        self.files = {code: self.write(f"words.{code}", words) for code, words in WORDS.items()}
        self.texts = {
            code: self.write(f"text.{code}", [f"{a} {b} {c}." for a in words for b in words for c in words])
            for code, words in WORDS.items()
        }
        self.labelled = self.write("labels.tsv", [f"{word}\t{'red' in word}" for word in WORDS["en"]])

    def task(self, other, **keys):
        sides = [self.files["en"], self.files[other]]
        return {"name": other, "languages": ["en", other], "train": sides, "test": sides, **keys}

    def classes(self, **keys):
        rows = {"path": self.labelled, "columns": [0, 1]}
        return {
            "name": "red",
            "kind": "classification",
            "languages": ["en"],
            "labels": ["False", "True"],
            "train": rows,
            "test": rows,
            **keys,
        }

    def run(self, names, tasks, options=None, **keys):
        pairs = [self.files["en"], self.files["eu"]]
        lists = self.write("en-eu.txt", ["cat katu", "dog txakur", "house etxe"])
        sources = [
            mono(self.texts["en"]),
            mono(self.texts["eu"], "eu"),
            bitext(pairs, ("en", "eu")),
            dictionary(lists, ("en", "eu")),
        ]
        usual = {
            "filters": "none",
            "validation": {"share": 0},
            "model": {"layers": 1, "width": 32},
            "pretraining": {"blocks_per_step": 8, "max_sentences": 1, "max_epochs": 0.1},
            "finetuning": {**LEARN, "steps": 2},
            "classification": {"steps": 2},
            "decoding": {"beam": 1},
        }
        return self.prepare(sources, "scores", {"variants": names, **(options or {})}, tasks=tasks, **usual | keys)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def predictions(result, subset):
    return next(Path(s["predictions"]).read_text().splitlines() for s in result["scores"] if s["subset"] == subset)


def test_variants_share_a_budget_and_each_seed_is_a_run(lab):
    variants = {"english": {"objectives": "mono", "without": "*-eu"}, "gentle": {"finetuning": {"steps": 3}}}
    result = lab.run(
        ["random", "english", "paradise", "gentle"],
        [lab.task("eu", directions="en-eu")],
        variants=variants,
        seeds=[7, 8],
    )
    pretrained, tuned = ([m for m in result["models"] if bool(m["parent"]) == child] for child in (False, True))
    assert [(m["variant"], m["training"].get("steps"), len(m["data"])) for m in pretrained] == [
        ("random", None, 0), ("random", None, 0), ("english", 4, 1), ("paradise", 4, 4), ("gentle", 4, 4),
    ]  # fmt: skip
    assert pretrained[3]["path"] == pretrained[4]["path"]
    assert [(m["seed"], m["training"]["steps"]) for m in tuned] == [(s, n) for n in (10, 2, 2, 3) for s in (7, 8)]
    assert len({m["path"] for m in tuned}) == 8
    assert {row["cells"]["en-eu"]["seeds"] for row in result["tables"][0]["rows"]} == {2}
    assert {path.suffix for path in Path(result["table_folder"]).glob("differences.*")} == {".md", ".csv", ".tex"}
    with pytest.raises(UserError, match="share one budget"):
        lab.run(["long"], [], variants={"long": {"pretraining": {"steps": 9}}})


def test_one_model_serves_every_direction_and_plain_transformers_agrees_in_a_clean_process(lab):
    tuning = {**LEARN, "steps": 100, "blocks_per_step": 20, "multilingual": True}
    second = lab.write("second.eu", [f"{word} bat" for word in WORDS["eu"]])
    result = lab.run(
        ["random"],
        [lab.task("eu", references=second), lab.task("ru")],
        finetuning=tuning,
        pretraining={"learning_rate": 0.005},
    )
    _, model = result["models"]
    assert [predictions(result, pair) for pair in ("en-eu", "eu-en", "en-ru")] == [WORDS[c] for c in ("eu", "en", "ru")]
    assert [s["signature"][:7] for s in result["scores"] if s["metric"] == "bleu"] == ["nrefs:2"] + ["nrefs:1"] * 3
    loop = f"for text in {WORDS['en']}:\n exec({card_code(model['path'])!r}); print(result)"
    code = f"folder, source, target = {model['path']!r}, 'en', 'eu'\n{loop}\nimport sys; assert 'corpora' not in sys.modules"
    done = subprocess.run([sys.executable, "-I", "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == WORDS["eu"]
    card = (Path(model["path"]) / "README.md").read_text()
    assert all(words in card for words in ("| eu | translation |", "| ru | en-ru |", "label_smoothing: 0"))
    assert str(lab.folder) not in card
    with pytest.raises(UserError, match="has 5 rows, and one of its `references` has 125"):
        lab.run(["random"], [lab.task("eu", references=lab.texts["eu"])])


def test_a_task_added_later_pretrains_nothing_and_shows_its_overlap(lab):
    old = lab.task("eu", directions="en-eu")
    first = lab.run(["paradise"], [old])
    rows = [
        "Red Cat, red dog; house!\tbat",
        "cat\tbi",
        "red cat red dog red cats\thiru",
        "cow\tlau",
        "horse\ttxakur gorria txakur gorria",
    ]
    new = {"name": "new", "languages": ["en", "eu"], "test": lab.write("new.tsv", rows), "trained_on": "eu"}
    later = lab.run(["paradise"], [old, new, lab.classes()], {"snapshot": first["snapshot"]})
    assert [m["path"] for m in later["models"][:2]] == [m["path"] for m in first["models"]]
    assert {(s["task"], s["subset"]): s["overlap"] for s in later["scores"]} == {
        ("eu", "en-eu"): None,
        ("new", "en-eu"): 0.6,
        ("red", "en"): 1,
    }
    assert "60.0% overlap" in (Path(later["table_folder"]) / "translation-bleu.md").read_text()
    (note,) = make_request(str(lab.folder / "recipe.yaml"), home=str(lab.home)).notes
    assert f"--snapshot {first['snapshot']}" in note
    with pytest.raises(UserError, match="no tag for 'ru'"):
        lab.run(["paradise"], [lab.task("ru")], {"snapshot": first["snapshot"]})


def test_a_snapshot_follows_a_changed_task_and_keeps_its_test_sets_out_of_a_new_one(lab):
    old = lab.task("eu", directions="en-eu", train=[], rows={"test": [3, 5]})
    first = lab.run(["paradise"], [old], filters={"language_id": None, "rules": None})
    leaky = lab.write("leaky.tsv", ["red dog\ttxakur gorria", "cow\tbehi"])
    tasks = [
        {**old, "references": lab.write("b.eu", WORDS["eu"])},
        {**old, "name": "new", "train": leaky, "test": lab.write("t.tsv", ["a\tb"] * 5)},
    ]
    recipe = lab.recipe([mono(lab.texts["en"])], tasks=tasks)
    assert make_plan(make_request(recipe, home=str(lab.home), snapshot=first["snapshot"]))["steps"]
    later = lab.run(["paradise"], tasks, {"snapshot": first["snapshot"]}, filters={"language_id": None, "rules": None})
    assert (later["scores"][0]["signature"][:7], later["models"][1]["training"]["pairs"]) == ("nrefs:2", 1)
    lab.run(["paradise"], [], {"snapshot": first["snapshot"]})
    card = (Path(first["models"][0]["path"]) / "README.md").read_text()
    assert all(words in card for words in ("| after fine-tuning | new |", "learning_rate: 0.0015", "parameters: "))


@pytest.mark.parametrize("head", ["encoder-decoder", "decoder"])
def test_a_finished_classifier_serves_as_a_checkpoint(lab, head):
    first = lab.run(["random"], [lab.classes()], heads=head)
    again = lab.run(["own"], [lab.classes(train=[])], variants={"own": {"checkpoint": first["models"][1]["path"]}})
    assert predictions(again, "en") == predictions(first, "en")
    before, after = (run_card(r["models"][-1]["path"], texts=["cat", "dog"])["logits"] for r in (first, again))
    assert torch.allclose(before, after)
    assert "overlap with the test sets is not measured" in str(again["warnings"])


def published(lab, kind):
    """A small model of random weights, saved as its publisher would."""
    folder = lab.folder / kind
    torch.manual_seed(0)
    if kind == "bart":
        trainer = ByteLevelBPETokenizer()
        trainer.train(
            list(lab.texts.values()), 330, special_tokens=["<s>", "<pad>", "</s>", "<unk>"], show_progress=False
        )
        bpe = json.loads(trainer.to_str())["model"]
        tokenizer = transformers.RobertaTokenizer(bpe["vocab"], list(map(tuple, bpe["merges"])))
        model = transformers.BartForConditionalGeneration(transformers.BartConfig(vocab_size=len(tokenizer), **SHAPE))
    elif kind == "mbart":
        pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", "▁cat", "▁dog", *"abcdefghijklmnopqrstuvwxyz."]
        tokenizer = transformers.MBartTokenizer([(piece, -1.0) for piece in pieces])
        model = transformers.MBartForConditionalGeneration(
            transformers.MBartConfig(
                vocab_size=len(tokenizer), scale_embedding=True, activation_function="relu", **SHAPE
            )
        )
    else:
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "cat", "dog", "house", "red"]
        tokenizer = transformers.BertTokenizer({piece: n for n, piece in enumerate(pieces)})
        shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
        model = transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=len(pieces), **shape))
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(("kind", "tag"), [("bart", "[en]"), ("mbart", "en_XX")])
def test_a_published_checkpoint_keeps_its_tokenizer_gains_tags_and_is_pretrained_further(lab, kind, tag):
    variants = {"more": {"checkpoint": published(lab, kind), "objectives": ["mono", "dict", "bitext"]}}
    result = lab.run(
        ["more"],
        [lab.task("eu", directions="en-eu"), lab.classes()],
        variants=variants,
        finetuning={**LEARN, "steps": 200},
    )
    pretrained, translator, classifier = result["models"]
    assert json.loads((Path(pretrained["path"]) / "config.json").read_text())["language_tags"] == {
        "en": tag,
        "eu": "[eu]",
    }
    assert pretrained["training"]["replaced_words"]["en"] > 0.1
    assert predictions(result, "en-eu") == WORDS["eu"]
    scope = run_card(translator["path"], text="red dog")
    theirs = transformers.AutoTokenizer.from_pretrained(lab.folder / kind)(
        "red dog", add_special_tokens=False
    ).input_ids
    assert (scope["result"], scope["tokenizer"]("red dog").input_ids[:-2]) == ("txakur gorria", theirs)
    assert run_card(classifier["path"], texts=["cat"])["result"] == predictions(result, "en")[0]


def test_text_that_a_checkpoint_cannot_read_is_refused_before_training(lab):
    with pytest.raises(UserError, match=r"turns \d+% of the 'ru' text into unknown tokens"):
        lab.run(["paradise", "theirs"], [lab.task("ru")], variants={"theirs": {"checkpoint": published(lab, "mbart")}})
    assert not (lab.home / "outputs/pretrain").exists()


def test_an_encoder_is_fetched_by_name_and_only_classifies(lab):
    files = {path.name: path.read_bytes() for path in Path(published(lab, "bert")).iterdir()} | {
        "pytorch_model.bin": b"x"
    }

    def answer(request):
        listing = [{"type": "file", "path": name, "size": len(body)} for name, body in files.items()]
        is_list = request.path == "/huggingface.co/api/models/someone/bert/tree/main"
        request.reply(200, json.dumps(listing).encode() if is_list else files[request.path.rpartition("/")[2]])

    keys = {"variants": {"bert": {"checkpoint": "someone/bert"}}, "classification": {**LEARN, "steps": 40}}
    tasks = [lab.task("eu"), lab.classes()]
    with serving(answer) as (url, requests):
        lab.run([], [], **keys)
        options = {"home": str(lab.home), "variants": ["bert"]}
        steps = make_plan(make_request(str(lab.folder / "recipe.yaml"), **options))["steps"]
        assert "adopt bert" in [step["step"] for step in steps if not step["built"]]
        lab.prepare([mono(lab.texts["en"])], "downloads", {"mirror": url, "offline": True}, **keys)
    assert not [request for request in requests if request.path.endswith(".bin")]
    result = lab.run(["bert"], tasks, {"offline": True}, **keys)
    assert [(s["task"], s["value"]) for s in result["scores"]] == [("red", 100)]
    assert "bert is not scored on eu: only BART and mBART" in str(result["warnings"])
    assert run_card(result["models"][1]["path"], texts=["red cat"])["result"] == "True"

    scored = lab.run(["own"], [lab.classes(train=[])], variants={"own": {"checkpoint": result["models"][1]["path"]}})
    assert [score["value"] for score in scored["scores"]] == [100]


def test_pickled_weights_are_never_loaded(lab):
    for name in ("config.json", "pytorch_model.bin"):
        lab.write(f"old/{name}", "{}")
    with pytest.raises(UserError, match="weights as safetensors"):
        lab.run(["old"], [], variants={"old": {"checkpoint": "old"}})
