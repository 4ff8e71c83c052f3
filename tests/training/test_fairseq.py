"""Against the real fairseq, where `paradise install fairseq` has made its environment."""

import json
import os
import pickle
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from benchmarks.direct import run_recipe
from benchmarks.fairseq import TAGS, fairseq, generated, in_fairseq
from corpora.shards import read_tokens
from evaluation.decoding import Translator
from evaluation.settings import Decoding
from storage.errors import UserError
from storage.jobs import METRICS
from tests.support import QUICK, Project, command, mono, needs_fairseq, paradise, rows
from training.batches.handover import hand_over
from training.fairseq import environment
from training.fairseq.unpickling import read_checkpoint
from training.pretraining import load_data
from training.settings import PretrainSettings
from training.streams import Packing

OLD_PICKLES = {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}
SOURCES, TARGETS = [[0, 30, 41, 52, 33, 2, 20], [35, 2, 21]], [[0, 44, 45, 46, 2, 20], [10, 11, 2, 21]]
BRIEFLY = ["--optimizer=adam", "--lr=1e-2", "--max-update=2", "--batch-size=8", "--cpu", "--num-workers=0"]
BRIEFLY += ["--disable-validation", "--no-epoch-checkpoints"]


def assert_same_logits(folder, checkpoint, dictionary, added=(), variables=None):
    keys = {"checkpoint": checkpoint, "dictionary": dictionary, "added": added, "sources": SOURCES, "targets": TARGETS}
    model = AutoModelForSeq2SeqLM.from_pretrained(folder)
    for source, target, theirs in zip(SOURCES, TARGETS, in_fairseq("logits", variables, **keys), strict=True):
        ours = model(torch.tensor([source]), decoder_input_ids=torch.tensor([target[-1:] + target[:-1]])).logits[0]
        gap = float((ours.detach()[:, : len(theirs[0])] - torch.tensor(theirs[: len(target)])).abs().max())
        print(f"logits differ by {gap:.1e}")
        assert gap < 1e-4 and ours.std() > 0.05


@pytest.fixture(scope="module")
def data(demo_data, demo_home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    command("export", "fairseq", demo_data["snapshot"], folder, "--home", demo_home)
    return folder


def metrics(result):
    lines = (Path(model["path"], METRICS).read_text().splitlines() for model in result["models"])
    return [[line for line in map(json.loads, own) if "validation" in line] for own in lines]


def validation_losses(result):
    return [line["validation"]["loss"] for own in metrics(result) for line in own]


EXACT = [*QUICK, "training.precision=fp32", "finetuning.dropout=0", "finetuning.validations=1"]
EXACT += ["pretraining.epsilon=1e-12", "finetuning.epsilon=1e-12"]  # the two Adams add it at different places


@needs_fairseq
def test_the_engines_take_the_same_steps(demo_home):
    ours = run_recipe("demo", demo_home, "scores", assignments=EXACT)
    sets = [f"--set={given}" for given in [*EXACT, "training.engine=fairseq"]]
    theirs = json.loads(paradise("run", "demo", "--home", demo_home, *sets, "--json").stdout)
    assert {"pretrain paradise", "finetune paradise toy ru-en"} <= set(theirs["computed"])
    log = demo_home / "logs" / f"pretrain-{Path(theirs['models'][0]['path']).name}.log"
    assert "fairseq_cli.train" in log.read_text()
    assert validation_losses(theirs) == pytest.approx(validation_losses(ours), rel=2e-3)
    assert metrics(theirs)[0][-1]["losses"] == pytest.approx(metrics(ours)[0][-1]["losses"], rel=2e-3)
    assert validation_losses(theirs)[5] < validation_losses(theirs)[0] - 0.2


def test_without_the_environment_the_error_gives_the_command(tmp_path, monkeypatch):
    monkeypatch.setenv(environment.VARIABLE, str(tmp_path))
    with pytest.raises(UserError, match="`paradise install fairseq`"):
        command("run", "demo", "--set", "training.engine=fairseq", "--home", tmp_path / "home")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match=r"not empty|needs micromamba"):
        environment.install()
    monkeypatch.setattr(environment, "_DEFAULT", tmp_path)
    with pytest.raises(UserError, match=r"not empty|needs micromamba"):
        environment.install()
    assert (tmp_path / "notes.txt").exists()


