import json
import os
import signal
import time
from dataclasses import dataclass, field

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from storage.errors import UserError
from training import hardware
from training.dropout import dropout
from training.hardware import Hardware
from training.loop import Trainer
from training.settings import Optimisation, Runtime
from training.sizes import Schedule

CPU = Hardware(torch.device("cpu"), torch.float32)


def rows(step):
    return torch.randn(8, 4, generator=torch.Generator().manual_seed(step))


def line():
    torch.manual_seed(0)
    return torch.nn.Linear(4, 1)


@dataclass
class Regression:
    on_step: object = lambda step: 1.0
    hardware: Hardware = CPU
    dropout: float = 0.2
    room: int = 8
    model: object = field(default_factory=line)
    steps: list = field(default_factory=list)
    names = ("mono/en", "bitext/en-de")

    def flops_per_token(self):
        return 24

    def memory_for(self, micro_tokens):
        return micro_tokens

    def prepare(self, step, micro_tokens):
        return [(step, part) for part in rows(step).split(micro_tokens)]

    def losses(self, micro, scale):
        step, batch = micro
        self.steps.append(step)
        factor = self.on_step(step)
        losses = factor * (self.model(dropout(batch, self.dropout))[:, 0] - batch.sum(1)).square()
        (losses.sum() * (1 if scale is None else scale)).backward()
        if len(batch) > self.room:  # after the gradient was touched
            raise torch.OutOfMemoryError
        return losses.detach(), (batch[:, 0] > 0).long()


def train(work, objective=None, losses=None, runtime=None, **settings):
    work.mkdir(exist_ok=True)
    objective, settings = objective or Regression(), Optimisation(validations=4, **settings)
    trainer = Trainer(objective, Schedule(20, 8, 0.1, 4), settings, Runtime(**runtime or {"checkpoint_steps": 3}))
    held_out, objective.seen = Regression(), {}

    def measure(micro, scale):
        objective.seen[trainer.step] = objective.model.weight.clone()
        return torch.tensor([losses[trainer.step]]), torch.tensor([0])

    held_out.losses = measure
    return objective, trainer.run(work, losses and held_out)


def at(step, action, **options):
    return Regression(lambda now: (action() if now == step else None) or 1.0, **options)


def crash():
    raise RuntimeError


def terminate():
    os.kill(os.getpid(), signal.SIGTERM)


def reports(work):
    return [
        report for line in (work / "metrics.jsonl").read_text().splitlines() if "loss" in (report := json.loads(line))
    ]


def test_steps_equal_plain_adamw_with_clipping(tmp_path):
    model, schedule = line(), Schedule(20, 8, 0.1, 4)
    adam = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), eps=1e-6, weight_decay=0.01)
    for step in range(20):
        adam.param_groups[0]["lr"] = schedule.rate(step)
        adam.zero_grad()
        (model(rows(step))[:, 0] - rows(step).sum(1)).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 2)
        adam.step()
    ours, _ = train(tmp_path, Regression(dropout=0), runtime={"micro_batch_tokens": 3}, clip_norm=2)
    torch.testing.assert_close(ours.model.state_dict(), model.state_dict())


@pytest.mark.parametrize("machine", [CPU, Hardware(CPU.device, torch.float16, prefetch=True)])
def test_stops_crashes_and_a_damaged_checkpoint_change_no_bit(tmp_path, machine):
    with pytest.raises(SystemExit):
        train(tmp_path / "broken", at(4, terminate, hardware=machine))
    assert (tmp_path / "broken/checkpoints/000000005.safetensors").exists()
    with pytest.raises(RuntimeError):
        train(tmp_path / "broken", at(13, crash, hardware=machine))
    kept = sorted((tmp_path / "broken/checkpoints").iterdir())
    assert [int(path.stem) for path in kept] == [6, 9, 12]
    kept[-1].write_bytes(kept[-1].read_bytes()[:-2] + b"\1\1")
    resumed, whole = train(tmp_path / "broken", Regression(hardware=machine))[0], train(tmp_path / "whole")[0]
    assert resumed.steps == list(range(9, 20))
    assert torch.equal(resumed.model.weight, whole.model.weight)
    steps = [report["step"] for report in reports(tmp_path / "broken")]
    assert steps == sorted(set(steps))


def test_a_stop_does_not_wait_for_the_rest_of_a_step(tmp_path):
    runtime = {"micro_batch_tokens": 2}
    with pytest.raises(SystemExit):
        train(tmp_path / "broken", stopped := at(4, terminate), runtime=runtime)
    resumed, whole = (train(tmp_path / name, runtime=runtime)[0] for name in ("broken", "whole"))
    assert (stopped.steps.count(4), resumed.steps[0]) == (1, 4)
    assert torch.equal(resumed.model.weight, whole.model.weight)


