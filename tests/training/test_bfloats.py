import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from training.bfloats import bfloat_slopes


@given(st.integers(1, 300), st.sampled_from([0.01, 3, 200]), st.sampled_from([-500, 0, 9]), st.sampled_from([0, 0.2]))
def test_losses_and_slopes_are_torchs(size, spread, centre, smoothing):
    torch.manual_seed(size)
    logits, labels = (torch.randn(5, size) * spread + centre).bfloat16(), torch.randint(size, (5,))
    exact = logits.double().requires_grad_()
    wanted = torch.nn.functional.cross_entropy(exact, labels, reduction="none", label_smoothing=smoothing)
    (4 * wanted.sum()).backward()
    losses, slopes = bfloat_slopes(logits, labels[:, None], smoothing, torch.tensor(4.0))
    torch.testing.assert_close(losses[:, 0].double(), wanted.detach(), rtol=1e-5, atol=1e-5)
    torch.testing.assert_close(slopes.double(), exact.grad, rtol=2**-8, atol=1e-5)


@pytest.mark.parametrize("value", [torch.nan, -torch.nan, torch.inf])
def test_a_logit_that_has_diverged_shows_in_the_loss(value):
    losses, _ = bfloat_slopes(torch.tensor([[1, value, 2]]).bfloat16(), torch.tensor([[0]]), 0, None)
    assert not losses.isfinite()
