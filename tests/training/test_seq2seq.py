from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers import BartConfig, BartForConditionalGeneration
from transformers.models.mbart.modeling_mbart import shift_tokens_right

from corpora.vocabulary import PAD, Vocabulary
from tests.training.support import GivenRows, as_on_a_gpu, needs_gpu
from training import attention, loss
from training.hardware import Hardware
from training.loop import Trainer
from training.metrics import summarise
from training.models import new_model
from training.optimiser import Optimiser
from training.seq2seq import Seq2Seq
from training.settings import ModelSettings, Optimisation, Pretraining, Runtime
from training.sizes import PRESETS, Schedule, Shape
from training.steps import Passes

CPU = torch.device("cpu")
TOLERANCES = {torch.float32: 1e-4, torch.bfloat16: 0.06, torch.float16: 0.01}


def compare_with_transformers(hardware, smoothing=0.2, longest=20, micro_tokens=10_000, seed=0, bart=False):
    model = new_model(ModelSettings(width=32, heads=4), PRESETS["tiny"], Vocabulary(300, ("en",)), 1).eval()
    if bart:
        model = BartForConditionalGeneration(BartConfig(**model.config.to_dict() | {"model_type": "bart"})).eval()
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.1 * torch.randn_like(weight)
    random = np.random.default_rng(seed)
    sides = [[random.integers(2, 320, size) for size in [longest, *random.integers(2, longest, 5)]] for _ in range(2)]
    source, target = (pad_sequence(list(map(torch.tensor, side)), True, PAD) for side in sides)
    logits = model(source, source != PAD, shift_tokens_right(target, PAD)).logits.flatten(0, 1)
    plain = functional.cross_entropy(logits, target.flatten(), ignore_index=PAD, label_smoothing=smoothing)
    plain.backward()
    expected = {name: weight.grad.clone() for name, weight in model.named_parameters()}

    settings = Optimisation(dropout=0, attention_dropout=0, label_smoothing=smoothing)
    tolerance = TOLERANCES[hardware.dtype]
    objective = Seq2Seq(model, GivenRows(*sides), 6, settings, hardware, longest)
    scale = Optimiser(model, settings, hardware).loss_scale()
    found = summarise(Passes(objective, micro_tokens).run(0, lambda: scale), objective.names)
    assert found["loss"] == pytest.approx(plain.item(), rel=tolerance)
    for name, weight in model.named_parameters():
        gradient = weight.grad.cpu() / found["tokens"] / (1 if scale is None else scale.item())
        assert (gradient - expected[name]).norm() <= tolerance * (expected[name].norm() + 0.01), name


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
@pytest.mark.parametrize(("longest", "micro_tokens"), [(20, 10_000), (20, 30), (200, 10_000)])
@pytest.mark.parametrize("dtype", TOLERANCES)
def test_loss_and_gradients_equal_padded_transformers(monkeypatch, smoothing, longest, micro_tokens, dtype):
    monkeypatch.setattr(loss, "MIN_CHUNK_ROWS", 17)
    monkeypatch.setitem(loss.CHUNK_LOGITS, "cpu", 1)
    monkeypatch.setitem(loss.WIDENED_LOGITS, "cpu", 2000)
    monkeypatch.setitem(attention.GROUP_SCORES, "cpu", 1000)
    compare_with_transformers(Hardware(CPU, dtype), smoothing, longest, micro_tokens)


def test_bart_which_normalises_afterwards_agrees_too():
    compare_with_transformers(Hardware(CPU, torch.float32), bart=True)


def test_compiled_layers_agree_and_serve_any_batch_without_compiling_again():
    hardware = Hardware(CPU, torch.float16, compiled=True, flash=True)
    with as_on_a_gpu():
        compare_with_transformers(hardware, longest=40, micro_tokens=100)
        with torch.compiler.set_stance("fail_on_recompile"):
            compare_with_transformers(hardware, longest=57, micro_tokens=130, seed=1)
            compare_with_transformers(replace(hardware, flash=False), longest=57)


def test_flash_attention_is_given_the_right_layout():
    with as_on_a_gpu():
        compare_with_transformers(Hardware(CPU, torch.bfloat16, flash=True))


@needs_gpu
@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("precision", ["auto", "fp32", "fp16"])
def test_the_gpu_path_agrees(precision, compiled):
    torch.compiler.reset()
    hardware = Hardware.choose(Runtime(precision=precision, compile=compiled), 32)
    compare_with_transformers(hardware, longest=200, micro_tokens=400)
    compare_with_transformers(replace(hardware, flash=False), longest=200)


def test_the_papers_model_has_the_published_size_and_takes_a_step():
    model = new_model(ModelSettings(), PRESETS["base"], Vocabulary(125_000, ("en",)), 1)
    assert model.num_parameters() == 100_816_896 + 3_072 + 768 * model.config.vocab_size
    assert Shape.of(ModelSettings(), PRESETS["base"]).flops_per_token(125_000, 0) == pytest.approx(1.17e9, rel=0.01)
    rows, settings = [np.arange(5, 69)], Pretraining()
    objective = Seq2Seq(model, GivenRows(rows, rows), 1, settings, Hardware.choose(Runtime(), 768), 64)
    trainer = Trainer(objective, Schedule(2, 1, 1e-4, 0), settings, Runtime())
    first, second = (summarise(trainer.take_step()[0], objective.names)["loss"] for _ in range(2))
    assert first == pytest.approx(np.log(125_000), rel=0.05)
    assert second < first - 0.3
