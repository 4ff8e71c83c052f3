"""The `--user-dir` that feeds `fairseq-train` our batch maker. It runs in fairseq's environment, on Python 3.10.

The job that started it sends a line of JSON for each update, and gets one back. See `training.fairseq.engine`.
"""

import json
import os
import pickle
import signal
import socket
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

import torch
from fairseq.data import Dictionary, FairseqDataset
from fairseq.data.iterators import EpochBatchIterator
from fairseq.tasks import LegacyFairseqTask, register_task

from training.batches.micro import PAD, micro_pairs, padded, shifted


class Job:
    """The process that started this one. It decides when to stop, and this one ends with it."""

    def __init__(self, descriptor: int) -> None:
        self._socket, self.orders = socket.socket(fileno=descriptor), SimpleQueue[dict[str, Any]]()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.SIG_IGN)
        sys.excepthook = lambda kind, error, trace: self.fail(error)
        Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        try:
            for line in self._socket.makefile():
                self.orders.put(json.loads(line))
        finally:
            os._exit(0)

    def answer(self, **values: Any) -> None:
        self._socket.sendall(json.dumps(values).encode() + b"\n")

    def fail(self, error: BaseException) -> None:
        sys.__excepthook__(type(error), error, error.__traceback__)
        self.answer(error=f"{type(error).__name__}: {error}")
        os._exit(1)


class Steps(FairseqDataset):
    """An item is this rank's part of one step, as padded micro-batches."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self._plan = plan

    def __len__(self) -> int:
        return int(self._plan["steps"])

    def __getitem__(self, step: int) -> dict[str, Any]:
        plan, (first, count) = self._plan, self._plan["share"]
        batch = plan["maker"].batch(step * plan["blocks_per_step"] + first, count) if count else None
        return {"micros": [sample(*part) for part in micro_pairs(batch, plan["micro_tokens"])] if batch else []}


def sample(source: Any, target: Any, streams: Any) -> dict[str, Any]:
    tokens, inputs, labels = (torch.from_numpy(padded(side)) for side in (source, shifted(target), target))
    net_input = {"src_tokens": tokens, "src_lengths": (tokens != PAD).sum(1), "prev_output_tokens": inputs}
    return {"net_input": net_input, "target": labels, "ntokens": len(streams), "streams": torch.from_numpy(streams)}


@register_task("paradise")
class ParadiseTask(LegacyFairseqTask):
    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        parser.add_argument("--plan", type=Path)
        parser.add_argument("--job", type=int, help="the descriptor of a socket")

    def __init__(self, args: Namespace) -> None:
        super().__init__(args)
        self.job, self.plan = Job(args.job), pickle.loads(args.plan.read_bytes())
        self.order: dict[str, Any] = {}
        self.dictionary = Dictionary()
        for n in range(len(self.dictionary), self.plan["vocabulary"]):
            self.dictionary.add_symbol(str(n))

    source_dictionary = target_dictionary = property(lambda self: self.dictionary)

    def load_dataset(self, split: str, **_: Any) -> None:
        self.datasets[split] = Steps(self.plan)

    def get_batch_iterator(self, dataset: Steps, **_: Any) -> EpochBatchIterator:
        steps = [[step] for step in range(self.plan["step"], len(dataset))]
        return EpochBatchIterator(dataset, lambda items: items[0], steps, buffer_size=2, disable_shuffling=True)

    def train_step(self, sample: dict[str, Any], model: Any, criterion: Any, optimizer: Any, *_: Any, **__: Any) -> Any:
        if not self.order:
            self._restore(model, optimizer)
            self._wait(model, optimizer)
        if "seed" not in self.order:  # fairseq repeats a step only to look for the cause of that
            self.job.fail(FloatingPointError("the gradient is not finite"))
        self.waited, device = time.perf_counter() - self.ordered, next(model.parameters()).device
        torch.manual_seed(self.order.pop("seed"))
        self.tally = torch.zeros(2, len(self.plan["maker"].streams), dtype=torch.float64, device=device)
        try:
            for micro in sample["micros"]:
                with torch.autocast(device.type, torch.bfloat16, enabled=self.plan["bf16"]):
                    losses = criterion(model, micro, reduce=False)[0].view_as(micro["target"])
                optimizer.backward(losses.sum())
                losses = losses.detach()[micro["target"] != PAD]
                self.tally.index_add_(1, micro["streams"], torch.stack([losses, torch.ones_like(losses)]).double())
        except (RuntimeError, MemoryError) as error:  # out of memory, fairseq would leave the step out
            self.job.fail(error)
        loss, tokens = self.tally.sum(1).tolist()
        rows = sum(len(micro["target"]) for micro in sample["micros"])
        log = {"loss": loss, "nll_loss": loss, "ntokens": tokens, "nsentences": rows, "sample_size": tokens}
        return loss, tokens, log

    def optimizer_step(self, optimizer: Any, model: Any, update_num: int) -> None:
        optimizer.set_lr(self.order["rate"])
        optimizer.step()
        self.job.answer(tally=self.tally.tolist(), waited=self.waited)
        self._wait(model, optimizer)

    def _wait(self, model: Any, optimizer: Any) -> None:
        """For the order to take a step. Until then, the job may ask for the weights and Adam's state."""
        while "rate" not in (order := self.job.orders.get()):
            weights, adam = _weights(model), optimizer.optimizer.state
            torch.save({name: {"model": weight.data, **adam[weight]} for name, weight in weights.items()}, order["to"])
            self.job.answer()
        self.order, self.ordered = order, time.perf_counter()

    def _restore(self, model: Any, optimizer: Any) -> None:
        stored = torch.load(self.plan["state"], weights_only=True)
        for name, weight in _weights(model).items():
            own = {key: tensor.to(weight.device) for key, tensor in stored[name].items()}
            weight.data.copy_(own.pop("model"))
            optimizer.optimizer.state[weight] = own | {"step": int(own["step"])}
        self.job.answer()


def _weights(model: Any) -> dict[str, Any]:
    return {name.replace("module.", ""): weight for name, weight in model.named_parameters()}