def test_the_best_weights_are_kept_across_a_crash(tmp_path):
    losses = {5: 3.0, 10: 1.0, 15: 2.0, 20: 4.0}
    with pytest.raises(RuntimeError):
        train(tmp_path, first := at(17, crash), losses)
    objective, facts = train(tmp_path, losses=losses)
    assert (facts["validation"]["loss"], facts["validation"]["step"]) == (1, 10)
    assert torch.equal(objective.model.weight, first.seen[10])


def test_a_loss_that_is_not_finite_stops_the_run_and_spares_the_checkpoint(tmp_path):
    with pytest.raises(UserError, match="no longer finite"):
        train(tmp_path, at(7, lambda: float("nan")))
    assert train(tmp_path)[0].steps[0] == 6


def test_a_stop_never_saves_weights_that_are_not_finite(tmp_path):
    def spoil():
        terminate()
        objective.model.weight.data.fill_(torch.nan)

    with pytest.raises(UserError, match="no longer finite"):
        train(tmp_path, objective := at(6, spoil), runtime={"micro_batch_tokens": 2, "checkpoint_steps": 3})
    assert train(tmp_path)[0].model.weight.isfinite().all()


@pytest.mark.parametrize(
    ("usable", "built", "message"), [(False, [], "driver"), (True, ["sm_75", "sm_90a"], "no kernels")]
)
def test_a_gpu_that_torch_cannot_use_is_not_passed_over_in_silence(monkeypatch, usable, built, message):
    answers = {"device_count": 1, "is_available": usable, "get_arch_list": built, "get_device_capability": (7, 0)}
    for name, answer in {**answers, "set_device": None, "get_device_name": "V100"}.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    with pytest.raises(UserError, match=message):
        Hardware.choose(Runtime(), 64)


def test_an_overflow_in_fp16_skips_the_step_and_lowers_the_scale():
    objective = at(0, lambda: 1e36, hardware=Hardware(CPU.device, torch.float16))
    trainer = Trainer(objective, Schedule(20, 8, 0.1, 0), Optimisation(), Runtime())
    trainer.take_step()
    assert (torch.equal(objective.model.weight, line().weight), trainer.optimiser.loss_scale()) == (True, 64)
    trainer.take_step()
    assert 0 < (objective.model.weight - line().weight).abs().max() < 0.11


def test_running_out_of_memory_shrinks_the_micro_batch_and_repeats_the_step(tmp_path):
    tight, roomy = (train(tmp_path / str(room), Regression(dropout=0, room=room))[0] for room in (3, 8))
    torch.testing.assert_close(tight.model.weight, roomy.model.weight)
    assert reports(tmp_path / "3")[0]["micro_batch_tokens"] == 3
    assert sum(report["tokens"] for report in reports(tmp_path / "3")) == 160
    with pytest.raises(UserError, match="Memory ran out"):
        train(tmp_path / "none", Regression(room=0))


def test_the_micro_batch_fits_the_free_memory(monkeypatch):
    monkeypatch.setattr(hardware, "free_memory", lambda: 10**9)
    assert [CPU.fitting_tokens(lambda tokens, size=size: tokens * size + 3e8) for size in (10**3, 10**6, 10**10)] == [
        2048,
        256,
        1,
    ]


def test_a_limit_in_hours_ends_the_run_with_the_rate_wound_down(tmp_path):
    slow, losses = Regression(lambda _: time.sleep(0.1) or 1.0), dict.fromkeys(range(21), 1.0)
    _, facts = train(tmp_path, slow, losses, hours=0.95 / 3600)
    assert 2 <= facts["steps"] <= 10
    assert "validation" in reports(tmp_path)[-1]
    assert (reports(tmp_path)[-1]["seconds_left"], reports(tmp_path)[-1]["rate"] < 0.05) == (0, True)


def test_tensorboard_reads_the_same_metrics(tmp_path):
    train(tmp_path, losses={5: 3.0, 10: 1.0, 15: 2.0, 20: 4.0})
    events, logged = EventAccumulator(str(tmp_path)).Reload(), reports(tmp_path)
    assert [(event.step, event.value) for event in events.Scalars("validation/loss")] == [
        (5, 3),
        (10, 1),
        (15, 2),
        (20, 4),
    ]
    assert [event.value for event in events.Scalars("languages/de")] == pytest.approx(
        [r["tasks"]["bitext"] for r in logged]
    )
    assert {"loss", "tokens_per_second", "utilisation", "seconds_left"} <= set(events.Tags()["scalars"])


def test_the_rate_warms_up_and_falls_linearly():
    assert [Schedule(6, 1, 8.0, 2).rate(step) for step in range(6)] == [4, 8, 8, 6, 4, 2]
