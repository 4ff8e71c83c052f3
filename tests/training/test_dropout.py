import pytest
import torch

from training.dropout import dropout, dropped_product


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("share", [0.1, 0.3])
def test_it_drops_its_share_independently_and_keeps_the_mean(share, dtype):
    torch.manual_seed(0)
    first, second = (dropout(torch.ones(1024, 1024, dtype=dtype), share).float() for _ in range(2))
    assert (first == 0).float().mean().item() == pytest.approx(share, abs=0.002)
    assert first.mean().item() == pytest.approx(1, abs=0.005)
    for other in (second, first.roll(1, 0), first.roll(1, 1), first.roll(2, 1)):
        assert ((first == 0) & (other == 0)).float().mean().item() == pytest.approx(share**2, abs=0.002)


def test_gradients_go_through_the_same_mask():
    weights, values, outer = (torch.randn(3, 9, 9, requires_grad=True) for _ in range(3))
    results = []
    for product in (
        lambda: (weights * dropout(torch.ones(3, 9, 9), 0.3)) @ values,
        lambda: dropout(weights, 0.3) @ values,
        lambda: dropped_product(weights, values, 0.3),
    ):
        torch.manual_seed(0)
        results.append([found := product(), *torch.autograd.grad(found, [weights, values], outer)])
    torch.testing.assert_close(results[1:], [results[0]] * 2)
