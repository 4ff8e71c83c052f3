import numpy as np
import pytest
import torch

from training.batches.maker import Batch, Sequences, Stream

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


class GivenRows:
    """A batch maker that goes round these rows."""

    streams = (Stream("translation/de-en", 1, [], 0, 0),)

    def __init__(self, sources, targets):
        self.sides = Sequences.join(sources), Sequences.join(targets)

    def batch(self, first, count):
        rows = np.arange(first, first + count) % len(self.sides[0])
        return Batch(
            *(side.take(rows) for side in self.sides), np.zeros(count, np.int64), np.zeros((count, 2), np.int64)
        )
