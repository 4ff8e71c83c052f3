"""The classification loss for the training loop, and predictions. Where the loop counts tokens, this counts rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.batches.blocks import Index
from training.batches.schedule import chain_shares, locate
from training.classifiers import Classifier, Encoded
from training.hardware import Hardware
from training.settings import Optimisation
from training.steps import micro_rows

BYTES_PER_UNIT = 200
"""Activations kept for each token, layer and unit of width, with room for attention."""


@dataclass(frozen=True)
class Classifying:
    classifier: Classifier
    encoded: Encoded
    labels: Index
    rows: Index
    """Those of `encoded` that are used."""
    rows_per_step: int
    settings: Optimisation | None
    """With none, it gives each row's error, 0 or 1, in place of its loss."""
    hardware: Hardware

    @property
    def model(self) -> Any:
        return self.classifier.model

    @property
    def names(self) -> list[str]:
        return ["classification/all"]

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
        logits = self.classifier.logits(inputs, self.settings, self.hardware)
        if self.settings is None:
            return (logits.argmax(1) != labels).float(), torch.zeros_like(labels)
        losses = functional.cross_entropy(
            logits, labels, reduction="none", label_smoothing=self.settings.label_smoothing
        )
        (losses.sum() * (1 if scale is None else scale)).backward()
        return losses.detach(), torch.zeros_like(labels)


@torch.no_grad()
def predict(classifier: Classifier, encoded: Encoded, hardware: Hardware) -> Tensor:
    """Each row's logits."""
    classifier.model.to(hardware.device)
    logits = torch.empty(len(encoded.ids), classifier.model.config.num_labels)
    for rows in micro_rows(encoded.lengths, hardware.fitting_tokens(lambda tokens: tokens * 2**17)):
        inputs = hardware.to_device(classifier.inputs(encoded, rows, hardware))
        logits[rows] = classifier.logits(inputs, None, hardware).cpu()
    return logits
