import os
import signal

import pytest
import torch

from storage.errors import UserError
from training.forward import dropout
from training.loop import Trainer
from training.settings import Optimisation, Runtime
from training.sizes import Schedule


class Regression:
    def __init__(self, on_step=lambda step: 1.0):
        torch.manual_seed(0)
        self.model, self.on_step, self.steps = torch.nn.Linear(4, 1), on_step, []

    def batch(self, step):
        self.steps.append(step)
        return self.on_step(step) * torch.randn(8, 4)

    def backward(self, batch):
        self.loss = (self.model(dropout(batch, 0.2)) - batch.sum(1, keepdim=True)).square().mean()
        self.loss.backward()

    def report(self):
        return {"loss": self.loss.item(), "tokens": 8}


def train(work, on_step=lambda step: 1.0, losses=None):
    work.mkdir(exist_ok=True)
    objective = Regression(on_step)
    trainer = Trainer(objective, Schedule(20, 1, 0.1, 4), Optimisation(validations=4))
    validate = losses and (lambda: {"loss": losses[trainer.step], "weight": objective.model.weight.sum().item()})
    return objective, trainer.run(work, Runtime(checkpoint_steps=3), validate, select=True)


def at(step, action):
    return lambda now: (action() if now == step else None) or 1.0


def crash():
    raise RuntimeError


def test_stops_crashes_and_a_damaged_checkpoint_change_no_bit(tmp_path):
    with pytest.raises(SystemExit):
        train(tmp_path / "broken", at(4, lambda: os.kill(os.getpid(), signal.SIGTERM)))
    assert (tmp_path / "broken/checkpoints/000000005.safetensors").exists()
    with pytest.raises(RuntimeError):
        train(tmp_path / "broken", at(13, crash))
    newest = tmp_path / "broken/checkpoints/000000012.safetensors"
    newest.write_bytes(newest.read_bytes()[:-2] + b"\1\1")
    resumed, whole = train(tmp_path / "broken")[0], train(tmp_path / "whole")[0]
    assert resumed.steps == list(range(9, 20))
    assert torch.equal(resumed.model.weight, whole.model.weight)


def test_the_best_weights_are_kept_across_a_crash(tmp_path):
    losses = {5: 3.0, 10: 1.0, 15: 2.0, 20: 4.0}
    with pytest.raises(RuntimeError):
        train(tmp_path, at(17, crash), losses)
    objective, facts = train(tmp_path, losses=losses)
    assert facts["validation"] == {"loss": 1.0, "step": 10, "weight": objective.model.weight.sum().item()}


def test_a_loss_that_is_not_finite_stops_the_run_and_spares_the_checkpoint(tmp_path):
    with pytest.raises(UserError, match="no longer finite"):
        train(tmp_path, at(7, lambda: float("nan")))
    assert train(tmp_path)[0].steps[0] == 6


def test_the_rate_warms_up_and_falls_linearly():
    assert [Schedule(6, 1, 8.0, 2).rate(step) for step in range(6)] == [4, 8, 8, 6, 4, 2]
