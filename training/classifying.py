"""The loss and the logits of a task head: a row's class, or its answer's start and end. The loop counts its rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.batches.blocks import Index
from training.batches.micro import micro_rows
from training.batches.schedule import chain_shares, locate
from training.encoded import Encoded
from training.hardware import Hardware
from training.settings import Optimisation

BYTES_PER_UNIT = 200
"""Activations kept for each token, layer and unit of width, with room for attention."""


class Headed(Protocol):
    @property
    def model(self) -> Any: ...

    def inputs(self, encoded: Encoded, rows: Index, hardware: Hardware) -> Any:
        """Tensors on the host, for rows that are sorted from the longest down."""

    def logits(self, inputs: Any, settings: Optimisation | None, hardware: Hardware) -> Tensor:
        """[rows, classes], or [rows, classes, labels of a row]. Without settings there is no dropout."""


@dataclass(frozen=True)
class Classifying:
    classifier: Headed
    encoded: Encoded
    labels: Index
    rows: Index
    """Those of `encoded` that are used."""
    rows_per_step: int
    settings: Optimisation | None
    """With none, it gives each row's error, 0 or 1, in place of its loss."""
    hardware: Hardware
    task: str = "classification"

    @property
    def model(self) -> Any:
        return self.classifier.model

    @property
    def names(self) -> list[str]:
        return [f"{self.task}/all"]

    def flops_per_token(self) -> float:
        return float(6 * self.model.num_parameters(exclude_embeddings=True) * self.encoded.lengths.mean())

    def memory_for(self, micro_tokens: int) -> float:
        config = self.model.config
        layers = config.num_hidden_layers * (1 + config.is_encoder_decoder)
        return float(micro_tokens * layers * config.hidden_size * BYTES_PER_UNIT)

    def prepare(self, step: int, micro_tokens: int) -> list[Any]:
        first, count = self.hardware.team.share(step * self.rows_per_step, self.rows_per_step)
        if not count:
            return []
        seed = self.settings.seed if self.settings else 0
        rows = self.rows[locate(first, count, chain_shares(np.ones(1)), np.array([len(self.rows)]), seed)[1]]
        offsets = self.encoded.ids.offsets
        return [
            (self.classifier.inputs(self.encoded, rows[part], self.hardware), torch.from_numpy(self.labels[rows[part]]))
            for part in micro_rows(offsets[rows + 1] - offsets[rows], micro_tokens)
        ]

    def losses(self, micro: Any, scale: Tensor | None) -> tuple[Tensor, Tensor]:
        inputs, labels = micro
        logits, streams = self.classifier.logits(inputs, self.settings, self.hardware), labels.new_zeros(len(labels))
        if self.settings is None:
            return (logits.argmax(1) != labels).float(), streams
        losses = functional.cross_entropy(
            logits, labels, reduction="none", label_smoothing=self.settings.label_smoothing
        )
        losses = losses.reshape(len(labels), -1).mean(1)
        (losses.sum() * (1 if scale is None else scale)).backward()
        return losses.detach(), streams


@torch.no_grad()
def logits_in_parts(headed: Headed, encoded: Encoded, hardware: Hardware) -> Iterator[tuple[Index, Tensor]]:
    """Some rows at a time, with their logits on the host."""
    headed.model.to(hardware.device)
    for rows in micro_rows(encoded.lengths, hardware.fitting_tokens(lambda tokens: tokens * 2**17)):
        yield rows, headed.logits(hardware.to_device(headed.inputs(encoded, rows, hardware)), None, hardware).cpu()


def predict(classifier: Headed, encoded: Encoded, hardware: Hardware) -> Tensor:
    """Each row's logits."""
    logits = torch.empty(len(encoded.ids), classifier.model.config.num_labels)
    for rows, part in logits_in_parts(classifier, encoded, hardware):
        logits[rows] = part
    return logits
