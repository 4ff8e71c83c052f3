"""The training loop with `fairseq-train` taking the steps: its model, criterion, Adam and exchange of gradients.

The schedule, validation, metrics and checkpoints stay ours, so a job behaves alike with either engine.
"""

import json
import math
import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor, distributed

from storage.errors import UserError
from training.batches.handover import hand_over
from training.fairseq import environment
from training.fairseq.layout import architecture, as_options, weight_name
from training.hardware import is_out_of_memory
from training.loop import Trainer
from training.seq2seq import Seq2Seq
from training.settings import Engine

PLUGIN = Path(__file__).with_name("paradise_plugin")
LOGIT_BYTES = 16
"""fairseq holds a micro-batch's logits, their logarithms and the gradients of both."""


def trainer_for(engine: Engine) -> type[Trainer]:
    return FairseqTrainer if engine == "fairseq" else Trainer


class FairseqTrainer(Trainer):
    objective: Seq2Seq

    @contextmanager
    def stepping(self, work: Path) -> Iterator[None]:
        program, objective = environment.program("fairseq-train"), self.objective
        self.passes.micro_tokens = self.runtime.micro_batch_tokens or objective.hardware.fitting_tokens(
            lambda tokens: 2 * objective.memory_for(tokens) + LOGIT_BYTES * tokens * objective.model.config.vocab_size
        )
        ours, theirs = socket.socketpair()
        with ours, TemporaryDirectory(prefix="fairseq-", dir=work) as name:
            scratch, self._answers, self._socket = Path(name), ours.makefile(), ours
            self._state, self._fetched = scratch / "state.pt", self.step
            for folder in (PLUGIN, PLUGIN.parents[1]):  # our whole site-packages would hide its torch and NumPy
                (scratch / folder.name).symlink_to(folder)
            options = {**self._options(scratch), "plan": self._write_plan(scratch), "job": theirs.fileno()}
            with theirs:
                process = subprocess.Popen(
                    [program, *as_options(options)], env=environment.variables(), pass_fds=[theirs.fileno()]
                )
            try:
                self._ask()
                yield
            finally:
                process.kill()
                process.wait()

    def take_step(self, stop: Callable[[], bool] = lambda: False) -> tuple[Tensor | None, bool]:
        answer = self._ask(rate=self.schedule.rate(self.place), seed=self.step_seed)
        self.passes.waited += answer["waited"]
        tally = torch.tensor(answer["tally"], dtype=torch.float64, device=self.objective.hardware.device)
        stopping = self.keep_time(True, stop())[1]
        self.step += 1
        return self.team.add_up(tally), stopping

    def fetch_weights(self) -> None:
        if self._fetched != self.step:
            self._ask(to=str(self._state))
            stored = torch.load(self._state, "cpu", weights_only=True)
            for name, tensor in self.optimiser.tensors().items():
                kind, _, weight = name.partition("/")
                tensor.copy_(torch.as_tensor(stored[weight_name(weight)][kind]))
            self._fetched = self.step

    def _write_plan(self, scratch: Path) -> Path:
        state: dict[str, dict[str, Tensor]] = {}
        for name, tensor in self.optimiser.tensors().items():
            kind, _, weight = name.partition("/")
            state.setdefault(weight_name(weight), {})[kind] = tensor.cpu()
        torch.save(state, self._state)
        plan = {
            "maker": self.objective.maker,
            "vocabulary": self.objective.model.config.vocab_size,
            "state": str(self._state),
            "step": self.step,
            "steps": self.schedule.steps,
            "blocks_per_step": self.schedule.blocks_per_step,
            "share": self.team.share(0, self.schedule.blocks_per_step),
            "micro_tokens": self.passes.micro_tokens,
            "bf16": self.objective.hardware.dtype == torch.bfloat16,
        }
        hand_over(plan, path := scratch / "plan.pickle")
        return path

    def _options(self, scratch: Path) -> dict[str, Any]:
        settings, team, on_cpu = self.settings, self.team, self.objective.hardware.device.type == "cpu"
        options = {
            "user_dir": scratch / PLUGIN.name,
            "task": "paradise",
            **architecture(self.objective.model.config),
            "dropout": settings.dropout,
            "attention_dropout": settings.attention_dropout,
            "criterion": "label_smoothed_cross_entropy",
            "label_smoothing": settings.label_smoothing,
            "optimizer": "adam",
            "use_old_adam": True,
            "adam_betas": settings.betas,
            "adam_eps": settings.epsilon,
            "weight_decay": settings.weight_decay,
            "clip_norm": settings.clip_norm or 0,
            "lr": self.schedule.learning_rate,
            "batch_size": self.schedule.blocks_per_step,
            "disable_validation": True,
            "no_save": True,
            "save_dir": scratch,
            "log_format": "simple",
            "cpu": on_cpu,
            "device_id": team.local_rank,
            "distributed_world_size": team.size,
        }
        if team.size > 1:
            meeting = [f"file://{scratch}/ranks"]
            distributed.broadcast_object_list(meeting, device=torch.device("cpu"))
            options |= {
                "distributed_init_method": meeting[0],
                "distributed_rank": team.rank,
                "distributed_no_spawn": True,
                "distributed_backend": "gloo" if on_cpu else "nccl",
                "ddp_backend": "legacy_ddp",
            }
        return options

    def _ask(self, **order: Any) -> dict[str, Any]:
        line = ""
        with suppress(ConnectionError):
            self._socket.sendall(json.dumps(order).encode() + b"\n" if order else b"")
            line = self._answers.readline()
        answer = json.loads(line) if line else {"error": "it ended without a word, perhaps for want of memory"}
        if not (error := answer.get("error")):
            return dict(answer)
        if error.startswith(FloatingPointError.__name__):
            self.require_finite(math.nan)
        if is_out_of_memory(RuntimeError(error)):
            tokens = self.passes.micro_tokens
            raise UserError(f"Memory ran out in fairseq. Set `training.micro_batch_tokens` below {tokens}.")
        raise RuntimeError(f"fairseq-train failed: {error.splitlines()[0]}")
