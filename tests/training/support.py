from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
import torch
from torch.nn import functional

from training import layers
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


def attend_by_rows(query, key, value, starts, key_starts, longest, key_longest, share, causal):
    assert (starts.dtype, starts.diff().max(), key_starts.diff().max()) == (torch.int32, longest, key_longest)
    sides = ((query, starts), (key, key_starts), (value, key_starts))
    rows = zip(*(flat.transpose(0, 1).split(cuts.diff().tolist(), 1) for flat, cuts in sides), strict=True)
    mixed = torch.cat([functional.scaled_dot_product_attention(*row, None, share, causal) for row in rows], 1)
    return mixed.transpose(0, 1).contiguous()


@contextmanager
def as_on_a_gpu():
    """FlashAttention has no CPU kernel, so plain attention stands in. The compiler traces, but generates no kernels."""

    def forward(*arguments):
        shapes = torch.ops.aten._flash_attention_forward(
            *(a.to("meta") if torch.is_tensor(a) else a for a in arguments)
        )
        return attend_by_rows(*arguments[:-1]), *(torch.zeros_like(one, device="cpu") for one in shapes[1:])

    def backward(gradient, query, key, value, _output, _sums, *layout, **_):
        def attend(*inputs):
            return attend_by_rows(*inputs, *layout[:-2])

        return tuple(one.contiguous() for one in torch.func.vjp(attend, query, key, value)[1](gradient))

    with (
        torch.library._scoped_library("aten", "IMPL") as library,
        patch.object(torch, "compile", partial(torch.compile, backend="aot_eager")),
    ):
        library.impl("_flash_attention_forward", forward, "CPU")
        library.impl("_flash_attention_backward", backward, "CPU")
        try:
            yield
        finally:
            layers.compiled.cache_clear()
            torch.compiler.reset()
