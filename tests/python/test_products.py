"""matmul's alpha and beta, and bmm's broadcasting and counts, against PyTorch and its autograd."""

import pytest
import torch

import tilegym_c.torch as tg
from tilegym_c import ShapeError


def whole_numbers(*shape):
    """Their products are exact."""
    return torch.randint(-4, 5, shape, generator=torch.Generator().manual_seed(sum(shape))).float()


def with_gradients(function, inputs, device):
    leaves = [x.detach().to(device).requires_grad_() for x in inputs]
    y = function(*leaves)
    return [each.cpu() for each in (y, *torch.autograd.grad(y, leaves, whole_numbers(*y.shape).to(device)))]


def assert_agree(ours, theirs, inputs, device):
    got, expected = with_gradients(ours, inputs, device), with_gradients(theirs, inputs, "cpu")
    torch.testing.assert_close(got, expected, rtol=0, atol=0)


@pytest.mark.parametrize("shape", [(5, 7), (7,), (5, 1)])
@pytest.mark.parametrize("beta", [-2.0, 0.0])
def test_alpha_and_beta(device, shape, beta):
    assert_agree(
        lambda a, b, c: tg.matmul(a, b, c0=c, alpha=0.5, beta=beta, activation="relu"),
        lambda a, b, c: torch.addmm(c, a, b, alpha=0.5, beta=beta).relu(),
        [whole_numbers(5, 3), whole_numbers(3, 7), whole_numbers(*shape)],
        device,
    )


def test_a_product_adds_to_f32_in_place(device):
    a, b, total = whole_numbers(5, 8), whole_numbers(8, 7), whole_numbers(5, 7) + 2**20
    expected, total = total + a @ b, total.to(device)
    tg.matmul(a.bfloat16().to(device), b.bfloat16().to(device), c0=total, out=total)
    assert torch.equal(total.cpu(), expected)


@pytest.mark.parametrize(("left", "right"), [((1,), (3,)), ((3,), (1,)), ((3,), ()), ((1,), (0,))])
def test_bmm_broadcasts(device, left, right):
    inputs = [whole_numbers(*left, 5, 4), whole_numbers(*right, 6, 4)]
    assert_agree(lambda a, b: tg.bmm(a, b, trans_b=True), lambda a, b: a @ b.mT, inputs, device)


@pytest.mark.parametrize(
    ("left", "right"), [((2, 3, 1), (2, 4, 5)), ((2, 3, 4), (2, 1, 5)), ((1,), (2, 1, 5))]
)
def test_bmm_does_not_broadcast_a_matrix(left, right):
    with pytest.raises(ShapeError):
        tg.bmm(torch.ones(left), torch.ones(right))


@pytest.mark.parametrize("slices_of_b", [4, 1])
def test_masked_bmm_ignores_what_masked_rows_hold(device, slices_of_b):
    counts = torch.tensor([70, 0, 64, 1])
    is_masked = (torch.arange(70) >= counts[:, None])[..., None]
    assert_agree(
        lambda a, b: tg.bmm(a, b, counts.to(device)),
        lambda a, b: a.masked_fill(is_masked, 0) @ b,
        [whole_numbers(4, 70, 8).masked_fill(is_masked, torch.nan), whole_numbers(slices_of_b, 8, 5)],
        device,
    )
