import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from tests.training.support import as_on_a_gpu, needs_gpu
from training.batches.blocks import EOS, pack
from training.batches.examples import DRAW, ORIGINAL, SEGMENT, SHOWN, Masking
from training.batches.maker import Part
from training.detection import Detecting
from training.electra import new_models
from training.hardware import Hardware
from training.loop import Trainer
from training.loss import sample
from training.neighbours import attend_to_neighbours
from training.optimiser import Optimiser
from training.settings import Detection, EncoderPretraining, ModelSettings, Runtime
from training.sizes import ENCODER_PRESETS, EncoderShape, Schedule
from training.steps import Passes
from training.streams import encoder_examples
from training.team import Team

CPU = Hardware(torch.device("cpu"), torch.float32)
PLAIN = EncoderPretraining(dropout=0, attention_dropout=0)
CLS, SEP, MASK, PIECES = 5, 6, 7, 12


def examples(block_tokens=24, shares=(0.85, 0.0), seed=1):
    """The stored id of `[SEP]` stands for the piece with id 2."""
    random = np.random.default_rng(0)
    tokens = np.concatenate([[*random.choice([SEP, 8, 9, 10, 11], n), EOS] for n in random.integers(0, 12, 2000)])
    part = Part(tokens, tokens, pack(tokens, None, block_tokens, None)[0])
    masking = Masking(CLS, SEP, MASK, PIECES, block_tokens, 0.15, *shares)
    return encoder_examples("detection", {"ar": [part]}, {"ar": 1}, masking, seed)


def objective(generator=EncoderShape(1, 8, 1, 16), settings=PLAIN, hardware=CPU):  # noqa: B008
    keys = {"vocab_size": PIECES, "max_position_embeddings": 24, "pad_token_id": None, "initializer_range": 0.2}
    models = new_models(EncoderShape(2, 16, 2, 32), generator, 1, **keys)
    torch.nn.init.normal_(models["generator"].generator_lm_head.bias)
    return Detecting(models, examples(), 40, settings, hardware, 50)


def test_the_papers_sizes_and_the_shared_embeddings():
    shape = EncoderShape.of(ModelSettings(), ENCODER_PRESETS["base"])
    with torch.device("meta"):
        models = new_models(shape, shape.generator(Detection()), 1, vocab_size=64_000, max_position_embeddings=512)
    judge, generator = models["discriminator"], models["generator"]
    assert (judge.num_parameters(), generator.num_parameters()) == (135_194_113, 59_485_184)
    assert generator.electra.embeddings is judge.electra.embeddings
    assert generator.generator_lm_head.weight is judge.electra.embeddings.word_embeddings.weight
    assert sum(weight.numel() for weight in models.parameters()) == 135_194_113 + 59_485_184 - (64_000 + 516) * 768


@given(st.integers(0, 10**9), st.integers(8, 60))
def test_examples_are_framed_and_picked_as_in_electra(first, block_tokens):
    maker = examples(block_tokens)
    batch, blocks = maker.batch(first, 12)[0], maker.blocks.blocks(first, 12)[1]
    assert np.array_equal(batch.take(np.arange(5, 9)).tokens, maker.batch(first + 5, 4)[0].tokens)
    for rows, block in zip(batch, blocks, strict=True):
        original, picked = rows[:, ORIGINAL], rows[:, DRAW] >= 0
        text, ends = ~np.isin(original, [CLS, SEP]), np.flatnonzero(original == SEP)
        assert (original[0], ends[-1], len(ends) <= 2, len(rows) <= block_tokens) == (CLS, len(rows) - 1, True, True)
        assert original[text].tolist() == [2 if n == SEP else n for n in block if n != EOS][: text.sum()]
        assert rows[:, SEGMENT].tolist() == (np.arange(len(rows)) > ends[0]).tolist()
        assert picked.sum() == (picked & text).sum() == min(max(round(0.15 * len(rows)), 1), text.sum())
        assert np.array_equal(rows[~picked, SHOWN], original[~picked])


