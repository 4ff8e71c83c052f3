from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from training.batches.schedule import chain_shares, locate

streams = st.lists(st.tuples(st.floats(0.01, 1), st.integers(1, 70)), min_size=1, max_size=8)


def schedule(listed):
    weights, sizes = map(np.array, zip(*listed, strict=True))
    return weights / weights.sum(), sizes, chain_shares(weights)


@given(streams, st.integers(0, 2**32 - 1))
def test_each_block_appears_once_an_epoch(listed, seed):
    _, sizes, shares = schedule(listed)
    chosen, blocks = locate(0, 3000, shares, sizes, seed)
    for stream, size in enumerate(sizes):
        mine = blocks[chosen == stream]
        for epoch in np.split(mine, range(size, len(mine), size)):
            assert len(set(epoch)) == len(epoch)
            assert set(epoch) <= set(range(size))


@given(streams, st.sampled_from([0, 90_000 * 1024, 2**32]))
def test_any_stretch_of_the_run_follows_the_weights(listed, first):
    weights, sizes, shares = schedule(listed)
    counts = np.bincount(locate(first, 2000, shares, sizes, 1)[0], minlength=len(sizes))
    assert counts == pytest.approx(2000 * weights, abs=len(sizes))


def test_a_far_position_is_computed_directly():
    """Walking to it would take the test hours."""
    _, sizes, shares = schedule([(0.7, 1000), (0.3, 77)])
    far = 8_000_000_000
    together = np.stack(locate(far, 50, shares, sizes, 1))
    assert (together == np.hstack([np.stack(locate(far + n, 1, shares, sizes, 1)) for n in range(50)])).all()


def test_epochs_and_seeds_shuffle_differently_and_evenly():
    _, sizes, shares = schedule([(1, 10)])
    epochs = locate(0, 50_000, shares, sizes, 1)[1].reshape(-1, 10)
    assert len({tuple(epoch) for epoch in epochs}) > 4950
    assert all(400 < count < 600 for count in Counter(epochs[:, 0]).values())
    assert (locate(0, 10, shares, sizes, 2)[1] != epochs[0]).any()