def demo_maker(demo_data, tmp_path, language, noise):
    outputs = demo_data["outputs"]
    keys = {"model": {}, "pretraining": {"noise": noise}, "sampling": {}, "objectives": ["mono"]}
    sources = [tokens for tokens in outputs["tokens"].values() if tokens.facts["languages"] == [language]]
    packing = Packing(tmp_path, 128, None)
    return load_data(PretrainSettings.model_validate(keys), packing, outputs["tokenizer"], sources, None).train


def test_a_handed_over_maker_maps_its_shards(demo_data, tmp_path):
    outputs = demo_data["outputs"]
    keys = {"model": {}, "pretraining": {}, "sampling": {}, "objectives": ["mono", "dict", "bitext"]}
    inputs = outputs["tokenizer"], list(outputs["tokens"].values()), outputs["lexicon"]
    maker = load_data(PretrainSettings.model_validate(keys), Packing(tmp_path, 64, None), *inputs).train
    hand_over(maker, path := tmp_path / "maker")
    assert path.stat().st_size < 20_000
    assert np.array_equal(
        pickle.loads(path.read_bytes()).batch(7, 300).source.tokens, maker.batch(7, 300).source.tokens
    )


def noise_figures(pairs, mask):
    """Unpermuted, the source is the target with gaps. A gap's length is counted where a run of 4 ids locates it."""
    kept = masks = total = source_total = 0
    gaps = []
    for source, target in pairs:
        total, source_total, masks = total + len(target), source_total + len(source), masks + source.count(mask)
        kept += len(source) - source.count(mask)
        text = "".join(map(chr, target))
        runs = "".join(map(chr, source)).split(chr(mask))
        for before, after in zip(runs, runs[1:], strict=False):  # noqa: RUF007
            if min(len(before), len(after)) >= 4 and text.count(before) == text.count(after) == 1:
                gaps.append(text.index(after) - text.index(before) - len(before))
    figures = {"masked": 1 - kept / total, "length": source_total / total, "masks": masks / total}
    return figures, np.cumsum(np.bincount(np.clip(gaps, 0, 40), minlength=41)) / len(gaps)


@needs_fairseq
@pytest.mark.parametrize("language", ["ru", "zh"])
def test_noise_agrees_with_the_denoising_dataset(data, demo_data, tmp_path, language):
    mask = len((data / "dict.txt").read_text().splitlines()) + 3
    batch = demo_maker(demo_data, tmp_path, language, {"permute": False}).batch(0, 3000)
    ours, our_gaps = noise_figures(
        [(a.tolist(), b.tolist()) for a, b in zip(batch.source, batch.target, strict=True)], mask
    )
    keys = {"folder": data, "language": language, "block_tokens": 128, "whole_words": language == "ru"}
    theirs, their_gaps = noise_figures(in_fairseq("noised", count=3000, permute_sentences=0, **keys), mask)
    print(language, ours, theirs, "largest gap between the spans' distributions:", np.abs(our_gaps - their_gaps).max())
    assert ours == pytest.approx(theirs, rel=0.02)
    assert np.abs(our_gaps - their_gaps).max() < 0.025


@needs_fairseq
def test_data_files_are_those_of_fairseq_preprocess(data, demo_data, tmp_path):
    model = sentencepiece.SentencePieceProcessor(str(data / "sentencepiece.model"))
    ids = read_tokens(demo_data["outputs"]["tokens"]["crawl-ru"], "train", "ru").tolist()
    text = " ".join(map(model.id_to_piece, ids)).replace("</s>", "\n")
    (tmp_path / "text").write_text(text, encoding="utf-8")
    keys = [f"--trainpref={tmp_path}/text", f"--srcdict={data}/dict.txt", f"--destdir={tmp_path}"]
    fairseq("fairseq-preprocess", "--only-source", *keys)
    for name in ("train.bin", "train.idx"):
        assert (tmp_path / name).read_bytes() == (data / "ru" / name).read_bytes()


