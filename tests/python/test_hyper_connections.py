"""Gradients through hyper-connections, against PyTorch's autograd over the formulas in f64."""

import pytest
import torch
import torch.nn.functional as F

import tilegym_c.torch as tg

SCALES = {"pre_scale": 0.5, "post_scale": -1.0, "mix_scale": 2.0}


def sinkhorn(x, iterations=20):
    for _ in range(iterations):
        x = x.log_softmax(-1).log_softmax(-2)
    return x.exp()


def plain_layer(x, weight, bias):
    """A flip stands for the layer, since it adds no rounding."""
    n = x.shape[1]
    scales = x.new_tensor(list(SCALES.values())).repeat_interleave(torch.tensor([n, n, n * n]))
    u = F.rms_norm(x.flatten(1), weight.shape[:1], eps=1e-6) @ weight * scales + bias
    branch = (u[:, None, :n].sigmoid() @ x).flip(-1)
    return sinkhorn(u[:, 2 * n :].view(-1, n, n)) @ x + 2 * u[:, n : 2 * n, None].sigmoid() * branch


def our_layer(x, weight, bias):
    n = x.shape[1]
    y = tg.hyper_weights(x.flatten(1), weight, bias, streams=n, **SCALES)
    branch = tg.hyper_mix(x, y[:, None, :n])[:, 0].flip(-1)
    return tg.hyper_mix(x, tg.sinkhorn(y[:, 2 * n :].view(-1, n, n)), branch, y[:, n : 2 * n])


def assert_same_gradients(ours, plain, inputs, device, tolerance):
    """The tolerance is relative to the largest element of each gradient."""
    leaves = [x.detach().to(device).requires_grad_() for x in inputs]
    exact = [x.double().requires_grad_() for x in inputs]
    y = ours(*leaves)
    grad = torch.randn(y.shape).to(y.dtype)
    got, expected = (
        torch.autograd.grad(y, leaves, grad.to(device)),
        torch.autograd.grad(plain(*exact), exact, grad.double()),
    )
    for mine, theirs in zip(got, expected, strict=True):
        torch.testing.assert_close(
            mine.cpu().double(), theirs, rtol=0, atol=tolerance * theirs.abs().max().item()
        )


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 2e-2)])
@pytest.mark.parametrize("n", [2, 4, 9])
@pytest.mark.parametrize("largest_bias", [4, 40])
def test_a_whole_layer(device, n, dtype, tolerance, largest_bias):
    """The larger bias saturates a gate at each end."""
    torch.manual_seed(0)
    x, weight, bias = (
        3 * torch.randn(37, n, 24),
        torch.randn(n * 24, n * (n + 2)) / 12,
        torch.randn(n * (n + 2)),
    )
    bias[0], bias[n] = -3 * largest_bias, largest_bias
    assert_same_gradients(our_layer, plain_layer, [x.to(dtype), weight.to(dtype), bias], device, tolerance)


@pytest.mark.parametrize("iterations", [1, 2, 33, 80])
def test_sinkhorn_before_it_converges(device, iterations):
    torch.manual_seed(0)
    x = 6 * torch.randn(5, 5, 5)
    assert_same_gradients(
        lambda x: tg.sinkhorn(x, iterations=iterations), lambda x: sinkhorn(x, iterations), [x], device, 2e-5
    )