@pytest.mark.parametrize(("shares", "masked", "same"), [((0.85, 0.0), 0.85, 0.15), ((0.8, 0.1), 0.808, 0.108)])
def test_the_shares_of_picked_tokens_and_of_examples(shares, masked, same):
    batch = examples(128, shares).batch(0, 4000)[0]
    picked = batch.tokens[batch.tokens[:, DRAW] >= 0]
    assert (picked[:, SHOWN] == MASK).mean() == pytest.approx(masked, abs=0.01)
    assert (picked[:, SHOWN] == picked[:, ORIGINAL]).mean() == pytest.approx(same, abs=0.01)
    assert np.mean([not rows[:, SEGMENT].any() for rows in batch]) == pytest.approx(0.1, abs=0.02)
    by_place = np.mean([rows[1:41, DRAW] >= 0 for rows in batch if len(rows) > 90], 0)
    assert by_place == pytest.approx(0.153, abs=0.025)


def test_samples_follow_the_softmax():
    logits = torch.tensor([-torch.inf, 0, 2, -torch.inf, 1, -torch.inf])
    drawn = sample(logits.expand(10_000, -1), torch.arange(10_000) / 10_000)
    torch.testing.assert_close(drawn.bincount(minlength=6) / 10_000, logits.softmax(0), atol=2e-4, rtol=0)
    assert set(drawn.tolist()) == {1, 2, 4}


def plain_step(models, batch):
    """With transformers' own forward passes and losses."""
    table = pad_sequence([torch.tensor(rows).long() for rows in batch], True, -1)
    original, shown, segments = (table[..., column].clamp_min(0) for column in (ORIGINAL, SHOWN, SEGMENT))
    real, picked = table[..., ORIGINAL] >= 0, table[..., DRAW] >= 0
    common = {"attention_mask": real.long(), "token_type_ids": segments}
    guess = models.eval()["generator"](shown, **common, labels=original.where(picked, -100))
    if "discriminator" not in models:
        return guess.loss, None, None, None
    drawn = (guess.logits.softmax(2).cumsum(2) <= table[..., DRAW, None] / 2**24).sum(2).where(picked, original)
    verdict = models["discriminator"](drawn, **common, labels=(drawn != original).long())
    return guess.loss + 50 * verdict.loss, verdict.logits[real], (drawn != original)[real], picked[real]


@pytest.mark.parametrize("generator", [EncoderShape(1, 8, 1, 16), None])
@pytest.mark.parametrize("micro_tokens", [70, 5000])
def test_loss_and_gradients_are_those_of_plain_transformers(generator, micro_tokens):
    ours = objective(generator)
    plain, optimiser = copy.deepcopy(ours.model), Optimiser(ours.model, PLAIN, CPU)
    total, count = Passes(ours, micro_tokens).run(3).sum(1)
    (loss := plain_step(plain, ours.maker.batch(120, 40)[0])[0]).backward()
    assert float(total / count) == pytest.approx(loss.item(), rel=1e-5)
    expected = torch.cat([weight.grad.ravel() for weight in plain.parameters()])
    torch.testing.assert_close(optimiser.gradient / count.float(), expected, atol=1e-4, rtol=1e-3)


@torch.no_grad()
def test_a_rightly_sampled_token_counts_as_original_and_the_auc_is_that_of_all_pairs():
    ours = objective()
    _, logits, replaced, picked = plain_step(ours.model, ours.maker.batch(0, 40)[0])
    (micro,) = ours.prepare(0, 5000)
    assert 0 < ours.outcome(micro).replaced.sum() == replaced.sum() < picked.sum()
    auc = (logits[replaced, None] > logits[None, ~replaced]).double().mean()
    assert ours.judge(100)["auc"] == pytest.approx(auc.item(), abs=2e-3)
    ours.model["generator"].generator_lm_head.bias[9] = 1000
    expected = torch.zeros_like(micro.originals).bool().index_put((micro.picked,), micro.originals[micro.picked] != 9)
    assert torch.equal(ours.outcome(micro).replaced, expected)