@needs_fairseq
def test_stock_fairseq_takes_our_model_and_gives_it_back(data, quick_demo, tmp_path):
    pretrained, tuned = (Path(model["path"]) for model in quick_demo["models"])
    shape = command("export", "fairseq", pretrained, tmp_path / "pre")["options"]
    assert_same_logits(pretrained, tmp_path / "pre/model.pt", data / "dict.txt")
    task = ["--task=multilingual_denoising", "--langs=en,hi,ru,zh", "--add-lang-token", "--tokens-per-sample=32"]
    task += ["--mask=0.35", "--mask-length=span-poisson", "--replace-length=1", "--sample-break-mode=complete"]
    start = [f"--finetune-from-model={tmp_path}/pre/model.pt", f"--save-dir={tmp_path}"]
    assert "Loaded checkpoint" in fairseq("fairseq-train", data, *task, *shape, *start, *BRIEFLY)
    command("import", "fairseq", tmp_path / "checkpoint_last.pt", tmp_path / "back", "--dictionary", data / "dict.txt")
    assert_same_logits(tmp_path / "back", tmp_path / "checkpoint_last.pt", data / "dict.txt", (), OLD_PICKLES)
    assert len(Translator(tmp_path / "back", "ru", "en", Decoding(beam=1)).translate(["да"])) == 1

    command("export", "fairseq", tuned, tmp_path / "tuned")
    command("import", "fairseq", tmp_path / "tuned/model.pt", tmp_path / "again")
    for name in ("model.safetensors", "tokenizer.json", "generation_config.json"):
        assert (tmp_path / "again" / name).read_bytes() == (tuned / name).read_bytes()


@needs_fairseq
def test_stock_fairseq_fine_tunes_and_generates_as_we_decode(data, demo, demo_data, tmp_path):
    shape = command("export", "fairseq", demo["models"][1]["path"], tmp_path / "pre")["options"]
    task = [data / "tasks/toy/tagged", *TAGS, "--langs=en,hi,ru,zh", "--lang-pairs=ru-en"]
    start = [f"--finetune-from-model={tmp_path}/pre/model.pt", f"--save-dir={tmp_path}", "--dropout=0"]
    fairseq("fairseq-train", *task, *shape, *start, *BRIEFLY, "--lr=1e-4")
    command("import", "fairseq", tmp_path / "checkpoint_last.pt", tmp_path / "ours", "--dictionary", data / "dict.txt")
    command("export", "fairseq", tmp_path / "ours", tmp_path / "theirs")
    search = [f"--path={tmp_path}/theirs/model.pt", "-s", "ru", "-t", "en", "--beam=1", "--post-process=sentencepiece"]
    theirs = generated(fairseq("fairseq-generate", *task, *search, "--cpu", "--num-workers=0", "--max-len-b=40"))
    (test,) = (part for part in demo_data["tasks"] if (part["name"], part["split"]) == ("toy", "test"))
    ours = Translator(tmp_path / "ours", "ru", "en", Decoding(beam=1)).translate([row[0] for row in rows(test)])
    assert np.mean([one == other for one, other in zip(ours, theirs, strict=True)]) > 0.95 and len(set(ours)) > 150


@pytest.fixture(scope="module")
def text(demo_data):
    return [row[0] for row in rows(next(source for source in demo_data["sources"] if source["name"] == "web-en"))]


