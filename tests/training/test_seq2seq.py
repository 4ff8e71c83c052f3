import numpy as np
import pytest
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from corpora.vocabulary import PAD, Vocabulary
from training import loss
from training.batches.maker import Batch, Sequences, Stream
from training.forward import dropout
from training.hardware import Hardware
from training.models import new_model
from training.seq2seq import Seq2Seq
from training.settings import ModelSettings, Optimisation
from training.sizes import PRESETS


class OneStream:
    streams = (Stream("s", 1, [], 0, 0),)


def gradients(model):
    found = {name: weight.grad.clone() for name, weight in model.named_parameters()}
    model.zero_grad()
    return found


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
@pytest.mark.parametrize(("longest", "micro_batch"), [(20, 10_000), (20, 30), (200, 10_000)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.06)])
def test_loss_and_gradients_equal_padded_transformers(monkeypatch, smoothing, longest, micro_batch, dtype, tolerance):
    monkeypatch.setattr(loss, "MIN_CHUNK_ROWS", 7)
    monkeypatch.setitem(loss.CHUNK_LOGITS, "cpu", 1)
    model = new_model(ModelSettings(width=32, heads=4), PRESETS["tiny"], Vocabulary(300, ("en",)), 1).eval()
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.1 * torch.randn_like(weight)
    random = np.random.default_rng(0)
    sides = [
        [random.integers(2, 320, length) for length in [longest, *random.integers(2, longest, 5)]] for _ in range(2)
    ]
    source, target = (
        pad_sequence(list(map(torch.tensor, side)), batch_first=True, padding_value=PAD) for side in sides
    )
    logits = model(source, source != PAD, labels=target).logits.flatten(0, 1)
    functional.cross_entropy(logits, target.flatten(), ignore_index=PAD, label_smoothing=smoothing).backward()
    expected = gradients(model)

    settings = Optimisation(dropout=0, attention_dropout=0, label_smoothing=smoothing)
    objective = Seq2Seq(model, OneStream, 6, settings, Hardware(torch.device("cpu"), dtype, micro_batch))
    objective.backward(Batch(*map(Sequences.join, sides), np.zeros(6, np.int64), np.zeros((6, 2), np.int64)))
    plain = functional.cross_entropy(logits, target.flatten(), ignore_index=PAD).item()
    assert objective.report()["loss"] == pytest.approx(plain, rel=tolerance)
    for name, gradient in gradients(model).items():
        assert (gradient - expected[name]).norm() <= tolerance * (expected[name].norm() + 0.01), name


@pytest.mark.parametrize("share", [0.1, 0.3])
def test_dropout_drops_its_share_and_keeps_the_mean(share):
    torch.manual_seed(0)
    values = dropout(torch.ones(1001, 999), share)
    assert (values == 0).float().mean().item() == pytest.approx(share, abs=0.002)
    assert values.mean().item() == pytest.approx(1, abs=0.003)


def test_the_papers_model_has_the_published_size():
    with torch.device("meta"):
        model = new_model(ModelSettings(), PRESETS["base"], Vocabulary(125_000, ("en",)), 1)
    assert model.num_parameters() == 100_816_896 + 3_072 + 768 * model.config.vocab_size
