"""Rows of ids with their segments, as the task heads take them."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from training.batches.blocks import Index
from training.batches.maker import Sequences
from training.forward import POSITION_OFFSET


class Encoded(NamedTuple):
    ids: Sequences
    segments: Sequences

    @property
    def lengths(self) -> Index:
        return np.diff(self.ids.offsets)

    def padded(self, rows: Index, config: Any) -> dict[str, Tensor]:
        """The arguments of a transformers model."""

        def pad(sequences: Sequences, filler: int) -> Tensor:
            return pad_sequence([torch.from_numpy(row).long() for row in sequences], True, filler)

        ids = self.ids.take(rows)
        mask = pad(Sequences(np.ones_like(ids.tokens), ids.offsets), 0)
        inputs = {"input_ids": pad(ids, config.pad_token_id), "attention_mask": mask}
        if getattr(config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = pad(self.segments.take(rows), 0)
        return inputs


def fitting_length(config: Any, wanted: int) -> int:
    """Some models' first positions are not for text."""
    positions = getattr(config, "max_position_embeddings", None)
    return int(min(wanted, positions - POSITION_OFFSET)) if positions and positions > 0 else wanted