@needs_fairseq
@pytest.mark.parametrize(("kind", "shape"), [("unigram", "mbart_base"), ("bpe", "bart_base")])
def test_a_checkpoint_made_by_fairseq_alone(tmp_path, text, kind, shape):
    lines = [line for document in text for line in document.splitlines()][:600]
    keys = {"model_prefix": tmp_path / "sentence.bpe", "model_type": kind, "vocab_size": 100, "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(lines), **keys)
    model = sentencepiece.SentencePieceProcessor(str(tmp_path / "sentence.bpe.model"))
    (tmp_path / "text").write_text("".join(" ".join(model.encode(line, out_type=str)) + "\n" for line in lines))
    fairseq(
        "fairseq-preprocess",
        "--only-source",
        *[f"--{split}pref={tmp_path}/text" for split in ("train", "valid")],
        f"--destdir={tmp_path}/en_XX",
    )
    (tmp_path / "en_XX/dict.txt").rename(tmp_path / "dict.txt")
    sizes = [
        f"--{side}-{key}"
        for side in ("encoder", "decoder")
        for key in ("embed-dim=16", "ffn-embed-dim=24", "attention-heads=2")
    ]
    sizes += ["--encoder-layers=2", "--decoder-layers=1"] + [
        "--encoder-normalize-before",
        "--decoder-normalize-before",
    ] * (kind == "unigram")
    task = ["--task=multilingual_denoising", "--langs=en_XX", "--add-lang-token", "--tokens-per-sample=64"]
    fairseq("fairseq-train", tmp_path, *task, f"--arch={shape}", *sizes, f"--save-dir={tmp_path}", *BRIEFLY)
    checkpoint, folder = tmp_path / "checkpoint_last.pt", tmp_path / "model"
    assert command("import", "fairseq", checkpoint, folder)["languages"] == ["en"]
    assert_same_logits(folder, checkpoint, tmp_path / "dict.txt", ["[en_XX]", "<mask>"], OLD_PICKLES)
    ids = {line.split()[0]: n for n, line in enumerate((tmp_path / "dict.txt").read_text().splitlines(), 4)}
    tokenizer = AutoTokenizer.from_pretrained(folder)
    for line in lines[:100]:
        assert tokenizer(line).input_ids == [*map(ids.get, model.encode(line, out_type=str)), 2]
    assert tokenizer.convert_tokens_to_ids(["[en_XX]", "<mask>"]) == [len(ids) + 4, len(ids) + 5]
    with pytest.raises(UserError, match="all its --langs"):
        command("import", "fairseq", checkpoint, tmp_path / "other", "--langs", "de_DE,en_XX")
    with pytest.raises(UserError, match="trained with --langs en_XX"):
        command("import", "fairseq", checkpoint, tmp_path / "other", "--langs", "de_DE")
    suppressed = json.loads((folder / "generation_config.json").read_text())["suppress_tokens"]
    assert suppressed == [0, 1, 3, *range(len(ids) + 4, len(tokenizer))]
    assert not list(tmp_path.glob("*other*"))
    (tmp_path / "text").write_text("\n".join(lines))
    adopted = run_recipe(
        Project(tmp_path).recipe([mono(tmp_path / "text")], variants={"theirs": {"checkpoint": folder}}),
        tmp_path / "home",
        "scores",
        variants=["theirs"],
    )
    assert adopted["models"][0]["training"]["tag_ids"] == [len(ids) + 4]


def test_import_follows_or_refuses_what_the_weights_do_not_show(quick_demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command("export", "fairseq", quick_demo["models"][0]["path"], ".")
    stored = torch.load("model.pt")
    shape = {key: value for key, value in stored["cfg"]["model"].items() if key != "no_scale_embedding"}

    def imported(**changes):
        torch.save({**stored, "cfg": None, "args": Namespace(**shape | changes)}, "model.pt")
        return json.loads(Path(command("import", "fairseq", "model.pt", "new")["path"], "config.json").read_text())

    for option, value in {"cross_self_attention": True, "decoder_normalize_before": False}.items():
        with pytest.raises(UserError, match=option):
            imported(**{option: value})
    assert imported(arch="denoising_large")["scale_embedding"]


class Trap:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def test_an_export_ends_without_noise(quick_demo, tmp_path):
    assert "leaked" not in paradise("export", "fairseq", quick_demo["models"][0]["path"], tmp_path / "out").stderr


@pytest.mark.parametrize("zipped", [True, False])
def test_import_runs_nothing_from_the_file(quick_demo, tmp_path, zipped):
    command("export", "fairseq", quick_demo["models"][0]["path"], tmp_path / "out")
    path, marker = tmp_path / "out/model.pt", tmp_path / "ran"
    stored = torch.load(path)
    old = {**stored, "cfg": None, "args": Namespace(**stored["cfg"]["model"]), "best": np.float64(1)}
    old["model"] = {name: weight.half() for name, weight in stored["model"].items() if "projection" not in name}
    old["model"]["encoder.embed_tokens.weight"] = torch.nn.Parameter(old["model"]["encoder.embed_tokens.weight"])
    torch.save({**old, "trap": Trap(exec, f"open({str(marker)!r}, 'w')")}, path, _use_new_zipfile_serialization=zipped)
    assert (
        command("import", "fairseq", path, tmp_path / "first")["parameters"]
        == quick_demo["models"][0]["training"]["parameters"]
    )
    torch.testing.assert_close(read_checkpoint(path)["model"], old["model"], rtol=0, atol=0)
    torch.save({**old, "trap": Trap(os.mkdir, str(marker))}, path, _use_new_zipfile_serialization=zipped)
    with suppress(UserError):
        read_checkpoint(path)
    whole = path.read_bytes()
    for content in (whole[:-30], whole[: len(whole) // 2], whole[:40], b"", b"<html>"):
        path.write_bytes(content)
        with pytest.raises(UserError, match="Nothing in it was run"):
            command("import", "fairseq", path, tmp_path / "second")
    assert not marker.exists() and not (tmp_path / "second").exists()