def test_no_gradient_passes_through_sampling():
    found = []
    for weight in (50, 5000):
        Optimiser((ours := replace(objective(), weight=weight)).model, PLAIN, CPU)
        Passes(ours, 5000).run(0)
        found.append({name: value.grad for name, value in ours.model["generator"].named_parameters()})
    differing = {name for name in found[0] if not torch.equal(found[0][name], found[1][name])}
    assert differing == {name for name in found[0] if name.startswith("electra.embeddings.")}


def test_ranks_divide_a_step_without_changing_it():
    def gradient(*teams):
        optimiser = Optimiser((ours := objective()).model, PLAIN, CPU)
        for team in teams:
            Passes(replace(ours, hardware=replace(CPU, team=team)), 200).run(2)
        return optimiser.gradient

    torch.testing.assert_close(gradient(*(Team(n, 3) for n in range(3))), gradient(Team()), atol=0.05, rtol=1e-3)


def test_adam_has_no_bias_correction_and_decays_only_matrices():
    layer = torch.nn.Linear(2, 2)
    before, optimiser = copy.deepcopy(layer), Optimiser(layer, EncoderPretraining(clip_norm=None), CPU)
    optimiser.gradient.fill_(3)
    optimiser.update(0.5, torch.tensor(1))
    step = 0.5 * 0.3 / (0.009**0.5 + 1e-6)
    torch.testing.assert_close([layer.weight, layer.bias], [before.weight * 0.995 - step, before.bias - step])


@torch.no_grad()
def test_each_head_starts_out_on_one_neighbour():
    keys = {"vocab_size": 99, "max_position_embeddings": 128, "attn_implementation": "eager"}
    encoder = new_models(EncoderShape(1, 128, 4, 8), None, 1, **keys).eval()["generator"].electra
    attend_to_neighbours(encoder)
    weights = encoder(torch.randint(99, (1, 128)), output_attentions=True).attentions[0][0]
    assert (weights.argmax(2) - torch.arange(128))[:, 2:-2].mode().values.tolist() == [-1, 1, -2, 2]
    assert weights.amax(2).mean() > 0.5


def test_a_resumed_run_ends_with_the_same_bits(tmp_path):
    def trained(work, kept=None):
        ours = objective(settings=(settings := EncoderPretraining(validations=3)))
        trainer = Trainer(ours, Schedule(6, 40, 1e-2, 1), settings, Runtime(checkpoint_steps=1, checkpoints_kept=9))
        for path in sorted(work.glob("checkpoints/*"))[kept:]:
            path.unlink()
        taken, take = [], trainer.take_step
        trainer.take_step = lambda stop: taken.append(trainer.step) or take(stop)
        facts = trainer.run(
            work, held_out := ours.held_out(examples(seed=0), 9), "loss", lambda: held_out.judge(99), "step"
        )
        return taken, facts, ours.model.state_dict()

    whole, resumed = trained(tmp_path), trained(tmp_path, 3)
    assert (resumed[0], resumed[1], whole[1]["validation"]["step"]) == ([3, 4, 5], whole[1], 6)
    torch.testing.assert_close(resumed[2], whole[2], rtol=0, atol=0)


def agreement(hardware):
    """Of the gradient with the plain one."""
    found = []
    for each in (CPU, hardware):
        optimiser = Optimiser((ours := objective(hardware=each)).model, PLAIN, each)
        Passes(ours, 5000).run(0)
        found.append(optimiser.gradient.cpu())
    return functional.cosine_similarity(*found, dim=0)


def test_the_layers_trace_as_for_a_gpu():
    with as_on_a_gpu():
        assert agreement(Hardware(CPU.device, torch.bfloat16, compiled=True, flash=True)) > 0.98


@needs_gpu
@pytest.mark.parametrize("compiled", [False, True])
def test_a_gpu_gives_the_same_gradient(compiled):
    assert agreement(Hardware.choose(Runtime(compile=compiled), 16)) > 0.98
